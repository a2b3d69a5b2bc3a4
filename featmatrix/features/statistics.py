"""LETOR's and MSLR's families, a term statistic pooled over the topic's terms; and predictors of a topic."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from featmatrix.arrays import Floats, Longs, offsets_of, ranges, reduce_groups
from featmatrix.features.pairs import Pairs
from featmatrix.features.registry import EITHER, feature
from featmatrix.index.scope import frequencies
from featmatrix.index.segment import TEXT
from featmatrix.retrieval.feedback import term_counts
from featmatrix.retrieval.models import scorer_of
from featmatrix.retrieval.scorer import BM25, ScorerSpec
from featmatrix.retrieval.vector_space import idf
from featmatrix.spec import Count

Pooling = Literal["sum", "min", "max", "mean", "variance"]
Statistic = Literal["tf", "log_tf", "normalised_tf", "tf_idf"]


def _mean(values: Floats, offsets: Longs) -> Floats:
    return reduce_groups(np.add, values, offsets) / np.maximum(np.diff(offsets), 1)


_POOLINGS: dict[str, Callable[[Floats, Longs], Floats]] = {
    "sum": lambda values, offsets: reduce_groups(np.add, values, offsets),
    "min": lambda values, offsets: reduce_groups(np.minimum, values, offsets),
    "max": lambda values, offsets: reduce_groups(np.maximum, values, offsets),
    "mean": _mean,
    "variance": lambda values, offsets: _mean(
        (values - np.repeat(_mean(values, offsets), np.diff(offsets))) ** 2, offsets
    ),
}
_STATISTICS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "tf": lambda tf, length, rarity: tf,
    "log_tf": lambda tf, length, rarity: np.log1p(tf),
    "normalised_tf": lambda tf, length, rarity: tf / np.maximum(length, 1),
    "tf_idf": lambda tf, length, rarity: tf * rarity,
}


@feature()
def term_stat(pairs: Pairs, *, stat: Statistic = "tf", pool: Pooling = "sum", field: str = TEXT) -> Floats:
    """A statistic of each of the topic's distinct terms in the document, pooled over those terms."""

    def table() -> tuple[Longs, Floats, Floats, Floats]:
        first_slots, sizes = pairs.slots.offsets[pairs.topic_of], np.diff(pairs.slots.offsets)[pairs.topic_of]
        offsets, (rows, slots, counts) = offsets_of(sizes), pairs.term_counts(field)
        tf = np.zeros(offsets[-1])
        tf[offsets[rows] + slots - first_slots[rows]] = counts
        lengths = np.repeat(pairs.by_document(pairs.scope.lengths(field)), sizes)
        return offsets, tf, lengths, idf(pairs.index, field)[pairs.slots.terms[ranges(first_slots, sizes)]]

    offsets, *columns = pairs.scope.remember(("term table", field), table)
    return _POOLINGS[pool](_STATISTICS[stat](*columns), offsets)


@feature(EITHER)
def query_length(pairs: Pairs) -> Floats:
    """The number of terms in the topic."""
    return pairs.by_topic([len(terms) for terms in pairs.searcher.sequences(pairs.topics)])


@feature(EITHER)
def query_idf(pairs: Pairs, *, pool: Pooling = "mean", field: str = TEXT) -> Floats:
    """ln(N/df), pooled over the topic's distinct terms."""
    return pairs.by_topic(_POOLINGS[pool](idf(pairs.index, field)[pairs.slots.terms], pairs.slots.offsets))


@feature(EITHER)
def query_scq(pairs: Pairs, *, pool: Pooling = "mean", field: str = TEXT) -> Floats:
    """The topic's similarity to the collection, (1 + ln cf)·ln(1 + N/df), pooled over its distinct terms."""
    df, cf = (row[pairs.slots.terms] for row in frequencies(pairs.index, field))
    similarity = (df > 0) * (1 + np.log(np.maximum(cf, 1))) * np.log1p(pairs.index.size / np.maximum(df, 1))
    return pairs.by_topic(_POOLINGS[pool](similarity, pairs.slots.offsets))


@feature(EITHER)
def query_nqc(pairs: Pairs, *, docs: Count = 100, base: ScorerSpec = BM25) -> Floats:
    """The standard deviation of the top documents' scores, over their absolute mean."""
    offsets, _, scores = scorer_of(base).search(pairs.searcher, pairs.topics, docs)
    means = np.abs(_mean(scores, offsets))
    return pairs.by_topic(np.sqrt(_POOLINGS["variance"](scores, offsets)) / np.where(means > 0, means, 1))


@feature(EITHER)
def query_clarity(pairs: Pairs, *, docs: Count = 10, base: ScorerSpec = BM25) -> Floats:
    """The divergence, in bits, of the top documents' terms from the collection's."""
    ranking = scorer_of(base).search(pairs.searcher, pairs.topics, docs)
    counts, places = term_counts(pairs.index, TEXT, ranking)
    offsets, p, terms = (
        counts.summing_to_one().added_up(ranking.offsets, places, np.ones(len(places))).summing_to_one()
    )
    background = pairs.index.array("cf")[terms] / pairs.index.total(TEXT)
    return pairs.by_topic(reduce_groups(np.add, p * np.log2(p / background), offsets))
