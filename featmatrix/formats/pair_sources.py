"""Reading runs and qrels from any source, in pieces."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.errors import InputError, shorten
from featmatrix.formats import tables
from featmatrix.formats.columns import strings, to_numpy
from featmatrix.formats.files import plain_name, typed_blocks
from featmatrix.formats.pair_values import columns_of_parquet, columns_of_values, json_values
from featmatrix.formats.pairs import Piece
from featmatrix.formats.words import Words, numbered_blocks, split_words
from featmatrix.workers import Workers, cores

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 2 << 20
_CSV_ROWS = 4096
_COMMENTS = ("# ", "#\n", "##", "```")
"""In delimited text, where a row may also start with a spreadsheet's `#N/A`."""

T = TypeVar("T")


@dataclass(frozen=True)
class Layout:
    """How a kind of file names its columns, and where they stand when it has no header."""

    what: str
    wanted: tables.Wanted
    places: Callable[[int], Mapping[str, int]]
    """The columns of a line of so many fields. The ValueError says what is wrong with that number."""
    optional: tuple[str, ...] = ()
    ragged: bool = False
    """Whether remarks may follow the columns, as in a TREC run."""


def read_pieces(source: tables.Source, layout: Layout, convert: Callable[[Piece], T]) -> Iterator[T]:
    """A source's rows in order, a converted piece at a time."""
    if not tables.is_path(source):
        yield convert(
            _whole(columns_of_values(source, layout.wanted, layout.optional, layout.what), layout.what)
        )
        return
    path = str(source)
    if plain_name(path).lower().endswith(".parquet"):
        yield convert(_whole(columns_of_parquet(path, layout.wanted, layout.optional), path))
        return
    blocks: Iterator[bytes] = (
        one if one.endswith(b"\n") else one + b"\n" for one in typed_blocks(path, BLOCK_BYTES)
    )
    first = next(blocks, b"\n")
    if re.match(rb'\s*(\[\s*)?\{\s*"', first):
        values = json_values(chain([first], blocks), path)
        yield convert(_whole(columns_of_values(values, layout.wanted, layout.optional, path), path))
        return
    head = first[:100_000].decode(errors="replace").split("\n")[: 2 * tables.HEADER_WITHIN]
    head = ["" if line.startswith(_COMMENTS) else line for line in head]
    header = tables.find_header(head, layout.wanted, layout.optional, [*tables.DELIMITERS, " "])
    delimiter = header.delimiter if header else _delimiter_of(head)
    blocks = chain([first], blocks)
    if delimiter == " ":
        yield from _blank_separated(blocks, path, layout, header, convert)
    else:
        yield from map(convert, _delimited(blocks, path, layout, header, delimiter))


def _whole(columns: Mapping[str, pa.Array], origin: str) -> Piece:
    return Piece(columns, np.arange(len(next(iter(columns.values())))), origin, is_file=False)


def _delimiter_of(head: list[str]) -> str:
    """What ends the topic id in most lines. A docno may hold any delimiter, so the rest is no guide."""
    ends = [end for line in head if (end := re.match(r'\s*(?:"[^"]*"|[^\s,;|#]+) *([,;|\t]?)', line))]
    delimiter = Counter(end[1] or " " for end in ends).most_common(1)[0][0] if ends else " "
    if delimiter != "\t":
        return delimiter
    # Tabs are blanks like any other, which is the fast way, unless they alone set off docnos with blanks.
    rows = [end.string.strip().split("\t") for end in ends]
    is_regular = len({len(row) for row in rows}) == 1 and len(rows[0]) in (3, 4, 6)
    docnos = (row[1 if len(row) == 3 else 2].strip() for row in rows)
    has_blanks = is_regular and any(" " in docno and not re.match("Q?0 ", docno) for docno in docnos)
    return "\t" if has_blanks or any(row[-1].endswith('"') for row in rows) else " "


def _places(layout: Layout, size: int, path: str, line: int) -> Mapping[str, int]:
    try:
        return layout.places(size)
    except ValueError as fault:
        raise InputError(str(fault), path, line) from None


def _misfit(size: int, expected: int, text: str, path: str, line: int) -> InputError:
    cause = f"this line has {size} column{'s' * (size != 1)}, where {expected} are expected"
    return InputError(f"{cause}: '{shorten(text)}'", path, line)


