import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from featmatrix.formats.output import staged
from featmatrix.pipeline.evaluate import Scope, evaluate, trec_eval_lines
from featmatrix.pipeline.training_record import write_record

WRAPPER = Path(__file__).resolve().parents[2] / "trec_eval_wrapper.sh"
TREC_EVAL = os.environ.get("TREC_EVAL") or shutil.which("trec_eval")
needs_trec_eval = pytest.mark.skipif(not TREC_EVAL, reason="NIST's trec_eval is not on PATH or in TREC_EVAL")

QRELS = "1 0 a 1\n1 0 b 0\n1 0 c 2\n2 0 a 1\n3 0 a 1\n"
RUN = "1 Q0 x 1 3 mine\n1 Q0 c 2 2 mine\n1 Q0 b 3 1 mine\n2 Q0 a 1 1 mine\n"


def figures(output):
    return {(row[0], row[1]): row[2] for row in map(str.split, output.splitlines()) if row[0] != "==>"}


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "qrels").write_text(QRELS)
    (tmp_path / "mu=5.run").write_text(RUN)


@pytest.mark.parametrize(
    ("expected", "arguments"),
    [
        ("out.test", "qrels.test results.test"),
        ("out.test", "qrels.test.with-comments results.test"),
        ("out.test.a", "-m all_trec qrels.test results.test"),
        ("out.test.aq", "-m all_trec -q qrels.test results.test"),
        ("out.test.aqc", "-m all_trec -q -c qrels.test results.trunc"),
    ],
)
def test_trec_eval_10s_outputs_are_reproduced(cli, data, expected, arguments):
    folder = data / "trec_eval"
    assert cli("eval", *arguments.split(), cwd=folder).stdout == (folder / expected).read_text()


@needs_trec_eval
@pytest.mark.parametrize(
    ("flags", "scope", "rel"),
    [
        ("-l2", Scope(), 2),
        ("-J", Scope(judged_only=True), 1),
        ("-M7 -J -l3", Scope(False, 7, True), 3),
        ("-M50", Scope(depth=50), 1),
    ],
)
def test_flags_agree_with_nists_program(data, flags, scope, rel):
    files = data / "dialects/qrels.web.151-200.txt", data / "dialects/web2012.ql.run"
    theirs = figures(
        subprocess.check_output([TREC_EVAL, "-q", "-mall_trec", *flags.split(), *files], text=True)
    )
    ours = figures("".join(trec_eval_lines(*files, ["all_trec"], scope, rel=rel, per_topic=True)))
    # Version 10 changed interpolated precision, and version 9 divides by zero for an emptied list.
    same = {
        key: text
        for key, text in theirs.items()
        if not key[0].startswith(("iprec", "11pt")) and "nan" not in text
    }
    assert len(same) > 3000 and {key: ours[key] for key in same} == same


def test_a_topic_that_the_run_lacks_is_skipped_unless_c_is_given(cli):
    result = cli("eval", "-m", "map", "qrels", "-", input=RUN)
    assert result.stdout == "map                   \tall\t0.6250\n" and "1 topic (3)" in result.stderr
    assert figures(cli("eval", "-qcn", "-mnum_rel_ret", "-l2", "qrels", "mu=5.run").stdout) == {
        ("num_rel_ret", "1"): "1",
        ("num_rel_ret", "2"): "0",
        ("num_rel_ret", "3"): "0",
    }


def test_trec_evals_names_come_in_its_order_and_the_others_as_typed(cli):
    output = cli(
        "eval", "qrels", "mu=5.run", "-m", "RR(rel=2)@10", "-m", "P.10,5", "-m", "map", "-M2", "-J"
    ).stdout
    assert [(name, text) for (name, _), text in figures(output).items()] == [
        ("map", "0.7500"),
        ("P_5", "0.2000"),
        ("P_10", "0.1000"),
        ("RR(rel=2)@10", "0.5000"),
    ]


def test_ids_spelled_differently_are_matched_without_changing_the_order_of_ties(cli, tmp_path):
    (tmp_path / "cacm").write_text("01 0046 0 0\n")
    output = cli("eval", "-q", "-m", "RR", "cacm", "-", input="1 Q0 46 1 1 r\n1 Q0 1410 1 1 r\n").stdout
    assert figures(output)["RR", "01"] == "1.0000"


def test_bad_input_exits_with_one_message(cli):
    assert "line 1: qrels have four columns" in cli("eval", "mu=5.run", "qrels", status=2).stderr
    assert "no topic id is shared" in cli("eval", "qrels", "-", input="T1 Q0 a 1 1 r\n", status=2).stderr


