"""Usage: quality.py [--neural]. MAP on unseen topics: BM25's top 1,000, five folds, the mean of three seeds."""

import logging
import sys

import numpy as np
from timing import DATA, WORK, print_table

import featmatrix
from featmatrix.learning import LEARNERS

COLLECTIONS = {
    "Cranfield": ("cranfield/cran.all.1400.xml", "cranfield/topics.tsv", "cranfield/cranqrel.trec.txt"),
    "Vaswani": ("vaswani/doc-text.trec", "vaswani/query-text.trec", "vaswani/qrels"),
    "CACM": ("cacm/cacm.all", "cacm/query.text", "cacm/qrels.text"),
}
POOLED = ("cranfield/cran.all.1400.xml", "cranfield/topics.25.txt", "cranfield/qrels.pooled.txt")


def files(names):
    return [DATA / name for name in names]


def mean_ap(matrix, model, features=None):
    """Of BM25 and of the model."""
    tables = (
        featmatrix.train(matrix, model, features=features, folds=5, seed=seed, measure="MAP").table
        for seed in range(3)
    )
    return np.mean([table.MAP.iloc[[0, -1]] for table in tables], axis=0)


def row(name, pairs):
    gains = [ours / bm25 - 1 for bm25, ours in pairs]
    return [
        name,
        *(f"{ours:.4f} ({gain:+.1%})" for (_, ours), gain in zip(pairs, gains, strict=True)),
        f"{np.mean(gains):+.1%}",
    ]


def main(*flags):
    logging.disable()
    features = "neural" if "--neural" in flags else "rich"
    matrices = [WORK / "quality" / name / "matrix.parquet" for name in COLLECTIONS]
    for path, names in zip(matrices, COLLECTIONS.values(), strict=True):
        featmatrix.build(*files(names), candidates="bm25", features=features, output=path.parent)
    trials = [("auto", "neural")] * (features == "neural") + [("auto", "classic")]
    trials += [(name, "rich") for name in sorted(LEARNERS.entries, key=lambda name: name != "auto")]
    figures = {
        f"`{model}`, {columns}": [mean_ap(path, model, columns) for path in matrices]
        for model, columns in trials
    }
    baseline = ["`bm25`", *(f"{bm25:.4f}" for bm25, _ in figures["`auto`, rich"]), ""]
    print_table(
        ["learner, features", *COLLECTIONS, "mean gain"],
        [baseline, *(row(*item) for item in figures.items())],
    )

    rows = []
    for candidates in ("judged", "bm25"):
        matrix = featmatrix.build(*files(POOLED), candidates=candidates)
        pairs = [mean_ap(matrix, model) for model in ("auto", "lambdamart")]
        rows.append([candidates, f"{pairs[0][0]:.4f}", *row("", pairs)[1:-1]])
    print_table(["25 pooled Cranfield topics: candidates", "`bm25`", "`auto`", "`lambdamart`"], rows)

    rows, others = [], [files(names) for names in list(COLLECTIONS.values())[1:]]
    sources = {
        "BM25's top 1,000": COLLECTIONS["Cranfield"],
        "judged pairs": (*COLLECTIONS["Cranfield"][:2], POOLED[2]),
        "judged pairs of 25 topics": POOLED,
    }
    for name, names in sources.items():
        model = featmatrix.train(featmatrix.build(*files(names)), folds=5).model
        runs = [
            (qrels, featmatrix.search(*inputs), featmatrix.rank(model, *inputs)) for *inputs, qrels in others
        ]
        rows.append(
            row(
                name,
                [[featmatrix.evaluate(qrels, run, "AP").AP.iloc[0] for run in both] for qrels, *both in runs],
            )[:-1]
        )
    print_table(["`auto`, trained on Cranfield's", "on Vaswani", "on CACM"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
