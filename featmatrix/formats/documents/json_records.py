"""Collections in JSON: an object a line, or one value that holds them all."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from featmatrix.errors import InputError
from featmatrix.formats.documents.batch import BODY, DOCNO, URL, Batch
from featmatrix.formats.documents.registry import LINE_END, Claim, Origin, ReadOptions, collection_format
from featmatrix.formats.documents.tabular import names_documents, records_batch, roles_of
from featmatrix.formats.files import joined_text, json_fault, utf8_blocks

_DECODER = json.JSONDecoder(strict=False)
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_LONG_LINE = 2000


def _claim_by_keys(origin: Origin) -> Claim:
    roles = roles_of(re.findall(r'"([^"\\]{1,40})"\s*:', origin.head), origin.options)
    if names_documents(roles):
        return Claim.SURE
    is_named = origin.name.lower().endswith((".json", *_LINES_SUFFIXES))
    # A long text may push the other keys out of sight.
    if is_named and BODY in roles and max(map(len, origin.head.split("\n"))) > _LONG_LINE:
        return Claim.SURE
    return Claim.LIKELY if is_named or DOCNO in roles else Claim.NONE


def _claim_lines(origin: Origin) -> Claim:
    first, end, _ = origin.head.lstrip().partition("\n")
    if re.match(r'\{[ \t]*"', first) and (not end or first.rstrip().endswith("}")):
        return _claim_by_keys(origin)
    return Claim.LIKELY if origin.name.lower().endswith(_LINES_SUFFIXES) else Claim.NONE


def _claim_whole(origin: Origin) -> Claim:
    if re.match(r'\s*(\[\s*)?\{\s*"', origin.head):
        return _claim_by_keys(origin)
    return Claim.NONE


def _json(text: str, origin: Origin, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise json_fault(error, origin.path, line) from None


def _records_in(value: Any, options: ReadOptions) -> list[Any]:
    """The documents of a file's one value: in an array, under their ids, or in a layout of pandas."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    roles = roles_of(value, options)
    if value and all(isinstance(inner, dict) for inner in value.values()):
        rows: dict[str, dict[str, Any]] = value
        if roles:  # The keys are columns.
            rows = {}
            for name, column in value.items():
                for label, cell in column.items():
                    rows.setdefault(label, {})[name] = cell
        inner = roles_of({key: None for row in rows.values() for key in row}, options)
        has_ids = inner.get(DOCNO) != inner.get(URL)
        return [row if has_ids else {"id": label, **row} for label, row in rows.items()]
    match value:
        case {"columns": [*names], "data": [*cells]} if all(isinstance(row, list) for row in cells):
            return [dict(zip(map(str, names), row, strict=False)) for row in cells]
    arrays = [one for one in value.values() if isinstance(one, list) and one and isinstance(one[0], dict)]
    if len(arrays) == 1 and BODY not in roles and (not roles or BODY in roles_of(arrays[0][0], options)):
        return arrays[0]
    return [value]


def _json_batches(records: Sequence[Any], origin: Origin, lines: Sequence[int] = ()) -> Iterator[Batch]:
    for place, record in enumerate(records):
        if type(record) is not dict:
            raise InputError("a document must be a JSON object", origin.path, *lines[place : place + 1])
    if records:
        yield records_batch(records, origin, lines)


@collection_format("jsonl", _claim_lines, boundary=LINE_END)
def read_json_lines(block: bytes, origin: Origin) -> Iterator[Batch]:
    lines = block.decode(errors="replace").split("\n")
    numbers = [number for number, line in enumerate(lines, 1) if line and not line.isspace()]
    records = [_json(lines[number - 1], origin, number) for number in numbers]
    return _json_batches(
        _records_in(records[0], origin.options) if len(records) == 1 else records, origin, numbers
    )


@collection_format("json", _claim_whole)
def read_json(stream: IO[bytes], origin: Origin) -> Iterator[Batch]:
    records = _json(joined_text(origin.bounded(utf8_blocks(stream, origin.path)), origin.path), origin, 1)
    return _json_batches(_records_in(records, origin.options), origin)
