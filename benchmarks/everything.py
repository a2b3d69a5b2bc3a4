"""Each command and verb, feature family and input format, on a small and a large collection of real text."""

import csv
import gzip
import json
import logging
import sys
import time
from functools import partial

import pandas as pd
import sites
from indexing import OURS, THEIRS
from quality import COLLECTIONS, files
from timing import FEATMATRIX, HERE, WORK, cleared, peer, print_table, run_once

import featmatrix
from featmatrix.features.columns import FEATURES, SCORERS

sys.path.append(str(HERE / "peers"))
import trec_files


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def steps(collection, topics, qrels):
    """For each step, the command's arguments and the same call from Python."""
    inputs, judged = ["--collection", collection, "--topics", topics], ["--qrels", qrels]
    own, runs = {"output": OURS}, [OURS / "runs" / f"{name}.run" for name in ("bm25", "pl2")]
    model = OURS / "models" / "auto.json"
    return {
        "build": (
            [*inputs, *judged, "--candidates", "bm25"],
            lambda: featmatrix.build(collection, topics, qrels, candidates="bm25", **own),
        ),
        "index": (inputs[:2], lambda: featmatrix.Index(collection, **own)),
        "train": ([], lambda: featmatrix.train(**own)),
        "ablate": (["--add", "lsa"], lambda: featmatrix.ablate(add="lsa", **own)),
        "rank": (["--model-file", model, *inputs], lambda: featmatrix.rank(model, collection, topics, **own)),
        "search": (inputs, lambda: featmatrix.search(collection, topics, scorer="pl2", **own)),
        "sweep": (
            [*inputs, *judged, "--grid", "b=0.3,0.5,0.75"],
            lambda: featmatrix.sweep(collection, topics, qrels, grid="b=0.3,0.5,0.75", **own),
        ),
        "fuse": (runs, lambda: featmatrix.fuse(runs)),
        "eval": ([qrels, runs[0]], lambda: featmatrix.evaluate(qrels, runs[0])),
        "compare": ([qrels, *runs], lambda: featmatrix.compare(qrels, runs)),
        "coverage": ([qrels, *runs], lambda: featmatrix.coverage(qrels, runs, **own)),
        "export": ([], lambda: featmatrix.export("letor", **own)),
        "report": ([], None),
        "judge": ([qrels, *runs], None),
    }


def commands_and_verbs(sizes):
    rows = {}
    for inputs in sizes.values():
        cleared(OURS)()
        featmatrix.Index(inputs[0], output=OURS)
        for name, (arguments, call) in steps(*inputs).items():
            where = [] if name in ("eval", "compare") else ["--output", OURS]
            command = run_once([*FEATMATRIX, name, *arguments, *where]).seconds
            rows.setdefault(name, [f"`{name}`"]).extend(
                [f"{command:.2f} s", f"{seconds(call):.2f} s" if call else ""]
            )
    print_table(
        ["with an index", *(f"{size}: {way}" for size in sizes for way in ("command", "Python"))],
        rows.values(),
    )


def feature_families(sizes):
    families = {}
    for entry in [*SCORERS, *FEATURES]:
        family = entry.function.__module__.rpartition(".")[2]
        if family not in ("neural", "imported", "priors", "structured") and not entry.traits.get("needs"):
            families.setdefault(family, []).append(entry.name)
    rows = {family: [family.replace("_", " "), len(names)] for family, names in families.items()}
    for collection, topics, qrels in sizes.values():
        for family, names in families.items():
            index = featmatrix.Index(collection, output=OURS)
            rows[family].append(
                f"{seconds(partial(featmatrix.build, index, topics, qrels, features=names, candidates='bm25')):.2f} s"
            )
    print_table(["family, on BM25's top 1,000", "columns", *sizes], rows.values())


def input_formats(folder):
    made = WORK / "formats"
    made.mkdir(exist_ok=True)
    frame = pd.DataFrame(trec_files.documents(folder), columns=["docno", "text"])
    frame.to_parquet(made / "a.parquet")
    frame.to_csv(made / "a.csv", index=False)
    frame.to_csv(made / "a.tsv", sep="\t", index=False, header=False, quoting=csv.QUOTE_NONE)
    (made / "a.jsonl").write_text("".join(json.dumps(one) + "\n" for one in frame.to_dict("records")))
    (made / "a.jsonl.gz").write_bytes(gzip.compress((made / "a.jsonl").read_bytes(), 1))
    (made / "a.smart").write_text("".join(f".I {docno}\n.W\n {text}\n" for docno, text in frame.to_numpy()))
    cleared(THEIRS)()
    tantivy, rows = run_once(peer("tantivy_index", folder, THEIRS)).seconds, []
    for path in [folder, *sorted(made.iterdir())]:
        cleared(OURS)()
        ours = run_once([*FEATMATRIX, "index", "--collection", path, "--output", OURS]).seconds
        rows.append(
            [path.name.removeprefix("a.").replace("docs", "trec"), f"{ours:.2f} s", f"{tantivy / ours:.1f}×"]
        )
    ours = seconds(lambda: featmatrix.Index(frame))
    rows.append(["a frame, from Python", f"{ours:.2f} s", f"{tantivy / ours:.1f}×"])
    print_table(
        ["indexing the real text as", "time", f"faster than tantivy on the TREC files ({tantivy:.2f} s)"],
        rows,
    )


def main():
    logging.disable()
    real = sites.real_text()
    sizes = {
        "CACM": files(COLLECTIONS["CACM"]),
        "real text": [real / "docs", real / "topics.txt", real / "qrels.txt"],
    }
    commands_and_verbs(sizes)
    feature_families(sizes)
    input_formats(real / "docs")


if __name__ == "__main__":
    main()
