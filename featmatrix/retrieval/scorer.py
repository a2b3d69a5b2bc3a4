"""What a scorer is. One definition serves as a `search` model, a first stage and a feature."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NewType

import numpy as np

from featmatrix.arrays import (
    Array,
    Floats,
    Ints,
    Longs,
)
from featmatrix.index.scope import Scope, frequencies
from featmatrix.index.segment import TEXT
from featmatrix.retrieval.engine import Bag, Ranking, Searcher
from featmatrix.retrieval.query import Impacts, Query
from featmatrix.spec import Registry, Spec, parse

SCORERS: Registry["Scorer"] = Registry("scorer")

ScorerSpec = NewType("ScorerSpec", str)
"""A parameter whose value names another scorer."""
BM25, BURSTY_BM25 = ScorerSpec("bm25"), ScorerSpec("bm25_bursty")
FilePath = NewType("FilePath", str)
"""A parameter whose value names a file."""

_POSTINGS_AT_ONCE = 1 << 15


@dataclass(frozen=True, kw_only=True)
class Scorer(ABC):
    field: str = TEXT

    @property
    def is_log_likelihood(self) -> bool:
        return False

    @abstractmethod
    def weigh(self, searcher: Searcher, bags: Sequence[Bag]) -> list[Query]:
        """Queries of weighted terms, as feedback makes them."""

    def term_weights(self, counts: Bag) -> Bag:
        """What each term weighs, from how often the topic has it."""
        return counts

    def weighted_terms(self, searcher: Searcher, topics: Sequence[str]) -> list[Bag]:
        return [self.term_weights(bag) for bag in searcher.bags(topics)]

    def queries(self, searcher: Searcher, topics: Sequence[str]) -> list[Query]:
        return self.weigh(searcher, self.weighted_terms(searcher, topics))

    def check(self, topic: str) -> None:  # noqa: B027
        """Raise an InputError if the topic cannot be read."""

    def show(self, searcher: Searcher, topic: str) -> str:
        return shown_bag(searcher, self.weighted_terms(searcher, [topic])[0])

    def search(self, searcher: Searcher, topics: Sequence[str], depth: int) -> Ranking:
        key = self, tuple(topics)
        if searcher.rankings.get(key, (0,))[0] < depth:
            searcher.rankings[key] = depth, searcher.best(self.queries(searcher, topics), depth)
        known_depth, ranking = searcher.rankings[key]
        return ranking if known_depth == depth else ranking.head(depth)


def scorer_of(spec: str | Spec, field: str = TEXT) -> Scorer:
    """`field` applies unless the spec names its own."""
    parsed = parse(spec)
    if field != TEXT and "field" not in dict(parsed.params):
        parsed = parsed.with_params(field=field)
    return SCORERS.bind(parsed)()


def shown_bag(searcher: Searcher, bag: Bag) -> str:
    terms = searcher.index.term_texts(np.array(list(bag), np.int64))
    return " ".join(["#weight(", *(f'{w:.6g} "{t}"' for t, w in zip(terms, bag.values(), strict=True)), ")"])


class Counts:
    """What a formula may ask about some terms' postings. `df` and `cf` have a value for each term."""

    def __init__(self, scope: Scope, field: str, terms: Longs, sizes: Longs, documents: Ints, counts: Array):
        self.scope, self.field, self.documents, self._sizes = scope, field, documents, sizes
        self.df, self.cf = (row[terms] for row in frequencies(scope.index, field))
        self.tf: Floats = counts.astype(np.float64)
        self.N, self.T = scope.index.size, scope.index.total(field)
        self.avdl = self.T / self.N

    @cached_property
    def dl(self) -> Floats:
        return self.scope.lengths(self.field).take(self.documents)

    def each(self, by_term: Array) -> Floats:
        """A value for each term, repeated for each of its postings."""
        return np.repeat(by_term, self._sizes)


class BagOfWords(Scorer):
    """A sum, over the topic's terms that a document holds, of a formula of their counts."""

    @abstractmethod
    def formula(self, c: Counts) -> Floats: ...

    def weigh(self, searcher: Searcher, bags: Sequence[Bag]) -> list[Query]:
        searcher.index.field(self.field)
        return [Query({self: dict(bag)}, mass=sum(bag.values()) or 1.0) for bag in bags]

    def impacts(self, keys: Sequence[Any]) -> Callable[[Scope], Impacts]:
        return partial(self._impacts, np.array(keys))

    def _impacts(self, terms: Longs, scope: Scope) -> Impacts:
        field = scope.index.field(self.field)
        offsets, documents, counts = scope.postings(terms, field)
        sizes, values = np.diff(offsets), np.empty(len(documents))
        # A few terms at a time keep the formula's intermediate arrays in the processor's cache.
        cuts = np.searchsorted(offsets, np.arange(0, len(values), _POSTINGS_AT_ONCE)).tolist()
        # A term with no postings has no IDF, and needs none.
        with np.errstate(divide="ignore", invalid="ignore"):
            for first, last in pairwise(dict.fromkeys([*cuts, len(terms)])):
                own, rows = slice(first, last), slice(offsets[first], offsets[last])
                values[rows] = self.formula(
                    Counts(scope, field, terms[own], sizes[own], documents[rows], counts[rows])
                )
        return Impacts(offsets, documents, values)


@dataclass(frozen=True, kw_only=True)
class OverBase(Scorer):
    """A scorer that builds on another."""

    base: ScorerSpec = BM25

    def __post_init__(self) -> None:
        _ = self.first

    @property
    def first(self) -> Scorer:
        return scorer_of(self.base, self.field)

    @property
    def is_log_likelihood(self) -> bool:
        return self.first.is_log_likelihood

    def weigh(self, searcher: Searcher, bags: Sequence[Bag]) -> list[Query]:
        return self.first.weigh(searcher, bags)

    def check(self, topic: str) -> None:
        self.first.check(topic)
