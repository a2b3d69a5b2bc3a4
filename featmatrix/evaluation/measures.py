"""The measures, under ir_measures' names. Each gives one value for each topic of a ranking.

`rel` is the lowest label that counts as relevant, and `k` the depth that is looked at.
"""

from typing import Annotated, Literal

import numpy as np

from featmatrix.arrays import Array, Floats, Longs, ratio, reduce_groups
from featmatrix.errors import InputError
from featmatrix.evaluation.ranking import Ranking, Rows
from featmatrix.spec import Count, Fraction, NonNegative, Range, Registry

MEASURES: Registry[Floats] = Registry("measure")

Level = Annotated[int, Range(0)]


@MEASURES.register("AP", aliases=("MAP",))
def average_precision(ranking: Ranking, *, k: Count | None = None, rel: Level = 1) -> Floats:
    """Average precision: the precision at each relevant document, over all relevant documents."""
    hits = ranking.hits(rel, k)
    return ratio(hits.total(hits.so_far / hits.rank), ranking.relevant_count(rel))


@MEASURES.register("P", aliases=("Precision",))
def precision(ranking: Ranking, *, k: Count, rel: Level = 1) -> Floats:
    """Precision: the share of the top k that is relevant."""
    return ranking.hits(rel, k).total() / k


@MEASURES.register("R", aliases=("Recall",))
def recall(ranking: Ranking, *, k: Count, rel: Level = 1) -> Floats:
    """Recall: the share of the relevant documents that is in the top k."""
    return ratio(ranking.hits(rel, k).total(), ranking.relevant_count(rel))


@MEASURES.register("RR", aliases=("MRR",))
def reciprocal_rank(ranking: Ranking, *, k: Count | None = None, rel: Level = 1) -> Floats:
    """Reciprocal rank of the first relevant document."""
    hits = ranking.hits(rel, k)
    return hits.total((hits.so_far == 1) / hits.rank)


@MEASURES.register("Rprec")
def r_precision(ranking: Ranking, *, rel: Level = 1) -> Floats:
    """Precision at rank R, the number of relevant documents."""
    hits, relevant = ranking.hits(rel), ranking.relevant_count(rel)
    return ratio(hits.total(hits.rank <= relevant[hits.topic]), relevant)


@MEASURES.register("Success")
def success(ranking: Ranking, *, k: Count, rel: Level = 1) -> Floats:
    """1 if the top k holds a relevant document."""
    return np.minimum(ranking.hits(rel, k).total(), 1.0)


@MEASURES.register("IPrec")
def interpolated_precision(ranking: Ranking, *, k: Fraction, rel: Level = 1) -> Floats:
    """Interpolated precision at recall k: the best precision from there on, as in trec_eval 10."""
    hits = ranking.hits(rel)
    needed = np.floor(k * ranking.relevant_count(rel) + 0.5)
    precisions = np.where(hits.so_far >= needed[hits.topic], hits.so_far / hits.rank, 0)
    return reduce_groups(np.maximum, precisions, hits.offsets)


@MEASURES.register("SetP")
def set_precision(ranking: Ranking, *, rel: Level = 1) -> Floats:
    """The share of all retrieved documents that is relevant."""
    return ratio(ranking.hits(rel).total(), ranking.retrieved)


@MEASURES.register("SetR")
def set_recall(ranking: Ranking, *, rel: Level = 1) -> Floats:
    """The share of the relevant documents that is retrieved."""
    return ratio(ranking.hits(rel).total(), ranking.relevant_count(rel))


@MEASURES.register("SetF")
def set_f(ranking: Ranking, *, beta: NonNegative = 1.0, rel: Level = 1) -> Floats:
    """F of `SetP` and `SetR`: (1+β)·P·R / (β·P+R), with β unsquared as in trec_eval."""
    p, r = set_precision(ranking, rel=rel), set_recall(ranking, rel=rel)
    return ratio((1 + beta) * p * r, beta * p + r)


@MEASURES.register("Bpref")
def bpref(ranking: Ranking, *, rel: Level = 1) -> Floats:
    """How seldom judged non-relevant documents stand above relevant ones (Buckley and Voorhees, 2004)."""
    judged, relevant = ranking.judged(), ranking.relevant_count(rel)
    is_hit = judged.label >= rel
    most = np.minimum(ranking.relevant_count(0) - relevant, relevant)[judged.topic]
    above = np.minimum(judged.running(~is_hit), relevant[judged.topic])
    return ratio(judged.total(is_hit * (1 - ratio(above, most))), relevant)


Gain = Literal["log2", "exp-log2"]


def _dcg(rows: Rows, dcg: Gain, scale_exponent: Longs | int = 0) -> Floats:
    if dcg == "log2":
        return rows.total(rows.label / np.log2(rows.rank + 1))
    return rows.total(
        (np.exp2(rows.label - scale_exponent) - np.exp2(-scale_exponent)) / np.log2(rows.rank + 1)
    )


