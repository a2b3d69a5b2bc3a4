"""Where a matrix can come from: Parquet, delimited text, LETOR, a frame, or dicts."""

import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.errors import InputError, shorten
from featmatrix.formats import tables
from featmatrix.formats.columns import string_parts, take, to_arrow, whole
from featmatrix.formats.files import (
    STANDARD_INPUT,
    PathLike,
    open_bytes,
    plain_name,
    read_blocks,
    stamp,
    unix_lines,
)
from featmatrix.formats.matrix import COLUMNS_KEY, FIXED_COLUMNS, NOTES_KEY, Matrix, Notes
from featmatrix.formats.matrix_columns import (
    FIXED_NAMES,
    chosen_columns,
    table_rows,
)
from featmatrix.formats.matrix_rows import Rows, assemble
from featmatrix.formats.pairs import Piece
from featmatrix.formats.parquet import Parquet


def read_matrix(source: tables.Source, features: Sequence[str] | None = None) -> Matrix:
    """A Parquet, CSV or LETOR file, a frame, or a `Matrix`; with only `features`, if they are given."""
    if isinstance(source, Matrix):
        return source.with_features(chosen_columns(source.names, features, "the matrix"))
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


def _letor_rows(path: PathLike, features: Sequence[str] | None) -> Rows:
    from featmatrix.formats.letor import read_letor

    found, titles = read_letor(path)
    place = {titles.get(id_, str(id_)): at for at, id_ in enumerate(found.ids.tolist())}
    if len(place) < len(found.ids):
        raise InputError("two features have the same name", path)
    # A sparse file leaves zeros out, and so may never mention a feature.
    omitted = [name for name in features or () if name.isdecimal() and name not in place and found.is_sparse]
    chosen_columns([*place, *omitted], features, path)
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
            parquet = Parquet(file, stamp(path)[0], path, page_checksum_verification=True)
            metadata = parquet.metadata.metadata or {}
            attrs = json.loads(metadata.get(NOTES_KEY.encode(), b"{}"))
            rows = len(parquet.read(parquet.schema.names[-1:]))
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
            return table_rows(parquet.schema.names, read, piece, features, notes)
    except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError, KeyError) as error:
        cause = shorten(" ".join(str(error).split()), 120)
        raise InputError(f"this matrix is damaged ({cause}): build it again", path) from None


def _is_footer_whole(parquet: Parquet, notes: Notes | None) -> bool:
    """Parquet's checksums leave out the footer. Only a file that no other tool has saved again can be checked."""
    metadata, names = parquet.metadata.metadata or {}, parquet.schema.names
    if b"ARROW:schema" in metadata or re.match("(?!parquet-cpp)[A-Za-z]", parquet.metadata.created_by or ""):
        return True
    if written := metadata.get(COLUMNS_KEY.encode()):
        return notes is not None and json.loads(written) == names
    return notes is not None or (*names[:2], *names[-2:]) != FIXED_COLUMNS


def _frame_rows(source: Any, features: Sequence[str] | None) -> Rows:
    import pandas as pd

    if not tables.is_frame(source) and not isinstance(source, Iterable):
        raise InputError("expected a path, a pandas frame, or an iterable of dicts", "the matrix")
    frame = tables.with_index_columns(source if tables.is_frame(source) else pd.DataFrame(source))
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
    return table_rows(header, lambda names: [column(name) for name in names], piece, features, notes)


def _delimited_rows(path: PathLike, features: Sequence[str] | None) -> Rows:
    from pyarrow import csv

    data = b"".join(read_blocks(path))
    head = unix_lines(data[: 1 << 20]).decode(errors="replace").split("\n")
    header = tables.find_header(head, FIXED_NAMES, ("docno", "judged")) or tables.find_header(
        head, FIXED_NAMES, ("label", "judged")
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
    return table_rows(
        names, lambda some: [columns[names.index(name)] for name in some], piece, features, None
    )
