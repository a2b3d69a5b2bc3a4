"""Files with a line for each document of a crawl: priors, spam scores, keep lists; and lists of links.

They are read a piece at a time. Memory depends on the documents that are wanted, not on the file.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Bools, Floats, Longs
from featmatrix.errors import InputError, count, shorten
from featmatrix.formats.columns import string_parts, take, to_numpy
from featmatrix.formats.files import PathLike
from featmatrix.formats.ids import as_words
from featmatrix.formats.pair_sources import Layout, read_pieces
from featmatrix.formats.pairs import Piece
from featmatrix.formats.tables import DOCNO_NAMES

MIN_BATCH_ROWS = 1 << 18

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_DOCNO_NAMES = (*DOCNO_NAMES, "id", "trec_id", "page")
_VALUE_NAMES = ("value", "prior", "score", "pagerank", "weight", "percentile", "spam", "spam_score")


def _layout(what: str, **wanted: tuple[str, ...]) -> Layout:
    def places(size: int) -> Mapping[str, int]:
        if size != len(wanted):
            form = " ".join(wanted)
            raise ValueError(f"a line of {what} is '{form}', and this one has {count(size, 'column')}")
        return {column: place for place, column in enumerate(wanted)}

    return Layout(what, wanted, places)


_PRIOR = _layout("a prior", docno=_DOCNO_NAMES, value=_VALUE_NAMES)
_SPAM = _layout("spam scores", percentile=_VALUE_NAMES, docno=_DOCNO_NAMES)
_KEEP = _layout("a keep list", docno=_DOCNO_NAMES)
_EDGES = _layout(
    "a link list", source=("source", "from", "src", "citing"), target=("target", "to", "dst", "dest", "cited")
)


class _Rows(NamedTuple):
    docnos: pa.Array
    values: Floats
    lines: Longs
    lowest: float
    """Of all the piece's rows, wanted or not."""


def read_prior(path: PathLike, wanted: pa.Array) -> tuple[Floats, float]:
    """Each wanted docno's value in a `docno value` file, NaN where it has none; and the file's lowest."""

    def values(piece: Piece) -> Floats:
        numbers = piece.numbers("value")
        piece.refuse_any(np.isinf(numbers), "value", "the value '{}' is not finite")
        return numbers

    return _look_up(path, wanted, _PRIOR, values)


def read_spam(path: PathLike, wanted: pa.Array) -> tuple[Floats, float]:
    """As `read_prior`, for a `percentile docno` file, in which 0 is the spammiest."""

    def percentiles(piece: Piece) -> Floats:
        numbers = piece.numbers("percentile")
        piece.refuse_any((numbers < 0) | (numbers > 100), "percentile", "the percentile '{}' is not in 0–100")
        return numbers

    return _look_up(path, wanted, _SPAM, percentiles)


def read_keep_list(path: PathLike, wanted: pa.Array) -> Bools:
    """Whether a file of docnos, one a line, lists each wanted one."""
    values, _ = _look_up(path, wanted, _KEEP, lambda piece: np.ones(len(piece.lines)))
    is_listed: Bools = ~np.isnan(values)
    return is_listed


def read_edges(path: PathLike) -> tuple[pa.Array, pa.Array]:
    """The source and the target of each link in a `source target` file."""
    pieces = list(read_pieces(path, _EDGES, lambda piece: (piece.ids("source"), piece.ids("target"))))
    if not any(len(sources) for sources, _ in pieces):
        raise InputError("there are no links here", path)
    return pa.concat_arrays([one[0] for one in pieces]), pa.concat_arrays([one[1] for one in pieces])


class _Sieve:
    """Lets every wanted docno through, and few of the others, for much less than an exact look-up costs."""

    def __init__(self, wanted: pa.Array):
        self._bits = (16 * len(wanted) + 1).bit_length()
        self._is_open = np.zeros(1 << self._bits, bool)
        self._is_open[self._slots(wanted)] = True

    def rows_through(self, docnos: pa.Array) -> Longs:
        return np.flatnonzero(self._is_open[self._slots(docnos)])

    def _slots(self, docnos: pa.Array) -> Longs:
        """A hash of each docno's first eight and last sixteen bytes."""
        data, offsets = string_parts(docnos)
        padded = np.append(data, np.zeros(8, np.uint8))
        words = np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))  # The eight bytes from each place.
        starts, ends = offsets[:-1], offsets[1:]
        unused_bits = (8 * np.maximum(8 - (ends - starts), 0)).astype(np.uint64)
        hashes = np.zeros(len(docnos), np.uint64)
        for places in (starts, np.maximum(ends - 16, starts), np.maximum(ends - 8, starts)):
            hashes = (hashes ^ hashes >> 32 ^ words[places] << unused_bits) * _GOLDEN_RATIO
        return (hashes >> 64 - self._bits).view(np.int64)


def _look_up(
    path: PathLike, wanted: pa.Array, layout: Layout, values_of: Callable[[Piece], Floats]
) -> tuple[Floats, float]:
    distinct = as_words(wanted).dictionary_encode()
    docnos = distinct.dictionary
    found, found_on = np.full(len(docnos), np.nan), np.zeros(len(docnos), np.int64)
    sieve, lowest = _Sieve(docnos), np.inf

    def keep_wanted(batch: list[_Rows]) -> None:
        places = to_numpy(pc.index_in(pa.chunked_array([rows.docnos for rows in batch]), value_set=docnos))
        hits = np.flatnonzero(places >= 0)
        places = places[hits]
        values = np.concatenate([rows.values for rows in batch])[hits]
        lines = np.concatenate([rows.lines for rows in batch])[hits]
        new = np.flatnonzero(found_on[places] == 0)[::-1]  # Of two writes to one place, the last stands.
        found[places[new]], found_on[places[new]] = values[new], lines[new]
        for clash in np.flatnonzero(found[places] != values)[:1]:
            place = places[clash]
            cause = f"'{shorten(docnos[place].as_py())}' has the value {values[clash]:g} here"
            raise InputError(
                f"{cause}, and {found[place]:g} on line {found_on[place]}", path, int(lines[clash])
            )

    def rows_of(piece: Piece) -> _Rows:
        own, values = as_words(piece.ids("docno")), values_of(piece)
        rows = sieve.rows_through(own)
        return _Rows(take(own, rows), values[rows], piece.lines[rows], values.min(initial=np.inf))

    # Arrow hashes the wanted docnos anew for each batch, so a batch should be as large as they are.
    for batch in _batches(read_pieces(path, layout, rows_of), max(MIN_BATCH_ROWS, len(docnos))):
        lowest = min(lowest, *(rows.lowest for rows in batch))
        keep_wanted(batch)
    if lowest == np.inf:
        raise InputError("there are no documents here", path)
    return found[to_numpy(distinct.indices)], float(lowest)


def _batches(pieces: Iterator[_Rows], size: int) -> Iterator[list[_Rows]]:
    batch: list[_Rows] = []
    held = 0
    for rows in pieces:
        batch.append(rows)
        held += len(rows.lines) + 1
        if held >= size:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch
