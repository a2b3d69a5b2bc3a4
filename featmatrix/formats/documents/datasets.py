"""The documents of an ir_datasets data set."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from featmatrix.errors import InputError, import_extra
from featmatrix.formats.documents.batch import BODY, Batch
from featmatrix.formats.documents.registry import Origin
from featmatrix.formats.documents.tabular import records_batch, roles_of

PREFIX = "irds:"
"""Marks a data set's id where a collection's path would stand."""


def load_dataset(name: str) -> Any:
    try:
        return import_extra("ir_datasets", "datasets").load(name.removeprefix(PREFIX))
    except KeyError:
        raise InputError(f"ir_datasets has no data set '{name.removeprefix(PREFIX)}'") from None


def local_files(name: str) -> list[str]:
    """The files behind a data set's documents, where it tells them: a change in them must be noticed."""
    dataset = load_dataset(name)
    if not dataset.has_docs():
        raise InputError(f"the data set '{name.removeprefix(PREFIX)}' has no documents")
    try:
        return [str(dataset.docs_path())]
    except (AttributeError, NotImplementedError):
        return []


def read_dataset(origin: Origin) -> Iterator[Batch]:
    documents = iter(load_dataset(origin.path).docs_iter())
    while chunk := list(islice(documents, 8192)):
        records = [document._asdict() for document in chunk]
        body = roles_of(records[0], origin.options).get(BODY, [])
        if not body or any(isinstance(records[0][name], bytes) for name in body):
            for record, document in zip(records, chunk, strict=True):
                record |= dict.fromkeys(body, "") | {"text": document.default_text()}
        yield records_batch(records, origin)
