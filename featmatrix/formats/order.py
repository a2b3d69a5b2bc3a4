"""The one order of a ranking: score descending, then docno descending, bytewise."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Array, Floats, Longs, group_of
from featmatrix.formats.columns import take, to_arrow, to_numpy


class GroupSorter:
    """Sorts within each group, again and again. Groups of like size are the rows of one padded block."""

    def __init__(self, offsets: Longs):
        sizes = np.diff(offsets)
        size_class = np.ceil(2 * np.log2(np.maximum(sizes, 1)))
        self._blocks = []
        for one in set(size_class[sizes > 1].tolist()):
            groups = np.flatnonzero(size_class == one)
            places = np.arange(sizes[groups].max())
            starts, is_real = offsets[groups, None], places < sizes[groups, None]
            rows = np.where(is_real, starts + places, -1)
            self._blocks.append((starts, rows, is_real, rows[is_real]))

    def descending(self, scores: Array) -> Longs:
        """The rows from each group's highest score down. Ties keep their order, and NaN comes last."""
        keys = np.full(len(scores) + 1, np.inf)
        np.fmin(-np.asarray(scores, np.float64), np.inf, out=keys[:-1])
        order = np.arange(len(scores))
        for starts, rows, is_real, real_rows in self._blocks:
            order[real_rows] = (starts + _stable_argsort(keys[rows]))[is_real]
        return order


def _stable_argsort(keys: Floats) -> Longs:
    """numpy's stable sort has no vector instructions, and is slower than these three unstable ones."""
    places = np.argsort(keys, axis=1)
    keys.sort(axis=1)
    bits = keys.shape[1].bit_length()
    packed = np.zeros(keys.shape, np.int32 if bits < 16 else np.int64)
    np.cumsum(keys[:, 1:] != keys[:, :-1], axis=1, out=packed[:, 1:])
    packed <<= bits
    packed |= places
    packed.sort(axis=1)
    order: Longs = (packed & ((1 << bits) - 1)).astype(np.int64)
    return order


def by_docno(groups: Longs, docnos: pa.Array) -> Longs:
    """The rows in order of their group, and in it of their docno, descending."""
    batch = pa.RecordBatch.from_arrays([to_arrow(groups), docnos], ["group", "docno"])
    order = pc.sort_indices(batch, sort_keys=[("group", "ascending"), ("docno", "descending")])
    return to_numpy(order).astype(np.int64)


def ranking_order(offsets: Longs, docnos: pa.Array, scores: Floats) -> Longs | None:
    """The rows in the order of a ranking, or None if they stand in it already."""
    is_first = np.zeros(len(scores) + 1, bool)
    is_first[offsets] = True
    follows = ~is_first[1:-1]
    order = None
    if (follows & ~(scores[1:] <= scores[:-1])).any():
        order = GroupSorter(offsets).descending(scores)
        scores = scores[order]
    ties_with_last = np.zeros(len(scores) + 1, bool)
    ties_with_last[1:-1] = follows & (scores[1:] == scores[:-1])
    tied = np.flatnonzero(ties_with_last[:-1] | ties_with_last[1:])
    if not len(tied):
        return order
    tied_rows = tied if order is None else order[tied]
    tied_docnos = take(docnos, tied_rows)
    rises = to_numpy(pc.greater(tied_docnos[1:], tied_docnos[:-1])) & ties_with_last[tied[1:]]
    if not rises.any():
        return order
    order = np.arange(len(scores)) if order is None else order
    order[tied] = tied_rows[by_docno(np.cumsum(~ties_with_last[tied]), tied_docnos)]
    return order


def tie_order(offsets: Longs, docnos: pa.Array) -> Longs:
    """The order in which each topic's rows would stand if all their scores tied."""
    return by_docno(group_of(offsets), docnos)
