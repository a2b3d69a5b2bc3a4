"""`report`: one page on the last training, or on any runs."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from featmatrix import sample
from featmatrix.errors import InputError, count, notice
from featmatrix.evaluation.comparison import Settings, compare_runs
from featmatrix.evaluation.names import DEFAULT_MEASURES
from featmatrix.formats.files import PathLike, assume_encoding, fingerprint
from featmatrix.formats.ids import match_topics
from featmatrix.formats.matrix import FILE_NAME, Matrix
from featmatrix.formats.matrix_sources import read_matrix
from featmatrix.formats.output import locked, staged
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.run_sources import read_run
from featmatrix.formats.runs import Run
from featmatrix.formats.tables import Source, is_path
from featmatrix.learning import Model, load_model
from featmatrix.pipeline.collection import paths_in
from featmatrix.pipeline.compare import shared_topics, with_baseline
from featmatrix.pipeline.named_runs import name_runs
from featmatrix.pipeline.page_sources import TextSources, default_qrels, read_runs, training_in
from featmatrix.pipeline.provenance import provenance
from featmatrix.pipeline.settings import PageSettings, check, listed
from featmatrix.pipeline.train import run_training
from featmatrix.pipeline.training_data import read_data
from featmatrix.pipeline.training_record import last_training
from featmatrix.pipeline.training_settings import TrainSettings
from featmatrix.report.pages.findings import Explanation, Findings, Part
from featmatrix.report.pages.report import report_page

PAGE_NAME = "report.html"

_KINDS = {"cv": "cross-validated", "test": "test", "valid": "validation", "train": "training", "": ""}
"""The parts of a training, in the order in which they are shown."""
_FOLDS_NOTE = "They come from the saved model, trained on all topics; the ranks come from the folds' models."


@dataclass(frozen=True)
class _Subject:
    """What is reported on."""

    parts: Mapping[str, tuple[list[str], dict[str, Run]]]
    qrels: Qrels
    baseline: str
    measures: Iterable[object]
    files: list[PathLike]
    matrix: Matrix | None = None
    models: Mapping[str, Model] = field(default_factory=dict)
    training: Mapping[str, Any] = field(default_factory=dict)
    """Its `command` and its `settings`."""


def report(
    qrels: Source = None,
    runs: Source = None,
    *,
    output: PathLike,
    matrix: Source = None,
    collection: Source = None,
    topics: Source = None,
    measures: str | Iterable[object] | None = None,
    baseline: Source = None,
    test: str = "t",
    text: bool = True,
    page: PathLike | None = None,
    command: str | None = None,
    **settings: Unpack[PageSettings],
) -> Path:
    """Write `report.html` under `output`, and return its path.

    It is on `runs` if there are any; else on the last training in `output`, or on the default learner if
    that training was not on `matrix`. Without `runs`, `qrels` join the matrix's own. `text=False` leaves out
    documents' titles, URLs and snippets. `command` is shown as the way to get the page again.
    """
    check(settings, PageSettings)
    testing = Settings(test)
    with assume_encoding(settings.get("encoding")), locked(output) as folder:
        if runs is not None:
            subject = _of_runs(qrels, runs, baseline, matrix, folder)
        else:
            subject = _of_training(folder) if _was_trained(matrix, folder) else _of_matrix(matrix)
            subject = replace(
                subject,
                qrels=subject.qrels
                if qrels is None
                else read_qrels([subject.qrels, *(paths_in(qrels) or [qrels])]),
                baseline=subject.baseline if baseline is None else str(baseline),
                files=[*subject.files, *paths_in(qrels)],
            )
        asked = measures or subject.measures
        parts = [
            Part(kind, own, compare_runs(subject.qrels, own, ids, asked, subject.baseline, testing))
            for name, kind in _KINDS.items()
            if name in subject.parts
            for ids, own in [subject.parts[name]]
        ]
        sources = TextSources(collection, topics, folder, settings, subject.matrix).completed(subject.qrels)
        rows = _restricted(subject.matrix, {topic for part in parts for topic in part.comparison.topics})
        recipe = {} if subject.matrix is None else subject.matrix.recipe
        findings = Findings(
            parts,
            subject.qrels,
            provenance(
                recipe, subject.training, subject.models, [*subject.files, *paths_in(topics)], command
            ),
            _remarks(subject, rows, parts),
            sources.queries(subject.qrels.topics),
            sources.texts(subject.files) if text else None,
            rows,
            {
                name: Explanation(model.importances, model.features, partial(model.contributions, rows))
                for name, model in subject.models.items()
                if rows is not None
            },
            _FOLDS_NOTE * ("cv" in subject.parts),
        )
        path = Path(page or folder / PAGE_NAME)
        with staged([*subject.files, *sources.files, folder / FILE_NAME]) as staging:
            staging.write(path, report_page(findings))
    return path


def _was_trained(matrix: Source, folder: Path) -> bool:
    if matrix is None:
        return True
    record = last_training(folder) if paths_in(matrix) else None
    return record is not None and set(record["matrices"].values()) == set(map(fingerprint, paths_in(matrix)))


def _joined(matrices: Sequence[Source]) -> Matrix:
    return read_matrix(matrices[0]) if len(matrices) == 1 else read_data(list(matrices), {}, None, 0)[0]


def _of_training(folder: Path) -> _Subject:
    record = training_in(folder)
    matrices = [record["matrix"]] if len(record["matrices"]) == 1 else list(record["matrices"])
    paths = [folder / path for part in record["parts"].values() for path in part.values()]
    with ThreadPoolExecutor(1) as beside:
        reading = beside.map(read_run, paths)
        matrix = _joined(matrices) if matrices else None
        runs = dict(zip(paths, reading, strict=True))
    judged = [(folder / part[record["baseline"]]).with_suffix(".qrels") for part in record["parts"].values()]
    qrels = read_qrels(judged)
    # The files are only part of the training data if a frame was given beside them.
    if matrix is not None and not matrix.qrels.select(qrels.topics).docnos.equals(qrels.docnos):
        matrix = None
    parts = {
        name: (read_qrels(own).topics, {run: runs[folder / path] for run, path in part.items()})
        for own, (name, part) in zip(judged, record["parts"].items(), strict=True)
    }
    models = [load_model(folder / path) for path in record["models"]]
    files = [*matrices, *(folder / path for path in record["models"]), *paths]
    by_name = {model.name: model for model in models}
    return _Subject(
        parts,
        qrels,
        record["baseline"],
        listed(record["settings"]["measure"]),
        files,
        matrix,
        by_name,
        record,
    )


def _of_matrix(source: Source) -> _Subject:
    notice("Nothing here was trained on this matrix, so the report is on the default learner and split.")
    training = run_training(settings := TrainSettings(matrix=source))
    parts = {name: (part.topics, part.runs) for name, part in training.parts.items()}
    matrix, record = training.matrix, {"settings": settings.to_json()}
    return _Subject(
        parts,
        matrix.qrels,
        training.baseline,
        settings.measure,
        paths_in(source),
        matrix,
        training.models,
        record,
    )


def _of_runs(qrels: Source, runs: Source, baseline: Source, rows: Source, folder: Path) -> _Subject:
    sources, baseline_name = with_baseline(name_runs(runs), baseline)
    matrix = None if rows is None else _joined(paths_in(rows) or [rows])
    judgments = (
        read_qrels(qrels)
        if qrels is not None
        else default_qrels(sources, folder)
        if matrix is None
        else matrix.qrels
    )
    if judgments is None:
        raise InputError("judgments are needed: name the qrels before the runs")
    loaded = read_runs(sources, judgments, qrels)
    topics = shared_topics(judgments, loaded, sources)
    if matrix is not None:
        spelling = match_topics(matrix.topics, topics, "the matrix", "the runs")
        matrix = replace(matrix, topics=[spelling.get(topic, topic) for topic in matrix.topics])
    files = [*paths_in(qrels), *filter(is_path, sources.values()), *paths_in(rows)]
    return _Subject({"": (topics, loaded)}, judgments, baseline_name, DEFAULT_MEASURES, files, matrix)


def _restricted(matrix: Matrix | None, topics: set[str]) -> Matrix | None:
    return None if matrix is None else matrix.select([topic for topic in matrix.topics if topic in topics])


def _remarks(subject: _Subject, matrix: Matrix | None, parts: Sequence[Part]) -> list[str]:
    remarks = [] if matrix is None else [_candidates(matrix)]
    if matrix is not None and fingerprint(sample.QRELS) in matrix.recipe.get("inputs", {}).values():
        remarks.append(
            "This is the bundled sample. It is fictional and model-labelled, so its figures prove nothing."
        )
    if parts[0].is_seen:
        remarks.append("No topic was held out for a test, so these figures flatter the model.")
    if subject.training and subject.baseline == "best_feature":
        remarks.append("best_feature is the column that ranks best alone on the training topics.")
    for name, run in parts[0].runs.items():
        if empty := int((np.diff(run.select(parts[0].comparison.topics).offsets) == 0).sum()):
            remarks.append(f"{name} has nothing for {count(empty, 'topic')}, counted as 0.")
    return remarks


def _candidates(matrix: Matrix) -> str:
    source = matrix.candidates
    size = f"{count(len(matrix), 'row')} with {count(len(matrix.names), 'feature')}"
    if source == "judged":
        return f"The candidates are judged documents only ({size}): figures run far above a full ranking's."
    relevant = int((matrix.qrels.labels > 0).sum())
    share = (
        f" They include {(matrix.labels > 0).sum() / relevant:.1%} of the relevant documents."
        if relevant
        else ""
    )
    chosen = (
        f"the top {matrix.recipe['depth']:,} of {source} for each topic" if source else "the matrix's own"
    )
    return f"The candidates are {chosen} ({size}).{share}"
