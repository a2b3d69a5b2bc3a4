"""What a learner is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from featmatrix.arrays import (
    Array,
    Bools,
    Floats,
    Longs,
    Singles,
    group_of,
    offsets_of,
    rank_in_group,
    reduce_groups,
    take_groups,
)
from featmatrix.evaluation import Evaluator
from featmatrix.formats.columns import take
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.qrels import Qrels
from featmatrix.learning.forms import Form
from featmatrix.spec import Registry

HIGHEST_EXPONENTIAL_GRADE = 10


@dataclass(frozen=True, eq=False)
class Examples:
    """Normalised rows of topics that each have documents of more than one grade."""

    topics: list[str]
    offsets: Longs
    docnos: pa.Array
    inputs: Singles
    """A row for each feature."""
    grades: Longs
    """At least 0."""
    qrels: Qrels
    is_ranked: bool
    """Whether rows stand in a first stage's order. Otherwise their order must not be used."""

    def __len__(self) -> int:
        return len(self.grades)

    @cached_property
    def sizes(self) -> Longs:
        return np.diff(self.offsets)

    @cached_property
    def gains(self) -> Floats:
        """2^grade − 1, or the grades themselves where they are counts and not levels."""
        is_scale = self.grades.max(initial=0) <= HIGHEST_EXPONENTIAL_GRADE
        return np.exp2(self.grades) - 1 if is_scale else self.grades.astype(np.float64)

    @cached_property
    def is_better(self) -> Bools:
        """Whether a row is above its topic's lowest grade: for most topics, whether it is relevant."""
        return self.grades > self.spread(reduce_groups(np.minimum, self.grades, self.offsets))

    @cached_property
    def evidence(self) -> float:
        """How much there is to learn from: about the number of topics, if each has five relevant rows."""
        return float(np.minimum(self.totals(self.is_better), 20).sum() / 5)

    @cached_property
    def varies(self) -> Bools:
        """By feature, whether it ever tells two rows of a topic apart."""
        differs = self.inputs[:, 1:] != self.inputs[:, :-1]
        differs[:, self.offsets[1:-1] - 1] = False
        varies: Bools = differs.any(axis=1)
        return varies

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.qrels, self.topics, self.offsets, self.docnos)

    def totals(self, values: Array) -> Floats:
        """Each topic's sum, along the last axis."""
        sums: Floats = np.add.reduceat(values, self.offsets[:-1], axis=-1, dtype=np.float64)
        return sums

    def spread(self, by_topic: Array) -> Array:
        return np.repeat(by_topic, self.sizes, axis=-1)

    def centred(self, values: Array) -> Floats:
        """Without each topic's mean, which no ranking sees."""
        differences: Floats = values - self.spread(self.totals(values) / self.sizes)
        return differences

    def standardised(self) -> tuple[Floats, Floats]:
        """The inputs centred and of unit deviation, and the factors that turn their weights into the inputs'."""
        inputs = self.centred(self.inputs)
        deviation = np.sqrt(np.einsum("ij,ij->i", inputs, inputs) / len(self))
        factors = np.divide(1, deviation, out=np.zeros(len(inputs)), where=self.varies)
        inputs *= factors[:, None]
        return inputs, factors

    def select(self, topics: Sequence[int] | Array) -> "Examples":
        numbers = np.asarray(topics, np.int64)
        return self._rows([self.topics[at] for at in numbers], *take_groups(self.offsets, numbers))

    def _rows(self, topics: list[str], offsets: Longs, rows: Longs) -> "Examples":
        inputs, docnos = self.inputs.take(rows, axis=1), take(self.docnos, rows)
        return replace(
            self, topics=topics, offsets=offsets, docnos=docnos, inputs=inputs, grades=self.grades[rows]
        )

    def _where(self, wanted: Bools) -> "Examples":
        """These rows, without the topics in which they all have one grade."""
        kept = np.flatnonzero(wanted)
        offsets = np.searchsorted(kept, self.offsets)
        topics = np.flatnonzero(has_contrast(self.grades[kept], offsets))
        offsets, rows = take_groups(offsets, topics)
        return self._rows([self.topics[at] for at in topics], offsets, kept[rows])

    def head(self, depth: int) -> "Examples":
        """The first stage's top rows, which are most of what a measure sees, if they hold most of the lesson."""
        if not self.is_ranked or self.sizes.max() <= depth:
            return self
        is_early = rank_in_group(self.offsets) < depth
        head = (
            self._where(is_early) if 2 * (self.is_better & is_early).sum() >= self.is_better.sum() else self
        )
        return head if head.topics else self

    def thinned(self, most: int, seed: int) -> "Examples":
        """At most so many rows in a topic, drawn so that the better and the other rows both keep their half."""
        if self.sizes.max() <= most:
            return self
        kind = 2 * group_of(self.offsets) + self.is_better
        order = np.argsort(kind + np.random.default_rng(seed).random(len(self)) / 2)
        counts = np.bincount(kind, minlength=2 * len(self.topics))
        allowed = np.maximum(most // 2, most - counts.reshape(-1, 2)[:, ::-1].ravel())
        wanted = np.zeros(len(self), bool)
        wanted[order] = rank_in_group(offsets_of(counts)) < allowed[kind[order]]
        return self._where(wanted)

    def sample(self, rows: int, seed: int) -> "Examples":
        """Whole topics at random, about so many rows of them."""
        if len(self) <= rows:
            return self
        order = np.random.default_rng(seed).permutation(len(self.topics))
        return self.select(np.sort(order[: np.searchsorted(np.cumsum(self.sizes[order]), rows) + 1]))


def has_contrast(grades: Longs, offsets: Longs) -> Bools:
    """For each topic, whether its rows have more than one grade."""
    return reduce_groups(np.maximum, grades, offsets) > reduce_groups(np.minimum, grades, offsets)


@dataclass(frozen=True, eq=False)
class Task:
    train: Examples
    valid: Examples | None
    """Topics for early stopping, if the user set some aside."""
    names: list[str]
    directions: Longs
    """By feature: 1 if higher is better, -1 if lower is, and 0 if that is not known."""
    measure: str
    seed: int
    threads: int
    deployable: bool = False
    shows_progress: bool = False

    def enough(self, depth: int, cells: int = 10_000_000) -> Examples:
        """The top rows of a sample of the topics. More values would not change a few hundred weights."""
        return (
            self.train.sample(5 * cells // len(self.names), self.seed)
            .head(depth)
            .sample(cells // len(self.names), self.seed)
        )


LEARNERS: Registry[Form] = Registry("learner")
"""Functions of a `Task`. The trait `grid` holds the values that `--tune` tries."""


def instructive(matrix: Matrix, topics: Sequence[str]) -> Longs:
    """The numbers of those topics in which one row is better than another."""
    numbers = matrix.topic_numbers(topics)
    offsets, rows = take_groups(matrix.offsets, numbers)
    return numbers[has_contrast(np.maximum(matrix.labels[rows], 0), offsets)]
