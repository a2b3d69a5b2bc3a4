"""Which form a topic file has. Its content decides, since names such as `topics.txt` say nothing."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from featmatrix.formats import tables
from featmatrix.formats.files import PathLike
from featmatrix.formats.topics import delimited, lines, tagged
from featmatrix.formats.topics.record import Record

Reader = Callable[[str, PathLike], Iterator[Record]]

_HEAD_CHARACTERS = 100_000

_OPENINGS: list[tuple[re.Pattern[str], Reader]] = [
    (re.compile(r"\A(?:\s*+(?:#|//).*+)*+\s*+(?:\{|\[\s*+[{\]\"\d])"), lines.read_json),
    (re.compile(r"\A\s*+<[?!A-Za-z]|^[ \t]*+<(?i:top|topic|parameters)>[ \t]*+$", re.M), tagged.read_tagged),
    (lines.SMART_START, lines.read_smart),
]
_LINE_FORMS: list[tuple[re.Pattern[str], Reader]] = [
    *(
        (
            re.compile(rf' *+(?:"[^"]*+"|[^\s,;|:]++)(?:(?<![.)]) ++)?{re.escape(delimiter)}'),
            partial(delimited.read_without_header, delimiter=delimiter),
        )
        for delimiter in tables.DELIMITERS
    ),
    *(
        (form, partial(lines.read_prefixed, form=form))
        for form in (lines.NUMBERED, lines.COLON, lines.SPACED)
    ),
    (re.compile(r"[^\t]++\t\s*+\S"), partial(delimited.read_without_header, delimiter="\t")),
]
"""How a topic's line starts. The form that most lines have wins, and among equals the first."""


def reader_of(text: str, fields: list[str]) -> Reader:
    head = text[:_HEAD_CHARACTERS]
    for opening, reader in _OPENINGS:
        if opening.search(head):
            return reader
    if header := delimited.find_header(head.split("\n"), fields):
        return partial(delimited.read_with_header, header=header)
    sample = [line for _, line in lines.content_lines(head) if line.strip(',;| \t"')][:200]
    votes, _, reader = max(
        (sum(bool(form.match(line)) for line in sample), -place, reader)
        for place, (form, reader) in enumerate(_LINE_FORMS)
    )
    # Numbered topics may be wrapped over many lines each.
    is_wrapped = sum(bool(lines.NUMBERED.match(line)) for line in sample) == votes > 1
    return reader if votes and (is_wrapped or 2 * votes >= len(sample)) else lines.read_bare
