"""Scoring structured queries as Indri does."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from featmatrix.arrays import Floats, floats
from featmatrix.errors import InputError, notice
from featmatrix.index.reader import ABSENT, Index
from featmatrix.index.scope import Scope, frequencies
from featmatrix.index.segment import TEXT
from featmatrix.retrieval import engine
from featmatrix.retrieval.engine import Searcher
from featmatrix.retrieval.language_models import Dirichlet, add_belief
from featmatrix.retrieval.query import Query
from featmatrix.retrieval.scorer import SCORERS
from featmatrix.retrieval.syntax import COUNTED, OR, TERM, WORD, Node, parse_query
from featmatrix.retrieval.windows import ALL, ORDERED, Term, Unit, Window
from featmatrix.spec import Positive
from featmatrix.text.words import bare_words


class _Leaf(NamedTuple):
    unit: Unit | None
    """None if it is in a field that the collection lacks."""
    context: str


class _Or(NamedTuple):
    members: list["_Sum"]


_Sum = list[tuple[float, _Leaf | _Or]]
"""#combine and #weight, however nested, are one weighted sum."""


@dataclass(frozen=True, eq=False)
class _AnyOf:
    """#or is no sum, so it is a column: ln(1 − Π(1 − e^belief))."""

    members: list[Query]

    def values(self, scope: Scope) -> Floats:
        everyone, none_holds = np.arange(len(scope)), np.zeros(len(scope))
        for member in self.members:
            beliefs = engine.score(scope, [member], np.array([0, len(scope)]), everyone)
            none_holds += np.log1p(-np.exp(np.minimum(beliefs, -1e-12)))
        return floats(np.log(-np.expm1(none_holds)))


def _words_in(node: Node) -> Iterator[Node]:
    if node.kind in (WORD, TERM):
        yield node
    for member in node.members:
        yield from _words_in(member)


