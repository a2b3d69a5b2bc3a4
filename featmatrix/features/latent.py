"""What the collection's own use of words tells: latent semantic analysis, and terms that go together."""

from functools import cached_property
from typing import Annotated

import numpy as np
from threadpoolctl import threadpool_limits

from featmatrix.arrays import Floats, Ints, Singles, group_of, offsets_of
from featmatrix.features import loops
from featmatrix.features.pairs import Pairs
from featmatrix.features.passages import saturated, slot_weights
from featmatrix.features.registry import feature
from featmatrix.features.vectors import Sparse, unit_rows, unit_vectors
from featmatrix.index.reader import Index
from featmatrix.index.scope import Scope
from featmatrix.index.segment import TEXT
from featmatrix.retrieval.vector_space import idf
from featmatrix.spec import Range

DIMENSIONS = 128
SAMPLE_TERMS = 1_200_000
"""A larger collection is sampled, at even steps in the order of its docnos, down to about this size."""
_MOST_VOCABULARY = 30_000
_MOST_TOPIC_TERMS = 32
_EXTRA_DIMENSIONS, _ITERATIONS = 16, 2


def _orthonormal(columns: Singles) -> Singles:
    """A basis of the columns' span, strongest direction first."""
    with threadpool_limits(1):  # The last bits depend on the number of BLAS threads.
        strengths, rotation = np.linalg.eigh((columns.T @ columns).astype(float))
        kept = np.flatnonzero(strengths > strengths.max(initial=0) * 1e-6)[::-1]
        basis: Singles = columns @ (rotation[:, kept] / np.sqrt(strengths[kept])).astype(np.float32)
    return basis


class Sample:
    """Some of the collection's documents, over the terms that at least two of them hold."""

    def __init__(self, index: Index):
        count = min(index.size, max(SAMPLE_TERMS * index.size // max(index.total(TEXT), 1), 500))
        chosen = index.by_docno[np.arange(count) * index.size // count].astype(np.int64)
        vectors = unit_vectors(Scope(index, np.sort(chosen))).take(np.argsort(np.argsort(chosen)))
        holders = np.bincount(vectors.terms, minlength=len(index.terms))
        shared = np.flatnonzero(holders > 1)
        shared = shared[np.argsort(-holders[shared], kind="stable")[:_MOST_VOCABULARY]]
        self.row_of: Ints = np.full(len(index.terms), -1, np.int32)
        self.row_of[shared] = np.arange(len(shared))
        rows = self.row_of[vectors.terms]
        kept = np.flatnonzero(rows >= 0)
        self.documents = Sparse(np.searchsorted(kept, vectors.offsets), rows[kept], vectors.weights[kept])
        order = np.argsort(self.documents.terms.astype(np.uint16), kind="stable")
        owners = group_of(self.documents.offsets).astype(np.int32)
        self.terms = Sparse(offsets_of(holders[shared]), owners[order], self.documents.weights[order])

    def directions(self, dimensions: int) -> Singles:
        """The leading right singular vectors, by subspace iteration (Halko, Martinsson and Tropp, 2011)."""
        dimensions = min(dimensions, len(self.documents) // 4 + 1)
        shape = len(self.documents), dimensions + _EXTRA_DIMENSIONS
        basis = np.random.default_rng(0).standard_normal(shape, np.float32)
        for _ in range(_ITERATIONS):
            basis = _orthonormal(self.documents.times(self.terms.times(basis)))
        return np.ascontiguousarray(_orthonormal(self.terms.times(basis))[:, :dimensions])

    @cached_property
    def _scales(self) -> Singles:
        return (np.diff(self.terms.offsets) ** -0.5).astype(np.float32)

    def association(self, row: int) -> Singles:
        """The cosine between one term's set of documents and every term's."""
        together = np.zeros(len(self.terms), np.float32)
        holders = self.terms.terms[self.terms.offsets[row] : self.terms.offsets[row + 1]]
        loops.count_together(self.documents.offsets, self.documents.terms, holders, together)
        return together * self._scales * self._scales[row]  # type: ignore[no-any-return]


def _sample(index: Index) -> Sample:
    return index.remember("sample", lambda: Sample(index))


def _embedded(index: Index, vectors: Sparse, dimensions: int) -> Singles:
    sample = _sample(index)
    directions = index.remember(("directions", dimensions), lambda: sample.directions(dimensions))
    return unit_rows(vectors.times(directions, sample.row_of))


def latent_vectors(scope: Scope, dimensions: int = DIMENSIONS) -> Singles:
    return scope.remember(
        ("latent", dimensions), lambda: _embedded(scope.index, unit_vectors(scope), dimensions)
    )


@feature()
def lsa(pairs: Pairs, *, dimensions: Annotated[int, Range(1, 1000)] = DIMENSIONS) -> Floats:
    """The cosine between topic and document in the collection's leading latent dimensions."""
    offsets, terms, counts, _ = pairs.slots
    weights = ((1 + np.log(counts)) * idf(pairs.index)[terms]).astype(np.float32)
    topics = _embedded(pairs.index, Sparse(offsets, terms.astype(np.int32), weights), dimensions)
    return pairs.dot(latent_vectors(pairs.scope, dimensions), topics)


@feature()
def soft_match(pairs: Pairs) -> Floats:
    """`matched_weight`, where a missing term earns part of its weight from the document's term that most often
    goes with it."""
    sample, weights, slots = _sample(pairs.index), slot_weights(pairs), pairs.slots
    offsets, terms, _ = pairs.scope.vectors(TEXT)
    present = Sparse(offsets, terms, np.ones(len(terms), np.float32))
    held_rows, held_slots, _ = pairs.term_counts(TEXT)
    values = np.zeros(len(pairs))
    for topic, rows in enumerate(pairs.rows):
        first, last = slots.offsets[topic : topic + 2]
        own = first + np.argsort(-weights[first:last], kind="stable")[:_MOST_TOPIC_TERMS]
        table = np.zeros((len(sample.terms), -(-len(own) // 16) * 16), np.float32)
        for column, row in enumerate(sample.row_of[slots.terms[own]]):
            if row >= 0:
                table[:, column] = sample.association(row)
        credit = (
            present.times(table, sample.row_of, pairs.places[rows], by_maximum=True)[:, : len(own)] ** 0.7
        )
        column_of = np.full(last - first, -1)
        column_of[own - first] = np.arange(len(own))
        held = slice(*np.searchsorted(held_rows, [rows.start, rows.stop]))
        columns = column_of[held_slots[held] - first]
        credit[held_rows[held][columns >= 0] - rows.start, columns[columns >= 0]] = 1
        values[rows] = (credit * (weights[own] / (weights[own].sum() or 1))).sum(axis=1)
    # A long document holds something akin to any term.
    return values * saturated(pairs, TEXT, np.arange(len(pairs)), np.ones(len(pairs))) ** 0.3
