"""TREC SGML: `<DOC>`, `<DOCNO>`, and fields in tags. It is not XML: `<` and `&` may stand bare."""

import html.entities
import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Bytes, Longs
from featmatrix.errors import InputError
from featmatrix.formats.columns import string_parts
from featmatrix.formats.documents import loops
from featmatrix.formats.documents.batch import BODY, DATE, DOCNO, TITLE, URL, Batch, Spans
from featmatrix.formats.documents.registry import DOC_END, Claim, Origin, collection_format, line_at

_TAGS = {
    loops.DOC: "doc",
    loops.DOCNO: "docno",
    loops.TITLE: "head headline title hl ttl ti doctitle",
    loops.BODY: "text body lp leadpara abstract summary content contents graphic caption",
    loops.URL: "url",
    loops.DATE: "date date1 date_time pubdate",
    loops.METADATA: "docid docoldno fileid first second profile parent doctype dochdr",
    loops.SCRIPT: "script style",
}
_FAULTS = {
    loops.UNCLOSED: "this <DOC> has no </DOC>: the file is truncated or damaged",
    loops.UNOPENED: "this </DOC> closes no <DOC>",
    loops.OUTSIDE: "this <DOCNO> stands outside any <DOC>",
}
_ENTITY = re.compile(r"&(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]\w{1,30});")
_ENTITIES = html.entities.html5 | {"hyph;": "-"}


def _claim(origin: Origin) -> Claim:
    first = re.search(r"<doc[\s>]", origin.head, re.IGNORECASE)
    if not first:
        return Claim.NONE
    if not re.sub(r"<[^<>]*>|\s", "", origin.head[: first.start()]):
        return Claim.SURE
    return Claim.LIKELY if "<docno" in origin.head.lower() else Claim.NONE


@cache
def _tag_table(extra_fields: tuple[str, ...]) -> tuple[Longs, Longs]:
    roles = {name: role for role, names in _TAGS.items() for name in names.split()}
    roles |= {name: role for role, name in enumerate(extra_fields, loops.FIRST_EXTRA)}
    return np.array(list(map(loops.name_hash, roles))), np.array(list(roles.values()))


def _character(entity: re.Match[str]) -> str:
    known = html.unescape(entity[0]) if entity[1][0] == "#" else _ENTITIES.get(entity[1] + ";", entity[0])
    return known if len(known.encode()) <= len(entity[0]) else " "


def _resolve_entities(text: Bytes, starts: Longs, ends: Longs) -> Bytes:
    """A copy of the text with the entities in its spans resolved. Spans shrink in place."""
    places = np.flatnonzero(text == ord("&"))
    resolved, has_others = text.copy(), np.zeros(len(starts), np.uint8)
    loops.resolve_xml_entities(text, places, resolved, starts, ends, has_others)
    for span in np.flatnonzero(has_others).tolist():
        start, end = int(starts[span]), int(ends[span])
        written = text[start:end].tobytes().decode(errors="surrogateescape")
        plain = _ENTITY.sub(_character, written).encode(errors="surrogateescape")
        ends[span] = start + len(plain)
        resolved.data[start : start + len(plain)] = plain
    return resolved


def _column(spans: Spans, count: int) -> pa.Array:
    return pc.ascii_trim_whitespace(spans.column(np.searchsorted(spans.documents, np.arange(count + 1))))


@collection_format("trec", _claim, boundary=DOC_END)
def read_sgml(block: bytes, origin: Origin) -> Iterator[Batch]:
    text = np.frombuffer(block, np.uint8)
    openings = np.append(np.flatnonzero(text == ord("<")), len(text))
    table = np.empty(len(openings) * loops.SPAN_COLUMNS, np.int64)
    document_starts = np.full(len(openings), -1)
    extra_fields = origin.options.extra_fields
    found = loops.find_spans(text, openings, *_tag_table(extra_fields), table, document_starts)
    if found < 0:
        raise InputError(_FAULTS[found], origin.path, line_at(block, table[0]))
    if cut_short := re.search(rb"<(d(oc?)?)?\Z", block[-4:], re.IGNORECASE):
        raise InputError(_FAULTS[loops.UNCLOSED], origin.path, line_at(block, len(block) - len(cut_short[0])))
    count = int((document_starts >= 0).sum())
    documents, roles, starts, ends = (
        table[: found * loops.SPAN_COLUMNS].reshape(-1, loops.SPAN_COLUMNS).T.copy()
    )

    # A document with no tag for its body has as its body whatever is in no other field.
    has_body = np.bincount(documents[roles == loops.BODY], minlength=count) > 0
    roles[(roles == loops.PLAIN) & ~has_body[documents]] = loops.BODY
    if b"&" in block:
        text = _resolve_entities(text, starts, ends)

    def spans(role: int) -> Spans:
        rows = np.flatnonzero(roles == role)
        return Spans(text, starts[rows], ends[rows], documents[rows])

    named = {TITLE: loops.TITLE, BODY: loops.BODY, URL: loops.URL, DOCNO: loops.DOCNO, DATE: loops.DATE}
    named |= {name: role for role, name in enumerate(extra_fields, loops.FIRST_EXTRA)}
    present = np.bincount(roles, minlength=len(named) + loops.FIRST_EXTRA)
    fields = {name: spans(role) for name, role in named.items() if present[role] or name == DOCNO}
    docno_counts = np.bincount(fields[DOCNO].documents, minlength=count)
    columns = {name: _column(fields[name], count) for name in (DOCNO, URL, DATE) if name in fields}
    for faulty in np.flatnonzero((np.diff(string_parts(columns[DOCNO])[1]) == 0) | (docno_counts > 1))[:1]:
        cause = "this <DOC> has several <DOCNO>s" if docno_counts[faulty] > 1 else "this <DOC> has no <DOCNO>"
        raise InputError(cause, origin.path, line_at(block, document_starts[faulty]))
    yield Batch(columns, {name: one for name, one in fields.items() if name not in (DOCNO, DATE)})
