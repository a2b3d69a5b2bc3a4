"""What runs and qrels share: rows of a topic, a docno and a number, from any source, in pieces."""

import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Bools, Floats, Longs
from featmatrix.errors import InputError, shorten
from featmatrix.formats import tables
from featmatrix.formats.columns import string_parts, strings, to_arrow, to_numpy
from featmatrix.formats.files import PathLike, read_blocks
from featmatrix.formats.ids import number_ids
from featmatrix.formats.words import Words, split_words
from featmatrix.workers import cores

BLOCK_BYTES = 1 << 20
PIECE_ROWS = 1 << 15
"""Work is done on pieces of about so many rows, which stay in the processor's cache."""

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
    """Whether a line may have more fields than the first."""


@dataclass(frozen=True)
class Piece:
    """Some rows of a source, column by column."""

    columns: Mapping[str, pa.Array]
    lines: Longs
    origin: str
    is_file: bool = True
    delimiter: str = " "

    def refusal(self, cause: str, row: int) -> InputError:
        if self.is_file:
            return InputError(cause, self.origin, int(self.lines[row]))
        return InputError(cause, f"{self.origin}, row {self.lines[row]}")

    def refuse_any(self, is_bad: Bools, column: str, cause: str) -> None:
        """Refuse the first bad row. `{}` in the cause stands for its cell."""
        if is_bad.any():
            row = int(is_bad.argmax())
            raise self.refusal(cause.format(shorten(str(self.columns[column][row].as_py()))), row)

    def ids(self, column: str) -> pa.Array:
        self.refuse_any(np.diff(string_parts(self.columns[column])[1]) == 0, column, f"the {column} is empty")
        return self.columns[column]

    def topics(self) -> tuple[list[str], Longs]:
        """The topic of each stretch of rows that share one, and the stretch's length."""
        stretches = pc.run_end_encode(self.ids("topic"), run_end_type=pa.int64())
        return stretches.values.to_pylist(), np.diff(to_numpy(stretches.run_ends), prepend=0)

    def numbers(self, column: str) -> Floats:
        cells = self.columns[column]
        try:
            values: Floats = to_numpy(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            cells = self._with_decimal_points(pc.replace_substring(cells, "−", "-"))
            is_number = pc.match_substring_regex(cells, _NUMBER, ignore_case=True)
            self.refuse_any(~to_numpy(is_number), column, f"the {column} '{{}}' is not a number")
            values = to_numpy(cells.cast(pa.float64()))
        self.refuse_any(np.isnan(values), column, f"the {column} is NaN, not a number")
        return values

    def _with_decimal_points(self, cells: pa.Array) -> pa.Array:
        """Read `2,5` as 2.5, unless the commas could as well separate thousands."""

        def some_match(pattern: str) -> bool:
            return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())

        is_certain = self.delimiter == ";" or some_match(r"^[+-]?(0|\d{4,}),|,(\d{1,2}|\d{4,})($|[eE])")
        return pc.replace_substring(cells, ",", ".") if is_certain and not some_match(r"\.") else cells


_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"


def read_pieces(source: tables.Source, layout: Layout, convert: Callable[[Piece], T]) -> Iterator[T]:
    """A source's rows in order, a converted piece at a time."""
    if not tables.is_path(source):
        yield convert(_piece_of_values(source, layout))
        return
    path = str(source)
    blocks = _clean_blocks(path)
    first = next(blocks, b"\n")
    head = first[:100_000].decode(errors="replace").split("\n")[: 2 * tables.HEADER_WITHIN]
    header = tables.find_header(head, layout.wanted, layout.optional)
    header = header or _blank_separated_header(head, layout)
    delimiter = header.delimiter if header else _delimiter_of(head)
    blocks = chain([first], blocks)
    if delimiter == " ":
        yield from _blank_separated(blocks, path, layout, header, convert)
    else:
        yield from map(convert, _delimited(blocks, path, layout, header, delimiter))


def _piece_of_values(source: tables.Source, layout: Layout) -> Piece:
    if isinstance(source, Mapping) and all(isinstance(one, Mapping) for one in source.values()):
        triples = [(topic, *pair) for topic, values in source.items() for pair in values.items()]
        needed = [column for column in layout.wanted if column not in layout.optional]
        values = {column: [triple[at] for triple in triples] for at, column in enumerate(needed)}
    else:
        values = tables.frame_columns(source, layout.wanted, layout.what, layout.optional)
    columns = {column: _column(cells, column) for column, cells in values.items()}
    return Piece(columns, np.arange(len(columns["topic"])), layout.what, is_file=False)


