"""The documents that are scored together: a shard of the collection, or the candidates of some topics."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from featmatrix.arrays import Floats, Ints, Longs, offsets_of
from featmatrix.index import loops
from featmatrix.index.loops import DOCUMENT_SHIFT, FIELD_SHIFT
from featmatrix.index.reader import Index
from featmatrix.index.segment import TEXT, Segment, Vectors, count_terms

T = TypeVar("T")

SHARD_TERMS = 5_000_000
SHARD_DOCUMENTS = 1 << 17


class Tokens(NamedTuple):
    """Documents as term ids, with 0 for a stop word. Each document is `cells_each` cells, one for each field."""

    terms: Ints
    offsets: Longs
    cells_each: int

    @property
    def sizes(self) -> Longs:
        """Each document's number of tokens, stop words included."""
        return np.diff(self.offsets[:: self.cells_each])


class Postings(NamedTuple):
    """For each of some terms, the scope's documents that hold it, in ascending order, and how often."""

    offsets: Longs
    documents: Ints
    counts: Ints


def slot_table(index: Index, term_ids: Longs) -> Ints:
    """For each term of the index, its place among the distinct `term_ids`, or -1."""
    slots = np.full(len(index.terms), -1, np.int32)
    slots[term_ids[term_ids >= 0]] = np.flatnonzero(term_ids >= 0)
    return slots


def postings_of(offsets: Longs, keys: Longs) -> Postings:
    """Count the keys of each list by document."""
    documents = (keys >> DOCUMENT_SHIFT).astype(np.int32)
    is_first = np.ones(len(keys) + 1, bool)
    np.not_equal(documents[1:], documents[:-1], out=is_first[1:-1])
    is_first[offsets] = True
    firsts = np.flatnonzero(is_first)
    return Postings(
        np.searchsorted(firsts, offsets), documents[firsts[:-1]], np.diff(firsts).astype(np.int32)
    )


class Scope:
    """Within a scope, documents are numbered from 0, in the order of their numbers in the index."""

    def __init__(self, index: Index, documents: Longs):
        self.index, self.documents = index, documents
        self._memory: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.documents)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = compute()
        value: T = self._memory[key]
        return value

    def last(self, kind: Hashable, question: object, compute: Callable[[], T]) -> T:
        """Like `remember`, for answers so large that only the latest of each kind is kept."""
        if kind not in self._memory or self._memory[kind][0] != question:
            self._memory[kind] = question, compute()
        answer: T = self._memory[kind][1]
        return answer

    def lengths(self, field: str) -> Floats:
        return self.remember(("lengths", field), lambda: self.index.lengths(field)[self.documents])

    def tokens(self, field: str) -> Tokens:
        return self.remember(("tokens", field), lambda: self._read(field))

    def _read(self, field: str) -> Tokens:
        parts = self.index.parts_of(field)
        found = [(one, *one.cells(own, parts)) for one, own in self.index.by_segment(self.documents, field)]
        offsets = offsets_of(np.concatenate([np.zeros(0, np.int64), *(sizes for _, _, sizes in found)]))
        terms, first = np.empty(offsets[-1], np.int32), 0
        for segment, cells, _ in found:
            segment.read(cells, terms[offsets[first] :])
            first += len(cells)
        return Tokens(terms, offsets, len(parts))

    def vectors(self, field: str) -> Vectors:
        def compute() -> Vectors:
            terms, offsets, _ = self.tokens(field)
            return count_terms(terms, offsets[:-1], offsets[1:], len(self), len(self.index.terms))

        return self.remember(("vectors", field), compute)

    def pieces(self) -> Iterator["Scope"]:
        """The scope in consecutive pieces whose tokens fit in memory."""
        yield self

    def positions(self, term_ids: Longs, field: str) -> tuple[Longs, Longs]:
        """Offsets and ascending keys of the occurrences of each of the distinct terms."""
        slot_of = slot_table(self.index, term_ids)
        numbers = [[*self.index.fields, name].index(name) for name in self.index.parts_of(field)]
        found, first, sizes = [], 0, np.zeros(len(term_ids), np.int64)
        for piece in self.pieces():
            terms, offsets, _ = piece.tokens(field)
            origins = (
                np.arange(first, first + len(piece))[:, None] << DOCUMENT_SHIFT
                | np.array(numbers) << FIELD_SHIFT
            )
            slots, keys = np.empty(len(terms) + 1, np.int32), np.empty(len(terms) + 1, np.int64)
            written = loops.select(terms, offsets, origins.ravel(), slot_of, slots, keys)
            found.append((slots[:written], keys[:written]))
            sizes += np.bincount(slots[:written], minlength=len(term_ids))
            first += len(piece)
        offsets = offsets_of(sizes)
        cursors, grouped = offsets.copy(), np.empty(offsets[-1], np.int64)
        for slots, keys in found:
            loops.distribute(slots, keys, cursors, grouped)
        return offsets, grouped

    def postings(self, term_ids: Longs, field: str) -> Postings:
        def compute() -> Postings:
            if field == TEXT and self._has_more_tokens_than_postings(term_ids):
                return self._own(Shard(self.index, self.index.segments).postings(term_ids, field))
            return postings_of(*self.positions(term_ids, field))

        return self.last(("postings", field), term_ids.tobytes(), compute)

    def _has_more_tokens_than_postings(self, term_ids: Longs) -> bool:
        """Whether scanning these documents costs more than reading the terms' postings in the whole index."""
        index = self.index
        fixed = index.size + sum(len(segment.term_ids) for segment in index.segments)
        return bool(self.lengths(TEXT).sum() > fixed + 2 * index.array("df")[term_ids[term_ids >= 0]].sum())

    def _own(self, every: Postings) -> Postings:
        place_of = np.full(self.index.size, -1, np.int32)
        place_of[self.documents] = np.arange(len(self))
        places = place_of.take(every.documents)
        rows = np.flatnonzero(places >= 0)
        return Postings(np.searchsorted(rows, every.offsets), places[rows], every.counts[rows])


