"""The SMART form of Cranfield and CACM: `.I` starts a record, and `.T`, `.W` and so on start its fields."""

import re
from collections.abc import Iterator

from featmatrix.errors import InputError
from featmatrix.formats.dates import MONTHS
from featmatrix.formats.documents.batch import BODY, TITLE, Document
from featmatrix.formats.documents.registry import Claim, Origin, collection_format, line_at

_MARKER = re.compile(rb"^\.(?:I\b(.*)|([A-Z](?=[ \t\r]*$)|[TW](?=[ \t])))", re.MULTILINE)
_FIELDS = {TITLE: b"T", BODY: b"WKA"}
_EXTRA_FIELDS = {"author": b"A", "keywords": b"K", "bib": b"B", "categories": b"C"}
_CITATION = re.compile(rb"^[ \t]*(\d+)[ \t]+5[ \t]+\d+", re.MULTILINE)
_MONTH = re.compile(rb"(?:%b)[a-z]{0,6},? {0,3}\d{4}" % "|".join(MONTHS).encode(), re.I)


def _claim(origin: Origin) -> Claim:
    return Claim.LIKELY if re.match(r"\s*\.I\s", origin.head) else Claim.NONE


def _records(block: bytes, origin: Origin) -> Iterator[tuple[str, dict[int, bytes]]]:
    markers = list(_MARKER.finditer(block))
    docno, parts = None, dict[int, list[bytes]]()
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        if marker[2]:
            parts.setdefault(marker[2][0], []).append(block[marker.end() : following and following.start()])
            continue
        if docno:
            yield docno, {letter: b" ".join(texts) for letter, texts in parts.items()}
        docno, parts = marker[1].decode(errors="replace").strip(), {}
        if not docno:
            raise InputError("this .I has no number", origin.path, line_at(block, marker.start()))
    if docno:
        yield docno, {letter: b" ".join(texts) for letter, texts in parts.items()}


@collection_format("smart", _claim, boundary=re.compile(rb"\n(?=\.I\s)"))
def read_smart(block: bytes, origin: Origin) -> Iterator[Document]:
    wanted = _FIELDS | {name: _EXTRA_FIELDS.get(name, b"") for name in origin.options.extra_fields}
    for docno, parts in _records(block, origin):
        fields = {
            name: b" ".join(parts.get(letter, b"") for letter in letters) for name, letters in wanted.items()
        }
        month = _MONTH.search(parts.get(ord("B"), b""))
        linked = dict.fromkeys(number.decode() for number in _CITATION.findall(parts.get(ord("X"), b"")))
        yield Document(docno, fields, month[0].decode() if month else "", list(linked))
