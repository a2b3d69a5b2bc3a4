"""Fusion: one ranking from several. A document scores the sum of its shares in the runs that hold it."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa

from featmatrix.arrays import Floats, Longs, group_of, offsets_of, rank_in_group, ratio, reduce_groups
from featmatrix.errors import InputError, count
from featmatrix.formats.columns import take
from featmatrix.formats.ids import natural_order
from featmatrix.formats.pairs import pair_keys, topic_spans
from featmatrix.formats.runs import Run, ranked
from featmatrix.spec import NonNegative, Range, Registry, parse
from featmatrix.workers import Workers

FUSIONS: Registry[Floats] = Registry("fusion method")
"""Each gives the share of every row of one run."""

Norm = Literal["minmax", "zscore", "sum", "max", "none"]


@FUSIONS.register()
def rrf(run: Run, *, k: NonNegative = 60) -> Floats:
    """Reciprocal rank fusion (Cormack et al., 2009): 1/(k + rank)."""
    return 1 / (k + 1.0 + rank_in_group(run.offsets))


@FUSIONS.register()
def rbc(run: Run, *, phi: Annotated[float, Range(0, 1, above_low=True)] = 0.8) -> Floats:
    """Rank-biased centroid (Bailey et al., 2017): (1−φ)·φ^(rank−1)."""
    if phi == 1:
        raise InputError("in rbc, phi must be below 1")
    return (1 - phi) * np.power(phi, rank_in_group(run.offsets), dtype=np.float64)


@FUSIONS.register()
def combsum(run: Run, *, norm: Norm = "minmax") -> Floats:
    """CombSUM (Fox and Shaw, 1994): the score, normalised within each topic."""
    if not np.isfinite(run.scores).all():
        raise InputError(f"the run '{run.name}' has infinite scores: fuse it by rank, with rrf or rbc")
    return _NORMS[norm](run)


@FUSIONS.register(times_runs=True)
def combmnz(run: Run, *, norm: Norm = "minmax") -> Floats:
    """CombMNZ (Fox and Shaw, 1994): CombSUM, times the number of runs that hold the document."""
    return combsum(run, norm=norm)


def _of_topic(operation: np.ufunc, values: Floats, run: Run) -> Floats:
    return np.repeat(reduce_groups(operation, values, run.offsets), np.diff(run.offsets))


def _above_lowest(run: Run, total: np.ufunc) -> Floats:
    above = run.scores - _of_topic(np.minimum, run.scores, run)
    return ratio(above, _of_topic(total, above, run))


def _standardised(run: Run) -> Floats:
    sizes, scores = np.diff(run.offsets)[group_of(run.offsets)], _above_lowest(run, np.maximum)
    centred = scores - _of_topic(np.add, scores, run) / sizes
    return ratio(centred, np.sqrt(_of_topic(np.add, centred**2, run) / sizes))


def _over_highest(run: Run) -> Floats:
    highest = _of_topic(np.maximum, run.scores, run)
    if (highest < 0).any():
        raise InputError(
            f"the run '{run.name}' has only negative scores for a topic: use norm=minmax, not max"
        )
    return ratio(run.scores, highest)


_NORMS: dict[str, Callable[[Run], Floats]] = {
    "minmax": lambda run: _above_lowest(run, np.maximum),
    "sum": lambda run: _above_lowest(run, np.add),
    "zscore": _standardised,
    "max": _over_highest,
    "none": lambda run: run.scores,
}


def fuse_runs(runs: Sequence[Run], method: str = "rrf", weights: Sequence[float] | None = None) -> Run:
    """Fuse runs that spell their ids alike, over every topic that any of them has."""
    share_of, name = FUSIONS.bind(method), parse(method).name
    weights = [1.0] * len(runs) if weights is None else weights
    if len(weights) != len(runs):
        raise InputError(f"there are {count(len(runs), 'run')}, but {count(len(weights), 'weight')}")
    if not all(0 <= weight < math.inf for weight in weights) or not any(weights):
        raise InputError("weights must be at least 0, and one of them above it")
    topics = sorted({topic for run in runs for topic in run.topics}, key=natural_order)
    aligned = [run if run.topics == topics else run.select(topics) for run in runs]

    def fuse_span(span: tuple[int, int]) -> tuple[Longs, pa.Array, Floats]:
        parts = [run.span(*span) for run in aligned]
        topic = np.concatenate([group_of(part.offsets) for part in parts])
        docnos = pa.concat_arrays([part.docnos for part in parts])
        shares = np.concatenate(
            [weight * share_of(part) for weight, part in zip(weights, parts, strict=True)]
        )
        keys = pair_keys(topic, docnos)
        # Summed smallest first, so that the order of the runs cannot change a last digit, and with it a tie.
        by_share = np.argsort(shares)
        order = by_share[np.argsort(keys[by_share], kind="stable")]
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-2))[: len(keys) + 1]
        scores = reduce_groups(np.add, shares[order], starts)
        if "times_runs" in FUSIONS[name].traits:
            scores *= np.diff(starts)
        rows = order[starts[:-1]]
        return np.bincount(topic[rows], minlength=span[1] - span[0]), take(docnos, rows), scores

    spans = topic_spans(np.sum([run.offsets for run in aligned], axis=0))
    sizes, docnos, scores = zip(*Workers().map(fuse_span, spans), strict=True)
    return ranked(
        topics, offsets_of(np.concatenate(sizes)), pa.concat_arrays(docnos), np.concatenate(scores), name
    )