def test_eval_imports_neither_pandas_nor_numba(cli):
    result = cli(
        "eval", "-m", "all_trec", "qrels", "mu=5.run", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "pyarrow" in imported and not imported & {"pandas", "numba", "scipy"}


def test_evaluate_returns_frames(tmp_path):
    runs = {"file": tmp_path / "mu=5.run", "dict": {"3": {"a": 1}}}
    assert evaluate(tmp_path / "qrels", runs, "AP,NumRet").values.tolist() == [
        ["file", 2, 0.625, 4],
        ["dict", 1, 1, 1],
    ]
    by_topic = evaluate(
        tmp_path / "qrels", [{"qid": 3, "docno": "a", "score": 1}], ["AP"], per_topic=True, complete=True
    )
    assert by_topic[["qid", "AP"]].values.tolist() == [["1", 0], ["2", 0], ["3", 1]]


STRICT_TREC_EVAL = """#!/bin/sh
# As version 10 does, stop at a topic of the qrels that the run lacks, unless -c is given.
for argument; do qrels=${run:-} run=$argument; done
case " $* " in
    *" -c "*) ;;
    *) awk 'NR == FNR {has[$1]; next} !($1 in has) {exit 4}' - "$qrels" <"$run" || exit 4 ;;
esac
echo "nist all yes"
exec "$REAL" "$@"
"""


@pytest.fixture(params=["featmatrix", pytest.param("nist", marks=needs_trec_eval)])
def wrapper(request, tmp_path):
    """The script in a folder with a blank in its name, beside an environment, and a PATH without ours."""
    home, programs = tmp_path / "my clone", tmp_path / "bin"
    (home / ".venv/bin").mkdir(parents=True)
    programs.mkdir()
    script = shutil.copy(WRAPPER, home)
    for name in ("awk", "cat", "cmp", "dirname", "mktemp", "rm", "readlink"):
        (programs / name).symlink_to(shutil.which(name))
    stand_ins = {home / ".venv/bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'}
    for path, text in (
        stand_ins | ({programs / "trec_eval": STRICT_TREC_EVAL} if request.param == "nist" else {})
    ).items():
        path.write_text(text)
        path.chmod(0o755)

    def run(*arguments, status=0, by=request.param, **options):
        environment = os.environ | {"PATH": str(programs), "REAL": TREC_EVAL or ""}
        result = subprocess.run(
            [script, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True, **options
        )
        assert result.returncode == status, result.stderr
        assert status or ("nist all" in result.stdout) == (by == "nist")
        return result

    return run


def test_the_wrapper_scores_a_run_on_its_own_topics(wrapper):
    assert figures(wrapper("-m", "map", "-q", "qrels", "mu=5.run").stdout)["map", "all"] == "0.6250"
    assert figures(wrapper("-qcm", "map", "qrels", "mu=5.run", "-c").stdout)["map", "all"] == "0.4167"
    output = wrapper("--query_eval_wanted", "--Max_retrieved_per_topic=1", "qrels", "mu=5.run").stdout
    assert figures(output)["num_ret", "1"] == "1"
    assert figures(wrapper("--level_for_rel", "2", "qrels", "-", input=RUN).stdout)["num_rel", "all"] == "1"


def test_the_wrapper_finds_the_qrels_beside_a_run_and_the_last_training(wrapper, tmp_path):
    assert "no mu=5.qrels beside" in wrapper("mu=5.run", status=2).stderr
    assert "nothing is trained" in wrapper(status=2).stderr
    output = tmp_path / "my clone/output"
    (output / "runs").mkdir(parents=True)
    for name, text in {
        "a.test.run": RUN,
        "a.test.qrels": QRELS,
        "a.train.run": RUN,
        "a.train.qrels": "2 0 a 1\n",
    }.items():
        (output / "runs" / name).write_text(text)
    with staged() as staging:
        write_record(staging, output, [], {"runs": ["runs/a.train.run", "runs/a.test.run"]})
    assert figures(wrapper(str(output / "runs/a.test.run")).stdout)["map", "all"] == "0.4167"
    lines = wrapper("-m", "map").stdout.splitlines()
    assert [line.split()[-1] for line in lines if line.startswith("map")] == ["1.0000", "0.4167"]
    (output / "matrix.parquet").write_text("a later build")
    assert "train again" in wrapper(status=2).stderr


@pytest.mark.parametrize(
    "qrels", ["2 a 0 0\n", "02 0 a 1\n", "2 a L1\n", "qid,docno,label\n2,a,1\n", "\ufeff2 0 a 1\n"]
)
def test_the_wrapper_keeps_from_nists_program_what_it_would_misread(wrapper, tmp_path, qrels):
    (tmp_path / "qrels").write_text(qrels)
    assert figures(wrapper("qrels", "mu=5.run", by="featmatrix").stdout)["map", "all"] == "1.0000"
