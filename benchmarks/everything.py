"""Each command and verb, feature family and input format, on small and large real text, beside a peer."""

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
from html import escape

import trec_files

from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.topics import read_topics


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def plain_cacm():
    """CACM in the simple forms that the peers read."""
    folder, sources = WORK / "cacm", files(COLLECTIONS["CACM"])
    (folder / "docs").mkdir(parents=True, exist_ok=True)
    index, qrels = featmatrix.Index(sources[0]), read_qrels(sources[2])
    (folder / "docs" / "all").write_text(
        "".join(
            f"<DOC><DOCNO>{docno}</DOCNO><HEAD>{escape(own.get('title', ''))}</HEAD>"
            f"<TEXT>{escape(own.get('body', ''))}</TEXT></DOC>\n"
            for docno, own in index.documents(index.sorted_docnos.to_pylist()).items()
        )
    )
    topics = read_topics(sources[1])
    (folder / "topics.txt").write_text("".join(f"{int(qid)}.   {text}\n" for qid, text in topics.items()))
    rows = qrels.to_frame().itertuples(index=False)
    (folder / "qrels.txt").write_text("".join(f"{int(q)} 0 {int(d)} {label}\n" for q, d, label in rows))
    return [folder / name for name in ("docs", "topics.txt", "qrels.txt")]


def known_items(real):
    """Each of the real text's 1,000 topics is judged to have the document that it came from."""
    (qrels := real / "qrels.1000.txt").write_text("".join(f"{n + 1} 0 R{n} 1\n" for n in range(1000)))
    return [real / "docs", real / "topics.1000.txt", qrels]


def steps(collection, topics, qrels):
    """For each step: the command's arguments, the same call from Python, and the peer's name and command."""
    inputs, judged = ["--collection", collection, "--topics", topics], ["--qrels", qrels]
    own, runs = {"output": OURS}, [OURS / "runs" / f"{name}.run" for name in ("bm25", "pl2")]
    model, matrix = OURS / "models" / "auto.json", OURS / "matrix.parquet"
    building = partial(featmatrix.build, collection, topics, qrels, candidates="bm25", **own)

    def usual(tools, step, *arguments):
        return tools, peer("usual_steps", step, THEIRS, *arguments)

    return {
        "search": (
            inputs,
            partial(featmatrix.search, collection, topics, scorer="pl2", run=runs[1], **own),
            usual("bm25s", "search", topics),
        ),
        "sweep": (
            [*inputs, *judged, "--grid", "b=0.3,0.5,0.75"],
            partial(featmatrix.sweep, collection, topics, qrels, grid="b=0.3,0.5,0.75", **own),
            usual("bm25s, pytrec_eval", "sweep", topics, qrels, 0.3, 0.5, 0.75),
        ),
        "build --features bm25": (
            [*inputs, *judged, "--candidates", "bm25"],
            partial(building, features="bm25"),
            usual("bm25s, pandas", "build", topics, qrels),
        ),
        "build": ([*inputs, *judged, "--candidates", "bm25"], building, None),
        "train": ([], partial(featmatrix.train, **own), usual("LightGBM", "train", matrix)),
        "ablate": (
            ["--add", "lsa"],
            partial(featmatrix.ablate, add="lsa", **own),
            usual("LightGBM", "ablate", matrix, "lsa"),
        ),
        "rank --matrix": (
            [matrix, "--model-file", model],
            partial(featmatrix.rank, model, matrix=matrix, **own),
            usual("LightGBM", "rank", matrix),
        ),
        "rank": (
            ["--model-file", model, *inputs],
            partial(featmatrix.rank, model, collection, topics, **own),
            None,
        ),
        "fuse": (runs, partial(featmatrix.fuse, runs), usual("plain Python", "fuse", *runs)),
        "eval": (
            [qrels, runs[0]],
            partial(featmatrix.evaluate, qrels, runs[0]),
            ("trec_eval", ["trec_eval", qrels, runs[0]]),
        ),
        "compare": (
            [qrels, *runs],
            partial(featmatrix.compare, qrels, runs),
            usual("pytrec_eval, SciPy", "compare", qrels, *runs),
        ),
        "coverage": (
            [qrels, *runs],
            partial(featmatrix.coverage, qrels, runs, **own),
            usual("matplotlib", "coverage", qrels, *runs),
        ),
        "export": ([], partial(featmatrix.export, "letor", **own), usual("scikit-learn", "export", matrix)),
        "report": ([], None, None),
        "judge": ([qrels, *runs], None, None),
    }


def step_row(name, command, call, rival):
    ours = run_once(command).seconds
    row = [f"`{name}`", f"{ours:.2f} s", f"{seconds(call):.2f} s" if call else ""]
    if rival is None:
        return [*row, "", "", ""]
    theirs = run_once(rival[1]).seconds
    return [
        *row,
        rival[0],
        f"{theirs:.2f} s",
        f"{theirs / ours:.1f}×",
    ]


def commands_and_verbs(size, collection, topics, qrels):
    cleared(OURS, THEIRS)()
    rows = [
        step_row(
            "index",
            [*FEATMATRIX, "index", "--collection", collection, "--output", OURS],
            partial(featmatrix.Index, collection),
            ("tantivy", peer("tantivy_index", collection, THEIRS)),
        )
    ]
    run_once(peer("usual_steps", "index", THEIRS, collection))
    for name, (arguments, call, rival) in steps(collection, topics, qrels).items():
        where = [] if name in ("eval", "compare") else ["--output", OURS]
        rows.append(step_row(name, [*FEATMATRIX, *name.split(), *arguments, *where], call, rival))
    print_table([size, "command", "Python", "peer", "its time", "faster"], rows)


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
    sizes = {"CACM, 52 topics": plain_cacm(), "real text, 1,000 topics": known_items(real)}
    for size, inputs in sizes.items():
        commands_and_verbs(size, *inputs)
    sizes = {
        "CACM": files(COLLECTIONS["CACM"]),
        "real text, 25 topics": [real / "docs", real / "topics.txt", real / "qrels.txt"],
    }
    feature_families(sizes)
    input_formats(real / "docs")


if __name__ == "__main__":
    main()
