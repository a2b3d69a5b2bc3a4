"""Documents' text, read again from the collection's files: the index holds no copy of it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from featmatrix.arrays import Longs
from featmatrix.formats.columns import find
from featmatrix.formats.documents.batch import DOCNO
from featmatrix.formats.documents.reading import Part, read_parts
from featmatrix.formats.documents.registry import ReadOptions
from featmatrix.index.segment import Segment


def _frozen(value: Any) -> Any:
    """What JSON made lists of, as tuples again."""
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def read_again(
    catalog: dict[str, Any], places: Iterable[tuple[int, Segment, Longs]], docnos: pa.Array
) -> dict[str, dict[str, str]]:
    """The fields of the docnos. `places` has their documents by segment, with that segment's number."""
    parts: dict[Part, None] = {}
    for number, segment, documents in places:
        ends = np.cumsum(segment.store.header["part_sizes"])
        described = catalog["parts"][catalog["task_of"][number]]
        for place in np.unique(np.searchsorted(ends, documents - segment.base, "right")):
            parts[Part(**_frozen(described[place]))] = None
    found: dict[str, dict[str, str]] = {}
    for batch, _ in read_parts(list(parts), ReadOptions(**_frozen(catalog["options"]))):
        for row in np.flatnonzero(find(batch.columns[DOCNO], docnos) >= 0).tolist():
            found.setdefault(batch.columns[DOCNO][row].as_py(), batch.texts(row))
    return found
