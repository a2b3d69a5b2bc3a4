"""`train`: from a matrix to models, their runs, and how those compare with the baseline."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from featmatrix.arrays import Floats
from featmatrix.errors import InputError, count, notice, some, unknown
from featmatrix.evaluation.comparison import Comparison, compare_runs
from featmatrix.evaluation.names import resolve
from featmatrix.formats.files import PathLike, assume_encoding
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.output import Staging, file_name, locked, staged
from featmatrix.formats.qrels import Qrels, write_qrels
from featmatrix.formats.runs import Run, write_run
from featmatrix.formats.tables import Source, is_path
from featmatrix.learning import LEARNERS, Model
from featmatrix.learning.estimators import Fitted
from featmatrix.learning.fitting import Learner, OneFeature, Options
from featmatrix.learning.trials import Plan, Trial, first_stage_scores, run_of, run_trials
from featmatrix.pipeline.training_data import (
    built_matrix,
    column_named,
    columns_of,
    holds_rows,
    items_of,
    listed,
    read_data,
)
from featmatrix.pipeline.training_record import last_training, write_record
from featmatrix.pipeline.training_settings import TrainSettings
from featmatrix.report.comparison import summary_table
from featmatrix.spec import Spec, parse
from featmatrix.workers import cores

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["TrainSettings", "Training", "baseline_run", "last_training", "run_training", "train"]

BEST_FEATURE = "best_feature"
FIRST_STAGE = "first_stage"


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
        from featmatrix.pipeline.training_tables import training_tables
        from featmatrix.report.tables import render

        return render(training_tables(self))


def baseline_scores(matrix: Matrix) -> dict[str, Floats]:
    """BM25 on the same candidates, then the first stage if that is something else. A matrix may have neither."""
    scores = {}
    for column in [name for name in matrix.names if name.casefold() == "bm25"][:1]:
        values = matrix.column(column)
        scores[column] = np.where(np.isnan(values), np.fmin.reduce(values, initial=0) - 1, values)
    if matrix.is_ranked:
        scores.setdefault(first_stage_name(matrix), first_stage_scores(matrix))
    return scores


def first_stage_name(matrix: Matrix) -> str:
    candidates = str(matrix.recipe["candidates"])
    return "bm25" if candidates == "judged" else candidates if candidates.isidentifier() else FIRST_STAGE


def baseline_run(matrix: Matrix) -> Run | None:
    """The baseline on all topics of a matrix, if it has BM25 or a first stage."""
    return next(
        (run_of(matrix, one, matrix.topics, name) for name, one in baseline_scores(matrix).items()), None
    )


def learners_of(model: Any, name: str | None, matrix: Matrix) -> dict[str, Learner]:
    """What `--model` names, by the names that their files get."""

    def read(item: Any) -> list[Learner]:
        if not isinstance(item, str):
            return [item]
        return [one_learner(text) for text in items_of(item, matrix)]

    def one_learner(text: str) -> Learner:
        if text not in LEARNERS and (column := column_named(text, matrix)):
            return OneFeature(column)
        spec = parse(text)
        if spec.name not in LEARNERS:
            raise unknown("learner or matrix column", spec.name, [*LEARNERS.entries, *matrix.names])
        LEARNERS.bind(spec)
        return spec

    def title(learner: Learner, in_full: bool) -> str:
        if isinstance(learner, Spec):
            return str(learner) if in_full else learner.name
        return str(learner.column) if isinstance(learner, OneFeature) else type(learner).__name__

    if isinstance(model, Mapping):
        named = [(str(key), learner) for key, item in model.items() for learner in read(item)]
    else:
        learners = [
            one for item in (model if isinstance(model, list | tuple) else [model]) for one in read(item)
        ]
        short = Counter(title(one, False) for one in learners)
        named = [(title(one, short[title(one, False)] > 1), one) for one in learners]
    if not named:
        raise InputError("name a learner with --model, such as auto")
    if name is not None:
        named = [(name if len(named) == 1 else f"{name}-{key}", learner) for key, learner in named]
    by_name = {file_name(key): learner for key, learner in named}
    if len({key.casefold() for key in by_name}) < len(named):
        raise InputError("two models would have the same name; in Python, pass a dict of names and learners")
    return by_name


@contextmanager
def prepared(
    settings: TrainSettings, output: PathLike | None
) -> Iterator[tuple[Matrix, Plan, Options, list[Source]]]:
    """The data and options that the settings mean, with the output folder locked while they are used."""
    resolve(settings.measure)
    if len(resolve(settings.optimise)) != 1:
        raise InputError(f"--optimise takes one measure, and '{settings.optimise}' names several")
    if not all(hasattr(one, "__index__") for one in (settings.seed, settings.folds or 0, settings.jobs or 0)):
        raise InputError("seed, folds and jobs must be whole numbers")
    if not 0 <= settings.seed < 2**63 or (settings.jobs is not None and settings.jobs < 1):
        raise InputError("the seed must be at least 0, and jobs at least 1")
    roles = {role: listed(getattr(settings, role)) for role in ("train", "valid", "test")}
    matrices, given = listed(settings.matrix), [one for sources in roles.values() for one in sources]
    if not matrices and not any(map(holds_rows, given)):
        matrices = [built_matrix(output)]
    options = Options(
        settings.seed, settings.optimise, settings.tune, settings.deployable, settings.jobs or cores()
    )
    with nullcontext() if output is None else locked(output):
        matrix, plan = read_data(matrices, roles, settings.folds, settings.seed, settings.qrels)
        sizes = np.diff(matrix.offsets)
        if empty := [
            t
            for part in plan.parts.values()
            for t, n in zip(part, sizes[matrix.topic_numbers(part)], strict=True)
            if not n
        ]:
            notice(f"There are no candidates for {count(len(empty), 'topic')}, counted as 0: {some(empty)}.")
        yield matrix, plan, options, [*matrices, *given]


def run_training(
    settings: TrainSettings, output: PathLike | None = None, command: str | None = None
) -> Training:
    """Train as the settings say. Models, runs and the record are written only if there is an `output`."""
    with prepared(settings, output) as (matrix, plan, options, sources):
        features = columns_of(settings.features, matrix)
        learners = learners_of(settings.model, settings.name, matrix)
        fixed = baseline_scores(matrix)
        trials = {} if fixed else {BEST_FEATURE: Trial(OneFeature(), features, keeps_model=False)}
        for name in {*fixed, *trials} & set(learners):
            if learners[name] != OneFeature(name):
                raise InputError(f"'{name}' is the baseline's name: choose another with --name")
        trials |= {name: Trial(learner, features) for name, learner in learners.items()}
        models, scores = run_trials(matrix, trials, plan, options, list(plan.parts))
        scores = fixed | scores
        parts = {name: _part(matrix, scores, topics, settings) for name, topics in plan.parts.items()}
        best = models.pop(BEST_FEATURE).learner if not fixed and BEST_FEATURE in models else None
        training = Training(matrix, models, parts, next(iter(scores)), settings, best)
        return training if output is None else _written(training, Path(output), sources, command)


def _part(matrix: Matrix, scores: dict[str, Floats], topics: list[str], settings: TrainSettings) -> Part:
    runs = {name: run_of(matrix, values, topics, name) for name, values in scores.items()}
    return Part(topics, runs, compare_runs(matrix.qrels, runs, topics, settings.measure))


def write_runs(staging: Staging, output: Path, part: str, runs: list[Run], qrels: Qrels) -> list[str]:
    """Write each run with its topics' judgments beside it. Returns the runs' paths under `output`."""
    judgments = io.BytesIO()
    write_qrels(qrels, judgments)
    paths = [f"runs/{file_name(run.name)}.{part}.run" for run in runs]
    if len({path.casefold() for path in paths}) < len(paths):
        raise InputError(f"two of the runs {some((run.name for run in runs), 8)} would have the same file")
    for run, path in zip(runs, paths, strict=True):
        with staging.open(output / path) as file:
            write_run(run, file)
        staging.write((output / path).with_suffix(".qrels"), judgments.getvalue())
    return paths


def _written(training: Training, output: Path, sources: list[Source], command: str | None) -> Training:
    models, parts = [], {}
    with staged([*sources, *listed(training.settings.qrels)]) as staging:
        for name, model in training.models.items():
            if isinstance(model.form, Fitted):
                notice(f"A model file is plain data, so there is none for the estimator {name}.")
            else:
                models.append(f"models/{name}.json")
                staging.write(output / models[-1], model.to_text())
        for name, part in training.parts.items():
            qrels = training.matrix.qrels.select(part.topics)
            paths = write_runs(staging, output, name, list(part.runs.values()), qrels)
            parts[name] = dict(zip(part.runs, paths, strict=True))
        runs = [paths[name] for name in training.models for paths in parts.values()]
        facts = {
            "models": models,
            "runs": runs,
            "baseline": training.baseline,
            "parts": parts,
            "held_out": training.held_out,
            "seed": training.settings.seed,
            "command": command,
            "settings": training.settings.to_json(),
        }
        write_record(staging, output, [one for one in sources if is_path(one) and holds_rows(one)], facts)
    return replace(training, files=[output / path for path in models + runs])


def train(
    matrix: Source = None,
    model: Any = "auto",
    *,
    features: str | Sequence[str] | None = None,
    folds: int | None = None,
    train: Source = None,
    valid: Source = None,
    test: Source = None,
    seed: int = 0,
    name: str | None = None,
    tune: bool = False,
    deployable: bool = False,
    measure: str | Sequence[str] = TrainSettings.measure,
    optimise: str = TrainSettings.optimise,
    jobs: int | None = None,
    output: PathLike | None = None,
    qrels: Source = None,
    encoding: str | None = None,
) -> Training:
    """Train on a matrix (a frame, a file, or a list of them), and compare with the baseline on unseen topics.

    `model` is a learner's spec, a column, a scikit-learn-style estimator, or a list or dict of those. The
    topics are split 80/20 by `seed`, or into `folds`, or as `train`, `valid` and `test` say: each takes ids,
    topic files, frames or matrices. The result has the `table`, the `runs` as frames, and the `model`.
    """
    given = locals()
    settings = TrainSettings(**{one.name: given[one.name] for one in fields(TrainSettings)})
    with assume_encoding(encoding):
        return run_training(settings, output)
