"""A segment: up to 65,536 documents, each field as an array of word numbers, with the postings of the text."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from featmatrix.arrays import Array, Bytes, Ints, Longs, offsets_of
from featmatrix.formats.columns import strings, strings_from, to_numpy
from featmatrix.formats.documents.batch import ADDRESS, BODY, DOCNO, TITLE, Batch
from featmatrix.index import loops
from featmatrix.index.store import Store, string_arrays, write_store
from featmatrix.text.analysis import Analyzer
from featmatrix.text.scanner import scan
from featmatrix.text.terms import terms_of

MAX_DOCUMENTS = 1 << 16
TEXT = "text"
"""The default field: these two together."""
TEXT_FIELDS = (TITLE, BODY)
_SHARE_OF_TEXT = 0.7
"""With the catalog's, it keeps the index smaller than the text."""


class Vectors(NamedTuple):
    """Each document's distinct terms, in order of first use, and their counts."""

    offsets: Longs
    terms: Ints
    counts: Ints


def count_terms(tokens: Ints, starts: Longs, ends: Longs, documents: int, vocabulary: int) -> Vectors:
    """Each document is the same number of consecutive stretches of `tokens`."""
    most = int((ends - starts).sum()) + 1
    offsets, terms, counts = (
        np.zeros(documents + 1, np.int64),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
    )
    cells_each, tally = len(starts) // max(documents, 1), np.zeros(vocabulary, np.int32)
    written = loops.count_terms(tokens, starts, ends, cells_each, tally, terms, counts, offsets)
    return Vectors(offsets, terms[:written], counts[:written])


def _postings(vectors: Vectors, vocabulary: int) -> tuple[dict[str, Array], dict[str, Array]]:
    offsets, terms, counts = vectors
    df, cf = np.zeros(vocabulary, np.int64), np.zeros(vocabulary, np.int64)
    loops.total_terms(terms, counts, df, cf)
    posted, small = np.empty(len(terms), np.uint16), np.empty(len(terms), np.uint8)
    loops.invert(terms, counts, offsets, offsets_of(df), posted, small)
    rows = np.flatnonzero(counts >= loops.LARGE_COUNT)
    owners = np.searchsorted(offsets, rows, "right") - 1
    large = np.sort((terms[rows].astype(np.int64) << 16 | owners) << loops.COUNT_BITS | counts[rows])
    return {"posted": posted, "small": small, "large": large}, {
        "df": df.astype(np.int32),
        "cf": cf.astype(np.int32),
    }


def _links(batches: Sequence[Batch], bases: Longs) -> dict[str, Array]:
    found = [(batch.links, base) for batch, base in zip(batches, bases, strict=False) if batch.links]
    if not found:
        return {}
    arrays = {"links": np.concatenate([links.documents + base for links, base in found]).astype(np.uint16)}
    for name in ("targets", "anchors"):
        column = pa.chunked_array([getattr(links, name) for links, _ in found]).unify_dictionaries()
        arrays[name] = np.concatenate([to_numpy(chunk.indices) for chunk in column.chunks])
        arrays |= string_arrays(name, column.chunk(0).dictionary)
    return arrays


def _columns(batches: Sequence[Batch]) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for name in dict.fromkeys(name for batch in batches for name in batch.columns):
        chunks = [batch.columns.get(name) or strings([""] * len(batch)) for batch in batches]
        column = string_arrays(name, pa.chunked_array(chunks))
        if len(column[f"{name}.text"]):
            arrays |= column
    return arrays


