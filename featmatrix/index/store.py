"""The index's files: named arrays behind a JSON header. They are mapped, or packed where room is short."""

import json
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from zlib_ng.zlib_ng import crc32

from featmatrix.arrays import Array, offsets_of
from featmatrix.formats.columns import string_parts, strings_from
from featmatrix.formats.output import staged

_TRAILER = struct.Struct("<QI")
_CODEC = "zstd"


class Damaged(Exception):
    """A file of the index is missing or not as it was written."""


def string_arrays(name: str, column: pa.Array) -> dict[str, Array]:
    text, offsets = string_parts(column)
    sizes = np.diff(offsets)
    return {f"{name}.text": text, f"{name}.sizes": sizes.astype(np.min_scalar_type(sizes.max(initial=0)))}


def write_store(
    path: Path,
    header: Mapping[str, Any],
    mapped: Mapping[str, Array],
    packable: Mapping[str, Array],
    room: float,
) -> None:
    """Packing costs time at every use, so it is done only if the file would be larger than `room`."""
    arrays = {**mapped, **packable}
    packed = packable if sum(array.nbytes for array in arrays.values()) > room else {}
    places, position, checksum = {}, 0, 0
    with staged(durable=False) as staging, staging.open(path) as file:
        for name, array in arrays.items():
            data = np.ascontiguousarray(array).view(np.uint8).data
            if name in packed:
                data = pa.compress(data, _CODEC, asbytes=True)
            places[name] = (array.dtype.str, len(array), position, len(data) if name in packed else None)
            for chunk in (data, bytes(-len(data) % 8)):
                checksum = crc32(chunk, checksum)
                position += file.write(chunk)
        described = json.dumps({"arrays": places, **header}).encode()
        described = len(described).to_bytes(8, "little") + pa.compress(described, _CODEC, asbytes=True)
        file.write(described + _TRAILER.pack(position, crc32(described, checksum)))


class Store:
    def __init__(self, path: Path, verify: bool = False):
        self.path = path
        try:
            # Python's own mmap keeps the file open, and a large index has more files than a process may open.
            with pa.memory_map(str(path)) as file:
                self._data = memoryview(file.read_buffer())
            start, checksum = _TRAILER.unpack(self._data[-_TRAILER.size :])
            if verify and crc32(self._data[: -_TRAILER.size]) != checksum:
                raise Damaged(path)
            size = int.from_bytes(self._data[start : start + 8], "little")
            described = pa.decompress(self._data[start + 8 : -_TRAILER.size], size, _CODEC, asbytes=True)
        except (FileNotFoundError, ValueError, struct.error) as error:
            raise Damaged(path) from error
        self.header: dict[str, Any] = json.loads(described)

    def __contains__(self, name: str) -> bool:
        return name in self.header["arrays"]

    def __getitem__(self, name: str) -> Array:
        kind, length, position, packed_size = self.header["arrays"][name]
        if packed_size is None:
            return np.frombuffer(self._data, kind, length, position)
        packed = self._data[position : position + packed_size]
        return np.frombuffer(pa.decompress(packed, length * np.dtype(kind).itemsize, _CODEC), kind)

    def strings(self, name: str) -> pa.Array:
        return strings_from(self[f"{name}.text"], offsets_of(self[f"{name}.sizes"]))


def intact(path: Path) -> Store | None:
    """The file, if it is there and as it was written."""
    try:
        return Store(path, verify=True)
    except Damaged:
        return None
