"""What `train` prints."""

from dataclasses import replace
from typing import TYPE_CHECKING

from featmatrix.errors import count
from featmatrix.formats.matrix import Matrix
from featmatrix.report.comparison import differences_table, means_table
from featmatrix.report.tables import Cell, Figure, Table

if TYPE_CHECKING:
    from featmatrix.pipeline.train import Training

FEW_TOPICS = 50
MOST_IMPORTANCES = 10


def part_title(part: str, topics: int, folds: int | None) -> str:
    kinds = {
        "train": "Training",
        "valid": "Validation",
        "test": "Test",
        "cv": f"Cross-validation in {folds} folds",
    }
    return f"{kinds[part]}: {count(topics, 'topic')}"


def candidates_note(matrix: Matrix) -> list[str]:
    if matrix.recipe.get("candidates", "judged" if matrix.judged.all() else None) != "judged":
        return []
    return ["The candidates are judged documents only: such figures run far above those of a full ranking."]


def training_tables(training: "Training") -> list[Table]:
    tables, folds = [], training.settings.folds
    for name, part in training.parts.items():
        # A test of significance means nothing on topics that the model has seen.
        comparison = part.comparison if name in ("test", "cv") else replace(part.comparison, contrasts={})
        tables.append(means_table(comparison, part_title(name, len(part.topics), folds)))
    held_out, notes = training.parts[training.held_out], candidates_note(training.matrix)
    if training.baseline == "best_feature":
        which = f", {training.baseline_feature}" if training.baseline_feature else ""
        notes.append(f"best_feature is the column that is best alone on the training topics{which}.")
    if training.held_out == "test" and len(held_out.topics) < FEW_TOPICS:
        notes.append(
            f"A test on {count(len(held_out.topics), 'topic')} says little: "
            "--folds 5 tests on all, with a confidence interval."
        )
    if training.held_out not in ("test", "cv"):
        notes.append("No topic was held out for a test, so these figures flatter the model.")
    if training.settings.tune:
        notes += [f"Tuning chose {model.learner} for {name}." for name, model in training.models.items()]
    tables[-1] = replace(tables[-1], notes=[*tables[-1].notes, *notes])
    if held_out.comparison.contrasts and (
        folds or (training.held_out == "test" and len(held_out.topics) >= FEW_TOPICS)
    ):
        tables.append(differences_table(held_out.comparison))
    return tables + _importances(training)


def _importances(training: "Training") -> list[Table]:
    models = {name: model.importances for name, model in training.models.items() if len(model.features) > 1}
    if not models:
        return []
    features = sorted(
        next(iter(models.values())), key=lambda name: -sum(one[name] for one in models.values())
    )
    rows: list[list[Cell]] = [
        [name, *(Figure(one[name], f"{one[name]:.1%}") for one in models.values())]
        for name in features[:MOST_IMPORTANCES]
    ]
    some = f", the first {len(rows)} of {len(features):,}" if len(features) > len(rows) else ""
    return [Table(["feature", *models], rows, f"Feature importance{some}")]
