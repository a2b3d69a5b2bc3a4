"""Choosing among the settings of a learner's grid."""

import itertools
from dataclasses import replace

import numpy as np

from featmatrix.learning.examples import LEARNERS, Examples, Task
from featmatrix.learning.splits import folds_of
from featmatrix.spec import Spec
from featmatrix.workers import Workers

INNER_FOLDS = 4


def tuned(spec: Spec, task: Task) -> Spec:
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
