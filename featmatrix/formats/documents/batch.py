"""What every reader of documents yields."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from featmatrix.arrays import Bytes, Longs, offsets_of, ranges
from featmatrix.formats.columns import string_parts, strings, strings_from, take

TITLE, BODY, HEADINGS, URL, INLINK = "title", "body", "headings", "url", "inlink"
DOCNO, DATE, ADDRESS = "docno", "date", "address"
CITATION = "\0"
"""The anchor of a link that is listed under both its papers, whichever of them cites."""
MAX_DOCUMENT_BYTES = 64 << 20


class Spans(NamedTuple):
    """One field of many documents: stretches of UTF-8 text, in the order of their documents."""

    text: Bytes
    starts: Longs
    ends: Longs
    documents: Longs

    @classmethod
    def of(cls, column: pa.Array) -> "Spans":
        text, offsets = string_parts(column)
        return cls(text, offsets[:-1], offsets[1:], np.arange(len(column)))

    @property
    def size(self) -> int:
        return int((self.ends - self.starts).sum())

    def column(self, groups: Longs) -> pa.Array:
        """A string for each group of consecutive spans; `groups` are their offsets."""
        sizes = self.ends - self.starts
        return strings_from(self.text[ranges(self.starts, sizes)], offsets_of(sizes)[groups])

    def of_document(self, document: int) -> str:
        first, last = np.searchsorted(self.documents, [document, document + 1])
        pieces = (
            self.text[start:end]
            for start, end in zip(self.starts[first:last], self.ends[first:last], strict=True)
        )
        return " ".join(b" ".join(piece.tobytes() for piece in pieces).decode(errors="replace").split())


class Links(NamedTuple):
    """One row a link. Targets and anchors repeat, so they are dictionary arrays."""

    documents: Longs
    targets: pa.DictionaryArray
    anchors: pa.DictionaryArray


@dataclass
class Batch:
    columns: dict[str, pa.Array]
    """Strings kept for each document: always DOCNO; maybe URL, DATE and ADDRESS."""
    fields: dict[str, Spans]
    links: Links | None = None

    def __len__(self) -> int:
        return len(self.columns[DOCNO])

    @property
    def size(self) -> int:
        return sum(spans.size for spans in self.fields.values())

    def take(self, documents: Longs) -> "Batch":
        """The batch with only these documents, which are in ascending order."""
        renumbered = np.full(len(self), -1)
        renumbered[documents] = np.arange(len(documents))
        fields = {}
        for name, (text, starts, ends, owners) in self.fields.items():
            kept = renumbered[owners] >= 0
            fields[name] = Spans(text, starts[kept], ends[kept], renumbered[owners[kept]])
        links = self.links
        if links:
            rows = np.flatnonzero(renumbered[links.documents] >= 0)
            links = Links(
                renumbered[links.documents[rows]], take(links.targets, rows), take(links.anchors, rows)
            )
        return Batch({name: take(column, documents) for name, column in self.columns.items()}, fields, links)

    def texts(self, document: int) -> dict[str, str]:
        return {name: text for name, spans in self.fields.items() if (text := spans.of_document(document))}


class Record(Protocol):
    """One document, from a reader that cannot give many at a time."""

    @property
    def size(self) -> int: ...

    @staticmethod
    def pack(records: Sequence[Any], /) -> Batch: ...


@dataclass
class Document:
    docno: str
    fields: dict[str, bytes]
    date: str = ""
    cited: list[str] = field(default_factory=list)
    """The papers that it cites or is cited by."""

    @property
    def size(self) -> int:
        return sum(map(len, self.fields.values()))

    @staticmethod
    def pack(documents: Sequence["Document"]) -> Batch:
        texts = {}
        for name in dict.fromkeys(name for document in documents for name in document.fields):
            cells = [document.fields.get(name, b"") for document in documents]
            texts[name] = strings_from(b"".join(cells), offsets_of(list(map(len, cells))))
        columns = {name: strings([getattr(one, name) for one in documents]) for name in (DOCNO, DATE)}
        columns |= {URL: texts[URL]} if URL in texts else {}
        links = None
        if cited := [docno for document in documents for docno in document.cited]:
            owners = np.repeat(np.arange(len(documents)), [len(document.cited) for document in documents])
            links = Links(
                owners,
                strings(cited).dictionary_encode(),
                strings([CITATION] * len(cited)).dictionary_encode(),
            )
        return Batch(columns, {name: Spans.of(column) for name, column in texts.items()}, links)


TOO_LARGE = f"a document is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MB"
