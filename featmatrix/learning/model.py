"""A trained ranker, and the JSON file that holds it."""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from featmatrix.arrays import Array, Floats, Longs, Singles, take_groups
from featmatrix.errors import InputError, shorten, some
from featmatrix.formats import tables
from featmatrix.formats.files import PathLike, read_text
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.matrix_sources import read_matrix
from featmatrix.formats.output import staged
from featmatrix.formats.pairs import topic_spans
from featmatrix.formats.runs import Run, ranked
from featmatrix.learning.forms import Form, form_from
from featmatrix.learning.normalisation import Normalisation, Order, normalisation_from
from featmatrix.workers import Workers

VERSION = 1
_KIND = "featmatrix model"
_CELLS_IN_PIECE = 1 << 20


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    learner: str
    """The learner's spec, with the values that tuning chose."""
    features: list[str]
    numbers: list[int]
    """Each feature's number in the LETOR form of the training matrix, by which search engines know it."""
    normalisation: Normalisation
    form: Form
    importances: dict[str, float] = field(default_factory=dict)
    """Each feature's share of the movement of scores within training topics, largest first."""
    recipe: dict[str, Any] = field(default_factory=dict)
    """How the training matrix was built."""

    def __repr__(self) -> str:
        return f"<featmatrix model {self.name}: {self.learner} on {some(self.features, 5)}>"

    def score(
        self, names: Sequence[str], values: Array, offsets: Longs, topics: Longs | None = None
    ) -> Floats:
        """A score for each row of all topics, or of the numbered ones. Columns are matched by name.

        Each topic's rows must be whole, and in the first stage's order.
        """
        topics = np.arange(len(offsets) - 1) if topics is None else topics
        pieces = map_inputs(
            self.form.score, self.normalisation, self._columns(names), values, offsets, topics
        )
        return np.concatenate([np.zeros(0), *pieces])

    def rank(self, matrix: tables.Source) -> Run:
        rows = self._rows(matrix)
        model = self
        if isinstance(self.normalisation, Order) and not rows.is_ranked:
            model = replace(self, normalisation=replace(self.normalisation, first_stage_breaks_ties=False))
        scores = model.score(rows.names, rows.values, rows.offsets)
        return ranked(rows.topics, rows.offsets, rows.docnos, scores, self.name)

    def rerank(self, matrix: tables.Source) -> Any:
        """`rank`, as a frame of `qid`, `docno`, `score` and `rank`."""
        return self.rank(matrix).to_frame()

    def contributions(self, matrix: tables.Source, rows: Array | None = None) -> Floats:
        """What each feature adds to the score of each row, or of the given `rows`: an array of rows × features.

        Only differences within a topic mean anything. But for a network, they sum to the difference in score.
        """
        whole = self._rows(matrix)
        wanted = np.arange(len(whole)) if rows is None else np.asarray(rows, np.int64)
        topics = np.unique(np.searchsorted(whole.offsets, wanted, "right") - 1)
        inputs = gather_inputs(self.normalisation, self._columns(whole.names), whole, topics)
        places = np.searchsorted(take_groups(whole.offsets, topics)[1], wanted)
        return self.form.contributions(inputs.take(places, axis=1)).T

    def _rows(self, matrix: tables.Source) -> Matrix:
        return matrix if isinstance(matrix, Matrix) else read_matrix(matrix, self.features)

    def _columns(self, names: Sequence[str]) -> list[int]:
        place = {name: at for at, name in enumerate(names)}
        if missing := [name for name in self.features if name not in place]:
            raise InputError(
                f"the model {self.name} needs columns that the matrix lacks: {some(missing, 10)}"
            )
        return [place[name] for name in self.features]

    def to_text(self) -> str:
        content = {
            "format": _KIND,
            "version": VERSION,
            "name": self.name,
            "learner": self.learner,
            "features": self.features,
            "numbers": self.numbers,
            "normalisation": self.normalisation.to_json(),
            "importances": self.importances,
            "recipe": self.recipe,
            "function": self.form.to_json(),
        }
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
        lines.insert(2, f'"checksum": {_checksum(content)}')
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def save(self, path: PathLike) -> None:
        with staged() as staging:
            staging.write(path, self.to_text())


def map_inputs(
    use: Callable[[Singles], Array],
    normalisation: Normalisation,
    columns: list[int],
    values: Array,
    offsets: Longs,
    topics: Longs,
) -> Iterator[Array]:
    """`use` on the inputs of these topics, a few topics at a time, so that a large matrix is never copied."""
    chosen_offsets, rows = take_groups(offsets, topics)

    def piece(span: tuple[int, int]) -> Array:
        part = chosen_offsets[span[0] : span[1] + 1]
        by_feature = np.empty((len(columns), part[-1] - part[0]))
        for at, column in enumerate(columns):
            by_feature[at] = values[:, column][rows[part[0] : part[-1]]]
        return use(normalisation.apply(by_feature, part - part[0]))

    spans = topic_spans(chosen_offsets, max(_CELLS_IN_PIECE // max(len(columns), 32), 1))
    return Workers().map(piece, spans)


def gather_inputs(normalisation: Normalisation, columns: list[int], matrix: Matrix, topics: Longs) -> Singles:
    inputs, start = np.empty((len(columns), np.diff(matrix.offsets)[topics].sum()), np.float32), 0
    for piece in map_inputs(
        lambda piece: piece, normalisation, columns, matrix.values, matrix.offsets, topics
    ):
        inputs[:, start : start + piece.shape[1]] = piece
        start += piece.shape[1]
    return inputs


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(json.loads(json.dumps(content)), sort_keys=True).encode())


def load_model(path: PathLike) -> Model:
    """Read a saved model. The file is plain data, and loading it runs no code."""
    try:
        content = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"this is not a featmatrix model, or it is damaged ({error})", path) from None
    if not isinstance(content, dict) or content.get("format") != _KIND:
        raise InputError("this is not a featmatrix model", path)
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        cause = f"this model has format version {version}, and this release reads up to {VERSION}"
        raise InputError(f"{cause}: upgrade featmatrix", path)
    try:
        return _model_of(content)
    except (
        KeyError,
        TypeError,
        ValueError,
        IndexError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"this model is damaged: {shorten(cause, 160)}", path) from None


def _model_of(content: dict[str, Any]) -> Model:
    if "checksum" in content and content.pop("checksum") != _checksum(content):
        raise ValueError("its checksum does not match; if you edited it on purpose, delete the checksum line")
    features = content["features"]
    texts = [content["name"], content["learner"], *features]
    if not (isinstance(features, list) and features and all(isinstance(text, str) for text in texts)):
        raise ValueError("its name, learner and features must be text")
    model = Model(
        content["name"],
        content["learner"],
        features,
        [int(number) for number, _ in zip(content["numbers"], features, strict=True)],
        normalisation_from(content["normalisation"]),
        form_from(content["function"], len(features)),
        {name: float(share) for name, share in content["importances"].items()},
        dict(content["recipe"]),
    )
    # Settings of the wrong type show now, and not in the middle of a job.
    if not np.isfinite(
        model.score(features, np.arange(2.0 * len(features)).reshape(2, -1), np.array([0, 2]))
    ).all():
        raise ValueError("its scores are not numbers")
    return model
