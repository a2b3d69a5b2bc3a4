"""What `train` returns, and what it prints."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from featmatrix.errors import count, unknown
from featmatrix.evaluation.comparison import Comparison
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.runs import Run
from featmatrix.learning import Model
from featmatrix.pipeline.baselines import BEST_FEATURE
from featmatrix.pipeline.training_settings import TrainSettings
from featmatrix.report.comparison import differences_table, means_table, summary_table
from featmatrix.report.tables import Cell, Figure, Table, render

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Part:
    """The training, validation, test or cross-validated topics."""

    topics: list[str]
    runs: dict[str, Run]
    comparison: Comparison


@dataclass(frozen=True, eq=False)
class Training:
    """What `train` made. In a notebook, start with `table`, `runs` and `model`."""

    matrix: Matrix
    models: dict[str, Model]
    parts: dict[str, Part]
    baseline: str
    settings: TrainSettings
    baseline_feature: str | None = None
    """The column behind `best_feature`, where the matrix has no BM25 and no first stage."""
    files: list[Path] = field(default_factory=list)

    @property
    def model(self) -> Model:
        """The first model."""
        return next(iter(self.models.values()))

    @property
    def held_out(self) -> str:
        """The part to report: `cv` or `test`, or failing those `valid` or `train`."""
        return list(self.parts)[-1]

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each part and run, and a column for each measure."""
        import pandas as pd

        return pd.DataFrame(
            {"part": name, "run": run, "topics": len(part.topics)}
            | {measure: part.comparison.mean(run, measure) for measure in part.comparison.shown}
            for name, part in self.parts.items()
            for run in part.runs
        )

    @property
    def significance(self) -> "pd.DataFrame":
        """`compare`'s table for the held-out topics."""
        return summary_table(self.parts[self.held_out].comparison).to_frame()

    @property
    def runs(self) -> dict[str, "pd.DataFrame"]:
        """The baseline's and each model's run on the held-out topics."""
        return {name: run.to_frame() for name, run in self.parts[self.held_out].runs.items()}

    def run(self, name: str | None = None, part: str | None = None) -> "pd.DataFrame":
        """One run: by default the first model's, on the held-out topics."""
        runs = self._part(part).runs
        if name is not None and name not in runs:
            raise unknown("run", name, runs)
        return runs[name or self.model.name].to_frame()

    def qrels(self, part: str | None = None) -> "pd.DataFrame":
        """The judgments of one part's topics: by default the held-out ones."""
        return self.matrix.qrels.select(self._part(part).topics).to_frame()

    def _part(self, name: str | None) -> Part:
        if name is not None and name not in self.parts:
            raise unknown("part", name, self.parts)
        return self.parts[name or self.held_out]

    def __repr__(self) -> str:

        return render(training_tables(self))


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
    if matrix.candidates != "judged":
        return []
    return ["The candidates are judged documents only: such figures run far above those of a full ranking."]


def training_tables(training: Training) -> list[Table]:
    tables, folds = [], training.settings.folds
    for name, part in training.parts.items():
        # A test of significance means nothing on topics that the model has seen.
        comparison = part.comparison if name in ("test", "cv") else replace(part.comparison, contrasts={})
        tables.append(means_table(comparison, part_title(name, len(part.topics), folds)))
    held_out, notes = training.parts[training.held_out], candidates_note(training.matrix)
    if training.baseline == BEST_FEATURE:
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


def _importances(training: Training) -> list[Table]:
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
