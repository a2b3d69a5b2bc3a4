"""RankBoost."""

import numpy as np

from featmatrix.arrays import Floats
from featmatrix.learning.examples import LEARNERS, Examples, Task
from featmatrix.learning.forms import Tree, Trees
from featmatrix.learning.learners.trees import Rounds, Share
from featmatrix.spec import Count

_THRESHOLDS = 31
_MOST_LEVELS = 32


@LEARNERS.register(grid={"rounds": (50, 150, 400)})
def rankboost(task: Task, *, rounds: Rounds = 150, rate: Share = 0.3, depth: Count = 100) -> Trees:
    """RankBoost (Freund et al., 2003): a sum of thresholds on single features, boosted on misordered pairs."""
    train = task.enough(depth, 4_000_000)
    shares = np.linspace(0, 1, _THRESHOLDS + 2)[1:-1]
    # Half the thresholds come from the better rows, which are few and lie at the extremes.
    pools = (train.inputs, shares[::2]), (train.inputs[:, train.is_better], shares[1::2])
    cuts = np.sort(np.vstack([np.quantile(pool, at, axis=1, method="lower") for pool, at in pools]).T)
    bins = np.array([np.searchsorted(cut, column) for cut, column in zip(cuts, train.inputs, strict=True)])
    pairs = _Pairs(train)
    scores, stumps = np.zeros(len(train)), []
    valid_scores, qualities = np.zeros(len(task.valid or ())), []
    for _ in range(rounds):
        potentials = pairs.potentials(scores)
        sums = np.array([np.bincount(row, potentials, _THRESHOLDS + 1) for row in bins])
        edges = -np.cumsum(sums, axis=1)[:, :-1]
        edges[edges * task.directions[:, None] < 0] = 0
        feature, cut = np.unravel_index(abs(edges).argmax(), edges.shape)
        weight = rate * np.arctanh(np.clip(edges[feature, cut], -0.999, 0.999))
        is_above = bins[feature] > cut
        scores += weight * is_above
        split = np.array([feature]), cuts[feature, cut : cut + 1], np.array([~0]), np.array([~1])
        stumps.append(Tree(*split, np.array([0, weight]), np.bincount(is_above, minlength=2)))
        if task.valid is not None:
            valid_scores += Trees(stumps[-1:]).score(task.valid.inputs)
            qualities.append(task.valid.evaluator.mean(valid_scores, task.measure))
    return Trees(stumps[: rounds - int(np.argmax(qualities[::-1]))] if qualities else stumps)


class _Pairs:
    """A pair's weight is e^(worse − better), a product, so all pairs are summed by grade and never listed."""

    def __init__(self, train: Examples):
        grades, levels = np.unique(train.grades, return_inverse=True)
        self._width = min(len(grades), _MOST_LEVELS)
        self._cells = train.spread(np.arange(len(train.topics))) * self._width + levels * self._width // len(
            grades
        )
        self._train = train
        ones = np.ones(len(train))
        self._topic_weights = 1 / np.maximum(train.spread(train.totals(self._others(ones)[0])), 1)

    def _others(self, values: Floats) -> tuple[Floats, Floats]:
        """For each row, the sums over its topic's rows of a lower grade, and of a higher one."""
        sums = np.bincount(self._cells, values, len(self._train.topics) * self._width).reshape(
            -1, self._width
        )
        lower, higher = np.cumsum(sums, axis=1) - sums, np.cumsum(sums[:, ::-1], axis=1)[:, ::-1] - sums
        return lower.ravel()[self._cells], higher.ravel()[self._cells]

    def potentials(self, scores: Floats) -> Floats:
        """The weight of the pairs in which a row is the better, less that of those in which it is the worse."""
        raised = np.exp(np.clip(self._train.centred(scores), -15, 15))
        as_better = self._others(raised)[0] / raised * self._topic_weights
        as_worse = self._others(1 / raised)[1] * raised * self._topic_weights
        potentials: Floats = (as_better - as_worse) / max(as_better.sum(), 1e-300)
        return potentials
