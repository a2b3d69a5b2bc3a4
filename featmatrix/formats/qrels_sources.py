"""Reading qrels, in the many forms that their files take."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Array, Longs, group_of, offsets_of
from featmatrix.errors import InputError, notice, shorten
from featmatrix.formats import tables
from featmatrix.formats.columns import string_parts, take
from featmatrix.formats.ids import match_ids, number_ids, respell_docnos
from featmatrix.formats.pair_sources import Layout, read_pieces
from featmatrix.formats.pairs import Piece, all_match, pair_keys
from featmatrix.formats.qrels import MAX_LABEL, Qrels

if TYPE_CHECKING:
    pass


def _qrels_columns(size: int) -> dict[str, int]:
    if size == 3:
        return {"topic": 0, "docno": 1, "label": 2}
    if size == 4:
        return {"topic": 0, "iteration": 1, "docno": 2, "label": 3}
    hint = "; qrels come first, and runs after them" if size == 6 else ""
    raise ValueError(
        "qrels have four columns (topic, 0, docno, label), three (topic, docno, label), or a header that "
        f"names those three; this line has {size}{hint}"
    )


_LABEL_NAMES = ("label", "relevance", "rel", "grade", "judgment", "judgement", "relevant", "rating", "score")
_LAYOUT = Layout(
    "the qrels",
    {"topic": tables.TOPIC_NAMES, "docno": tables.DOCNO_NAMES, "label": _LABEL_NAMES},
    _qrels_columns,
)


@dataclass(frozen=True)
class _File:
    """One source's rows, as they stand in it."""

    piece: Piece
    topics: list[str]
    topic_of: Array
    """Each row's place in `topics`."""
    docnos: pa.Array
    labels: Longs


def read_qrels(source: tables.Source) -> Qrels:
    """The judgments of one source, or of a list of sources joined. Two grades for one pair are refused."""
    if isinstance(source, Qrels):
        return source
    is_list = isinstance(source, list | tuple) and len(source) > 0 and not any(map(tables.is_row, source[:1]))
    files: list[_File] = []
    for one in source if is_list else [source]:
        file = _read_file(one)
        if files:
            spelling = match_ids(file.topics, [topic for earlier in files for topic in earlier.topics])
            docnos = respell_docnos(file.docnos, pa.concat_arrays([earlier.docnos for earlier in files]))
            file = replace(file, topics=[spelling.get(topic, topic) for topic in file.topics], docnos=docnos)
        files.append(file)
    return _joined(files)


def _read_file(source: tables.Source) -> _File:
    pieces = list(
        read_pieces(source.to_frame() if isinstance(source, Qrels) else source, _LAYOUT, lambda p: p)
    )
    if not sum(len(piece.lines) for piece in pieces):
        raise InputError("there are no judgments here", tables.source_name(source, _LAYOUT.what))
    columns = {
        name: pa.concat_arrays([piece.columns[name] for piece in pieces]) for name in pieces[0].columns
    }
    piece = replace(pieces[0], columns=columns, lines=np.concatenate([piece.lines for piece in pieces]))
    topics, places, sizes = piece.topics()
    topic_of = np.repeat(places, sizes)
    if _is_smart_form(columns):
        return _File(piece, topics, topic_of, piece.ids("iteration"), np.ones(len(piece.lines), np.int64))
    if (
        piece.is_file
        and "iteration" not in columns
        and len(piece.lines) > 1
        and all_match(columns["docno"], "Q?0")
    ):
        raise piece.refusal("a column is missing: TREC qrels have four (topic, 0, docno, label)", 0)
    labels = _labels(piece)
    if "iteration" not in columns and _is_cranfield_scale(labels, topic_of):
        notice(f"{piece.origin} is on Cranfield's scale, where 1 is best: grades 1 to 4 are read as 4 to 1.")
        labels = np.where(labels > 0, 5 - labels, labels)
    return _File(piece, topics, topic_of, piece.ids("docno"), labels)


def _is_smart_form(columns: dict[str, pa.Array]) -> bool:
    """CACM's and CISI's `topic docno 0 0`, which lists the relevant documents."""
    zero = r"0([.,]0*)?"
    ends_in_zeros = (
        "iteration" in columns and all_match(columns["docno"], zero) and all_match(columns["label"], zero)
    )
    return ends_in_zeros and not all_match(columns["iteration"], "Q?0")


def _is_cranfield_scale(labels: Longs, topic_of: Array) -> bool:
    """Cleverdon's codes: 1 to 4, no 0, and in each of many topics one -1, for the question's source paper."""
    sources = np.bincount(topic_of, labels == -1)
    return len(sources) >= 10 and bool((sources == 1).all()) and set(labels.tolist()) == {-1, 1, 2, 3, 4}


def _labels(piece: Piece) -> Longs:
    cells = piece.columns["label"]
    if not all_match(cells[:10], r"-?\d+") or string_parts(cells)[0].max(initial=0) > ord("9"):
        for pattern, number in ((r"^L(\d+)$", r"\1"), ("^(true|yes)$", "1"), ("^(false|no)$", "0")):
            cells = pc.replace_substring_regex(cells, f"(?i){pattern}", number)
    values = replace(piece, columns={"label": cells}).numbers("label")
    piece.refuse_any(values != np.floor(values), "label", "the label '{}' is not a whole number")
    piece.refuse_any(abs(values) > MAX_LABEL, "label", f"the label '{{}}' is past the limit of {MAX_LABEL:,}")
    return values.astype(np.int64)


def _joined(files: list[_File]) -> Qrels:
    numbers: dict[str, int] = {}
    topic_of = np.concatenate([number_ids(file.topics, numbers)[file.topic_of] for file in files])
    topics = list(numbers)
    rows = np.argsort(topic_of, kind="stable")
    docnos = take(pa.concat_arrays([file.docnos for file in files]), rows)
    labels = np.concatenate([file.labels for file in files])[rows]
    offsets = offsets_of(np.bincount(topic_of, minlength=len(topics)))
    keys = pair_keys(topic_of[rows], docnos)
    if np.diff(np.sort(keys)).all():
        return Qrels(topics, offsets, docnos, labels)

    # Among a pair's rows, grades come before negative labels, which another file's grade may replace.
    order = np.lexsort((labels < 0, keys))
    is_repeat = keys[order[1:]] == keys[order[:-1]]
    kept, dropped = order[:-1][is_repeat], order[1:][is_repeat]
    file_starts = offsets_of([len(file.labels) for file in files])
    file_of = group_of(file_starts)[rows]
    is_regraded = (labels[dropped] < 0) & (labels[kept] >= 0) & (file_of[kept] != file_of[dropped])
    for clash in np.flatnonzero((labels[kept] != labels[dropped]) & ~is_regraded)[:1]:
        first, second = sorted((kept[clash], dropped[clash]))
        there, here = (files[file_of[row]].piece for row in (first, second))
        place = there.place(rows[first] - file_starts[file_of[first]])
        place += "" if there is here else f" of {there.origin}"
        pair = f"topic {shorten(topics[topic_of[rows[first]]])}, docno '{shorten(docnos[first].as_py())}'"
        cause = f"{pair} has the label {labels[second]} here, and {labels[first]} {place}"
        raise here.refusal(cause, rows[second] - file_starts[file_of[second]])
    left = np.delete(np.arange(len(labels)), dropped)
    return Qrels(topics, np.searchsorted(left, offsets), take(docnos, left), labels[left])
