"""Indri's structured queries as trees: reading them and writing them."""

import math
import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from featmatrix.errors import InputError, shorten, unknown
from featmatrix.retrieval.windows import ALL, ANY, ORDERED, UNORDERED

MAX_NESTING = 50
MAX_NODES = 20_000
MAX_WIDTH = 1 << 20

WORD, TERM, COMBINE, WEIGHT, OR = "word", "term", "combine", "weight", "or"
COUNTED = (WORD, TERM, ORDERED, UNORDERED, ALL, ANY)
"""The kinds of node that have occurrences. The others combine beliefs."""

_GRAMMAR = r"""
start: node*
node: (WORD | QUOTED | OPERATOR "(" node* ")") FIELD? CONTEXT?
OPERATOR: /#\w*/
QUOTED: /"[^"]*"/
WORD: /(?:[^\s()#".]|\.(?![A-Za-z_(]))+/
FIELD: /\.[A-Za-z_]\w*/
CONTEXT: /\.\([A-Za-z_]\w*\)/
%ignore /\s+/
"""


class Node(NamedTuple):
    kind: str
    members: tuple["Node", ...] = ()
    text: str = ""
    """A WORD is analysed as documents are. A TERM, written in quotes, is already a stem."""
    width: int = 0
    weights: tuple[float, ...] = ()
    field: str = ""
    """As in `a.title`: count in this field."""
    context: str = ""
    """As in `a.(title)`: count in this field, and smooth by its statistics."""

    def __str__(self) -> str:
        suffix = (f".{self.field}" if self.field else "") + (f".({self.context})" if self.context else "")
        if self.kind in (WORD, TERM):
            return (self.text if self.kind == WORD else f'"{self.text}"') + suffix
        members = [str(member) for member in self.members]
        if self.kind == WEIGHT:
            members = [f"{weight:.6g} {member}" for weight, member in zip(self.weights, members, strict=True)]
        name = "1" if (self.kind, self.width) == (ORDERED, 1) else f"{self.kind}{self.width or ''}"
        return " ".join([f"#{name}(", *members, ")"]) + suffix


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr")


def _fault(cause: str, text: str, position: int) -> InputError:
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    place = f"line {line}, column {column}" if line > 1 else f"column {column}"
    near = (
        f", near '{shorten(' '.join(text[position : position + 40].split()), 30)}'" if text[position:] else ""
    )
    return InputError(f"{place} of the query{near}: {cause}")


def _check_size(text: str) -> None:
    openings = []
    for bracket in re.finditer(r'"[^"]*"|[()]', text):
        if bracket[0] == "(":
            openings.append(bracket.start())
        elif bracket[0] == ")":
            del openings[-1:]
        if len(openings) > MAX_NESTING:
            raise _fault(f"it nests deeper than the limit of {MAX_NESTING}", text, bracket.start())
    if len(re.findall(r"[^\s()]+", text)) > MAX_NODES:
        raise InputError(f"the query has more than the limit of {MAX_NODES:,} words and operators")
    if openings:
        raise _fault("this bracket is never closed", text, openings[-1])


def _operator(token: Any, text: str) -> Node:
    name = token[1:].lower()
    if window := re.fullmatch(r"(od|uw|)([0-9]{0,9})", name):
        width = int(window[2] or MAX_WIDTH)
        if not name or not 1 <= width <= MAX_WIDTH:
            raise _fault(f"a window's width must be from 1 to {MAX_WIDTH:,}", text, token.start_pos)
        return Node(window[1] or ORDERED, width=width)
    if name not in (known := (COMBINE, WEIGHT, OR, ALL, ANY)):
        names = [f"#{one}" for one in (*known, "1", "odN", "uwN")]
        raise _fault(unknown("operator", token, names).cause, text, token.start_pos)
    return Node(name)


def _weight(tree: Any, text: str) -> float:
    token = tree.children[0]
    try:
        if math.isfinite(weight := float(token)) and abs(weight) < 1e100:
            return weight
    except ValueError:
        pass
    raise _fault("#weight needs a number before each member", text, token.start_pos)


def _node(tree: Any, text: str) -> Node:
    head, *rest = tree.children
    members = [child for child in rest if not hasattr(child, "type")]
    marks: Any = {child.type.lower(): child.strip(".()").lower() for child in rest if hasattr(child, "type")}
    if head.type != "OPERATOR":
        return Node(WORD if head.type == "WORD" else TERM, text=head.strip('"'))._replace(**marks)
    node = _operator(head, text)._replace(**marks)
    if node.kind == WEIGHT:
        node = node._replace(weights=tuple(_weight(one, text) for one in members[::2]))
        if len(members) % 2:
            raise _fault("this weight has nothing after it", text, members[-1].children[0].start_pos)
        members = members[1::2]
    node = node._replace(members=tuple(_node(member, text) for member in members))
    for member, written in zip(node.members, members, strict=True):
        if node.kind in COUNTED and member.kind not in COUNTED:
            raise _fault(f"#{member.kind} cannot stand inside {head}", text, written.children[0].start_pos)
    return node


@lru_cache(maxsize=4096)
def parse_query(text: str) -> Node:
    """Several nodes at the top are combined, so plain words are a query too."""
    from lark import UnexpectedInput

    _check_size(text)
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        at_end = getattr(getattr(error, "token", None), "type", "") == "$END"
        cause = "the query ends too soon" if at_end else "this cannot stand here"
        raise _fault(cause, text, len(text) if at_end else error.pos_in_stream or 0) from None
    nodes = tuple(_node(child, text) for child in tree.children)
    return nodes[0] if len(nodes) == 1 else Node(COMBINE, nodes)
