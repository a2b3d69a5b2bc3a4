"""Learning: MQ2008's five folds, `train` beside stock LightGBM, a LETOR file of 1 GB, and 10 million rows.

Name parts to run only those: mq2008 train learners reading fitting quality huge.
"""

import sys
import time
from itertools import product

import numpy as np
from peers.stock_train import STOCK
from timing import DATA, FEATMATRIX, WORK, peer, print_table, run_once, side_by_side

from featmatrix.arrays import offsets_of
from featmatrix.formats.columns import strings
from featmatrix.formats.matrix import Matrix, matrix_writer
from featmatrix.formats.matrix_sources import read_matrix
from featmatrix.formats.qrels import Qrels
from featmatrix.learning import LEARNERS
from featmatrix.pipeline.export import export
from featmatrix.pipeline.train import train

FOLDER = WORK / "learning"

READ_OURS = "import sys; from featmatrix.formats.matrix_sources import read_matrix; read_matrix(sys.argv[1])"
# scikit-learn takes quadratic time to keep the qids, so it is spared them.
READ_THEIRS = "import sys; from sklearn.datasets import load_svmlight_file; load_svmlight_file(sys.argv[1])"


def web_rows(random, topics, depth, width):
    """Rows as in the large web sets: counts and scores, and five grades that depend on them in no linear way."""
    hidden = random.normal(size=(width, topics * depth)).astype(np.float32)
    hidden[12:] += 0.7 * hidden[np.arange(12, width) % 12]
    a, b, c, d, e, f = hidden[:6]
    merit = a + 0.5 * b - abs(c) + d * (e > 0) - 0.4 * (f - 1) ** 2 + 0.1 * hidden[6:12].sum(0)
    merit += random.normal(size=len(merit))
    labels = np.searchsorted([-1.4, 0.3, 2.0, 3.0], merit)
    values = hidden.astype(np.float64) + np.repeat(random.normal(0, 0.2, (width, topics)), depth, axis=1)
    values[1::2] = np.round(3 * np.exp(values[1::2]))
    return values.round(6).T, labels


def web_file():
    path = FOLDER / "web.letor"
    if not path.exists():
        topics, depth, width = 7000, 120, 136
        values, labels = web_rows(np.random.default_rng(0), topics, depth, width)
        ids, offsets = [str(topic + 1) for topic in range(topics)], offsets_of([depth] * topics)
        docnos = strings([f"d{row}" for row in range(len(labels))])
        names, qrels = [str(at + 1) for at in range(width)], Qrels(ids, offsets, docnos, labels)
        export("letor", path, matrix=Matrix(ids, offsets, docnos, names, values, labels, labels >= 0, qrels))
    return path


def huge_file():
    """10,000 topics of 1,000 candidates, with 40 features and a few judgments each."""
    path = FOLDER / "huge.parquet"
    if not path.exists():
        random, ids = np.random.default_rng(0), [str(topic) for topic in range(10_000)]
        names, no_qrels = (
            [f"f{at}" for at in range(40)],
            Qrels([], offsets_of([]), strings([]), np.zeros(0, int)),
        )
        with path.open("wb") as file, matrix_writer(file, names, ids, no_qrels, {}, {}) as writer:
            for first in range(0, len(ids), 200):
                values, grades = web_rows(random, 200, 1000, len(names))
                docnos = strings([f"d{row}" for row in range(first * 1000, (first + 200) * 1000)])
                writer.write(
                    ids[first : first + 200], offsets_of([1000] * 200), docnos, values, grades > 3, grades > 3
                )
    return path


def cranfield(topics):
    output = FOLDER / topics
    sources = [
        "--collection",
        DATA / "cranfield" / "cran.all.1400.xml",
        "--qrels",
        DATA / "cranfield" / "cranqrel.trec.txt",
    ]
    run_once([*FEATMATRIX, "build", *sources, "--topics", DATA / "cranfield" / topics, "--output", output])
    return output


def cost_text(cost):
    return f"{cost.seconds:.2f} s, {cost.megabytes:,.0f} MB"


def mq2008(learners="auto,additive,lambdamart,listnet,linear", seeds=(0, 1, 2)):
    parts = [read_matrix(DATA / "mq2008" / f"S{number}.txt") for number in range(1, 6)] * 2
    tables = [
        train(
            model=learners, train=parts[at : at + 3], valid=parts[at + 3], test=parts[at + 4], seed=seed
        ).table
        for seed in seeds
        for at in range(5)
    ]
    means = sum(table.set_index(["part", "run"]) for table in tables) / len(tables)
    rows = [
        [run, *(f"{value:.4f}" for value in (means.MAP["valid", run], row.MAP, row["nDCG@10"]))]
        for run, row in means.loc["test"].iterrows()
    ]
    print_table(["MQ2008, five folds, three seeds", "Validation MAP", "Test MAP", "Test nDCG@10"], rows)


