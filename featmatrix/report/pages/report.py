"""The report: a verdict, the tables of `compare`, and the data from which the page draws the rest."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from featmatrix.errors import count, shorten
from featmatrix.evaluation.measures import interpolated_precision
from featmatrix.evaluation.ranking import Judgments, Ranking, join
from featmatrix.report.comparison import differences_table, means_table, wins_table
from featmatrix.report.pages.features import feature_data
from featmatrix.report.pages.findings import Findings, Part, rounded
from featmatrix.report.pages.listings import TOP, listings_within
from featmatrix.report.pages.rendering import json_bytes, render_page
from featmatrix.report.pages.verdict import featured_run, verdict
from featmatrix.report.tables import Table

DATA_BYTES = 18_000_000
"""The lists of documents stop where the page's data would pass this size."""
DEPTHS = (1, 5, 10, 20, 50, 100, 1000)

_QUERY_BYTES = 3_000_000


def report_page(findings: Findings) -> bytes:
    first = findings.parts[0]
    featured = featured_run(first)
    matrix = findings.matrix
    # Features are array work, and snippets Python's, so the two share the time well.
    with ThreadPoolExecutor(1) as beside:
        measuring = (
            None
            if matrix is None or not len(matrix)
            else beside.submit(feature_data, findings, matrix, featured)
        )
        parts = [_part_data(findings, part) for part in findings.parts]
        by_part = listings_within(DATA_BYTES - json_bytes(parts), findings, featured)
        features = measuring and measuring.result()
    for own, listings in zip(parts, by_part, strict=True):
        own["listings"] = [listings.get(topic, 0) for topic in own["topics"]]
    data: dict[str, object] = {
        "runs": first.names,
        "featured": first.names.index(featured),
        "measures": first.comparison.measures,
        "parts": parts,
        "features": features,
        "top": TOP,
        "hasText": findings.texts is not None,
    }
    sentence, evidence = verdict(first)
    return render_page(
        "report",
        ["charts.js", "report.js"],
        data,
        title=" against ".join(dict.fromkeys([featured, first.comparison.baseline])),
        verdict=sentence,
        evidence=evidence,
        means=[_means(part) for part in findings.parts],
        details=_details(first),
        remarks=findings.remarks,
        features=features,
        provenance=findings.provenance,
    )


def _name_of(part: Part) -> str:
    return count(len(part.comparison.topics), part.topics_noun)


def _means(part: Part) -> Table:
    return means_table(
        replace(part.comparison, contrasts={}) if part.is_seen else part.comparison, _name_of(part)
    )


def _details(part: Part) -> list[Table]:
    tables = [differences_table(part.comparison), wins_table(part.comparison)]
    return [replace(one, title=f"{one.title}, on {_name_of(part)}") for one in tables if one.rows]


def _part_data(findings: Findings, part: Part) -> dict[str, Any]:
    comparison = part.comparison
    topics, measures = comparison.topics, comparison.measures
    judgments = Judgments.of(findings.qrels, topics)
    rankings = [join(findings.qrels, part.runs[name], judgments) for name in part.names]
    deepest = max(int(ranking.retrieved.max()) for ranking in rankings)
    depths = [depth for depth in DEPTHS if depth <= max(deepest, 1)]
    contrasts = [[one[measure] for measure in measures] for one in comparison.contrasts.values()]
    query_characters = max(_QUERY_BYTES // len(findings.queries or [0]), 200)
    return {
        "name": _name_of(part),
        "noun": part.topics_noun,
        "topics": topics,
        "queries": [shorten(findings.queries.get(topic, ""), query_characters) for topic in topics],
        "relevant": np.diff(judgments.relevant().offsets).tolist(),
        "values": [[rounded(comparison.values[run][measure]) for measure in measures] for run in part.names],
        "changes": [None, *([rounded(one.differences) for one in own] for own in contrasts)],
        "tallies": [None, *([[one.wins, one.ties, one.losses] for one in own] for own in contrasts)],
        "curves": [_curve(ranking) for ranking in rankings],
        "depths": depths,
        "coverage": [[_shares(ranking, depth) for depth in depths] for ranking in rankings],
    }


def _curve(ranking: Ranking) -> list[float]:
    return rounded(np.array([interpolated_precision(ranking, k=tenths / 10).mean() for tenths in range(11)]))


def _shares(ranking: Ranking, depth: int) -> list[float]:
    """Of all documents down to this depth: the relevant, the non-relevant and the unjudged."""
    running = [
        0,
        len(ranking.hits(1, depth).rank),
        len(ranking.judged(depth).rank),
        ranking.length(depth).sum(),
    ]
    return rounded(np.diff(running) / max(running[-1], 1))