@MEASURES.register("DCG")
def discounted_gain(ranking: Ranking, *, k: Count | None = None, dcg: Gain = "log2") -> Floats:
    """Discounted cumulative gain. The gain is the label g, or 2^g−1 with `dcg=exp-log2`."""
    if dcg != "log2" and ranking.judgments.top_grade > 900:
        raise InputError(f"2^{ranking.judgments.top_grade} is too large a gain for DCG: use nDCG")
    return _dcg(ranking.hits(1, k), dcg)


@MEASURES.register("nDCG")
def ndcg(ranking: Ranking, *, k: Count | None = None, dcg: Gain = "log2") -> Floats:
    """DCG over that of the best order of all judged documents (Järvelin and Kekäläinen, 2002)."""
    hits, ideal = ranking.hits(1, k), ranking.judgments.relevant().top(k)
    # Exponential gains are taken relative to the topic's best, so that no label overflows.
    best = ideal.total(ideal.label * (ideal.rank == 1)).astype(np.int64)
    return ratio(_dcg(hits, dcg, best[hits.topic]), _dcg(ideal, dcg, best[ideal.topic]))


def _cascade(rows: Rows, stops: Floats) -> Floats:
    """The expected reciprocal of the rank at which a reader stops, given each row's chance of that."""
    goes_on = np.log(np.maximum(1 - stops, 1e-18))
    return rows.total(stops / rows.rank * np.exp(rows.running(goes_on) - goes_on))


def _top_grade(ranking: Ranking, measure: str, top: int) -> int:
    if (highest := ranking.judgments.top_grade) > top:
        raise InputError(
            f"{measure} takes {top} as the top grade, and the qrels go higher: use {measure}(top={highest})"
        )
    return top


@MEASURES.register("ERR")
def expected_reciprocal_rank(ranking: Ranking, *, k: Count | None = None, top: Count = 4) -> Floats:
    """Expected reciprocal rank, as in gdeval: a reader stops with chance (2^g−1)/2^top."""
    hits, top = ranking.hits(1, k), _top_grade(ranking, "ERR", top)
    return _cascade(hits, np.exp2(hits.label - top) - np.exp2(-top))


@MEASURES.register("nERR")
def normalised_err(ranking: Ranking, *, k: Count | None = None, top: Count | None = None) -> Floats:
    """ERR over the ideal ERR, as in NTCIREVAL: the chance is g/(top+1), `top` being the qrels' highest."""
    levels = _top_grade(ranking, "nERR", top or ranking.judgments.top_grade) + 1
    hits, ideal = ranking.hits(1, k), ranking.judgments.relevant().top(k)
    return ratio(_cascade(hits, hits.label / levels), _cascade(ideal, ideal.label / levels))


@MEASURES.register("Q")
def q_measure(ranking: Ranking, *, k: Count | None = None, beta: NonNegative = 1.0) -> Floats:
    """Sakai's Q-measure: average precision blended with cumulative gain, as in NTCIREVAL."""
    hits, ideal, relevant = ranking.hits(1, k), ranking.judgments.relevant(), ranking.relevant_count()
    at_rank = np.minimum(ideal.offsets[hits.topic] + hits.rank, ideal.offsets[hits.topic + 1]) - 1
    gain, ideal_gain = hits.running(hits.label), ideal.running(ideal.label)[at_rank]
    blended = (hits.so_far + beta * gain) / (hits.rank + beta * ideal_gain)
    return ratio(hits.total(blended), relevant if k is None else np.minimum(relevant, k))


def rank_biased(rows: Rows, p: float, gains: Array | float = 1.0) -> Floats:
    return (1 - p) * rows.total(gains * p ** (rows.rank - 1.0))


@MEASURES.register("RBP", residual="RBP_residual")
def rank_biased_precision(
    ranking: Ranking,
    *,
    k: Count | None = None,
    p: Fraction = 0.8,
    rel: Level = 1,
    scale: Fraction | None = None,
) -> Floats:
    """Rank-biased precision (Moffat and Zobel, 2008). The gain is 1 if relevant, or `scale` × the label."""
    hits = ranking.hits(rel, k)
    return rank_biased(hits, p, 1.0 if scale is None else scale * hits.label)


@MEASURES.register("RBP_residual")
def rbp_residual(ranking: Ranking, *, k: Count | None = None, p: Fraction = 0.8) -> Floats:
    """How much RBP would rise if every unjudged document, and all past the list's end, were relevant."""
    return np.maximum(1 - rank_biased(ranking.judged(k), p), 0.0)


@MEASURES.register("Judged")
def judged(ranking: Ranking, *, k: Count) -> Floats:
    """The share of the top k that is judged. A negative label is no judgment."""
    return ranking.judged(k).total() / k


@MEASURES.register("NumRet", is_count=True)
def retrieved_count(ranking: Ranking) -> Floats:
    """The number of documents retrieved."""
    return ranking.retrieved.astype(np.float64)


@MEASURES.register("NumRel", is_count=True)
def relevant_count(ranking: Ranking, *, rel: Level = 1) -> Floats:
    """The number of relevant documents in the qrels."""
    return ranking.relevant_count(rel)


@MEASURES.register("NumRelRet", is_count=True)
def relevant_retrieved_count(ranking: Ranking, *, rel: Level = 1) -> Floats:
    """The number of relevant documents retrieved."""
    return ranking.hits(rel).total()
