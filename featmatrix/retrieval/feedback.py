"""Pseudo-relevance feedback: a topic grows by the terms of the documents that a first search ranks best."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from featmatrix.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    Longs,
    floats,
    group_of,
    reduce_groups,
    sums_by_key,
    take_groups,
)
from featmatrix.formats.columns import to_numpy
from featmatrix.index.reader import Index
from featmatrix.index.scope import Scope, frequencies
from featmatrix.retrieval.engine import Bag, Ranking, Searcher, best_of_groups
from featmatrix.retrieval.query import Query, mix
from featmatrix.retrieval.scorer import SCORERS, OverBase, shown_bag
from featmatrix.spec import Count, Fraction


class Weighted(NamedTuple):
    """Groups of weighted terms."""

    offsets: Longs
    weights: Floats
    terms: Ints

    def where(self, kept: Bools) -> "Weighted":
        rows = np.flatnonzero(kept)
        return Weighted(np.searchsorted(rows, self.offsets), self.weights[rows], self.terms[rows])

    def heaviest(self, count: int) -> "Weighted":
        """Terms of equal weight go in alphabetical order."""
        offsets, weights, ties = best_of_groups(
            self.offsets[:-1], self.offsets[1:], self.weights.copy(), -self.terms, count
        )
        return Weighted(offsets, weights, -ties)

    def summing_to_one(self) -> "Weighted":
        totals = reduce_groups(np.add, self.weights, self.offsets)
        return self._replace(weights=self.weights / np.repeat(totals, np.diff(self.offsets)))

    def added_up(self, offsets: Longs, groups: Array, factors: Floats) -> "Weighted":
        """For each stretch of `groups`, the sum of those groups, each times its factor."""
        own_offsets, rows = take_groups(self.offsets, groups)
        cells = group_of(own_offsets[offsets]) << 32 | self.terms[rows]
        distinct, sums = sums_by_key(cells, self.weights[rows] * np.repeat(factors, np.diff(own_offsets)))
        return Weighted(
            np.searchsorted(distinct >> 32, np.arange(len(offsets))), sums, distinct.astype(np.int32)
        )

    def bags(self) -> list[Bag]:
        terms, weights = self.terms.tolist(), self.weights.tolist()
        return [dict(zip(terms[a:b], weights[a:b], strict=True)) for a, b in pairwise(self.offsets.tolist())]


def term_counts(index: Index, field: str, ranking: Ranking) -> tuple[Weighted, Longs]:
    """The counts of each distinct ranked document, and which of them each row of the ranking is."""
    documents, places = np.unique(ranking.documents, return_inverse=True)
    offsets, terms, counts = Scope(index, documents).vectors(field)
    return Weighted(offsets, counts.astype(float), terms), places


class _Feedback(OverBase):
    @abstractmethod
    def expansions(self, searcher: Searcher, topics: Sequence[str]) -> list[Bag]: ...

    @abstractmethod
    def shares(self, original: Query) -> tuple[float, float]:
        """The weights of the original query and of the expansion."""

    def queries(self, searcher: Searcher, topics: Sequence[str]) -> list[Query]:
        expansions = self.weigh(searcher, self.expansions(searcher, topics))
        return [
            mix(zip(self.shares(original), (original, expansion), strict=True))
            for original, expansion in zip(self.first.queries(searcher, topics), expansions, strict=True)
        ]

    def show(self, searcher: Searcher, topic: str) -> str:
        original, expansion = self.first.show(searcher, topic), self.expansions(searcher, [topic])[0]
        query = self.first.queries(searcher, [topic])[0]
        kept, added = self.shares(query)
        weights = kept * query.mass, added * sum(expansion.values())
        return f"#weight( {weights[0]:.6g} {original} {weights[1]:.6g} {shown_bag(searcher, expansion)} )"


@SCORERS.register("rm3")
@dataclass(frozen=True, kw_only=True)
class RelevanceModel(_Feedback):
    """RM3 in Anserini's form, over any base: `terms` terms from the top `docs`; `weight` stays with the topic."""

    docs: Count = 5
    terms: Count = 40
    weight: Fraction = 0.5

    def shares(self, original: Query) -> tuple[float, float]:
        return self.weight / original.mass, 1 - self.weight

    def expansions(self, searcher: Searcher, topics: Sequence[str]) -> list[Bag]:
        index, ranking = searcher.index, self.first.search(searcher, topics, self.docs)
        field = index.field(self.first.field)
        counts, places = term_counts(index, field, ranking)
        documents = (
            counts.where(_may_expand(index, field)[counts.terms]).heaviest(self.terms).summing_to_one()
        )
        trust = np.maximum(ranking.scores, 0)
        if self.is_log_likelihood:
            best = reduce_groups(np.maximum, ranking.scores, ranking.offsets)
            trust = np.exp(ranking.scores - np.repeat(best, np.diff(ranking.offsets)))
        model = documents.added_up(ranking.offsets, places, trust)
        return model.where(model.weights > 0).heaviest(self.terms).summing_to_one().bags()


def _may_expand(index: Index, field: str) -> Bools:
    """Terms of 2 to 20 characters that at most a tenth of the documents hold."""

    def compute() -> Bools:
        lengths = to_numpy(pc.utf8_length(index.terms))
        return (lengths >= 2) & (lengths <= 20) & (frequencies(index, field)[0] <= index.size / 10)

    return index.remember(("may expand", field), compute)


@SCORERS.register("bo1")
@dataclass(frozen=True, kw_only=True)
class BoseEinstein(_Feedback):
    """Terrier's Bo1 expansion, over any base: the terms of the top `docs` that chance explains least."""

    docs: Count = 3
    terms: Count = 10

    def shares(self, original: Query) -> tuple[float, float]:
        return 1.0, 1.0

    def expansions(self, searcher: Searcher, topics: Sequence[str]) -> list[Bag]:
        index, ranking = searcher.index, self.first.search(searcher, topics, self.docs)
        field, ones = index.field(self.first.field), np.ones(len(ranking.documents))
        counts, places = term_counts(index, field, ranking)
        pooled = counts.added_up(ranking.offsets, places, ones)
        holders = (
            counts._replace(weights=np.ones(len(counts.terms)))
            .added_up(ranking.offsets, places, ones)
            .weights
        )
        cf, bags = frequencies(index, field)[1], []

        def information(x: Array, p: Array) -> Floats:
            return floats(x * np.log2((1 + p) / p) + np.log2(1 + p))

        for (start, end), own in zip(pairwise(pooled.offsets), searcher.bags(topics), strict=True):
            terms, x = pooled.terms[start:end], pooled.weights[start:end]
            allowed = (holders[start:end] >= min(2, self.docs)) | np.isin(terms, list(own))
            terms, x = terms[allowed], x[allowed]
            weights = information(x, cf[terms] / index.size)
            best = np.argsort(-weights, kind="stable")[: max(self.terms, len(own))]
            scaled = weights[best] / information(x[best[:1]], x[best[:1]] / index.size)
            bags.append(dict(zip(terms[best].tolist(), scaled.tolist(), strict=True)))
        return bags
