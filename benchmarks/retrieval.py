"""1,000 topics' top 1,000, from an open index to a written run, against tantivy and bm25s; and a sweep."""

import statistics
import sys
import time

import bm25s
import sites
import Stemmer
import synthetic
import tantivy
from indexing import OURS, THEIRS
from timing import FEATMATRIX, HERE, WORK, cleared, print_table, side_by_side

import featmatrix
from featmatrix.pipeline.inputs import Inputs
from featmatrix.pipeline.search import search_run

sys.path.append(str(HERE / "peers"))
import trec_files
from tantivy_index import write_index

RUN, DEPTH = WORK / "search.run", 1000


def write(rankings):
    with RUN.open("w") as file:
        for qid, hits in rankings:
            file.write(
                "".join(
                    [
                        f"{qid} Q0 {docno} {rank} {score:.6f} peer\n"
                        for rank, (docno, score) in enumerate(hits, 1)
                    ]
                )
            )


def with_tantivy(records, topics):
    from concurrent.futures import ThreadPoolExecutor

    cleared(THEIRS)()
    index = write_index(records, THEIRS)
    index.reload()
    searcher = index.searcher()
    every = searcher.search(tantivy.Query.all_query(), searcher.num_docs).hits
    docnos = {(one.segment_ord, one.doc): searcher.doc(one)["docno"][0] for _, one in every}

    def hits(text):
        words = bm25s.tokenize(text, stopwords="en", return_ids=False, show_progress=False)[0]
        found = searcher.search(index.parse_query(" ".join(words), ["text"]), DEPTH, count=False).hits
        return [(docnos[one.segment_ord, one.doc], score) for score, one in found]

    def run():
        with ThreadPoolExecutor(2) as pool:
            write(zip(topics, pool.map(hits, topics.values()), strict=True))

    return run


def with_bm25s(records, topics):
    def tokens(texts):
        return bm25s.tokenize(
            list(texts), stopwords="en", stemmer=Stemmer.Stemmer("english"), show_progress=False
        )

    docnos, texts = zip(*records, strict=True)
    model = bm25s.BM25(k1=1.2, b=0.75, backend="numba")
    model.index(tokens(texts), show_progress=False)

    def run():
        places, scores = model.retrieve(tokens(topics.values()), k=DEPTH, n_threads=2, show_progress=False)
        rows = zip(topics, places.tolist(), scores.tolist(), strict=True)
        write((qid, zip(map(docnos.__getitem__, own), values, strict=True)) for qid, own, values in rows)

    return run


def warm_seconds(jobs):
    times = {name: [] for name in jobs}
    for _ in range(4):
        for name, job in jobs.items():
            RUN.unlink(missing_ok=True)
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(own[1:]) for name, own in times.items()}


def main():
    rows = []
    for name, folder in {"AP89-sized": synthetic.news(), "real text": sites.real_text()}.items():
        path = folder / "topics.1000.txt"
        index, records = (
            featmatrix.Index(folder / "docs", output=OURS),
            list(trec_files.documents(folder / "docs")),
        )
        inputs, topics = Inputs(index, path, None), trec_files.topics(path)
        jobs = {
            one: lambda i=inputs, one=one: search_run(i, RUN, None, {"scorer": one}, False)
            for one in ("bm25", "sdm", "rm3")
        }
        seconds = warm_seconds(
            jobs | {"tantivy": with_tantivy(records, topics), "bm25s": with_bm25s(records, topics)}
        )
        ours, theirs = seconds["bm25"], min(seconds["tantivy"], seconds["bm25s"])
        others = [f"{seconds[one]:.2f} s ({seconds[one] / ours:.1f}×)" for one in ("sdm", "rm3")]
        rows.append(
            [
                name,
                *(f"{seconds[one]:.2f} s" for one in ("bm25", "tantivy", "bm25s")),
                f"{theirs / ours:.1f}×",
                *others,
            ]
        )
    print_table(
        ["collection", "`bm25`", "tantivy", "bm25s", "faster", "`sdm` (× `bm25`)", "`rm3` (× `bm25`)"], rows
    )

    news, rows = synthetic.news(), []
    for topics in ("topics.txt", "topics.1000.txt"):
        sweep = [
            *FEATMATRIX,
            "sweep",
            "--collection",
            news / "docs",
            "--topics",
            news / topics,
            "--qrels",
            news / "qrels.txt",
            "--output",
            OURS,
        ]
        grids = {"one": "k1=1.2", "twenty": "k1=0.6,0.9,1.2,1.5,2; b=0.3,0.5,0.75,0.9"}
        costs = side_by_side(
            {name: [*sweep, "--grid", grid] for name, grid in grids.items()}, before=cleared(OURS / "sweep")
        )
        one, twenty = costs["one"].seconds, costs["twenty"].seconds
        rows.append(
            [
                f"{len(trec_files.topics(news / topics)):,} topics",
                f"{one:.2f} s",
                f"{twenty:.2f} s",
                f"{twenty / one:.1f}×",
            ]
        )
    print_table(["`sweep`, whole process", "1 setting", "20 settings", "ratio"], rows)


if __name__ == "__main__":
    main()
