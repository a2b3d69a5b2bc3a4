"""Many texts into arrays of word numbers. The Unicode-aware analysis runs once for each distinct word."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Bytes, Ints, Longs, group_of
from featmatrix.formats.columns import as_lines, take, to_numpy
from featmatrix.text import loops
from featmatrix.text.vocabulary import Vocabulary
from featmatrix.text.words import normalised

Source = tuple[Bytes, Longs, Longs]
"""UTF-8 bytes, and the starts and ends of the spans to read in them."""


class Scanned(NamedTuple):
    words: pa.Array
    codes: Ints
    """`2 × word number + joined` for each token."""
    offsets: Longs
    """Where each span's codes start, in the order of the sources."""


class _TooManyWords(Exception):
    pass


def scan(sources: Sequence[Source]) -> Scanned:
    """Text with more distinct words than is usual for its size is scanned again, into a larger table."""
    size = _size(sources)
    most_words, most_bytes = max(min(size // 8, 50_000), size // 80), size + 10_000
    while True:
        with suppress(_TooManyWords):
            return _scan(Vocabulary(most_words, most_bytes), sources)
        most_words, most_bytes = 4 * most_words + 100, 2 * most_bytes


def _size(sources: Sequence[Source]) -> int:
    return sum(int((ends - starts).sum()) + len(starts) for _, starts, ends in sources)


def _scan_raw(vocabulary: Vocabulary, sources: Sequence[Source]) -> tuple[Ints, Longs]:
    """The codes of the raw words: runs of ASCII letters and digits and of anything beyond ASCII."""
    size = _size(sources)
    if not vocabulary.has_room(0, size):
        raise _TooManyWords
    room = (
        max((int((ends - starts).max(initial=0)) for _, starts, ends in sources), default=0) + loops.PADDING
    )
    folded, edges, missed = np.empty(room, np.uint8), np.empty(room, np.int32), np.empty(room, np.int32)
    codes = np.empty(size // 4, np.int32)  # Enough for prose, and small enough for the allocator to reuse.
    offsets, span = np.zeros(sum(len(starts) for _, starts, _ in sources) + 1, np.int64), 0
    for text, starts, ends in sources:
        written, code_ends = offsets[span], offsets[span + 1 : span + 1 + len(starts)]
        if written + _size([(text, starts, ends)]) // 2 > len(codes):
            codes, earlier = np.empty(size // 2, np.int32), codes[:written]
            codes[:written] = earlier
        vocabulary.size = loops.scan(
            text, starts, ends, folded, edges, missed, *vocabulary.state, codes[written:], code_ends
        )
        if vocabulary.size == loops.TABLE_FULL:
            raise _TooManyWords
        code_ends += written
        span += len(code_ends)
    return codes[: offsets[-1]], offsets


def _scan(vocabulary: Vocabulary, sources: Sequence[Source]) -> Scanned:
    """Raw words that are not ASCII are normalised and scanned in turn: each may hold several words, or none."""
    raw_codes, raw_offsets = _scan_raw(vocabulary, sources)
    raw = Scanned(vocabulary.words, raw_codes, raw_offsets)
    is_plain = to_numpy(pc.string_is_ascii(raw.words))
    if is_plain.all():
        return raw
    plain, others = np.flatnonzero(is_plain), np.flatnonzero(~is_plain)
    # Each stands between two mock words, whose joins show whether it starts or ends with a space.
    lines = normalised(as_lines(take(raw.words, others))).replace("\n", ".0\n0.")
    text = np.frombuffer(f"0.{lines}".encode(), np.uint8)
    ends = np.flatnonzero(text == ord("\n"))
    pieces, piece_offsets = _scan_raw(vocabulary, [(text, np.append(0, ends[:-1] + 1), ends)])

    # Words are numbered again as they first appear, so that frequent ones have small codes in any script.
    first_use = np.full(vocabulary.size, len(raw.words))
    first_use[plain] = plain
    np.minimum.at(first_use, pieces >> 1, others[group_of(piece_offsets)])
    used = np.argsort(first_use, kind="stable")[: np.count_nonzero(first_use < len(raw.words))]
    new_codes = np.empty(vocabulary.size, np.int32)
    new_codes[used] = 2 * np.arange(len(used))
    pieces = new_codes[pieces >> 1] | pieces & 1
    new_codes[others] = ~np.arange(len(others))

    sizes = np.ones(len(raw.words), np.int32)
    sizes[others] = np.diff(piece_offsets) - 2
    codes, offsets = np.empty(loops.total_size(raw.codes, sizes), np.int32), np.zeros_like(raw.offsets)
    loops.expand(raw.codes, raw.offsets[1:], new_codes, piece_offsets, pieces, codes, offsets[1:])
    return Scanned(take(vocabulary.words, used), codes, offsets)
