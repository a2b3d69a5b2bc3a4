"""Many texts into arrays of word numbers. The Unicode-aware analysis runs once for each distinct word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from featmatrix.arrays import Bytes, Ints, Longs, offsets_of
from featmatrix.text import loops
from featmatrix.text.words import split_raw_word

Source = tuple[Bytes, Longs, Longs]
"""UTF-8 bytes, and the starts and ends of the spans to read in them."""


class Scanned(NamedTuple):
    words: list[str]
    codes: Ints
    """`2 × word number + joined` for each token."""
    offsets: Longs
    """Where each span's codes start, in the order of the sources."""


def scan(sources: Sequence[Source]) -> Scanned:
    size = sum(int((ends - starts).sum()) + len(starts) for _, starts, ends in sources)
    slots = 1 << min(max(size.bit_length() - 2, 8), 19)
    while (scanned := _scan_raw(sources, size, slots)) is None:
        slots *= 4
    return _analyse_beyond_ascii(scanned)


def _scan_raw(sources: Sequence[Source], size: int, slots: int) -> Scanned | None:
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
    words = spelling[: spelling_starts[word_count]].tobytes().decode(errors="replace").split("\n")[:-1]
    return Scanned(words, codes[: offsets[-1]], offsets)


def _analyse_beyond_ascii(raw: Scanned) -> Scanned:
    if all(map(str.isascii, raw.words)):
        return raw
    is_plain = np.fromiter(map(str.isascii, raw.words), bool, len(raw.words))
    numbers = {word: number for number, word in enumerate(filter(str.isascii, raw.words))}
    sizes, ends_in_space = np.ones(len(is_plain), np.int64), np.zeros(len(is_plain), np.uint8)
    split_codes = []
    for other in np.flatnonzero(~is_plain).tolist():
        found, ends_in_space[other] = split_raw_word(raw.words[other])
        sizes[other] = len(found)
        split_codes += [2 * numbers.setdefault(text, len(numbers)) + joined for text, joined in found]
    pieces = np.repeat(2 * np.cumsum(is_plain, dtype=np.int32) - 1, sizes)
    pieces[np.repeat(~is_plain, sizes)] = split_codes
    most = len(raw.codes) * int(sizes.max()) if sizes.max() <= 4 else int(sizes.take(raw.codes >> 1).sum())
    codes, offsets = np.empty(most, np.int32), np.zeros_like(raw.offsets)
    table = (offsets_of(sizes).astype(np.int32), pieces, ends_in_space)
    written = loops.expand(raw.codes, raw.offsets[1:], *table, codes, offsets[1:])
    return Scanned(list(numbers), codes[:written], offsets)
