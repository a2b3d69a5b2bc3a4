"""Between Arrow, numpy and lists. pyarrow's own conversions import pandas, which would double start-up."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from featmatrix.arrays import Array, Bytes, Longs, offsets_of


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, column.type)


def to_arrow(values: Array) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def to_numpy(column: pa.Array | pa.ChunkedArray, missing: float = -1) -> Array:
    """Numbers or booleans, read-only unless there are nulls, which become `missing`."""
    array = whole(column)
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8()), 0).view(bool)
    kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
    data = array.buffers()[1] or b""
    values = np.frombuffer(data, f"{kind}{array.type.byte_width}", array.offset + len(array))[array.offset :]
    return np.where(to_numpy(array.is_valid()), values, missing) if array.null_count else values


def strings_from(data: bytes | Bytes, offsets: Array | Sequence[int]) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def strings(texts: Sequence[str]) -> pa.Array:
    """A `large_string` array: the one type for ids everywhere."""
    sizes = np.fromiter(map(len, texts), np.int64, len(texts))
    if all(map(str.isascii, texts)):
        return strings_from("".join(texts).encode(), offsets_of(sizes))
    if sizes.mean() < 32:  # Many short texts: find where their characters start, all at once.
        data = np.frombuffer("".join(texts).encode(errors="replace"), np.uint8)
        return strings_from(
            data, np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))[offsets_of(sizes)]
        )
    encoded = [text.encode(errors="replace") for text in texts]
    return strings_from(b"".join(encoded), offsets_of(np.fromiter(map(len, encoded), np.int64, len(texts))))


def string_parts(column: pa.Array | pa.ChunkedArray) -> tuple[Bytes, Longs]:
    """A string column's bytes, and offsets into them that start at 0."""
    array = whole(column).cast(pa.large_string())
    if not len(array):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offset_buffer, data = array.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[array.offset : array.offset + len(array) + 1]
    text = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return text, (offsets - offsets[0] if offsets[0] else offsets)


def take(column: pa.Array | pa.ChunkedArray, rows: Array) -> pa.Array:
    return whole(column.take(to_arrow(rows)))


def find(needles: pa.Array, haystack: pa.Array) -> Longs:
    """Each needle's first place in the haystack, or -1. Only the needles are hashed, so it may be huge."""
    import pyarrow.compute as pc

    distinct = needles.dictionary_encode()
    needle_at = to_numpy(pc.index_in(haystack, value_set=distinct.dictionary))
    hits = np.flatnonzero(needle_at >= 0)[::-1]
    places = np.full(len(distinct.dictionary), -1, np.int64)
    places[needle_at[hits]] = hits
    found: Longs = places[to_numpy(distinct.indices)]
    return found


def as_lines(column: pa.Array) -> str:
    """Each string followed by a newline, without making a Python string for each."""
    import pyarrow.compute as pc

    nothing, newline = strings(["", "\n"])
    return str(string_parts(pc.binary_join_element_wise(column, nothing, newline))[0].data, errors="replace")


def of_lines(lines: Sequence[str]) -> pa.Array:
    """`strings`, sooner, for texts that hold no newline."""
    text = "\n".join(lines).encode()
    ends = np.append(np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")), len(text))[: len(lines)]
    return strings_from(text.replace(b"\n", b""), np.append(0, ends - np.arange(len(lines))))
