"""What a feature is given: some topics, each with its candidate documents."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from featmatrix.arrays import Array, Floats, Ints, Longs, group_of, offsets_of, places_in
from featmatrix.errors import InputError
from featmatrix.features import loops
from featmatrix.formats.documents.batch import DOCNO
from featmatrix.index.scope import Scope, Tokens
from featmatrix.index.segment import TEXT, TEXT_FIELDS
from featmatrix.retrieval import engine
from featmatrix.retrieval.engine import Searcher
from featmatrix.retrieval.query import Query


class Hits(NamedTuple):
    """The tokens of each row's document that its topic has too, in order."""

    offsets: Longs
    positions: Longs
    slots: Ints
    """A slot is one distinct term of one topic."""


class Slots(NamedTuple):
    offsets: Longs
    """Where each topic's slots start."""
    terms: Longs
    counts: Longs
    """How often the topic has the term."""
    adjacent: Longs
    """Two columns: the slots of each pair of terms that stand side by side in a topic."""

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> "Slots":
        """Negative ids stand for terms that no document has. They get no slot, and are in no pair."""
        terms, sizes, numbered, adjacent = list[int](), [], list[int](), list[tuple[int, int]]()
        for sequence in sequences:
            distinct = dict.fromkeys(term for term in sequence if term >= 0)
            slot_of = {term: slot for slot, term in enumerate(distinct, len(terms))}
            numbered += (slot_of[term] for term in sequence if term >= 0)
            adjacent += ((slot_of[a], slot_of[b]) for a, b in pairwise(sequence) if a >= 0 and b >= 0)
            terms += distinct
            sizes.append(len(distinct))
        counts = np.bincount(np.array(numbered, np.int64), minlength=len(terms))
        return cls(
            offsets_of(sizes), np.array(terms, np.int64), counts, np.array(adjacent, np.int64).reshape(-1, 2)
        )


def find_hits(tokens: Tokens, vocabulary: int, slots: Slots, offsets: Longs, documents: Longs) -> Hits:
    most = int(tokens.sizes[documents].sum()) + 1
    hits = Hits(np.zeros(len(documents) + 1, np.int64), np.empty(most, np.int64), np.empty(most, np.int32))
    slot_of = np.full(vocabulary, -1, np.int32)
    written = loops.find_hits(*tokens, offsets, documents, slots.offsets, slots.terms, slot_of, *hits)
    return Hits(hits.offsets, hits.positions[:written], hits.slots[:written])


class Pairs:
    def __init__(self, searcher: Searcher, topics: dict[str, str], offsets: Longs, documents: Longs):
        self.searcher, self.index = searcher, searcher.index
        self.qids, self.topics = list(topics), list(topics.values())
        self.offsets, self.documents = offsets, documents
        distinct, self.places = np.unique(documents, return_inverse=True)
        self.scope = Scope(self.index, distinct)
        """The distinct documents. `places` has each row's number among them."""
        self.cache: Path | None = None
        """A folder in which costly values may be kept from one command to the next."""

    def with_documents(self, offsets: Longs, documents: Longs) -> "Pairs":
        """The same topics with other documents."""
        others = Pairs(self.searcher, dict(zip(self.qids, self.topics, strict=True)), offsets, documents)
        others.cache = self.cache
        return others

    def reorder(self, rows: Longs) -> None:
        """Change the order of the rows within their topics, before any feature has seen them."""
        self.documents, self.places = self.documents[rows], self.places[rows]

    @cached_property
    def texts(self) -> list[dict[str, str]]:
        """The fields of each of the scope's documents, with `docno`, and `text` for title and body together."""
        found = self.index.documents(self.index.docnos(self.scope.documents).to_pylist())
        if len(found) < len(self.scope):
            raise InputError("the collection's files changed while they were being read")
        return [
            fields | {DOCNO: docno, TEXT: " ".join(fields[name] for name in TEXT_FIELDS if name in fields)}
            for docno, fields in found.items()
        ]

    def __len__(self) -> int:
        return len(self.documents)

    @cached_property
    def topic_of(self) -> Longs:
        return group_of(self.offsets)

    @cached_property
    def rows(self) -> list[slice]:
        """Each topic's."""
        return [slice(start, end) for start, end in pairwise(self.offsets.tolist())]

    def looked_up(self, offsets: Longs, documents: Longs, values: Floats, fallback: Floats) -> Floats:
        """Each row's value among other documents of the same topics; its topic's `fallback` where it has none."""
        places = places_in(group_of(offsets) << 32 | documents, self.topic_of << 32 | self.documents)
        return np.where(places >= 0, np.append(values, np.nan)[places], self.by_topic(fallback))

    @cached_property
    def slots(self) -> Slots:
        return Slots.of(self.searcher.sequences(self.topics))

    def by_document(self, values: Array | Sequence[float]) -> Floats:
        """Each row's value, from a value for each of the scope's documents."""
        return np.asarray(values, np.float64)[self.places]

    def by_topic(self, values: Array | Sequence[float]) -> Floats:
        return np.asarray(values, np.float64)[self.topic_of]

    def dot(self, by_document: Array, by_topic: Array) -> Floats:
        """For each row, the product of its document's vector and its topic's."""
        products = (
            (by_document[self.places[rows]] * topic).sum(axis=1, dtype=float)
            for rows, topic in zip(self.rows, by_topic, strict=True)
        )
        return np.concatenate(list(products))

    def scores(self, queries: Sequence[Query]) -> Floats:
        return engine.score(self.scope, queries, self.offsets, self.places)

    def hits(self, field: str) -> Hits:
        def compute() -> Hits:
            return find_hits(
                self.scope.tokens(field), len(self.index.terms), self.slots, self.offsets, self.places
            )

        return self.scope.remember(("hits", field), compute)

    def cells(self, field: str) -> tuple[Longs, Longs, Longs]:
        """The row and the slot of each term that a row's document and topic share; and each hit's cell."""

        def compute() -> tuple[Longs, Longs, Longs]:
            hits = self.hits(field)
            cells, cell_of = np.unique(group_of(hits.offsets) << 32 | hits.slots, return_inverse=True)
            return cells >> 32, cells & 0xFFFFFFFF, cell_of

        return self.scope.remember(("cells", field), compute)

    def term_counts(self, field: str) -> tuple[Longs, Longs, Longs]:
        """The row, the slot and the count of each cell."""
        rows, slots, cell_of = self.cells(field)
        return rows, slots, self.scope.remember(("term counts", field), lambda: np.bincount(cell_of))

    def summed(self, rows: Longs, values: Array) -> Floats:
        return np.bincount(rows, values, len(self)).astype(np.float64)
