"""The one form into which every scorer turns a topic: a weighted sum, mostly over postings."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from featmatrix.arrays import Floats, Ints, Longs
from featmatrix.index.scope import Scope


class Impacts(NamedTuple):
    """For each of some keys, the documents that match it and what it adds to their scores."""

    offsets: Longs
    documents: Ints
    values: Floats


class Formula(Hashable, Protocol):
    def impacts(self, keys: Sequence[Any]) -> Callable[[Scope], Impacts]:
        """What is the same for every shard is done once, here."""


class Column(Hashable, Protocol):
    """A value for every document, matching or not."""

    def values(self, scope: Scope) -> Floats: ...


class LogLength(NamedTuple):
    """The denominator of a smoothed language model."""

    field: str
    added: float

    def values(self, scope: Scope) -> Floats:
        return scope.remember(self, lambda: np.log(scope.lengths(self.field) + self.added))


@dataclass(frozen=True)
class Everything:
    """Matches every document, and adds nothing."""

    def impacts(self, keys: Sequence[Any]) -> Callable[[Scope], Impacts]:
        return lambda scope: Impacts(
            np.array([0, len(scope)]), np.arange(len(scope), dtype=np.int32), np.zeros(len(scope))
        )


@dataclass
class Query:
    """A document is retrieved if it matches one of the parts, and its score is above minus infinity."""

    parts: dict[Formula, dict[Any, float]] = field(default_factory=dict)
    columns: dict[Column, float] = field(default_factory=dict)
    constant: float = 0.0
    mass: float = 1.0
    """The total weight of the topic's terms: what to divide by before mixing it with another query."""

    def add_part(self, formula: Formula, key: Any, weight: float) -> None:
        weights = self.parts.setdefault(formula, {})
        weights[key] = weights.get(key, 0.0) + weight

    def add_column(self, column: Column, weight: float) -> None:
        self.columns[column] = self.columns.get(column, 0.0) + weight


def mix(weighted: Iterable[tuple[float, Query]]) -> Query:
    total = Query()
    for share, query in weighted:
        if share:
            for formula, weights in query.parts.items():
                own = total.parts.setdefault(formula, {})
                for key, weight in weights.items():
                    own[key] = own.get(key, 0.0) + share * weight
            for column, weight in query.columns.items():
                total.add_column(column, share * weight)
            total.constant += share * query.constant
    return total
