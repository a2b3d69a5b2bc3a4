import numpy as np
import pytest

import featmatrix
from featmatrix import sample
from featmatrix.errors import InputError
from featmatrix.pipeline.sweep import cross_validated


def test_a_query_prints_the_top_ten_with_titles(cli):
    lines = cli("search", "--query", "ferry timetable").stdout.splitlines()
    assert len(lines) == 12 and "timetable" in lines[2].lower()


def test_a_run_is_never_written_over_an_input(cli, tmp_path):
    (tmp_path / "topics").write_text("1\tferry\n2\tthe\n")
    assert (
        "will not be written over" in cli("search", "--topics", "topics", "--run", "topics", status=2).stderr
    )
    assert "Nothing was retrieved for 1 topic: 2" in cli("search", "--topics", "topics").stderr
    assert (tmp_path / "output/runs/bm25.run").read_text().startswith("1 Q0 TW-")


def test_sweep_writes_what_search_would_and_replaces_its_own_runs(cli, tmp_path):
    folder = tmp_path / "output/sweep/bm25"
    cli("sweep", "--grid", "k1=0.5,2")
    (folder / "mine.run").write_text("kept")
    table = cli("sweep", "--grid", "k1=0.9,1.2", "--grid", "b=0.4,0.75").stdout
    assert len(list(folder.glob("*.run"))) == 5 and (folder / "mine.run").exists()
    cli("search", "--scorer", "bm25(k1=0.9,b=0.4)", "--run", "one.run")
    assert (folder / "bm25_k1=0.9_b=0.4.run").read_bytes() == (tmp_path / "one.run").read_bytes()
    assert cli("eval", "-m", "map", sample.QRELS, "one.run").stdout.split()[-1] in table.splitlines()[3]
    assert "Cross-validated AP" in table


def test_a_grid_reaches_the_base_and_is_checked():
    table = featmatrix.sweep(grid={"docs": [2, 5], "base.mu": [100, 2000]}, scorer="rm3(base=sdm)")
    assert table.shape == (4, 5) and table.AP.nunique() == 4
    assert table.attrs["cross_validated"] <= table.AP.max() + 1e-12
    with pytest.raises(InputError, match="unknown bm25 parameter 'k2'"):
        featmatrix.sweep(grid="k2=1,2")


def test_cross_validation_gives_no_credit_for_luck():
    noise = np.random.default_rng(0).normal(size=(200, 400))
    assert noise.mean(axis=1).max() > 0.12 > abs(cross_validated(noise, 5, 0))
    noise[7] += 1
    assert cross_validated(noise, 5, 0) == pytest.approx(noise[7].mean())


def test_only_a_run_is_replaced_by_a_run(cli, tmp_path):
    (tmp_path / "qrels").write_text("1 0 TW-001 1\n")
    assert "is not a run" in cli("search", "--run", "qrels", status=2).stderr
    for _ in range(2):
        cli("search", "--run", "mine")
    assert cli("search", "--run", "-").stdout == (tmp_path / "mine").read_text()


def test_a_topic_that_retrieves_nothing_counts_alike_in_sweep_and_compare(cli, tmp_path):
    texts = {
        "docs.tsv": "a\towl\nb\telk owl\n",
        "topics": "1\towl\n2\tzebra\n",
        "qrels": "1 0 a 1\n2 0 b 1\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    files = ["--collection", "docs.tsv", "--topics", "topics", "--qrels", "qrels"]
    assert "AP 0.5000" in cli("sweep", *files, "--grid", "k1=1,2").stdout
    cli("search", *files)
    table = cli("compare", "qrels", "output/sweep/bm25", "output/runs/bm25.run", "-m", "AP", "--brief").stdout
    assert "2 topics" in table and table.count("0.5000") >= 3
    assert "0.0000" in cli("run", *files, "--test", "2", "--model", "linear").stdout
    assert cli("eval", "-m", "map", "qrels", "output/runs/linear.test.run").stdout.split()[-1] == "0.0000"
