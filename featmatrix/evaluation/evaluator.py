"""Evaluating a run, or many score vectors over the same candidates."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from featmatrix.arrays import Array, Floats, Longs, group_of, rank_in_group
from featmatrix.errors import InputError
from featmatrix.evaluation.measure import Measure
from featmatrix.evaluation.names import resolve
from featmatrix.evaluation.ranking import Judgments, Ranking, Rows, join
from featmatrix.formats.ids import match_ids
from featmatrix.formats.order import GroupSorter, tie_order
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.runs import Run


def per_topic(
    qrels: Qrels, run: Run, measures: str | Iterable[str], topics: Sequence[str] | None = None
) -> dict[str, Floats]:
    """Each measure's value for each of `topics`, by default for the qrels' topics that the run has.

    A topic that the run lacks is an empty list, and counts 0.
    """
    topics = list(match_ids(qrels.topics, run.topics)) if topics is None else topics
    ranking = join(qrels, run, Judgments.of(qrels, topics))
    return {measure.name: measure.compute(ranking) for measure in resolve(measures)}


class Evaluator:
    """Candidates joined to qrels once, for a loop that scores the same rows again and again.

    Ties go by docno, as in a written run, and never by the order of the rows.
    """

    def __init__(self, qrels: Qrels, topics: Sequence[str], offsets: Longs, docnos: pa.Array):
        self._tie_order = tie_order(offsets, docnos)
        labels, listed = qrels.labels_for(topics, offsets, docnos)
        self._labels, self._listed = labels[self._tie_order], listed[self._tie_order]
        self._topic, self._rank = group_of(offsets), rank_in_group(offsets) + 1
        self._sizes = np.diff(offsets)
        self._sorter = GroupSorter(offsets)
        self._judgments = Judgments.of(qrels, topics)
        self._measures: dict[str, Measure] = {}

    def ranking(self, scores: Array) -> Ranking:
        order = self._sorter.descending(scores[self._tie_order])
        places = np.flatnonzero(self._listed[order])
        listed = Rows(len(self._sizes), self._topic[places], self._rank[places], self._labels[order[places]])
        return Ranking(self._judgments, self._sizes, listed)

    def per_topic(self, scores: Array, measure: str) -> Floats:
        if measure not in self._measures:
            found = resolve(measure)
            if len(found) != 1:
                raise InputError(f"one measure is needed here, and '{measure}' names {len(found)}")
            self._measures[measure] = found[0]
        return self._measures[measure].compute(self.ranking(scores))

    def mean(self, scores: Array, measure: str) -> float:
        return float(self.per_topic(scores, measure).mean()) if len(self._sizes) else 0.0
