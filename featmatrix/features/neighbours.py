"""Features from the company that a document keeps: relevant documents resemble, and link to, one another.

Each topic has anchors: the best documents of a search of the whole collection. A candidate is compared with
them alone, so its values do not depend on the other candidates.
"""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from featmatrix.arrays import (
    Array,
    Floats,
    Singles,
    group_of,
    offsets_of,
    rank_in_group,
    reduce_groups,
    take_groups,
)
from featmatrix.features import static
from featmatrix.features.latent import latent_vectors
from featmatrix.features.pairs import Pairs
from featmatrix.features.passages import matched_weight, saturated, slot_weights, term_pairs
from featmatrix.features.registry import feature
from featmatrix.features.vectors import Sparse, unit_vectors
from featmatrix.index.reader import Index
from featmatrix.index.segment import TEXT
from featmatrix.retrieval.vector_space import BurstyBm25
from featmatrix.spec import Count, Positive

ANCHORS = 128
_DISTANT = 0.1
"""Added to the total affinity, so that a document with no close anchor takes little from any."""

Space = Literal["terms", "latent"]


class _Anchors:
    def __init__(self, pairs: Pairs):
        offsets, documents, scores = BurstyBm25().search(pairs.searcher, pairs.topics, ANCHORS)
        self.pairs = own = pairs.with_documents(offsets, documents)
        # A wrong document at the top misleads every feature here, so the anchors are ranked for precision.
        sharp = own.scores(BurstyBm25(sharpen=1).queries(own.searcher, own.topics))
        evidence = (
            (1, scores),
            (0.5, sharp),
            (0.5, matched_weight(own)),
            (0.3, term_pairs(own, window=3, ordered=True)),
        )
        total = np.sum([weight * self._scaled(values, np.std) for weight, values in evidence], axis=0)
        self.trust = self._scaled(total, np.ptp)
        """From 0 for a topic's worst anchor to 1 for its best."""
        self.rank = np.empty(len(own))
        self.rank[np.lexsort((-total, own.topic_of))] = rank_in_group(offsets)

    def _scaled(self, values: Floats, spread: Callable[[Array], float]) -> Floats:
        spreads = [spread(values[rows]) if rows.stop > rows.start else 0 for rows in self.pairs.rows]
        lowest = reduce_groups(np.minimum, values, self.pairs.offsets)
        return (values - self.pairs.by_topic(lowest)) / self.pairs.by_topic(np.maximum(spreads, 1e-9))

    def falling(self, half: float) -> Floats:
        return 1 / (1 + (self.rank / half) ** 2)


def _anchors(pairs: Pairs) -> _Anchors:
    return pairs.scope.remember("anchors", lambda: _Anchors(pairs))


def _cosines(pairs: Pairs, space: Space) -> list[Singles]:
    """For each topic, its candidates by its anchors."""

    def in_terms() -> Iterator[Singles]:
        candidates, theirs = unit_vectors(pairs.scope), unit_vectors(anchors.scope)
        row_of = np.full(len(pairs.index.terms), -1, np.int32)
        for rows, own in zip(pairs.rows, anchors.rows, strict=True):
            table, terms = theirs.take(anchors.places[own]).as_table(row_of)
            yield candidates.times(table, row_of, pairs.places[rows])
            row_of[terms] = -1

    def in_latent() -> Iterator[Singles]:
        candidates, theirs = Sparse.of_dense(latent_vectors(pairs.scope)), latent_vectors(anchors.scope)
        for rows, own in zip(pairs.rows, anchors.rows, strict=True):
            yield candidates.times(theirs[anchors.places[own]].T, vectors=pairs.places[rows])

    anchors = _anchors(pairs).pairs
    return pairs.scope.remember(
        ("cosines", space), lambda: list(in_terms() if space == "terms" else in_latent())
    )


def _affinities(pairs: Pairs, space: Space) -> Iterator[tuple[slice, slice, Singles]]:
    """For each topic, its rows, its anchors' rows, and what share of each candidate's neighbourhood each anchor is."""
    anchors = _anchors(pairs).pairs
    for rows, own, cosines in zip(pairs.rows, anchors.rows, _cosines(pairs, space), strict=True):
        near = np.square(np.maximum(cosines, 0))
        if space == "latent":  # Latent cosines run higher, and need a sharper fall.
            near *= near
        near[pairs.documents[rows, None] == anchors.documents[own]] = 0
        near /= near.sum(axis=1, keepdims=True) + np.float32(_DISTANT)
        yield rows, own, near