def write_segment(path: Path, batches: Sequence[Batch], analyzer: Analyzer, about: dict[str, Any]) -> None:
    bases = offsets_of([len(batch) for batch in batches])
    size = int(bases[-1])
    fields = sorted({name for batch in batches for name, spans in batch.fields.items() if spans.size})
    sources = [
        (batch.fields[name], number * size + base)
        for number, name in enumerate(fields)
        for batch, base in zip(batches, bases, strict=False)
        if name in batch.fields
    ]
    words, codes, span_offsets = scan([(spans.text, spans.starts, spans.ends) for spans, _ in sources])
    # A cell is one field of one document. Cells lie field by field.
    span_cells = np.concatenate([[], *(spans.documents + first for spans, first in sources)])
    offsets = span_offsets[np.searchsorted(span_cells, np.arange(len(fields) * size + 1))].astype(np.int32)

    terms, word_terms = terms_of(words, analyzer)
    vocabulary = len(terms)
    narrow, wide = np.empty(len(codes), np.uint16), np.empty(len(codes) + 1, np.int32)
    wide_offsets, lengths = np.zeros_like(offsets), np.empty_like(offsets[1:])
    wide_count = loops.pack(codes, offsets, word_terms, narrow, wide, wide_offsets, lengths)
    wide[wide_count] = 0  # A reader looks one ahead.
    mapped: dict[str, Array] = {"narrow": narrow, "wide": wide[: wide_count + 1], "offsets": offsets}
    mapped["wide_offsets"] = wide_offsets if wide_count else wide_offsets[:0]

    in_text = np.array([fields.index(name) for name in TEXT_FIELDS if name in fields], np.int64)
    cells = (np.arange(size)[:, None] + in_text * size).ravel()
    starts, ends = offsets[cells].astype(np.int64), offsets[cells + 1].astype(np.int64)
    postings, frequencies = _postings(count_terms(codes, starts, ends, size, vocabulary), vocabulary)

    packable = (
        {"lengths": lengths, "word_terms": word_terms}
        | frequencies
        | _columns(batches)
        | _links(batches, bases)
    )
    packable |= string_arrays("words", words) | string_arrays("terms", terms)
    totals = dict(zip(fields, lengths.reshape(len(fields), size).sum(axis=1).tolist(), strict=True))
    text_bytes = sum(batch.size for batch in batches)
    header = {"size": size, "fields": totals, "text_bytes": text_bytes, **about}
    write_store(path, header, mapped | postings, packable, _SHARE_OF_TEXT * text_bytes)


class Segment:
    def __init__(self, store: Store, base: int, term_ids: Ints):
        """`base` is the first document's number in the index; `term_ids` are the index's ids of its terms."""
        self.store, self.base, self.term_ids = store, base, term_ids
        self.size: int = store.header["size"]
        self.fields: list[str] = list(store.header["fields"])

    @cached_property
    def _word_terms(self) -> Ints:
        return self.term_ids[self.store["word_terms"]]

    @cached_property
    def df(self) -> Ints:
        return self.store["df"]

    @property
    def words(self) -> tuple[Bytes, Longs]:
        return self.store["words.text"], offsets_of(self.store["words.sizes"])

    def lengths(self, field: str) -> Ints:
        if field not in self.fields:
            return np.zeros(self.size, np.int32)
        return self.store["lengths"][self.fields.index(field) * self.size :][: self.size]

    def column(self, name: str) -> pa.Array:
        if f"{name}.text" in self.store:
            return self.store.strings(name)
        return strings_from(b"", np.zeros(self.size + 1, np.int64))

    @property
    def addresses(self) -> pa.Array:
        """What links to the documents are written as: a page's address, or else the docno."""
        return self.column(ADDRESS if f"{ADDRESS}.text" in self.store else DOCNO)

    def cells(self, documents: Longs, fields: Sequence[str]) -> tuple[Longs, Longs]:
        """The cells of the documents' fields, a document at a time, and how many tokens each has."""
        numbers = np.array(
            [self.fields.index(name) if name in self.fields else -1 for name in fields], np.int64
        )
        cells = np.where(numbers < 0, -1, (documents - self.base)[:, None] + numbers * self.size).ravel()
        offsets = self.store["offsets"]
        return cells, np.where(cells < 0, 0, offsets[cells + 1] - offsets[cells]).astype(np.int64)

    def read(self, cells: Longs, tokens: Ints, as_terms: bool = True) -> None:
        """Fill `tokens` with the cells' terms, or with their codes."""
        table = (
            np.repeat(self._word_terms, 2)
            if as_terms
            else np.arange(2 * len(self._word_terms), dtype=np.int32)
        )
        store = self.store
        loops.unpack(
            store["narrow"], store["wide"], store["offsets"], store["wide_offsets"], cells, table, tokens
        )

    def gather(self, slot_of: Ints, first: int, cursors: Longs, documents: Ints, counts: Ints) -> None:
        postings = (self.df, self.store["posted"], self.store["small"], self.store["large"])
        loops.gather(self.term_ids, *postings, slot_of, self.base - first, cursors, documents, counts)
