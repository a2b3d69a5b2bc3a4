"""Counting terms and windows of terms in a scope's documents."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from featmatrix.arrays import Longs, group_of, joined_offsets, offsets_of, take_groups
from featmatrix.index.scope import Postings, Scope, postings_of
from featmatrix.retrieval import loops

ORDERED, UNORDERED, ALL, ANY = "od", "uw", "band", "syn"
_KINDS = {ORDERED: loops.ORDERED, UNORDERED: loops.UNORDERED, ALL: loops.SAME_DOCUMENT}


class Term(NamedTuple):
    id: int
    field: str


class Window(NamedTuple):
    kind: str
    width: int
    members: tuple["Unit", ...]
    steps: tuple[int, ...]
    """For each member, one more than the number of stop words that stood before it."""


Unit: TypeAlias = Term | Window
"""Anything that can be counted in a document."""


class _Extents(NamedTuple):
    """Where each of some units matches, as the keys of its first and last tokens."""

    offsets: Longs
    begins: Longs
    ends: Longs

    @classmethod
    def joined(cls, pieces: Sequence["_Extents"]) -> "_Extents":
        if len(pieces) == 1:
            return pieces[0]
        begins = np.concatenate([piece.begins for piece in pieces])
        are_tokens = all(piece.begins is piece.ends for piece in pieces)
        ends = begins if are_tokens else np.concatenate([piece.ends for piece in pieces])
        return cls(joined_offsets(piece.offsets for piece in pieces), begins, ends)


class _Level:
    """Windows whose members are all found before them."""

    def __init__(self, windows: Sequence[Window], numbers: dict[Unit, int]):
        self.are_synonyms = windows[0].kind == ANY
        self.offsets = offsets_of([len(window.members) for window in windows])
        self.members = np.array([numbers[member] for window in windows for member in window.members])
        self.kinds, self.widths = np.array([(_KINDS.get(one.kind, 0), one.width) for one in windows]).T.copy()
        self.steps = np.array([step for window in windows for step in window.steps], np.int64)

    def find(self, known: _Extents) -> _Extents:
        return self._pool(known) if self.are_synonyms else self._match(known)

    def _match(self, known: _Extents) -> _Extents:
        cursors, limits = known.offsets[self.members], known.offsets[self.members + 1]
        most = int(np.minimum.reduceat(limits - cursors, self.offsets[:-1]).sum())
        found = _Extents(np.zeros_like(self.offsets), np.empty(most, np.int64), np.empty(most, np.int64))
        members = self.offsets, cursors, limits, self.steps, known.begins, known.ends
        written = loops.match_windows(self.kinds, self.widths, *members, *found)
        return _Extents(found.offsets, found.begins[:written], found.ends[:written])

    def _pool(self, known: _Extents) -> _Extents:
        """Synonyms' matches as one list; where several start together, the shortest."""
        offsets, rows = take_groups(known.offsets, self.members)
        owners = group_of(offsets[self.offsets])
        rows = rows[np.lexsort((known.ends[rows], known.begins[rows], owners))]
        kept = np.flatnonzero(np.diff(known.begins[rows], prepend=-1) | np.diff(owners, prepend=-1))
        return _Extents(
            np.searchsorted(kept, offsets[self.offsets]), known.begins[rows[kept]], known.ends[rows[kept]]
        )


def _heights(units: Sequence[Unit], heights: dict[Unit, int]) -> int:
    for unit in units:
        if unit not in heights:
            heights[unit] = 0 if isinstance(unit, Term) else 1 + _heights(unit.members, heights)
    return max(heights[unit] for unit in units)


class WindowCounter:
    """Counts the same windows in one scope after another: first their terms, then level by level."""

    def __init__(self, windows: Sequence[Window]):
        self.windows, heights = list(windows), dict[Unit, int]()
        _heights(windows, heights)
        terms, levels = dict[str, list[Term]](), dict[tuple[int, bool], list[Window]]()
        for unit, height in heights.items():
            if isinstance(unit, Term):
                terms.setdefault(unit.field, []).append(unit)
            else:
                levels.setdefault((height, unit.kind == ANY), []).append(unit)
        ordered = [levels[key] for key in sorted(levels)]
        numbers = {unit: number for number, unit in enumerate(chain[Unit](*terms.values(), *ordered))}
        self._terms = {field: np.array([term.id for term in own]) for field, own in terms.items()}
        self._levels = [_Level(level, numbers) for level in ordered]
        self._wanted = None if ordered[-1] == self.windows else np.array([numbers[one] for one in windows])

    def count(self, scope: Scope) -> Postings:
        """The scope keeps the last answer, since windows are counted for their statistics and again to score."""
        return scope.last("windows", self.windows, lambda: self._count(scope))

    def _count(self, scope: Scope) -> Postings:
        positions = (scope.positions(ids, field) for field, ids in self._terms.items())
        found = [_Extents(offsets, keys, keys) for offsets, keys in positions]
        for level in self._levels:
            known = _Extents.joined(found)
            found = [known, level.find(known)]
        if self._wanted is None:
            return postings_of(found[-1].offsets, found[-1].begins)
        every = _Extents.joined(found)
        offsets, rows = take_groups(every.offsets, self._wanted)
        return postings_of(offsets, every.begins[rows])
