"""Term dependence models (Metzler and Croft, 2005), and RMIT's field-weighted forms at NTCIR-13 WWW."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from featmatrix.formats.documents.batch import BODY, INLINK, TITLE
from featmatrix.index.reader import Index
from featmatrix.retrieval.scorer import SCORERS
from featmatrix.retrieval.structured import Structured
from featmatrix.retrieval.syntax import COMBINE, WEIGHT, WORD, Node
from featmatrix.retrieval.windows import ORDERED, UNORDERED
from featmatrix.spec import Count, NonNegative, Positive
from featmatrix.text.words import bare_words

FULL_UP_TO = 8
"""In a topic of more terms, a group's members must lie within NEARBY consecutive terms."""
NEARBY = 4

Group = tuple[Node, ...]


def _terms(index: Index, topic: str, field: str = "", context: str = "") -> Group:
    kept = (word for word in bare_words(topic) if word not in index.analyzer.stopwords)
    return tuple(Node(WORD, text=text, field=field, context=context) for text in kept)


def _runs(terms: Group, sizes: Iterable[int]) -> list[Group]:
    return [terms[start : start + size] for size in sizes for start in range(len(terms) - size + 1)]


def _reach(terms: Group) -> int:
    return len(terms) if len(terms) <= FULL_UP_TO else NEARBY


def _subsets(terms: Group, sizes: Iterable[int]) -> list[Group]:
    return [
        (terms[first], *rest)
        for size in sizes
        for first in range(len(terms))
        for rest in combinations(terms[first + 1 : first + _reach(terms)], size - 1)
    ]


def _phrases(groups: Sequence[Group]) -> Node:
    return Node(COMBINE, tuple(Node(ORDERED, group, width=1) for group in groups))


def _windows(groups: Sequence[Group], width: int | None = None) -> Node:
    return Node(COMBINE, tuple(Node(UNORDERED, group, width=width or 4 * len(group)) for group in groups))


def _weighted(*members: tuple[float, Node]) -> Node:
    kept = [(weight, node) for weight, node in members if weight and node.members]
    if len(kept) == 1:
        return kept[0][1]
    return Node(WEIGHT, tuple(node for _, node in kept), weights=tuple(weight for weight, _ in kept))


@SCORERS.register("sdm")
@dataclass(frozen=True, kw_only=True)
class Sequential(Structured):
    """Sequential dependence: the terms, and adjacent pairs as phrases and in unordered windows."""

    terms: NonNegative = 0.85
    ordered: NonNegative = 0.1
    unordered: NonNegative = 0.05
    window: Count = 8

    def tree(self, index: Index, topic: str) -> Node:
        terms = _terms(index, topic)
        pairs = _runs(terms, [2])
        return _weighted(
            (self.terms, Node(COMBINE, terms)),
            (self.ordered, _phrases(pairs)),
            (self.unordered, _windows(pairs, self.window)),
        )


@SCORERS.register("fdm")
@dataclass(frozen=True, kw_only=True)
class Full(Structured):
    """Full dependence: the terms, each run of them as a phrase, and each subset of n in a window of 4n."""

    terms: NonNegative = 0.8
    ordered: NonNegative = 0.1
    unordered: NonNegative = 0.1

    def tree(self, index: Index, topic: str) -> Node:
        terms = _terms(index, topic)
        sizes = range(2, _reach(terms) + 1)
        return _weighted(
            (self.terms, Node(COMBINE, terms)),
            (self.ordered, _phrases(_runs(terms, sizes))),
            (self.unordered, _windows(_subsets(terms, sizes))),
        )


@dataclass(frozen=True, kw_only=True)
class _FieldWeighted(Structured):
    mu: Positive = 2000
    title: NonNegative = 0.2
    inlink: NonNegative = 0.05
    body: NonNegative = 0.75

    def by_field(self, index: Index, topic: str) -> list[tuple[float, Node]]:
        weights = {TITLE: self.title, INLINK: self.inlink, BODY: self.body}
        return [
            (weight, Node(COMBINE, _terms(index, topic, context=name))) for name, weight in weights.items()
        ]

    @staticmethod
    def groups(terms: Group, size: int, phrase_weight: float) -> list[tuple[float, Node]]:
        return [(phrase_weight, _phrases(_runs(terms, [size]))), (0.2, _windows(_subsets(terms, [size])))]


@SCORERS.register("sdm_fields")
@dataclass(frozen=True, kw_only=True)
class SequentialByField(_FieldWeighted):
    """RMIT's field-weighted SDM: the terms in title and anchor text, and SDM in the body. `form=submitted`
    gives the flat queries of their runs, which differ from their slides."""

    form: Literal["slides", "submitted"] = "slides"

    def tree(self, index: Index, topic: str) -> Node:
        title, inlink, body = self.by_field(index, topic)
        in_body = _terms(index, topic, field=BODY)
        if self.form == "submitted":
            return _weighted(title, inlink, body, *self.groups(in_body, 2, 0.1))
        pairs = _runs(in_body, [2])
        dependence = _weighted((0.8, body[1]), (0.1, _phrases(pairs)), (0.1, _windows(pairs)))
        return _weighted(title, inlink, (self.body, dependence))


@SCORERS.register("sdm_ngrams")
class NgramsByField(_FieldWeighted):
    """RMIT's n-gram form: the terms by field, with pairs and triples in both body and title."""

    def tree(self, index: Index, topic: str) -> Node:
        members = self.by_field(index, topic)
        for size in (2, 3):
            members += self.groups(_terms(index, topic, field=BODY), size, 0.1)
            members += self.groups(_terms(index, topic, field=TITLE), size, 0.2)
        return _weighted(*members)
