"""A matrix in the forms that other learning tools read."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Array, group_of
from featmatrix.formats.columns import string_parts, strings, take, to_arrow
from featmatrix.formats.ids import as_word, as_words
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.output import Staging
from featmatrix.formats.pairs import topic_spans
from featmatrix.formats.tables import csv_cell
from featmatrix.spec import Registry
from featmatrix.workers import Workers

MATRIX_FORMATS: Registry[None] = Registry("format")
"""Functions of a matrix, the staging and a path. The trait `suffix` ends the default file name."""

_CELLS_IN_PIECE = 1 << 20

Cells = str | Callable[[slice], pa.Array]
"""A part of every line: the same text, or a function from some rows to their texts."""


def _write_lines(file: IO[bytes], matrix: Matrix, parts: Sequence[Cells]) -> None:
    constants = strings([part if isinstance(part, str) else "" for part in [*parts, "\n", ""]])

    def lines(span: tuple[int, int]) -> Array:
        rows = slice(int(matrix.offsets[span[0]]), int(matrix.offsets[span[1]]))
        cells = [constants[at] if isinstance(part, str) else part(rows) for at, part in enumerate(parts)]
        return string_parts(pc.binary_join_element_wise(*cells, constants[-2], constants[-1]))[0]

    for text in Workers().map(lines, topic_spans(matrix.offsets, max(_CELLS_IN_PIECE // len(parts), 1))):
        file.write(text.data)


def _numbers(values: Array, missing: str = "") -> Cells:
    """In the fewest digits that read back exactly."""

    def texts(rows: slice) -> pa.Array:
        cells = to_arrow(values[rows]).cast(pa.large_string())
        return pc.replace_substring(cells, "nan", missing) if np.isnan(values[rows]).any() else cells

    return texts


def _picked(texts: Sequence[str], choices: Array) -> Cells:
    options = strings(texts)
    return lambda rows: take(options, choices[rows])


def _each_docno(matrix: Matrix, quote: Callable[[str], str]) -> Cells:
    def texts(rows: slice) -> pa.Array:
        distinct = matrix.docnos[rows].dictionary_encode()
        return strings([quote(docno) for docno in distinct.dictionary.to_pylist()]).take(distinct.indices)

    return texts


def _numbered_features(matrix: Matrix, numbers: Sequence[int]) -> Iterator[Cells]:
    for number, column in sorted(zip(numbers, range(len(numbers)), strict=True)):
        yield from (f" {number}:", _numbers(matrix.values[:, column], "NaN"))


def _one_line(text: str) -> str:
    return " ".join(text.split())


@MATRIX_FORMATS.register(suffix=".letor")
def letor(matrix: Matrix, staging: Staging, path: Path) -> None:
    """LETOR or SVMlight, for RankLib, XGBoost and scikit-learn. The comments keep names, docnos and topic ids."""
    are_numbers = all(re.fullmatch(r"[1-9][0-9]{0,8}", topic) for topic in matrix.topics)
    qids = matrix.topics if are_numbers else [str(place + 1) for place in range(len(matrix.topics))]
    originals = ["" if are_numbers else f" topic = {as_word(topic)}" for topic in matrix.topics]
    topics = group_of(matrix.offsets)
    parts = [
        _numbers(np.maximum(matrix.labels, 0)),
        _picked([f" qid:{qid}" for qid in qids], topics),
        *_numbered_features(matrix, matrix.numbers),
        " #docid = ",
        lambda rows: as_words(matrix.docnos[rows]),
        _picked(originals, topics),
        _picked([" judged = 0", ""], matrix.judged.astype(np.int8)),
    ]
    with staging.open(path) as file:
        for number, name in zip(matrix.numbers, matrix.names, strict=True):
            if name != str(number):
                file.write(f"# feature {number}: {_one_line(name)}\n".encode())
        _write_lines(file, matrix, parts)


@MATRIX_FORMATS.register(suffix=".lightgbm")
def lightgbm(matrix: Matrix, staging: Staging, path: Path) -> None:
    """LightGBM's text form, with features numbered from 0, and the group sizes in `FILE.query` beside it."""
    features = _numbered_features(matrix, range(len(matrix.names)))
    with staging.open(path) as file:
        _write_lines(file, matrix, [_numbers(np.maximum(matrix.labels, 0)), *features])
    staging.write(f"{path}.query", "".join(f"{size}\n" for size in np.diff(matrix.offsets) if size))


def _delimited(matrix: Matrix, quote: Callable[[str], str], missing: str) -> list[Cells]:
    cells = [
        _each_docno(matrix, quote),
        *(_numbers(column, missing) for column in matrix.values.T),
        _numbers(matrix.labels),
        _picked(["false", "true"], matrix.judged.astype(np.int8)),
    ]
    topics = _picked([quote(topic) for topic in matrix.topics], group_of(matrix.offsets))
    return [topics, *(part for one in cells for part in (",", one))]


@MATRIX_FORMATS.register(suffix=".csv")
def csv(matrix: Matrix, staging: Staging, path: Path) -> None:
    """CSV with a header. A missing value is an empty cell, and no text is a formula to a spreadsheet."""
    with staging.open(path) as file:
        file.write(
            ",".join(map(csv_cell, ["qid", "docno", *matrix.names, "label", "judged"])).encode() + b"\n"
        )
        _write_lines(file, matrix, _delimited(matrix, csv_cell, ""))


def _arff_text(text: str) -> str:
    escapes = {"\\": "\\\\", "'": "\\'", "%": "\\%", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
    return f"'{text.translate(str.maketrans(escapes))}'"


@MATRIX_FORMATS.register(suffix=".arff")
def arff(matrix: Matrix, staging: Staging, path: Path) -> None:
    """Weka's ARFF, with the label last, where Weka looks for the class."""
    kinds = {"qid": "string", "docno": "string"} | dict.fromkeys(matrix.names, "numeric")
    kinds |= {"judged": "{false,true}", "label": "numeric"}
    attributes = "".join(f"@attribute {_arff_text(name)} {kind}\n" for name, kind in kinds.items())
    *parts, label, comma, judged = _delimited(matrix, _arff_text, "?")
    with staging.open(path) as file:
        file.write(f"@relation featmatrix\n\n{attributes}\n@data\n".encode())
        _write_lines(file, matrix, [*parts, judged, comma, label])


@MATRIX_FORMATS.register(suffix=".parquet")
def parquet(matrix: Matrix, staging: Staging, path: Path) -> None:
    """featmatrix's own form, which is the quickest to read again."""
    with staging.open(path) as file:
        matrix.write(file)