def _column(cells: Any, column: str) -> pa.Array:
    if column == "score" and getattr(cells, "dtype", None) in (np.float64, np.float32):
        return to_arrow(cells.to_numpy(np.float64, copy=True))
    return tables.text_column(cells)


def _clean_blocks(path: PathLike) -> Iterator[bytes]:
    for block in read_blocks(path, BLOCK_BYTES):
        if b"\0" in block:
            raise InputError("this is not a text file; if it is UTF-16, name that with --encoding", path)
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not block.isascii():
            # Files joined with `cat` keep their byte-order marks, and pasted text has no-break spaces.
            block = block.replace("\ufeff".encode(), b"").replace("\xa0".encode(), b" ")
        yield block if block.endswith(b"\n") else block + b"\n"


def _blank_separated_header(head: list[str], layout: Layout) -> tables.Header | None:
    uncommented = ["" if line.lstrip().startswith("#") else line for line in head]
    return tables.find_header(uncommented, layout.wanted, layout.optional, [" "])


def _delimiter_of(head: list[str]) -> str:
    """What ends the topic id in most lines. A docno may hold any delimiter, so the rest is no guide."""
    ends = (re.match(r'\s*(?:"[^"]*"|[^\s,;|#]+) *([,;|\t]?)', line) for line in head)
    votes = Counter(
        " " if end[1] == "\t" and '"' not in end.string else end[1] or " " for end in ends if end is not None
    )
    return votes.most_common(1)[0][0] if votes else " "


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
    places, size = (header.places, len(header.names)) if header else ({}, 0)

    def parse(block: bytes, lines_before: int) -> T:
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

    lines_before = 0
    pending: deque[Future[T]] = deque()
    with ThreadPoolExecutor(threads := min(cores(), 4)) as pool:
        for block in blocks:
            if not places and len((words := split_words(block)).lines):
                places = _places(layout, int(words.sizes[0]), path, lines_before + int(words.lines[0]))
                size = max(places.values()) + 1
            if places:
                pending.append(pool.submit(parse, block, lines_before))
            lines_before += np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()


def _check_sizes(words: Words, size: int, ragged: bool, path: str) -> None:
    is_bad = words.sizes < size if ragged else words.sizes != size
    if is_bad.any():
        row = int(is_bad.argmax())
        raise _misfit(int(words.sizes[row]), size, words.line(row), path, int(words.lines[row]))


def _delimited(
    blocks: Iterator[bytes], path: str, layout: Layout, header: tables.Header | None, delimiter: str
) -> Iterator[Piece]:
    lines = chain.from_iterable(io.StringIO(block.decode(errors="replace")) for block in blocks)
    lines_of_data = ("\n" if line.startswith("#") else line for line in lines)
    if header:
        rows = tables.rows_under(header, lines_of_data, path)
    else:
        rows = tables.delimited_rows(lines_of_data, delimiter, path)
    places = header.places if header else {}
    while batch := list(islice(rows, PIECE_ROWS)):
        for line, cells in batch:
            while not header and not cells[-1]:
                cells.pop()
            places = places or _places(layout, len(cells), path, line)
            size = max(places.values()) + 1
            if len(cells) < size or (len(cells) > size and not header):
                raise _misfit(len(cells), size, delimiter.join(cells), path, line)
        columns = {column: strings([cells[at] for _, cells in batch]) for column, at in places.items()}
        yield Piece(columns, np.array([line for line, _ in batch]), path, delimiter=delimiter)


def topic_numbers(stretches: Iterable[tuple[list[str], Longs]]) -> tuple[list[str], Longs, Longs]:
    """The distinct topics in order of appearance, and each stretch's topic number and length."""
    numbers: dict[str, int] = {}
    parts = [(number_ids(topics, numbers), sizes) for topics, sizes in stretches]
    none = np.zeros(0, np.int64)
    topics, sizes = (np.concatenate([none, *(part[at] for part in parts)]) for at in (0, 1))
    return list(numbers), topics, sizes


def topic_spans(offsets: Longs, rows: int = PIECE_ROWS) -> Sequence[tuple[int, int]]:
    """Ranges of topics that hold about `rows` rows each."""
    cuts = np.searchsorted(offsets, np.arange(rows, offsets[-1], rows))
    return list(pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1})))


def pair_keys(topics: Longs, docnos: pa.Array) -> Longs:
    """A number for each row, equal only for the same docno in the same topic."""
    keys: Longs = topics * len(docnos) + to_numpy(docnos.dictionary_encode().indices)
    return keys
