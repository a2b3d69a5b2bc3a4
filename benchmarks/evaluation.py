"""`eval` beside NIST's trec_eval and ir_measures, whole process; and the other verbs that work on runs.

trec_eval is taken from PATH, or from the variable TREC_EVAL.
"""

import os
import shutil
import subprocess
import sys

import numpy as np
from timing import FEATMATRIX, WORK, print_table, side_by_side

FOLDER = WORK / "evaluation"
DEPTH = 1000

WRITE_A_RUN = """
import sys, time
from featmatrix.formats.runs import write_run
from featmatrix.formats.run_sources import read_run
run = read_run(sys.argv[1]).span(0, 1000)
times = []
for _ in range(5):
    start = time.perf_counter()
    with open(sys.argv[2], "wb") as file:
        write_run(run, file)
    times.append(time.perf_counter() - start)
print(sorted(times)[2])
"""

RANX_FUSION = """
import sys
from ranx import Run, fuse
runs = [Run.from_file(path, kind="trec") for path in sys.argv[2:]]
fuse(runs, norm=None, method="rrf").save(sys.argv[1], kind="trec")
"""


def make(topics, judged, docno, name, seed=0):
    """Qrels and a run with scores at four decimals, so with some ties. Runs of any seed share the qrels."""
    qrels, run = FOLDER / f"{name}.qrels", FOLDER / f"{name}.{seed}.run"
    if not run.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        pools, noise = np.random.default_rng(0), np.random.default_rng(seed + 1)
        partial = run.with_suffix(".partial")
        with qrels.open("w") as qrels_file, partial.open("w") as run_file:
            for topic in range(1001, 1001 + topics):
                pool = [
                    docno(number) for number in pools.choice(8_800_000, 2 * DEPTH, replace=False).tolist()
                ]
                labels = pools.choice(4, judged, p=[0.7, 0.15, 0.1, 0.05])
                qrels_file.writelines(f"{topic} 0 {pool[at]} {label}\n" for at, label in enumerate(labels))
                scores = noise.normal(10, 2, len(pool))
                scores[:judged] += 1 + labels
                best = np.argsort(-scores)[:DEPTH]
                run_file.writelines(
                    f"{topic} Q0 {pool[at]} {rank} {score:.4f} system\n"
                    for rank, (at, score) in enumerate(
                        zip(best.tolist(), scores[best].tolist(), strict=True), 1
                    )
                )
        partial.replace(run)
    return qrels, run


def web_docno(number):
    return f"clueweb12-{number // 10_000:04}wb-{number // 100 % 100:02}-{number % 100:05}"


def figure(output, name):
    return next(line.split()[-1] for line in output.splitlines() if line.split()[0] == name)


def rows_of(case, costs, peer):
    ours, theirs = costs["featmatrix"], costs[peer]
    cells = [f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB" for cost in (ours, theirs)]
    return [case, cells[0], peer, cells[1], f"{theirs.seconds / ours.seconds:.2f}×"]


def large(trec_eval, case, docno, name):
    qrels, run = make(7000, 20, docno, name)
    costs = side_by_side(
        {"featmatrix": [*FEATMATRIX, "eval", qrels, run], "trec_eval": [trec_eval, qrels, run]}
    )
    assert figure(costs["featmatrix"].output, "map") == figure(costs["trec_eval"].output, "map")
    return rows_of(f"`eval`, 7,000 × 1,000, {case}", costs, "trec_eval")


def small():
    qrels, run = make(50, 1000, web_docno, "small")
    measures = ["AP", "P@10", "nDCG@10", "RR"]
    commands = {
        "featmatrix": [*FEATMATRIX, "eval", qrels, run, "-m", ",".join(measures)],
        "ir_measures": [sys.executable, "-m", "ir_measures", qrels, run, *measures],
    }
    costs = side_by_side(commands, repeats=9)
    assert all(
        figure(costs["featmatrix"].output, m) == figure(costs["ir_measures"].output, m) for m in measures
    )
    return rows_of("`eval`, 50 × 1,000", costs, "ir_measures")


def fusion():
    runs = [make(50, 1000, web_docno, "small", seed)[1] for seed in range(4)]
    commands = {
        "featmatrix": [*FEATMATRIX, "fuse", *runs, "--run", FOLDER / "fused.run"],
        "ranx": [sys.executable, "-c", RANX_FUSION, FOLDER / "ranx.run", *runs],
    }
    subprocess.run(commands["ranx"], check=True, capture_output=True)  # It compiles on first use.
    return rows_of("`fuse`, 4 runs of 50 × 1,000", side_by_side(commands), "ranx")


def alone():
    qrels = make(50, 1000, web_docno, "small")[0]
    runs = [make(50, 1000, web_docno, "small", seed)[1] for seed in range(4)]
    commands = {
        "`compare`, 4 runs of 50 × 1,000": [*FEATMATRIX, "compare", qrels, *runs],
        "`coverage` of the same, with 4 plots": [*FEATMATRIX, "coverage", qrels, *runs, "--output", FOLDER],
    }
    rows = [[case, f"{cost.seconds:.2f} s"] for case, cost in side_by_side(commands).items()]
    command = [sys.executable, "-c", WRITE_A_RUN, make(7000, 20, str, "passages")[1], FOLDER / "written.run"]
    seconds = float(subprocess.run(command, check=True, capture_output=True).stdout)
    return [*rows, ["Writing a run of 1,000,000 lines, in process", f"{seconds:.3f} s"]]


def main(parts=("passages", "web", "small", "fusion", "alone")):
    trec_eval = os.environ.get("TREC_EVAL") or shutil.which("trec_eval")
    cases = {"small": small, "fusion": fusion}
    if trec_eval:
        cases = {
            "passages": lambda: large(trec_eval, "numbers as docnos", str, "passages"),
            "web": lambda: large(trec_eval, "ClueWeb docnos", web_docno, "web"),
        } | cases
    else:
        print("trec_eval was not found, so the large runs are left out.\n")
    if rows := [case() for name, case in cases.items() if name in parts]:
        print_table(["Job", "featmatrix", "Peer", "Its cost", "Our speed"], rows)
    if "alone" in parts:
        print_table(["Job", "featmatrix"], alone())


if __name__ == "__main__":
    main(sys.argv[1:]) if sys.argv[1:] else main()
