"""HTML pages as documents: their titles, headings, text and links."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from featmatrix.arrays import Bytes, Longs, offsets_of
from featmatrix.errors import InputError
from featmatrix.formats import urls
from featmatrix.formats.columns import strings, strings_from, take
from featmatrix.formats.documents import page_loops as loops
from featmatrix.formats.documents.batch import (
    ADDRESS,
    BODY,
    DATE,
    DOCNO,
    HEADINGS,
    TITLE,
    URL,
    Batch,
    Links,
    Spans,
)
from featmatrix.formats.documents.loops import SPAN_COLUMNS, name_hash
from featmatrix.formats.files import named_encoding, to_utf8

MAX_UNCLOSED_TAGS = 20_000
"""Building a tree takes time in the square of its depth."""

_CHARSET = re.compile(rb"""charset\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
_TAGS = {
    loops.INLINE: "b i u s em strong font big small mark wbr span code tt abbr",
    loops.HIDDEN: "script style template iframe noembed noframes",
    loops.FOREIGN: "svg",
    loops.BODY: "body frameset",
    loops.TITLE: "title",
    loops.HEADING: "h1 h2 h3 h4 h5 h6",
    loops.LINK: "a area",
    loops.BASE: "base",
}
_NEED_NO_END = (
    rb"a|area|base|br|col|d[dt]|embed|form|frame|h[1-6r]|img|input|li|link|meta|nobr|opt(?:ion|group)|p|param"
    rb"|r[pt]|source|t[dhr]|tbody|track|wbr"
)
_NESTING_TAG = re.compile(rb"<(/?)(?!(?:%b)[\s/>])[a-z][^<>]*+(?<!/)>" % _NEED_NO_END, re.IGNORECASE)


def _utf8(html: bytes, content_type: str, path: str) -> bytes:
    """The page in UTF-8, from the character set that it or its header declares."""
    declared = _CHARSET.search(content_type.encode() + b" " + html[:1024])
    if declared and not named_encoding.get() and not html.startswith(codecs.BOM_UTF8):
        try:
            name = codecs.lookup(declared[1].decode()).name
            if name == "utf-8":
                return html
            # Pages that declare one of these are so often in another that their bytes must decide.
            if not name.startswith(("utf", "ascii", "iso8859-1", "cp1252")) or name.startswith("iso8859-15"):
                return html.decode(name, "replace").encode(errors="replace")
        except (LookupError, UnicodeError):
            pass
    return to_utf8(html, path)


def _refuse_deep_nesting(html: bytes, path: str) -> None:
    openings = np.flatnonzero((text := np.frombuffer(html, np.uint8))[:-1] == ord("<"))
    if np.cumsum(np.where(text[openings + 1] == ord("/"), -1, 1)).max(initial=0) <= MAX_UNCLOSED_TAGS:
        return
    depth = 0
    for closes in _NESTING_TAG.findall(html):
        depth = max(depth - 1, 0) if closes else depth + 1
        if depth > MAX_UNCLOSED_TAGS:
            raise InputError(f"a page nests more than the limit of {MAX_UNCLOSED_TAGS:,} tags", path)


def tidied(html: bytes, path: str, content_type: str = "") -> bytes:
    """The page as an HTML5 parser understands it. Scanning that is far quicker than walking its tree."""
    from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

    html = _utf8(html, content_type, path)
    if len(html) > 10 * MAX_UNCLOSED_TAGS:
        _refuse_deep_nesting(html, path)
    return (LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS).html or "").encode()


@cache
def _tag_table() -> tuple[Longs, Bytes]:
    names, roles = np.zeros(1 << loops.TABLE_BITS, np.int64), np.zeros(1 << loops.TABLE_BITS, np.uint8)
    for role, tags in _TAGS.items():
        for name in map(name_hash, tags.split()):
            assert not names[name % len(names)], "two tags share a slot"
            names[name % len(names)], roles[name % len(names)] = name, role
    return names, roles


@dataclass
class Page:
    docno: str
    markup: bytes
    """From `tidied`."""
    url: str
    address: str
    date: str = ""

    @property
    def size(self) -> int:
        return len(self.markup)

    @staticmethod
    def pack(pages: Sequence["Page"]) -> Batch:
        markup = np.frombuffer(b"".join(page.markup for page in pages), np.uint8)
        # No tag that marks a span is shorter, and memory that stays untouched costs nothing.
        most = len(markup) // 4 + len(pages)
        text, hrefs = np.empty(len(markup), np.uint8), np.empty(len(markup), np.uint8)
        table, href_offsets = np.empty(most * SPAN_COLUMNS, np.int64), np.zeros(most + 1, np.int64)
        offsets = offsets_of([page.size for page in pages])
        found = loops.extract(markup, offsets, *_tag_table(), text, table, hrefs, href_offsets[1:])
        owners, roles, starts, ends = table[: found * SPAN_COLUMNS].reshape(-1, SPAN_COLUMNS).T
        text = text[: ends.max(initial=0)].copy()

        def spans(role: int) -> Spans:
            rows = np.flatnonzero(roles == role)
            return Spans(text, starts[rows], ends[rows], owners[rows])

        columns = {
            name: strings([getattr(page, name) for page in pages]) for name in (DOCNO, URL, DATE, ADDRESS)
        }
        fields = {TITLE: spans(loops.TITLE), HEADINGS: spans(loops.HEADING), BODY: spans(loops.BODY)}

        with_href = np.flatnonzero(roles >= loops.LINK)
        written = strings_from(hrefs, href_offsets[: len(with_href) + 1])
        bases = [page.address for page in pages]
        for row in np.flatnonzero(roles[with_href] == loops.BASE)[::-1]:
            page = owners[with_href[row]]
            own = urls.resolve(written[row : row + 1], [pages[page].address], np.zeros(1, np.int64))
            bases[page] = own[0].as_py() or pages[page].address
        links = spans(loops.LINK)
        targets = urls.resolve(
            take(written, np.flatnonzero(roles[with_href] == loops.LINK)), bases, links.documents
        )
        anchors = links.column(np.arange(len(links.starts) + 1))
        found_links = Links(links.documents, targets.dictionary_encode(), anchors.dictionary_encode())
        return Batch(columns, fields | {URL: Spans.of(columns[URL])}, found_links if len(targets) else None)
