"""Lines of blank-separated fields, split a block at a time without making a string for each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from featmatrix.arrays import Array, Longs, offsets_of
from featmatrix.formats.columns import strings_from, take


@dataclass(frozen=True)
class Words:
    """The fields of a block's lines. Empty lines and `#` comments are left out."""

    block: bytes
    starts: Longs
    ends: Longs
    first: Longs
    """For each line, the number of its first field."""
    sizes: Longs
    lines: Longs
    """Each line's number in the block, from 1."""

    def column(self, place: int) -> pa.Array:
        """One field of every line. Each line must have it."""
        fields = self.first + place
        # Fields and the gaps between them are the alternate strings of an array over the block itself.
        offsets = np.zeros(2 * len(fields) + 1, np.int64)
        offsets[1::2], offsets[2::2] = self.starts[fields], self.ends[fields]
        return take(strings_from(self.block, offsets), np.arange(1, len(offsets), 2))

    def line(self, row: int) -> str:
        first = self.first[row]
        return self.block[self.starts[first] : self.ends[first + self.sizes[row] - 1]].decode(
            errors="replace"
        )

    def only(self, rows: Array | slice) -> "Words":
        return Words(self.block, self.starts, self.ends, self.first[rows], self.sizes[rows], self.lines[rows])


def split_words(block: bytes) -> Words:
    """Split a block that ends with a newline."""
    data = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(data <= ord(" "))
    starts = np.zeros_like(ends)
    np.add(ends[:-1], 1, out=starts[1:])
    after_line = np.flatnonzero(data[ends] == ord("\n")) + 1
    is_field = ends > starts
    if not is_field.all():
        after_line = offsets_of(is_field)[after_line]
        starts, ends = starts[is_field], ends[is_field]
    sizes = np.diff(after_line, prepend=0)
    words = Words(block, starts, ends, after_line - sizes, sizes, np.arange(1, len(sizes) + 1))
    if not sizes.all():
        words = words.only(sizes > 0)
    return words.only(data[starts[words.first]] != ord("#")) if b"#" in block else words


def numbered_blocks(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each block, with the number of lines before it."""
    lines_before = 0
    for block in blocks:
        yield block, lines_before
        lines_before += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