@feature()
def centroid(pairs: Pairs, *, docs: Count = 4, space: Space = "terms") -> Floats:
    """The mean cosine to the topic's top documents, whose weight halves by rank `docs`."""
    anchors = _anchors(pairs)
    weights = anchors.falling(docs)
    shares = (weights[own] / weights[own].sum() for own in anchors.pairs.rows)
    return np.concatenate(
        [np.einsum("ij,j->i", one, share) for one, share in zip(_cosines(pairs, space), shares, strict=True)]
    )


@feature()
def neighbours(pairs: Pairs, *, space: Space = "terms") -> Floats:
    """How well the topic's top documents score, averaged over those that are most like this one."""
    trust = _anchors(pairs).trust
    return np.concatenate(
        [np.einsum("ij,j->i", near, trust[own]) for _, own, near in _affinities(pairs, space)]
    )


def _count_tables(pairs: Pairs) -> Iterator[Singles]:
    """For each topic, how often each row's document has each of its terms."""
    held_rows, slots, counts = pairs.term_counts(TEXT)
    for rows, first, last in zip(pairs.rows, pairs.slots.offsets, pairs.slots.offsets[1:], strict=False):
        held, table = (
            slice(*np.searchsorted(held_rows, [rows.start, rows.stop])),
            np.zeros((rows.stop - rows.start, last - first), np.float32),
        )
        table[held_rows[held] - rows.start, slots[held] - first] = counts[held]
        yield table


@feature()
def bm25_smoothed(pairs: Pairs, *, weight: Positive = 2, space: Space = "terms") -> Floats:
    """BM25 of the document with `weight` times its neighbours' counts of the topic's terms added to its own."""
    weights, values = slot_weights(pairs), np.zeros(len(pairs))
    tables = zip(
        _count_tables(pairs), _count_tables(_anchors(pairs).pairs), pairs.slots.offsets, strict=False
    )
    for (rows, _, near), (counts, theirs, first) in zip(_affinities(pairs, space), tables, strict=True):
        smoothed = counts + weight * np.einsum("ij,kj->ik", near, theirs.T.copy())
        own = saturated(pairs, TEXT, np.arange(rows.start, rows.stop)[:, None], smoothed)
        values[rows] = (own * weights[first : first + counts.shape[1]]).sum(axis=1)
    return values


def _adjacency(index: Index) -> tuple[Array, Array]:
    """By the place of its docno, the documents that each links to or is linked from."""
    edges = index.array("edges")
    both = np.unique(np.concatenate([edges, (edges & 0xFFFFFFFF) << 32 | edges >> 32]))
    return offsets_of(np.bincount(both >> 32, minlength=index.size)), both & 0xFFFFFFFF


@feature(needs=static.links)
def linked(pairs: Pairs, *, docs: Count = 10) -> Floats:
    """The weight of the topic's top documents that link to this one or that it links to; it halves by rank `docs`."""
    index, anchors = pairs.index, _anchors(pairs)
    offsets, adjacent = index.remember("adjacency", lambda: _adjacency(index))
    ranks, degrees = index.array("ranks"), np.diff(offsets)
    reached, rows = take_groups(offsets, ranks[anchors.pairs.documents])
    sources = group_of(reached)
    keys, wanted = (
        anchors.pairs.topic_of[sources] << 32 | adjacent[rows],
        pairs.topic_of << 32 | ranks[pairs.documents],
    )
    distinct, places = np.unique(np.concatenate([keys, wanted]), return_inverse=True)
    # A link from a page that links to everything, as a menu does, says little.
    weights = (
        1 / (1 + anchors.rank / docs) / np.maximum(degrees[ranks[anchors.pairs.documents]], 1) ** 0.25
    )[sources]
    return np.sqrt(np.bincount(places[: len(keys)], weights, len(distinct))[places[len(keys) :]])
