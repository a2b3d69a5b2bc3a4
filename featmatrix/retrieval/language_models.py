"""Query likelihood. Absent terms score too, so each model is a sum over postings plus a background."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np

from featmatrix.arrays import Floats
from featmatrix.index.reader import Index
from featmatrix.index.scope import Postings, Scope, frequencies
from featmatrix.retrieval import windows
from featmatrix.retrieval.engine import Bag, Searcher
from featmatrix.retrieval.query import Impacts, LogLength, Query
from featmatrix.retrieval.scorer import SCORERS, BagOfWords, Counts, Scorer
from featmatrix.spec import Positive, Range


class _Belief(NamedTuple):
    """ln(1 + tf/prior), for keys of a term id in a field (or, with no field, a window) and its prior count μ·p."""

    field: str | None
    smoothing: LogLength

    def impacts(self, keys: Sequence[Any]) -> Callable[[Scope], Impacts]:
        units, scales = [unit for unit, _ in keys], np.array([1 / prior for _, prior in keys])
        if self.field is None:
            count = windows.WindowCounter(units).count
        else:
            # A term that the field lacks may come with several priors, and has no postings under any.
            terms, field = np.array(units), self.field

            def count(scope: Scope) -> Postings:
                return scope.postings(terms, field)

        def within(scope: Scope) -> Impacts:
            offsets, documents, counts = count(scope)
            values = np.repeat(scales, np.diff(offsets))
            values *= counts
            return Impacts(offsets, documents, np.log1p(values, out=values))

        return within


def add_belief(query: Query, unit: windows.Unit, weight: float, p: float, mu: float, lengths: str) -> None:
    """Add `weight` times Indri's belief, ln((tf + μ·p) / (dl + μ)), where dl is of the field `lengths`."""
    smoothing = LogLength(lengths, mu)
    if isinstance(unit, windows.Term):
        query.add_part(_Belief(unit.field, smoothing), (unit.id, mu * p), weight)
    else:
        query.add_part(_Belief(None, smoothing), (unit, mu * p), weight)
    query.add_column(smoothing, -weight)
    query.constant += weight * math.log(mu * p)


def _in_field(index: Index, field: str, bags: Sequence[Bag]) -> list[Bag]:
    cf = frequencies(index, field)[1]
    return [{term: weight for term, weight in bag.items() if cf[term]} for bag in bags]


class _Likelihood(Scorer):
    @property
    def is_log_likelihood(self) -> bool:
        return True


@SCORERS.register("lm_laplace")
class Laplace(_Likelihood, BagOfWords):
    """The topic's log-likelihood with add-one smoothing: Σ ln((tf + 1) / (dl + V))."""

    def formula(self, c: Counts) -> Floats:
        return np.log1p(c.tf)

    def weigh(self, searcher: Searcher, bags: Sequence[Bag]) -> list[Query]:
        field = searcher.index.field(self.field)
        queries = super().weigh(searcher, known := _in_field(searcher.index, field, bags))
        for query, bag in zip(queries, known, strict=True):
            query.add_column(LogLength(field, vocabulary_size(searcher.index, field)), -sum(bag.values()))
        return queries


def vocabulary_size(index: Index, field: str) -> int:
    return index.remember(("V", field), lambda: max(int(np.count_nonzero(frequencies(index, field)[0])), 1))


@SCORERS.register("lm_jm")
@dataclass(frozen=True, kw_only=True)
class JelinekMercer(_Likelihood, BagOfWords):
    """The topic's log-likelihood with Jelinek-Mercer smoothing: Σ ln(λ·tf/dl + (1 − λ)·cf/T)."""

    lambda_: Annotated[float, Range(0, 0.999999)] = 0.5

    def formula(self, c: Counts) -> Floats:
        return np.log1p(self.lambda_ * c.tf / c.dl / c.each((1 - self.lambda_) * c.cf / c.T))

    def weigh(self, searcher: Searcher, bags: Sequence[Bag]) -> list[Query]:
        index, field = searcher.index, searcher.index.field(self.field)
        queries = super().weigh(searcher, known := _in_field(index, field, bags))
        cf, share = frequencies(index, field)[1], (1 - self.lambda_) / max(index.total(field), 1)
        for query, bag in zip(queries, known, strict=True):
            query.constant = sum(weight * math.log(share * cf[term]) for term, weight in bag.items())
        return queries


@SCORERS.register("lm_dirichlet")
@dataclass(frozen=True, kw_only=True)
class Dirichlet(_Likelihood):
    """The topic's log-likelihood with Dirichlet smoothing: Σ ln((tf + μ·cf/T) / (dl + μ))."""

    mu: Positive = 1000

    def weigh(self, searcher: Searcher, bags: Sequence[Bag]) -> list[Query]:
        index, field = searcher.index, searcher.index.field(self.field)
        cf, total, queries = frequencies(index, field)[1], index.total(field), []
        for bag in _in_field(index, field, bags):
            queries.append(Query(mass=sum(bag.values()) or 1.0))
            for term, weight in bag.items():
                add_belief(
                    queries[-1], windows.Term(term, field), weight, int(cf[term]) / total, self.mu, field
                )
        return queries
