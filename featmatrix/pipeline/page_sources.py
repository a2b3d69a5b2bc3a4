"""What `report` and `judge` share: their runs and qrels, and where topics' and documents' text is found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from featmatrix import sample
from featmatrix.errors import InputError, notice
from featmatrix.formats.files import PathLike, plain_name, read_blocks
from featmatrix.formats.ids import match_ids, match_topics
from featmatrix.formats.matrix import FILE_NAME, Matrix
from featmatrix.formats.matrix_sources import read_matrix
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.run_sources import read_run
from featmatrix.formats.runs import Run
from featmatrix.formats.tables import Source, is_path, source_name
from featmatrix.formats.topics import read_topics
from featmatrix.pipeline.collection import index_for, index_of, paths_in
from featmatrix.pipeline.inputs import Inputs
from featmatrix.pipeline.named_runs import label_of, qrels_label, spelled_as
from featmatrix.pipeline.training_record import last_training
from featmatrix.report.pages.snippets import Texts


def split_arguments(files: Sequence[str], more_qrels: Sequence[PathLike]) -> tuple[Source, Source]:
    """`[QRELS] RUN…` and `--qrels` as qrels and runs, each None if there are none."""
    first_run = 1 if files and not _is_run(files[0]) else 0
    return [*files[:first_run], *more_qrels] or None, list(files[first_run:]) or None


def _is_run(path: str) -> bool:
    if Path(path).is_dir() or plain_name(path).endswith(".run"):
        return True
    if not Path(path).is_file():
        return False
    lines = next(read_blocks(path, 1 << 12), b"").splitlines()
    return any(len(words) >= 6 and words[1] == b"Q0" for words in map(bytes.split, lines))


def training_in(output: PathLike) -> dict[str, Any]:
    record = last_training(output)
    if record is None:
        raise InputError(
            "there is no training of the present matrix here: run `featmatrix train`, or name runs or a --matrix",
            output,
        )
    return record


def read_runs(sources: Mapping[str, Source], qrels: Qrels | None, qrels_source: Source) -> dict[str, Run]:
    runs = {name: read_run(source) for name, source in sources.items()}
    if qrels is None:
        return runs
    label = qrels_label(qrels_source)
    return {name: spelled_as(qrels, run, label_of(name, sources[name]), label) for name, run in runs.items()}


def last_build(output: PathLike) -> Matrix | None:
    """The output folder's matrix, without its features."""
    path = Path(output) / FILE_NAME
    return read_matrix(path, []) if path.is_file() else None


def default_qrels(sources: Mapping[str, Source], output: PathLike) -> Qrels | None:
    """The last build's judgments, for runs that lie in its output folder."""
    folder = Path(output).resolve()
    is_ours = all(is_path(one) and Path(one).resolve().is_relative_to(folder) for one in sources.values())
    if not is_ours or (matrix := last_build(output)) is None:
        return None
    notice(f"Using the judgments of the last build, from {Path(output) / FILE_NAME}.")
    return matrix.qrels


def _is_same_task(ours: Qrels, theirs: Qrels) -> bool:
    """Whether ours hold all their judgments of the shared topics. Ids alone are alike in many collections."""
    shared = theirs.select(list(match_ids(theirs.topics, ours.topics)))
    labels, listed = ours.labels_for(shared.topics, shared.offsets, shared.docnos)
    return len(labels) > 0 and bool((listed & (labels == shared.labels) | (shared.labels < 0)).all())


@dataclass(frozen=True)
class TextSources:
    """The collection and the topics as given, and the matrix whose own they are if they were not."""

    collection: Source
    topics: Source
    output: PathLike
    settings: Mapping[str, Any] = field(default_factory=dict)
    matrix: Matrix | None = None

    def completed(self, qrels: Qrels | None) -> "TextSources":
        """With a data set's or BEIR's files; or with the last build or the sample, if these qrels fit."""
        if self.collection is not None or self.settings.get("dataset"):
            offered = Inputs(self.collection, self.topics, None).completed(
                self.settings.get("dataset"), False
            )
            self = replace(self, collection=offered.collection, topics=offered.topics)
        if self.matrix is not None or qrels is None or not (self.collection is None or self.topics is None):
            return self
        if (matrix := last_build(self.output)) is not None and _is_same_task(qrels, matrix.qrels):
            return replace(self, matrix=matrix)
        if self.collection is None and _is_same_task(qrels, read_qrels(sample.QRELS)):
            return replace(
                self,
                collection=sample.COLLECTION,
                topics=sample.TOPICS if self.topics is None else self.topics,
            )
        return self

    @property
    def files(self) -> list[PathLike]:
        return [*paths_in(self.collection), *paths_in(self.topics)]

    def queries(self, ids: Sequence[str], fields: Source = None) -> dict[str, str]:
        """The text of those of these topics that have any."""
        if self.topics is None:
            texts = self.matrix.queries if self.matrix is not None else {}
            spelling = match_ids(list(texts), ids)
        else:
            numbering: Any = self.settings.get("topic_ids") or "file"
            texts = read_topics(self.topics, fields or self.settings.get("topic_field"), numbering)
            spelling = match_topics(
                list(texts), ids, source_name(self.topics, "the topics"), "the evaluation"
            )
        return {ours: texts[theirs] for theirs, ours in spelling.items()}

    def texts(self, others: Sequence[PathLike]) -> Texts | None:
        """`others` are files that may lie in the collection's folder, and are not documents."""
        if self.collection is not None:
            index = index_for(self.collection, self.output, [*others, *paths_in(self.topics)], self.settings)
            return Texts(index.documents, index.analyzer.terms)
        if self.matrix is None or not self.matrix.recipe.get("collection", {}).get("sources"):
            return None
        try:
            index = index_of(self.matrix.recipe, self.output)
            if index.fingerprint not in self.matrix.recipe["inputs"].values():
                raise InputError("the collection has changed since the matrix was built")
        except InputError as error:
            notice(f"Documents' text is left out: {error}. To show it, give --collection.")
            return None
        return Texts(index.documents, index.analyzer.terms)
