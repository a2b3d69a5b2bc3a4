"""`compare`: runs side by side on the same topics, with tests of significance."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from featmatrix.errors import InputError, notice, some, unknown
from featmatrix.evaluation.comparison import Comparison, Settings, compare_runs
from featmatrix.evaluation.names import DEFAULT_MEASURES
from featmatrix.formats.files import assume_encoding, plain_name
from featmatrix.formats.ids import match_ids, match_topics
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.run_sources import read_run
from featmatrix.formats.runs import Run
from featmatrix.formats.tables import Source, is_path, source_name
from featmatrix.pipeline.named_runs import label_of, name_runs, qrels_label, spelled_as, topics_named
from featmatrix.pipeline.training_record import matrix_behind
from featmatrix.report.comparison import per_topic_table, summary_table

if TYPE_CHECKING:
    import pandas as pd


def comparison_of(
    qrels: Source,
    runs: Source,
    measures: str | Iterable[object] = DEFAULT_MEASURES,
    baseline: Source = None,
    settings: Settings | None = None,
    *,
    complete: bool = False,
    rel: int = 1,
) -> Comparison:
    sources, baseline_name = with_baseline(name_runs(runs), baseline)
    origins = {matrix_behind(one): name for name, one in sources.items() if is_path(one)}
    origins.pop(None, None)
    if len(origins) > 1:
        notice(
            f"The runs {some(origins.values())} come from different matrices, whose candidates may differ."
        )
    judgments = read_qrels(qrels)
    loaded = {
        name: spelled_as(judgments, read_run(source), label_of(name, source), qrels_label(qrels))
        for name, source in sources.items()
    }
    topics = judgments.topics if complete else shared_topics(judgments, loaded, sources)
    for name, run in loaded.items():
        answered = {topic for topic, size in zip(run.topics, np.diff(run.offsets), strict=True) if size}
        if lacking := [topic for topic in topics if topic not in answered]:
            notice(f"{label_of(name, sources[name])} has nothing for {topics_named(lacking)}: counted as 0.")
    return compare_runs(judgments, loaded, topics, measures, baseline_name, settings, rel)


def with_baseline(sources: dict[str, Source], baseline: Source) -> tuple[dict[str, Source], str]:
    """The baseline's name, with the baseline added in front if it is not among the runs."""
    if baseline is None:
        return sources, next(iter(sources))
    if isinstance(baseline, str) and baseline in sources:
        return sources, baseline
    for name, source in sources.items():
        if source is baseline or (is_path(source) and is_path(baseline) and _is_same_file(source, baseline)):
            return sources, name
    if is_path(baseline) and not Path(baseline).is_file():
        by_file_name = [
            name for name, one in sources.items() if is_path(one) and Path(one).name == str(baseline)
        ]
        if len(by_file_name) != 1:
            raise unknown("baseline", str(baseline), sources)
        return sources, by_file_name[0]
    name = next(iter(name_runs(baseline))) if is_path(baseline) else "baseline"
    name = source_name(baseline, "the baseline") if name in sources else name
    return {name: baseline} | sources, name


def _is_same_file(one: Source, other: Source) -> bool:
    return Path(one).exists() and Path(other).exists() and Path(one).samefile(other)


def shared_topics(qrels: Qrels, runs: Mapping[str, Run], sources: Mapping[str, Source]) -> list[str]:
    """The judged topics that any run has, kept to those that each run with its own `.qrels` was made for.

    So a test run is not charged with the training topics of its baseline, nor spared a topic for which it
    retrieved nothing.
    """
    in_any: set[str] = set()
    allowed = set(qrels.topics)
    for name, run in runs.items():
        in_any.update(run.topics)
        beside = _qrels_beside(sources[name])
        if beside is not None:
            made_for = set(match_ids(qrels.topics, read_qrels(beside).topics)) | set(run.topics)
            in_any |= made_for
            allowed &= made_for
    topics = [topic for topic in qrels.topics if topic in in_any and topic in allowed]
    if not topics:
        cause = f"these runs ({some(runs, 4)}) were made for different topics, as the .qrels files beside them show"
        raise InputError(f"{cause}: name the runs of one part, such as runs/*.test.run")
    if left_out := [topic for topic in qrels.topics if topic not in in_any or topic not in allowed]:
        notice(f"Left out {topics_named(left_out)} of the qrels that the runs are not for; -c counts them.")
    return topics


def _qrels_beside(source: Source) -> Path | None:
    if not is_path(source) or not plain_name(source).endswith(".run"):
        return None
    beside = Path(source).with_name(plain_name(source)).with_suffix(".qrels")
    return beside if beside.is_file() else None


def topic_texts(source: Source, topics: list[str]) -> dict[str, str]:
    """The text of those topics that a topic file has."""
    from featmatrix.formats.topics import read_topics

    texts = read_topics(source)
    spelling = match_topics(list(texts), topics, source_name(source, "the topics"), "the qrels")
    return {ours: texts[theirs] for theirs, ours in spelling.items()}


def compare(
    qrels: Source,
    runs: Source,
    measures: str | Iterable[object] = DEFAULT_MEASURES,
    *,
    baseline: Source = None,
    test: str = "t",
    band: float = 0.0,
    alpha: float = 1.0,
    seed: int = 0,
    per_topic: bool = False,
    complete: bool = False,
    rel: int = 1,
    encoding: str | None = None,
) -> "pd.DataFrame":
    """Set a list of runs, or a dict of named ones, against a baseline: by default the first.

    There is a row for each run and measure, with the mean, the difference and its bootstrap interval, the
    p-value of `test` (`t`, `wilcoxon` or `randomisation`) before and after Holm's correction, wins, ties
    (within `band` × the baseline's value) and losses, and TRisk with `alpha`. With `per_topic` there is a
    row of values for each run and topic instead. A topic that a run lacks counts 0; `complete` takes in the
    judged topics that no run has.
    """
    settings = Settings(test, band, alpha, seed)
    with assume_encoding(encoding):
        comparison = comparison_of(qrels, runs, measures, baseline, settings, complete=complete, rel=rel)
    return (per_topic_table if per_topic else summary_table)(comparison).to_frame()
