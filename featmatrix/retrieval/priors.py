"""What is known of a document whatever the topic: priors to add, and spam or keep lists to filter by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pyarrow as pa

from featmatrix.arrays import Floats
from featmatrix.errors import InputError, count, notice, some
from featmatrix.formats.files import stamp
from featmatrix.formats.priors import read_keep_list, read_prior, read_spam
from featmatrix.index.scope import Scope
from featmatrix.retrieval.engine import Searcher
from featmatrix.retrieval.query import Query
from featmatrix.retrieval.scorer import SCORERS, FilePath, OverBase
from featmatrix.spec import Range


def _filled(values: Floats, lowest: float, docnos: pa.Array, path: str) -> Floats:
    missing = np.isnan(values)
    if missing.all() and len(values):
        raise InputError(f"it has none of the documents ({some(docnos[:4])})", path)
    if missing.any():
        notice(
            f"{path} lacks {count(int(missing.sum()), 'document')}: each gets its lowest value, {lowest:g}."
        )
    return np.where(missing, lowest, values)


@dataclass(frozen=True, kw_only=True)
class Adjustment:
    prior: FilePath | None = None
    weight: float = 0.25
    spam: FilePath | None = None
    threshold: Annotated[float, Range(0, 100)] = 70
    keep: FilePath | None = None

    def amounts(self, docnos: pa.Array) -> Floats:
        """What to add to each document's score: minus infinity for one to drop."""
        amounts = np.zeros(len(docnos))
        if self.prior:
            amounts += self.weight * _filled(*read_prior(self.prior, docnos), docnos, self.prior)
        if self.spam:
            amounts[_filled(*read_spam(self.spam, docnos), docnos, self.spam) < self.threshold] = -np.inf
        if self.keep:
            listed = read_keep_list(self.keep, docnos)
            if len(docnos) and not listed.any():
                raise InputError(f"it has none of the documents ({some(docnos[:4])})", self.keep)
            amounts[~listed] = -np.inf
        return amounts

    def values(self, scope: Scope) -> Floats:
        index = scope.index
        key = self, *(stamp(path) for path in (self.prior, self.spam, self.keep) if path)
        by_docno = index.remember(key, lambda: self.amounts(index.sorted_docnos))
        return by_docno[index.array("ranks")[scope.documents]]


@SCORERS.register("adjusted")
@dataclass(frozen=True, kw_only=True)
class Adjusted(Adjustment, OverBase):
    """The base's score plus `weight` × a `prior`, without documents whose `spam` percentile is under
    `threshold` or that are not on the `keep` list."""

    def queries(self, searcher: Searcher, topics: Sequence[str]) -> list[Query]:
        queries = self.first.queries(searcher, topics)
        for query in queries:
            query.add_column(self, 1.0)
        return queries

    def show(self, searcher: Searcher, topic: str) -> str:
        return self.first.show(searcher, topic)
