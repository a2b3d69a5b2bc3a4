"""From a list of features and sets to the columns that a collection can supply, and their values."""

import typing
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from featmatrix.arrays import Floats
from featmatrix.errors import InputError, notice, some, unknown
from featmatrix.features import imported, latent, neighbours, neural, passages, proximity, static, statistics  # noqa: F401
from featmatrix.features.pairs import Pairs
from featmatrix.features.registry import FEATURES, HIGHER
from featmatrix.features.sets import SETS
from featmatrix.index.reader import Index
from featmatrix.retrieval.models import SCORERS, scorer_of
from featmatrix.retrieval.query import Everything
from featmatrix.retrieval.scorer import FilePath, ScorerSpec
from featmatrix.spec import Entry, Spec, parse, parse_list

__all__ = ["FEATURES", "SCORERS", "Selection", "check", "compute", "files_in", "lacking", "select"]


def entry_of(name: str) -> Entry[Any]:
    """Any scorer is a feature too."""
    for registry in (SCORERS, FEATURES):
        if name in registry:
            return registry[name]
    raise unknown("feature", name, [*SCORERS.entries, *FEATURES.entries, *SETS])


def arguments_in(spec: Spec, kind: object) -> Iterator[str]:
    """The values of the parameters of one type, also those of the scorers that the spec builds on."""
    entry = entry_of(spec.name)
    entry.arguments(spec)
    for key, value in spec.params:
        annotation = entry.parameters[key].annotation
        if kind in (annotation, key, *typing.get_args(annotation)):
            yield value
        if annotation is ScorerSpec:
            scorer_of(value)
            yield from arguments_in(parse(value), kind)


def files_in(specs: Iterable[Spec]) -> list[str]:
    return [path for spec in specs if spec.name not in SETS for path in arguments_in(spec, FilePath)]


def lacking(spec: Spec, index: Index) -> str | None:
    """What the collection would need, to supply the feature."""
    for name in arguments_in(spec, "field"):
        if not index.has_field(name):
            return f"field '{name}'"
    need = entry_of(spec.name).traits.get("needs")
    return need(index) if need else None


@dataclass(frozen=True)
class Selection:
    specs: list[Spec]
    sets: dict[str, list[str]]
    """For each set, its columns among these."""

    @property
    def names(self) -> list[str]:
        return [str(spec) for spec in self.specs]

    @property
    def directions(self) -> dict[str, int]:
        return {str(spec): entry_of(spec.name).traits.get("direction", HIGHER) for spec in self.specs}


def select(wanted: list[Spec], index: Index) -> Selection:
    """A set leaves out what the collection cannot supply. A feature named by itself must be there."""
    chosen, left_out = dict[Spec, None](), dict[str, dict[str, None]]()
    for asked in wanted:
        if asked.name in SETS and asked.params:
            raise InputError(f"the set '{asked.name}' takes no parameters")
        for spec in parse_list(SETS[asked.name](index)) if asked.name in SETS else [asked]:
            if not (need := lacking(spec, index)):
                chosen[spec] = None
            elif asked.name in SETS:
                left_out.setdefault(need, {})[str(spec)] = None
            else:
                raise InputError(
                    f"{spec} cannot be computed: the collection has no {need} (fields: {some(index.fields, 9)})"
                )
    if left_out:
        reasons = (f"no {need} ({some(names, 4)})" for need, names in left_out.items())
        notice(f"Left out some features, as the collection has {', '.join(reasons)}.")
    if not chosen:
        raise InputError("no feature is left to compute")
    members = {
        name: [str(one) for one in parse_list(make(index)) if one in chosen] for name, make in SETS.items()
    }
    return Selection(list(chosen), {name: own for name, own in members.items() if own})


def check(specs: list[Spec], index: Index, qids: list[str]) -> None:
    """Let features see all the topics once, before they are given a few at a time."""
    for spec in specs:
        if checker := entry_of(spec.name).traits.get("check"):
            checker(index, qids, **dict(spec.params))


def _scores(pairs: Pairs, spec: Spec, fallback_rank: int | None) -> Floats:
    queries = scorer_of(spec).queries(pairs.searcher, pairs.topics)
    scores = pairs.scores(queries)
    if fallback_rank:
        for query in queries:
            query.add_part(Everything(), None, 0.0)
        offsets, _, best = pairs.searcher.best(queries, fallback_rank)
        scores = np.maximum(
            scores, pairs.by_topic(np.append(-np.inf, best)[np.where(np.diff(offsets), offsets[1:], 0)])
        )
    return np.where(np.isinf(scores), np.nan, scores)  # A filter drops the document: it has no score.


def compute(pairs: Pairs, specs: list[Spec], fallback_rank: int | None = None) -> Floats:
    """A row for each pair and a column for each feature; NaN for a feature that the collection cannot supply."""
    values = np.full((len(specs), len(pairs)), np.nan)
    for column, spec in zip(values, specs, strict=True):
        if not len(pairs) or lacking(spec, pairs.index):
            continue
        if spec.name in SCORERS:
            column[:] = _scores(pairs, spec, fallback_rank)
            continue
        function = FEATURES.bind(spec)
        if field := dict(spec.params).get("field"):
            function = partial(function, field=pairs.index.field(field))
        column[:] = function(pairs)
    return values.T