def against_lightgbm():
    rows = []
    for topics in ("topics.25.txt", "topics.tsv"):
        output = cranfield(topics)
        script = peer("stock_train", output / "matrix.parquet", FOLDER / "run")
        ours, theirs = side_by_side({0: [*FEATMATRIX, "train", "--output", output], 1: script}).values()
        matrix = read_matrix(output / "matrix.parquet")
        size = f"{len(matrix.topics)} topics, {len(matrix):,} rows, {len(matrix.names)} features"
        rows.append([size, cost_text(ours), cost_text(theirs), f"{ours.seconds / theirs.seconds:.2f}×"])
    print_table(["Cranfield", "`train` with `auto`", "Stock LightGBM script", "Our time"], rows)


def learners():
    outputs = [cranfield(topics) for topics in ("topics.25.txt", "topics.tsv")]
    rows = {entry.name: [f"`{entry.name}`"] for entry in LEARNERS}
    for output, (name, row) in product(outputs, rows.items()):
        ours = run_once([*FEATMATRIX, "train", "--model", name, "--output", output]).seconds
        row += [f"{ours:.2f} s", ""]
        if name in STOCK:
            theirs = run_once(peer("stock_train", output / "matrix.parquet", FOLDER / "run", name)).seconds
            row[-1] = f"{theirs:.2f} s ({theirs / ours:.1f}×)"
    print_table(["`train --model`", "25 topics", "stock", "225 topics", "stock"], rows.values())


def reading():
    path = web_file()
    commands = {code: [sys.executable, "-c", code, path] for code in (READ_OURS, READ_THEIRS)}
    ours, theirs = side_by_side(commands, repeats=1).values()
    row = [f"{path.stat().st_size / 1e9:.2f} GB", cost_text(ours), cost_text(theirs)]
    print_table(
        ["LETOR file", "featmatrix", "scikit-learn", "Our speed"],
        [[*row, f"{theirs.seconds / ours.seconds:.1f}×"]],
    )


def stock_lightgbm(matrix):
    import lightgbm

    rows = lightgbm.Dataset(matrix.values, matrix.labels, group=np.diff(matrix.offsets))
    return lightgbm.train({"objective": "lambdarank", "verbosity": -1}, rows)


def fitting():
    """From a matrix in memory. Ours also normalises, ranks every topic, and evaluates."""
    import lightgbm  # noqa: F401

    matrix = read_matrix(web_file())
    start = time.perf_counter()
    training = train(matrix, "lambdamart")
    ours = time.perf_counter() - start
    part = matrix.select(training.parts["train"].topics)
    start = time.perf_counter()
    stock_lightgbm(part)
    theirs = time.perf_counter() - start
    row = [f"{len(part):,} × {len(part.names)}", f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}×"]
    print_table(["Training rows", "`train(matrix, 'lambdamart')`", "LightGBM's fit alone", "Our time"], [row])


def quality(sizes=(50, 500, 7000)):
    """Where relevance is neither linear nor monotone, `auto` has to find that out."""
    from featmatrix.evaluation import Evaluator

    matrix, rows = read_matrix(web_file()), []
    test = matrix.select(matrix.topics[-1000:])
    evaluator = Evaluator(test.qrels, test.topics, test.offsets, test.docnos)
    for size in sizes:
        part = matrix.select(matrix.topics[: min(size, 6000)])
        models = train(model="linear,lambdamart,auto", train=part).models.values()
        scores = [model.score(test.names, test.values, test.offsets) for model in models]
        scores.append(stock_lightgbm(part).predict(test.values))
        rows.append([f"{len(part.topics):,}", *(f"{evaluator.mean(one, 'nDCG@10'):.4f}" for one in scores)])
    print_table(["Synthetic web topics (nDCG@10)", "linear", "lambdamart", "auto", "Stock LightGBM"], rows)


def huge(models=("linear", "lambdamart", "auto")):
    command = [*FEATMATRIX, "train", "--matrix", huge_file(), "--output", FOLDER / "huge", "--model"]
    print_table(
        ["10 million rows × 40", "Whole process"],
        [[one, cost_text(run_once([*command, one]))] for one in models],
    )


PARTS = {
    "mq2008": mq2008,
    "train": against_lightgbm,
    "learners": learners,
    "reading": reading,
    "fitting": fitting,
    "quality": quality,
    "huge": huge,
}


def main(parts=tuple(PARTS)):
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in parts:
        if name in ("mq2008", "train", "learners") and not DATA.is_dir():
            print(f"The public collections are not in ../shared/data, so '{name}' is left out.\n")
        else:
            PARTS[name]()


if __name__ == "__main__":
    main(sys.argv[1:] or tuple(PARTS))
