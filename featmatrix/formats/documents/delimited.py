"""Collections in CSV and TSV, with or without a header."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse, islice, pairwise
from typing import IO

import numpy as np
import pyarrow.compute as pc

from featmatrix.arrays import offsets_of, ranges
from featmatrix.errors import InputError
from featmatrix.formats.columns import strings, strings_from
from featmatrix.formats.documents.batch import BODY, DOCNO, TITLE, URL, Batch, Spans
from featmatrix.formats.documents.registry import LINE_END, Claim, Origin, collection_format
from featmatrix.formats.documents.tabular import (
    ROWS_A_BATCH,
    names_documents,
    required_roles,
    roles_of,
    table_batch,
)
from featmatrix.formats.files import MAX_RECORD_BYTES, utf8_blocks
from featmatrix.formats.tables import DELIMITERS, HEADER_WITHIN, Header, Rows, fitting, split_line

_COLUMN_NAME = re.compile(r"[^\W\d][\w.-]{0,30}( [\w.-]{1,30}){0,2}|")
_HAS_DIGIT = re.compile(r"\d")
_NO_TEXT = re.compile(r"([^\s,;]+[\t,;]){1,3}(Q0\t.*|-?[\d.]+(e-?\d+)?\s*)")


def _first_lines(origin: Origin) -> list[tuple[int, str]]:
    lines = enumerate(origin.head.split("\n", HEADER_WITHIN)[:HEADER_WITHIN], 1)
    return [(number, line) for number, line in lines if line.strip('\t\r ,;"')]


def _may_be_header(cells: list[str]) -> bool:
    return not _HAS_DIGIT.search(cells[0]) and all(map(_COLUMN_NAME.fullmatch, cells))


def _header(origin: Origin) -> Header | None:
    """The row that names the columns. A spreadsheet may have a title and empty rows above it."""
    lines, partial = _first_lines(origin)[:10], None
    for place, (number, line) in enumerate(lines):
        # Where there are tabs, commas are only text.
        for delimiter in "\t" if "\t" in line.strip() else filter(line.__contains__, DELIMITERS):
            names = split_line(line, delimiter)
            if len(names) < 2 or line.lstrip().startswith(("{", "[", "<")):
                continue
            roles, header = roles_of(names, origin.options), Header(delimiter, number, {}, names)
            if names_documents(roles) and not names[0][:1].isdigit():
                return header
            if place == 0 and _may_be_header(names):
                ids = [below.partition(delimiter)[0] for _, below in lines[1:] if delimiter in below]
                if (
                    roles
                    or origin.name.lower().endswith(".csv")
                    or (ids and all(map(_HAS_DIGIT.search, ids)))
                ):
                    partial = partial or header
    return partial


def _implied_header(origin: Origin) -> Header:
    """With no header, two columns can only be the id and the text."""
    for number, line in _first_lines(origin)[:1]:
        for delimiter in ",;":
            cells = split_line(line, delimiter)
            if len(cells) == 2 and " " not in cells[0] and not _may_be_header(cells):
                return Header(delimiter, number - 1, {}, ["id", "text"])
    cause = (
        "expected a header that names the columns, such as id,title,text, or just two columns: id and text"
    )
    raise InputError(cause, origin.path)


def _holds_numbers(origin: Origin) -> bool:
    """Whether the rows are those of a run, qrels or priors."""
    lines = [line for _, line in _first_lines(origin)]
    return len(lines) > 1 and all(map(_NO_TEXT.fullmatch, lines[:-1]))


def _claim_csv(origin: Origin) -> Claim:
    name = origin.name.lower()
    header = None if name.endswith((".md", ".rst")) else _header(origin)
    if header and names_documents(roles_of(header.names, origin.options)):
        return Claim.SURE
    is_named = name.endswith(".csv") and not _has_tabs(origin) and not _holds_numbers(origin)
    return Claim.LIKELY if header or is_named else Claim.NONE


@collection_format("csv", _claim_csv)
def read_csv(stream: IO[bytes], origin: Origin) -> Iterator[Batch]:
    header = _header(origin) or _implied_header(origin)
    if not any(header.names[1:]):
        raise InputError("a title needs a header under it that names the columns", origin.path, header.line)
    names = [name + "_" * header.names[:place].count(name) for place, name in enumerate(header.names)]
    roles = required_roles(names, origin.options, origin.path, header.line)
    places = {name: names.index(name) for columns in roles.values() for name in columns}
    blocks = filterfalse(bytes.isspace, origin.bounded(utf8_blocks(stream, origin.path, 4 << 20)))
    lines = (line.decode(errors="replace") for block in blocks for line in block.splitlines(keepends=True))
    rows = fitting(header, _rows(islice(lines, header.line, None), header, origin.path), origin.path)
    while some_rows := [cells for _, cells in islice(rows, ROWS_A_BATCH)]:
        yield table_batch(
            {name: strings([row[at] for row in some_rows]) for name, at in places.items()}, roles
        )


def _rows(lines: Iterable[str], header: Header, path: str) -> Rows:
    """Only lines with quotes go to `csv`, which is slower, and strictly: a truncated file is refused."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    delimiter, width = header.delimiter, len(header.names)
    numbered = enumerate(pairwise(chain(lines, [""])), header.line + 1)
    for number, (line, following) in numbered:
        if line.isspace():
            continue
        row = line.rstrip("\r\n").split(delimiter) if delimiter == "\t" or '"' not in line else []
        # Tab-separated files are often written with no quoting, so there a full row's quotes are only text,
        # unless its last cell opens one and the next line is no row.
        is_full = delimiter == "\t" and len(row) == width
        if is_full and not (
            row[-1].startswith('"') and row[-1].count('"') % 2 and following.count("\t") != width - 1
        ):
            if '"' in line:
                row = list(map(_unquoted, row))
        elif '"' in line:
            continued = chain([line], (text for _, (text, _) in numbered))
            try:
                row = next(csv.reader(continued, delimiter=delimiter, strict=True, skipinitialspace=True))
            except csv.Error as error:
                raise InputError(f"the quotes of this row do not pair up ({error})", path, number) from None
        if not any(map(str.strip, row)):
            continue
        if len(row) < 2:
            raise InputError(f"this row has one cell, and the header has {width}", path, number)
        yield number, row + [""] * (width - len(row))


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _has_tabs(origin: Origin) -> bool:
    lines = [line for _, line in _first_lines(origin)]
    return bool(lines) and all(re.match(r"\S+\t", line) for line in lines[:-1] or lines)


