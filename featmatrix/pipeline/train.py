"""`train`: from a matrix to models, their runs, and how those compare with the baseline."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from featmatrix.arrays import Floats
from featmatrix.errors import InputError, count, notice, some, unknown
from featmatrix.evaluation.comparison import compare_runs
from featmatrix.evaluation.names import resolve
from featmatrix.formats.files import PathLike, assume_encoding
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.output import file_name, locked, staged
from featmatrix.formats.tables import Source, is_path
from featmatrix.learning import LEARNERS
from featmatrix.learning.estimators import Fitted
from featmatrix.learning.fitting import Learner, OneFeature, Options
from featmatrix.learning.trials import Plan, Trial, run_of, run_trials
from featmatrix.pipeline.baselines import BEST_FEATURE, baseline_scores
from featmatrix.pipeline.run_files import write_runs
from featmatrix.pipeline.training_columns import column_named, columns_of, items_of
from featmatrix.pipeline.training_data import built_matrix, holds_rows, read_data, sources_in
from featmatrix.pipeline.training_record import write_record
from featmatrix.pipeline.training_result import Part, Training
from featmatrix.pipeline.training_settings import TrainSettings
from featmatrix.spec import Spec, parse
from featmatrix.workers import cores

if TYPE_CHECKING:
    pass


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
    roles = {role: sources_in(getattr(settings, role)) for role in ("train", "valid", "test")}
    matrices, given = sources_in(settings.matrix), [one for sources in roles.values() for one in sources]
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


def _written(training: Training, output: Path, sources: list[Source], command: str | None) -> Training:
    models, parts = [], {}
    with staged([*sources, *sources_in(training.settings.qrels)]) as staging:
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
