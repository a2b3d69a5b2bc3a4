"""What a model is compared with: BM25 on the same candidates, and the first stage."""

from typing import TYPE_CHECKING

import numpy as np

from featmatrix.arrays import Floats
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.runs import Run
from featmatrix.learning.trials import first_stage_scores, run_of

if TYPE_CHECKING:
    pass

BEST_FEATURE = "best_feature"
FIRST_STAGE = "first_stage"


def baseline_scores(matrix: Matrix) -> dict[str, Floats]:
    """BM25 on the same candidates, then the first stage if that is something else. A matrix may have neither."""
    scores = {}
    for column in [name for name in matrix.names if name.casefold() == "bm25"][:1]:
        values = matrix.column(column)
        scores[column] = np.where(np.isnan(values), np.fmin.reduce(values, initial=0) - 1, values)
    if matrix.is_ranked:
        scores.setdefault(first_stage_name(matrix), first_stage_scores(matrix))
    return scores


def first_stage_name(matrix: Matrix) -> str:
    candidates = str(matrix.recipe["candidates"])
    return "bm25" if candidates == "judged" else candidates if candidates.isidentifier() else FIRST_STAGE


def baseline_run(matrix: Matrix) -> Run | None:
    """The baseline on all topics of a matrix, if it has BM25 or a first stage."""
    return next(
        (run_of(matrix, one, matrix.topics, name) for name, one in baseline_scores(matrix).items()), None
    )
