"""From what a user types, in ir_measures' style or trec_eval's, to the measures to compute."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from featmatrix.arrays import Floats
from featmatrix.evaluation.measures import MEASURES
from featmatrix.evaluation.ranking import Ranking
from featmatrix.spec import Spec, parse, split_list


@dataclass(frozen=True)
class Measure:
    name: str
    compute: Callable[[Ranking], Floats]


def resolve(names: str | Iterable[str]) -> list[Measure]:
    found = []
    for text in [names] if isinstance(names, str) else names:
        for item in split_list(text):
            spec = parse(item)
            name = {"MAP": "AP", "map": "AP"}.get(spec.name, spec.name)
            found.append(Measure(item, MEASURES.bind(Spec(name, spec.params, spec.cutoff))))
    return found
