"""The learners that scikit-learn runs."""

import warnings
from typing import Annotated, Any

import numpy as np

from featmatrix.arrays import Array
from featmatrix.learning.examples import LEARNERS, Examples, Task
from featmatrix.learning.forms import Linear, Network
from featmatrix.spec import Count, NonNegative, Positive, Range

_CELLS = 5_000_000


def _fitted(estimator: Any, inputs: Array, targets: Array) -> Any:
    # These learners stop early on purpose. A filter for one call would not be safe among threads.
    warnings.filterwarnings("ignore", "Stochastic Optimizer: Maximum iterations", module="sklearn")
    return estimator.fit(inputs.T, targets)


@LEARNERS.register(grid={"c": (0.0001, 0.001, 0.01, 0.1, 1)})
def logistic(task: Task, *, c: Positive = 0.003, depth: Count = 300) -> Linear:
    """Logistic regression on whether a document is relevant."""
    from sklearn.linear_model import LogisticRegression

    train = task.enough(depth, _CELLS)
    inputs, factors = train.standardised()
    fitted = _fitted(LogisticRegression(C=c, solver="newton-cholesky"), inputs, train.is_better)
    return Linear(fitted.coef_[0] * factors)


@LEARNERS.register(grid={"c": (0.00001, 0.0001, 0.001, 0.01, 0.1)})
def svm(task: Task, *, c: Positive = 0.0003, depth: Count = 300) -> Linear:
    """A linear support vector machine that separates relevant documents from the others."""
    from sklearn.svm import LinearSVC

    train = task.enough(depth, _CELLS)
    inputs, factors = train.standardised()
    machine = LinearSVC(C=c, dual=False, intercept_scaling=100, random_state=0)
    return Linear(_fitted(machine, inputs, train.is_better).coef_[0] * factors)


def _pairs(train: Examples, each: int, seed: int) -> tuple[Array, Array]:
    """So many pairs from each topic: a row above the lowest grade, and one of a lower grade than it."""
    random = np.random.default_rng(seed)
    topic = train.spread(np.arange(len(train.topics)))
    keys = topic * (train.grades.max() + 1) + train.grades
    order = np.argsort(keys, kind="stable")
    choices = np.repeat(train.totals(train.is_better).astype(np.int64), each)
    better = order[np.repeat(train.offsets[1:], each) - 1 - random.integers(choices)]
    worse = random.integers(train.offsets[topic[better]], np.searchsorted(keys[order], keys[better]))
    return better, order[worse]


@LEARNERS.register(grid={"c": (0.001, 0.01, 0.1, 1)})
def ranksvm(task: Task, *, c: Positive = 0.01, depth: Count = 100) -> Linear:
    """Ranking SVM (Joachims, 2002) on pairs drawn equally from each topic."""
    from sklearn.svm import LinearSVC

    train = task.enough(depth, _CELLS)
    inputs, factors = train.standardised()
    each = int(np.clip(_CELLS // (len(inputs) * len(train.topics)), 2, 300))
    better, worse = _pairs(train, each, task.seed)
    signs = np.resize([1, -1], len(better))
    machine = LinearSVC(C=c / each, dual=False, fit_intercept=False, random_state=0)
    return Linear(_fitted(machine, (inputs[:, better] - inputs[:, worse]) * signs, signs).coef_[0] * factors)


@LEARNERS.register(grid={"hidden": (8, 32), "l2": (0.03, 0.3, 3)})
def mlp(
    task: Task,
    *,
    hidden: Annotated[int, Range(1, 4096)] = 16,
    layers: Annotated[int, Range(1, 10)] = 1,
    l2: NonNegative = 1.0,
    steps: Count = 1000,
    depth: Count = 300,
) -> Network:
    """A small neural network that tells relevant documents from the others."""
    from sklearn.neural_network import MLPClassifier

    train = task.enough(depth)
    mean, deviation = train.inputs.mean(axis=1, dtype=np.float64), train.inputs.std(axis=1, dtype=np.float64)
    factors = np.divide(1, deviation, out=np.zeros(len(mean)), where=deviation > 1e-9 * abs(mean))
    batch = min(256, len(train))
    epochs = max(1, steps * batch // len(train))
    network = MLPClassifier(
        [hidden] * layers,
        alpha=l2,
        batch_size=batch,
        learning_rate_init=0.003,
        max_iter=epochs,
        random_state=task.seed % 2**32,
    )
    _fitted(network, (train.inputs - mean[:, None]) * factors[:, None], train.is_better)
    (weights, biases), *rest = [(w.T, b) for w, b in zip(network.coefs_, network.intercepts_, strict=True)]
    return Network([(weights * factors, biases - weights @ (mean * factors)), *rest])
