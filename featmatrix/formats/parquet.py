"""Reading a Parquet file within the limit on expansion."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from featmatrix.formats.files import FREE_EXPANSION_BYTES, PathLike, check_expansion


def _stored_sizes(column: pa.DictionaryArray) -> pa.Array:
    return pc.binary_length(column.dictionary.cast(pa.large_binary()))


def _decoded_bytes(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type) and not pa.types.is_primitive(column.type.value_type):
        return pc.sum(_stored_sizes(column).take(column.indices)).as_py() or 0
    if pa.types.is_struct(column.type):
        return sum(map(_decoded_bytes, column.flatten()))
    return _decoded_bytes(column.values) if pa.types.is_nested(column.type) else int(column.nbytes)


class Parquet:
    """A value that is stored once may stand in every row, so the footer's sizes alone are no guard."""

    def __init__(self, stream: Any, size: int, path: PathLike, **options: Any):
        self._stream, self._size, self._path = stream, size, path
        self.metadata = pq.read_metadata(stream)
        # Not the metadata of a group's columns: where that is damaged, Arrow aborts the process.
        groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        check_expansion(sum(max(group.total_byte_size, 8 * group.num_rows) for group in groups), size, path)
        # One cell of a nested column may repeat a text without end, so those are measured before they are decoded.
        leaves = map(self.metadata.schema.column, range(self.metadata.num_columns))
        nested = [leaf.path for leaf in leaves if leaf.path != leaf.name]
        self._file = pq.ParquetFile(stream, metadata=self.metadata, read_dictionary=nested, **options)
        self.schema: pa.Schema = self._file.schema_arrow

    def batches(self, names: list[str], most_rows: int) -> Iterator[pa.RecordBatch]:
        flat = [name for name in names if not pa.types.is_nested(self.schema.field(name).type)]
        encoded, expanded = pq.ParquetFile(self._stream, metadata=self.metadata, read_dictionary=flat), 0
        for group in range(self.metadata.num_row_groups):
            first = islice(encoded.iter_batches(1, [group], flat, use_threads=False), 1)
            stored = [one for row in first for one in row.columns if pa.types.is_dictionary(one.type)]
            longest = sum(pc.max(_stored_sizes(one)).as_py() or 0 for one in stored)
            rows = min(FREE_EXPANSION_BYTES // 4 // (longest + 1) + 1, most_rows)
            for batch in self._file.iter_batches(rows, [group], names, use_threads=False):
                expanded += sum(map(_decoded_bytes, batch.columns))
                check_expansion(expanded, self._size, self._path)
                batch.validate(full=True)
                yield batch

    def read(self, names: list[str]) -> pa.Table:
        fields = [self.schema.field(name) for name in names]
        if all(pa.types.is_primitive(field.type) for field in fields):
            return self._file.read(names)
        batches = list(self.batches(names, 1 << 20))
        return pa.Table.from_batches(batches) if batches else pa.schema(fields).empty_table()
