from dataclasses import replace

import pytest
from matrices import figure, made_matrix, saved

from featmatrix import InputError, ablate, train


@pytest.fixture(scope="module")
def matrix():
    return made_matrix()


def means(table):
    return table[table.baseline == "base"].set_index("run")["mean"].to_dict()


def test_each_row_is_the_model_that_train_makes_from_those_features(matrix):
    table = ablate(
        matrix, "linear", base="bm25", add="title,slashes", alone="slashes", folds=3, measure="MAP"
    )
    sets = {
        "base": "bm25",
        "base + title": "bm25,title",
        "base + slashes": "classic",
        "base + all": "classic,title",
    }
    expected = {
        name: figure(train(matrix, "linear", features=one, folds=3), "linear") for name, one in sets.items()
    }
    single = train(matrix, "slashes", folds=3)
    assert means(table) == expected | {
        "bm25": figure(single, "bm25"),
        "slashes alone": figure(single, "slashes"),
    }
    tested = table.dropna(subset="p").set_index(["baseline", "run"]).p_holm
    assert tested["base", "base + title"] < 0.01 and tested["bm25", "base + all"] < 0.01


def test_leaving_one_out_shows_which_feature_matters(matrix):
    found = means(ablate(matrix, "linear", folds=3, measure="MAP"))
    assert list(found) == ["bm25", "base", *(f"base - {name}" for name in matrix.names)]
    assert found["base - title"] < found["base"] - 0.2 < found["base - noise"]
    assert list(means(ablate(matrix, "linear", add="classic", leave_one_out=True))) == [
        "bm25",
        "base",
        "base - classic",
    ]


def test_the_command_tests_against_the_base_and_the_first_stage(cli, matrix, tmp_path):
    saved(replace(matrix, recipe={"candidates": "pl2"}), tmp_path / "output" / "matrix.parquet")
    printed = cli(
        "ablate", "--add", "title", "--model", "lambdamart", "-m", "AP", "--valid", "1,2", "--test", "3,4,5"
    ).stdout
    assert all(text in printed for text in ("Test: 3 topics", "Against base", "Against pl2", "base + title"))
    assert (tmp_path / "output" / "runs" / "ablate.base+title.test.run").exists()
    assert not (tmp_path / "output" / "last-training.json").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base": "bm25", "add": "bm25"}, "in the base already"),
        ({"base": "bm25"}, "would have no feature"),
        ({"add": "title", "model": "linear,tree"}, "one learner"),
        ({"add": "title", "train": range(1, 26)}, "give --test or --folds"),
    ],
)
def test_a_study_that_cannot_work_is_refused(matrix, settings, message):
    with pytest.raises(InputError, match=message):
        ablate(matrix, **settings)
