"""Scorers that weigh a term by its count, the document's length and the term's rarity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from featmatrix.arrays import Array, Floats, Longs, floats, group_of, reduce_groups, sums_by_key
from featmatrix.errors import InputError
from featmatrix.index.reader import Index
from featmatrix.index.scope import Scope, frequencies
from featmatrix.index.segment import TEXT
from featmatrix.retrieval import windows
from featmatrix.retrieval.engine import Bag, Searcher
from featmatrix.retrieval.query import Impacts, Query
from featmatrix.retrieval.scorer import SCORERS, BagOfWords, Counts, Scorer
from featmatrix.spec import Fraction, NonNegative, Positive, Range

Variant = Literal["lucene", "okapi", "terrier", "course"]


def saturated(x: Any, k: float) -> Any:
    return (k + 1) * x / (k + x)


def relative_to_largest(counts: Bag) -> Bag:
    """Terrier's weights of a topic's terms."""
    largest = max(counts.values(), default=1)
    return {term: count / largest for term, count in counts.items()}


def idf(index: Index, field: str = TEXT) -> Floats:
    """ln(N/df) for every term; 0 for one that the field lacks."""

    def compute() -> Floats:
        df = frequencies(index, field)[0]
        return np.log(index.size / np.where(df > 0, df, index.size))

    return index.remember(("idf", field), compute)


def tfidf_weights(scope: Scope, field: str) -> tuple[Floats, Floats]:
    """(1 + ln tf)·ln(N/df) for the entries of the scope's vectors, and each document's norm."""

    def compute() -> tuple[Floats, Floats]:
        offsets, terms, counts = scope.vectors(field)
        damped = np.append(0.0, 1 + np.log(np.arange(1, counts.max(initial=0) + 1)))
        weights = damped.take(counts) * idf(scope.index, field).take(terms)
        return weights, np.sqrt(reduce_groups(np.add, weights * weights, offsets))

    return scope.remember(("tfidf", field), compute)


@SCORERS.register("okapi_tf")
class OkapiTf(BagOfWords):
    """Term frequency, saturated and normalised by length: tf / (tf + 0.5 + 1.5·dl/avdl)."""

    def formula(self, c: Counts) -> Floats:
        return c.tf / (c.tf + 0.5 + 1.5 * c.dl / c.avdl)


@SCORERS.register("tfidf")
class TfIdf(OkapiTf):
    """`okapi_tf` times ln(N/df)."""

    def formula(self, c: Counts) -> Floats:
        return super().formula(c) * c.each(np.log(c.N / c.df))


def _okapi_idf(df: Array, index: Index, field: str) -> Floats:
    def raw(df: Array) -> Floats:
        return floats(np.log((index.size - df + 0.5) / (df + 0.5)))

    every = frequencies(index, field)[0]
    mean = index.remember(("mean idf", field), lambda: raw(every[every > 0]).mean())
    return np.where(raw(df) < 0, 0.25 * mean, raw(df))


@dataclass(frozen=True, kw_only=True)
class _Bm25Variants(Scorer):
    k1: NonNegative | None = None
    b: Fraction = 0.75
    variant: Variant = "lucene"

    @property
    def saturation(self) -> float:
        return self.k1 if self.k1 is not None else 1.5 if self.variant == "okapi" else 1.2

    def rarity(self, df: Array, index: Index, field: str) -> Floats:
        """The factor of x / (x + k1), where x is the normalised count."""
        odds, ceiling = (index.size - df + 0.5) / (df + 0.5), self.saturation + 1
        forms: dict[str, Callable[[], Floats]] = {
            "lucene": lambda: np.log1p(odds),
            "okapi": lambda: ceiling * _okapi_idf(df, index, field),
            "terrier": lambda: ceiling * np.log2(odds),
            "course": lambda: ceiling * np.log((index.size + 0.5) / (df + 0.5)),
        }
        return forms[self.variant]()

    def term_weights(self, counts: Bag) -> Bag:
        if self.variant == "terrier":
            return {term: saturated(share, 8) for term, share in relative_to_largest(counts).items()}
        return {term: saturated(n, 100) for term, n in counts.items()} if self.variant == "course" else counts


@SCORERS.register("bm25")
class Bm25(_Bm25Variants, BagOfWords):
    """BM25 in Lucene's form, whose IDF is positive; k1 is 1.2. `variant=okapi` is rank_bm25's (k1 1.5);
    `terrier` and `course` are the forms of Terrier and of Northeastern's CS6200."""

    def formula(self, c: Counts) -> Floats:
        k1, b, lengths = self.saturation, self.b, c.scope.lengths(c.field)
        halfway = c.scope.remember(("bm25", k1, b, c.field), lambda: k1 * (1 - b + b * lengths / c.avdl))
        return c.each(self.rarity(c.df, c.scope.index, c.field)) * c.tf / (c.tf + halfway.take(c.documents))


