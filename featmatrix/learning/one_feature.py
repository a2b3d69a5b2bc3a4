"""A single column as the ranker, with no learning."""

from collections.abc import Sequence

import numpy as np

from featmatrix.arrays import take_groups
from featmatrix.evaluation import Evaluator
from featmatrix.formats.columns import take
from featmatrix.formats.matrix import Matrix
from featmatrix.learning.examples import instructive
from featmatrix.learning.forms import Linear
from featmatrix.learning.model import Model
from featmatrix.learning.normalisation import Order, Raw

_ROWS_FOR_SINGLE_FEATURES = 40_000


def _qualities(
    matrix: Matrix, topics: Sequence[str], columns: Sequence[str], measure: str
) -> dict[tuple[str, int], float]:
    """The measure of each column alone, in each direction that it may have."""
    numbers = instructive(matrix, topics)
    numbers = numbers[:: max(1, int(np.diff(matrix.offsets)[numbers].sum()) // _ROWS_FOR_SINGLE_FEATURES)]
    offsets, rows = take_groups(matrix.offsets, numbers)
    evaluator = Evaluator(
        matrix.qrels, [matrix.topics[at] for at in numbers], offsets, take(matrix.docnos, rows)
    )
    return {
        (column, direction): evaluator.mean(direction * matrix.column(column)[rows], measure)
        for column in columns
        for direction in matrix.directions_to_try(column)
    }


def one_feature(
    name: str, matrix: Matrix, column: str, train: Sequence[str], measure: str, deployable: bool
) -> Model:
    """A column in its known direction, or else in the one that is better on the training topics."""
    direction = matrix.direction(column)
    if not direction:
        qualities = _qualities(matrix, train, [column], measure)
        direction = max(qualities, key=qualities.__getitem__)[1]
    normalisation = Raw() if deployable else Order(direction, matrix.is_ranked)
    form = Linear(np.array([direction if deployable else 1.0], np.float64))
    ids = [matrix.numbers[matrix.names.index(column)]]
    return Model(name, column, [column], ids, normalisation, form, {column: 1.0}, matrix.recipe)


def best_feature(matrix: Matrix, features: Sequence[str], train: Sequence[str], measure: str) -> str:
    qualities = _qualities(matrix, train, features, measure)
    return max(qualities, key=qualities.__getitem__)[0]
