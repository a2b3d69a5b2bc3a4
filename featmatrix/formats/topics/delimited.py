"""Topics as tabs, commas or semicolons separate them, with or without a header."""

import io
import re
from collections.abc import Iterator

from featmatrix.errors import InputError, shorten
from featmatrix.formats import tables
from featmatrix.formats.files import PathLike
from featmatrix.formats.topics.lines import SPACED, skip_title
from featmatrix.formats.topics.record import FIELD_NAMES, ID_NAMES, Record

_TEXT_NAMES = tuple(name for names in FIELD_NAMES.values() for name in names)


def find_header(lines: list[str], fields: list[str]) -> tables.Header | None:
    """A line that names an id and a text, or a first line that names only texts."""
    header = tables.find_header(lines, {"id": ID_NAMES, "text": (*fields, *_TEXT_NAMES)})
    if header is None and not re.search(r"\d", lines[0]):
        header = tables.find_header(lines[:1], {"text": _TEXT_NAMES})
    return header


def read_with_header(text: str, path: PathLike, header: tables.Header) -> Iterator[Record]:
    names = [tables.folded(name) for name in header.names]
    for line, cells in tables.rows_under(header, _lines(text, header.delimiter), path):
        if not any(map(str.isalnum, "".join(cells))):
            continue  # A rule under the header.
        padded = cells + [""] * len(names)
        yield Record.of({name: cell for name, cell in zip(names, padded, strict=False) if name}, line)


def read_without_header(text: str, path: PathLike, delimiter: str) -> Iterator[Record]:
    rows = [
        (line, [cells[0], *filter(None, cells[1:])])
        for line, cells in tables.delimited_rows(_lines(text, delimiter), delimiter, path)
    ]
    rows = rows[_count_titles(rows, path) :]
    if len(rows) > 1 and len(sizes := {len(cells) for _, cells in rows}) == 1 and min(sizes) > 2:
        cause = f"there are {min(sizes)} columns, and no header such as qid, title, description"
        raise InputError(cause, path, rows[0][0])
    for line, cells in rows:
        if len(cells) == 1 and " " in cells[0]:
            if not (match := SPACED.match(cells[0])):
                raise InputError(f"'{shorten(cells[0])}' is not an id, {delimiter!r} and a text", path, line)
            cells = [match[1], match[2]]
        yield Record(cells[0], {"text": f"{delimiter} ".join(cells[1:])}, line)


def _count_titles(rows: list[tuple[int, list[str]]], path: PathLike) -> int:
    """How many leading rows are a title, or a header in words that we do not know."""
    is_numbered = [cells[0][:1].isdigit() or SPACED.fullmatch(cells[0]) is not None for _, cells in rows]
    first = is_numbered.index(True) if sum(is_numbered) > 1 else 0
    headers = [cells for _, cells in rows[:first] if len(cells) > 1]
    is_header = len(headers) <= 1 and all(cell.isalpha() for cells in headers for cell in cells)
    if not (is_header and all(is_numbered[first:])):
        first = 0
    while first < len(rows) - 1 and len(rows[first][1]) == 1 and " " in rows[first][1][0]:
        if is_numbered[first]:
            break
        first += 1
    for line, cells in rows[:first]:
        skip_title(" ".join(cells), path, line)
    return first


def _lines(text: str, delimiter: str) -> io.StringIO:
    """The text without comments, and with each quote that a person typed kept from opening a cell.

    Otherwise `7<TAB>"rare birds` would swallow the topics below it.
    """
    end = re.escape(delimiter)
    next_topic = rf"[^\s\"{end}\d]*+\d[^\s\"{end}]*+{end}" + ("" if delimiter == "\t" else "(?! )")
    quoted = rf'"(?:[^"\n]++|""|\n(?!{next_topic}))*+" *+(?={end}|$)'
    cell = re.compile(rf'(?:^|(?<={end})) *+(?:{quoted}|("[^\n{end}]*+))|^(# .*)', re.MULTILINE)

    def mend(match: re.Match[str]) -> str:
        return '"' + match[1].replace('"', '""') + '"' if match[1] else "" if match[2] else match[0]

    return io.StringIO(cell.sub(mend, text) if '"' in text or "# " in text else text)
