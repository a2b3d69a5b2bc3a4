"""`build`: a collection, topics and qrels into a feature matrix."""

import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np
import pyarrow as pa

from featmatrix import __version__
from featmatrix.arrays import Bools, Floats, Longs, joined_offsets, offsets_of
from featmatrix.errors import InputError, count, notice, some
from featmatrix.features import columns, custom
from featmatrix.formats.columns import strings
from featmatrix.formats.files import PathLike, assume_encoding, fingerprint
from featmatrix.formats.matrix import FILE_NAME, Matrix, matrix_writer
from featmatrix.formats.output import locked, staged
from featmatrix.formats.qrels import Qrels
from featmatrix.index.segment import TEXT
from featmatrix.pipeline.candidates import JUDGED, Candidates, Judgments, choose, is_scorer
from featmatrix.pipeline.collection import Index, index_for, paths_in
from featmatrix.pipeline.inputs import Inputs
from featmatrix.pipeline.machines import workers_for
from featmatrix.pipeline.settings import DEPTH, BuildSettings, Source, check, listed
from featmatrix.retrieval.engine import Searcher, batches_of, in_batches
from featmatrix.retrieval.models import SCORERS, scorer_of
from featmatrix.spec import Entry, Spec, parse, parse_list
from featmatrix.workers import Workers

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_FEATURES = "rich"
_TERMS_A_BATCH = 5_000_000
_TERMS_A_ROW = 60
"""A row's values take about the memory of this many of its document's terms."""


class Piece(NamedTuple):
    """The rows of some consecutive topics."""

    topics: list[str]
    offsets: Longs
    docnos: pa.Array
    values: Floats
    labels: Longs
    judged: Bools


def _rows(
    specs: list[Spec],
    fallback_rank: int | None,
    own_features: list[Entry[Floats]],
    cache: Path | None,
    searcher: Searcher,
    batch: tuple[dict[str, str], Candidates],
) -> tuple[Longs, Longs, Floats]:
    custom.adopt(own_features)
    pairs = batch[1].pairs(searcher, batch[0])
    pairs.cache = cache
    return pairs.offsets, pairs.documents, columns.compute(pairs, specs, fallback_rank)


@dataclass(frozen=True)
class Extraction:
    """A matrix that is yet to be computed."""

    index: Index
    topics: dict[str, str]
    candidates: Candidates
    judgments: Judgments | None
    specs: list[Spec]
    fallback_rank: int | None
    output: PathLike | None = None

    @property
    def qrels(self) -> Qrels:
        return (
            self.judgments.qrels
            if self.judgments
            else Qrels([], offsets_of([]), strings([]), np.zeros(0, np.int64))
        )

    def pieces(self, workers: Workers) -> Iterator[Piece]:
        index, items = self.index, list(self.topics.items())
        columns.check(self.specs, index, list(self.topics))
        costs = (
            self.candidates.sizes(index, len(items)) * max(index.total(TEXT) / index.size, _TERMS_A_ROW) + 1
        )
        numbers = [
            np.arange(len(items))[own] for own in batches_of(index, costs, _TERMS_A_BATCH, workers.jobs)
        ]
        batches = [(dict(items[own[0] : own[-1] + 1]), self.candidates.select(own)) for own in numbers]
        cache = None if self.output is None else Path(self.output).resolve() / "cache"
        task = partial(_rows, self.specs, self.fallback_rank, custom.entries_in(self.specs), cache)
        empty = []
        for own, batch, (offsets, documents, values) in zip(
            numbers, batches, in_batches(task, index, batches, workers, "Computing features"), strict=True
        ):
            docnos, labels, judged = (
                index.docnos(documents),
                np.zeros(len(documents), np.int64),
                np.zeros(len(documents), bool),
            )
            if self.judgments:
                docnos, labels, judged = self.judgments.join(own, offsets, documents, docnos)
            empty += [qid for qid, size in zip(batch[0], np.diff(offsets), strict=True) if not size]
            yield Piece(list(batch[0]), offsets, docnos, values, labels, judged)
        if len(empty) == len(items):
            raise InputError(
                f"no topic has any candidate from {self.candidates.name}: do the topics belong to this collection?"
            )
        if empty:
            notice(f"No candidates for {count(len(empty), 'topic')} ({some(empty)}): each counts as 0.")

    def recipe(self, files: list[PathLike]) -> dict[str, Any]:
        index = self.index
        name = ", ".join(index.collection.sources) if index.is_from_files else "the documents"
        is_command = Path(sys.argv[0]).name in ("featmatrix", "__main__.py")
        return {
            "candidates": self.candidates.name,
            "depth": self.candidates.depth,
            "fallback_rank": self.fallback_rank,
            "analysis": index.analyzer.settings(),
            "collection": index.described(),
            "fields": index.fields,
            "inputs": {name: index.fingerprint} | {str(path): fingerprint(path) for path in files},
            "command": shlex.join(["featmatrix", *sys.argv[1:]]) if is_command else "",
            "folder": str(Path.cwd()),
            "version": __version__,
        }

    def matrix(self, pieces: list[Piece], recipe: dict[str, Any]) -> Matrix:
        topics, offsets, docnos, values, labels, judged = zip(*pieces, strict=True)
        return Matrix(
            [qid for own in topics for qid in own],
            joined_offsets(offsets),
            pa.concat_arrays(docnos),
            [str(spec) for spec in self.specs],
            np.concatenate(values),
            np.concatenate(labels),
            np.concatenate(judged),
            self.qrels,
            self.topics,
            recipe,
        )


