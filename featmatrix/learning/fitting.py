"""From a learner and the training topics of a matrix to a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from featmatrix.arrays import Longs, reduce_groups, take_groups
from featmatrix.errors import InputError, count
from featmatrix.formats.columns import take
from featmatrix.formats.matrix import Matrix
from featmatrix.learning.estimators import fit_estimator
from featmatrix.learning.examples import LEARNERS, Examples, Task, instructive
from featmatrix.learning.forms import Form
from featmatrix.learning.model import Model, gather_inputs
from featmatrix.learning.normalisation import REFERENCE_DEPTH, Normalisation, Raw, TopicScale
from featmatrix.learning.one_feature import best_feature, one_feature
from featmatrix.learning.tuning import tuned
from featmatrix.spec import Spec

_ROWS_FOR_IMPORTANCES = 5_000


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
        column = learner.column or best_feature(matrix, features, train, options.measure)
        return one_feature(name, matrix, column, train, options.measure, options.deployable)
    columns = [matrix.names.index(feature) for feature in features]
    numbers = instructive(matrix, train)
    if not len(numbers):
        raise InputError(
            f"there is nothing to learn: in each of the {count(len(train), 'training topic')}, all "
            "candidates have the same label"
        )
    normalisation = Raw() if options.deployable else _topic_scale(matrix, features, numbers)
    checked = instructive(matrix, valid)
    task = Task(
        _examples(matrix, columns, numbers, normalisation),
        _examples(matrix, columns, checked, normalisation) if len(checked) else None,
        features,
        np.array([matrix.direction(feature) for feature in features], np.int64),
        options.measure,
        options.seed,
        options.jobs,
        options.deployable,
        options.shows_progress,
    )
    if isinstance(learner, Spec):
        spec = tuned(learner, task) if options.tune else learner
        form, title = LEARNERS.bind(spec)(task), str(spec)
    else:
        form, title = fit_estimator(task, learner), type(learner).__name__
    ids = [matrix.numbers[column] for column in columns]
    return Model(name, title, features, ids, normalisation, form, _importances(form, task), matrix.recipe)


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


def _importances(form: Form, task: Task) -> dict[str, float]:
    sample = task.train.sample(10 * _ROWS_FOR_IMPORTANCES, task.seed).head(REFERENCE_DEPTH)
    sample = sample.sample(_ROWS_FOR_IMPORTANCES, task.seed)
    movement = abs(sample.centred(form.contributions(sample.inputs))).mean(axis=1)
    shares = movement / (movement.sum() or 1)
    return {task.names[at]: round(float(shares[at]), 6) for at in np.argsort(-shares, kind="stable")}