def burstiness(index: Index) -> Floats:
    """For every term, a weight that grows with its residual IDF (Church and Gale, 1995): how many fewer
    documents hold it than would if it fell at random. A subject's words come in bursts, and chatter does not."""

    def compute() -> Floats:
        df, cf = (np.maximum(row, 1) for row in frequencies(index, TEXT))
        residual = np.log(index.size * -np.expm1(-cf / index.size) / df)
        return floats(np.maximum(residual, 0) + 0.3)

    return index.remember("burstiness", compute)


def subject_weights(index: Index) -> Floats:
    """For every term, BM25's IDF times its burstiness."""
    return index.remember(
        "subject", lambda: Bm25().rarity(index.array("df"), index, TEXT) * burstiness(index)
    )


@SCORERS.register("bm25_bursty")
@dataclass(frozen=True, kw_only=True)
class BurstyBm25(Bm25):
    """BM25 with each of the topic's terms weighted by its burstiness, which tells its subject from its wording,
    and by its IDF to the power `sharpen`."""

    sharpen: Annotated[float, Range(0, 4)] = 0

    def weighted_terms(self, searcher: Searcher, topics: Sequence[str]) -> list[Bag]:
        bursts, rarity = burstiness(searcher.index), idf(searcher.index)
        return [
            {
                term: float(weight * bursts[term] * rarity[term] ** self.sharpen)
                for term, weight in bag.items()
            }
            for bag in super().weighted_terms(searcher, topics)
        ]


@SCORERS.register("bm25f")
@dataclass(frozen=True, kw_only=True)
class Bm25F(_Bm25Variants):
    """BM25F as in Terrier: the fields' counts, each normalised by its own length, are weighted and added."""

    b: Fraction = 1.0
    variant: Variant = "terrier"
    title: NonNegative = 1.0
    body: NonNegative = 1.0
    headings: NonNegative = 0.0
    inlink: NonNegative = 0.0
    url: NonNegative = 0.0

    def _field_weights(self, index: Index) -> dict[str, float]:
        if self.field != TEXT:
            return {index.field(self.field): getattr(self, index.field(self.field), 0) or 1.0}
        text = {name: getattr(self, name) for name in index.parts_of(TEXT)}
        others = {
            index.field(name): getattr(self, name)
            for name in ("headings", "inlink", "url")
            if getattr(self, name)
        }
        if not any((text | others).values()):
            raise InputError("bm25f needs a field with a weight above 0")
        return {name: weight for name, weight in (text | others).items() if weight}

    def weigh(self, searcher: Searcher, bags: Sequence[Bag]) -> list[Query]:
        index, terms = searcher.index, list({term: None for bag in bags for term in bag})
        fields = list(self._field_weights(index))
        if fields == index.parts_of(TEXT):
            df = index.array("df")[terms]
        else:
            anywhere = (tuple(windows.Term(term, name) for name in fields) for term in terms)
            df, _ = searcher.frequencies([windows.Window(windows.ANY, 0, own, ()) for own in anywhere])
        rarity = dict(zip(terms, self.rarity(df, index, TEXT).tolist(), strict=True))
        weights = [{term: weight * rarity[term] for term, weight in bag.items()} for bag in bags]
        return [
            Query({self: own}, mass=sum(bag.values()) or 1.0) for own, bag in zip(weights, bags, strict=True)
        ]

    def impacts(self, keys: Sequence[Any]) -> Callable[[Scope], Impacts]:
        return partial(self._impacts, np.array(keys))

    def _impacts(self, terms: Longs, scope: Scope) -> Impacts:
        cells, counts = [], []
        for name, weight in self._field_weights(scope.index).items():
            postings = scope.postings(terms, name)
            relative = (
                scope.lengths(name)[postings.documents] * scope.index.size / max(scope.index.total(name), 1)
            )
            cells.append(group_of(postings.offsets) << 32 | postings.documents)
            counts.append(weight * postings.counts / (1 - self.b + self.b * relative))
        distinct, pooled = sums_by_key(np.concatenate(cells), np.concatenate(counts))
        offsets = np.searchsorted(distinct >> 32, np.arange(len(terms) + 1))
        return Impacts(offsets, distinct.astype(np.int32), pooled / (pooled + self.saturation))


