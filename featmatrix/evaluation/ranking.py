"""A run joined to its qrels, once, so that each measure is a short formula over the judged rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from featmatrix.arrays import Array, Bools, Floats, Longs, group_of, rank_in_group
from featmatrix.formats.ids import match_ids
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.runs import Run


@dataclass(frozen=True)
class Rows:
    """Some documents of each topic's list, by topic and then by rank. Topics are numbered."""

    topic_count: int
    topic: Longs
    rank: Longs
    """From 1."""
    label: Longs

    def where(self, wanted: Bools) -> "Rows":
        rows = np.flatnonzero(wanted)
        return Rows(self.topic_count, self.topic[rows], self.rank[rows], self.label[rows])

    def top(self, k: int | None) -> "Rows":
        return self if k is None else self.where(self.rank <= k)

    def total(self, values: Array | None = None) -> Floats:
        """Each topic's sum of the values, or else its number of rows."""
        return np.bincount(self.topic, values, self.topic_count).astype(np.float64)

    def at_least(self, label: int) -> "Rows":
        """The rows with this label or a higher one. Most measures ask for the same, so they are kept."""
        if label not in self._at_least:
            self._at_least[label] = self.where(self.label >= label)
        return self._at_least[label]

    @cached_property
    def _at_least(self) -> dict[int, "Rows"]:
        return {}

    @cached_property
    def offsets(self) -> Longs:
        return np.searchsorted(self.topic, np.arange(self.topic_count + 1))

    @cached_property
    def so_far(self) -> Longs:
        """For each row, the number of its topic's rows down to it."""
        return rank_in_group(self.offsets) + 1

    def running(self, values: Array) -> Array:
        """For each row, the sum of its topic's values down to it."""
        sums = np.concatenate([[0], np.cumsum(values)])
        running: Array = sums[1:] - sums[self.offsets[self.topic]]
        return running


@dataclass(frozen=True)
class Judgments:
    """All that the qrels hold for the evaluated topics, whether it was retrieved or not."""

    topics: list[str]
    ideal: Rows
    """Every listed document, best first."""
    top_grade: int
    """Over all topics of the qrels."""

    @classmethod
    def of(cls, qrels: Qrels, topics: Sequence[str]) -> "Judgments":
        offsets, rows = qrels.rows_of(topics)
        topic, labels = group_of(offsets), qrels.labels[rows]
        apart = topic * (np.ptp(labels) + 1 if len(labels) else 0)
        best_first = apart - np.sort(apart - labels)
        ideal = Rows(len(topics), topic, rank_in_group(offsets) + 1, best_first)
        return cls(list(topics), ideal, int(qrels.labels.max(initial=0)))

    def relevant(self, rel: int = 1) -> Rows:
        return self.ideal.at_least(rel)


@dataclass(frozen=True)
class Ranking:
    """What every measure reads."""

    judgments: Judgments
    retrieved: Longs
    """The length of each topic's list."""
    listed: Rows
    """The retrieved documents that the qrels list."""
    remembered: dict[object, Floats] = field(default_factory=dict)
    """For measures that are cheaper to compute together."""

    def hits(self, rel: int = 1, k: int | None = None) -> Rows:
        """The relevant documents in the top k."""
        return self.listed.at_least(rel).top(k)

    def judged(self, k: int | None = None) -> Rows:
        return self.hits(0, k)

    def relevant_count(self, rel: int = 1) -> Floats:
        return np.diff(self.judgments.relevant(rel).offsets).astype(np.float64)

    def length(self, k: int | None = None) -> Longs:
        return self.retrieved if k is None else np.minimum(self.retrieved, k)

    def top(self, k: int) -> "Ranking":
        return Ranking(self.judgments, self.length(k), self.listed.top(k))

    def judged_only(self) -> "Ranking":
        """The list closed up over its unjudged documents."""
        judged = self.judged()
        return Ranking(self.judgments, np.diff(judged.offsets), replace(judged, rank=judged.so_far))


def join(qrels: Qrels, run: Run, judgments: Judgments) -> Ranking:
    """The run on the topics of `judgments`. One that it lacks is an empty list."""
    topics = judgments.topics
    in_run = match_ids(topics, run.topics)
    numbers = {in_run[topic]: number for number, topic in enumerate(topics) if topic in in_run}
    number_of = np.array([numbers.get(topic, -1) for topic in run.topics], np.int64)
    spelled = [topics[numbers[topic]] if topic in numbers else "" for topic in run.topics]
    rows, qrels_rows = qrels.join(spelled, run.offsets, run.docnos)
    group = np.searchsorted(run.offsets, rows, "right") - 1
    order = np.argsort(number_of[group], kind="stable")
    ranks = rows - run.offsets[group] + 1
    listed = Rows(len(topics), number_of[group][order], ranks[order], qrels.labels[qrels_rows[order]])
    retrieved = np.zeros(len(topics), np.int64)
    retrieved[number_of[number_of >= 0]] = np.diff(run.offsets)[number_of >= 0]
    return Ranking(judgments, retrieved, listed)
