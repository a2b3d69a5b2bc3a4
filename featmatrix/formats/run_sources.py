"""Reading a run from a TREC file, delimited text, a frame or dicts."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from featmatrix.arrays import (
    Array,
    Bytes,
    Floats,
    Longs,
)
from featmatrix.errors import InputError
from featmatrix.formats import tables
from featmatrix.formats.columns import string_parts, strings, strings_from, take
from featmatrix.formats.files import read_text
from featmatrix.formats.order import ranking_order
from featmatrix.formats.pair_sources import Layout, read_pieces
from featmatrix.formats.pairs import (
    PIECE_ROWS,
    Piece,
    grouping,
    topic_numbers,
    topic_spans,
    twin_rows,
)
from featmatrix.formats.runs import DEFAULT_NAME, Run
from featmatrix.workers import Workers

if TYPE_CHECKING:
    pass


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

    topics, numbers, sizes = topic_numbers(stretches())
    offsets, rows = grouping(len(topics), numbers, sizes)
    del numbers, sizes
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
        raise every.refusal_of_twins(topic, run.docnos[twins[0]].as_py(), first, second)
    return run


def _parsed(piece: Piece) -> tuple[Piece, pa.Array, tuple[list[str], Array, Array], Floats]:
    return piece, piece.ids("docno"), piece.topics(), piece.numbers("score")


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
        if twins := twin_rows(run.offsets, run.docnos, span):
            return twins
        if (order := ranking_order(offsets, docnos, scores)) is not None:
            data, places = string_parts(take(docnos, order))
            text[ends[start] : ends[start] + len(data)] = data
            ends[start + 1 : start + len(order)] = places[1:-1] + ends[start]
            scores[:] = scores[order]
        return None

    return next(filter(None, Workers().map(sort, topic_spans(run.offsets))), None)