def checked_specs(
    specs: list[Spec], candidates: Source, inputs: Inputs, topics: Mapping[str, str]
) -> list[str]:
    """Refuse a wrong name or query before any indexing. Returns the files that the specs read."""
    every = [*specs, parse(candidates)] if is_scorer(candidates) else specs
    files = columns.files_in(every)
    for spec in every:
        if spec.name in SCORERS:
            inputs.check_topics(topics, scorer_of(spec))
    return files + [str(path) for path in paths_in(candidates) if Path(path).is_file()]


def _judged_topics(topics: dict[str, str], qrels: Qrels) -> dict[str, str]:
    judged = set(qrels.topics)
    if unjudged := [qid for qid in topics if qid not in judged]:
        notice(f"Left out {count(len(unjudged), 'topic')} with no judgments: {some(unjudged)}")
    if others := [qid for qid in qrels.topics if qid not in topics]:
        notice(
            f"Left out the judgments of {count(len(others), 'topic')} that the topic set lacks: {some(others)}"
        )
    return {qid: text for qid, text in topics.items() if qid in judged}


def _summary(extraction: Extraction, rows: int, relevant: int) -> list[str]:
    index, labels, candidates = extraction.index, extraction.qrels.labels, extraction.candidates
    chosen = (
        "the judged pairs"
        if candidates.name == JUDGED
        else f"the top {candidates.depth:,} of {candidates.name}"
    )
    judged = f"{count(len(labels), 'judged pair')}, {int((labels > 0).sum()):,} relevant"
    return [
        index.summary,
        f"Topics     {len(extraction.topics):,}, with {judged}",
        f"Matrix     {count(rows, 'row')} ({chosen}; {relevant:,} relevant) and {count(len(extraction.specs), 'feature')}",
    ]


def build_matrix(
    given: Inputs, output: PathLike | None, settings: BuildSettings, keep: bool
) -> tuple[Matrix | None, list[str]]:
    """Write the matrix under `output`, if there is one. Returns it if asked to `keep` it, and a summary."""
    check(settings, BuildSettings)
    with assume_encoding(settings.get("encoding")), ExitStack() as stack:
        inputs = given.completed(settings.get("dataset"), wants_qrels=True)
        topics, qrels = inputs.read(settings)
        if qrels is None:
            raise InputError("judgments are needed to build a matrix: give --qrels")
        topics = _judged_topics(topics, qrels)
        wanted = parse_list(map(custom.name_of, listed(settings.get("features")) or [DEFAULT_FEATURES]))
        files = [*inputs.files, *checked_specs(wanted, settings.get("candidates"), inputs, topics)]
        if output is not None:
            stack.enter_context(locked(output))
        index = index_for(inputs.collection, output, files, settings)
        selection = columns.select(wanted, index)
        judgments = Judgments.of(qrels.select(list(topics)), index, inputs.qrels_name)
        candidates = choose(
            settings.get("candidates"), settings.get("depth") or DEPTH, list(topics), index, judgments
        )
        if candidates.name == JUDGED and settings.get("depth"):
            notice("--depth does not cut the judged pairs. With --candidates bm25 it cuts BM25's ranking.")
        extraction = Extraction(
            index, topics, candidates, judgments, selection.specs, settings.get("fallback_rank"), output
        )
        recipe = extraction.recipe(files) | {"directions": selection.directions, "sets": selection.sets}
        writer = None
        if output is not None:
            staging = stack.enter_context(staged([*files, *index.files]))
            file = stack.enter_context(staging.open(Path(output) / FILE_NAME))
            writer = stack.enter_context(
                matrix_writer(file, selection.names, list(topics), judgments.qrels, topics, recipe)
            )
        kept, rows, relevant = [], 0, 0
        for piece in extraction.pieces(stack.enter_context(workers_for(settings))):
            rows, relevant = rows + len(piece.labels), relevant + int((piece.labels > 0).sum())
            if writer:
                writer.write(*piece)
            if keep:
                kept.append(piece)
    return extraction.matrix(kept, recipe) if keep else None, _summary(extraction, rows, relevant)


def build(
    collection: Source = None,
    topics: Source = None,
    qrels: Source = None,
    *,
    output: PathLike | None = None,
    **settings: Unpack[BuildSettings],
) -> "pd.DataFrame":
    """The feature matrix: `qid`, `docno`, a column for each feature, `label` and `judged`.

    The sources are paths, frames or iterables of dicts; with none, the bundled sample is used. The settings
    are the command's flags. With `output`, `matrix.parquet` is written there and the index is cached.
    """
    matrix, _ = build_matrix(Inputs(collection, topics, qrels), output, settings, keep=True)
    assert matrix is not None
    return matrix.to_frame()
