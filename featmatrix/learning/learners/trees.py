"""The learners that LightGBM runs."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from featmatrix.arrays import Array
from featmatrix.learning.examples import LEARNERS, Examples, Task
from featmatrix.learning.forms import Trees
from featmatrix.learning.lightgbm import MAX_ROWS_IN_TOPIC, booster
from featmatrix.spec import Count, NonNegative, Range
from featmatrix.workers import progress

Leaves = Annotated[int, Range(2, 4096)]
Share = Annotated[float, Range(0, 1, above_low=True)]
Rounds = Annotated[int, Range(1, 100_000)]

MODERATE, AMPLE = 700, 3000
"""Amounts of `Examples.evidence` at which LambdaMART's defaults loosen."""
_FEWEST_IN_TOPIC = 250
"""A very large matrix loses rows from its long topics, but none is cut below this."""
_ROWS_FOR_FINE_BINS = 50_000
_ROWS_FOR_THREADS = 200_000
"""On fewer rows, LightGBM's threads spend their time waiting for each other."""


def _grown(
    task: Task,
    train: Examples,
    targets: Array,
    rounds: int,
    monotone: bool,
    stopping: tuple[int, int] | None = None,
    **parameters: object,
) -> Trees:
    """So many trees; or with `stopping`, the fewest and the patience, as many as do best on validation topics."""
    settings = {
        "seed": task.seed % 2**31,
        "num_threads": task.threads if len(train) >= _ROWS_FOR_THREADS else 1,
        "force_col_wise": "true",
        "min_data_in_bin": 1,
        # With few rows, the top of a ranking needs fine thresholds; with many, coarse ones are quicker.
        "max_bin": 255 if len(train) < _ROWS_FOR_FINE_BINS else 63,
        "bin_construct_sample_cnt": 50_000,
        "max_depth": 50,
        **({"monotone_constraints": task.directions.tolist()} if monotone else {}),
        **parameters,
    }
    valid = task.valid if stopping else None
    best, best_count = -np.inf, rounds
    with booster(settings, train, targets, valid) as model:
        for _ in progress(range(rounds), "Growing trees" if task.shows_progress else None, rounds):
            count = model.grow()
            if valid is not None and stopping is not None and count >= stopping[0]:
                quality = valid.evaluator.mean(model.valid_scores(), task.measure)
                best, best_count = (quality, count) if quality > best else (best, best_count)
                if count >= best_count + stopping[1]:
                    break
        return Trees(model.trees()[:best_count])


def _columns(task: Task, share: float) -> float:
    """The share of the features to draw, but never fewer than eight of them."""
    return min(max(share, 8 / len(task.names)), 1)


def _leaf_rows(train: Examples, given: int | None, most: int) -> int:
    return given or int(np.clip(len(train) // 100, 1, most))


@LEARNERS.register(grid={"leaves": (2, 8, 32), "rate": (0.03, 0.1)})
def lambdamart(
    task: Task,
    *,
    trees: Rounds | None = None,
    leaves: Leaves | None = None,
    rate: Share = 0.1,
    min_rows: Count | None = None,
    l2: NonNegative = 1.0,
    columns: Share | None = None,
    monotone: bool | None = None,
    random_splits: bool | None = None,
    depth: Count | None = None,
    rows: Count = 2_000_000,
    min_trees: Rounds = 1,
    patience: Rounds = 50,
) -> Trees:
    """LambdaMART (Burges, 2010) by LightGBM. With few topics its trees are small, monotone and randomised."""
    size = int(np.searchsorted([MODERATE, AMPLE], task.train.evidence, "right"))
    train = task.train.head(depth or (100, 200, 1000)[size])
    in_topic = MAX_ROWS_IN_TOPIC if len(train) <= rows else max(rows // len(train.topics), _FEWEST_IN_TOPIC)
    train = train.thinned(min(in_topic, MAX_ROWS_IN_TOPIC), task.seed)
    gains, levels = np.unique(train.gains, return_inverse=True)
    return _grown(
        task,
        train,
        levels,
        trees or (100 if task.valid is None else 500),
        size < 2 if monotone is None else monotone,
        (min_trees, patience),
        objective="lambdarank",
        label_gain=gains.tolist(),
        num_leaves=leaves or (4, 12, 32)[size],
        learning_rate=rate,
        min_data_in_leaf=_leaf_rows(train, min_rows, 50),
        lambda_l2=l2,
        feature_fraction=columns or _columns(task, (0.25, 0.4, 0.5)[size]),
        extra_trees=size == 0 if random_splits is None else random_splits,
    )


@LEARNERS.register(grid={"leaves": (8, 32, 128)})
def tree(task: Task, *, leaves: Leaves = 64, min_rows: Count | None = None, monotone: bool = True) -> Trees:
    """One regression tree on the grades."""
    train = task.train
    return _grown(
        task,
        train,
        train.grades,
        1,
        monotone,
        objective="regression",
        num_leaves=leaves,
        learning_rate=1,
        min_data_in_leaf=_leaf_rows(train, min_rows, 20),
    )


@LEARNERS.register(grid={"leaves": (8, 32, 128)})
def forest(
    task: Task,
    *,
    trees: Rounds = 100,
    leaves: Leaves = 32,
    min_rows: Count | None = None,
    columns: Share | None = None,
    monotone: bool = True,
    depth: Count = 300,
) -> Trees:
    """A random forest of regression trees on the grades."""
    train = task.train.head(depth)
    grown = _grown(
        task,
        train,
        train.grades,
        trees,
        monotone,
        objective="regression",
        boosting="rf",
        bagging_freq=1,
        bagging_fraction=0.63,
        feature_fraction_bynode=columns or _columns(task, 0.2),
        num_leaves=leaves,
        min_data_in_leaf=_leaf_rows(train, min_rows, 20),
    )
    return Trees([replace(one, values=one.values / len(grown.trees)) for one in grown.trees])
