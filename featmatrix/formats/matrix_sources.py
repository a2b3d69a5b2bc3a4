"""Where a matrix can come from: Parquet, delimited text, LETOR, a frame, or dicts."""

import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from featmatrix.errors import InputError, notice, shorten, some
from featmatrix.formats import tables
from featmatrix.formats.columns import string_parts, strings, take, to_arrow, to_numpy, whole
from featmatrix.formats.files import STANDARD_INPUT, PathLike, open_bytes, plain_name, read_blocks
from featmatrix.formats.matrix import COLUMNS_KEY, FIXED_COLUMNS, NOTES_KEY, Matrix, Notes
from featmatrix.formats.matrix_rows import Rows, assemble
from featmatrix.formats.pairs import Piece
from featmatrix.workers import IN_THIS_THREAD, Workers

_WANTED = {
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


def read_source(source: tables.Source, features: Sequence[str] | None) -> Matrix:
    if isinstance(source, Matrix):
        return source.with_features(_chosen(source.names, features, "the matrix"))
    if not tables.is_path(source):
        return assemble(_frame_rows(source, features))
    if str(source) == STANDARD_INPUT or (Path(source).exists() and Path(source).is_fifo()):
        raise InputError("a matrix is read more than once, so it must be a file and not a pipe", source)
    if is_parquet(source):
        return assemble(_parquet_rows(source, features))
    return assemble(_letor_rows(source, features) if is_letor(source) else _delimited_rows(source, features))


def is_parquet(path: PathLike) -> bool:
    with open_bytes(path) as stream:
        return stream.read(4) == b"PAR1" or plain_name(path).lower().endswith(".parquet")


def is_letor(path: PathLike) -> bool:
    """Whether the first line that is not a comment starts with a label and a `key:`."""
    first = re.search(rb"(?m)^[ \t]*[^#\s].*", next(read_blocks(path, 1 << 20), b"").replace(b"\r", b"\n"))
    return (
        first is not None
        and re.match(rb"\s*[^\s,;]+[ \t]+(qid:|\d+:[-+.\d]+\s)", first[0] + b" ") is not None
    )


def _chosen(names: list[str], features: Sequence[str] | None, origin: PathLike) -> list[str]:
    if missing := [name for name in features or () if name not in names]:
        raise InputError(f"there is no column for {some(missing, 10)}; there are {some(names, 10)}", origin)
    return names if features is None else list(features)


def _letor_rows(path: PathLike, features: Sequence[str] | None) -> Rows:
    from featmatrix.formats.letor import read_letor

    found, titles = read_letor(path)
    place = {titles.get(id_, str(id_)): at for at, id_ in enumerate(found.ids.tolist())}
    if len(place) < len(found.ids):
        raise InputError("two features have the same name", path)
    # A sparse file leaves zeros out, and so may never mention a feature.
    omitted = [name for name in features or () if name.isdecimal() and name not in place and found.is_sparse]
    _chosen([*place, *omitted], features, path)
    names, values = list(place), found.values
    if features is not None and list(features) != names:
        names, values = list(features), np.zeros((len(features), len(found.labels)))
        for at, name in enumerate(names):
            values[at] = found.values[place[name]] if name in place else 0
    if np.isnan(found.labels).any():
        raise InputError("the label is not a number", path, int(found.lines[np.isnan(found.labels)][0]))
    columns = {"topic": found.qids} | ({} if found.docnos.null_count else {"docno": found.docnos})
    piece = Piece(columns, found.lines, str(path))
    return Rows(piece, names, values, found.labels, found.judged, docnos_are_guesses=not found.is_keyed)


def _parquet_rows(path: PathLike, features: Sequence[str] | None) -> Rows:
    try:
        with Path(path).open("rb") as file:
            parquet = pq.ParquetFile(file, page_checksum_verification=True)
            metadata = parquet.metadata.metadata or {}
            attrs = json.loads(metadata.get(NOTES_KEY.encode(), b"{}"))
            rows = len(parquet.read(parquet.schema_arrow.names[-1:]))
            piece = Piece({}, np.arange(rows), str(path), is_file=False)

            def read(names: list[str]) -> list[pa.ChunkedArray]:
                table = parquet.read(names)
                table.validate(full=True)
                if not len(table) == rows == parquet.metadata.num_rows:
                    raise OSError("its columns differ in length")
                return [table.column(name) for name in names]

            notes = Notes.decode(attrs if isinstance(attrs, dict) else {}, str(path))
            if not _is_footer_whole(parquet, notes):
                raise InputError("this matrix is damaged (its metadata): build it again", path)
            return _table_rows(parquet.schema_arrow.names, read, piece, features, notes)
    except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError, KeyError) as error:
        cause = shorten(" ".join(str(error).split()), 120)
        raise InputError(f"this matrix is damaged ({cause}): build it again", path) from None


