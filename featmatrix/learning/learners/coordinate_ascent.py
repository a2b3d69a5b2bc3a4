"""Coordinate ascent."""

import numpy as np

from featmatrix.learning.examples import LEARNERS, Task
from featmatrix.learning.forms import Linear
from featmatrix.spec import Count, NonNegative

_STEPS = (0.03, -0.03, 0.1, -0.1, 0.3, -0.3, 1.0)


@LEARNERS.register(grid={"passes": (1, 3), "tolerance": (0.0005, 0.002)})
def coordinate_ascent(
    task: Task, *, passes: Count = 2, restarts: Count = 3, tolerance: NonNegative = 0.0005, depth: Count = 100
) -> Linear:
    """Coordinate ascent (Metzler and Croft, 2007): one weight at a time is moved to raise the measure itself."""
    train = task.enough(depth, 4_000_000)
    inputs, factors = train.standardised()
    correlations = inputs @ train.centred(train.grades)
    random = np.random.default_rng(task.seed)
    total = np.zeros(len(inputs))
    for _ in range(restarts):
        weights = correlations / (abs(correlations).sum() or 1)
        scores = (weights[:, None] * inputs).sum(axis=0)
        best = train.evaluator.mean(scores, task.measure)
        for feature in np.concatenate([random.permutation(np.flatnonzero(factors)) for _ in range(passes)]):
            steps = np.array([*_STEPS, 0]) * abs(weights).sum() * (-1 if correlations[feature] < 0 else 1)
            steps[-1] = -weights[feature]
            qualities = [
                train.evaluator.mean(scores + step * inputs[feature], task.measure) for step in steps
            ]
            if max(qualities) > best + tolerance:
                best, step = max(qualities), steps[np.argmax(qualities)]
                weights[feature] += step
                scores += step * inputs[feature]
        # The mean of the climbs is steadier than the best of them.
        total += weights / (abs(weights).sum() or 1)
    return Linear(total / restarts * factors)
