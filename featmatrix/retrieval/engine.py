"""Running queries: the scores of given documents, or the exact best of the whole collection."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from featmatrix.arrays import (
    Array,
    Floats,
    Ints,
    Longs,
    floats,
    group_of,
    joined_offsets,
    offsets_of,
    ranges,
    reduce_groups,
)
from featmatrix.index.reader import Index
from featmatrix.index.scope import Scope, Shard, shard_bounds
from featmatrix.index.segment import TEXT
from featmatrix.retrieval import loops, windows
from featmatrix.retrieval.query import Column, Formula, Query
from featmatrix.workers import IN_THIS_THREAD, Workers

T = TypeVar("T")
Bag = dict[int, float]
"""Term ids and their weights."""

_COLUMNS_AT_ONCE = 16
_SMALL_INDEX_TERMS = 60_000_000
"""Up to this size, a batch keeps what it counted in every shard, and work is shared out by topics alone."""


class Ranking(NamedTuple):
    """For each query, documents by their numbers in the index, best first."""

    offsets: Longs
    documents: Longs
    scores: Floats

    def head(self, depth: int) -> "Ranking":
        sizes = np.minimum(np.diff(self.offsets), depth)
        rows = ranges(self.offsets[:-1], sizes)
        return Ranking(offsets_of(sizes), self.documents[rows], self.scores[rows])


def best_of_groups(
    starts: Longs, ends: Longs, scores: Floats, ties: Ints, depth: int
) -> tuple[Longs, Floats, Ints]:
    """The first `depth` of each group, by descending score and then tie. Reorders its arguments."""
    loops.sort_best(starts, ends, depth, scores, ties, np.empty(loops.STACK_SIZE, np.int64))
    sizes = np.minimum(ends - starts, depth)
    rows = slice(None) if sizes.sum() == len(scores) else ranges(starts, sizes)
    return offsets_of(sizes), scores[rows], ties[rows]


def _joined(arrays: list[Array], kind: type) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate([np.zeros(0, kind), *arrays])


class _Plan:
    """Queries as the loops take them. Each distinct part is computed once, however many queries hold it."""

    def __init__(self, queries: Sequence[Query]):
        rows: dict[Formula, dict[Any, int]] = {}
        for query in queries:
            for formula, weights in query.parts.items():
                rows.setdefault(formula, {}).update(dict.fromkeys(weights, 0))
        numbers = itertools.count()
        rows = {formula: dict(zip(keys, numbers, strict=False)) for formula, keys in rows.items()}
        self._formulas = [formula.impacts(list(keys)) for formula, keys in rows.items() if keys]
        parts = [(rows[formula], weights) for query in queries for formula, weights in query.parts.items()]
        self._part_offsets = offsets_of([sum(map(len, query.parts.values())) for query in queries])
        self._rows = np.array([own[key] for own, weights in parts for key in weights], np.int64)
        self._weights = np.array([weight for _, weights in parts for weight in weights.values()], float)

        self._columns: dict[Column, int] = {}
        places = [
            self._columns.setdefault(one, len(self._columns)) for query in queries for one in query.columns
        ]
        self._column_offsets = offsets_of([len(query.columns) for query in queries])
        self._column_places = np.array(places, np.int64)
        self._column_weights = np.array(
            [weight for query in queries for weight in query.columns.values()], float
        )
        self._constants = np.array([query.constant for query in queries], float)

    def run(self, loop: Callable[..., int], scope: Scope, *others: Any) -> None:
        """Call one of the loops, which all take the queries and their scratch arrays first."""
        impacts = [formula(scope) for formula in self._formulas]
        offsets = joined_offsets(one.offsets for one in impacts)
        loop(
            self._part_offsets,
            np.stack([offsets[self._rows], offsets[self._rows + 1]], axis=1).ravel(),
            self._weights,
            _joined([one.documents for one in impacts], np.int32),
            _joined([one.values for one in impacts], np.float64),
            self._column_offsets,
            self._column_places * len(scope),
            self._column_weights,
            _joined([column.values(scope) for column in self._columns], np.float64),
            self._constants,
            np.zeros(len(scope)),
            np.zeros(len(scope), np.uint8),
            np.empty(len(scope) + 1, np.int32),
            *others,
        )


def _stretches(queries: Sequence[Query]) -> Iterator[tuple[int, int]]:
    """Stretches of queries whose columns, each as long as the scope, can be in memory together."""
    start, columns = 0, set[Column]()
    for number, query in enumerate(queries):
        columns.update(query.columns)
        if len(columns) > _COLUMNS_AT_ONCE and number > start:
            yield start, number
            start, columns = number, set(query.columns)
    yield start, len(queries)


def score(scope: Scope, queries: Sequence[Query], offsets: Longs, documents: Longs) -> Floats:
    """Each query's scores for its group of `documents`, which are numbered within the scope."""
    scores = np.empty(len(documents))
    for start, end in _stretches(queries):
        _Plan(queries[start:end]).run(
            loops.score_documents, scope, offsets[start : end + 1], documents, scores
        )
    return scores


