"""`fuse`: one run from several."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from featmatrix.errors import InputError, notice
from featmatrix.formats.files import PathLike, assume_encoding
from featmatrix.formats.ids import match_topics, respell_docnos
from featmatrix.formats.run_sources import read_run
from featmatrix.formats.runs import Run
from featmatrix.formats.tables import Source
from featmatrix.pipeline.named_runs import label_of, name_runs, topics_named
from featmatrix.pipeline.run_files import save_run
from featmatrix.retrieval.fusion import FUSIONS, fuse_runs

if TYPE_CHECKING:
    import pandas as pd


def fused_run(
    sources: dict[str, Source],
    method: str,
    weights: Sequence[float] | None,
    depth: int | None,
    name: str | None,
) -> Run:
    """The fusion of named runs, with the first one's spelling of ids."""
    FUSIONS.bind(method)
    if depth is not None and depth < 1:
        raise InputError("the depth must be at least 1")
    runs: list[Run] = []
    topics: dict[str, None] = {}
    for key, source in sources.items():
        run = replace(read_run(source), name=key)
        if topics and run.topics:
            before = label_of(runs[0].name, sources[runs[0].name])
            spelling = match_topics(run.topics, list(topics), label_of(key, source), before, suspect_from=20)
            docnos = respell_docnos(run.docnos, runs[0].docnos)
            run = replace(run, topics=[spelling.get(topic, topic) for topic in run.topics], docnos=docnos)
        topics |= dict.fromkeys(run.topics)
        runs.append(run)
    if not topics:
        raise InputError("these runs hold no document")
    for run in runs:
        if lacking := sorted(topics.keys() - set(run.topics)):
            notice(
                f"{label_of(run.name, sources[run.name])} lacks {topics_named(lacking)}, fused without it."
            )
    fused = fuse_runs(runs, method, weights)
    return replace(fused if depth is None else fused.top(depth), name=name or fused.name)


def fuse(
    runs: Source,
    method: str = "rrf",
    *,
    weights: Sequence[float] | None = None,
    depth: int | None = None,
    name: str | None = None,
    run: PathLike | None = None,
    encoding: str | None = None,
) -> "pd.DataFrame":
    """Fuse a list of runs, or a dict of named ones, into a frame of `qid`, `docno`, `score` and `rank`.

    `method` is `rrf`, `rbc`, `combsum` or `combmnz`, with parameters as in `rbc(phi=0.6)`. There is one of
    the `weights` for each run. `depth` cuts each fused list, and `run` names a TREC run file to write.
    """
    sources = name_runs(runs)
    with assume_encoding(encoding):
        fused = fused_run(sources, method, weights, depth, name)
    if run is not None:
        save_run(fused, run, sources.values())
    return fused.to_frame()