def _claim_tsv(origin: Origin) -> Claim:
    if _holds_numbers(origin):
        return Claim.NONE
    return Claim.LIKELY if _has_tabs(origin) or origin.name.lower().endswith(".tsv") else Claim.NONE


@collection_format("tsv", _claim_tsv, boundary=LINE_END)
def read_tsv(block: bytes, origin: Origin) -> Iterator[Batch]:
    """With no header: `id, text` as in MS MARCO's passages, or `id, url, title, text` as in its documents."""
    text = np.frombuffer(block, np.uint8)
    ends = np.append(np.flatnonzero(text == ord("\n")), len(text))
    starts = np.append(0, ends[:-1] + 1)
    tabs = np.append(np.flatnonzero(text == ord("\t")), [len(text)] * 3)
    first_tab = np.searchsorted(tabs, starts)
    has_id = (tabs[first_tab] < ends) & (tabs[first_tab] > starts)
    for line in np.flatnonzero(~has_id & (ends > starts)).tolist():
        if block[starts[line] : ends[line]].strip():
            raise InputError("expected a document's id, a tab and its text", origin.path, line + 1)
    starts, ends, first_tab = starts[has_id], ends[has_id], first_tab[has_id]

    has_urls = re.match(r'\s*\S+\t"?https?://\S*\t[^\t\n]*\t', origin.head)
    roles = [DOCNO, URL, TITLE, BODY] if has_urls else [DOCNO, BODY]
    cell_ends = [*(np.minimum(tabs[first_tab + i], ends) for i in range(len(roles) - 1)), ends]
    cell_starts = [starts, *(np.minimum(end + 1, ends) for end in cell_ends[:-1])]
    cells = dict(zip(roles, zip(cell_starts, cell_ends, strict=True), strict=True))
    columns = {
        role: pc.ascii_trim(strings_from(text[ranges(start, end - start)], offsets_of(end - start)), '" ')
        for role, (start, end) in cells.items()
        if role in (DOCNO, URL)
    }
    rows = np.arange(len(starts))
    yield Batch(columns, {role: Spans(text, *cell, rows) for role, cell in cells.items() if role != DOCNO})
