"""trec_eval's rarer measures, from its own code in pytrec-eval-terrier.

It is given our ranks as scores, and ranks as docnos, so that it meets no tie.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from featmatrix.arrays import Floats, offsets_of
from featmatrix.errors import InputError
from featmatrix.evaluation.ranking import Ranking
from featmatrix.formats.pairs import topic_spans

MAX_LABEL = 1000
"""trec_eval's work on each topic grows with its highest label, in places with the square."""

_WITH_DEFAULTS = {"infAP", "Rprec_mult", "utility", "binG", "G", "ndcg_rel", "Rndcg", "relative_P"}
_WITH_DEFAULTS |= {"set_relative_P", "set_map"}

Parameter = int | float | list[float] | dict[int, float] | None


def computed_by_trec_eval(name: str, ranking: Ranking, rel: int, k: Parameter = None) -> Floats:
    if rel < 1 or ranking.judgments.top_grade > MAX_LABEL:
        raise InputError(f"{name} needs a relevance level of at least 1, and labels of at most {MAX_LABEL:,}")
    if isinstance(k, list | dict):
        items = [f"{label}={gain}" for label, gain in k.items()] if isinstance(k, dict) else map(str, k)
        return next(iter(_evaluate(ranking, rel, {f"{name}.{','.join(items)}"}).values()), _zeros(ranking))
    printed = name if k is None else f"{name}_{k}" if isinstance(k, int) else f"{name}_{k:.2f}"
    for requests in (_WITH_DEFAULTS, {f"{name}.{k}"}):
        if (printed, rel) not in ranking.remembered and ranking.retrieved.any():
            found = _evaluate(ranking, rel, requests)
            ranking.remembered.update({(one, rel): values for one, values in found.items()})
    return ranking.remembered.get((printed, rel), _zeros(ranking))


def _zeros(ranking: Ranking) -> Floats:
    return np.zeros(len(ranking.retrieved))


def _evaluate(ranking: Ranking, rel: int, requests: set[str]) -> dict[str, Floats]:
    # The Python class around this one cannot pass on gains or coefficients.
    from pytrec_eval_ext import RelevanceEvaluator

    docnos = [str(rank) for rank in range(1, ranking.retrieved.max() + 1)]
    lengths = ranking.retrieved.tolist()
    values: dict[str, Floats] = {}
    for first, last in topic_spans(offsets_of(lengths)):
        topics = [topic for topic in range(first, last) if lengths[topic]]
        if not topics:
            continue
        sizes = {lengths[topic] for topic in topics}
        lists = {size: dict(zip(docnos, map(float, range(size, 0, -1)), strict=False)) for size in sizes}
        qrels = {str(topic): dict(_labels(ranking, topic)) for topic in topics}
        run = {str(topic): lists[lengths[topic]] for topic in topics}
        for topic, row in RelevanceEvaluator(qrels, requests, rel).evaluate(run).items():
            for name, value in row.items():
                if name not in values:
                    values[name] = _zeros(ranking)
                values[name][int(topic)] = value
    return {name: np.nan_to_num(one) for name, one in values.items()}


def _labels(ranking: Ranking, topic: int) -> Iterator[tuple[str, int]]:
    listed, ideal = ranking.listed, ranking.judgments.ideal
    rows = slice(*listed.offsets[topic : topic + 2])
    labels = np.maximum(listed.label[rows], -1).tolist()
    yield from zip(map(str, listed.rank[rows].tolist()), labels, strict=True)
    every = ideal.label[slice(*ideal.offsets[topic : topic + 2])]
    # trec_eval reads out of bounds for a topic with negative labels only. One more 0 changes no figure.
    missed = Counter([0, *every[every > 0].tolist()]) - Counter(label for label in labels if label > 0)
    yield from ((f"missed {number}", label) for number, label in enumerate(missed.elements()))
