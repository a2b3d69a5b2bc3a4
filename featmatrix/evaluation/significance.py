"""Is a difference real? Each function takes per-topic differences, one row for each pair of runs."""

from collections.abc import Iterator

import numpy as np

from featmatrix.arrays import Floats
from featmatrix.spec import Count, Registry

TESTS: Registry[Floats] = Registry("test")
"""Two-sided paired tests. Each gives a p-value for each row."""

_CHUNK_VALUES = 1 << 20


def t_statistic(differences: Floats) -> Floats:
    """mean / (sd/√n), with n−1. It is 0 for no difference, and NaN for a single topic."""
    topics, mean = differences.shape[1], differences.mean(axis=1)
    if topics < 2:
        return np.full(len(differences), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(mean == 0, 0.0, mean / (differences.std(axis=1, ddof=1) / np.sqrt(topics)))


@TESTS.register("t", title="paired t-test")
def paired_t(differences: Floats, seed: int) -> Floats:
    """Student's paired t-test."""
    from scipy.special import stdtr

    p: Floats = 2 * stdtr(max(differences.shape[1] - 1, 1), -np.abs(t_statistic(differences)))
    return p


@TESTS.register("wilcoxon", title="Wilcoxon signed-rank test")
def signed_rank(differences: Floats, seed: int) -> Floats:
    """Wilcoxon's signed-rank test, without the zeros; exact for few topics."""
    from scipy.stats import wilcoxon

    return np.array([wilcoxon(row[row != 0]).pvalue if row.any() else 1.0 for row in differences])


def _chunks(samples: int, topics: int) -> Iterator[int]:
    size = max(_CHUNK_VALUES // topics, 1)
    return (min(size, samples - start) for start in range(0, samples, size))


@TESTS.register("randomization", title="randomisation test")
@TESTS.register("randomisation", title="randomisation test")
def randomisation(differences: Floats, seed: int, *, samples: Count = 10_000) -> Floats:
    """Fisher's randomisation test, which flips the signs of the differences at random."""
    random, topics = np.random.default_rng(seed), differences.shape[1]
    observed = np.abs(differences.sum(axis=1)) - 1e-9
    as_large = np.zeros(len(differences))
    for size in _chunks(samples, topics):
        signs = 2.0 * random.integers(0, 2, (size, topics), dtype=bool) - 1
        as_large += (np.abs(signs @ differences.T) >= observed).sum(axis=0)
    return (1 + as_large) / (samples + 1)


def bootstrap_interval(differences: Floats, seed: int = 0) -> Floats:
    """The 2.5th and 97.5th percentiles of each row's mean, over resampled topics: shape (rows, 2).

    There are 10,000 samples up to 1,000 topics, falling to 1,000 samples from 10,000 topics on.
    """
    random, topics = np.random.default_rng(seed), differences.shape[1]
    if topics < 2:
        return np.full((len(differences), 2), np.nan)
    means = []
    for size in _chunks(min(max(10_000_000 // topics, 1_000), 10_000), topics):
        draws = random.integers(0, topics, (size, topics)) + topics * np.arange(size)[:, None]
        times_drawn = np.bincount(draws.ravel(), minlength=size * topics).reshape(size, topics)
        means.append(times_drawn.astype(np.float64) @ differences.T / topics)
    interval: Floats = np.percentile(np.concatenate(means), [2.5, 97.5], axis=0).T
    return interval


def holm(p_values: Floats) -> Floats:
    """Holm's step-down correction for one family of tests."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(corrected, 1.0)


def risk_weighted(differences: Floats, alpha: float) -> Floats:
    """Losses count 1+α times. Their mean is URisk, and their t statistic TRisk (Dinçer et al., 2014)."""
    return np.where(differences < 0, (1 + alpha) * differences, differences)
