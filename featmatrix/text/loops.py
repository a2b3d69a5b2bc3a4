"""Bytes into the numbers of distinct raw words, without making a string for each token."""

import numpy as np

from featmatrix.arrays import Bytes, Ints, Longs, Out
from featmatrix.compiled import loop
from featmatrix.loop_parts import U, eight_bytes, step

SPACE, PUNCTUATION = 0, 1
SLOT_BYTES = 12
"""A slot of the table holds this many of a word's bytes, so most look-ups touch nothing else."""
PADDING = 16
"""The scratch arrays and the spelling are read and written a little past their contents."""
TABLE_FULL = -1

_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(8)] + [-1], np.int64)
_MIXER = -7046029254386353131
_WORDS_AHEAD = 256
_EACH_BYTE, _GATHER_BITS = 0x0101010101010101, 0x0102040810204080
_SET_BITS = np.array(
    [sorted(range(8), key=lambda bit: not bits >> bit & 1) for bits in range(256)], np.int32
).ravel()
"""For each byte, eight places: those of its set bits first."""
_BIT_COUNTS = np.array([bits.bit_count() for bits in range(256)], np.uint8)


@step
def _bytes_at(array: Bytes, start: int, count: int) -> int:
    """Up to eight bytes as one number."""
    _ = array[start + 7]  # Costs nothing, and lets a run with bounds checks see this read.
    return int(eight_bytes(array, start) & _LOW_BYTES[U(count)])


@step
def _times(one: int, other: int) -> int:
    """The low 64 bits of the product. A signed one that overflows is undefined."""
    return int(np.int64(U(one) * U(other)))


@step
def _same_tail(
    folded: Bytes, start: int, length: int, spelling: Bytes, spelling_starts: Longs, word: int
) -> bool:
    stored = spelling_starts[U(word)]
    is_same = bool(spelling_starts[U(word + 1)] - stored == length)
    for at in range(SLOT_BYTES, length * is_same, 8):
        count = min(length - at, 8)
        is_same &= _bytes_at(spelling, stored + at, count) == _bytes_at(folded, start + at, count)
    return is_same


@step
def _fold(source: Bytes, folded: Bytes) -> None:
    """Words in lower case, and the rest as SPACE or PUNCTUATION. Comparisons run on vectors; a table would not."""
    for i in range(len(source)):
        byte = source[i]
        lower = np.uint8(byte | 32)
        is_letter = np.uint8(lower - ord("a")) < 26
        is_kept = (np.uint8(byte - ord("0")) < 10) | (byte > 127)
        is_space = (np.uint8(byte - 9) < 5) | (np.uint8(byte - 28) < 5)
        folded[i] = lower if is_letter else byte if is_kept else np.uint8(not is_space)
    for i in range(8):
        folded[U(len(source) + i)] = SPACE


@step
def _find_edges(folded: Bytes, size: int, edges: Ints) -> int:
    """Where words start and end, eight bytes at a time and with no branch to mispredict."""
    count = was_word = 0
    for at in range(0, size + 1, 8):
        high_halves = _bytes_at(folded, at, 8) >> 4 & 15 * _EACH_BYTE
        in_word = _times((high_halves + 15 * _EACH_BYTE) >> 4 & _EACH_BYTE, _GATHER_BITS) >> 56 & 255
        changes, was_word = (in_word ^ (in_word << 1 | was_word)) & 255, in_word >> 7
        for i in range(8):
            edges[U(count + i)] = np.int32(at) + _SET_BITS[U(8 * changes + i)]
        count += int(_BIT_COUNTS[U(changes)])
    return count


@step
def _is_joined(folded: Bytes, gap: int, start: int) -> bool:
    """Whether there is only punctuation from `gap` to `start`."""
    while start - gap > 8 and _bytes_at(folded, gap, 8) == _EACH_BYTE:
        gap += 8
    count = min(start - gap, 8)
    return bool(_bytes_at(folded, gap, count) == _EACH_BYTE & _LOW_BYTES[U(count)])


@step
def _key(folded: Bytes, start: int, length: int) -> tuple[int, int, int]:
    """A word's first eight bytes, the rest of those that a slot holds, and a hash of both."""
    head = _bytes_at(folded, start, min(length, 8)) | (length == 0)  # 0 marks a free slot.
    neck = _bytes_at(folded, start + 8, min(max(length - 8, 0), SLOT_BYTES - 8))
    return head, neck, _times(head ^ (head >> 29) ^ (neck << 20), _MIXER)


@step
def _number_of(
    folded: Bytes, start: int, length: int, table: Longs, spelling: Bytes, spelling_starts: Longs, new: int
) -> int:
    """The word's number. One that the table lacks is entered as `new`."""
    head, neck, mixed = _key(folded, start, length)
    for at in range(SLOT_BYTES, length, 8):
        mixed = _times(mixed ^ (mixed >> 29) ^ _bytes_at(folded, start + at, min(length - at, 8)), _MIXER)
    slot = mixed >> 36
    while True:
        slot &= len(table) // 2 - 1
        held, rest = table[U(2 * slot)], table[U(2 * slot + 1)]
        if held == 0:
            break
        if held == head and rest & 0xFFFFFFFF == neck:
            word = int(rest >> 32)
            if length < SLOT_BYTES or _same_tail(folded, start, length, spelling, spelling_starts, word):
                return word
        slot += 1
    table[U(2 * slot)], table[U(2 * slot + 1)] = head, new << 32 | neck
    stored = spelling_starts[U(new)]
    for i in range(length):
        spelling[U(stored + i)] = folded[U(start + i)]
    spelling_starts[U(new + 1)] = stored + length
    return new