def _is_footer_whole(parquet: pq.ParquetFile, notes: Notes | None) -> bool:
    """Parquet's checksums leave out the footer. Only a file that no other tool has saved again can be checked."""
    metadata, names = parquet.metadata.metadata or {}, parquet.schema_arrow.names
    if b"ARROW:schema" in metadata or re.match("(?!parquet-cpp)[A-Za-z]", parquet.metadata.created_by or ""):
        return True
    if written := metadata.get(COLUMNS_KEY.encode()):
        return notes is not None and json.loads(written) == names
    return notes is not None or (*names[:2], *names[-2:]) != FIXED_COLUMNS


def _frame_rows(source: Any, features: Sequence[str] | None) -> Rows:
    import pandas as pd

    if not tables.is_frame(source) and not isinstance(source, Iterable):
        raise InputError("expected a path, a pandas frame, or an iterable of dicts", "the matrix")
    frame = source if tables.is_frame(source) else pd.DataFrame(source)
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    series = {str(name): frame.iloc[:, at] for at, name in enumerate(frame.columns)}
    header = [str(name) for name in frame.columns]
    if "features" in series and len(frame) and np.ndim(series["features"].iloc[0]) == 1:  # PyTerrier's
        try:
            stacked = np.stack(series["features"].to_list()).astype(np.float64)
        except ValueError:
            raise InputError(
                "the arrays in 'features' must hold numbers, as many in each", "the matrix"
            ) from None
        unpacked = {str(at + 1): pd.Series(column) for at, column in enumerate(stacked.T)}
        series, header = series | unpacked, [*(name for name in header if name != "features"), *unpacked]

    def column(name: str) -> pa.Array:
        cells = series[name]
        if cells.dtype.kind in "fb":
            return to_arrow(cells.to_numpy(np.float64, na_value=np.nan))
        is_plain_integer = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu"
        return to_arrow(cells.to_numpy()) if is_plain_integer else tables.text_column(cells)

    piece = Piece({}, np.arange(len(frame)), "the matrix", is_file=False)
    notes = Notes.decode(frame.attrs, "the matrix")
    return _table_rows(header, lambda names: [column(name) for name in names], piece, features, notes)


def _delimited_rows(path: PathLike, features: Sequence[str] | None) -> Rows:
    from pyarrow import csv

    data = b"".join(read_blocks(path))
    head = data[: 1 << 20].decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    header = tables.find_header(head, _WANTED, ("docno", "judged")) or tables.find_header(
        head, _WANTED, ("label", "judged")
    )
    if header is None:
        forms = (
            "Parquet, LETOR ('label qid:7 1:0.5 …'), or CSV with the columns qid, docno, features and label"
        )
        raise InputError(f"this is not a matrix, which is {forms}", path)
    names = tables.split_line(head[header.line - 1], header.delimiter)
    keys = [str(at) for at in range(len(names))]
    misfits: list[Any] = []
    blanks: list[Any] = []

    def on_misfit(row: Any) -> str:
        (misfits if row.text.strip(f" \t{header.delimiter}") else blanks).append(row)
        return "error" if misfits else "skip"

    try:
        table = csv.read_csv(
            io.BytesIO(data),
            csv.ReadOptions(use_threads=False, skip_rows=header.line, column_names=keys, block_size=1 << 24),
            csv.ParseOptions(
                delimiter=header.delimiter, ignore_empty_lines=False, invalid_row_handler=on_misfit
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        for row in misfits:
            cause = f"this row has {row.actual_columns} cells, and the header has {len(names)}"
            raise InputError(cause, path, row.number) from None
        raise InputError(f"this is not delimited text ({shorten(str(error))})", path) from None
    columns = [whole(pc.utf8_trim_whitespace(column)) for column in table.columns]
    is_filled = np.zeros(len(table), bool)
    for cells in columns:
        is_filled |= np.diff(string_parts(cells)[1]) > 0
    filled = np.flatnonzero(is_filled)
    if len(filled) < len(table):
        columns = [take(cells, filled) for cells in columns]
    for role in ("topic", "docno"):
        if (at := header.places.get(role)) is not None:  # Undo what kept it from being a formula.
            columns[at] = pc.replace_substring_regex(columns[at], r"^'([=+\-@])", r"\1")
    lines = np.setdiff1d(
        np.arange(len(table) + len(blanks)) + header.line + 1, [row.number for row in blanks]
    )
    piece = Piece({}, lines[filled], str(path), delimiter=header.delimiter)
    return _table_rows(
        names, lambda some: [columns[names.index(name)] for name in some], piece, features, None
    )


def _table_rows(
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
        for role, at in tables.require_columns(header, _WANTED, piece.origin, _OPTIONAL).items()
    }
    if not len(piece.lines) and notes is None:
        raise InputError("there are no rows", piece.origin)
    fixed = dict(zip(roles, map(whole, read(list(roles.values()))), strict=True))
    others = [name for name in header if name not in roles.values()]

    def is_bookkeeping(name: str) -> bool:
        is_built = notes is not None and name in notes.recipe.get("directions", ())
        return not is_built and _BOOKKEEPING.fullmatch(name) is not None

    wanted = _chosen(others, features, piece.origin)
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
        what = name if name in _WANTED else "value of " + re.sub("[{}]", "", shorten(name))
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