@SCORERS.register("cosine")
class Cosine(BagOfWords):
    """The cosine between topic and document, both weighted (1 + ln tf)·ln(N/df)."""

    def term_weights(self, counts: Bag) -> Bag:
        return {term: 1 + float(np.log(count)) for term, count in counts.items()}

    def weigh(self, searcher: Searcher, bags: Sequence[Bag]) -> list[Query]:
        rarity, unit_bags = idf(searcher.index, searcher.index.field(self.field)), []
        for bag in bags:
            weights = np.array(list(bag.values())) * rarity[list(bag)]
            unit_bags.append(dict(zip(bag, (weights / (np.linalg.norm(weights) or 1)).tolist(), strict=True)))
        return super().weigh(searcher, unit_bags)

    def formula(self, c: Counts) -> Floats:
        def norms() -> Floats:
            lengths = np.concatenate([tfidf_weights(piece, c.field)[1] for piece in c.scope.pieces()])
            return np.where(lengths > 0, lengths, 1)

        weights = (1 + np.log(c.tf)) * c.each(np.log(c.N / c.df))
        return floats(weights / c.scope.remember(("norms", c.field), norms)[c.documents])


class _DivergenceFromRandomness(BagOfWords):
    def term_weights(self, counts: Bag) -> Bag:
        return relative_to_largest(counts)


@SCORERS.register("pl2")
@dataclass(frozen=True, kw_only=True)
class Pl2(_DivergenceFromRandomness):
    """Divergence from a Poisson model, with Laplace's after-effect and normalisation 2, as in Terrier."""

    c: Positive = 1.0

    def formula(self, c: Counts) -> Floats:
        t, f = c.tf * np.log2(1 + self.c * c.avdl / c.dl), c.each(c.cf / c.N)
        return floats((t * np.log2(t / f) + (f - t) * np.log2(np.e) + np.log2(2 * np.pi * t) / 2) / (t + 1))


@SCORERS.register("dph")
class Dph(_DivergenceFromRandomness):
    """The hypergeometric divergence from randomness, which has no parameter, as in Terrier."""

    def formula(self, c: Counts) -> Floats:
        f = np.where(c.tf < c.dl, c.tf / c.dl, 0.99999)
        surprise = (
            c.tf * np.log2(c.tf * c.avdl / c.dl * c.each(c.N / c.cf))
            + np.log2(2 * np.pi * c.tf * (1 - f)) / 2
        )
        return floats((1 - f) ** 2 / (c.tf + 1) * surprise)