@loop
def scan(
    text: Bytes,
    starts: Longs,
    ends: Longs,
    folded: Out[Bytes],
    edges: Out[Ints],
    missed: Out[Ints],
    table: Out[Longs],
    spelling: Out[Bytes],
    spelling_starts: Out[Longs],
    word_count: int,
    codes: Out[Ints],
    code_ends: Out[Longs],
) -> int:
    """Write `2 × word number + joined` for each raw word of each span. Returns the new word count."""
    slot_mask, written = len(table) // 2 - 1, 0
    for span in range(len(starts)):
        _fold(text[starts[span] : ends[span]], folded)
        tokens = _find_edges(folded, ends[span] - starts[span], edges) // 2
        # Most words are in the first slot tried. Nothing here waits for the table, so its loads overlap.
        misses = gap = 0
        for token in range(tokens):
            start, end = int(edges[U(2 * token)]), int(edges[U(2 * token + 1)])
            head, neck, mixed = _key(folded, start, end - start)
            slot = mixed >> 36 & slot_mask
            held, rest = table[U(2 * slot)], table[U(2 * slot + 1)]
            codes[U(written + token)] = 2 * (rest >> 32) + (_is_joined(folded, gap, start) & (token > 0))
            missed[U(misses)], gap = token, end
            misses += (held != head) | (rest & 0xFFFFFFFF != neck) | (end - start >= SLOT_BYTES)
        for token in missed[:misses]:
            if word_count + 1 >= len(spelling_starts):
                return TABLE_FULL
            start, end = int(edges[U(2 * token)]), int(edges[U(2 * token + 1)])
            word = _number_of(folded, start, end - start, table, spelling, spelling_starts, word_count)
            word_count += word == word_count
            codes[U(written + token)] = 2 * word + (codes[U(written + token)] & 1)
        written += tokens
        code_ends[span] = written
    return word_count


@loop
def number_words(
    text: Bytes,
    offsets: Longs,
    table: Out[Longs],
    spelling: Out[Bytes],
    spelling_starts: Out[Longs],
    word_count: int,
    numbers: Out[Ints],
) -> int:
    """Write each word's number. Returns the new word count."""
    for block in range(0, len(numbers), _WORDS_AHEAD):
        last = min(block + _WORDS_AHEAD, len(numbers))
        for i in range(block, last):  # Only to bring the slots into the cache, many at a time.
            mixed = _key(text, offsets[i], offsets[i + 1] - offsets[i])[2]
            numbers[i] = table[U(2 * (mixed >> 36 & len(table) // 2 - 1))]
        for i in range(block, last):
            start, length = offsets[i], offsets[i + 1] - offsets[i]
            numbers[i] = _number_of(text, start, length, table, spelling, spelling_starts, word_count)
            word_count += numbers[i] == word_count
    return word_count


@loop
def total_size(codes: Ints, sizes: Ints) -> int:
    total = 0
    for code in codes:
        total += sizes[U(code >> 1)]
    return total


@loop
def expand(
    raw_codes: Ints,
    raw_ends: Longs,
    plain_codes: Ints,
    piece_offsets: Longs,
    pieces: Ints,
    codes: Out[Ints],
    code_ends: Out[Longs],
) -> int:
    """Replace each raw word by the words that it holds.

    That is its plain code or, where that is `~n`, the pieces of group n but for the mock ones at either end.
    """
    written, start = 0, 0
    for span in range(len(raw_ends)):
        may_join = 0
        for raw_code in raw_codes[start : raw_ends[span]]:
            plain = plain_codes[U(raw_code >> 1)]
            may_join &= raw_code
            if plain >= 0:
                codes[U(written)] = plain | may_join
                written, may_join = written + 1, 1
                continue
            last = piece_offsets[U(~plain + 1)] - 1
            for piece in range(piece_offsets[U(~plain)] + 1, last):
                codes[U(written)] = pieces[U(piece)] & (~1 | may_join)
                written, may_join = written + 1, 1
            may_join &= pieces[U(last)]
        start = raw_ends[span]
        code_ends[span] = written
    return written


@loop
def find_sorted(text: Bytes, offsets: Longs, wanted: Bytes, wanted_offsets: Longs, places: Out[Longs]) -> int:
    """Write each wanted word's place among the sorted ones, or -1."""
    for i in range(len(places)):
        start, length = wanted_offsets[i], wanted_offsets[i + 1] - wanted_offsets[i]
        low, high, places[i] = 0, len(offsets) - 1, -1
        while low < high:
            middle = (low + high) >> 1
            own, own_length, same = offsets[middle], offsets[middle + 1] - offsets[middle], 0
            while same < min(length, own_length) and text[own + same] == wanted[start + same]:
                same += 1
            if same == length == own_length:
                places[i] = middle
                break
            is_before = same == own_length or (same < length and text[own + same] < wanted[start + same])
            low, high = (middle + 1, high) if is_before else (low, middle)
    return 0
