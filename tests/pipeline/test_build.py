import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import featmatrix
from featmatrix import sample
from featmatrix.errors import InputError

ROOT = Path(__file__).parents[2]
CLASSIC = "okapi_tf tfidf bm25 lm_laplace lm_jm lm_dirichlet cosine proximity min_span avg_min_dist matched_terms doc_length"
DOCUMENTS = {"46": "owl", "007": "owl elk", "7": "elk", "x": "fox"}


def figures(text):
    return {line.split()[0]: line.split()[2] for line in text.splitlines() if "\tall\t" in line}


@pytest.mark.parametrize("with_nist", [False, True])
def test_the_main_job_on_the_sample(cli, tmp_path, with_nist):
    nist = shutil.which("trec_eval")
    if with_nist and not nist:
        pytest.skip("NIST's trec_eval is not on PATH")
    assert "Documents  250" in cli("build").stdout
    printed = cli("train", "--model", "lambdamart").stdout
    assert "20 topics" in printed and "5 topics" in printed and "judged documents only" in printed
    path = os.pathsep.join(
        [
            *([str(Path(nist).parent)] if with_nist else []),
            str(Path(sys.executable).parent),
            "/usr/bin",
            "/bin",
        ]
    )
    command = [ROOT / "trec_eval_wrapper.sh", ROOT / "qrels/sample.qrels", "output/runs/lambdamart.test.run"]
    theirs = figures(
        subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True, check=True
        ).stdout
    )
    ours = printed.partition("Test")[2].partition("\nlambdamart")[2].split()
    assert theirs["num_q"] == "5" and [one[:6] for one in ours[:3]] == [
        theirs["map"],
        theirs["P_5"],
        theirs["P_10"],
    ]


def test_the_course_task_on_cranfield(cli, data, tmp_path):
    folder = data / "cranfield"
    cli(
        "build",
        "--collection",
        folder,
        "--topics",
        folder / "topics.25.txt",
        "--qrels",
        folder / "qrels.pooled.txt",
        "--features",
        "classic",
    )
    matrix = pd.read_parquet(tmp_path / "output/matrix.parquet")
    assert (
        list(matrix) == ["qid", "docno", *CLASSIC.split(), "label", "judged"]
        and len(matrix) == 5254
        and matrix.judged.all()
    )


def build(lines, topics=None, **settings):
    qrels = [dict(zip(("qid", "docno", "label"), line.split(), strict=True)) for line in lines.split(",")]
    matrix = featmatrix.build(DOCUMENTS, topics or {"051": "owl"}, qrels, features="bm25", **settings)
    return matrix[["qid", "docno", "label", "judged"]].to_numpy().tolist()


def test_ids_are_matched_and_spelled_as_in_the_qrels(caplog):
    rows = build("51 7 0,51 007 2,51 0046 -2,51 gone 1,52 x 1", {"051": "owl", "9": "elk"})
    assert rows == [["51", "0046", -2, True], ["51", "007", 2, True], ["51", "7", 0, True]]
    for said in ("1 topic with no judgments: 9", "topic set lacks: 52", "1 judged pair (gone)"):
        assert said in caplog.text


def test_qrels_of_relevant_documents_alone_bring_retrieved_candidates(caplog):
    assert build("51 007 1,51 x 1") == [["51", "46", 0, False], ["51", "007", 1, True]]
    assert "would teach nothing" in caplog.text
    assert (
        len(build("51 007 1,51 x 1", candidates="judged")) == 2
        and len(build("51 007 1,51 x 0", candidates="pl2", depth=1)) == 1
    )


def test_candidates_from_a_run(tmp_path):
    (tmp_path / "r").write_text("0051 Q0 x 9 3 r\n0051 Q0 gone 1 2 r\n0051 Q0 7 1 1.5 r\n0051 Q0 46 1 1 r\n")
    assert build("51 7 1", candidates=tmp_path / "r", depth=3) == [
        ["51", "x", 0, False],
        ["51", "7", 1, True],
    ]


def test_a_topic_that_retrieves_nothing_is_named(caplog):
    assert len(build("1 46 1,2 7 1", {"1": "owl", "2": "the zebra"})) == 2
    assert "No candidates for 1 topic (2)" in caplog.text


@pytest.mark.parametrize(
    ("lines", "settings", "cause"),
    [
        ("9 7 1", {}, "no topic id is shared.* 051.* 9"),
        ("51 D1 1", {}, r"none of the judged documents \(D1\)"),
        ("51 7 1", {"candidates": "bm52"}, "did you mean 'bm25'"),
        ("51 7 1", {"depth": 0}, "depth must be"),
        ("51 7 1", {"stemer": "none"}, "did you mean 'stemmer'"),
    ],
)
def test_refusals(lines, settings, cause):
    with pytest.raises(InputError, match=cause):
        build(lines, **settings)


def test_bad_input_is_one_message_and_leaves_the_matrix(cli, tmp_path):
    cli("build", "--features", "bm25")
    before = (tmp_path / "output/matrix.parquet").read_bytes()
    (tmp_path / "docs").write_text("<DOC><DOCNO>a</DOCNO></DOC>\n<DOC>")
    for collection, cause in (
        ("docs", "docs, line 2: this <DOC> has no </DOC>"),
        ("nowhere", "nowhere: no such file"),
    ):
        result = cli(
            "build", "--collection", collection, "--topics", sample.TOPICS, "--qrels", sample.QRELS, status=2
        )
        assert cause in result.stderr and len(result.stderr.splitlines()) == 1 and not result.stdout
    assert (tmp_path / "output/matrix.parquet").read_bytes() == before


@pytest.mark.parametrize("arguments", ["--help", "build --help", "run --help", "--version"])
def test_help_loads_no_heavy_library(arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "featmatrix", *arguments.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {
        "numpy",
        "pandas",
        "pyarrow",
        "numba",
        "lightgbm",
        "sklearn",
        "scipy",
    }


def test_a_read_only_install_with_no_home_runs(tmp_path):
    if os.environ.get("NUMBA_BOUNDSCHECK"):
        pytest.skip("loops with bounds checks are never cached")
    shutil.copytree(
        ROOT / "featmatrix", tmp_path / "featmatrix", ignore=shutil.ignore_patterns("__pycache__")
    )
    (tmp_path / "featmatrix/__pycache__").write_text("")  # Not even root can make a folder here.
    environment = os.environ | {"HOME": os.devnull, "XDG_CACHE_HOME": ""}
    result = subprocess.run(
        [sys.executable, "-m", "featmatrix", "build"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stderr.count("Compiling") == 1 and "Documents  250" in result.stdout
