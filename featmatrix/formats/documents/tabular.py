"""Collections with one document a row: which columns hold what, and Parquet files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.errors import InputError, some
from featmatrix.formats.columns import strings, whole
from featmatrix.formats.documents.batch import BODY, DATE, DOCNO, TITLE, URL, Batch, Spans
from featmatrix.formats.documents.registry import Claim, Origin, ReadOptions, collection_format
from featmatrix.formats.tables import cell_text, folded

_NAMES = {
    DOCNO: ["docno", "docid", "id", "documentid", "pid", "passageid", "corpusid", "corduid", "url"],
    TITLE: ["title", "headline"],
    BODY: ["abstract", "text", "contents", "content", "body", "passage"],
    URL: ["url", "uri"],
    DATE: ["date", "timestamp", "published", "publisheddate", "publishtime", "pubdate"],
}
_FLAGS = {DOCNO: "--id-column", BODY: "--text-column"}
ROWS_A_BATCH = 8192

Roles = dict[str, list[str]]
"""For each role or extra field, the columns that hold it."""


_key = lru_cache(maxsize=4096)(folded)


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


def names_documents(roles: Roles) -> bool:
    return DOCNO in roles and (BODY in roles or TITLE in roles)


def required_roles(columns: Sequence[str], options: ReadOptions, path: str, line: int | None = None) -> Roles:
    roles = roles_of(columns, options)
    for role, name in options.columns:
        if _key(name) not in map(_key, columns):
            raise InputError(f"there is no column '{name}' for the {role} among {some(columns, 12)}", path)
    own = [name for name in columns if name and not name.startswith("__index_level")]  # Not pandas' index.
    for role, flag in _FLAGS.items():
        only_titles = role == BODY and TITLE in roles and sum(map(len, roles.values())) >= len(own)
        if role not in roles and not only_titles:
            what = "id" if role == DOCNO else "text"
            cause = f"no column holds the documents' {what} among {some(columns, 12)}; name it with {flag}"
            raise InputError(cause, path, line)
    return roles


def table_batch(table: Mapping[str, pa.Array], roles: Roles) -> Batch:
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
    if isinstance(value, dict):
        value = list(value.values())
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
    return table_batch(table, roles)


@collection_format("parquet", lambda origin: Claim.SURE if origin.head.startswith("PAR1") else Claim.NONE)
def read_parquet(stream: IO[bytes], origin: Origin) -> Iterator[Batch]:
    from featmatrix.formats.parquet import Parquet

    def text_of(column: pa.Array) -> pa.Array:
        if pa.types.is_nested(column.type):
            return strings([as_text(value) for value in column.to_pylist()])
        return whole(column).cast(pa.large_string())

    try:
        file = Parquet(stream, origin.size, origin.path, pre_buffer=False)
        roles = required_roles(file.schema.names, origin.options, origin.path)
        wanted = sorted({name for names in roles.values() for name in names})
        for rows in file.batches(wanted, ROWS_A_BATCH):
            yield table_batch({name: text_of(rows[name]) for name in wanted}, roles)
    except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
        raise InputError(f"this Parquet file is truncated or damaged ({error})", origin.path) from None
