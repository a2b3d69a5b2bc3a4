"""`judge`: a page on which to judge what is unjudged at the top of some runs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from featmatrix.arrays import group_of
from featmatrix.errors import InputError, count, notice
from featmatrix.formats.files import PathLike, assume_encoding
from featmatrix.formats.ids import match_ids, natural_order
from featmatrix.formats.output import locked, staged
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.runs import Run
from featmatrix.formats.tables import Source
from featmatrix.pipeline.collection import paths_in
from featmatrix.pipeline.named_runs import name_runs
from featmatrix.pipeline.page_sources import TextSources, default_qrels, read_runs, training_in
from featmatrix.pipeline.settings import PageSettings, check
from featmatrix.report.pages.judging import judging_page

PAGE_NAME = "judge.html"
MAX_POOL = 20_000
MAX_TOPIC_POOL = 2_000
DEFAULT_MAX_GRADE = 3


class Pooled(NamedTuple):
    page: Path | None
    """None if everything was judged already."""
    docnos: dict[str, list[str]]


def pool_of(runs: Iterable[Run], qrels: Qrels | None, k: int) -> dict[str, list[str]]:
    """By topic, the unjudged documents in any run's top k. A negative label is no judgment."""
    pool: dict[str, set[str]] = {}
    for whole in runs:
        run = whole.top(k)
        is_open = np.ones(len(run.docnos), bool)
        if qrels is not None:
            labels, listed = qrels.labels_for(run.topics, run.offsets, run.docnos)
            is_open = ~listed | (labels < 0)
        spelling, docnos = match_ids(run.topics, list(pool)), run.docnos.to_pylist()
        for row, number in zip(np.flatnonzero(is_open), group_of(run.offsets)[is_open], strict=True):
            pool.setdefault(spelling.get(run.topics[number], run.topics[number]), set()).add(docnos[row])
    return {topic: sorted(pool[topic]) for topic in sorted(pool, key=natural_order)}


def judge(
    qrels: Source = None,
    runs: Source = None,
    *,
    output: PathLike,
    k: int = 10,
    collection: Source = None,
    topics: Source = None,
    max_grade: int | None = None,
    seed: int = 0,
    page: PathLike | None = None,
    **settings: Unpack[PageSettings],
) -> Pooled:
    """Write `judge.html` under `output`, with the unjudged top `k` of the runs, or of the last training.

    `topics` limits the pool to its topics. Grades run up to `max_grade`, by default the qrels' highest.
    """
    check(settings, PageSettings)
    if k < 1 or not 1 <= (max_grade or 1) <= 9:
        raise InputError("k must be at least 1, and the highest grade from 1 to 9")
    with assume_encoding(settings.get("encoding")), locked(output) as folder:
        if runs is None:
            trained = [
                folder / path for part in training_in(folder)["parts"].values() for path in part.values()
            ]
        sources = name_runs(trained if runs is None else runs)
        given = [] if qrels is None else paths_in(qrels) or [qrels]
        built = default_qrels(sources, folder) if runs is None or not given else None
        every = given if built is None else [built, *given]
        judgments = read_qrels(every) if every else None
        if judgments is None:
            notice("No qrels were given, so every document counts as unjudged.")
        pool = pool_of(read_runs(sources, judgments, qrels).values(), judgments, k)
        if not pool:
            return Pooled(None, {})
        text = TextSources(collection, topics, folder, settings).completed(judgments)
        ids = list(dict.fromkeys([*(judgments.topics if judgments else ()), *pool]))
        queries = text.queries(ids)
        if topics is not None and not (pool := {topic: pool[topic] for topic in pool if topic in queries}):
            return Pooled(None, {})
        _check_size([len(docnos) for docnos in pool.values()])
        inputs = [*paths_in(qrels), *(path for source in sources.values() for path in paths_in(source))]
        texts = text.texts(inputs)
        if texts is None:
            notice("The page shows only docnos. For the documents' text, give --collection.")
        if lacking := pool.keys() - queries.keys():
            notice(f"The page has no text for {count(len(lacking), 'topic')}: give --topics.")
        highest = DEFAULT_MAX_GRADE if judgments is None else int(np.clip(judgments.labels.max(), 1, 9))
        content = judging_page(
            pool, queries, _guidance(text, ids, queries), texts, max_grade or highest, seed
        )
        path = Path(page or folder / PAGE_NAME)
        with staged([*inputs, *text.files]) as staging:
            staging.write(path, content)
    return Pooled(path, pool)


def _check_size(sizes: Sequence[int]) -> None:
    if sum(sizes) > MAX_POOL or max(sizes) > MAX_TOPIC_POOL:
        raise InputError(
            f"the pool has {sum(sizes):,} documents, up to {max(sizes):,} in a topic, and a page takes "
            f"{MAX_POOL:,} and {MAX_TOPIC_POOL:,}: lower -k, or give fewer --topics"
        )


def _guidance(text: TextSources, ids: Sequence[str], queries: dict[str, str]) -> dict[str, str]:
    """A topic's description and narrative, which say what counts as relevant, where its file has them."""
    parts = []
    for name in ("description", "narrative") if paths_in(text.topics) else ():
        with suppress(InputError):
            parts.append(text.queries(ids, name))
    return {
        topic: "\n".join(part[topic] for part in parts if part[topic] not in query)
        for topic, query in queries.items()
    }
