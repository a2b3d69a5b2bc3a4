"""Named columns from frames, dicts and delimited text as spreadsheets save it; and CSV that stays text."""

import csv
import numbers
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeAlias, TypeGuard

import numpy as np
import pyarrow as pa

from featmatrix.errors import InputError, some
from featmatrix.formats.columns import strings, to_arrow, whole
from featmatrix.formats.files import MAX_RECORD_BYTES, PathLike

Source: TypeAlias = Any
"""A path, a pandas frame, an iterable of dicts or named tuples, or the value itself."""

Wanted: TypeAlias = Mapping[str, Sequence[str]]
"""For each of our columns, the names that people give it, the likeliest first."""

TOPIC_NAMES = ("qid", "query_id", "q_id", "topic_id", "topic", "topic_number", "query_number", "query")
DOCNO_NAMES = ("docno", "doc_id", "corpus_id", "document_id", "pid", "passage_id", "doc", "document", "url")

DELIMITERS = ("\t", ";", ",", "|")
HEADER_WITHIN = 50
"""A header is looked for in so many lines."""


def is_path(source: Source) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike)


def is_frame(source: Source) -> bool:
    return hasattr(source, "columns") and hasattr(source, "iloc")


def is_row(item: object) -> bool:
    """Whether an item of a list is one row of a source, and not a source itself."""
    is_flat_dict = isinstance(item, Mapping) and not any(isinstance(one, Mapping) for one in item.values())
    return is_flat_dict or hasattr(item, "_asdict")


def source_name(source: Source, what: str) -> str:
    """What a message calls the source: its path, or else `what` it is."""
    return str(source) if is_path(source) else what


def folded(name: object) -> str:
    """`Query ID`, `query_id` and `query-id` are one name."""
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def find_columns(header: Iterable[object], wanted: Wanted) -> dict[str, int]:
    """The place of each wanted column that the header has, whatever its letter case and punctuation."""
    places = {folded(name): place for place, name in reversed(list(enumerate(header)))}
    found: dict[str, int] = {}
    for column, names in wanted.items():
        free = (places.get(folded(name)) for name in names)
        place = next((one for one in free if one is not None and one not in found.values()), None)
        if place is not None:
            found[column] = place
    return found


def require_columns(
    header: Sequence[object], wanted: Wanted, origin: PathLike, optional: Iterable[str] = ()
) -> dict[str, int]:
    """`find_columns`, naming a column that is missing."""
    found = find_columns(header, wanted)
    for column in wanted:
        if column not in found and column not in optional:
            names = " or ".join(f"'{name}'" for name in wanted[column][:3])
            raise InputError(f"no column is named {names}; there are {some(header, 12) or 'none'}", origin)
    return found


def with_index_columns(frame: Source) -> Source:
    """A frame's named index holds columns too."""
    is_named = any(frame.index.names) and not set(frame.index.names) & set(frame.columns)
    return frame.reset_index() if is_named else frame


def frame_columns(source: Source, wanted: Wanted, what: str, optional: Iterable[str] = ()) -> dict[str, Any]:
    """The wanted columns of a frame (as series), or of an iterable of dicts or named tuples (as lists)."""
    if is_frame(source):
        source = with_index_columns(source)
        places = require_columns(list(source.columns), wanted, what, optional)
        return {column: source.iloc[:, place] for column, place in places.items()}
    refusal = InputError("expected a path, a pandas frame, or an iterable of dicts or named tuples", what)
    if not isinstance(source, Iterable):
        raise refusal
    rows = [row._asdict() if hasattr(row, "_asdict") else row for row in source]
    if not all(isinstance(row, Mapping) for row in rows):
        raise refusal
    if not rows:
        return {column: [] for column in wanted}
    keys = list(dict.fromkeys(key for row in rows for key in row))
    places = require_columns(keys, wanted, what, optional)
    return {column: [row.get(keys[place]) for row in rows] for column, place in places.items()}


def cell_text(value: object) -> str:
    """A value as text: `7.0` is `7`, as it was before a frame made it a float, and a missing one is empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, numbers.Integral | np.bool_):
        return str(int(value))
    if isinstance(value, numbers.Real):
        number = float(value)
        return "" if number != number else str(int(number)) if number.is_integer() else repr(number)
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def text_column(values: Any) -> pa.Array:
    """A series or a list as a `large_string` array of `cell_text`."""
    if hasattr(values, "iloc"):
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iu":
            return to_arrow(values.to_numpy()).cast(pa.large_string())
        if str(values.dtype) in ("str", "string"):
            return whole(pa.array(values.fillna(""))).cast(pa.large_string())
        values = values.tolist()
    return strings([cell_text(value) for value in values])


class Header(NamedTuple):
    delimiter: str
    line: int
    places: dict[str, int]
    names: list[str]


Rows: TypeAlias = Iterator[tuple[int, list[str]]]
"""The line number and the cells of each row."""


def delimited_rows(lines: Iterable[str], delimiter: str, path: PathLike) -> Rows:
    """The rows that are not empty, their cells unquoted and stripped."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"this is not delimited text ({error})", path, line) from None


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line. The delimiter ` ` stands for any run of blanks."""
    if delimiter == " ":
        return line.split()
    if '"' not in line and "\r" not in line:
        cells = [cell.strip() for cell in line.split(delimiter)]
        return cells if any(cells) else []
    return next(delimited_rows([line.rstrip("\r\n").replace("\r", " ")], delimiter, ""), (1, []))[1]


def find_header(
    lines: Iterable[str], wanted: Wanted, optional: Iterable[str] = (), delimiters: Sequence[str] = DELIMITERS
) -> Header | None:
    """The first line that names the wanted columns. Whatever stands above it is a title."""
    needed = set(wanted) - set(optional)
    for number, line in enumerate(islice(lines, HEADER_WITHIN), 1):
        for delimiter in delimiters:
            names = split_line(line[:10_000], delimiter) if delimiter in line else []
            places = find_columns(names, wanted) if len(names) >= len(needed) else {}
            if needed <= set(places):
                return Header(delimiter, number, places, names)
    return None


def rows_under(header: Header, lines: Iterable[str], path: PathLike) -> Rows:
    below = ("\n" if number <= header.line else line for number, line in enumerate(lines, 1))
    return fitting(header, delimited_rows(below, header.delimiter, path), path)


def fitting(header: Header, rows: Rows, path: PathLike) -> Rows:
    """The rows without repeats of their header. One with cells beyond the header's is refused."""
    for line, cells in rows:
        if any(cells[len(header.names) :]):
            cause = f"this row has {len(cells)} cells, and the header has {len(header.names)}"
            raise InputError(f"{cause}; put a cell that holds {header.delimiter!r} in quotes", path, line)
        if cells != header.names:
            yield line, cells


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula, behind an apostrophe. Plain numbers are left alone."""
    is_formula = text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n"))
    return f"'{text}" if is_formula and not re.fullmatch(r"[+-]\d+(\.\d+)?", text) else text


def csv_cell(text: str, always_quote: bool = False) -> str:
    """Text as one cell of a CSV file, never a formula."""
    cell = inert(text)
    return '"' + cell.replace('"', '""') + '"' if always_quote or re.search(r'[",;\t\r\n]', cell) else cell
