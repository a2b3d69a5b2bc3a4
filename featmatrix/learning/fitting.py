"""From a learner and the training topics of a matrix to a model."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from featmatrix.arrays import Longs, reduce_groups, take_groups
from featmatrix.errors import InputError, count
from featmatrix.evaluation import Evaluator
from featmatrix.formats.columns import take
from featmatrix.formats.matrix import Matrix
from featmatrix.learning.estimators import fit_estimator
from featmatrix.learning.examples import LEARNERS, Examples, Task, has_contrast
from featmatrix.learning.forms import Form, Linear
from featmatrix.learning.model import Model, gather_inputs
from featmatrix.learning.normalisation import REFERENCE_DEPTH, Normalisation, Order, Raw, TopicScale
from featmatrix.learning.splits import folds_of
from featmatrix.spec import Spec
from featmatrix.workers import Workers

INNER_FOLDS = 4
_ROWS_FOR_IMPORTANCES = 5_000
_ROWS_FOR_SINGLE_FEATURES = 40_000


@dataclass(frozen=True)
class OneFeature:
    """A column as the ranker, with no learning. With none named, the best on the training topics."""

    column: str | None = None


Learner: TypeAlias = Spec | OneFeature | Any
"""A registered learner, a column, or an estimator."""


@dataclass(frozen=True)
class Options:
    seed: int = 0
    measure: str = "AP"
    """What early stopping, tuning and coordinate ascent raise."""
    tune: bool = False
    deployable: bool = False
    jobs: int = 1
    shows_progress: bool = False


def fit(
    learner: Learner,
    name: str,
    matrix: Matrix,
    features: list[str],
    train: Sequence[str],
    valid: Sequence[str],
    options: Options,
) -> Model:
    """Only the rows of `train` and `valid` are read."""
    if isinstance(learner, OneFeature):
        column = learner.column or _best_feature(matrix, features, train, options)
        return _one_feature(name, matrix, column, train, options)
    columns = [matrix.names.index(feature) for feature in features]
    numbers = _instructive(matrix, train)
    if not len(numbers):
        raise InputError(
            f"there is nothing to learn: in each of the {count(len(train), 'training topic')}, all "
            "candidates have the same label"
        )
    normalisation = Raw() if options.deployable else _topic_scale(matrix, features, numbers)
    checked = _instructive(matrix, valid)
    known = matrix.recipe.get("directions", {})
    task = Task(
        _examples(matrix, columns, numbers, normalisation),
        _examples(matrix, columns, checked, normalisation) if len(checked) else None,
        features,
        np.array([known.get(feature, 0) for feature in features], np.int64),
        options.measure,
        options.seed,
        options.jobs,
        options.deployable,
        options.shows_progress,
    )
    if isinstance(learner, Spec):
        spec = _tuned(learner, task) if options.tune else learner
        form, title = LEARNERS.bind(spec)(task), str(spec)
    else:
        form, title = fit_estimator(task, learner), type(learner).__name__
    ids = [matrix.numbers[column] for column in columns]
    return Model(name, title, features, ids, normalisation, form, _importances(form, task), matrix.recipe)


def _instructive(matrix: Matrix, topics: Sequence[str]) -> Longs:
    """The numbers of those topics in which one row is better than another."""
    numbers = matrix.topic_numbers(topics)
    offsets, rows = take_groups(matrix.offsets, numbers)
    return numbers[has_contrast(np.maximum(matrix.labels[rows], 0), offsets)]


def _topic_scale(matrix: Matrix, features: list[str], topics: Longs) -> TopicScale:
    unscaled = _of_topics(matrix, [matrix.names.index(feature) for feature in features], topics)
    if not matrix.is_ranked:
        return TopicScale(None, unscaled=unscaled)
    return TopicScale(
        REFERENCE_DEPTH, features.index("bm25") if "bm25" in features else None, unscaled=unscaled
    )


def _of_topics(matrix: Matrix, columns: list[int], topics: Longs) -> tuple[int, ...]:
    """The places of the columns that differ between these topics, and never within one."""

    def describes_topics(column: int, among: Longs) -> tuple[bool, bool]:
        offsets, rows = take_groups(matrix.offsets, among)
        values = np.nan_to_num(matrix.values[:, column][rows])
        highest = reduce_groups(np.maximum, values, offsets)
        return bool((highest == reduce_groups(np.minimum, values, offsets)).all()), len(set(highest)) > 1

    return tuple(
        at
        for at, column in enumerate(columns)
        if describes_topics(column, topics[:3])[0] and all(describes_topics(column, topics))
    )


def _examples(matrix: Matrix, columns: list[int], topics: Longs, normalisation: Normalisation) -> Examples:
    offsets, rows = take_groups(matrix.offsets, topics)
    names = [matrix.topics[number] for number in topics]
    inputs, grades = gather_inputs(normalisation, columns, matrix, topics), np.maximum(matrix.labels[rows], 0)
    qrels = matrix.qrels.select(names)
    return Examples(names, offsets, take(matrix.docnos, rows), inputs, grades, qrels, matrix.is_ranked)


def _tuned(spec: Spec, task: Task) -> Spec:
    """The best setting on the validation topics, or else on inner folds. What the spec fixes stays."""
    grid = {
        key: values
        for key, values in LEARNERS[spec.name].traits.get("grid", {}).items()
        if key not in dict(spec.params)
    }
    if not grid or (task.valid is None and len(task.train.topics) < 2):
        return spec
    settings = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    specs = [spec, *(spec.with_params(**setting) for setting in settings)]
    place = {topic: number for number, topic in enumerate(task.train.topics)}
    totals = np.zeros(len(specs))
    for parts in (
        [None] if task.valid else folds_of(task.train.topics, min(INNER_FOLDS, len(place)), task.seed)
    ):
        inner, held = replace(task, threads=1, shows_progress=False), task.valid
        if parts is not None:
            train, held = (task.train.select([place[topic] for topic in part]) for part in parts)
            inner = replace(inner, train=train)
        assert held is not None

        def quality(one: Spec, inner: Task = inner, held: Examples = held) -> float:
            scores = LEARNERS.bind(one)(inner).score(held.inputs)
            return float(held.evaluator.per_topic(scores, task.measure).sum())

        totals += list(Workers(task.threads).map(quality, specs))
    return specs[int(totals.argmax())]


def _importances(form: Form, task: Task) -> dict[str, float]:
    sample = task.train.sample(10 * _ROWS_FOR_IMPORTANCES, task.seed).head(REFERENCE_DEPTH)
    sample = sample.sample(_ROWS_FOR_IMPORTANCES, task.seed)
    movement = abs(sample.centred(form.contributions(sample.inputs))).mean(axis=1)
    shares = movement / (movement.sum() or 1)
    return {task.names[at]: round(float(shares[at]), 6) for at in np.argsort(-shares, kind="stable")}


def _qualities(
    matrix: Matrix, topics: Sequence[str], columns: Sequence[str], measure: str
) -> dict[tuple[str, int], float]:
    """The measure of each column alone, in each direction that it may have."""
    numbers = _instructive(matrix, topics)
    numbers = numbers[:: max(1, int(np.diff(matrix.offsets)[numbers].sum()) // _ROWS_FOR_SINGLE_FEATURES)]
    offsets, rows = take_groups(matrix.offsets, numbers)
    evaluator = Evaluator(
        matrix.qrels, [matrix.topics[at] for at in numbers], offsets, take(matrix.docnos, rows)
    )
    known = matrix.recipe.get("directions", {})
    return {
        (column, direction): evaluator.mean(direction * matrix.column(column)[rows], measure)
        for column in columns
        for direction in ([known[column]] if known.get(column) else [1, -1])
    }


def _one_feature(name: str, matrix: Matrix, column: str, train: Sequence[str], options: Options) -> Model:
    """A column in its known direction, or else in the one that is better on the training topics."""
    direction = matrix.recipe.get("directions", {}).get(column)
    if not direction:
        qualities = _qualities(matrix, train, [column], options.measure)
        direction = max(qualities, key=qualities.__getitem__)[1]
    normalisation = Raw() if options.deployable else Order(direction, matrix.is_ranked)
    form = Linear(np.array([direction if options.deployable else 1.0], np.float64))
    ids = [matrix.numbers[matrix.names.index(column)]]
    return Model(name, column, [column], ids, normalisation, form, {column: 1.0}, matrix.recipe)


def _best_feature(matrix: Matrix, features: Sequence[str], train: Sequence[str], options: Options) -> str:
    qualities = _qualities(matrix, train, features, options.measure)
    return max(qualities, key=qualities.__getitem__)[0]
