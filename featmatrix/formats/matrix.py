"""The feature matrix, and the Parquet file that holds it."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from featmatrix.arrays import Array, Bools, Floats, Longs, offsets_of, take_groups
from featmatrix.errors import InputError, some
from featmatrix.formats.columns import strings, take, to_arrow
from featmatrix.formats.ids import repeated
from featmatrix.formats.qrels import Qrels

VERSION = 1
FILE_NAME = "matrix.parquet"
FIXED_COLUMNS = ("qid", "docno", "label", "judged")
NOTES_KEY = "PANDAS_ATTRS"
"""pandas reads this metadata into `frame.attrs` and writes it back, so the notes survive an edit."""
COLUMNS_KEY = "featmatrix.columns"

_ROWS_IN_GROUP = 1 << 17


@dataclass(frozen=True, eq=False)
class Matrix:
    """Rows grouped by topic, each topic in the first stage's order. NaN is a missing value.

    `qrels` holds all judgments of these topics, also those of documents that have no row.
    """

    topics: list[str]
    offsets: Longs
    docnos: pa.Array
    names: list[str]
    values: Floats
    labels: Longs
    judged: Bools
    qrels: Qrels
    queries: dict[str, str] = field(default_factory=dict)
    recipe: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_ranked(self) -> bool:
        """Whether the rows stand in a first stage's order. A file from elsewhere may be sorted by its labels."""
        return "candidates" in self.recipe

    @property
    def candidates(self) -> str | None:
        """`judged`, a scorer or a run file; None if nothing tells where the rows came from."""
        source: str | None = self.recipe.get("candidates", "judged" if self.judged.all() else None)
        return source

    def direction(self, name: str) -> int:
        """1 if a column's higher values speak for a document, -1 if its lower ones do, and 0 if unknown."""
        return int(self.recipe.get("directions", {}).get(name, 0))

    def directions_to_try(self, name: str) -> list[int]:
        return [known] if (known := self.direction(name)) else [1, -1]

    @property
    def numbers(self) -> list[int]:
        """Each column's number in a LETOR file: the one that it came with, or else its place from 1."""
        if all(re.fullmatch(r"0|[1-9][0-9]{0,8}", name) for name in self.names):
            return [int(name) for name in self.names]
        return list(range(1, len(self.names) + 1))

    def column(self, name: str) -> Floats:
        return self.values[:, self.names.index(name)]

    def topic_numbers(self, topics: Sequence[str]) -> Longs:
        place = {topic: number for number, topic in enumerate(self.topics)}
        return np.array([place[topic] for topic in topics], np.int64)

    def with_features(self, names: Sequence[str]) -> "Matrix":
        if list(names) == self.names:
            return self
        places = [self.names.index(name) for name in names]
        return replace(self, names=list(names), values=self.values.T[places].T)

    def select(self, topics: Sequence[str]) -> "Matrix":
        """The rows of these topics, in this order."""
        if list(topics) == self.topics:
            return self
        offsets, rows = take_groups(self.offsets, self.topic_numbers(topics))
        return replace(
            self,
            topics=list(topics),
            offsets=offsets,
            docnos=take(self.docnos, rows),
            values=self.values.T.take(rows, axis=1).T,
            labels=self.labels[rows],
            judged=self.judged[rows],
            qrels=self.qrels.select(list(topics)),
            queries={topic: self.queries[topic] for topic in topics if topic in self.queries},
        )

    def to_arrow(self) -> pa.Table:
        return _table(
            self.names, self.topics, self.offsets, self.docnos, self.values, self.labels, self.judged
        )

    def to_frame(self) -> Any:
        """A pandas frame. The recipe, queries and qrels travel in its `attrs`."""
        frame = self.to_arrow().to_pandas()
        filled = {topic for topic, size in zip(self.topics, np.diff(self.offsets), strict=True) if size}
        frame.attrs = Notes(self.topics, filled, self.qrels, self.queries, self.recipe).encode()
        return frame

    def write(self, file: IO[bytes]) -> None:
        with matrix_writer(file, self.names, self.topics, self.qrels, self.queries, self.recipe) as writer:
            writer.write(self.topics, self.offsets, self.docnos, self.values, self.labels, self.judged)


