"""Which of a table's columns are a matrix's ids, label and features, and their cells as numbers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.errors import InputError, notice, shorten, some
from featmatrix.formats import tables
from featmatrix.formats.columns import strings, take, to_numpy, whole
from featmatrix.formats.files import PathLike
from featmatrix.formats.matrix import Notes
from featmatrix.formats.matrix_rows import Rows
from featmatrix.formats.pairs import Piece
from featmatrix.workers import IN_THIS_THREAD, Workers

FIXED_NAMES = {
    "topic": tables.TOPIC_NAMES,
    "docno": tables.DOCNO_NAMES,
    "label": ("label", "relevance", "rel", "grade", "target", "y"),
    "judged": ("judged",),
}
_OPTIONAL = ("docno", "label", "judged")
_BOOKKEEPING = re.compile(
    r"(?i)|(doc|query)_?id|rank|iteration|index|level_0|Unnamed: \d+|__index_level_\d+__|relevance|rel|grade"
)
"""Numbers that pandas and PyTerrier add to a frame, and second copies of the ids or the label."""
_MISSING = r"(?i)^(|na|n/a|#n/a|null|none|\?)$"
_NUMBER = r"^[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?$"
_CELLS_AT_ONCE = 1 << 24


def chosen_columns(names: list[str], features: Sequence[str] | None, origin: PathLike) -> list[str]:
    if missing := [name for name in features or () if name not in names]:
        raise InputError(f"there is no column for {some(missing, 10)}; there are {some(names, 10)}", origin)
    return names if features is None else list(features)


def table_rows(
    header: list[str],
    read: Callable[[list[str]], Sequence[pa.Array | pa.ChunkedArray]],
    piece: Piece,
    features: Sequence[str] | None,
    notes: Notes | None,
) -> Rows:
    if len(set(header) - {""}) < len(header) - header.count(""):
        twice = next(name for name in header if name and header.count(name) > 1)
        raise InputError(f"two columns are named '{shorten(twice)}'", piece.origin)
    roles = {
        role: header[at]
        for role, at in tables.require_columns(header, FIXED_NAMES, piece.origin, _OPTIONAL).items()
    }
    if not len(piece.lines) and notes is None:
        raise InputError("there are no rows", piece.origin)
    fixed = dict(zip(roles, map(whole, read(list(roles.values()))), strict=True))
    others = [name for name in header if name not in roles.values()]

    def is_bookkeeping(name: str) -> bool:
        is_built = notes is not None and name in notes.recipe.get("directions", ())
        return not is_built and _BOOKKEEPING.fullmatch(name) is not None

    wanted = chosen_columns(others, features, piece.origin)
    wanted = [name for name in wanted if features is not None or not is_bookkeeping(name)]

    names: list[str] = []
    values = np.empty((len(wanted), len(piece.lines)))
    workers = Workers() if values.size > _CELLS_AT_ONCE else IN_THIS_THREAD
    step = max(4, _CELLS_AT_ONCE // max(len(piece.lines), 1))
    for group in (wanted[start : start + step] for start in range(0, len(wanted), step)):
        columns = [
            one
            for one in zip(group, read(group), strict=True)
            if features is not None or not _is_text(one[1])
        ]
        copies = [(cells, name, piece, values[at]) for at, (name, cells) in enumerate(columns, len(names))]
        list(workers.map(lambda copy: _copy_numbers(*copy), copies))
        names += [name for name, _ in columns]
    if features is None and (skipped := [name for name in others if name and name not in {*names, "query"}]):
        notice(f"Columns of {piece.origin} that are not taken as features: {some(skipped, 10)}.")
    labels, judged = np.full(len(piece.lines), np.nan), np.ones(len(piece.lines))
    for role, numbers in (("label", labels), ("judged", judged)):
        if role in fixed:
            _copy_numbers(fixed[role], role, piece, numbers)
    ids: dict[str, pa.Array] = {role: _ids(fixed[role]) for role in ("topic", "docno") if role in fixed}
    return Rows(replace(piece, columns=ids), names, values[: len(names)], labels, judged > 0, notes)


def _is_number_type(kind: pa.DataType) -> bool:
    checks = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(check(kind) for check in checks)


def _is_text(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Whether under half of the cells are numbers. A slip in a column of numbers is refused instead."""
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return not _is_number_type(cells.type)
    first = whole(cells[:1000])
    is_given = ~to_numpy(pc.match_substring_regex(first, _MISSING)) & to_numpy(first.is_valid())
    is_number = to_numpy(pc.match_substring_regex(first, f"(?i){_NUMBER}|^(nan|true|false)$"))
    return bool(2 * is_number.sum() < is_given.sum())


def _copy_numbers(cells: pa.Array | pa.ChunkedArray, name: str, piece: Piece, out: Any) -> None:
    if not _is_number_type(cells.type):
        cells = _ids(cells)
    try:
        cells = cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        for pattern, number in (("(?i)^(true|yes)$", "1"), ("(?i)^(false|no)$", "0")):
            cells = pc.replace_substring_regex(cells, pattern, number)
        given = np.flatnonzero(~to_numpy(pc.match_substring_regex(cells, f"{_MISSING}|^nan$")))
        what = name if name in FIXED_NAMES else "value of " + re.sub("[{}]", "", shorten(name))
        out[:] = np.nan
        out[given] = replace(piece, columns={what: take(cells, given)}, lines=piece.lines[given]).numbers(
            what
        )
        return
    start = 0
    for chunk in cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]:
        out[start : start + len(chunk)] = to_numpy(chunk, np.nan)
        start += len(chunk)


def _ids(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    if pa.types.is_floating(cells.type):
        return strings([tables.cell_text(value) for value in cells.to_pylist()])
    texts = whole(cells).cast(pa.large_string())
    return pc.coalesce(texts, strings([""])[0]) if texts.null_count else texts
