"""How much of each run's top k was ever judged?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from featmatrix.arrays import Floats, Longs
from featmatrix.evaluation.ranking import Judgments, join
from featmatrix.formats.ids import natural_order, number_ids
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.runs import Run

KINDS = ("relevant", "non-relevant", "unjudged")


@dataclass(frozen=True)
class Coverage:
    runs: list[str]
    topics: list[str]
    """Those that any of the runs has."""
    depths: list[int]
    counts: Longs
    """Documents by run, topic, depth and kind."""

    def select(self, topics: Iterable[str]) -> "Coverage":
        """Some of the topics, and the runs that have any of them."""
        wanted = set(topics)
        kept = [at for at, topic in enumerate(self.topics) if topic in wanted]
        counts = self.counts[:, kept]
        has_any = counts.sum(axis=(1, 2, 3)) > 0
        runs = [run for run, has in zip(self.runs, has_any, strict=True) if has]
        return Coverage(runs, [self.topics[at] for at in kept], self.depths, counts[has_any])

    def by_topic(self) -> Floats:
        """By topic, depth and kind: the mean over all runs, also those that lack the topic."""
        means: Floats = self.counts.mean(axis=0)
        return means

    def overall(self) -> Floats:
        """By depth and kind: the mean over topics."""
        means: Floats = self.by_topic().mean(axis=0)
        return means


def count_coverage(qrels: Qrels, runs: Iterable[tuple[str, Run]], depths: Sequence[int]) -> Coverage:
    """Count the top k of runs whose topics are spelled as in the qrels. A negative label is unjudged."""
    numbers: dict[str, int] = {}
    counted = {}
    for name, whole_run in runs:
        run = whole_run.top(max(depths))
        ranking = join(qrels, run, Judgments.of(qrels, run.topics))
        totals = [(ranking.hits(1, k).total(), ranking.judged(k).total(), ranking.length(k)) for k in depths]
        kinds = np.diff(np.array(totals, np.int64), axis=1, prepend=0)
        counted[name] = number_ids(run.topics, numbers), kinds.transpose(2, 0, 1)
    counts = np.zeros((len(counted), len(numbers), len(depths), len(KINDS)), np.int64)
    for at, (topics, kinds) in enumerate(counted.values()):
        counts[at, topics] = kinds
    in_order = sorted(numbers, key=natural_order)
    return Coverage(list(counted), in_order, list(depths), counts[:, number_ids(in_order, numbers)])
