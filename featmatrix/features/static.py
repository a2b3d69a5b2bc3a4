"""Features of a document alone: its length, its URL, its links, its date and its vocabulary."""

from collections.abc import Callable

import numpy as np

from featmatrix.arrays import Floats, reduce_groups
from featmatrix.features.pairs import Pairs
from featmatrix.features.registry import EITHER, LOWER, feature
from featmatrix.formats import dates, urls
from featmatrix.formats.columns import take
from featmatrix.formats.documents.batch import DATE, URL
from featmatrix.index.reader import Index
from featmatrix.index.segment import TEXT


def _urls(index: Index) -> str | None:
    return None if index.has_column(URL) else "URLs"


def links(index: Index) -> str | None:
    return None if "pagerank" in index.catalog else "links"


def _dates(index: Index) -> str | None:
    def any_date() -> bool:
        for segment in index.segments if index.has_column(DATE) else ():
            if any(
                dates.timestamp(text) is not None for text in segment.column(DATE).unique()[:1000].to_pylist()
            ):
                return True
        spread = np.linspace(0, index.size - 1, 100).astype(np.int64)
        return any(
            dates.docno_timestamp(one) is not None for one in take(index.sorted_docnos, spread).to_pylist()
        )

    return None if index.remember("has dates", any_date) else "dates"


def _of_url(pairs: Pairs, measure: Callable[[str], float]) -> Floats:
    own = pairs.scope.remember(URL, lambda: pairs.index.column(URL, pairs.scope.documents))
    return pairs.by_document([measure(url) if url else np.nan for url in own])


@feature(EITHER)
def doc_length(pairs: Pairs, *, field: str = TEXT) -> Floats:
    """The number of terms in the document, without stop words."""
    return pairs.by_document(pairs.scope.lengths(field))


@feature(LOWER, _urls)
def url_length(pairs: Pairs) -> Floats:
    """The number of characters in the URL."""
    return _of_url(pairs, len)


@feature(LOWER, _urls)
def url_slashes(pairs: Pairs) -> Floats:
    """The number of slashes in the URL, those of `://` included."""
    return _of_url(pairs, lambda url: url.count("/"))


@feature(LOWER, _urls)
def url_type(pairs: Pairs) -> Floats:
    """0 for a site's root, 1 for a folder under it, 2 for a deeper folder, 3 for a file: `featmatrix.url_type`."""
    return _of_url(pairs, urls.url_type)


@feature(needs=links)
def pagerank(pairs: Pairs) -> Floats:
    """PageRank with damping 0.85. It sums to 1 over the collection."""
    return pairs.index.array("pagerank")[pairs.documents]


@feature(needs=links)
def inlinks(pairs: Pairs) -> Floats:
    """How many other documents of the collection link to this one."""
    return pairs.index.array("inlinks")[pairs.documents].astype(float)


@feature(EITHER, links)
def outlinks(pairs: Pairs) -> Floats:
    """To how many other documents of the collection this one links."""
    return pairs.index.array("outlinks")[pairs.documents].astype(float)


@feature(EITHER)
def stopword_ratio(pairs: Pairs, *, field: str = TEXT) -> Floats:
    """The share of the document's tokens that are stop words."""
    sizes = pairs.scope.tokens(field).sizes
    return pairs.by_document((sizes - pairs.scope.lengths(field)) / np.maximum(sizes, 1))


@feature(EITHER)
def entropy(pairs: Pairs, *, field: str = TEXT) -> Floats:
    """The entropy of the document's terms, in bits."""
    offsets, _, counts = pairs.scope.vectors(field)
    every, lengths = np.arange(counts.max(initial=0) + 1), np.maximum(pairs.scope.lengths(field), 1)
    surprise = reduce_groups(np.add, (every * np.log2(np.maximum(every, 1))).take(counts), offsets)
    return pairs.by_document(np.log2(lengths) - surprise / lengths)


@feature(EITHER, _dates)
def timestamp(pairs: Pairs) -> Floats:
    """Seconds since 1970, from a date field, an HTTP header, or a docno such as AP890101-0001."""
    documents = pairs.scope.documents
    written, docnos = pairs.index.column(DATE, documents), pairs.index.docnos(documents).to_pylist()
    moments = (dates.timestamp(text) if text else None for text in written)
    found = [
        dates.docno_timestamp(docno) if moment is None else moment
        for moment, docno in zip(moments, docnos, strict=True)
    ]
    return pairs.by_document(np.array(found, float))
