"""LETOR and SVMlight files: `label qid:7 1:0.5 2:3 # comment`.

A block of lines is cut into tokens by numpy and converted by Arrow, so no Python object is made for a line.
"""

import re
from dataclasses import dataclass
from itertools import chain
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Array, Bools, Bytes, Floats, Longs, offsets_of, ranges
from featmatrix.errors import InputError, shorten
from featmatrix.formats.columns import strings, strings_from, take, to_arrow, to_numpy
from featmatrix.formats.files import PathLike, read_blocks, unix_lines
from featmatrix.formats.words import numbered_blocks
from featmatrix.workers import Workers, cores

MAX_FEATURES = 10_000
MAX_SPARSITY = 200
"""A matrix is dense, so a large file must give at least one value in this many."""

FEATURE_NAME = re.compile(rb"^# feature (\d{1,9}): (.*\S)", re.MULTILINE)
_DOCNO = r"(?i)(?:^|[\s#,])(?:docid|doc_id|docno)\s*[=:]\s*(?P<docno>\S+)"
_FIRST_WORD = r"^\s*(?P<docno>\S+)"
_ORIGINAL_QID = r"^docid = \S+ topic = (?P<topic>\S+)"
_UNJUDGED = r"^docid = .* judged = 0\s*$"
_FORM = "a LETOR line is 'label qid:7 1:0.5 2:3 # comment'"
_BLOCK_BYTES = 1 << 20
_SMALL_CELLS = 1 << 24


@dataclass(frozen=True)
class LetorRows:
    """Rows in file order. `docnos` is null where a comment names none; `values` has a row a feature."""

    qids: pa.Array
    docnos: pa.Array
    labels: Floats
    judged: Bools
    lines: Longs
    ids: Longs
    values: Floats
    given: int
    """How many values were written out; the rest are 0."""
    is_keyed: bool
    """Whether the docnos stood after `docid =`, and are not just the comments' first words."""

    @property
    def is_sparse(self) -> bool:
        return self.given < self.values.size


def read_letor(path: PathLike) -> tuple[LetorRows, dict[int, str]]:
    """The rows, and the names that `# feature 1: bm25` lines give to feature numbers."""
    blocks = map(unix_lines, read_blocks(path, _BLOCK_BYTES))
    first = next(blocks, b"")
    names = {int(id_): name.decode(errors="replace") for id_, name in FEATURE_NAME.findall(first)}
    numbered = numbered_blocks(chain([first], blocks))
    pieces = list(Workers().stream(lambda one: _Block(one[0], path, one[1] + 1).parse(), numbered))
    return _joined(pieces, path), names


