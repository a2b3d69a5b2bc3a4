"""Runs: a ranked list of documents for each topic, and TREC's file form of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import (
    Array,
    Bytes,
    Floats,
    Longs,
    Singles,
    group_of,
    joined_offsets,
    offsets_of,
    rank_in_group,
    take_groups,
)
from featmatrix.errors import InputError
from featmatrix.formats.columns import string_parts, strings, take, to_arrow, whole
from featmatrix.formats.ids import as_word, as_words, repeated
from featmatrix.formats.order import ranking_order
from featmatrix.formats.pairs import (
    topic_spans,
)
from featmatrix.workers import Workers

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_NAME = "featmatrix"


@dataclass(frozen=True)
class Run:
    """Each topic's rows stand by score descending, then docno descending. A topic may have none."""

    topics: list[str]
    offsets: Longs
    docnos: pa.Array
    scores: Floats
    name: str = DEFAULT_NAME

    def top(self, depth: int) -> "Run":
        """Each topic's first `depth` documents."""
        sizes = np.diff(self.offsets)
        if depth >= sizes.max(initial=0):
            return self
        rows = np.flatnonzero(rank_in_group(self.offsets) < depth)
        return self._rows(self.topics, offsets_of(np.minimum(sizes, depth)), rows)

    def select(self, topics: Sequence[str]) -> "Run":
        """These topics, in this order. One that the run lacks is empty."""
        return self._rows(list(topics), *rows_of_topics(self.topics, self.offsets, topics))

    def span(self, first: int, last: int) -> "Run":
        """The topics from number `first` up to `last`, as a view."""
        offsets = self.offsets[first : last + 1]
        rows = slice(int(offsets[0]), int(offsets[-1]))
        return Run(
            self.topics[first:last], offsets - offsets[0], self.docnos[rows], self.scores[rows], self.name
        )

    def _rows(self, topics: list[str], offsets: Longs, rows: Longs) -> "Run":
        return Run(topics, offsets, take(self.docnos, rows), self.scores[rows], self.name)

    def to_frame(self) -> "pd.DataFrame":
        """The columns `qid`, `docno`, `score` and `rank`, which counts from 0 as in PyTerrier."""
        import pandas as pd

        ids = {"qid": repeated(self.topics, self.offsets).to_pandas(), "docno": self.docnos.to_pandas()}
        return pd.DataFrame(ids | {"score": self.scores, "rank": rank_in_group(self.offsets)})


def rows_of_topics(topics: Sequence[str], offsets: Longs, chosen: Sequence[str]) -> tuple[Longs, Longs]:
    """The offsets and the rows of the chosen topics. One that is not among `topics` has no rows."""
    numbers = {topic: number for number, topic in enumerate(topics)}
    groups = np.array([numbers.get(topic, len(topics)) for topic in chosen], np.int64)
    return take_groups(np.append(offsets, offsets[-1]), groups)


def ranked(
    topics: Sequence[str], offsets: Longs, docnos: pa.Array, scores: Array, name: str = DEFAULT_NAME
) -> Run:
    """A run from rows that are grouped by topic, in any order within it."""
    run = Run(list(topics), offsets, whole(docnos).cast(pa.large_string()), np.asarray(scores, float), name)

    def order_of(span: tuple[int, int]) -> Longs | None:
        part = run.span(*span)
        return ranking_order(part.offsets, part.docnos, part.scores)

    spans = topic_spans(offsets)
    rows = None
    for (first, _), order in zip(spans, Workers().map(order_of, spans), strict=True):
        if order is not None:
            rows = np.arange(offsets[-1]) if rows is None else rows
            rows[offsets[first] : offsets[first] + len(order)] = order + offsets[first]
    return run if rows is None else run._rows(run.topics, offsets, rows)


def write_run(run: Run, file: IO[bytes]) -> None:
    """Write TREC's six columns. The scores are 32-bit floats that keep the order, as trec_eval 9 needs."""
    if np.isnan(run.scores).any():
        raise InputError(f"the run '{run.name}' has a score that is not a number")
    depth = int(np.diff(run.offsets).max(initial=0))
    ranks = strings([f" {rank} " for rank in range(1, depth + 1)])
    starts = [f"{as_word(topic)} Q0 " for topic in run.topics]
    nothing, end = strings(["", f" {as_word(run.name) or DEFAULT_NAME}\n"])

    def lines_of(span: tuple[int, int]) -> Bytes:
        part = run.span(*span)
        offsets, docnos, scores = part.offsets, part.docnos, part.scores
        words = as_words(docnos)
        singles = _order_keeping_singles(offsets, scores, keep_ties=words is docnos)
        start, rank = repeated(starts[span[0] : span[1]], offsets), take(ranks, rank_in_group(offsets))
        score = to_arrow(singles).cast(pa.large_string())
        return string_parts(pc.binary_join_element_wise(start, words, rank, score, end, nothing))[0]

    for lines in Workers().map(lines_of, topic_spans(run.offsets)):
        file.write(lines.data)


def _order_keeping_singles(offsets: Longs, scores: Floats, keep_ties: bool) -> Singles:
    """The nearest 32-bit floats, each moved down as little as keeps it below a higher score before it."""
    singles = np.clip(scores, -1e37, 1e37).astype(np.float32)
    must_fall = np.ones(len(scores) + 1, bool)
    if keep_ties:
        must_fall[1:-1] = scores[1:] != scores[:-1]
    must_fall[offsets] = False
    if not (must_fall[1:-1] & (singles[1:] == singles[:-1])).any():
        return singles
    # Counted in steps between neighbouring floats, each topic lying far below the one before it.
    bits = singles.view(np.int32).astype(np.int64)
    shift = np.cumsum(must_fall[:-1]) - (group_of(offsets) << 34)
    steps = np.minimum.accumulate(np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) + shift) - shift
    moved: Singles = np.where(steps < 0, -steps | 0x80000000, steps).astype(np.uint32).view(np.float32)
    return moved


def joined_runs(pieces: Sequence[Run]) -> Run:
    """One run from pieces that have different topics."""
    return Run(
        [topic for piece in pieces for topic in piece.topics],
        joined_offsets(piece.offsets for piece in pieces),
        pa.concat_arrays([piece.docnos for piece in pieces]),
        np.concatenate([piece.scores for piece in pieces]),
        pieces[0].name,
    )