class Shard(Scope):
    """Consecutive segments, whole. Their text's postings are on disk; all else comes from the tokens."""

    def __init__(self, index: Index, segments: list[Segment]):
        super().__init__(index, np.arange(segments[0].base, segments[-1].base + segments[-1].size))
        self.segments = segments

    def pieces(self) -> Iterator[Scope]:
        return (Scope(self.index, np.arange(one.base, one.base + one.size)) for one in self.segments)

    def postings(self, term_ids: Longs, field: str) -> Postings:
        if field != TEXT:
            return super().postings(term_ids, field)
        slot_of = slot_table(self.index, term_ids)
        sizes = np.zeros(len(term_ids), np.int64)
        for segment in self.segments:
            slots = slot_of.take(segment.term_ids)
            wanted = np.flatnonzero(slots >= 0)
            sizes[slots[wanted]] += segment.df[wanted]
        offsets = offsets_of(sizes)
        cursors, documents, counts = (
            offsets.copy(),
            np.empty(offsets[-1], np.int32),
            np.empty(offsets[-1], np.int32),
        )
        for segment in self.segments:
            segment.gather(slot_of, self.segments[0].base, cursors, documents, counts)
        return Postings(offsets, documents, counts)


def shard_bounds(index: Index) -> list[tuple[int, int]]:
    """The first and past-the-last segment of each shard. A shard's scores fit in the processor's cache, and
    its postings in memory that the next shard can use again."""
    starts, documents, terms = [0], 0, 0
    for number, segment in enumerate(index.segments):
        own = sum(segment.store.header["fields"].values())
        if documents and (documents + segment.size > SHARD_DOCUMENTS or terms + own > SHARD_TERMS):
            starts.append(number)
            documents = terms = 0
        documents, terms = documents + segment.size, terms + own
    return list(zip(starts, [*starts[1:], len(index.segments)], strict=True))


def frequencies(index: Index, field: str) -> tuple[Longs, Longs]:
    """For every term, the number of documents that hold it in the field, and its count there."""

    def compute() -> tuple[Longs, Longs]:
        df, cf = np.zeros(len(index.terms), np.int64), np.zeros(len(index.terms), np.int64)
        for piece in Shard(index, index.segments).pieces():
            loops.total_terms(*piece.vectors(field)[1:], df, cf)
        return df, cf

    if field == TEXT:
        return index.array("df"), index.array("cf")
    return index.remember(("frequencies", field), compute)
