"""Array types, and ragged arrays: flat values with offsets that mark where each group starts."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Bools: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Shorts: TypeAlias = NDArray[np.uint16]
Ints: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Array: TypeAlias = NDArray[Any]

_T = TypeVar("_T")
Out: TypeAlias = Annotated[_T, "written"]
"""Marks an array that a compiled loop writes to."""


def offsets_of(sizes: Array | Sequence[int]) -> Longs:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def group_of(offsets: Array) -> Longs:
    """For each value, the number of its group."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def rank_in_group(offsets: Array) -> Longs:
    """For each value, its place in its group, from 0."""
    ranks: Longs = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    return ranks


def ranges(starts: Array, sizes: Array) -> Longs:
    """The concatenation of `arange(start, start + size)`."""
    offsets = offsets_of(sizes)
    rows: Longs = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
    return rows


def take_groups(offsets: Array, groups: Array) -> tuple[Longs, Longs]:
    """The offsets of the chosen groups laid end to end, and the rows that they come from."""
    sizes = offsets[groups + 1] - offsets[groups]
    return offsets_of(sizes), ranges(offsets[groups], sizes)


def reduce_groups(operation: np.ufunc, values: Array, offsets: Array, empty: float = 0.0) -> Floats:
    """`operation` over each group's rows, with `empty` for a group that has none."""
    filled = np.flatnonzero(np.diff(offsets))
    result = np.full((len(offsets) - 1, *values.shape[1:]), empty, np.float64)
    if len(filled):
        result[filled] = operation.reduceat(values, offsets[filled], axis=0, dtype=np.float64)
    return result


def places_in(keys: Longs, wanted: Longs) -> Longs:
    """Where each wanted number stands among `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys)
    places = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[places] == wanted, places, -1)


def floats(values: Any) -> Floats:
    return np.asarray(values, np.float64)


def ratio(above: Array, below: Array) -> Floats:
    """`above / below`, and 0 where `below` is."""
    quotient: Floats = np.divide(above, below, out=np.zeros(len(above)), where=below != 0)
    return quotient


def joined_offsets(pieces: Iterable[Array]) -> Longs:
    """The offsets of several ragged arrays laid end to end."""
    return offsets_of(np.concatenate([np.zeros(0, np.int64), *map(np.diff, pieces)]))


def sums_by_key(keys: Longs, values: Array) -> tuple[Longs, Floats]:
    """The distinct keys, ascending, and the sum of each one's values."""
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, floats(np.bincount(places, values, len(distinct)))
