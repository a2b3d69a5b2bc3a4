"""Topics a line or a few lines each: `85.   text`, `id:text`, SMART and JSON."""

import json
import re
from collections.abc import Iterator, Mapping

from featmatrix.errors import InputError, notice, shorten
from featmatrix.formats.files import PathLike, json_fault
from featmatrix.formats.tables import cell_text, folded
from featmatrix.formats.topics.record import Record

NUMBERED = re.compile(r"\s*+([A-Za-z]{0,3}\d++)[.)](?!\d)(.*)")
COLON = re.compile(r"\s*+([\w.-]++) ?:(.*)")
SPACED = re.compile(r"\s*+([^\W\d]*+[-_]?\d[\w.-]*+)(?<!\.)(\s.*|$)")
SMART_START = re.compile(r"^\.I[ \t]", re.MULTILINE)

_SMART_TAG = re.compile(r"^\.([A-Z])(?:[ \t]+|$)", re.MULTILINE)
_SMART_FIELDS = {"I": "id", "W": "text", "T": "heading", "A": "authors", "N": "note", "B": "source"}
_PRIORITY = re.compile(r"[1-4]:")


def content_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is neither blank nor a comment, with its number."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.startswith("# "):
            yield number, line


def skip_title(title: str, path: PathLike, line: int) -> None:
    notice(f"{path}, line {line}: skipped '{shorten(title)}', which stands above the first topic.")


def read_prefixed(text: str, path: PathLike, form: re.Pattern[str]) -> Iterator[Record]:
    """Lines that start with their id. An indented line with no id goes on with the topic above."""
    topics: list[tuple[str, list[str], int]] = []
    for number, line in content_lines(text):
        if match := form.match(line):
            topics.append((match[1], [match[2]], number))
        elif topics and (line[0].isspace() or (form is NUMBERED and not line[0].isdigit())):
            topics[-1][1].append(line)
        elif topics or line.lstrip()[0].isdigit():
            raise InputError(f"'{shorten(line)}' does not start with an id as the others do", path, number)
        else:
            skip_title(line, path, number)
    # The 2009 Million Query track wrote `id:priority:text`.
    has_priority = form is COLON and len(topics) > 1 and all(_PRIORITY.match(one[1][0]) for one in topics)
    for topic, lines, number in topics:
        yield Record(topic, {"text": " ".join(lines)[2 if has_priority else 0 :]}, number)


def read_bare(text: str, _: PathLike) -> Iterator[Record]:
    return (Record(None, {"text": line}, number) for number, line in content_lines(text))


def read_smart(text: str, _: PathLike) -> Iterator[Record]:
    first, *rest = _SMART_TAG.split(text)
    topics: list[tuple[dict[str, str], int]] = []
    line = first.count("\n") + 1
    for letter, content in zip(rest[::2], rest[1::2], strict=True):
        if letter == "I":
            topics.append(({}, line))
        if topics:
            topics[-1][0][_SMART_FIELDS.get(letter, letter.lower())] = content
        line += content.count("\n")
    return (Record.of(parts, line) for parts, line in topics)


def read_json(text: str, path: PathLike) -> Iterator[Record]:
    """JSON Lines, a list of objects, or one object from ids to texts."""
    decoder, space = json.JSONDecoder(), re.compile(r"(?:\s++|(?:#|//).*+)*+")
    position, line = 0, 1
    while (start := space.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise json_fault(error, path, 1 if isinstance(error, json.JSONDecodeError) else line) from None
        yield from records_of(value, path, line)
        line += text.count("\n", start, position)


def records_of(value: object, path: PathLike | None, line: int | None) -> Iterator[Record]:
    """The topics in an object, in a list of objects, or in a mapping from ids to texts or objects."""
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, Mapping):
            raise InputError(f"a topic needs named fields, and '{shorten(repr(item))}' has none", path, line)
        record = Record.of(_texts(item), line)
        if item is not value or record.id is not None or record.field("title") is not None:
            yield record
            continue
        for key, topic in item.items():
            if isinstance(topic, list):  # As in {"queries": [...]}.
                yield from records_of(topic, path, line)
            else:
                parts = _texts(topic if isinstance(topic, Mapping) else {"text": topic})
                yield Record(_text(key), parts, line)


def _texts(item: Mapping[object, object]) -> dict[str, str]:
    parts = {folded(name): _text(value) for name, value in item.items() if not isinstance(value, Mapping)}
    metadata = item.get("metadata")  # BEIR's place for the other fields.
    if isinstance(metadata, Mapping):
        parts |= {f"metadata{folded(name)}": _text(value) for name, value in metadata.items()}
    return parts


def _text(value: object) -> str:
    text = " ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)
    return text.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair.
