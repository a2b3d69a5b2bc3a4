"""trec_eval's names for measures, with their parameters, their sets and their fixed order."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

import numpy as np

from featmatrix.arrays import Array, Floats
from featmatrix.errors import InputError, shorten
from featmatrix.evaluation import measures as ours
from featmatrix.evaluation.longtail import computed_by_trec_eval
from featmatrix.evaluation.measure import Measure
from featmatrix.evaluation.ranking import Ranking
from featmatrix.spec import Count, Fraction, NonNegative, Range, convert

_CUTOFFS = "5,10,15,20,30,100,200,500,1000"
_RECALLS = "0,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1"


@dataclass(frozen=True)
class Family:
    """One of trec_eval's measures. `compute` takes the ranking, `rel`, and any parameter as `k`."""

    compute: Callable[..., Array]
    parameter: Any = None
    """The parameter's type, or a function that reads it."""
    each_of: str = ""
    """The default parameters, where each gives a row of its own."""
    traits: dict[str, bool] = field(default_factory=dict)


def _ignoring_rel(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda ranking, rel, **k: function(ranking, **k)


def _long_tail(name: str, parameter: Any = None, each_of: str = "") -> Family:
    return Family(partial(computed_by_trec_eval, name), parameter, each_of)


def _numbers(kind: Any, size: int | None = None) -> Callable[[str], list[float]]:
    def read(text: str) -> list[float]:
        if size and text.count(",") != size - 1:
            raise ValueError(f"{size} numbers")
        return [convert(item, kind) for item in text.split(",")]

    return read


def _gains(text: str) -> dict[int, float]:
    pairs = [item.partition("=") for item in text.split(",")]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError("label=gain pairs, such as 1=1,2=3")
    return {convert(label, ours.Level): convert(gain, NonNegative) for label, _, gain in pairs}


def _persistence(text: str) -> float:
    p: float = convert(text.removeprefix("p="), Fraction)
    return p


def _ndcg(ranking: Ranking, rel: int, k: dict[int, float] | None = None) -> Floats:
    return ours.ndcg(ranking) if k is None else computed_by_trec_eval("ndcg", ranking, rel, k)


def _eleven_points(ranking: Ranking, rel: int, k: list[float] | None = None) -> Floats:
    levels = k or _numbers(Fraction)(_RECALLS)
    mean: Floats = np.mean(
        [ours.interpolated_precision(ranking, k=level, rel=rel) for level in levels], axis=0
    )
    return mean


def _relstring(ranking: Ranking, rel: int, k: int = 10) -> Array:
    marks = [["-"] * length for length in ranking.length(k).tolist()]
    top = ranking.listed.top(k)
    for topic, rank, label in zip(top.topic.tolist(), top.rank.tolist(), top.label.tolist(), strict=True):
        marks[topic][rank - 1] = ">" if label > 9 else "." if label < 0 else str(label)
    return np.array(["'" + "".join(row) + "'" for row in marks], object)


def _rbp(ranking: Ranking, rel: int, k: float = 0.9) -> Floats:
    """Each topic's gains are its labels over its highest label."""
    hits, ideal = ranking.hits(), ranking.judgments.relevant()
    return ours.rank_biased(hits, k, hits.label / ideal.label[ideal.offsets[hits.topic]])


def _rbp_residual(ranking: Ranking, rel: int, k: float = 0.9) -> Floats:
    """trec_eval leaves out the list's unseen tail when all of the list is judged."""
    return np.where(ranking.judged().total() < ranking.retrieved, ours.rbp_residual(ranking, p=k), 0.0)


def _unjudged(ranking: Ranking, rel: int, k: int) -> Floats:
    return (ranking.length(k) - ranking.judged(k).total()) / k


def _topics(ranking: Ranking, rel: int) -> Floats:
    return np.ones(len(ranking.retrieved))


_COUNT = {"is_count": True}
_GEOMETRIC = {"is_geometric": True, "has_topic_rows": False}

FAMILIES = {
    "runid": Family(_topics, traits={"is_text": True, "has_topic_rows": False}),
    "num_q": Family(_topics, traits=_COUNT | {"has_topic_rows": False}),
    "num_ret": Family(_ignoring_rel(ours.retrieved_count), traits=_COUNT),
    "num_rel": Family(ours.relevant_count, traits=_COUNT),
    "num_rel_ret": Family(ours.relevant_retrieved_count, traits=_COUNT),
    "map": Family(ours.average_precision),
    "gm_map": Family(ours.average_precision, traits=_GEOMETRIC),
    "Rprec": Family(ours.r_precision),
    "bpref": Family(ours.bpref),
    "recip_rank": Family(ours.reciprocal_rank),
    "iprec_at_recall": Family(ours.interpolated_precision, Fraction, _RECALLS),
    "P": Family(ours.precision, Count, _CUTOFFS),
    "relstring": Family(_relstring, Count, traits={"is_text": True}),
    "recall": Family(ours.recall, Count, _CUTOFFS),
    "infAP": _long_tail("infAP"),
    "gm_bpref": Family(ours.bpref, traits=_GEOMETRIC),
    "Rprec_mult": _long_tail(
        "Rprec_mult", Annotated[float, Range(0.01, 1000)], "0.2,0.4,0.6,0.8,1,1.2,1.4,1.6,1.8,2"
    ),
    "utility": _long_tail("utility", _numbers(float, 4)),
    "11pt_avg": Family(_eleven_points, _numbers(Fraction)),
    "binG": _long_tail("binG"),
    "G": _long_tail("G", _gains),
    "ndcg": Family(_ndcg, _gains),
    "ndcg_rel": _long_tail("ndcg_rel", _gains),
    "Rndcg": _long_tail("Rndcg", _gains),
    "ndcg_cut": Family(_ignoring_rel(ours.ndcg), Count, _CUTOFFS),
    "map_cut": Family(ours.average_precision, Count, _CUTOFFS),
    "relative_P": _long_tail("relative_P", Count, _CUTOFFS),
    "success": Family(ours.success, Count, "1,5,10"),
    "set_P": Family(ours.set_precision),
    "set_relative_P": _long_tail("set_relative_P"),
    "set_recall": Family(ours.set_recall),
    "set_map": _long_tail("set_map"),
    "set_F": Family(lambda ranking, rel, k=1.0: ours.set_f(ranking, beta=k, rel=rel), NonNegative),
    "num_nonrel_judged_ret": Family(
        lambda ranking, rel: ranking.judged().total() - ranking.hits(rel).total(), traits=_COUNT
    ),
    "rbp": Family(_rbp, _persistence),
    "rbp_resid": Family(_rbp_residual, _persistence),
    "unj": Family(_unjudged, Count, "5,10,20"),
}
"""In the order in which trec_eval prints them."""

_ORDER = list(FAMILIES)
SETS = {
    "official": _ORDER[: _ORDER.index("P") + 1],
    "set": [*_ORDER[:5], "utility", *(name for name in _ORDER if name.startswith("set_"))],
    "all_trec": _ORDER,
}


def split_name(text: str) -> tuple[str, str] | None:
    """The family and parameters of `map`, `P.5,10` or `P_10`; None if that is no name of trec_eval's."""
    name, _, parameters = text.partition(".")
    if name in FAMILIES or text in SETS:
        return name, parameters
    printed = re.fullmatch(r"(\w+?)_((?:\d|p=)[-\d.,=]*)", text)
    return (printed[1], printed[2]) if printed and printed[1] in FAMILIES else None


def trec_measures(named: Iterable[tuple[str, str]], rel: int) -> list[Measure]:
    """The measures of some families and sets, in trec_eval's order."""
    wanted = [(family, parameters) for name, parameters in named for family in SETS.get(name, [name])]
    found: list[Measure] = []
    for name, family in FAMILIES.items():
        texts = dict.fromkeys(parameters or family.each_of for one, parameters in wanted if one == name)
        if family.each_of:
            values = sorted({_read(name, item) for text in texts for item in text.split(",")})
            labelled = {f"_{k}" if isinstance(k, int) else f"_{k:.2f}": {"k": k} for k in values}
        else:
            labelled = {text and f"_{text}": {"k": _read(name, text)} if text else {} for text in texts}
        for suffix, k in labelled.items():
            found.append(
                Measure(name + suffix, partial(family.compute, rel=rel, **k), residual=None, **family.traits)
            )
    return found


def _read(name: str, text: str) -> Any:
    kind = FAMILIES[name].parameter
    if kind is None:
        raise InputError(f"{name} takes no parameters")
    try:
        return convert(text, kind) if hasattr(kind, "__metadata__") else kind(text)
    except ValueError as expected:
        raise InputError(f"the parameter of {name} must be {expected}, not '{shorten(text)}'") from None
