"""`eval` and `evaluate`: the figures of runs, as trec_eval gives them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from featmatrix.arrays import Array
from featmatrix.errors import InputError, notice
from featmatrix.evaluation.measure import Measure
from featmatrix.evaluation.names import DEFAULT_MEASURES, resolve, resolve_as_trec_eval
from featmatrix.evaluation.ranking import Judgments, Ranking, join
from featmatrix.formats.files import assume_encoding
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.run_sources import read_run
from featmatrix.formats.runs import Run
from featmatrix.formats.tables import Source, source_name
from featmatrix.pipeline.named_runs import label_of, name_runs, qrels_label, spelled_as, topics_named

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Scope:
    """Which topics and documents count: trec_eval's `-c`, `-M` and `-J`."""

    complete: bool = False
    depth: int | None = None
    judged_only: bool = False

    def ranking(self, qrels: Qrels, run: Run, run_label: str, qrels_name: str) -> Ranking:
        if self.depth is not None and self.depth < 1:
            raise InputError("the depth must be at least 1")
        run = spelled_as(qrels, run, run_label, qrels_name)
        in_run, in_qrels = set(run.topics), set(qrels.topics)
        if unjudged := [topic for topic in run.topics if topic not in in_qrels]:
            notice(f"Skipped {topics_named(unjudged)} of {run_label} with no judgments.")
        if not self.complete and (lacking := [topic for topic in qrels.topics if topic not in in_run]):
            notice(
                f"Skipped {topics_named(lacking)} of the qrels that {run_label} lacks; -c counts them as 0."
            )
        topics = sorted(in_qrels if self.complete else in_qrels & in_run)
        if not topics:
            raise InputError(f"{run_label} is empty")
        ranking = join(qrels, run, Judgments.of(qrels, topics))
        if len(run.docnos) and not len(ranking.listed.rank):
            ours, theirs = run.docnos[0].as_py(), qrels.docnos[0].as_py()
            notice(
                f"Nothing in {run_label} is judged. Its docnos look like {ours}, the qrels' like {theirs}."
            )
        ranking = ranking if self.depth is None else ranking.top(self.depth)
        return ranking.judged_only() if self.judged_only else ranking


def trec_eval_lines(
    qrels: Source,
    run: Source,
    measures: Sequence[str],
    scope: Scope,
    *,
    rel: int = 1,
    per_topic: bool = False,
    summary: bool = True,
) -> Iterator[str]:
    """trec_eval's output."""
    wanted = resolve_as_trec_eval(measures or ["official"], rel)
    judgments, results = read_qrels(qrels), read_run(run)
    ranking = scope.ranking(judgments, results, source_name(run, "the run"), qrels_label(qrels))
    values = [(measure, measure.compute(ranking)) for measure in wanted]
    if per_topic:
        columns = [(f"{one.name:<22}\t", _texts(one, column)) for one, column in values if one.has_topic_rows]
        for at, topic in enumerate(ranking.judgments.topics):
            yield "".join([f"{start}{topic}\t{texts[at]}\n" for start, texts in columns])
    for measure, column in values if summary else ():
        if measure.name == "runid":
            yield f"{measure.name:<22}\tall\t{results.name}\n"
        elif not measure.is_text:
            yield f"{measure.name:<22}\tall\t{measure.overall(column):{_layout(measure)}}\n"


def _layout(measure: Measure) -> str:
    return "" if measure.is_text else ".0f" if measure.is_count else ".4f"


def _texts(measure: Measure, values: Array) -> list[str]:
    layout = _layout(measure)
    return [format(value, layout) for value in values.tolist()]


def evaluate(
    qrels: Source,
    runs: Source,
    measures: str | Iterable[object] = DEFAULT_MEASURES,
    *,
    per_topic: bool = False,
    complete: bool = False,
    rel: int = 1,
    depth: int | None = None,
    judged_only: bool = False,
    encoding: str | None = None,
) -> "pd.DataFrame":
    """Evaluate a run, a list of runs or a dict of named ones: a row for each, and a column for each measure.

    With `per_topic` there is a row for each run and topic. A judged topic that a run lacks is skipped,
    unless `complete` counts it as 0. `rel` is the lowest relevant label, `depth` cuts each list, and
    `judged_only` then drops its unjudged documents.
    """
    import pandas as pd

    wanted, scope = resolve(measures, rel), Scope(complete, depth, judged_only)
    frames = []
    with assume_encoding(encoding):
        judgments = read_qrels(qrels)
        for name, source in name_runs(runs).items():
            ranking = scope.ranking(judgments, read_run(source), label_of(name, source), qrels_label(qrels))
            values = {one.name: one.compute(ranking) for one in wanted}
            if per_topic:
                frames.append(pd.DataFrame({"run": name, "qid": ranking.judgments.topics} | values))
            else:
                overall = {one.name: one.overall(values[one.name]) for one in wanted}
                frames.append(pd.DataFrame([{"run": name, "topics": len(ranking.retrieved)} | overall]))
    return pd.concat(frames, ignore_index=True)
