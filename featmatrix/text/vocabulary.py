"""The distinct words among many, several times sooner than Arrow finds and sorts them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Bytes, Ints, Longs
from featmatrix.formats.columns import string_parts, strings_from, take, to_numpy
from featmatrix.text import loops


class Vocabulary:
    """Numbers words as they first appear. Memory that stays untouched costs nothing."""

    def __init__(self, words: int, size: int):
        self._make_room(words, size)

    def _make_room(self, words: int, size: int) -> None:
        slots = 1 << (words * 5 // 4 + 8).bit_length()
        self._table = np.zeros(2 * slots, np.int64)
        self._spelling = np.empty(size + loops.PADDING, np.uint8)
        self._starts = np.zeros(slots * 4 // 5 + 1, np.int64)
        self.size = 0

    @property
    def words(self) -> pa.Array:
        return strings_from(self._spelling, self._starts[: self.size + 1])

    @property
    def state(self) -> tuple[Longs, Bytes, Longs, int]:
        """As the loops take it."""
        return self._table, self._spelling, self._starts, self.size

    def has_room(self, words: int, size: int) -> bool:
        free_bytes = len(self._spelling) - loops.PADDING - int(self._starts[self.size])
        return self.size + words < len(self._starts) and size <= free_bytes

    def numbers(self, words: pa.Array) -> Ints:
        text, offsets = string_parts(words)
        if not self.has_room(len(words), len(text)):
            known = self.words
            self._make_room(2 * len(known) + 4 * len(words), 4 * (known.nbytes + len(text)))
            self.numbers(known)
        numbers = np.empty(len(words), np.int32)
        padded = np.append(text, np.zeros(loops.PADDING, np.uint8))
        self.size = loops.number_words(padded, offsets, *self.state, numbers)
        return numbers


def sorted_order(words: pa.Array) -> Longs:
    """Of distinct words, bytewise. Their first eight bytes settle the order of most."""
    text, offsets = string_parts(words)
    padded = np.append(text, np.zeros(8, np.uint8))
    from_each_byte = np.ndarray(len(text) + 1, ">u8", padded, strides=(1,))
    unused_bits = (8 * np.maximum(8 - np.diff(offsets), 0)).astype(np.uint64)
    heads = from_each_byte[offsets[:-1]].astype(np.uint64) >> unused_bits << unused_bits
    order = np.argsort(heads)
    is_tied = np.zeros(len(order) + 1, bool)
    is_tied[1:-1] = np.diff(heads[order]) == 0
    tied = np.flatnonzero(is_tied[:-1] | is_tied[1:])
    order[tied] = order[tied][to_numpy(pc.sort_indices(take(words, order[tied])))]
    return order


def places_in_sorted(wanted: pa.Array, words: pa.Array) -> Longs:
    """Each wanted word's place, or -1."""
    places = np.empty(len(wanted), np.int64)
    loops.find_sorted(*string_parts(words), *string_parts(wanted), places)
    return places
