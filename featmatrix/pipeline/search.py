"""`search`: a scorer's top documents as a run."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

import numpy as np

from featmatrix.features.columns import files_in
from featmatrix.formats.files import PathLike, assume_encoding
from featmatrix.formats.output import file_name, locked, staged
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.runs import Run, joined_runs, write_run
from featmatrix.pipeline.adjust import with_adjustment
from featmatrix.pipeline.collection import Index, index_for
from featmatrix.pipeline.inputs import Inputs
from featmatrix.pipeline.machines import workers_for
from featmatrix.pipeline.run_files import empty_topics, put_qrels_beside, run_file, say_empty
from featmatrix.pipeline.settings import DEPTH, SearchSettings, Source, check, listed
from featmatrix.retrieval.engine import Searcher, batches_of, in_batches
from featmatrix.retrieval.models import scorer_of
from featmatrix.spec import Spec, parse
from featmatrix.workers import Workers

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

_ROWS_A_BATCH = 4_000_000
_TOPICS_A_BATCH = 512


def _aliased(spec: Spec, aliases: str) -> Spec:
    if spec.name == "indri":
        return spec.with_params(aliases=aliases)
    base = dict(spec.params).get("base")
    return spec.with_params(base=_aliased(parse(base), aliases)) if base else spec


def complete_spec(spec: Spec, settings: Mapping[str, Any]) -> Spec:
    """The scorer with the flags for aliases, priors and filters written into it."""
    aliases = "+".join(listed(settings.get("field_alias"))).replace("=", ":").replace(",", "+")
    return with_adjustment(_aliased(spec, aliases) if aliases else spec, settings)


def run_of(searcher: Searcher, spec: Spec, topics: dict[str, str], depth: int, name: str) -> Run:
    offsets, documents, scores = searcher.best(
        scorer_of(spec).queries(searcher, list(topics.values())), depth
    )
    return Run(list(topics), offsets, searcher.index.docnos(documents), scores, name)


def run_text(run: Run) -> bytes:
    text = io.BytesIO()
    write_run(run, text)
    return text.getvalue()


@dataclass(frozen=True)
class Searching:
    """What `search` and `sweep` have, once their inputs are read."""

    index: Index
    topics: dict[str, str]
    qrels: Qrels | None
    depth: int
    workers: Workers
    files: list[PathLike]

    @property
    def judgments(self) -> Qrels | None:
        """Of these topics alone."""
        return self.qrels and self.qrels.select(
            list(filter(set(self.qrels.topics).__contains__, self.topics))
        )

    def in_batches(self, task: Callable[[Searcher, dict[str, str]], T], runs: int = 1) -> Iterator[T]:
        items = list(self.topics.items())
        most = min(_TOPICS_A_BATCH, max(_ROWS_A_BATCH // (runs * min(self.depth, self.index.size)), 1))
        batches = [
            dict(items[own]) for own in batches_of(self.index, np.ones(len(items)), most, self.workers.jobs)
        ]
        return in_batches(task, self.index, batches, self.workers, "Searching")


@contextmanager
def searching(
    given: Inputs,
    specs: list[Spec],
    output: PathLike | None,
    settings: SearchSettings,
    wants_qrels: bool = False,
) -> Iterator[Searching]:
    check(settings, SearchSettings)
    scorers = [scorer_of(spec) for spec in specs]
    with assume_encoding(settings.get("encoding")), ExitStack() as stack:
        inputs = given.completed(settings.get("dataset"), wants_qrels or given.qrels is not None)
        topics, qrels = inputs.read(settings)
        inputs.check_topics(topics, scorers[0])
        files = [*inputs.files, *files_in(specs)]
        if output is not None:
            stack.enter_context(locked(output))
        index = index_for(inputs.collection, output, files, settings)
        workers = stack.enter_context(workers_for(settings))
        yield Searching(index, topics, qrels, settings.get("depth") or DEPTH, workers, [*files, *index.files])


def _chosen(settings: SearchSettings) -> tuple[Spec, str]:
    base = parse(settings.get("scorer") or "bm25")
    spec = complete_spec(base, settings)
    return spec, file_name(str(base)) + ("" if spec.name == base.name else ".adjusted")


def _piece(
    spec: Spec, depth: int, name: str, keep: bool, write: bool, searcher: Searcher, topics: dict[str, str]
) -> tuple[Run | None, bytes, list[str]]:
    run = run_of(searcher, spec, topics, depth, name)
    return run if keep else None, run_text(run) if write else b"", empty_topics(run)


def search_run(
    given: Inputs, path: PathLike | None, output: PathLike | None, settings: SearchSettings, keep: bool
) -> tuple[Run | None, PathLike | None]:
    """Write the run to `path`, or else under `output`. Returns it if asked to `keep` it, and where it went."""
    spec, name = _chosen(settings)
    is_in_output = path is None and output is not None
    if is_in_output:
        path = Path(str(output), "runs", f"{name}.run")
    with (
        searching(given, [spec], output, settings) as job,
        staged(job.files, durable=False) as staging,
        ExitStack() as stack,
    ):
        file = None if path is None else stack.enter_context(run_file(staging, path))
        if path and is_in_output:
            put_qrels_beside(staging, path, job.judgments)
        pieces, empty = [], []
        for piece, text, lacking in job.in_batches(
            partial(_piece, spec, job.depth, name, keep, file is not None)
        ):
            if file:
                file.write(text)
            pieces += [piece] if piece else []
            empty += lacking
    say_empty(empty)
    return joined_runs(pieces) if keep else None, path


def search(
    collection: Source = None,
    topics: Source = None,
    qrels: Source = None,
    *,
    run: PathLike | None = None,
    output: PathLike | None = None,
    **settings: Unpack[SearchSettings],
) -> "pd.DataFrame":
    """Each topic's exact top `depth` documents, as `qid`, `docno`, `score` and `rank`.

    With `qrels`, topic ids are spelled as there. With `run`, the run is written to that file too.
    With `output`, the index is cached there.
    """
    found, _ = search_run(Inputs(collection, topics, qrels), run, output, settings, keep=True)
    assert found is not None
    return found.to_frame()


def shown_queries(given: Inputs, output: PathLike | None, settings: SearchSettings) -> dict[str, str]:
    """The query that the scorer makes of each topic."""
    spec, _ = _chosen(settings)
    with searching(given, [spec], output, settings) as job:
        searcher = Searcher(job.index, job.workers)
        return {qid: scorer_of(spec).show(searcher, text) for qid, text in job.topics.items()}


def top_documents(
    collection: Source, query: str, output: PathLike | None, settings: SearchSettings
) -> list[tuple[str, float, str]]:
    """The docno, score and title (or opening words) of the best documents for one query."""
    spec, name = _chosen(settings)
    with searching(Inputs(collection, {"1": query}, None), [spec], output, settings) as job:
        run = run_of(Searcher(job.index, job.workers), spec, job.topics, settings.get("depth") or 10, name)
        texts = job.index.documents(run.docnos.to_pylist())
    titles = [fields.get("title") or fields.get("body", "") for fields in texts.values()]
    return list(zip(texts, run.scores.tolist(), titles, strict=True))
