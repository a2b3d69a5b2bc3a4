"""The link graph: anchor text, link counts and PageRank."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from featmatrix.arrays import Array, Floats, Ints, Longs, offsets_of
from featmatrix.formats.columns import find, string_parts, strings, strings_from, take
from featmatrix.formats.dates import timestamp
from featmatrix.formats.documents.batch import CITATION, DATE, DOCNO, INLINK, Batch, Spans
from featmatrix.index import loops
from featmatrix.index.segment import Segment

DAMPING = 0.85


class Graph(NamedTuple):
    """One row for each link between two of the collection's documents."""

    sources: Longs
    targets: Longs


def _places_in_time(segments: Sequence[Segment]) -> Longs:
    """By date, and then by the docno as a number."""
    dates, docnos = (
        [one for own in segments for one in own.column(name).to_pylist()] for name in (DATE, DOCNO)
    )
    keys = [(timestamp(date) or 0.0, len(docno), docno) for date, docno in zip(dates, docnos, strict=True)]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))


def crawled(segments: Sequence[Segment], order: Ints) -> tuple[Graph, Batch] | None:
    """The links found in the documents, and the field `inlink`. `order` lists the documents by docno."""
    linking = [segment for segment in segments if "links" in segment.store]
    if not linking:
        return None

    def merged(name: str) -> tuple[pa.Array, Longs]:
        distinct = [segment.store.strings(name) for segment in linking]
        bases = offsets_of([len(one) for one in distinct])
        rows = [segment.store[name] + base for segment, base in zip(linking, bases, strict=False)]
        return pa.concat_arrays(distinct), np.concatenate(rows)

    # Where pages share an address, the first by docno has it, whatever order the files came in.
    addresses = take(pa.chunked_array([segment.addresses for segment in segments]), order)
    distinct_targets, target_rows = merged("targets")
    places = find(distinct_targets, addresses)
    places[np.diff(string_parts(distinct_targets)[1]) == 0] = -1
    targets = np.where(places < 0, -1, order[places])[target_rows]
    sources = np.concatenate([segment.store["links"].astype(np.int64) + segment.base for segment in linking])

    distinct_anchors, anchor_rows = merged("anchors")
    is_citation = (find(distinct_anchors, strings([CITATION])) == 0)[anchor_rows]
    if is_citation.any():
        age = _places_in_time(segments)
        targets[is_citation & (age[targets] >= age[sources])] = -1  # The later paper is the one that cites.

    ranks = np.argsort(order)
    rows = np.flatnonzero((targets >= 0) & (targets != sources) & ~is_citation)
    rows = rows[np.argsort(ranks[sources[rows]], kind="stable")]
    rows = rows[np.argsort(targets[rows].astype(np.min_scalar_type(len(order))), kind="stable")]
    text, offsets = string_parts(distinct_anchors)
    inlink = Spans(text, offsets[anchor_rows[rows]], offsets[anchor_rows[rows] + 1], targets[rows])
    nameless = strings_from(b"", np.zeros(len(order) + 1, np.int64))
    return Graph(sources[targets >= 0], targets[targets >= 0]), Batch({DOCNO: nameless}, {INLINK: inlink})


def link_columns(graph: Graph, ranks: Ints) -> dict[str, Array]:
    """Repeated links count once. A page's link to itself counts for PageRank alone."""
    size = len(ranks)
    # Pages are numbered by docno here, so that sums add up in the same order for any order of the files.
    edges = np.sort(ranks[graph.targets].astype(np.int64) << 32 | ranks[graph.sources])
    edges = edges[np.append(True, edges[1:] != edges[:-1])]
    targets, sources = edges >> 32, (edges & 0xFFFFFFFF).astype(np.int32)
    received, given = np.bincount(targets, minlength=size), np.bincount(sources, minlength=size)
    own = np.bincount(sources[sources == targets], minlength=size)
    pagerank: Floats = np.full(size, 1 / size)
    loops.power_iteration(offsets_of(received), sources, given, DAMPING, pagerank, np.empty(size))
    counts = {
        "inlinks": (received - own)[ranks].astype(np.int32),
        "outlinks": (given - own)[ranks].astype(np.int32),
    }
    return counts | {"pagerank": pagerank[ranks], "edges": edges[sources != targets]}