def _blank_separated(
    blocks: Iterator[bytes],
    path: str,
    layout: Layout,
    header: tables.Header | None,
    convert: Callable[[Piece], T],
) -> Iterator[T]:
    places: Mapping[str, int] = header.places if header else {}
    size = len(header.names) if header else 0

    def parse(numbered: tuple[bytes, int]) -> T:
        block, lines_before = numbered
        words = split_words(block)
        words = replace(words, lines=words.lines + lines_before)
        if header and lines_before < header.line:
            words = words.only(words.lines > header.line)
        _check_sizes(words, size, layout.ragged and not header, path)
        wanted = {column: at for column, at in places.items() if column != "name"}
        columns = {column: words.column(at) for column, at in wanted.items()}
        if "name" in places:
            columns["name"] = words.only(slice(1)).column(places["name"])
        return convert(Piece(columns, words.lines, path))

    def from_first_row() -> Iterator[tuple[bytes, int]]:
        nonlocal places, size
        for block, lines_before in numbered_blocks(blocks):
            if len(block) - block.rfind(b"\n", 0, -1) > MAX_LINE_BYTES:
                cause = f"this line is longer than the limit of {MAX_LINE_BYTES >> 20} MB"
                raise InputError(cause, path, lines_before + block.count(b"\n"))
            if not places and len((words := split_words(block)).lines):
                places = _places(layout, int(words.sizes[0]), path, lines_before + int(words.lines[0]))
                size = max(places.values()) + 1
            if places:
                yield block, lines_before

    return Workers(min(cores(), 4)).stream(parse, from_first_row())


def _check_sizes(words: Words, size: int, ragged: bool, path: str) -> None:
    is_bad = words.sizes != size
    if ragged and len(longer := np.flatnonzero(words.sizes > size)):
        # A blank in a docno moves the rank to where the score should be.
        is_bad[longer] = ~to_numpy(pc.match_substring_regex(words.only(longer).column(3), r"^[-+]?[\d.]+$"))
    if is_bad.any():
        row = int(is_bad.argmax())
        raise _misfit(int(words.sizes[row]), size, words.line(row), path, int(words.lines[row]))


def _delimited(
    blocks: Iterator[bytes], path: str, layout: Layout, header: tables.Header | None, delimiter: str
) -> Iterator[Piece]:
    places: dict[str, int] = dict(header.places) if header else {}

    def by_csv_rules(some: Iterable[bytes], lines_before: int) -> Iterator[Piece]:
        lines = chain.from_iterable(io.StringIO(block.decode(errors="replace")) for block in some)
        uncommented = ("\n" if line.startswith(_COMMENTS) else line for line in lines)
        text = chain(repeat("\n", lines_before), uncommented)
        rows = (
            tables.rows_under(header, text, path) if header else tables.delimited_rows(text, delimiter, path)
        )
        while batch := list(islice(rows, _CSV_ROWS)):
            for line, cells in batch:
                while not header and not cells[-1]:
                    cells.pop()
                places.update(places or _places(layout, len(cells), path, line))
                size = max(places.values()) + 1
                if len(cells) < size or (len(cells) > size and not header):
                    raise _misfit(len(cells), size, delimiter.join(cells), path, line)
            columns = {column: strings([cells[at] for _, cells in batch]) for column, at in places.items()}
            yield Piece(columns, np.array([line for line, _ in batch]), path, delimiter=delimiter)

    for block, lines_before in numbered_blocks(blocks):
        if lines_before and places and (words := _plain_cells(block, delimiter, header, places)):
            columns = {column: words.column(at) for column, at in places.items()}
            yield Piece(columns, words.lines + lines_before, path, delimiter=delimiter)
        else:  # A quoted cell may go on into the next block.
            is_alone = not lines_before and b'"' not in block
            yield from by_csv_rules([block] if is_alone else chain([block], blocks), lines_before)


def _plain_cells(
    block: bytes, delimiter: str, header: tables.Header | None, places: Mapping[str, int]
) -> Words | None:
    """The quick way, for a block whose rows are all full, with no blank, quote, comment or header."""
    size = len(header.names) if header else max(places.values()) + 1
    marks = [b'"', b"#", b"```", *([header.names[max(places.values())].encode()] if header else [])]
    if any(mark in block for mark in marks):
        return None
    words = split_words(block.replace(delimiter.encode(), b" "))
    is_full = (words.sizes == size).all() and block.count(delimiter.encode()) == len(words.sizes) * (size - 1)
    in_cells = (words.ends - words.starts).sum()
    return words if is_full and len(block) == in_cells + len(words.sizes) * size else None