def _best(queries: Sequence[Query], depth: int, shards: Iterator[Shard]) -> tuple[Longs, Floats, Ints]:
    room = 2 * depth + loops.PUSH_BLOCK + 1
    starts, ends = np.arange(len(queries)) * room, np.arange(len(queries)) * room
    scores, ranks = np.empty(len(queries) * room), np.empty(len(queries) * room, np.int32)
    thresholds = np.full(len(queries), np.finfo(float).min)
    plans = [(slice(*own), _Plan(queries[slice(*own)])) for own in _stretches(queries)]
    for shard in shards:
        own_ranks = shard.index.array("ranks")[shard.documents[0] :]
        for own, plan in plans:
            pools = thresholds[own], starts[own], ends[own], scores, ranks
            plan.run(loops.keep_best, shard, own_ranks, depth, *pools)
    return best_of_groups(starts, ends, scores, ranks, depth)


def _frequencies(units: Sequence[windows.Window], shards: Iterator[Shard]) -> Floats:
    totals, counter = np.zeros((2, len(units))), windows.WindowCounter(units)
    for shard in shards:
        offsets, _, counts = counter.count(shard)
        totals += np.diff(offsets), reduce_groups(np.add, counts, offsets)
    return totals


def _on_shards(task: Callable[[Iterator[Shard]], T], index: Index, bounds: list[tuple[int, int]]) -> T:
    return task(Shard(index, index.segments[first:last]) for first, last in bounds)


class Searcher:
    """An index, for one batch of topics. What it counts for one scorer is there for the next."""

    def __init__(self, index: Index, workers: Workers = IN_THIS_THREAD):
        self.index, self._workers = index, workers
        self._bounds = index.remember("shards", lambda: shard_bounds(index))
        is_kept = workers.jobs == 1 and index.total(TEXT) <= _SMALL_INDEX_TERMS
        self._kept_shards = _on_shards(list, index, self._bounds) if is_kept else []
        self._sequences: dict[str, list[int]] = {}
        self.rankings: dict[Any, tuple[int, Ranking]] = {}

    def _over_shards(self, task: Callable[[Iterator[Shard]], T]) -> list[T]:
        if self._kept_shards:
            return [task(iter(self._kept_shards))]
        shares = min(self._workers.jobs, len(self._bounds))
        groups = [self._bounds[share::shares] for share in range(shares)]
        return list(self._workers.map(partial(_on_shards, task, self.index), groups))

    def sequences(self, topics: Sequence[str]) -> list[list[int]]:
        """Each topic's terms in order, as ids; negative for a term that the collection lacks."""
        new = {topic: self.index.analyzer.terms(topic) for topic in topics if topic not in self._sequences}
        if new:
            ids = iter(self.index.term_ids([term for terms in new.values() for term in terms]).tolist())
            self._sequences |= {topic: [next(ids) for _ in terms] for topic, terms in new.items()}
        return [self._sequences[topic] for topic in topics]

    def bags(self, topics: Sequence[str]) -> list[Bag]:
        """How often each topic has each term of the collection."""
        return [dict(Counter(term for term in terms if term >= 0)) for terms in self.sequences(topics)]

    def frequencies(self, units: Sequence[windows.Window]) -> Floats:
        """Two rows, over the whole collection: how many documents match each window, and how often."""
        if not units:
            return np.zeros((2, 0))
        return floats(np.sum(self._over_shards(partial(_frequencies, units)), axis=0))

    def best(self, queries: Sequence[Query], depth: int) -> Ranking:
        """Ties go by docno, descending, as in evaluation."""
        depth = min(depth, self.index.size)
        found = self._over_shards(partial(_best, queries, depth))
        offsets, scores, ranks = found[0]
        if len(found) > 1:
            rows = np.argsort(np.concatenate([group_of(one[0]) for one in found]), kind="stable")
            offsets = np.sum([one[0] for one in found], axis=0)
            scores = np.concatenate([one[1] for one in found])[rows]
            ranks = np.concatenate([one[2] for one in found])[rows]
            offsets, scores, ranks = best_of_groups(offsets[:-1], offsets[1:], scores, ranks, depth)
        return Ranking(offsets, self.index.by_docno[ranks].astype(np.int64), scores)


def in_batches(
    task: Callable[[Searcher, T], Any], index: Index, batches: Sequence[T], workers: Workers, description: str
) -> Iterator[Any]:
    """Share out the batches among the workers or, if the batches are too few, each batch's shards."""
    if len(batches) < min(workers.jobs, len(shard_bounds(index))):
        return IN_THIS_THREAD.map(lambda batch: task(Searcher(index, workers), batch), batches, description)
    return workers.map(partial(_with_searcher, task, index), batches, description)


def _with_searcher(task: Callable[[Searcher, T], Any], index: Index, batch: T) -> Any:
    return task(Searcher(index), batch)


def batches_of(index: Index, costs: Array, most: float, jobs: int) -> list[slice]:
    """Consecutive topics in batches that cost about `most` at most, and enough of them for all workers."""
    total = float(costs.sum())
    number = max(int(np.ceil(total / most)), 1)
    if number > 1 or index.total(TEXT) <= _SMALL_INDEX_TERMS:
        number = -(-number // jobs) * jobs
    cuts = np.searchsorted(np.cumsum(costs) - costs / 2, np.arange(1, number) * total / number)
    return [
        slice(start, end) for start, end in itertools.pairwise([0, *cuts.tolist(), len(costs)]) if end > start
    ]
