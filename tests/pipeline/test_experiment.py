import shutil
from pathlib import Path

import pandas as pd
import pytest

from featmatrix import sample

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_paths_are_relative_to_the_file_and_flags_override_it(cli, tmp_path):
    study = tmp_path / "study"
    shutil.copytree(sample.TOPICS.parent, study)
    (study / "prior.txt").write_text("TW-001 3\nTW-002 1\n")
    (study / "e.toml").write_text(
        'collection = "site.trecweb"\ntopics = "topics.tsv"\nqrels = ["qrels.txt"]\nmodel = "linear"\ndepth = 5\n'
        'features = ["bm25", "prior(path=prior.txt)"]\ncandidates = "pl2"\nfallback-rank = 50\noutput = "made"\n'
    )
    cli("run", "study/e.toml")
    assert (
        len(pd.read_parquet(study / "made/matrix.parquet")) == 125 and (study / "made/report.html").exists()
    )
    cli("run", "study/e.toml", "--depth", "2", "--output", "here", "--model", "tree")
    assert (
        len(pd.read_parquet(tmp_path / "here/matrix.parquet")) == 50
        and (tmp_path / "here/models/tree.json").exists()
    )
    cli("rank", "--model-file", "study/made/models/linear.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('modle = "linear"', "did you mean 'model'"),
        ('plugin = "x.py"', "runs no code"),
        ('depth = "ten"', "must be a whole number"),
        ("[ablate]\nadds = []", "did you mean 'add'"),
        ("\ndepth = ", "line 2"),
        pytest.param("depth = " + "9" * 5000, "not valid TOML", id="endless number"),
    ],
)
def test_bad_files_are_refused_before_any_work(cli, tmp_path, text, cause):
    (tmp_path / "e.toml").write_text(text)
    assert cause in cli("run", "e.toml", status=2).stderr and not (tmp_path / "output").exists()


def test_the_home_page_study(cli):
    table = cli("run", EXAMPLES / "home-page/study.toml").stdout.partition("Against base")[0]
    for row in (
        "pl2",
        "url_type alone",
        "url_slashes alone",
        "base + url_type",
        "base + avg_min_dist",
        "base + all",
    ):
        assert f"\n{row} " in table


def test_rmits_systems(shell):
    table = shell(f"bash {EXAMPLES}/rmit/run.sh")
    assert all(f"RMIT-{n}{kind} " in table for n in "1234" for kind in ("", "-plain")) and "RBC-14" in table
