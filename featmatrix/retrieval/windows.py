"""Counting terms and windows of terms in a scope's documents."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from featmatrix.arrays import Longs, offsets_of, take_groups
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


class _Extents:
    """Where each unit matches, as the keys of its first and last tokens."""

    def __init__(self) -> None:
        self.begins = self.ends = np.zeros(0, np.int64)
        self.places: dict[Unit, tuple[int, int]] = {}

    def add(self, units: Sequence[Unit], offsets: Longs, begins: Longs, ends: Longs) -> None:
        bounds = (offsets + len(self.begins)).tolist()
        self.places |= zip(units, zip(bounds, bounds[1:], strict=False), strict=True)  # noqa: RUF007
        all_single = begins is ends and self.begins is self.ends
        self.begins = np.concatenate([self.begins, begins]) if len(self.begins) else begins
        self.ends = self.begins if all_single else np.concatenate([self.ends, ends])

    def match(self, windows: Sequence[Window]) -> tuple[Longs, Longs, Longs]:
        member_offsets = offsets_of([len(window.members) for window in windows])
        cursors, limits = np.array(
            [self.places[one] for window in windows for one in window.members]
        ).T.copy()
        most = int(np.minimum.reduceat(limits - cursors, member_offsets[:-1]).sum())
        offsets, begins, ends = (
            np.zeros(len(windows) + 1, np.int64),
            np.empty(most, np.int64),
            np.empty(most, np.int64),
        )
        kinds, widths = np.array([(_KINDS[window.kind], window.width) for window in windows]).T.copy()
        steps = np.array([step for window in windows for step in window.steps])
        members = (member_offsets, cursors, limits, steps, self.begins, self.ends)
        written = loops.match_windows(kinds, widths, *members, offsets, begins, ends)
        return offsets, begins[:written], ends[:written]

    def pool(self, window: Window) -> tuple[Longs, Longs]:
        """Synonyms' matches as one list; where several start together, the shortest."""
        rows = np.concatenate([np.arange(*self.places[member]) for member in window.members])
        rows = rows[np.lexsort((self.ends[rows], self.begins[rows]))]
        rows = rows[np.diff(self.begins[rows], prepend=-1) != 0]
        return self.begins[rows], self.ends[rows]


def _heights(units: Sequence[Unit], heights: dict[Unit, int]) -> int:
    for unit in units:
        if unit not in heights:
            heights[unit] = 0 if isinstance(unit, Term) else 1 + _heights(unit.members, heights)
    return max(heights[unit] for unit in units)


def _count_windows(scope: Scope, windows: Sequence[Unit]) -> Postings:
    heights: dict[Unit, int] = {}
    tallest, extents = _heights(windows, heights), _Extents()
    terms = [unit for unit in heights if isinstance(unit, Term)]
    for field in dict.fromkeys(term.field for term in terms):
        own = [term for term in terms if term.field == field]
        offsets, keys = scope.positions(np.array([term.id for term in own]), field)
        extents.add(own, offsets, keys, keys)
    for height in range(1, tallest + 1):
        level = [unit for unit, own in heights.items() if own == height and isinstance(unit, Window)]
        if synonyms := [window for window in level if window.kind == ANY]:
            begins, ends = zip(*map(extents.pool, synonyms), strict=True)
            extents.add(
                synonyms, offsets_of(list(map(len, begins))), np.concatenate(begins), np.concatenate(ends)
            )
        if others := [window for window in level if window.kind != ANY]:
            matches = extents.match(others)
            if others == list(windows):  # The usual case, which needs no copy of the terms' positions.
                return postings_of(*matches[:2])
            extents.add(others, *matches)
    places = [extents.places[window] for window in windows]
    keys = np.concatenate([extents.begins[start:end] for start, end in places])
    return postings_of(offsets_of([end - start for start, end in places]), keys)


def count(scope: Scope, units: Sequence[int] | Sequence[Window], field: str | None = None) -> Postings:
    """The postings of distinct term ids in a field or, with no field, of distinct windows.

    The scope keeps the last answer, since scorers of the same topics ask for the same units.
    """
    last = scope.remember(("counted", field), list)
    if not last or not all(unit in last[0] for unit in units):
        last.clear()
        postings = scope.postings(np.array(units), field) if field else _count_windows(scope, units)  # type: ignore[arg-type]
        last += [{unit: row for row, unit in enumerate(units)}, postings]
    rows, postings = last
    if list(rows) == list(units):
        return postings  # type: ignore[no-any-return]
    offsets, kept = take_groups(postings.offsets, np.array([rows[unit] for unit in units]))
    return Postings(offsets, postings.documents[kept], postings.counts[kept])
