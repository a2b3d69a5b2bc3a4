"""Collections with one document a row: JSON Lines, TSV, CSV, Parquet, and ir_datasets' records."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import offsets_of, ranges
from featmatrix.errors import InputError, some
from featmatrix.formats.columns import strings, strings_from, whole
from featmatrix.formats.documents.batch import BODY, DATE, DOCNO, MAX_DOCUMENT_BYTES, TITLE, URL, Batch, Spans
from featmatrix.formats.documents.registry import Claim, Origin, ReadOptions, collection_format
from featmatrix.formats.files import utf8_blocks
from featmatrix.formats.tables import cell_text

_NAMES = {
    DOCNO: ["docno", "docid", "id", "documentid", "pid", "passageid", "corpusid", "corduid", "url"],
    TITLE: ["title", "headline"],
    BODY: ["abstract", "text", "contents", "content", "body", "passage"],
    URL: ["url", "uri"],
    DATE: ["date", "timestamp", "published", "publisheddate", "publishtime", "pubdate"],
}
_FLAGS = {DOCNO: "--id-column", BODY: "--text-column"}
_LINE = re.compile(rb"\n")
_ROWS_A_BATCH = 8192

Roles = dict[str, list[str]]
"""For each role or extra field, the columns that hold it."""


@lru_cache(maxsize=4096)
def _key(column: str) -> str:
    return re.sub(r"[\s_-]", "", column).casefold()


def roles_of(columns: Iterable[str], options: ReadOptions) -> Roles:
    by_key: dict[str, list[str]] = {}
    for column in columns:
        by_key.setdefault(_key(column), []).append(column)
    named = {role: [name for one, name in options.columns if one == role] for role, _ in options.columns}
    roles = {}
    for role, names in ({name: [name] for name in options.extra_fields} | _NAMES | named).items():
        found = [by_key[_key(name)] for name in names if _key(name) in by_key]
        if found:
            roles[role] = [
                column for spellings in (found if role == BODY else found[:1]) for column in spellings
            ]
    return roles


def _names_documents(roles: Roles) -> bool:
    return DOCNO in roles and (BODY in roles or TITLE in roles)


def required_roles(columns: Sequence[str], options: ReadOptions, path: str, line: int | None = None) -> Roles:
    roles = roles_of(columns, options)
    for role, name in options.columns:
        if _key(name) not in map(_key, columns):
            raise InputError(f"there is no column '{name}' for the {role} among {some(columns, 12)}", path)
    for role, flag in _FLAGS.items():
        only_titles = role == BODY and TITLE in roles and sum(map(len, roles.values())) >= len(columns)
        if role not in roles and not only_titles:
            what = "id" if role == DOCNO else "text"
            cause = f"no column holds the documents' {what} among {some(columns, 12)}; name it with {flag}"
            raise InputError(cause, path, line)
    return roles


def _batch(table: Mapping[str, pa.Array], roles: Roles) -> Batch:
    def merged(names: list[str]) -> pa.Array:
        if len(names) == 1:
            return table[names[0]]
        return pc.binary_join_element_wise(*map(table.get, names), strings([" "])[0], null_handling="replace")

    by_role = {role: merged(names) for role, names in roles.items()}
    columns = {
        role: pc.ascii_trim_whitespace(by_role[role]) for role in (DOCNO, URL, DATE) if role in by_role
    }
    return Batch(columns, {role: Spans.of(one) for role, one in by_role.items() if role not in (DOCNO, DATE)})


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return " ".join(map(as_text, value)) if isinstance(value, list | tuple | np.ndarray) else cell_text(value)


def records_batch(records: Sequence[Mapping[str, Any]], origin: Origin, lines: Sequence[int] = ()) -> Batch:
    shapes = dict.fromkeys(map(tuple, records))
    roles = required_roles(
        list(dict.fromkeys(key for shape in shapes for key in shape)), origin.options, origin.path, *lines[:1]
    )
    table = {}
    for name in {name for names in roles.values() for name in names}:
        values = [record.get(name) for record in records]
        table[name] = strings([value if type(value) is str else as_text(value) for value in values])
    for shape in shapes:
        if not set(shape) & set(roles[DOCNO]):
            place = next(i for i, record in enumerate(records) if tuple(record) == shape)
            raise InputError(f"a document has no '{roles[DOCNO][0]}'", origin.path, *lines[place : place + 1])
    return _batch(table, roles)


def _claim_json(opening: str, suffixes: tuple[str, ...]) -> Any:
    def claim(origin: Origin) -> Claim:
        if not re.match(opening, origin.head):
            return Claim.NONE
        has_id = DOCNO in roles_of(re.findall(r'"([^"\\]{1,40})"\s*:', origin.head), origin.options)
        is_named = origin.name.lower().endswith(suffixes)
        return Claim.SURE if has_id and is_named else Claim.LIKELY if has_id or is_named else Claim.NONE

    return claim


def _json(text: str, origin: Origin, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"this is not valid JSON ({error.msg})", origin.path, line + error.lineno - 1
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            "this JSON nests too deeply, or holds too long a number", origin.path, line
        ) from None


_DECODER = json.JSONDecoder(strict=False)


def _json_batches(records: Sequence[Any], origin: Origin, lines: Sequence[int] = ()) -> Iterator[Batch]:
    for place, record in enumerate(records):
        if type(record) is not dict:
            raise InputError("a document must be a JSON object", origin.path, *lines[place : place + 1])
    if records:
        yield records_batch(records, origin, lines)


@collection_format("jsonl", _claim_json(r'\s*\{[ \t]*"', (".jsonl", ".json", ".ndjson")), boundary=_LINE)
def read_json_lines(block: bytes, origin: Origin) -> Iterator[Batch]:
    lines = block.decode(errors="replace").split("\n")
    numbers = [number for number, line in enumerate(lines, 1) if line and not line.isspace()]
    return _json_batches([_json(lines[number - 1], origin, number) for number in numbers], origin, numbers)


@collection_format("json", _claim_json(r'\s*\[\s*\{\s*"', (".json",)))
def read_json_array(stream: IO[bytes], origin: Origin) -> Iterator[Batch]:
    text = bytearray()
    for block in utf8_blocks(stream, origin.path):
        text += block
        if len(text) > 8 * MAX_DOCUMENT_BYTES:
            raise InputError(
                f"a JSON array is past the limit of {MAX_DOCUMENT_BYTES >> 17} MB; use JSON Lines",
                origin.path,
            )
    records = _json(text.decode(errors="replace"), origin, 1)
    return _json_batches(records if isinstance(records, list) else [records], origin)


@collection_format("parquet", lambda origin: Claim.SURE if origin.head.startswith("PAR1") else Claim.NONE)
def read_parquet(stream: IO[bytes], origin: Origin) -> Iterator[Batch]:
    import pyarrow.parquet as pq

    def text_of(column: pa.Array) -> pa.Array:
        if pa.types.is_nested(column.type):
            return strings([as_text(value) for value in column.to_pylist()])
        return whole(column).cast(pa.large_string())

    try:
        file = pq.ParquetFile(stream, pre_buffer=False)
        roles = required_roles(file.schema_arrow.names, origin.options, origin.path)
        wanted = sorted({name for names in roles.values() for name in names})
        for rows in file.iter_batches(_ROWS_A_BATCH, columns=wanted, use_threads=False):
            yield _batch({name: text_of(rows[name]) for name in wanted}, roles)
    except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
        raise InputError(f"this Parquet file is truncated or damaged ({error})", origin.path) from None


class _Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def _header(origin: Origin) -> _Header | None:
    """The row that names the columns. A spreadsheet may have a title and empty rows above it."""
    partial = None
    for number, line in enumerate(origin.head.splitlines()[:10], 1):
        for delimiter in "\t,;|":
            names = [name.strip('" ') for name in line.split(delimiter)]
            roles = roles_of(names, origin.options) if len(names) > 1 else {}
            if _names_documents(roles):
                return _Header(number, delimiter, names)
            if names[0] and roles and number == 1:
                partial = partial or _Header(number, delimiter, names)
    return partial


def _claim_csv(origin: Origin) -> Claim:
    header = _header(origin)
    if header and _names_documents(roles_of(header.names, origin.options)):
        return Claim.SURE
    return Claim.LIKELY if header or origin.name.lower().endswith(".csv") else Claim.NONE


@collection_format("csv", _claim_csv)
def read_csv(stream: IO[bytes], origin: Origin) -> Iterator[Batch]:
    first_line = origin.head.partition("\n")[0]
    header = _header(origin) or _Header(1, ",", re.split("[,;\t]", first_line.strip()))
    roles = required_roles(header.names, origin.options, origin.path, header.line)
    places = {name: header.names.index(name) for names in roles.values() for name in names}
    rows = _csv_rows(stream, origin, header)
    while some_rows := list(islice(rows, _ROWS_A_BATCH)):
        yield _batch(
            {name: strings([row[place] for row in some_rows]) for name, place in places.items()}, roles
        )


def _csv_rows(stream: IO[bytes], origin: Origin, header: _Header) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_BYTES))
    blocks = origin.bounded(utf8_blocks(stream, origin.path, 4 << 20))
    every_line = (
        line.decode(errors="replace") for block in blocks for line in block.splitlines(keepends=True)
    )
    lines, width = enumerate(islice(every_line, header.line, None), header.line + 1), len(header.names)
    for number, line in lines:
        row = line.rstrip("\r\n").split(header.delimiter)
        # Tab-separated files are often written with no quoting, so there a full row's quotes are only text.
        is_plain = header.delimiter == "\t" and len(row) == width and not row[-1].startswith('"')
        if '"' in line and not is_plain:
            continued = (text for pairs in ([(number, line)], lines) for _, text in pairs)
            try:
                row = next(
                    csv.reader(continued, delimiter=header.delimiter, strict=True, skipinitialspace=True)
                )
            except csv.Error as error:
                if header.delimiter != "\t" or len(row) != width or line.count('"') % 2:
                    raise InputError(
                        f"the quotes of this row do not pair up ({error})", origin.path, number
                    ) from None
        elif is_plain:
            row[0] = row[0].strip('"')
        if not any(cell.strip() for cell in row):
            continue
        if any(row[width:]) or len(row) < 2:
            raise InputError(
                f"this row has {len(row)} cells, and the header has {width}", origin.path, number
            )
        yield row + [""] * (width - len(row))


def _claim_tsv(origin: Origin) -> Claim:
    lines = [line for line in origin.head.splitlines()[:20] if line.strip()]
    looks_so = bool(lines) and all(re.match(r"\S+\t", line) for line in lines[:-1] or lines)
    return Claim.LIKELY if looks_so or origin.name.lower().endswith(".tsv") else Claim.NONE


@collection_format("tsv", _claim_tsv, boundary=_LINE)
def read_tsv(block: bytes, origin: Origin) -> Iterator[Batch]:
    """With no header: `id, text` as in MS MARCO's passages, or `id, url, title, text` as in its documents."""
    text = np.frombuffer(block if b"\n" in block[:-1] else block.replace(b"\r", b"\n"), np.uint8)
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
