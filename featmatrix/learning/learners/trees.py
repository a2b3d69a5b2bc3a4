"""The learners that LightGBM runs."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from featmatrix.arrays import Array
from featmatrix.learning.examples import LEARNERS, Examples, Task
from featmatrix.learning.forms import Trees
from featmatrix.learning.lightgbm import MAX_ROWS_IN_TOPIC, booster
from featmatrix.spec import Count, NonNegative, Range

Leaves = Annotated[int, Range(2, 4096)]
Share = Annotated[float, Range(0, 1, above_low=True)]
Rounds = Annotated[int, Range(1, 100_000)]

PATIENCE = 50
_ROWS_FOR_THREADS = 200_000
"""On fewer rows, LightGBM's threads spend their time waiting for each other."""


def _grown(
    task: Task, train: Examples, targets: Array, rounds: int, monotone: bool, **parameters: object
) -> Trees:
    """As many trees as `rounds`, or as did best on the validation topics."""
    settings = {
        "seed": task.seed % 2**31,
        "num_threads": task.threads if len(train) >= _ROWS_FOR_THREADS else 1,
        "force_col_wise": "true",
        "min_data_in_bin": 1,
        "max_bin": 63,
        **({"monotone_constraints": task.directions.tolist()} if monotone else {}),
        **parameters,
    }
    best, best_count = -np.inf, rounds
    with booster(settings, train, targets, task.valid) as model:
        for count in range(1, rounds + 1):
            model.grow()
            if task.valid is not None:
                quality = task.valid.evaluator.mean(model.valid_scores(), task.measure)
                best, best_count = max((best, best_count), (quality, count))
                if count >= best_count + PATIENCE:
                    break
        return Trees(model.trees()[:best_count])


def _leaf_rows(train: Examples, given: int | None, most: int) -> int:
    return given or int(np.clip(len(train) // 100, 1, most))


@LEARNERS.register(grid={"leaves": (2, 4, 16), "trees": (50, 200)})
def lambdamart(
    task: Task,
    *,
    trees: Rounds = 150,
    leaves: Leaves = 4,
    rate: Share = 0.05,
    min_rows: Count | None = None,
    l2: NonNegative = 1.0,
    columns: Share = 0.3,
    monotone: bool = True,
    depth: Count = 300,
) -> Trees:
    """LambdaMART (Burges, 2010) by LightGBM."""
    train = task.train.head(depth).thinned(MAX_ROWS_IN_TOPIC, task.seed)
    gains, levels = np.unique(train.gains, return_inverse=True)
    return _grown(
        task,
        train,
        levels,
        trees,
        monotone,
        objective="lambdarank",
        label_gain=gains.tolist(),
        num_leaves=leaves,
        learning_rate=rate,
        min_data_in_leaf=_leaf_rows(train, min_rows, 50),
        lambda_l2=l2,
        feature_fraction=columns,
    )


@LEARNERS.register(grid={"leaves": (8, 32, 128)})
def tree(task: Task, *, leaves: Leaves = 64, min_rows: Count | None = None, monotone: bool = True) -> Trees:
    """One regression tree on the grades."""
    train = task.train
    return _grown(
        replace(task, valid=None),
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
    columns: Share = 0.2,
    monotone: bool = True,
    depth: Count = 300,
) -> Trees:
    """A random forest of regression trees on the grades."""
    train = task.train.head(depth)
    grown = _grown(
        replace(task, valid=None),
        train,
        train.grades,
        trees,
        monotone,
        objective="regression",
        boosting="rf",
        bagging_freq=1,
        bagging_fraction=0.63,
        feature_fraction_bynode=columns,
        num_leaves=leaves,
        min_data_in_leaf=_leaf_rows(train, min_rows, 20),
    )
    return Trees([replace(one, values=one.values / len(grown.trees)) for one in grown.trees])
