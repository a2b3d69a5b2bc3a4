"""From rows in any order to a matrix: grouped by topic, with docnos, and with qrels that agree with them."""

import zlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Bools, Floats, Longs, group_of, offsets_of, rank_in_group
from featmatrix.errors import count, notice, shorten
from featmatrix.formats.columns import strings, strings_from, take, to_arrow
from featmatrix.formats.matrix import Matrix, Notes
from featmatrix.formats.order import GroupSorter
from featmatrix.formats.pairs import Piece, grouping, topic_spans, twin_rows
from featmatrix.formats.qrels import MAX_LABEL, Qrels
from featmatrix.workers import Workers


@dataclass(frozen=True)
class Rows:
    """`piece` has the column `topic`, perhaps `docno`, and knows where each row came from."""

    piece: Piece
    names: list[str]
    by_feature: Floats
    """A row for each feature."""
    labels: Floats
    """NaN where there is none."""
    judged: Bools | None = None
    notes: Notes | None = None
    docnos_are_guesses: bool = False


def assemble(rows: Rows) -> Matrix:
    piece = rows.piece
    for name, column in zip(rows.names, rows.by_feature, strict=True):
        if (infinite := np.isinf(column)).any():
            cause = f"the feature '{shorten(name)}' is infinite; use a number, or NaN for a missing value"
            raise piece.refusal(cause, int(infinite.argmax()))
    labels, judged = _checked_labels(rows)
    topics, offsets, order = _grouped(rows)
    docnos = _docnos(rows, topics, offsets, order)
    by_feature = rows.by_feature
    if order is not None:
        labels, judged, by_feature = labels[order], judged[order], by_feature.take(order, axis=1)
    no_qrels = Qrels([], offsets[:1], strings([]), labels[:0])
    notes = rows.notes or Notes([], set(), no_qrels, {}, {})
    stored = notes.qrels if "docno" in piece.columns else no_qrels
    qrels = _with_labels(stored.select(topics), offsets, docnos, labels, judged)
    queries = {topic: notes.queries[topic] for topic in topics if topic in notes.queries}
    return Matrix(
        topics, offsets, docnos, rows.names, by_feature.T, labels, judged, qrels, queries, notes.recipe
    )


def _checked_labels(rows: Rows) -> tuple[Longs, Bools]:
    has_label = ~np.isnan(rows.labels)
    values = np.where(has_label, rows.labels, 0)
    for is_bad, fault in (
        (values != np.floor(values), "is not a whole number"),
        (abs(values) > MAX_LABEL, f"is past the limit of {MAX_LABEL:,}"),
    ):
        if is_bad.any():
            raise rows.piece.refusal(f"the label {values[is_bad][0]:g} {fault}", int(is_bad.argmax()))
    judged = has_label if rows.judged is None else has_label & rows.judged
    return values.astype(np.int64), (judged & (values >= 0)) | (values > 0)


def _grouped(rows: Rows) -> tuple[list[str], Longs, Longs | None]:
    """The topics, their offsets, and the order to put the rows in, unless they have it."""
    topics, numbers, sizes = rows.piece.topics()
    notes = rows.notes
    # A topic that retrieved nothing has no row to be recognised by. It stays unless topics were chosen.
    if notes and notes.filled == set(topics):
        place = {topic: number for number, topic in enumerate(notes.topics)}
        numbers = np.array([place[topic] for topic in topics], np.int64)[numbers]
        topics = notes.topics
    elif notes and (empty := [topic for topic in notes.topics if topic not in notes.filled]):
        notice(
            f"These rows are of some topics only, so {count(len(empty), 'topic')} with no candidates is left out."
        )
    offsets, order = grouping(len(topics), numbers, sizes)
    # Sorting a frame by label must not turn the labels into the first stage's ranking.
    if notes and notes.recipe.get("candidates") in ("judged", "bm25") and "bm25" in rows.names:
        scores = rows.by_feature[rows.names.index("bm25")]
        scores = scores if order is None else scores[order]
        if not np.isin(np.flatnonzero(scores[1:] > scores[:-1]) + 1, offsets).all():
            best_first = GroupSorter(offsets).descending(scores)
            order = best_first if order is None else order[best_first]
    return topics, offsets, order


def _docnos(rows: Rows, topics: list[str], offsets: Longs, order: Longs | None) -> pa.Array:
    piece = rows.piece
    if "docno" not in piece.columns:
        return _made_docnos(topics, offsets)
    docnos = piece.ids("docno") if order is None else take(piece.ids("docno"), order)

    twins = next(filter(None, Workers().map(partial(twin_rows, offsets, docnos), topic_spans(offsets))), None)
    if twins is None:
        return docnos
    if rows.docnos_are_guesses:
        notice(f"The comments in {piece.origin} repeat within a topic, so they are not taken as docnos.")
        return _made_docnos(topics, offsets)
    topic = topics[np.searchsorted(offsets, twins[0], "right") - 1]
    first, second = twins if order is None else order[list(twins)]
    raise piece.refusal_of_twins(topic, docnos[twins[0]].as_py(), first, second)


def _made_docnos(topics: list[str], offsets: Longs) -> pa.Array:
    """`3fa2-7` is a topic's seventh row. Ties go by docno, so its scrambled start hides the row order."""
    places = rank_in_group(offsets) + 1
    seeds = np.array([zlib.crc32(topic.encode()) for topic in topics], np.uint64)
    mixed = (seeds[group_of(offsets)] << np.uint64(32)) + places.astype(np.uint64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(factor)
    digits = (mixed >> np.uint64(48)).astype(">u2").tobytes().hex().encode()
    starts = strings_from(digits, np.arange(len(places) + 1) * 4)
    return pc.binary_join_element_wise(starts, to_arrow(places).cast(pa.large_string()), strings(["-"])[0])


def _with_labels(qrels: Qrels, offsets: Longs, docnos: pa.Array, labels: Longs, judged: Bools) -> Qrels:
    """The qrels, but with the rows' labels wherever the two differ."""
    rows, theirs = (
        qrels.join(qrels.topics, offsets, docnos) if len(qrels.labels) else (labels[:0], labels[:0])
    )
    # A negative label is pooled but not judged, and a matrix may show it as an unjudged 0.
    differs = (labels[rows] != qrels.labels[theirs]) & (judged[rows] | (qrels.labels[theirs] > 0))
    is_new = judged | (labels != 0)
    is_new[rows] = False
    added = np.flatnonzero(is_new)
    if not (differs.any() or len(added)):
        return qrels
    if len(qrels.labels):
        notice(
            f"The matrix has {count(int(differs.sum()) + len(added), 'label')} changed since it was built."
        )
    changed = qrels.labels.copy()
    changed[theirs[differs]] = labels[rows[differs]]
    topic_of = np.concatenate([group_of(qrels.offsets), group_of(offsets)[added]])
    order = np.argsort(topic_of, kind="stable")
    return replace(
        qrels,
        offsets=offsets_of(np.bincount(topic_of, minlength=len(qrels.topics))),
        docnos=take(pa.concat_arrays([qrels.docnos, take(docnos, added)]), order),
        labels=np.concatenate([changed, labels[added]])[order],
    )
