"""Runs: a ranked list of documents for each topic, and TREC's file form of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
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
    offsets_of,
    rank_in_group,
    take_groups,
)
from featmatrix.errors import InputError, shorten
from featmatrix.formats import tables
from featmatrix.formats.columns import string_parts, strings, strings_from, take, to_arrow, whole
from featmatrix.formats.files import read_text
from featmatrix.formats.ids import as_word, as_words, repeated
from featmatrix.formats.order import ranking_order
from featmatrix.formats.pair_sources import Layout, read_pieces
from featmatrix.formats.pairs import (
    PIECE_ROWS,
    Piece,
    pair_keys,
    topic_numbers,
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


def _run_columns(size: int) -> dict[str, int]:
    if size < 6:
        hint = "; qrels come first, and runs after them" if size == 4 else ""
        raise ValueError(
            f"a run has six columns (topic, Q0, docno, rank, score, name), or a header that names topic, "
            f"docno and score; this line has {size}{hint}"
        )
    return {"topic": 0, "docno": 2, "score": 4, "name": 5}


_LAYOUT = Layout(
    "the run",
    {
        "topic": tables.TOPIC_NAMES,
        "docno": tables.DOCNO_NAMES,
        "score": ("score", "sim", "similarity", "rsv"),
        "name": ("run_id", "run_name", "run_tag", "tag", "run", "system", "name"),
    },
    _run_columns,
    optional=("name",),
    ragged=True,
)


def _nothing_retrieved(source: tables.Source) -> Run:
    """An empty file is a run only if the judgments beside it say which topics it was made for."""
    beside = Path(source).with_suffix(".qrels") if tables.is_path(source) else None
    if beside is None or not beside.is_file():
        raise InputError("this run is empty", source)
    topics = list({line.split()[0]: None for line in read_text(beside).splitlines() if line.strip()})
    return Run(topics, np.zeros(len(topics) + 1, np.int64), strings([]), np.zeros(0), beside.stem)


def read_run(source: tables.Source) -> Run:
    """A TREC run file, delimited text, a frame, dicts, or `{topic: {docno: score}}`. Ranks are not read."""
    if isinstance(source, Run):
        return source
    # A bytearray grows in place, where joining the pieces at the end would need the memory twice.
    text, ends, scores = bytearray(), bytearray(8), bytearray()
    lines, name, last = [], "", None

    def stretches() -> Iterator[tuple[list[str], Array, Array]]:
        nonlocal name, last
        for last, docnos, topics, values in read_pieces(source, _LAYOUT, _parsed):
            data, offsets = string_parts(docnos)
            ends.extend((offsets[1:] + len(text)).tobytes())
            text.extend(data.data)
            scores.extend(values.tobytes())
            lines.append(_compact(last.lines))
            if not name and len(last.columns.get("name", ())):
                name = last.columns["name"][0].as_py()
            yield topics

    topics, offsets, rows = _grouping(*topic_numbers(stretches()))
    if last is None or (not scores and tables.is_path(source)):
        return _nothing_retrieved(source)
    columns: list[Array] = [
        np.frombuffer(text, np.uint8),
        np.frombuffer(ends, np.int64),
        np.frombuffer(scores),
    ]
    text = ends = scores = bytearray()  # So that reordering can free them.
    if rows is not None:
        _reorder(columns, rows)
    run = Run(topics, offsets, strings_from(*columns[:2]), columns[2], name or DEFAULT_NAME)
    if twins := _sort_in_place(run, *columns[:2]):
        topic = run.topics[np.searchsorted(offsets, twins[0], "right") - 1]
        every = replace(last, lines=np.concatenate([np.asarray(part, np.int64) for part in lines]))
        first, second = twins if rows is None else rows[list(twins)]
        cause = f"topic {shorten(topic)} has the docno '{shorten(run.docnos[twins[0]].as_py())}' twice"
        where = f"{'on line' if last.is_file else 'in row'} {every.lines[first]}"
        raise every.refusal(f"{cause}, here and {where}", second)
    return run


def _parsed(piece: Piece) -> tuple[Piece, pa.Array, tuple[list[str], Array, Array], Floats]:
    return piece, piece.ids("docno"), piece.topics(), piece.numbers("score")


def _grouping(topics: list[str], numbers: Array, sizes: Array) -> tuple[list[str], Longs, Longs | None]:
    """The topics, their offsets, and the order to put the rows in, unless they have it."""
    if (numbers[1:] >= numbers[:-1]).all():
        return topics, offsets_of(np.bincount(numbers, sizes, len(topics)).astype(np.int64)), None
    topic_of = np.repeat(numbers.astype(np.min_scalar_type(len(topics))), sizes)
    return (
        topics,
        offsets_of(np.bincount(topic_of, minlength=len(topics))),
        np.argsort(topic_of, kind="stable"),
    )


def _reorder(columns: list[Array], rows: Longs) -> None:
    """Put the docnos' text and ends, and the scores, in the order of `rows`, with few copies at once."""
    columns[2] = columns[2][rows]
    docnos = strings_from(*columns[:2])
    text, ends = np.empty_like(columns[0]), np.zeros_like(columns[1])
    starts = range(0, len(rows), PIECE_ROWS)
    parts = Workers().map(lambda start: string_parts(take(docnos, rows[start : start + PIECE_ROWS])), starts)
    for start, (data, offsets) in zip(starts, parts, strict=True):
        text[ends[start] : ends[start] + len(data)] = data
        ends[start : start + len(offsets)] = offsets + ends[start]
    columns[:2] = text, ends


def _compact(lines: Longs) -> range | Longs:
    is_unbroken = len(lines) and lines[-1] - lines[0] == len(lines) - 1
    return range(lines[0], lines[-1] + 1) if is_unbroken else lines


def _sort_in_place(run: Run, text: Bytes, ends: Longs) -> tuple[int, int] | None:
    """Rank a run whose docnos lie over `text` and `ends`; or find two rows of a topic with one docno."""

    def sort(span: tuple[int, int]) -> tuple[int, int] | None:
        part = run.span(*span)
        offsets, docnos, scores = part.offsets, part.docnos, part.scores
        start = int(run.offsets[span[0]])
        keys = pair_keys(group_of(offsets), docnos)
        ordered = np.sort(keys)
        if len(repeats := ordered[1:][ordered[1:] == ordered[:-1]]):
            first, second = np.flatnonzero(keys == repeats[0])[:2]
            return start + int(first), start + int(second)
        if (order := ranking_order(offsets, docnos, scores)) is not None:
            data, places = string_parts(take(docnos, order))
            text[ends[start] : ends[start] + len(data)] = data
            ends[start + 1 : start + len(order)] = places[1:-1] + ends[start]
            scores[:] = scores[order]
        return None

    return next(filter(None, Workers().map(sort, topic_spans(run.offsets))), None)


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
        offsets_of(np.concatenate([np.diff(piece.offsets) for piece in pieces])),
        pa.concat_arrays([piece.docnos for piece in pieces]),
        np.concatenate([piece.scores for piece in pieces]),
        pieces[0].name,
    )
