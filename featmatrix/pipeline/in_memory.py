"""Documents that are in memory become Parquet files, and from there on a collection like any other."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from featmatrix.errors import InputError
from featmatrix.formats import tables
from featmatrix.formats.columns import strings
from featmatrix.formats.documents.registry import ReadOptions
from featmatrix.formats.documents.tabular import as_text, required_roles

_ROWS_A_FILE = 10_000

_Columns = dict[Any, list[Any]]


def _as_dict(record: Any) -> Mapping[Any, Any]:
    if isinstance(record, Mapping):
        return record
    if hasattr(record, "_asdict"):
        return dict(record._asdict())
    if isinstance(record, tuple) and len(record) == 2:
        docno, content = record
        return {"docno": docno, **(content if isinstance(content, Mapping) else {"text": content})}
    raise InputError(f"each document must be a dict with a docno and a text, not a {type(record).__name__}")


def _pieces(source: tables.Source) -> Iterator[_Columns]:
    if tables.is_frame(source):
        for start in range(0, len(source), _ROWS_A_FILE):
            yield source.iloc[start : start + _ROWS_A_FILE].to_dict("list")
        return
    if not isinstance(source, Iterable):
        raise InputError(
            f"a collection is a path, a frame or an iterable of dicts, not a {type(source).__name__}"
        )
    records = map(_as_dict, source.items() if isinstance(source, Mapping) else source)
    while rows := list(islice(records, _ROWS_A_FILE)):
        names = dict.fromkeys(name for row in rows for name in row)
        yield {name: [row.get(name) for row in rows] for name in names}


def write_documents(source: tables.Source, folder: Path, options: ReadOptions) -> None:
    import pyarrow.parquet as pq

    plainly = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    for number, piece in enumerate(_pieces(source)):
        columns = {str(name): values for name, values in piece.items()}
        roles = required_roles(list(columns), options, "the documents")
        wanted = sorted({name for names in roles.values() for name in names})
        table = pa.table({name: strings(list(map(as_text, columns[name]))) for name in wanted})
        pq.write_table(table, folder / f"documents.{number}.parquet", **plainly)
    if not any(folder.iterdir()):
        raise InputError("the collection has no documents")
