"""The tags of TREC's SGML, found without making a string for each."""

import numpy as np

from featmatrix.arrays import Bytes, Longs, Out
from featmatrix.compiled import loop
from featmatrix.loop_parts import U, step

PLAIN, DOC, DOCNO, TITLE, BODY, URL, DATE, METADATA, SCRIPT, FIRST_EXTRA = range(10)
"""The roles of tags, and so of the text within them."""
MARKUP = -1
UNCLOSED, UNOPENED, OUTSIDE = -1, -2, -3
SPAN_COLUMNS = 4
NAME_BASE = 131

_LT, _GT, _SLASH, _BANG, _QUERY, _EQUALS, _BRACKET, _SPACE = b"<>/!?=[ "
_AMPERSAND, _SEMICOLON, _HASH = b"&;#"
_XML_NAMES = np.array([int.from_bytes(name) for name in (b"amp", b"lt", b"gt", b"quot", b"apos", b"#39")])
_XML_CHARACTERS = np.frombuffer(b"&<>\"''", np.uint8)
_NAME_BYTES = np.array(
    [ord(c.lower()) if c.isascii() and (c.isalnum() or c in "_-.:") else 0 for c in map(chr, range(256))],
    np.uint8,
)


def name_hash(name: str) -> int:
    """What the loops make of a tag's name."""
    total = sum(byte * NAME_BASE**place for place, byte in enumerate(name.encode()[::-1]))
    return int((total + 2**63) % 2**64 - 2**63)


@step
def _tag(text: Bytes, start: int, limit: int) -> tuple[int, int]:
    """The hash of the name and the end of the tag at `start`. The end is 0 where `<` is only a character."""
    at, name = start + 1, 0
    if at >= limit:
        return 0, 0
    is_declaration = text[at] == _BANG or text[at] == _QUERY
    if text[at] == _BANG and at + 8 <= limit and text[at + 1] == _BRACKET and text[at + 7] == _BRACKET:
        return 0, at + 8  # <![CDATA[
    at += text[at] == _SLASH
    if not is_declaration and (at >= limit or not ord("a") <= _NAME_BYTES[text[at]] <= ord("z")):
        return 0, 0
    while at < limit and _NAME_BYTES[text[at]]:
        name = name * NAME_BASE + int(_NAME_BYTES[text[at]])
        at += 1
    has_words, has_attribute = False, is_declaration
    while at < limit and text[at] != _GT:
        has_words |= text[at] > _SPACE and text[at] != _SLASH
        has_attribute |= text[at] == _EQUALS
        at += 1
    return name, at + 1 if at < limit and (has_attribute or not has_words) else 0


@loop
def find_spans(
    text: Bytes, openings: Longs, names: Longs, roles: Longs, spans: Out[Longs], document_starts: Out[Longs]
) -> int:
    """Write (document, role, start, end) for the text between tags, and where each document starts.

    `openings` holds the place of every `<`, then the text's length. Returns the number of spans, or a fault,
    whose place is then in `spans[0]`.
    """
    written, document, text_start = 0, -1, 0
    role, body_depth, is_open = PLAIN, 0, False
    for i in range(len(openings) - 1):
        start = openings[i]
        name, end = _tag(text, start, openings[i + 1])
        if end == 0:
            continue
        if is_open and start > text_start:
            written = record_span(spans, written, document, role, text_start, start)
        text_start = end
        tag_role = MARKUP
        for known in range(len(names)):
            if names[known] == name:
                tag_role = roles[known]
        closes = text[start + 1] == _SLASH
        if tag_role == DOC:
            if is_open != closes:
                spans[0] = start if closes else document_starts[document]
                return UNOPENED if closes else UNCLOSED
            role, body_depth, is_open = PLAIN, 0, not closes
            if is_open:
                document += 1
                document_starts[document] = start
        elif tag_role == DOCNO and not is_open:
            spans[0] = start
            return OUTSIDE
        elif tag_role == MARKUP or text[end - 2] == _SLASH or (body_depth and URL <= tag_role <= METADATA):
            continue
        elif tag_role == BODY:
            body_depth = max(body_depth + (-1 if closes else 1), 0)
            role = BODY if body_depth else PLAIN
        elif not closes:
            role = tag_role
        elif tag_role == role:
            role = BODY if body_depth else PLAIN
    if is_open:
        spans[0] = document_starts[document]
        return UNCLOSED
    return written


@step
def _xml_entity(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """The character of the XML entity at `at`, and the place past it; 0 if it is another entity; else `&`."""
    name, past = 0, at + 1
    while past < min(end, at + 33) and (_NAME_BYTES[text[past]] or text[past] == _HASH):
        name, past = name << 8 | int(text[past]), past + 1
    if past == end or text[past] != _SEMICOLON:
        return _AMPERSAND, at + 1
    for known in range(len(_XML_NAMES)):
        if name == _XML_NAMES[known]:
            return int(_XML_CHARACTERS[known]), past + 1
    return 0, past + 1


@step
def _moved(source: Bytes, start: int, end: int, text: Bytes, to: int) -> int:
    for i in range((end - start) * (to != start)):
        text[U(to + i)] = source[U(start + i)]
    return to + end - start


@loop
def resolve_xml_entities(
    source: Bytes,
    ampersands: Longs,
    text: Out[Bytes],
    starts: Longs,
    ends: Out[Longs],
    has_others: Out[Bytes],
) -> int:
    """Shrink each span in `text`, a copy of the source. One that holds a rarer entity too is only marked."""
    following = 0
    for span in range(len(starts)):
        at = written = starts[span]
        end = ends[span]
        while following < len(ampersands) and ampersands[following] < end:
            place, following = ampersands[following], following + 1
            if place < at:
                continue
            character, past = _xml_entity(source, place, end)
            has_others[span] |= character == 0
            written = _moved(source, at, place, text, written)
            text[written] = character
            at, written = past, written + 1
        if not has_others[span]:
            ends[span] = _moved(source, at, end, text, written)
    return 0


@step
def record_span(spans: Longs, count: int, document: int, role: int, start: int, end: int) -> int:
    row = count * SPAN_COLUMNS
    spans[row], spans[row + 1], spans[row + 2], spans[row + 3] = document, role, start, end
    return count + 1
