"""A measure with its parameters filled in, and the way in which its topics' values are summed up."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from featmatrix.arrays import Array
from featmatrix.evaluation.ranking import Ranking


@dataclass(frozen=True)
class Measure:
    name: str
    compute: Callable[[Ranking], Array]
    is_count: bool = False
    """A count is summed over topics, and printed whole."""
    is_geometric: bool = False
    has_topic_rows: bool = True
    is_text: bool = False
    residual: "Measure | None" = None

    def overall(self, values: Array) -> float:
        if self.is_geometric:
            return float(np.exp(np.log(np.maximum(values, 1e-5)).mean()))
        # Summed in order, as trec_eval does, so that a mean near a half rounds the same way.
        total = float(np.cumsum(values)[-1])
        return total if self.is_count else total / len(values)
