"""Small made-up matrices."""

from dataclasses import replace

import numpy as np

from featmatrix.arrays import offsets_of
from featmatrix.formats.columns import strings
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.qrels import Qrels

NAMES = ["bm25", "title", "slashes", "noise"]
RECIPE = {
    "candidates": "bm25",
    "directions": {"bm25": 1, "title": 1, "slashes": -1, "noise": 0},
    "sets": {"classic": ["bm25", "slashes"]},
}


def matrix_of(rows, names, recipe=None, unretrieved=()):
    """From `(qid, docno, label, value, …)`, grouped by topic. `unretrieved` adds judgments that have no row."""
    topics = list(dict.fromkeys(row[0] for row in [*rows, *unretrieved]))
    judgments = sorted([*rows, *unretrieved], key=lambda row: topics.index(row[0]))

    def parts(some):
        sizes = [sum(row[0] == topic for row in some) for topic in topics]
        return (
            offsets_of(sizes),
            strings([row[1] for row in some]),
            np.array([row[2] for row in some], np.int64),
        )

    offsets, docnos, labels = parts(rows)
    values = np.array([row[3:] for row in rows], float)
    queries = {topic: f"about {topic}" for topic in topics}
    qrels = Qrels(topics, *parts(judgments))
    return Matrix(topics, offsets, docnos, names, values, labels, labels >= 0, qrels, queries, recipe or {})


def made_matrix(topics=25, depth=40, seed=0, merit=lambda bm25, title, slashes: bm25 + 2 * title - slashes):
    """BM25 tells part of the story, two more columns tell the rest, and one tells nothing."""
    random, rows = np.random.default_rng(seed), []
    for topic in range(1, topics + 1):
        bm25, title, slashes, noise, luck = random.normal(size=(5, depth))
        bm25, slashes = np.sort(bm25)[::-1], slashes.round()
        merits = merit(bm25, title, slashes) + 0.5 * luck
        labels = np.searchsorted(np.quantile(merits, [0.8, 0.95]), merits)
        columns = zip(labels, bm25 * random.uniform(1, 3) + 10, title, slashes + 4, noise, strict=True)
        rows += [
            (str(topic), f"d{at}", *row) for at, row in zip(random.permutation(depth), columns, strict=True)
        ]
    return matrix_of(rows, NAMES, RECIPE)


def with_labels(matrix, labels):
    return replace(matrix, labels=labels, qrels=replace(matrix.qrels, labels=labels))


def saved(matrix, path):
    path.parent.mkdir(exist_ok=True, parents=True)
    with path.open("wb") as file:
        matrix.write(file)
    return path


def figure(training, run, measure="MAP", part=None):
    return training.parts[part or training.held_out].comparison.mean(run, measure)