@dataclass(frozen=True)
class Notes:
    """What a matrix knows beyond its rows. `filled` is the topics that were written with rows."""

    topics: list[str]
    filled: set[str]
    qrels: Qrels
    queries: dict[str, str]
    recipe: dict[str, Any]

    def encode(self) -> dict[str, Any]:
        # One string, because pandas makes a deep copy of `attrs` at every step.
        text = json.dumps(
            {
                "recipe": self.recipe,
                "topics": self.topics,
                "empty_topics": [topic for topic in self.topics if topic not in self.filled],
                "queries": self.queries,
                "qrels": {
                    "topics": self.qrels.topics,
                    "sizes": np.diff(self.qrels.offsets).tolist(),
                    "docnos": self.qrels.docnos.to_pylist(),
                    "labels": self.qrels.labels.tolist(),
                },
            },
            separators=(",", ":"),
        )
        return {"featmatrix": {"version": VERSION, "crc32": zlib.crc32(text.encode()), "notes": text}}

    @staticmethod
    def decode(attrs: dict[str, Any], place: str) -> "Notes | None":
        """None if the rows were not written by featmatrix."""
        if "featmatrix" not in attrs:
            return None
        try:
            stored = attrs["featmatrix"]
            if stored["version"] > VERSION:
                raise InputError(
                    f"this matrix has format version {stored['version']}, and this release reads up to "
                    f"{VERSION}: upgrade featmatrix",
                    place,
                )
            if zlib.crc32(stored["notes"].encode()) != stored["crc32"]:
                raise KeyError("crc32")
            notes = json.loads(stored["notes"])
            judged = notes["qrels"]
            qrels = Qrels(
                judged["topics"],
                offsets_of(judged["sizes"]),
                strings(judged["docnos"]),
                np.array(judged["labels"], np.int64),
            )
            filled = set(notes["topics"]) - set(notes["empty_topics"])
            return Notes(notes["topics"], filled, qrels, notes["queries"], notes["recipe"])
        except (KeyError, TypeError, AttributeError, UnicodeError, json.JSONDecodeError):
            raise InputError("this matrix is damaged (its metadata): build it again", place) from None


def _table(
    names: list[str],
    topics: list[str],
    offsets: Array,
    docnos: pa.Array,
    values: Array,
    labels: Array,
    judged: Array,
) -> pa.Table:
    columns = [
        repeated(topics, offsets),
        docnos.cast(pa.large_string()),
        *map(to_arrow, np.array(values.T, np.float64, order="C")),
        to_arrow(np.asarray(labels, np.int64)),
        to_arrow(np.asarray(judged, bool)),
    ]
    return pa.Table.from_arrays(columns, schema=_schema(names))


def _schema(names: list[str]) -> pa.Schema:
    ids = [("qid", pa.large_string()), ("docno", pa.large_string())]
    features = [(name, pa.float64()) for name in names]
    columns = [*ids, *features, ("label", pa.int64()), ("judged", pa.bool_())]
    return pa.schema([pa.field(name, kind, nullable=False) for name, kind in columns])


class MatrixWriter:
    """Takes whole topics, piece by piece."""

    def __init__(self, parquet: pq.ParquetWriter, names: list[str]):
        self._parquet, self._names = parquet, names
        self._waiting: list[pa.Table] = []
        self._waiting_rows = 0
        self.filled: set[str] = set()

    def write(
        self, topics: list[str], offsets: Array, docnos: pa.Array, values: Array, labels: Array, judged: Array
    ) -> None:
        self.filled.update(topic for topic, size in zip(topics, np.diff(offsets), strict=True) if size)
        self._waiting.append(_table(self._names, topics, offsets, docnos, values, labels, judged))
        self._waiting_rows += len(labels)
        if self._waiting_rows >= _ROWS_IN_GROUP:
            self.flush()

    def flush(self) -> None:
        if self._waiting_rows:
            self._parquet.write_table(pa.concat_tables(self._waiting), row_group_size=2 * _ROWS_IN_GROUP)
        self._waiting, self._waiting_rows = [], 0


@contextmanager
def matrix_writer(
    file: IO[bytes],
    names: list[str],
    topics: list[str],
    qrels: Qrels,
    queries: dict[str, str],
    recipe: dict[str, Any],
) -> Iterator[MatrixWriter]:
    if taken := [name for name in names if name in FIXED_COLUMNS or names.count(name) > 1]:
        raise InputError(f"a feature needs a column name of its own: {some(dict.fromkeys(taken))}")
    # Scores hardly compress, so trying would cost most of the time and save little.
    with pq.ParquetWriter(
        file,
        _schema(names),
        compression="none",
        use_dictionary=["qid", "label"],
        write_statistics=False,
        write_page_checksum=True,
        store_schema=False,
    ) as parquet:
        writer = MatrixWriter(parquet, names)
        yield writer
        writer.flush()
        notes = Notes(topics, writer.filled, qrels, queries, recipe)
        parquet.add_key_value_metadata(
            {NOTES_KEY: json.dumps(notes.encode()), COLUMNS_KEY: json.dumps(_schema(names).names)}
        )
