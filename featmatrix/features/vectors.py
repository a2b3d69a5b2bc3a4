"""Documents as sparse vectors of unit length."""

from typing import NamedTuple

import numpy as np

from featmatrix.arrays import Array, Ints, Longs, Singles, group_of, take_groups
from featmatrix.features import loops
from featmatrix.index.scope import Scope
from featmatrix.index.segment import TEXT
from featmatrix.retrieval.vector_space import tfidf_weights


class Sparse(NamedTuple):
    offsets: Longs
    terms: Ints
    weights: Singles

    @classmethod
    def of_dense(cls, rows: Singles) -> "Sparse":
        count, width = rows.shape
        return cls(
            np.arange(count + 1) * width, np.tile(np.arange(width, dtype=np.int32), count), rows.ravel()
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, vectors: Longs) -> "Sparse":
        offsets, rows = take_groups(self.offsets, vectors)
        return Sparse(offsets, self.terms[rows], self.weights[rows])

    def times(
        self, table: Array, row_of: Ints | None = None, vectors: Longs | None = None, by_maximum: bool = False
    ) -> Singles:
        """A vector's product is the same to the last bit whatever the others are, which BLAS does not promise."""
        vectors = np.arange(len(self)) if vectors is None else vectors
        row_of = np.arange(len(table), dtype=np.int32) if row_of is None else row_of
        product, flat = (
            np.zeros((len(vectors), table.shape[1]), np.float32),
            np.ascontiguousarray(table, np.float32).ravel(),
        )
        loops.project(
            self.offsets,
            self.terms,
            self.weights,
            vectors,
            row_of,
            flat,
            table.shape[1],
            by_maximum,
            product.ravel(),
        )
        return product

    def as_table(self, row_of: Ints) -> tuple[Singles, Ints]:
        """The vectors as columns, with a row for each of the terms returned. `row_of` is filled in to match."""
        row_of[self.terms] = np.arange(len(self.terms))
        terms = self.terms[row_of[self.terms] == np.arange(len(self.terms))]
        row_of[terms] = np.arange(len(terms))
        table = np.zeros((len(terms), len(self)), np.float32)
        table[row_of[self.terms], group_of(self.offsets)] = self.weights
        return table, terms


def unit_vectors(scope: Scope) -> Sparse:
    """The scope's documents, weighted as for `cosine`."""

    def compute() -> Sparse:
        (offsets, terms, _), (weights, norms) = scope.vectors(TEXT), tfidf_weights(scope, TEXT)
        scaled = weights.astype(np.float32)
        scaled *= np.repeat((1 / np.where(norms > 0, norms, 1)).astype(np.float32), np.diff(offsets))
        return Sparse(offsets, terms, scaled)

    return scope.remember("unit vectors", compute)


def unit_rows(rows: Singles) -> Singles:
    return rows / np.maximum(np.sqrt((rows * rows).sum(axis=1, keepdims=True)), np.float32(1e-12))  # type: ignore[no-any-return]
