"""Linear learners whose loss is quadratic, or nearly so."""

import numpy as np

from featmatrix.arrays import Floats, reduce_groups
from featmatrix.learning.examples import LEARNERS, Examples, Task
from featmatrix.learning.forms import Linear
from featmatrix.spec import Count, Positive

ENOUGH_CELLS = 20_000_000
"""More values than this do not change a few hundred weights."""


def enough(task: Task, depth: int, cells: int = ENOUGH_CELLS) -> Examples:
    return task.train.sample(cells // len(task.names), task.seed).head(depth)


@LEARNERS.register(grid={"l2": (0.1, 1, 10, 100, 1000)})
def linear(task: Task, *, l2: Positive = 10.0, depth: Count = 300) -> Linear:
    """Ridge regression on the grades within each topic."""
    train = enough(task, depth)
    inputs, factors = train.standardised()
    rows_in_topic = len(train) / len(train.topics)
    gram = inputs @ inputs.T + l2 * rows_in_topic * np.eye(len(inputs))
    return Linear(np.linalg.solve(gram, inputs @ train.centred(train.grades)) * factors)


@LEARNERS.register(grid={"l2": (1, 3, 10, 30, 100, 300)})
def listnet(task: Task, *, l2: Positive = 30.0, depth: Count = 300) -> Linear:
    """ListNet (Cao et al., 2007): a softmax over each topic's scores is fitted to its gains."""
    train = enough(task, depth)
    inputs, factors = train.standardised()
    target = train.gains / train.spread(train.totals(train.gains))

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = weights @ inputs
        scores -= train.spread(reduce_groups(np.maximum, scores, train.offsets))
        chances = np.exp(scores)
        totals = train.totals(chances)
        return np.log(totals).sum() - target @ scores + l2 / 2 * weights @ weights, chances / train.spread(
            totals
        )

    weights = np.zeros(len(inputs))
    value, chances = loss(weights)
    for _ in range(50):
        weighted = inputs * chances
        means = train.totals(weighted)
        hessian = weighted @ inputs.T - means @ means.T + l2 * np.eye(len(inputs))
        step = np.linalg.solve(hessian, inputs @ (target - chances) - l2 * weights)
        while (trial := loss(weights + step))[0] > value + 1e-9:
            step /= 2
        weights, fall, (value, chances) = weights + step, value - trial[0], trial
        if fall < 1e-4 * len(train.topics):
            break
    return Linear(weights * factors)
