"""Learners that fit a softmax over each topic's scores to its gains."""

from collections import deque
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from featmatrix.arrays import Array, Floats, Longs, reduce_groups
from featmatrix.errors import InputError
from featmatrix.learning.examples import LEARNERS, Examples, Task
from featmatrix.learning.forms import Curves, Linear
from featmatrix.spec import Count, Positive

_KNOTS = np.array([0.0, 2.0])
"""In standard scores: a feature may count differently below the mean, above it, and among the very best."""
_CONTRARY = 3.0
"""A weight against its feature's known direction is penalised so many times more."""


@LEARNERS.register(grid={"l2": (1, 3, 30, 100)})
def listnet(task: Task, *, l2: Positive = 10.0, depth: Count = 200) -> Linear:
    """ListNet (Cao et al., 2007): a linear function whose softmax over each topic is fitted to the gains."""
    train = task.enough(depth)
    inputs, factors = train.standardised()
    return Linear(_softmax_weights(train, inputs, task.directions, l2) * factors)


@LEARNERS.register(grid={"l2": (2, 30, 100)})
def additive(task: Task, *, l2: Positive = 8.0, depth: Count = 200) -> Curves:
    """ListNet's loss on a sum of curves, one a feature, each straight but for two bends."""
    if task.deployable:
        raise InputError("no search engine runs the learner additive: with --deployable, choose another")
    train = task.enough(depth)
    stretches = list(pairwise([-np.inf, *_KNOTS, np.inf]))
    # One slope for the whole line, and a departure from it for each stretch: so curves shrink to lines.
    basis = np.vstack([train.inputs, *(train.inputs.clip(*ends) for ends in stretches)], dtype=np.float32)
    basis -= train.spread((train.totals(basis) / train.sizes).astype(np.float32))
    directions = np.tile(task.directions, 1 + len(stretches))
    line, *departures = np.split(_softmax_weights(train, basis, directions, l2), 1 + len(stretches))
    return Curves(_KNOTS, (line + np.array(departures)) * train.varies)


def _softmax_weights(train: Examples, inputs: Array, directions: Longs, l2: float) -> Floats:
    target = train.gains / train.spread(train.totals(train.gains))

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = (weights.astype(inputs.dtype) @ inputs).astype(np.float64)
        scores -= train.spread(reduce_groups(np.maximum, scores, train.offsets))
        chances = np.exp(scores)
        totals = train.totals(chances)
        pull = l2 * np.where(weights * directions < 0, _CONTRARY, 1) * weights
        errors = (chances / train.spread(totals) - target).astype(inputs.dtype)
        return np.log(totals).sum() - target @ scores + pull @ weights / 2, inputs @ errors + pull

    return _minimum(loss, len(inputs))


def _minimum(loss: Callable[[Floats], tuple[float, Floats]], size: int) -> Floats:
    """L-BFGS on a convex loss and its gradient. Importing SciPy's would take longer than a whole training."""
    point = np.zeros(size)
    value, gradient = loss(point)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=12)
    for _ in range(200):
        step, shares = -gradient, []
        for moved, bent in reversed(history):
            shares.append(moved @ step / (moved @ bent))
            step = step - shares[-1] * bent
        step *= (
            history[-1][0] @ history[-1][1] / (history[-1][1] ** 2).sum()
            if history
            else 1 / (1 + abs(step).sum())
        )
        for (moved, bent), share in zip(history, reversed(shares), strict=True):
            step += (share - bent @ step / (moved @ bent)) * moved
        while (
            -gradient @ step > 1e-6 * value
            and (trial := loss(point + step))[0] > value + gradient @ step / 1e4
        ):
            step /= 2
        if -gradient @ step <= 1e-6 * value:
            break
        if step @ (trial[1] - gradient) > 0:
            history.append((step, trial[1] - gradient))
        point, (value, gradient) = point + step, trial
    return point