class _Compiler:
    """Trees into queries: analyse the words, gather the windows' statistics in one pass, then smooth."""

    def __init__(self, index: Index, trees: Sequence[Node], aliases: dict[str, str], mu: float):
        self.index, self.aliases, self.mu = index, aliases, mu
        self.windows: dict[Window, float] = {}
        self._fields: dict[str, str | None] = {}
        stems = {}
        for kind, text in {(node.kind, node.text) for tree in trees for node in _words_in(tree)}:
            folded = bare_words(text)
            stems[kind, text] = index.analyzer.stems(folded) if kind == WORD else folded
        ids = iter(index.term_ids([stem for own in stems.values() for stem in own]).tolist())
        self._ids = {key: [next(ids) for _ in own] for key, own in stems.items()}

    def _field(self, name: str) -> str | None:
        if name not in self._fields:
            own = self.aliases.get(name, name)
            self._fields[name] = self.index.field(own) if self.index.has_field(own) else None
            if self._fields[name] is None:
                message = f"The collection has no field '{name}': it scores the same for every document."
                self.index.remember(message, lambda: notice(message))
        return self._fields[name]

    def _unit(self, node: Node, field: str, used: set[str | None]) -> tuple[Unit | None, int, int]:
        """None for stop words alone. With it, how many stop words stood before and after it."""
        field = node.field or node.context or field
        members: list[tuple[Unit | None, int, int]]
        if node.kind in (WORD, TERM):
            used.add(own := self._field(field))
            ids = [id_ if own or not id_ else ABSENT for id_ in self._ids[node.kind, node.text]]
            if len(ids) == 1 and ids[0]:
                return Term(ids[0], own or TEXT), 0, 0
            members = [(Term(id_, own or TEXT), 0, 0) if id_ else (None, 1, 0) for id_ in ids]
            node = Node(ORDERED, width=1)  # A word such as `e-mail` is a phrase.
        else:
            members = [self._unit(member, field, used) for member in node.members]
        units, steps, stopped = [], [], 0
        for unit, before, after in members:
            stopped += before
            if unit is not None:
                units.append(unit)
                steps.append(stopped + 1)
                stopped = after
        if len(units) == 1 and node.kind != ALL:
            return units[0], steps[0] - 1, stopped
        if not units:
            return None, stopped, 0
        return Window(node.kind, node.width, tuple(units), (1, *steps[1:])), steps[0] - 1, stopped

    def flatten(self, node: Node, field: str, context: str) -> _Sum:
        """Stop words leave the query, and their weights with them."""
        context = node.context or context
        if node.kind in COUNTED:
            used: set[str | None] = set()
            unit = self._unit(node, field, used)[0]
            if unit is None:
                return []
            smoothed_by = self._field(context)
            if used == {None} or smoothed_by is None:
                return [(1.0, _Leaf(None, TEXT))]
            if isinstance(unit, Window):
                self.windows[unit] = 0
            return [(1.0, _Leaf(unit, smoothed_by))]
        members = [
            self.flatten(member, node.field or node.context or field, context) for member in node.members
        ]
        if node.kind == OR:
            return [(1.0, _Or([member for member in members if member]))] if any(members) else []
        kept = [
            (w, member)
            for w, member in zip(node.weights or [1.0] * len(members), members, strict=True)
            if member and w
        ]
        total = sum(abs(weight) for weight, _ in kept)
        return [(weight / total * share, leaf) for weight, member in kept for share, leaf in member]

    def query(self, terms: _Sum) -> Query:
        query, index = Query(), self.index
        for weight, leaf in terms:
            if isinstance(leaf, _Or):
                members = [self.query(member) for member in leaf.members]
                query.add_column(_AnyOf(members), weight)
                for formula, keys in (part for member in members for part in member.parts.items()):
                    for key in keys:
                        query.add_part(formula, key, 0.0)
                continue
            unit, total = leaf.unit, max(index.total(leaf.context), 1)
            if unit is None:
                query.constant += weight * math.log(0.5 / total)
                continue
            if isinstance(unit, Window):
                cf = self.windows[unit]
            else:
                cf = int(frequencies(index, unit.field)[1][unit.id]) if unit.id >= 0 else 0
            add_belief(query, unit, weight, (cf or 0.5) / total, self.mu, leaf.context if cf else TEXT)
        return query


class Structured(Dirichlet):
    """A scorer that only says which structured query a topic stands for."""

    @abstractmethod
    def tree(self, index: Index, topic: str) -> Node: ...

    def field_aliases(self) -> dict[str, str]:
        return {}

    def queries(self, searcher: Searcher, topics: Sequence[str]) -> list[Query]:
        field, trees = (
            searcher.index.field(self.field),
            [self.tree(searcher.index, topic) for topic in topics],
        )
        compiler = _Compiler(searcher.index, trees, self.field_aliases(), self.mu)
        sums = [compiler.flatten(tree, field, field) for tree in trees]
        windows = list(compiler.windows)
        compiler.windows.update(zip(windows, searcher.frequencies(windows)[1].tolist(), strict=True))
        return [compiler.query(terms) for terms in sums]

    def show(self, searcher: Searcher, topic: str) -> str:
        return str(self.tree(searcher.index, topic))


@SCORERS.register("indri")
@dataclass(frozen=True, kw_only=True)
class Indri(Structured):
    """Reads each topic as one of Indri's structured queries. `aliases=main:body+head:title` renames fields."""

    mu: Positive = 2500
    aliases: str | None = None

    def field_aliases(self) -> dict[str, str]:
        pairs = [pair.partition(":")[::2] for pair in self.aliases.lower().split("+")] if self.aliases else []
        if not all(alias and name for alias, name in pairs):
            raise InputError(f"aliases are written alias:field+alias:field, not '{self.aliases}'")
        return dict(pairs)

    def check(self, topic: str) -> None:
        parse_query(topic)

    def tree(self, index: Index, topic: str) -> Node:
        return parse_query(topic)
