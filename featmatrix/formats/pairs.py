"""What runs and qrels share: rows of a topic, a docno and a number, worked on in pieces."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Array, Bools, Floats, Longs, group_of, offsets_of
from featmatrix.errors import InputError, shorten
from featmatrix.formats.columns import string_parts, to_numpy
from featmatrix.formats.ids import number_ids

PIECE_ROWS = 1 << 15
"""Work is done on pieces of about so many rows, which stay in the processor's cache."""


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

    def place(self, row: int) -> str:
        return f"{'on line' if self.is_file else 'in row'} {self.lines[row]}"

    def refusal_of_twins(self, topic: str, docno: str, first: int, second: int) -> InputError:
        cause = f"topic {shorten(topic)} has the docno '{shorten(docno)}' twice"
        return self.refusal(f"{cause}, here and {self.place(first)}", second)

    def refuse_any(self, is_bad: Bools, column: str, cause: str) -> None:
        """Refuse the first bad row. `{}` in the cause stands for its cell."""
        if is_bad.any():
            row = int(is_bad.argmax())
            raise self.refusal(cause.format(shorten(str(self.columns[column][row].as_py()))), row)

    def filled(self, column: str) -> pa.Array:
        self.refuse_any(np.diff(string_parts(self.columns[column])[1]) == 0, column, f"the {column} is empty")
        return self.columns[column]

    def ids(self, column: str) -> pa.Array:
        """A column of ids, without what R or a spreadsheet has added to all of them: quotes, or `.0`."""
        cells = self.filled(column)
        if not self.is_file:
            return cells
        if all_match(cells, '"[^"]+"'):
            return pc.ascii_trim(cells, '"')
        was_a_number = self.delimiter != " " or all_match(next(iter(self.columns.values())), _WHOLE_FLOAT)
        if was_a_number and all_match(cells, _WHOLE_FLOAT):
            return pc.replace_substring_regex(cells, "[.,]00?$", "")
        if self.delimiter != " ":
            is_mangled = to_numpy(pc.match_substring_regex(cells, _MANGLED))
            cause = f"a spreadsheet has made the {column} '{{}}' of an id: format its column as text"
            self.refuse_any(is_mangled, column, cause)
        return cells

    def topics(self) -> tuple[list[str], Array, Array]:
        """The distinct topics; and for each stretch of rows of one topic, its place there and its length."""
        stretches = pc.run_end_encode(self.ids("topic"))
        topics = stretches.values.dictionary_encode()
        sizes = np.diff(to_numpy(stretches.run_ends), prepend=np.int32(0))
        return topics.dictionary.to_pylist(), to_numpy(topics.indices), sizes

    def numbers(self, column: str) -> Floats:
        cells = self.columns[column]
        try:
            values: Floats = to_numpy(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            self.filled(column)
            cells = self._with_decimal_points(pc.replace_substring(cells, "−", "-"))
            is_number = pc.match_substring_regex(cells, _NUMBER, ignore_case=True)
            is_bad = ~to_numpy(is_number)
            hint = f"; a header must name the columns topic, docno and {column}"
            may_be_header = self.is_file and is_bad[0] and self.lines[0] == 1
            self.refuse_any(
                is_bad, column, f"the {column} '{{}}' is not a number" + hint * bool(may_be_header)
            )
            values = to_numpy(cells.cast(pa.float64()))
        self.refuse_any(np.isnan(values), column, f"the {column} is NaN, not a number")
        return values

    def _with_decimal_points(self, cells: pa.Array) -> pa.Array:
        """Read `2,5` as 2.5, unless the commas could as well separate thousands."""

        def some_match(pattern: str) -> bool:
            return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())

        is_certain = self.delimiter == ";" or some_match(r"^[+-]?(0|\d{4,}),|,(\d{1,2}|\d{4,})($|[eE])")
        return pc.replace_substring(cells, ",", ".") if is_certain and not some_match(r"\.") else cells


def all_match(cells: pa.Array, pattern: str) -> bool:
    """Whether there are cells, and each is of this form. It is quick to say no."""
    parts = (cells[:3], cells)
    return all(pc.all(pc.match_substring_regex(part, f"^({pattern})$")).as_py() for part in parts)


_WHOLE_FLOAT = r"\d+[.,]00?"
_MANGLED = r"^(\d([.,]\d+)?E\+\d+|[1-9]\d{0,2}([, ]\d{3})+|#(N/A|[A-Z/0]+[!?]))$"
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"


def topic_numbers(parts: Iterable[tuple[list[str], Array, Array]]) -> tuple[list[str], Array, Array]:
    """Join what `Piece.topics` gives for several pieces. Topics are numbered as they first appear."""
    topics: dict[str, int] = {}
    numbers, sizes = bytearray(), bytearray()
    for names, places, lengths in parts:
        numbers += number_ids(names, topics).astype(np.int32)[places].data
        sizes += lengths.data
    return list(topics), np.frombuffer(numbers, np.int32), np.frombuffer(sizes, np.int32)


def topic_spans(offsets: Longs, rows: int = PIECE_ROWS) -> Sequence[tuple[int, int]]:
    """Ranges of topics that hold about `rows` rows each."""
    cuts = np.searchsorted(offsets, np.arange(rows, offsets[-1], rows))
    return list(pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1})))


def pair_keys(topics: Longs, docnos: pa.Array) -> Longs:
    """A number for each row, equal only for the same docno in the same topic."""
    keys: Longs = topics * len(docnos) + to_numpy(docnos.dictionary_encode().indices)
    return keys


def twin_rows(offsets: Longs, docnos: pa.Array, span: tuple[int, int]) -> tuple[int, int] | None:
    """Two rows of one of the span's topics that have the same docno, if there are any."""
    part = offsets[span[0] : span[1] + 1]
    keys = pair_keys(group_of(part), docnos[int(part[0]) : int(part[-1])])
    ordered = np.sort(keys)
    for repeat in ordered[1:][ordered[1:] == ordered[:-1]][:1]:
        first, second = (np.flatnonzero(keys == repeat)[:2] + part[0]).tolist()
        return first, second
    return None


def grouping(topics: int, numbers: Array, sizes: Array) -> tuple[Longs, Longs | None]:
    """From stretches of rows, the topics' offsets, and the order to put the rows in, unless they have it."""
    offsets = offsets_of(np.bincount(numbers, sizes, topics).astype(np.int64))
    if (numbers[1:] >= numbers[:-1]).all():
        return offsets, None
    return offsets, np.argsort(np.repeat(numbers.astype(np.min_scalar_type(topics)), sizes), kind="stable")
