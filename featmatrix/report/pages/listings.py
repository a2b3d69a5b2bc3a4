"""Each topic's top documents under every run, as far as the page's size allows."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from featmatrix.arrays import Longs, group_of, offsets_of, reduce_groups
from featmatrix.formats.columns import strings
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.runs import Run
from featmatrix.report.pages.findings import Explanation, Findings, Part
from featmatrix.report.pages.rendering import json_bytes
from featmatrix.report.pages.snippets import Document, Marker, Passages, Texts, marked

TOP = 10
PUSHES = 3
MAX_LISTED_ROWS = 200_000
MAX_ROWS_WITH_TEXT = 30_000

Listing = dict[str, Any]


def listings_within(budget: int, findings: Findings, featured: str) -> list[dict[str, Listing]]:
    """For each part, listings by topic, in at most `budget` bytes.

    Every topic gets its lists before any gets text. The first part comes first, and in it the topics that
    changed most.
    """
    by_part: list[dict[str, Listing]] = []
    for part in findings.parts:
        by_part.append({})
        topics = _by_change(part, featured)[: MAX_LISTED_ROWS // (TOP * len(part.runs))]
        for topic, listing in zip(topics, _listings(findings, part, topics), strict=True):
            if (size := json_bytes(listing)) > budget:
                break
            by_part[-1][topic], budget = listing, budget - size
    if findings.texts:
        listed = [(findings.queries.get(topic, ""), one) for own in by_part for topic, one in own.items()]
        for (_, listing), addition in zip(listed, _texts(findings.texts, listed), strict=False):
            if (budget := budget - json_bytes(addition)) < 0:
                break
            listing |= addition
    return by_part


def _by_change(part: Part, featured: str) -> list[str]:
    comparison = part.comparison
    if featured not in comparison.contrasts:
        return comparison.topics
    differences = comparison.contrasts[featured][comparison.measures[0]].differences
    return [comparison.topics[at] for at in np.argsort(-abs(differences), kind="stable")]


def _listings(findings: Findings, part: Part, topics: list[str]) -> Iterator[Listing]:
    runs = [part.runs[name] for name in part.names]
    tops = [run.top(TOP).select(topics) for run in runs]
    columns = [(top.docnos.to_pylist(), top.offsets.tolist()) for top in tops]
    unions = [
        list(
            dict.fromkeys(
                docno for docnos, offsets in columns for docno in docnos[offsets[at] : offsets[at + 1]]
            )
        )
        for at in range(len(topics))
    ]
    offsets = offsets_of([len(union) for union in unions])
    docnos = strings([docno for union in unions for docno in union])
    # As qrels, the shown documents can be looked up in a run or a matrix by the evaluator's own join.
    shown = Qrels(topics, offsets, docnos, np.zeros(len(docnos), np.int64))
    labels, is_listed = findings.qrels.labels_for(topics, offsets, docnos)
    known = [
        label if listed else None for label, listed in zip(labels.tolist(), is_listed.tolist(), strict=True)
    ]
    ranks = [_ranks(shown, run).tolist() for run in runs]
    pushes = {
        number: _pushes(shown, findings.matrix, findings.explanations[name])
        for number, name in enumerate(part.names)
        if findings.matrix is not None and name in findings.explanations
    }
    for union, (start, end) in zip(unions, pairwise(offsets.tolist()), strict=True):
        yield {
            "docnos": union,
            "labels": known[start:end],
            "ranks": [own[start:end] for own in ranks],
            "pushes": {number: own[start:end] for number, own in pushes.items()},
        }


def _rows_in(shown: Qrels, source: Run | Matrix) -> Longs:
    """Each shown document's row, or -1."""
    rows, ours = shown.join(source.topics, source.offsets, source.docnos)
    found = np.full(len(shown.docnos), -1, np.int64)
    found[ours] = rows
    return found


def _ranks(shown: Qrels, run: Run) -> Longs:
    """From 1, and 0 for a document that the run lacks."""
    rows = _rows_in(shown, run)
    return np.where(rows < 0, 0, rows + 1 - run.offsets[np.searchsorted(run.offsets, rows, "right") - 1])


def _pushes(shown: Qrels, matrix: Matrix, explanation: Explanation) -> list[list[float]]:
    """For each shown document: feature, amount, feature, amount …, for those that set it apart most.

    An amount is the feature's contribution less its mean over the topic's shown documents, since those are
    the ones that the document had to pass.
    """
    rows = _rows_in(shown, matrix)
    present = np.flatnonzero(rows >= 0)
    pushes: list[list[float]] = [[] for _ in rows]
    if not len(present):
        return pushes
    offsets = np.searchsorted(present, shown.offsets)
    parts = explanation.contributions(rows[present])
    means = reduce_groups(np.add, parts, offsets) / np.maximum(np.diff(offsets), 1)[:, None]
    parts = parts - means[group_of(offsets)]
    strongest = np.argsort(-abs(parts), axis=1, kind="stable")[:, :PUSHES]
    amounts = np.take_along_axis(parts, strongest, axis=1)
    columns = np.array([matrix.names.index(name) for name in explanation.features])[strongest]
    floor = 1e-6 * abs(amounts).max()
    for at, features, own in zip(present.tolist(), columns.tolist(), amounts.tolist(), strict=True):
        for feature, amount in zip(features, own, strict=True):
            if abs(amount) > floor:
                pushes[at] += [feature, float(f"{amount:.2g}")]
    return pushes


def _texts(texts: Texts, listed: Sequence[tuple[str, Listing]]) -> Iterator[Listing]:
    ends = np.cumsum([len(listing["docnos"]) for _, listing in listed])
    wanted = listed[: int(np.searchsorted(ends, MAX_ROWS_WITH_TEXT, "right"))]
    documents = texts.documents(docno for _, listing in wanted for docno in listing["docnos"])
    marker = Marker(texts.terms, documents.values())
    passages = lru_cache(2048)(Passages)
    for query, listing in wanted:
        forms = marker.forms(query)
        own = [documents.get(docno, Document("", "", "")) for docno in listing["docnos"]]
        rows = [[one.title, one.url, passages(one.body).best(forms)] for one in own]
        yield {"texts": rows, "marks": marked(forms, (f"{title} {text}" for title, _, text in rows))}
