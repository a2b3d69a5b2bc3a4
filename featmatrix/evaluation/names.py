"""From what a user types, in ir_measures' style or trec_eval's, to the measures to compute."""

import re
from collections.abc import Iterable
from dataclasses import replace

from featmatrix.errors import InputError, unknown
from featmatrix.evaluation.measure import Measure
from featmatrix.evaluation.measures import MEASURES
from featmatrix.evaluation.trec import FAMILIES, SETS, split_name, trec_measures
from featmatrix.spec import Spec, parse, split_list

DEFAULT_MEASURES = ("AP", "P@10", "nDCG@10", "RR")


def resolve(names: str | Iterable[object], rel: int = 1) -> list[Measure]:
    """The measures of some comma-separated lists, in the order given. Each gives a number for each topic."""
    found = []
    for item in _items(names):
        trec = split_name(item)
        found += trec_measures([trec], rel) if trec else [_measure(item, rel)]
    measures = {measure.name: measure for measure in found if measure.has_topic_rows and not measure.is_text}
    if not measures:
        raise InputError("name a measure that has a value for each topic, such as AP or nDCG@10")
    return list(measures.values())


def resolve_as_trec_eval(names: str | Iterable[object], rel: int = 1) -> list[Measure]:
    """trec_eval's measures in its fixed order, those without values for topics too; then the others."""
    items = {item: split_name(item) for item in _items(names)}
    others = [_measure(item, rel) for item, trec in items.items() if trec is None]
    return trec_measures(filter(None, items.values()), rel) + others


def _items(names: str | Iterable[object]) -> list[str]:
    """Commas separate measures, but for those between trec_eval's parameters, as in `P.5,10`."""
    items: list[str] = []
    for text in names if isinstance(names, Iterable) and not isinstance(names, str) else [names]:
        for at, item in enumerate(split_list(str(text))):
            if at and re.fullmatch(r"[-+.\d=]+", item) and split_name(items[-1]):
                items[-1] += f",{item}"
            else:
                items.append(item)
    return items


def _measure(text: str, rel: int) -> Measure:
    spec = parse(text)
    by_name = {name: entry for entry in MEASURES for name in (entry.name, *entry.traits.get("aliases", ()))}
    entry = next((one for name, one in by_name.items() if name.casefold() == spec.name.casefold()), None)
    if entry is None:
        raise unknown("measure", spec.name.partition(".")[0], [*FAMILIES, *SETS, *by_name])
    spec = replace(spec, name=entry.name)
    given = dict(spec.params)
    if (
        "k" in entry.parameters
        and entry.parameters["k"].default is not None
        and not (spec.cutoff or "k" in given)
    ):
        raise InputError(f"{text} needs a cutoff, as in {text}@10")
    if "rel" in entry.parameters and "rel" not in given and rel != 1:
        spec = spec.with_params(rel=rel)
    residual = None
    if name := entry.traits.get("residual"):
        shared = tuple(pair for pair in spec.params if pair[0] in MEASURES[name].parameters)
        residual = _measure(str(Spec(name, shared, spec.cutoff)), rel)
    return Measure(text, MEASURES.bind(spec), is_count="is_count" in entry.traits, residual=residual)
