"""`coverage`: how much of the top k of some runs was ever judged."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from featmatrix.errors import InputError, notice, shorten, unknown
from featmatrix.evaluation.coverage import Coverage, count_coverage
from featmatrix.formats.files import PathLike, assume_encoding, plain_name
from featmatrix.formats.ids import match_topics
from featmatrix.formats.output import locked, staged
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.run_sources import read_run
from featmatrix.formats.runs import Run
from featmatrix.formats.tables import Source, is_path, source_name
from featmatrix.formats.topics import read_topic_ids
from featmatrix.pipeline.named_runs import label_of, name_runs, qrels_label, spelled_as, topics_named
from featmatrix.report.coverage import stats_csv
from featmatrix.spec import Count, convert

if TYPE_CHECKING:
    import pandas as pd

PlotFormat = Literal["png", "pdf", "svg", "none"]
MOST_DEPTHS = 100


def _depths(k: int | str | Iterable[int | str]) -> list[int]:
    items = [
        item
        for one in (k if isinstance(k, Iterable) and not isinstance(k, str) else [k])
        for item in str(one).split(",")
    ]
    depths = set()
    for item in items:
        try:
            depths.add(convert(item, Count))
        except ValueError as expected:
            raise InputError(f"k must be {expected}, not '{shorten(item)}'") from None
    if not 0 < len(depths) <= MOST_DEPTHS:
        raise InputError(f"give from 1 to {MOST_DEPTHS} values of k")
    return sorted(depths)


def measure_coverage(
    qrels: Source,
    runs: Source,
    k: int | str | Iterable[int | str],
    topic_sets: Mapping[str, Source] | None,
    output: PathLike | None,
    plots: str,
) -> dict[str, Coverage]:
    """The coverage of each set of topics, or of all under no name; written under `output`, if given."""
    if plots not in get_args(PlotFormat):
        raise unknown("plot format", plots, get_args(PlotFormat))
    depths, sources, judgments = _depths(k), name_runs(runs), read_qrels(qrels)

    def one_at_a_time() -> Iterator[tuple[str, Run]]:
        for name, source in sources.items():
            run = spelled_as(judgments, read_run(source), label_of(name, source), qrels_label(qrels))
            yield name if isinstance(runs, Mapping) else source_name(source, name), run

    every = count_coverage(judgments, one_at_a_time(), depths)
    if not every.counts.any():
        raise InputError("these runs hold no document")
    judged = set(judgments.topics)
    if unjudged := [topic for topic in every.topics if topic not in judged]:
        notice(f"The qrels lack {topics_named(unjudged)} of the runs: all their documents count as unjudged.")
    sets = {name: _topic_set(every, name, source) for name, source in (topic_sets or {}).items()} or {
        "": every
    }
    if output is not None:
        files = [(f"stats.{depth}.csv", stats_csv(every, depth).encode()) for depth in depths]
        if plots != "none":
            from featmatrix.report.plots import coverage_plots

            files += coverage_plots(sets, plots)
        inputs = [
            *sources.values(),
            *(qrels if isinstance(qrels, list) else [qrels]),
            *(topic_sets or {}).values(),
        ]
        with locked(output) as folder, staged(inputs) as staging:
            for name, content in files:
                staging.write(folder / "coverage" / name, content)
    return sets


def _topic_set(every: Coverage, name: str, source: Source) -> Coverage:
    file = plain_name(source).lower() if is_path(source) else ""
    if "qrel" in file or file.endswith(".run"):
        ids = (read_run if file.endswith(".run") else read_qrels)(source).topics
    else:
        ids = read_topic_ids(source)
    return every.select(
        match_topics(every.topics, ids, "the runs' list", source_name(source, f"the set '{name}'"))
    )


def coverage(
    qrels: Source,
    runs: Source,
    k: int | str | Iterable[int | str] = (5, 10, 20),
    *,
    topic_sets: Mapping[str, Source] | None = None,
    output: PathLike | None = None,
    plots: PlotFormat = "png",
    encoding: str | None = None,
) -> "pd.DataFrame":
    """Count the relevant, non-relevant and unjudged documents in the top k: a row for each run, topic and k.

    With `output`, the CSV files and the plots are written to its folder `coverage`. `topic_sets` names sets
    of topics (lists of ids, or files) to plot side by side, and adds the column `set`.
    """
    import pandas as pd

    with assume_encoding(encoding):
        sets = measure_coverage(qrels, runs, k, topic_sets, output, plots)
    frames = []
    for name, one in sets.items():
        run, topic, depth = np.nonzero(one.counts.any(axis=3))
        ids = {"run": np.array(one.runs, object)[run], "qid": np.array(one.topics, object)[topic]}
        kinds = dict(
            zip(("relevant", "non_relevant", "unjudged"), one.counts[run, topic, depth].T, strict=True)
        )
        frames.append(
            pd.DataFrame(
                ({"set": name} if topic_sets else {}) | ids | {"k": np.take(one.depths, depth)} | kinds
            )
        )
    return pd.concat(frames, ignore_index=True)
