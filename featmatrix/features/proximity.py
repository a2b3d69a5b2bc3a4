"""How close together, and how early, a topic's terms stand in a document."""

from collections.abc import Sequence

import numpy as np

from featmatrix.arrays import Floats, Ints, Longs, floats, offsets_of
from featmatrix.features import loops
from featmatrix.features.pairs import Hits, Pairs, Slots, find_hits
from featmatrix.features.registry import LOWER, feature
from featmatrix.formats.documents.batch import BODY
from featmatrix.index.scope import Scope, Tokens
from featmatrix.index.segment import TEXT
from featmatrix.retrieval.language_models import vocabulary_size
from featmatrix.text.words import unbroken_words


def _spans(pairs: Pairs, field: str) -> tuple[Longs, Floats]:
    """How many of the topic's terms each document has, and the shortest window of them, else its size."""

    def compute() -> tuple[Longs, Floats]:
        present, spans = np.empty(len(pairs), np.int64), np.empty(len(pairs), np.int64)
        loops.shortest_spans(*pairs.hits(field), np.zeros(len(pairs.slots.terms), np.int32), present, spans)
        sizes = pairs.by_document(pairs.scope.tokens(field).sizes)
        return present, np.where((present > 1) & (spans < loops.FAR), spans, sizes)

    return pairs.scope.remember(("spans", field), compute)


@feature()
def matched_terms(pairs: Pairs, *, field: str = TEXT) -> Floats:
    """How many of the topic's distinct terms the document has."""
    return _spans(pairs, field)[0].astype(float)


@feature(LOWER)
def min_span(pairs: Pairs, *, field: str = TEXT) -> Floats:
    """The length of the shortest window that holds each topic term of the document; its token count if
    there are fewer than two, or if no one field has them all."""
    return _spans(pairs, field)[1]


@feature()
def proximity(pairs: Pairs, *, field: str = TEXT) -> Floats:
    """(1500 − s)·m / (dl + V), for m matched terms whose shortest window spans s positions; never negative."""
    present, spans = _spans(pairs, field)
    closeness = np.maximum(1500 - np.where(present > 1, spans - 1, 0), 0)
    return floats(
        closeness
        * present
        / (pairs.by_document(pairs.scope.lengths(field)) + vocabulary_size(pairs.index, field))
    )


def _mean_least_distance(hits: Hits, slots: Slots, sizes: Longs) -> Floats:
    members = slots.adjacent.ravel()
    by_slot = np.argsort(members, kind="stable")
    partner_offsets = offsets_of(np.bincount(members, minlength=len(slots.terms)))
    latest, least = np.full(len(slots.terms), -loops.FAR), np.full(len(slots.adjacent), loops.FAR)
    totals, matched = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64)
    loops.least_distances(
        *hits, partner_offsets, members[by_slot ^ 1], by_slot // 2, latest, least, totals, matched
    )
    return np.where(matched > 0, totals / np.maximum(matched, 1), sizes)


def avgmindist(query: str, document: str) -> float:
    """The mean, over the query's adjacent words that the document has, of their least distance there.

    With no such pair it is the document's number of words. Case is folded and punctuation is deleted; nothing
    is stemmed or stopped.
    """
    ids: dict[str, int] = {}
    slots = Slots.of([[ids.setdefault(word, len(ids) + 1) for word in unbroken_words(query)]])
    terms = np.array([ids.get(word, 0) for word in unbroken_words(document)], np.int32)
    tokens = Tokens(terms, np.array([0, len(terms)]), 1)
    hits = find_hits(tokens, len(ids) + 1, slots, np.array([0, 1]), np.array([0]))
    return float(_mean_least_distance(hits, slots, tokens.sizes)[0])


def _trie(topics: Sequence[str]) -> tuple[Ints, list[list[int]]]:
    """A trie of the bytes of the topics' words, and each topic as the nodes where its words end."""
    children: dict[int, int] = {}
    sequences: list[list[int]] = []
    for topic in topics:
        sequences.append(ends := [])
        for word in unbroken_words(topic):
            node = loops.EMPTY_WORD
            for byte in word.encode():
                node = children.setdefault(node * 256 + byte, len(children) + 2)
            ends.append(node)
    trie = np.zeros((len(children) + 2) * 256, np.int32)
    trie[list(children)] = list(children.values())
    return trie, sequences


def _unbroken_tokens(scope: Scope, field: str, trie: Ints) -> Tokens:
    parts, sizes = scope.index.parts_of(field), [np.zeros(0, np.int64)]
    found = [(one, *one.cells(own, parts)) for one, own in scope.index.by_segment(scope.documents, field)]
    tokens, written = np.empty(sum(int(own.sum()) for _, _, own in found), np.int32), 0
    for segment, cells, cell_sizes in found:
        codes, ends = tokens[written:], np.empty(len(cells), np.int64)
        segment.read(cells, codes, as_terms=False)
        spelling, starts = segment.words
        alone = np.full(len(starts) - 1, -1, np.int32)
        written += loops.join_words(codes, offsets_of(cell_sizes), spelling, starts, trie, alone, codes, ends)
        sizes.append(np.diff(ends, prepend=0))
    return Tokens(tokens[:written], offsets_of(np.concatenate(sizes)), len(parts))


@feature(LOWER)
def avg_min_dist(pairs: Pairs, *, field: str = BODY) -> Floats:
    """The mean least distance of the topic's adjacent words, unstemmed and unstopped: `featmatrix.avgmindist`."""
    trie, sequences = _trie(pairs.topics)
    slots, tokens = Slots.of(sequences), _unbroken_tokens(pairs.scope, field, trie)
    hits = find_hits(tokens, len(trie) // 256, slots, pairs.offsets, pairs.places)
    return _mean_least_distance(hits, slots, tokens.sizes[pairs.places])
