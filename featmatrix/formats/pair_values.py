"""The columns of runs and qrels that are not lines of text: Python values, JSON and Parquet."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.errors import InputError, shorten
from featmatrix.formats import tables
from featmatrix.formats.columns import strings, to_arrow, whole
from featmatrix.formats.files import joined_text, json_fault, open_bytes, plain_name

Columns: TypeAlias = dict[str, pa.Array]


def columns_of_values(
    source: tables.Source, wanted: tables.Wanted, optional: Sequence[str], origin: str
) -> Columns:
    """From a frame, dicts, named tuples, or `{topic: {docno: value}}`."""
    if isinstance(source, Mapping) and all(isinstance(one, Mapping) for one in source.values()):
        triples = [(topic, *pair) for topic, values in source.items() for pair in values.items()]
        needed = [column for column in wanted if column not in optional]
        if len(needed) != 3:
            raise InputError(f"expected columns named {' and '.join(needed)}", origin)
        values = {column: [triple[at] for triple in triples] for at, column in enumerate(needed)}
    else:
        values = tables.frame_columns(source, wanted, origin, optional)
    return {column: _column(cells, column) for column, cells in values.items()}


def json_values(blocks: Iterable[bytes], path: str) -> Any:
    """One JSON value, or a list of those on the lines."""
    text = joined_text(blocks, path)
    is_one = not re.match(r"\s*\{.*\}[ \t]*+\n\s*+\{", text) and not plain_name(path).endswith(".jsonl")
    values = []
    for number, line in [(1, text)] if is_one else enumerate(text.split("\n"), 1):
        try:
            values += [json.loads(line, object_pairs_hook=_without_repeats)] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise json_fault(error, path, number) from None
    is_row = isinstance(values[0], dict) and tables.is_row(values[0])
    return values[0] if is_one and not is_row else values


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"this JSON has the key '{shorten(twice)}' twice")
    return values


def columns_of_parquet(path: str, wanted: tables.Wanted, optional: Sequence[str]) -> Columns:
    from featmatrix.formats.parquet import Parquet

    with open_bytes(path) as stream:
        content = stream.read()
    try:
        file = Parquet(pa.BufferReader(content), len(content), path)
        names = file.schema.names
        places = tables.require_columns(names, wanted, path, optional)
        table = file.read([names[at] for at in places.values()])
        nothing = strings([""])[0]
        return {
            column: pc.coalesce(whole(table[names[at]].cast(pa.large_string())), nothing)
            for column, at in places.items()
        }
    except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
        raise InputError(f"this is not a Parquet file of ids and numbers ({error})", path) from None


def _column(cells: Any, column: str) -> pa.Array:
    if column == "score" and getattr(cells, "dtype", None) in (np.float64, np.float32):
        return to_arrow(cells.to_numpy(np.float64, copy=True))
    return tables.text_column(cells)