def _check_size(rows: int, features: int, given: int, path: PathLike, small: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(f"there are more features than the limit of {MAX_FEATURES:,}", path)
    if rows * features > max(small, MAX_SPARSITY * given):
        raise InputError(f"the rows are too sparse: the limit is one given value in {MAX_SPARSITY}", path)


def _joined(pieces: list[LetorRows], path: PathLike) -> LetorRows:
    starts = offsets_of([len(piece.labels) for piece in pieces])
    if not starts[-1]:
        raise InputError(f"there are no rows; {_FORM}", path)
    ids = np.unique(np.concatenate([piece.ids for piece in pieces]))
    given = sum(piece.given for piece in pieces)
    _check_size(int(starts[-1]), len(ids), given, path, _SMALL_CELLS)
    rows = LetorRows(
        pa.concat_arrays([piece.qids for piece in pieces]),
        pa.concat_arrays([piece.docnos for piece in pieces]),
        np.concatenate([piece.labels for piece in pieces]),
        np.concatenate([piece.judged for piece in pieces]),
        np.concatenate([piece.lines for piece in pieces]),
        ids,
        np.zeros((len(ids), starts[-1])),
        given,
        all(piece.is_keyed for piece in pieces),
    )

    def copy(at: int) -> None:
        places = slice(None) if len(pieces[at].ids) == len(ids) else np.searchsorted(ids, pieces[at].ids)
        rows.values[places, starts[at] : starts[at + 1]] = pieces[at].values

    # Most of the time goes on first touching the memory, which threads do best far apart.
    list(Workers().map(lambda part: list(map(copy, part)), np.array_split(np.arange(len(pieces)), cores())))
    return rows


def _spans(data: Bytes, starts: Array, ends: Array) -> pa.Array:
    """The stretches `data[start:end]`, which ascend and do not overlap, as strings."""
    edges = np.append(np.column_stack([starts, ends]).ravel(), len(data))
    return take(strings_from(data, edges), np.arange(0, 2 * len(starts), 2))


def _extract(comments: pa.Array, pattern: str) -> pa.Array:
    return pc.extract_regex(comments, pattern).flatten()[0]


class _Block:
    def __init__(self, block: bytes, path: PathLike, first_line: int):
        # LETOR's own files write a missing value as NULL.
        block = block.replace(b":NULL", b":NaN") if b"L" in block else block
        self.data = np.frombuffer(bytearray(b"\n" + block + b"\n"), np.uint8)
        self.newlines = np.flatnonzero(self.data == ord("\n"))
        self.path, self.first_line = path, first_line

    def refuse(self, cause: str, byte: int) -> NoReturn:
        raise InputError(cause, self.path, self.first_line + int(np.searchsorted(self.newlines, byte)) - 1)

    def refuse_word(self, cause: str, byte: int) -> NoReturn:
        before, after = self.data[max(byte - 80, 0) : byte].tobytes(), self.data[byte : byte + 80].tobytes()
        word = re.split(rb"\s", before)[-1] + re.split(rb"\s", after)[0]
        self.refuse(f"'{shorten(word.decode(errors='replace'), 40)}' {cause}", byte)

    def cut_comments(self) -> pa.Array:
        """Each line's comment. In the data they become spaces."""
        ends = self.newlines[1:]
        hashes = np.append(np.flatnonzero(self.data == ord("#")), len(self.data))
        starts = np.minimum(hashes[np.searchsorted(hashes, self.newlines[:-1])], ends)
        comments = _spans(self.data, np.minimum(starts + 1, ends), ends)
        self.data[ranges(starts, ends - starts)] = ord(" ")
        return comments

    def numbers(self, edges: Longs, skipped: Longs) -> Floats:
        """The tokens as numbers. The gaps between them, and the skipped ones, are nulls to Arrow."""
        is_valid = np.zeros(len(edges) - 1, bool)
        is_valid[::2] = True
        is_valid[2 * skipped] = False
        buffers = [pa.py_buffer(np.packbits(is_valid, bitorder="little")), pa.py_buffer(edges)]
        texts = pa.Array.from_buffers(pa.large_string(), len(is_valid), [*buffers, pa.py_buffer(self.data)])
        try:
            converted = texts.cast(pa.float64())
        except (pa.ArrowInvalid, UnicodeError):
            low, high = 0, len(texts)
            while high - low > 1:
                middle = (low + high) // 2
                try:
                    texts[low:middle].cast(pa.float64())
                    low = middle
                except (pa.ArrowInvalid, UnicodeError):
                    high = middle
            self.refuse_word(f"is not a number; {_FORM}", edges[low])
        return np.frombuffer(converted.buffers()[1], np.float64, len(is_valid))[::2]

    def parse(self) -> LetorRows:
        comments, data = self.cut_comments(), self.data
        is_colon = data == ord(":")
        is_gap = (data <= ord(" ")) | is_colon
        edges = np.flatnonzero(is_gap[1:] != is_gap[:-1]) + 1
        starts, ends = edges[::2], edges[1::2]
        bounds = np.searchsorted(starts, self.newlines)
        lines = np.flatnonzero(np.diff(bounds))
        firsts, sizes = bounds[lines], np.diff(bounds)[lines]
        if not len(lines):
            none, nothing = np.zeros(0, np.int64), strings([])
            return LetorRows(nothing, nothing, np.zeros(0), none > 0, none, none, np.zeros((0, 0)), 0, True)

        # After the label come pairs of tokens with one colon between them, and `qid` is the first key.
        is_key = np.ones(len(starts), bool)
        is_key[firsts] = False
        paired = np.flatnonzero(is_key)
        keys = paired[::2]
        is_key[paired[1::2]] = False
        wrong = np.flatnonzero((is_colon[ends] & ~is_gap[np.minimum(ends + 1, len(data) - 1)]) != is_key)
        if len(wrong):
            self.refuse_word(f"is out of place; {_FORM}", starts[wrong[0]])
        if np.count_nonzero(is_colon) != len(keys):
            self.refuse_word(
                f"has a stray colon; {_FORM}", np.setdiff1d(np.flatnonzero(is_colon), ends[keys])[0]
            )
        second = np.minimum(starts[np.minimum(firsts + 1, len(starts) - 1)], len(data) - 4)
        has_qid = (sizes > 2) & (
            data[second[:, None] + np.arange(4)] == np.frombuffer(b"qid:", np.uint8)
        ).all(1)
        if not has_qid.all():
            self.refuse(f"there is no qid: after the label; {_FORM}", starts[firsts[~has_qid][0]])

        numbers = self.numbers(edges, np.concatenate([firsts + 1, firsts + 2]))
        is_key[firsts + 1] = False
        ids, values, given = self.features(numbers, np.flatnonzero(is_key), (sizes - 3) // 2, starts)
        comments = take(comments, lines)
        keyed = _extract(comments, _DOCNO)
        return LetorRows(
            pc.coalesce(
                _extract(comments, _ORIGINAL_QID), _spans(data, starts[firsts + 2], ends[firsts + 2])
            ),
            pc.coalesce(keyed, _extract(comments, _FIRST_WORD)) if keyed.null_count else keyed,
            numbers[firsts],
            ~to_numpy(pc.match_substring_regex(comments, _UNJUDGED)),
            lines + self.first_line,
            ids,
            values,
            given,
            not keyed.null_count,
        )

    def features(
        self, numbers: Floats, keys: Longs, sizes: Longs, starts: Longs
    ) -> tuple[Longs, Floats, int]:
        """The feature numbers that occur, and their values for lines of `sizes` pairs."""
        written, given = numbers[keys], numbers[keys + 1]
        rows, width = len(sizes), int(sizes[0])
        is_dense = (sizes == width).all() and (written.reshape(rows, width) == written[:width]).all()
        distinct = np.unique(written[:width]) if is_dense else np.sort(to_numpy(to_arrow(written).unique()))
        if not (is_whole := (distinct >= 0) & (distinct < 1e9) & (distinct == np.floor(distinct))).all():
            first = np.flatnonzero(~np.isin(written, distinct[is_whole]))[0]
            self.refuse_word("does not start with a whole feature number", starts[keys[first]])
        ids = distinct.astype(np.int64)
        _check_size(rows, len(ids), len(keys), self.path, _SMALL_CELLS)
        if is_dense and np.array_equal(written[:width], distinct):
            return ids, np.ascontiguousarray(given.reshape(rows, width).T), len(keys)
        cells = np.searchsorted(distinct, written) * rows + np.repeat(np.arange(rows), sizes)
        if np.bincount(cells, minlength=1).max() > 1:
            twice = np.flatnonzero(np.bincount(cells)[cells] > 1)[0]
            self.refuse(f"feature {int(written[twice])} is given twice", starts[keys[twice]])
        values = np.zeros((len(ids), rows))
        values.ravel()[cells] = given
        return ids, values, len(keys)
