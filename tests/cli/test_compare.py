import csv
import io
import json
import os

import pytest

from featmatrix.errors import InputError
from featmatrix.pipeline.compare import compare

QRELS = {topic: {"a": 1, "b": 0} for topic in "1234"}


def run_text(**first_of_topic):
    return "".join(
        f"{t[1:]} Q0 {d} 0 {int(d == first)} r\n" for t, first in first_of_topic.items() for d in "ab"
    )


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "qrels").write_text("".join(f"{topic} 0 a 1\n{topic} 0 b 0\n" for topic in QRELS))
    (tmp_path / "base.run").write_text(run_text(t1="b", t2="b", t3="a"))
    (tmp_path / "new_$1.run").write_text(run_text(t1="a", t2="b"))
    return tmp_path


def test_one_command_prints_rmits_published_table(cli, data):
    measures = "ERR@5,ERR@10,nDCG(dcg=exp-log2)@10,RBP(p=0.9)"
    arguments = ["wwwE.qrels", "runs", "--baseline", "runs/RMIT-E-NU-Own-3.run", "-m", measures]
    output = cli("compare", *arguments, cwd=data / "ntcir13-www").stdout
    assert [line.split()[1:] for line in output.splitlines()[3:7]] == [
        ["0.5548", "0.5712", "0.4783‡", "0.8438+0.0221‡"],
        ["0.5286", "0.5378", "0.4069", "0.7533+0.0228"],  # Published as 0.5285.
        ["0.5065", "0.5207", "0.3968", "0.7670+0.0242"],
        ["0.5635", "0.5728", "0.4249", "0.7422+0.0270"],
    ]
    folder = data / "ntcir13-www"
    frame = compare(
        folder / "wwwE.qrels", folder / "runs", "nDCG(dcg=exp-log2)@10", baseline="RMIT-E-NU-Own-3"
    )
    assert frame.p.dropna().tolist() == pytest.approx([0.00027, 0.44476, 0.11476], abs=1e-5)


def test_a_topic_that_one_run_lacks_counts_0_and_one_that_all_lack_is_left_out(folder, caplog):
    runs = [folder / "base.run", folder / "new_$1.run"]
    frame = compare(folder / "qrels", runs, "RR")
    assert frame[["run", "topics", "mean"]].values.tolist() == [["base", 3, 2 / 3], ["new_$1", 3, 0.5]]
    assert "nothing for 1 topic (3)" in caplog.text and "Left out 1 topic (4)" in caplog.text
    assert compare(folder / "qrels", runs, "RR", complete=True)["mean"].tolist() == [0.5, 0.375]


def test_qrels_beside_a_run_say_which_topics_it_was_made_for(folder):
    (folder / "new_$1.qrels").write_text("1 0 a 1\n2 0 a 1\n4 0 a 1\n")
    frame = compare(folder / "qrels", [folder / "base.run", folder / "new_$1.run"], "RR", per_topic=True)
    assert frame[frame.run == "new_$1"][["qid", "RR"]].values.tolist() == [["1", 1], ["2", 0.5], ["4", 0]]


def test_the_baseline_is_a_name_a_path_or_another_run_and_is_compared_once(folder):
    base, new = folder / "base.run", folder / "new_$1.run"
    for runs, baseline in [
        ([base, new], "base"),
        ([base, new], "base.run"),
        ([new], base),
        ([base, base, new], base),
    ]:
        assert compare(QRELS, runs, "RR", baseline=baseline).run.tolist() == ["base", "new_$1"]
    with pytest.raises(InputError, match="did you mean 'base'"):
        compare(QRELS, [base, new], baseline="bsae")


def test_runs_of_one_file_name_are_told_apart(folder):
    (folder / "other").mkdir()
    (folder / "other/base.run").write_text(run_text(t1="a", t2="a", t3="a"))
    frame = compare(QRELS, [folder / "base.run", folder / "other/base.run"], "RR")
    assert frame.run.nunique() == 2 and frame.wins.tolist()[1] == 2


def test_marks_survive_an_ascii_locale(cli, folder):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "†" in cli("compare", "qrels", "base.run", "new_$1.run", env=environment, encoding="utf-8").stdout


def test_every_format(cli, folder):
    (folder / "topics").write_text("01\towls & 100% elk\n3\totters\n")
    command = ["compare", "qrels", "base.run", "new_$1.run", "-m", "RR", "--topics", "topics", "--format"]
    rows = list(csv.DictReader(io.StringIO(cli(*command, "csv").stdout)))
    assert [rows[1][key] for key in ("mean", "difference", "wins", "ties", "losses")] == [
        "0.5000",
        "-0.1667",
        "1",
        "1",
        "1",
    ]
    assert cli(*command, "csv", "-q").stdout.splitlines()[:2] == ["run,qid,RR", "base,1,0.5000"]
    parsed = json.loads(cli(*command, "json", "-q").stdout)
    assert [(row["topic"], row["text"]) for row in parsed["extremes"]] == [
        ("1", "owls & 100% elk"),
        ("3", "otters"),
    ]
    assert len(parsed["per_topic"]) == 6 and parsed["summary"][1]["sum_losses"] == 1
    latex = cli(*command, "latex").stdout
    assert r"new\_\$1 & 0.5000 \\" in latex and r"owls \& 100\% elk" in latex and latex.isascii()
    assert r"| new\_\$1 | 0.5000 |" in cli(*command, "markdown", "--brief").stdout
