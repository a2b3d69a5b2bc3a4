"""Bytes into the numbers of distinct raw words, without making a string for each token."""

import numpy as np

from featmatrix.arrays import Bytes, Ints, Longs, Out
from featmatrix.compiled import U, eight_bytes, loop, step

SPACE, PUNCTUATION = 0, 1
SLOT_BYTES = 12
"""A slot of the table holds this many of a word's bytes, so most look-ups touch nothing else."""
SCRATCH_PADDING = 16
TABLE_FULL = -1

FOLDED = np.array(
    [
        byte
        if byte > 127
        else ord(chr(byte).lower())
        if chr(byte).isalnum()
        else int(not chr(byte).isspace())
        for byte in range(256)
    ],
    np.uint8,
)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(8)] + [-1], np.int64)
_MIXER = -7046029254386353131


@step
def _bytes_at(array: Bytes, start: int, count: int) -> int:
    """Up to eight bytes as one number."""
    _ = array[start + 7]  # Costs nothing, and lets a run with bounds checks see this read.
    return int(eight_bytes(array, start) & _LOW_BYTES[U(count)])


@step
def _same_tail(folded: Bytes, start: int, length: int, spelling: Bytes, stored: int) -> bool:
    for i in range(SLOT_BYTES, length):
        if spelling[stored + i] != folded[start + i]:
            return False
    return bool(spelling[stored + length] == 10)


@loop
def scan(
    text: Bytes,
    starts: Longs,
    ends: Longs,
    folded: Out[Bytes],
    edges: Out[Ints],
    table: Out[Longs],
    spelling: Out[Bytes],
    spelling_starts: Out[Longs],
    word_count: int,
    codes: Out[Ints],
    code_ends: Out[Longs],
) -> int:
    """Write `2 × word number + joined` for each raw word of each span. Returns the new word count."""
    slot_mask = len(table) // 2 - 1
    written = 0
    for span in range(len(starts)):
        source = text[starts[span] : ends[span]]
        edge_count, was_word = 0, False
        for i in range(len(source)):
            byte = FOLDED[source[i]]
            folded[i] = byte
            edges[U(edge_count)] = i
            is_word = byte > PUNCTUATION
            edge_count += is_word != was_word
            was_word = is_word
        edges[edge_count] = len(source)

        previous_end = -1
        for edge in range(0, edge_count, 2):
            start, end = int(edges[U(edge)]), int(edges[U(edge + 1)])
            length = end - start
            head = _bytes_at(folded, start, min(length, 8))
            neck = _bytes_at(folded, start + 8, min(max(length - 8, 0), SLOT_BYTES - 8))
            mixed = (head ^ (head >> 29) ^ (neck << 20)) * _MIXER
            for i in range(SLOT_BYTES, length):
                mixed = (mixed ^ (mixed >> 29) ^ folded[start + i]) * _MIXER
            slot = (mixed >> 36) & slot_mask
            while True:
                held, rest = table[U(2 * slot)], table[U(2 * slot + 1)]
                word = rest >> 32
                if held == head and rest & 0xFFFFFFFF == neck:
                    if length < SLOT_BYTES or _same_tail(
                        folded, start, length, spelling, spelling_starts[word]
                    ):
                        break
                elif held == 0:
                    word = word_count
                    word_count += 1
                    if word_count >= len(spelling_starts):
                        return TABLE_FULL
                    table[2 * slot], table[2 * slot + 1] = head, word << 32 | neck
                    stored = spelling_starts[word]
                    for i in range(length):
                        spelling[stored + i] = folded[start + i]
                    spelling[stored + length] = 10
                    spelling_starts[word + 1] = stored + length + 1
                    break
                slot = (slot + 1) & slot_mask

            before = start - 1
            while before >= 0 and folded[U(before)] == PUNCTUATION:
                before -= 1
            codes[U(written)] = 2 * word + (previous_end > before >= 0)
            written += 1
            previous_end = end
        code_ends[span] = written
    return word_count


@loop
def expand(
    raw_codes: Ints,
    raw_ends: Longs,
    piece_offsets: Longs,
    pieces: Ints,
    codes: Out[Ints],
    code_ends: Out[Longs],
) -> int:
    """Replace each raw word by the words that it holds: its pieces, but for the mock ones at either end."""
    written, start = 0, 0
    for span in range(len(raw_ends)):
        may_join = 0
        for raw_code in raw_codes[start : raw_ends[span]]:
            last = piece_offsets[U((raw_code >> 1) + 1)] - 1
            may_join &= raw_code
            for piece in range(piece_offsets[U(raw_code >> 1)] + 1, last):
                codes[U(written)] = pieces[U(piece)] & (~1 | may_join)
                written += 1
                may_join = 1
            may_join &= pieces[U(last)]
        start = raw_ends[span]
        code_ends[span] = written
    return written
