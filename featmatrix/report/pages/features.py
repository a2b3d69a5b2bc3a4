"""A matrix's features: how good each is alone, and which of them rank alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from featmatrix.arrays import Floats, group_of
from featmatrix.errors import count
from featmatrix.evaluation import Evaluator
from featmatrix.evaluation.measure import Measure
from featmatrix.evaluation.names import resolve
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.order import GroupSorter
from featmatrix.report.pages.findings import Findings, rounded
from featmatrix.workers import Workers

MAX_CELLS = 30_000_000
"""Past so many values, features are measured on a sample of the topics."""
MAX_CORRELATED = 20
MAX_CORRELATED_ROWS = 50_000


def feature_data(findings: Findings, matrix: Matrix, featured: str) -> dict[str, Any]:
    part = findings.parts[0]
    measures = resolve(part.comparison.measures)
    sample = _sample(matrix, MAX_CELLS // max(len(matrix.names), 30))
    evaluator = Evaluator(findings.qrels, sample.topics, sample.offsets, sample.docnos)
    directions, alone = zip(
        *Workers().map(lambda name: _alone(sample, name, evaluator, measures), matrix.names), strict=True
    )
    importances = {
        run: [one.importances.get(name, 0.0) for name in matrix.names]
        for run, one in findings.explanations.items()
    }
    merits = zip(importances.get(featured, [0.0] * len(alone)), (one[0] for one in alone), strict=True)
    leading = [at for at, _ in sorted(enumerate(merits), key=lambda one: one[1], reverse=True)][
        :MAX_CORRELATED
    ]
    order, correlations = _correlations(_sample(matrix, MAX_CORRELATED_ROWS), leading)
    baseline = _baseline(findings, sample.topics)
    topics = count(len(sample.topics), "topic")
    return {
        "names": matrix.names,
        "alone": alone,
        "lowerIsBetter": [direction < 0 for direction in directions],
        "baseline": baseline,
        "runs": [importances.get(run) for run in part.names],
        "correlated": order,
        "correlations": np.round(correlations, 2).tolist(),
        "title": "Importance, and quality alone" if importances else "Quality alone",
        "note": "Importance is a feature's share of the movement in the model's scores. " * bool(importances)
        + f"Alone, a feature ranks the candidates of {'all' if sample is matrix else 'a sample of'} {topics}"
        + "; ↓ means lowest first" * (min(directions) < 0)
        + (f". The dashed line is {part.comparison.baseline}." if baseline else "."),
        "correlationsNote": "Spearman's rank correlation within topics"
        + (f", for the {len(order)} leading features." if len(order) < len(matrix.names) else "."),
        "pushesNote": "Under a document are the features that set its score furthest above (+) or below (−) "
        f"those of the other documents here. {findings.explanations_note}",
    }


def _sample(matrix: Matrix, rows: int) -> Matrix:
    """Evenly spaced topics that hold about so many rows."""
    step = -(-len(matrix) // rows)
    return matrix if step <= 1 else matrix.select(matrix.topics[::step])


def _alone(
    matrix: Matrix, name: str, evaluator: Evaluator, measures: Sequence[Measure]
) -> tuple[int, list[float]]:
    """A feature's direction, as known or else the better one, and the means that it reaches in it."""
    results = []
    for direction in matrix.directions_to_try(name):
        ranking = evaluator.ranking(direction * matrix.column(name))
        results.append((direction, rounded(np.array([one.compute(ranking).mean() for one in measures]))))
    return max(results, key=lambda result: result[1][0])


def _baseline(findings: Findings, topics: list[str]) -> list[float] | None:
    """The baseline's means on these topics, if the report's parts cover them all."""
    values = {
        topic: own
        for part in findings.parts
        for one in [part.comparison]
        for topic, *own in zip(
            one.topics, *(one.values[one.baseline][name] for name in one.measures), strict=True
        )
    }
    return (
        rounded(np.mean([values[topic] for topic in topics], axis=0))
        if values.keys() >= set(topics)
        else None
    )


def _correlations(matrix: Matrix, columns: list[int]) -> tuple[list[int], Floats]:
    """The columns in an order that puts like beside like, and their correlations in that order."""
    ranks = np.array([_centred_ranks(matrix, column) for column in columns])
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1), 1e-300)[:, None]
    correlations = ranks @ ranks.T
    order, left = [0], list(range(1, len(columns)))
    while left:
        order.append(left.pop(int(abs(correlations[np.ix_(order[-3:], left)]).sum(axis=0).argmax())))
    return [columns[at] for at in order], correlations[np.ix_(order, order)]


def _centred_ranks(matrix: Matrix, column: int) -> Floats:
    """Ranks within each topic as shares of its length, around 0. Ties share a rank, and NaN is lowest."""
    values, topic = np.nan_to_num(matrix.values[:, column], nan=-np.inf), group_of(matrix.offsets)
    order = GroupSorter(matrix.offsets).descending(values)
    is_new = np.ones(len(values), bool)
    is_new[1:] = (values[order[1:]] != values[order[:-1]]) | (topic[1:] != topic[:-1])
    ties = np.append(np.flatnonzero(is_new), len(values))
    places = np.repeat((ties[:-1] + ties[1:]) / 2, np.diff(ties))
    starts, ends = matrix.offsets[topic], matrix.offsets[topic + 1]
    ranks = np.empty(len(values))
    ranks[order] = ((starts + ends) / 2 - places) / (ends - starts)
    return ranks
