"""Learners tried on one split, or on folds, of one matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from featmatrix.arrays import Floats, rank_in_group, take_groups
from featmatrix.formats.columns import take
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.runs import Run, ranked
from featmatrix.learning.fitting import Learner, OneFeature, Options, fit
from featmatrix.learning.model import Model
from featmatrix.learning.splits import folds_of
from featmatrix.spec import Spec
from featmatrix.workers import Workers

_CELLS_SIDE_BY_SIDE = 50_000_000
"""On a larger matrix, fits take turns on all cores, so that there is one copy of the inputs."""


@dataclass(frozen=True)
class Plan:
    train: list[str]
    valid: list[str] = field(default_factory=list)
    test: list[str] = field(default_factory=list)
    folds: int | None = None

    @property
    def parts(self) -> dict[str, list[str]]:
        """The topics of each run. The last is the one to report."""
        every = (
            {"cv": self.train}
            if self.folds
            else {"train": self.train, "valid": self.valid, "test": self.test}
        )
        return {part: topics for part, topics in every.items() if topics}


@dataclass(frozen=True)
class Trial:
    learner: Learner
    features: list[str]
    keeps_model: bool = True
    """Whether folds are followed by a fit on all topics."""


def run_trials(
    matrix: Matrix, trials: Mapping[str, Trial], plan: Plan, options: Options, parts: Sequence[str]
) -> tuple[dict[str, Model], dict[str, Floats]]:
    """Each trial's model, and its scores for the matrix's rows in `parts`. With folds, they are held-out scores."""
    scores = {name: np.zeros(len(matrix)) for name in trials}
    folds = folds_of(plan.train, plan.folds, options.seed) if plan.folds else []
    scored = [] if plan.folds else [topic for part in parts for topic in plan.parts[part]]
    jobs = [(name, plan.train, scored) for name, trial in trials.items() if trial.keeps_model or not folds]
    jobs += [(name, train, test) for name in trials for train, test in folds]
    # A user's estimator has threads of its own, and may not bear being fitted twice at once.
    are_ours = all(isinstance(trial.learner, Spec | OneFeature) for trial in trials.values())
    is_large = matrix.values.size > _CELLS_SIDE_BY_SIDE
    at_once = min(options.jobs, len(jobs)) if are_ours and not is_large else 1
    each = replace(options, jobs=max(options.jobs // at_once, 1), shows_progress=is_large)

    def run(job: tuple[str, list[str], list[str]]) -> Model:
        name, train, test = job
        model = fit(trials[name].learner, name, matrix, trials[name].features, train, plan.valid, each)
        topics = matrix.topic_numbers(test)
        rows = take_groups(matrix.offsets, topics)[1]
        scores[name][rows] = model.score(matrix.names, matrix.values, matrix.offsets, topics)
        return model

    fitted = zip(
        jobs,
        Workers(at_once).map(run, jobs, "Training" if len(jobs) > 2 and not is_large else None),
        strict=True,
    )
    return {name: model for (name, train, _), model in fitted if train is plan.train}, scores


def run_of(matrix: Matrix, scores: Floats, topics: list[str], name: str) -> Run:
    offsets, rows = take_groups(matrix.offsets, matrix.topic_numbers(topics))
    return ranked(topics, offsets, take(matrix.docnos, rows), scores[rows], name)


def first_stage_scores(matrix: Matrix) -> Floats:
    return (-1 - rank_in_group(matrix.offsets)).astype(np.float64)
