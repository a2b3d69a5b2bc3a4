"""Many texts into arrays of word numbers. The Unicode-aware analysis runs once for each distinct word."""

from collections.abc import Sequence
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from featmatrix.arrays import Bytes, Ints, Longs
from featmatrix.text import loops
from featmatrix.text.words import normalised

MOST_WORDS_A_BYTE = 2
"""Normalisation can lengthen a text: the ligature U+FDFA is four words."""

Source = tuple[Bytes, Longs, Longs]
"""UTF-8 bytes, and the starts and ends of the spans to read in them."""


class Scanned(NamedTuple):
    words: list[str]
    codes: Ints
    """`2 × word number + joined` for each token."""
    offsets: Longs
    """Where each span's codes start, in the order of the sources."""


def scan(sources: Sequence[Source]) -> Scanned:
    spelling, codes, offsets = _scan_raw(sources)
    if not spelling.isascii():
        spelling, codes, offsets = _normalised(spelling, codes, offsets, _size(sources))
    return Scanned(spelling.split("\n")[:-1], codes, offsets)


def _size(sources: Sequence[Source]) -> int:
    return sum(int((ends - starts).sum()) + len(starts) for _, starts, ends in sources)


def _scan_raw(sources: Sequence[Source]) -> tuple[str, Ints, Longs]:
    """The distinct raw words, a line each: runs of ASCII letters and digits and of anything beyond ASCII."""
    size = _size(sources)
    slots = 1 << min(max(size.bit_length() - 2, 8), 19)
    while (scanned := _scan_into(slots, sources, size)) is None:
        slots *= 4
    return scanned


def _scan_into(slots: int, sources: Sequence[Source], size: int) -> tuple[str, Ints, Longs] | None:
    """None if there are too many distinct words for the table. Pages that stay untouched cost nothing."""
    longest = max((int((ends - starts).max(initial=0)) for _, starts, ends in sources), default=0)
    folded, edges = np.empty(longest + loops.SCRATCH_PADDING, np.uint8), np.empty(longest + 2, np.int32)
    table = np.zeros(2 * slots, np.int64)
    spelling, spelling_starts = np.empty(size + 1, np.uint8), np.zeros(slots * 2 // 3, np.int64)
    codes = np.empty(size // 2 + 1, np.int32)
    offsets = np.zeros(sum(len(starts) for _, starts, _ in sources) + 1, np.int64)
    word_count = span = 0
    for text, starts, ends in sources:
        written, code_ends = offsets[span], offsets[span + 1 : span + 1 + len(starts)]
        vocabulary = (table, spelling, spelling_starts, word_count)
        word_count = loops.scan(text, starts, ends, folded, edges, *vocabulary, codes[written:], code_ends)
        if word_count == loops.TABLE_FULL:
            return None
        code_ends += written
        span += len(starts)
    return (
        spelling[: spelling_starts[word_count]].tobytes().decode(errors="replace"),
        codes[: offsets[-1]],
        offsets,
    )


def _normalised(spelling: str, raw_codes: Ints, raw_offsets: Longs, size: int) -> tuple[str, Ints, Longs]:
    """Normalise the distinct raw words and scan them in turn: each may hold several words, or none."""
    raw = spelling.split("\n")[:-1]
    is_other = ~np.fromiter(map(str.isascii, raw), bool, len(raw))
    lines = "\n".join([*filter(str.isascii, raw), normalised("\n".join(filterfalse(str.isascii, raw)))])
    # Each stands between two mock words, whose joins show whether it starts or ends with a space.
    text = np.frombuffer(("0." + lines.replace("\n", ".0\n0.") + ".0\n").encode(), np.uint8)
    ends = np.flatnonzero(text == ord("\n"))
    line_of = np.where(is_other, len(raw) - is_other.sum() + np.cumsum(is_other), np.cumsum(~is_other)) - 1
    spelling, pieces, piece_offsets = _scan_raw([(text, np.append(0, ends + 1)[line_of], ends[line_of])])
    codes, offsets = np.empty(MOST_WORDS_A_BYTE * size, np.int32), np.zeros_like(raw_offsets)
    written = loops.expand(raw_codes, raw_offsets[1:], piece_offsets, pieces, codes, offsets[1:])
    return spelling, codes[:written], offsets
