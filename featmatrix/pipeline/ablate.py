"""`ablate`: a fresh model for each set of features, from one matrix and one split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from featmatrix.errors import InputError
from featmatrix.evaluation.comparison import Comparison, compare_runs, compare_values
from featmatrix.formats.files import PathLike, assume_encoding
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.output import file_name, staged
from featmatrix.formats.tables import Source
from featmatrix.learning.fitting import OneFeature
from featmatrix.learning.trials import Trial, run_of, run_trials
from featmatrix.pipeline.baselines import baseline_scores, first_stage_name
from featmatrix.pipeline.run_files import write_runs
from featmatrix.pipeline.train import learners_of, prepared
from featmatrix.pipeline.training_columns import columns_of, items_of
from featmatrix.pipeline.training_result import candidates_note, part_title
from featmatrix.pipeline.training_settings import TrainSettings
from featmatrix.report.comparison import differences_table, means_table, summary_table
from featmatrix.report.tables import Table

if TYPE_CHECKING:
    import pandas as pd

BASE = "base"

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Study:
    """The flags that say which models to train. An item of a list is a column or a set."""

    base: Names = None
    add: Names = None
    leave_one_out: bool = False
    alone: Names = None
    """Columns to rank by with no learning."""

    def feature_sets(self, matrix: Matrix, allowed: list[str]) -> dict[str, list[str]]:
        added = {item: set(columns_of([item], matrix)) for item in items_of(self.add, matrix)}
        every_added = set().union(*added.values())
        base = set(columns_of(self.base, matrix)) if self.base else set(allowed) - every_added
        if self.leave_one_out or not (added or self.alone):
            base |= every_added
            items = list(added) or items_of(self.base, matrix)
            items = items if len(items) > 1 or added else [name for name in matrix.names if name in base]
            sets = {f"base - {item}": base - set(columns_of([item], matrix)) for item in items}
        else:
            for item in (item for item, columns in added.items() if columns <= base):
                raise InputError(f"'{item}' is in the base already, so adding it would change nothing")
            sets = {f"base + {item}": base | columns for item, columns in added.items()}
            sets |= {"base + all": base | every_added} if len(added) > 1 else {}
        sets = {BASE: base} | sets
        for name in (name for name, columns in sets.items() if not columns):
            raise InputError(f"the set '{name}' would have no feature")
        return {name: [one for one in matrix.names if one in columns] for name, columns in sets.items()}


@dataclass(frozen=True)
class Ablation:
    comparisons: list[Comparison]
    """The same runs against the base, and then against the first stage if there is one."""
    title: str
    notes: list[str]

    def summary(self) -> Table:
        summaries = [summary_table(comparison) for comparison in self.comparisons]
        return replace(summaries[0], rows=[row for one in summaries for row in one.rows])

    def tables(self, format: str = "table") -> list[Table]:
        if format in ("csv", "json"):
            return [self.summary()]
        means = means_table(self.comparisons[0], self.title)
        differences = [differences_table(comparison) for comparison in self.comparisons]
        return [replace(means, notes=[*means.notes, *self.notes]), *differences]


def run_ablation(study: Study, settings: TrainSettings, output: PathLike | None = None) -> Ablation:
    """The held-out runs go to `runs/ablate.*.run`, if there is an `output`."""
    with prepared(settings, output) as (matrix, plan, options, sources):
        part, topics = list(plan.parts.items())[-1]
        if part not in ("test", "cv"):
            raise InputError("an ablation needs topics that the models have not seen: give --test or --folds")
        learner, *others = learners_of(settings.model, None, matrix).values()
        if others or isinstance(learner, OneFeature):
            raise InputError("ablate takes one learner with --model; name columns to rank by with --alone")
        sets = study.feature_sets(matrix, columns_of(settings.features, matrix))
        alone = [column for item in items_of(study.alone, matrix) for column in columns_of([item], matrix)]
        trials = {f"{column} alone": Trial(OneFeature(column), [column], False) for column in alone}
        trials |= {name: Trial(learner, columns, False) for name, columns in sets.items()}
        fixed = baseline_scores(matrix)
        stage = [first_stage_name(matrix)] if matrix.is_ranked else list(fixed)
        scores = {name: fixed[name] for name in stage} | run_trials(matrix, trials, plan, options, [part])[1]

        names = {name: "ablate." + file_name(name.replace(" + ", "+").replace(" - ", "-")) for name in scores}
        runs = {name: run_of(matrix, values, topics, names[name]) for name, values in scores.items()}
        first = compare_runs(matrix.qrels, runs, topics, settings.measure, BASE)
        second = [
            compare_values(topics, first.values, first.measures, one, None, first.residuals) for one in stage
        ]
        if output is not None:
            with staged(sources) as staging:
                write_runs(staging, Path(output), part, list(runs.values()), matrix.qrels.select(topics))
    base = sets[BASE]
    notes = [
        f"The base is {', '.join(base) if len(base) <= 8 else f'{len(base)} features'}.",
        *candidates_note(matrix),
    ]
    return Ablation([first, *second], part_title(part, len(topics), plan.folds), notes)


def ablate(
    matrix: Source = None,
    model: Any = "auto",
    *,
    base: Names = None,
    add: Names = None,
    leave_one_out: bool = False,
    alone: Names = None,
    output: PathLike | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> "pd.DataFrame":
    """Train on the `base` features, on those with each of `add`, and on all; or with each left out in turn.

    The other settings are `train`'s. The result is `compare`'s table, against the base and the first stage.
    """
    with assume_encoding(encoding):
        study = Study(base, add, leave_one_out, alone)
        return (
            run_ablation(study, TrainSettings(model, matrix=matrix, **settings), output).summary().to_frame()
        )
