"""Evidence from where the terms stand: phrases, windows, the best passage and the lead."""

import numpy as np

from featmatrix.arrays import Floats, Longs, floats, group_of
from featmatrix.features import loops
from featmatrix.features.pairs import Pairs
from featmatrix.features.registry import feature
from featmatrix.index.segment import TEXT
from featmatrix.retrieval.vector_space import subject_weights
from featmatrix.spec import Count

_K1, _B = 1.2, 0.75
_WIDEST = 64


def slot_weights(pairs: Pairs) -> Floats:
    return floats(subject_weights(pairs.index)[pairs.slots.terms] * pairs.slots.counts)


def saturated(pairs: Pairs, field: str, rows: Longs, counts: Floats | Longs) -> Floats:
    relative = (
        pairs.scope.lengths(field)[pairs.places[rows]] * pairs.index.size / max(pairs.index.total(field), 1)
    )
    return counts / (counts + _K1 * (1 - _B + _B * relative))


def _neighbours(pairs: Pairs, field: str, window: int) -> tuple[Longs, Longs, Longs, Longs]:
    """The row, the numbers and the distance of each two hits of different terms that fit in the window."""
    offsets, positions, slots = pairs.hits(field)
    rows = group_of(offsets)
    keys, firsts, seconds = rows << 40 | positions, [], []
    near = np.arange(len(keys))
    for ahead in range(1, min(window, _WIDEST)):
        near = near[near + ahead < len(keys)]
        near = near[keys[near + ahead] - keys[near] < window]
        firsts.append(different := near[slots[near] != slots[near + ahead]])
        seconds.append(different + ahead)
    first, second = (np.concatenate([near[:0], *hits]) for hits in (firsts, seconds))
    return rows[first], first, second, keys[second] - keys[first]


@feature()
def term_pairs(pairs: Pairs, *, window: Count = 8, ordered: bool = False, field: str = TEXT) -> Floats:
    """BM25 of the topic's adjacent terms, where they stand together within a window."""
    rows, *hits, _ = _neighbours(pairs, field, window)
    first, second = (pairs.hits(field).slots[one].astype(np.int64) for one in hits)
    adjacent, size = pairs.slots.adjacent, len(pairs.slots.terms)
    if not ordered:
        first, second, adjacent = (
            np.minimum(first, second),
            np.maximum(first, second),
            np.sort(adjacent, axis=1),
        )
    wanted, seen = (
        np.append(np.unique(adjacent[:, 0] * size + adjacent[:, 1]), size * size),
        first * size + second,
    )
    places = np.searchsorted(wanted, seen)
    cells, counts = np.unique((rows << 32 | places)[wanted[places] == seen], return_counts=True)
    weights, (a, b) = slot_weights(pairs), np.divmod(wanted[cells & 0xFFFFFFFF], max(size, 1))
    return pairs.summed(
        cells >> 32, np.sqrt(weights[a] * weights[b]) * saturated(pairs, field, cells >> 32, counts)
    )


@feature()
def closeness(pairs: Pairs, *, window: Count = 12, field: str = TEXT) -> Floats:
    """BM25 in which an occurrence counts by the weight and the nearness of the other topic terms around it."""
    rows, first, second, distances = _neighbours(pairs, field, window)
    weights = slot_weights(pairs)
    typical = np.bincount(group_of(pairs.slots.offsets), weights, len(pairs.topics)) / np.maximum(
        np.diff(pairs.slots.offsets), 1
    )
    nearness = 1 / distances / typical[pairs.topic_of[rows]]
    cell_rows, slots, cell_of = pairs.cells(field)
    weights, first, second = weights[slots], cell_of[first], cell_of[second]
    support = np.bincount(
        np.concatenate([first, second]),
        np.concatenate([weights[second] * nearness, weights[first] * nearness]),
        len(slots),
    )
    return pairs.summed(cell_rows, weights * saturated(pairs, field, cell_rows, support))


@feature()
def best_passage(pairs: Pairs, *, width: Count = 30, field: str = TEXT) -> Floats:
    """The BM25 of the document's best stretch of `width` tokens."""
    hits, best = pairs.hits(field), np.zeros(len(pairs))
    counts = np.arange(min(width, len(hits.slots)) + 1)
    tally = np.zeros(len(pairs.slots.terms), np.int32)
    loops.best_passages(
        *hits, slot_weights(pairs), np.diff(counts / (counts + _K1)), min(width, loops.FAR), tally, best
    )
    return best


@feature()
def lead(pairs: Pairs, *, half: Count = 20, field: str = TEXT) -> Floats:
    """BM25 in which an occurrence counts less the later it comes: by half after `half` tokens."""
    rows, slots, cell_of = pairs.cells(field)
    early = np.bincount(cell_of, 1 / (1 + (pairs.hits(field).positions % loops.FIELD_GAP / half) ** 2))
    return pairs.summed(rows, slot_weights(pairs)[slots] * early / (early + _K1))


@feature()
def matched_weight(pairs: Pairs, *, field: str = TEXT) -> Floats:
    """The share of the topic's weight that the document's terms cover, however often they occur."""
    rows, slots, _ = pairs.term_counts(field)
    weights = slot_weights(pairs)
    totals = np.bincount(group_of(pairs.slots.offsets), weights, len(pairs.topics))
    return pairs.summed(rows, weights[slots] / totals[pairs.topic_of[rows]])
