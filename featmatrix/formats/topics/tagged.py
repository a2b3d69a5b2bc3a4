"""Topics between tags: TREC's SGML, whose fields are never closed, and the XML of later campaigns.

An XML parser would refuse most of these files, for their bare `&` and `<` or their several roots.
"""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from featmatrix.errors import InputError
from featmatrix.formats.files import PathLike
from featmatrix.formats.tables import folded
from featmatrix.formats.topics.record import KNOWN_NAMES, Record

RECORD_START = re.compile(r"(?:^|>)[ \t]*<(top|topic|query|doc)(?:\s[^<>]*+)?>", re.IGNORECASE | re.MULTILINE)

_ASIDE = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_VALUE = r"""(?:"[^"<>]*+"|'[^'<>]*+'|[^\s"'<>]++)"""
_TAG = re.compile(rf"<(/?)([A-Za-z][\w.:-]*+)((?:\s++[\w.:-]++\s*+=\s*+{_VALUE})*+)\s*+/?>")
_ATTRIBUTE = re.compile(rf"([\w.:-]++)\s*+=\s*+({_VALUE})")
# Only with the semicolon, so that `R&D` and `a&copy=1` stay as they are.
_ENTITY = re.compile(r"&(?:\w{2,8}|#\d{1,7}|#x[\da-fA-F]{1,6});")
_LANGUAGE = re.compile(r"[a-z]{1,2}-(?=title|desc|narr)", re.IGNORECASE)
_LABEL = re.compile(
    r"\s*+(?:number|topic|title|description|narrative|summary|domain|(?:concept|factor|definition)(?:\(s\)|s)?)"
    r" ?:",
    re.IGNORECASE,
)
# Some TREC files leave the colon out.
_BARE_LABEL = re.compile(r" *+(?:Description|Narrative) *+\n")


class _Tag(NamedTuple):
    name: str
    is_end: bool
    attributes: str
    start: int
    end: int


def read_tagged(text: str, path: PathLike) -> Iterator[Record]:
    text = _ASIDE.sub(_set_aside, text)
    first = RECORD_START.search(text)
    if first is None:
        raise InputError("there is no <top>, <topic>, <query> or <DOC> in this file", path)
    element, line, counted, any_closed = first[1].lower(), 1, 0, False
    inside: list[_Tag] = []

    def finish(end: int) -> Record:
        nonlocal line, counted
        line, counted = line + text.count("\n", counted, inside[0].start), inside[0].start
        return Record.of(_parts(text, inside, end), line)

    for match in _TAG.finditer(text):
        tag = _Tag(match[2].lower(), bool(match[1]), match[3], *match.span())
        if tag.name == element:
            if inside:
                yield finish(tag.start)
            elif tag.is_end:
                at = text.count("\n", 0, tag.start) + 1
                raise InputError(f"</{match[2]}> closes a topic that was never opened", path, at)
            inside = [] if tag.is_end else [tag]
            any_closed |= tag.is_end
        elif inside:
            inside.append(tag)
    if inside:
        last = finish(len(text))
        if any_closed:
            raise InputError(f"the file ends in the middle of this topic: no </{first[1]}>", path, last.line)
        yield last


def _set_aside(match: re.Match[str]) -> str:
    """Drop a comment but for its lines, and turn CDATA into ordinary text."""
    return "\n" * match[0].count("\n") if match[1] is None else html.escape(match[1])


def _attributes(tag: _Tag) -> dict[str, str]:
    return {folded(key): _unescape(value.strip("\"'")) for key, value in _ATTRIBUTE.findall(tag.attributes)}


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _parts(text: str, tags: list[_Tag], end: int) -> dict[str, str]:
    """A topic's fields. `tags` starts with its own, and `end` is where it closes."""
    closed = {tag.name for tag in tags if tag.is_end}
    pieces: dict[tuple[str, str], list[str]] = {}
    loose: list[str] = []
    current, open_name, position = loose, "", tags[0].end
    for tag in tags[1:]:
        name = folded(_LANGUAGE.sub("", tag.name))
        starts_line = text[max(tag.start - 40, 0) : tag.start].rstrip(" \t").endswith("\n")
        if not (name in KNOWN_NAMES or tag.name in closed or starts_line):
            continue  # Text that looks like a tag.
        current.append(text[position : tag.start])
        position = tag.end
        if tag.is_end and tag.name == open_name:
            current, open_name = loose, ""
        elif not tag.is_end and (name in KNOWN_NAMES or not (open_name and {open_name, tag.name} & closed)):
            language = folded(_attributes(tag).get("lang", "")) or folded(tag.name).removesuffix(name)
            current, open_name = pieces.setdefault((language, name), []), tag.name
    current.append(text[position:end])

    parts = _attributes(tags[0])
    for (language, name), texts in reversed(pieces.items()):  # The first language is the default.
        joined = " ".join(texts)
        label = _LABEL.match(joined) or _BARE_LABEL.match(joined)
        parts[name] = parts[language + name] = _unescape(joined[label.end() if label else 0 :])
    if Record(None, parts).field("title") is None and "".join(loose).strip():
        parts["text"] = _unescape(" ".join(loose))
    return parts
