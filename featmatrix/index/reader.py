"""An open index: its segments seen as one collection, with statistics of the whole."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Array, Floats, Ints, Longs, offsets_of
from featmatrix.errors import unknown
from featmatrix.formats.columns import find, strings, take, to_numpy
from featmatrix.formats.documents.batch import ADDRESS, BODY, INLINK, TITLE
from featmatrix.formats.documents.registry import FORMATS
from featmatrix.formats.documents.web import FILE_SUFFIX
from featmatrix.formats.ids import match_docnos
from featmatrix.formats.urls import address
from featmatrix.index.originals import read_again
from featmatrix.index.segment import TEXT, TEXT_FIELDS, Segment
from featmatrix.index.store import Store
from featmatrix.text.analysis import Analyzer
from featmatrix.text.vocabulary import places_in_sorted

T = TypeVar("T")

FIELD_ALIASES = {"mainbody": BODY, "anchor": INLINK, "heading": "headings"}
ABSENT = -1
"""The id of a term or a document that the collection lacks."""


@lru_cache(maxsize=2)
def _reopened(path: Path) -> "Index":
    return Index(path)


class Index:
    def __init__(self, path: Path):
        self.catalog = Store(path)
        header = self.catalog.header
        self.analyzer = Analyzer(header["analysis"]["stemmer"], frozenset(header["analysis"]["stopwords"]))
        stores = [Store(path.with_name(name)) for name in header["files"]]
        bases = offsets_of([store.header["size"] for store in stores[: len(header["task_of"])]])
        self.size = int(bases[-1])
        # Anchor text is known only at the end, so it is one more segment, which spans all documents.
        every = [
            Segment(store, int(base), self.catalog[f"term_ids.{number}"])
            for number, (store, base) in enumerate(zip(stores, [*bases[:-1], 0], strict=False))
        ]
        self.segments, self._anchors = every[: len(bases) - 1], every[len(bases) - 1 :]
        self._totals: dict[str, int] = {}
        for store in stores:
            for name, total in store.header["fields"].items():
                self._totals[name] = self._totals.get(name, 0) + total
        self.fields = sorted(self._totals, key=lambda name: (name != TITLE, name != BODY, name))
        self._memory: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __reduce__(self) -> tuple[Callable[[Path], "Index"], tuple[Path]]:
        """A worker on another machine opens the same files in the shared folder."""
        return _reopened, (self.catalog.path,)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something about the whole collection once, however many threads ask."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._memory:
                self._memory[key] = compute()
        value: T = self._memory[key]
        return value

    def array(self, name: str) -> Array:
        """`df` and `cf` by term; `ranks`, the place of its docno in sorted order, and link counts by document."""
        return self.remember(name, lambda: self.catalog[name])

    def _own_name(self, field: str) -> str:
        return (
            field.lower() if field.lower() in self.fields else FIELD_ALIASES.get(field.lower(), field.lower())
        )

    def has_field(self, name: str) -> bool:
        return self._own_name(name) in (TEXT, BODY, *self.fields)

    def field(self, name: str) -> str:
        """The index's own name of a field that it must have."""
        if not self.has_field(name):
            raise unknown("field for this collection", name, self.fields)
        return self._own_name(name)

    def parts_of(self, field: str) -> list[str]:
        return [name for name in TEXT_FIELDS if name in self.fields] or [BODY] if field == TEXT else [field]

    def total(self, field: str) -> int:
        """The number of terms in a field, over all documents."""
        return sum(self._totals.get(name, 0) for name in self.parts_of(field))

    def lengths(self, field: str) -> Floats:
        def compute() -> Floats:
            parts = self.parts_of(field)
            return np.concatenate([sum(map(one.lengths, parts), np.zeros(1)) for one in self._holding(field)])

        return self.remember(("lengths", field), compute)

    def _holding(self, field: str) -> list[Segment]:
        return self._anchors if field == INLINK and self._anchors else self.segments

    def by_segment(self, documents: Longs, field: str = TEXT) -> Iterator[tuple[Segment, Longs]]:
        """Ascending documents, split among the segments that hold their field."""
        segments = self._holding(field)
        cuts = np.searchsorted(documents, [*(segment.base for segment in segments), self.size])
        for segment, start, end in zip(segments, cuts, cuts[1:], strict=False):
            if end > start:
                yield segment, documents[start:end]

    @property
    def terms(self) -> pa.Array:
        """In sorted order. Term 0 stands for every stop word."""
        return self.remember("terms", lambda: self.catalog.strings("terms"))

    def term_ids(self, terms: Sequence[str]) -> Longs:
        return places_in_sorted(strings(terms), self.terms)

    def term_texts(self, ids: Array) -> list[str]:
        texts: list[str] = take(self.terms, ids).to_pylist()
        return texts

    @property
    def sorted_docnos(self) -> pa.Array:
        return self.remember("docnos", lambda: self.catalog.strings("docnos"))

    @cached_property
    def by_docno(self) -> Ints:
        """The documents in the order of their docnos."""
        order = np.empty(self.size, np.int32)
        order[self.array("ranks")] = np.arange(self.size)
        return order

    def docnos(self, documents: Array) -> pa.Array:
        return take(self.sorted_docnos, self.array("ranks")[documents])

    def find(self, docnos: pa.Array) -> Longs:
        """Each docno's document, or ABSENT. `0046` finds `46`, and a page is found by its file name or URL too."""
        places = match_docnos(docnos, self.sorted_docnos)
        if (places < 0).any() and self._names_files:
            bare = pc.replace_substring_regex(docnos, FILE_SUFFIX, "")
            places = np.where(places < 0, match_docnos(bare, self.sorted_docnos), places)
        documents = np.where(places < 0, ABSENT, self.by_docno[places]).astype(np.int64)
        if (places < 0).any() and self.has_column(ADDRESS):
            rows = np.flatnonzero((places < 0) & to_numpy(pc.starts_with(docnos, "http")))
            wanted = strings([address(url) for url in take(docnos, rows).to_pylist()])
            documents[rows] = find(wanted, pa.chunked_array([one.addresses for one in self.segments]))
        return documents

    def respelled(self, docnos: pa.Array) -> pa.Array:
        """The docnos as the collection spells those that it has."""
        documents = self.find(docnos)
        rows = np.arange(len(docnos)) + len(docnos) * (documents >= 0)
        return take(pa.concat_arrays([docnos, self.docnos(documents)]), rows)

    @property
    def files(self) -> list[str]:
        return list({part["path"]: None for task in self.catalog.header["parts"] for part in task})

    @property
    def fingerprint(self) -> str:
        """Of the docnos and the terms with their counts: the same whatever the files' form or order."""
        digest = hashlib.sha256()
        for name in ("docnos.text", "terms.text", "df", "cf"):
            digest.update(self.array(name).data if name in ("df", "cf") else self.catalog[name].data)
        return digest.hexdigest()[:16]

    @cached_property
    def _names_files(self) -> bool:
        parts = (part for task in self.catalog.header["parts"] for part in task)
        return any(
            FORMATS[name].one_document for part in parts if (name := part["contents"][0][1]) in FORMATS
        )

    def has_column(self, name: str) -> bool:
        return any(f"{name}.text" in segment.store for segment in self.segments)

    def column(self, name: str, documents: Longs) -> list[str]:
        """The URL or the date of ascending documents; empty where there is none."""
        pieces = (
            take(segment.column(name), own - segment.base) for segment, own in self.by_segment(documents)
        )
        return [value for piece in pieces for value in piece.to_pylist()]

    def documents(self, docnos: Iterable[str]) -> dict[str, dict[str, str]]:
        """Each known document's fields as text, read again from the collection's files."""
        asked = [docnos] if isinstance(docnos, str) else list(dict.fromkeys(docnos))
        numbers = self.find(strings(asked))
        asked, numbers = list(compress(asked, numbers >= 0)), numbers[numbers >= 0]
        wanted = self.docnos(numbers)
        places = [(self.segments.index(one), one, own) for one, own in self.by_segment(np.sort(numbers))]
        found = read_again(self.catalog.header, places, wanted)
        return {
            docno: found[own] for docno, own in zip(asked, wanted.to_pylist(), strict=True) if own in found
        }
