"""Text and links from HTML as the parser writes it back: every tag closed, every value quoted, `<` escaped."""

import numpy as np

from featmatrix.arrays import Bytes, Longs, Out
from featmatrix.compiled import loop
from featmatrix.formats.documents.loops import NAME_BASE, SPAN_COLUMNS, record_span
from featmatrix.loop_parts import U, step

BLOCK, INLINE, HIDDEN, FOREIGN, BODY, TITLE, HEADING, LINK, BASE = range(9)
"""What a tag does. The last five mark spans."""
TABLE_BITS = 12

_LT, _GT, _SLASH, _BANG, _DASH, _QUOTE, _SPACE, _AMPERSAND, _SEMICOLON, _HASH = b'<>/!-" &;#'
_HREF = np.frombuffer(b' href="', np.uint8)
_UNESCAPED = np.full(256, _SPACE, np.uint8)
_UNESCAPED[list(b"algq")] = list(b'&<>"')
"""By an entity's first letter. The parser writes only &amp; &lt; &gt; &quot; and &nbsp;."""


@step
def _copy_until(
    markup: Bytes, at: int, end: int, stop: int, other_stop: int, text: Bytes, size: int
) -> tuple[int, int]:
    while at < end and markup[U(at)] != stop and markup[U(at)] != other_stop:
        byte = markup[U(at)]
        if byte == _AMPERSAND and at + 1 < end:
            byte = _UNESCAPED[markup[at + 1]]
            while at + 1 < end and markup[at] != _SEMICOLON:
                at += 1
        text[U(size)] = byte
        at, size = at + 1, size + 1
    return at, size


@step
def _matches(markup: Bytes, at: int, end: int, wanted: Bytes, start: int, length: int) -> bool:
    same = 0
    while same < length and at + same < end and markup[U(at + same)] == wanted[U(start + same)]:
        same += 1
    return same == length


@step
def _tag_end(markup: Bytes, at: int, end: int, wants_href: bool) -> tuple[int, int]:
    """Past the tag whose attributes start at `at`, and where its href's value starts, or -1."""
    href = -1
    while at < end and markup[U(at)] != _GT:
        if markup[U(at)] == _QUOTE:
            if wants_href and _matches(markup, at - 6, end, _HREF, 0, 7):
                href = at + 1
            at += 1
            while at < end and markup[U(at)] != _QUOTE:
                at += 1
        at += 1
    return at + 1, href


@loop
def extract(
    markup: Bytes,
    offsets: Longs,
    names: Longs,
    roles: Bytes,
    text: Out[Bytes],
    spans: Out[Longs],
    hrefs: Out[Bytes],
    href_ends: Out[Longs],
) -> int:
    """Write the pages' text, a row (page, role, start, end) for each span of it, and each link's href."""
    size = count = href_size = href_count = 0
    for page in range(len(offsets) - 1):
        at, end = offsets[page], offsets[page + 1]
        body = title = heading = link = closed_at = -1
        has_title, foreign = False, 0
        while True:
            at, size = _copy_until(markup, at, end, _LT, _LT, text, size)
            if at + 3 >= end:
                break
            if markup[at + 1] == _BANG and markup[at + 2] == _DASH:
                at += 6
                while at < end and not (markup[at] == _GT and markup[at - 1] == markup[at - 2] == _DASH):
                    at += 1
                at += 1
                continue
            start, closes, name = at, markup[at + 1] == _SLASH, 0
            at += 1 + closes
            while at < end and markup[U(at)] != _SPACE and markup[U(at)] != _GT:
                name, at = name * NAME_BASE + markup[U(at)], at + 1
            slot, name_length = U(name & ((1 << TABLE_BITS) - 1)), at - start - 1
            role = roles[slot] if names[slot] == name else BLOCK
            at, href = _tag_end(markup, at, end, role >= LINK)

            # Emphasis may fall within a word, but two elements side by side are two words.
            if role != INLINE or (start == closed_at and not closes):
                text[U(size)], size = _SPACE, size + 1
            closed_at = at if closes else -1
            if role == HIDDEN and not closes:
                while at + 1 < end and not (
                    markup[at] == _LT
                    and markup[at + 1] == _SLASH
                    and _matches(markup, at + 2, end, markup, start + 1, name_length)
                ):
                    at += 1
            elif role == FOREIGN:
                foreign += -1 if closes else 1
            elif role == BODY and body < 0:
                body = size
            elif role == TITLE and not has_title and not foreign:
                if closes and title >= 0:
                    count, has_title = record_span(spans, count, page, TITLE, title, size), True
                title = size
            elif role == HEADING:
                if heading >= 0:
                    count = record_span(spans, count, page, HEADING, heading, size)
                heading = -1 if closes else size
            elif role >= LINK:
                if link >= 0:
                    spans[link * SPAN_COLUMNS + 3], link = size, -1
                if 0 <= href < end and markup[href] != _QUOTE and markup[href] != _HASH:
                    href_size = _copy_until(markup, href, end, _QUOTE, _HASH, hrefs, href_size)[1]
                    href_ends[href_count], href_count = href_size, href_count + 1
                    link = count if role == LINK else -1
                    count = record_span(spans, count, page, role, size, size)
        if body >= 0:
            count = record_span(spans, count, page, BODY, body, size)
    return count
