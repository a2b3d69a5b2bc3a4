"""Usage: usual_steps.py STEP WORK ARGUMENT…. Each step as people script it, with only the imports that it needs."""

import json
import sys
from collections import defaultdict
from pathlib import Path

import trec_files

DEPTH, MEASURES = 1000, {"map", "P_10", "ndcg_cut_10", "recip_rank"}


def read_pairs(path, place, kind):
    pairs = defaultdict(dict)
    for words in map(str.split, Path(path).read_text().splitlines()):
        pairs[words[0]][words[2]] = kind(words[place])
    return pairs


def write_run(run, path):
    with path.open("w") as file:
        for qid, scores in run.items():
            hits = enumerate(scores.items(), 1)
            file.write(
                "".join([f"{qid} Q0 {docno} {rank} {score:.6f} peer\n" for rank, (docno, score) in hits])
            )


def tokens(texts):
    import bm25s
    import Stemmer

    return bm25s.tokenize(
        list(texts), stopwords="en", stemmer=Stemmer.Stemmer("english"), show_progress=False
    )


def retrieved(work, topics, model=None):
    import bm25s

    model = model or bm25s.BM25.load(work / "bm25s", mmap=True)
    docnos, topics = json.loads((work / "docnos.json").read_text()), trec_files.topics(topics)
    places, scores = model.retrieve(tokens(topics.values()), k=DEPTH, n_threads=2, show_progress=False)
    rows = zip(topics, places.tolist(), scores.tolist(), strict=True)
    return {qid: dict(zip(map(docnos.__getitem__, own), values, strict=True)) for qid, own, values in rows}


def index(work, folder):
    import bm25s

    docnos, texts = zip(*trec_files.documents(folder), strict=True)
    model, split = bm25s.BM25(k1=1.2), tokens(texts)
    (work / "docnos.json").write_text(json.dumps(docnos))
    (work / "tokens.json").write_text(json.dumps([split.ids, split.vocab]))
    model.index(split, show_progress=False)
    model.save(work / "bm25s")


def search(work, topics):
    write_run(retrieved(work, topics), work / "search.run")


def build(work, topics, qrels):
    import pandas as pd

    labels, run = read_pairs(qrels, 3, int), retrieved(work, topics)
    rows = [
        (qid, docno, score, labels[qid].get(docno, 0)) for qid in run for docno, score in run[qid].items()
    ]
    pd.DataFrame(rows, columns=["qid", "docno", "bm25", "label"]).to_parquet(work / "matrix.parquet")


def sweep(work, topics, qrels, *values):
    """bm25s stores scores, so each setting is indexed again, from stored tokens."""
    import bm25s
    from pytrec_eval import RelevanceEvaluator

    split = bm25s.tokenization.Tokenized(*json.loads((work / "tokens.json").read_text()))
    evaluator = RelevanceEvaluator(read_pairs(qrels, 3, int), MEASURES)
    for b in values:
        model = bm25s.BM25(k1=1.2, b=float(b))
        model.index(split, show_progress=False)
        write_run(run := retrieved(work, topics, model), work / f"{b}.run")
        print(b, sum(row["map"] for row in evaluator.evaluate(run).values()))


def train(work, matrix):
    from stock_train import read, trained

    model, run = trained(*read(matrix))
    model.booster_.save_model(work / "model.txt")
    run.to_csv(work / "train.run", sep=" ", header=False, index=False)


def ablate(work, matrix, added):
    from stock_train import read, trained

    frame, features = read(matrix)
    for own in ([name for name in features if name != added], features):
        trained(frame, own)[1].to_csv(work / f"{len(own)}.run", sep=" ", header=False, index=False)


def rank(work, matrix):
    import lightgbm
    from stock_train import read

    frame, features = read(matrix)
    scores = lightgbm.Booster(model_file=work / "model.txt").predict(frame[features].to_numpy())
    run = frame[["qid", "docno"]].assign(score=scores).sort_values(["qid", "score"], ascending=[True, False])
    run.to_csv(work / "rank.run", sep=" ", header=False, index=False)


def fuse(work, *runs):
    fused = defaultdict(lambda: defaultdict(float))
    for run in runs:
        for qid, scores in read_pairs(run, 4, float).items():
            for place, docno in enumerate(sorted(scores, key=scores.get, reverse=True), 61):
                fused[qid][docno] += 1 / place
    best = {qid: dict(sorted(own.items(), key=lambda hit: -hit[1])) for qid, own in fused.items()}
    write_run(best, work / "fused.run")


def compare(work, qrels, *runs):
    from pytrec_eval import RelevanceEvaluator
    from scipy.stats import ttest_rel

    evaluator = RelevanceEvaluator(read_pairs(qrels, 3, int), MEASURES)
    first, second = (evaluator.evaluate(read_pairs(run, 4, float)) for run in runs)
    for name in MEASURES:
        print(name, ttest_rel(*([own[qid][name] for qid in first] for own in (first, second))).pvalue)


def coverage(work, qrels, *runs):
    import numpy as np
    from matplotlib.figure import Figure

    labels = read_pairs(qrels, 3, int)
    loaded = [read_pairs(run, 4, float) for run in runs]
    kinds = [[[labels[qid].get(docno, -1) for docno in list(run[qid])[:20]] for qid in run] for run in loaded]
    for k in (5, 10, 20):
        tops = [[np.sign(own[:k]).tolist() for own in run] for run in kinds]
        counts = np.mean([[[top.count(kind) for top in run] for kind in (1, 0, -1)] for run in tops], axis=0)
        np.savetxt(work / f"stats.{k}.csv", counts.T)
        figure = Figure((7, 2.7), layout="constrained")
        figure.subplots().stackplot(range(counts.shape[1]), counts, step="mid")
        figure.savefig(work / f"topics.{k}.png", dpi=300)


def export(work, matrix):
    from sklearn.datasets import dump_svmlight_file
    from stock_train import read

    frame, features = read(matrix)
    values = frame[features].fillna(0).to_numpy(copy=True)
    dump_svmlight_file(
        values,
        frame.label.to_numpy(copy=True),
        str(work / "matrix.letor"),
        query_id=frame.qid.astype(int).to_numpy(copy=True),
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
