"""The default learner."""

from dataclasses import replace

import numpy as np

from featmatrix.learning.examples import LEARNERS, Examples, Task
from featmatrix.learning.forms import Blend, Form, Trees
from featmatrix.learning.learners.linear import linear
from featmatrix.learning.learners.listwise import additive, listnet
from featmatrix.learning.learners.trees import AMPLE, lambdamart

_FEWEST_FOR_TRIAL = 32
_MOST_HELD_OUT = 2000
_CLEAR_WIN = 2.0
"""The paired t statistic by which free trees must win."""


@LEARNERS.register()
def auto(task: Task) -> Form:
    """A blend of `additive`, `lambdamart` and `linear`; or mainly deep, free trees, where those prove better.

    Few topics cannot tell learners apart, so the fixed blend stands unless the evidence is clear.
    """
    smooth = listnet if task.deployable else additive
    trial = _with_held_out(task)
    if trial is not None and trial.valid is not None:
        held, is_ample = trial.valid, task.train.evidence >= AMPLE
        curves, trees = smooth(trial), _free_trees(trial)
        shares = [0.0, 1.0] if task.deployable else [0.0, 0.3, 0.5, 0.7, 0.85, 1.0]
        plain, free = (form.score(held.inputs) / _deviation(form, trial) for form in (curves, trees))
        qualities = [held.evaluator.per_topic((1 - one) * plain + one * free, task.measure) for one in shares]
        lead = qualities[-1] - qualities[0]
        if is_ample or lead.mean() * np.sqrt(len(lead) - 1) > _CLEAR_WIN * lead.std():
            share = shares[int(np.argmax(np.mean(qualities, axis=1)))]
            if not is_ample and task.valid is None:
                curves, trees = smooth(task), _free_trees(task, len(trees.trees))
            return _blend(task, [(1 - share, curves), (share, trees)])
    if task.deployable:
        return smooth(task)
    # A stiff ridge model spreads its weight over many features, which keeps the blend sound on other collections.
    steady = linear(task, l2=40, depth=300)
    return _blend(task, [(0.65, smooth(task)), (0.25, lambdamart(task, min_trees=50)), (0.1, steady)])


def _with_held_out(task: Task) -> Task | None:
    """The task with topics to judge a trial on: the user's, or a quarter of the training topics."""
    topics = len(task.train.topics)
    if topics < _FEWEST_FOR_TRIAL:
        return None
    if task.valid is not None:
        return task
    order = np.random.default_rng(task.seed).permutation(topics)
    held, rest = np.split(order, [min(topics // (10 if task.train.evidence >= AMPLE else 4), _MOST_HELD_OUT)])
    return replace(task, train=task.train.select(np.sort(rest)), valid=task.train.select(np.sort(held)))


def _free_trees(task: Task, trees: int | None = None) -> Trees:
    if task.train.evidence >= AMPLE:
        return lambdamart(task, trees=trees, leaves=64, patience=30)
    return lambdamart(
        task, trees=trees, leaves=24, columns=0.7, monotone=False, random_splits=False, patience=20
    )


def _deviation(form: Form, task: Task) -> float:
    top: Examples = task.train.sample(200_000, task.seed).head(100)
    return float(np.std(top.centred(form.score(top.inputs)))) or 1.0


def _blend(task: Task, members: list[tuple[float, Form]]) -> Form:
    """Each member's share is of the scores' deviation near the top of a topic."""
    kept = [(share, form) for share, form in members if share]
    return (
        kept[0][1]
        if len(kept) == 1
        else Blend([(share / _deviation(form, task), form) for share, form in kept])
    )
