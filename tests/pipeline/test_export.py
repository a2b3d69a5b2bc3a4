import csv
import json
from dataclasses import replace
from xml.etree import ElementTree

import lightgbm
import numpy as np
import pytest
from matrices import made_matrix, matrix_of, saved
from sklearn.datasets import load_svmlight_file
from sklearn.externals import _arff

from featmatrix import InputError, export, train
from featmatrix.formats.matrix_sources import read_matrix

ROWS = [("EA1", "=1+1", 2, 0.1, np.nan), ("EA1", "it's,%", -2, 1e-7, 3.0), ("051", "007", 0, 1 / 3, -4.0)]
VALUES = np.array([row[3:] for row in ROWS])


@pytest.fixture
def small():
    return matrix_of(ROWS, ["bm25", "rm3(docs=3,terms=5)"], unretrieved=[("empty", "e", 1)])


def test_letor_has_whole_qids_for_scikit_learn_and_the_originals_for_us(small, tmp_path):
    path = export("letor", tmp_path / "m.txt", matrix=small)
    values, labels, qids = load_svmlight_file(path, query_id=True)
    np.testing.assert_array_equal(values.toarray(), VALUES)
    assert (labels.tolist(), qids.tolist()) == ([2, 0, 0], [1, 1, 2])
    again = read_matrix(path)
    assert (again.topics, again.names, again.judged.tolist()) == (
        ["EA1", "051"],
        small.names,
        [True, False, True],
    )


def test_csv_holds_no_formula(small, tmp_path):
    with export("csv", tmp_path / "m.csv", matrix=small).open(newline="") as file:
        rows = list(csv.reader(file))
    assert rows[0] == ["qid", "docno", *small.names, "label", "judged"]
    assert rows[1] == ["EA1", "'=1+1", "0.1", "", "2", "true"]


def test_arff_is_read_by_another_reader(small, tmp_path):
    read = _arff.loads(export("arff", tmp_path / "m.arff", matrix=small).read_text())
    assert [name for name, _ in read["attributes"]] == ["qid", "docno", *small.names, "judged", "label"]
    assert read["data"][:2] == [
        ["EA1", "=1+1", 0.1, None, "true", 2],
        ["EA1", "it's,%", 1e-7, 3, "false", -2],
    ]


def test_lightgbm_reads_its_form_with_the_groups(small, tmp_path):
    rows = lightgbm.Dataset(
        export("lightgbm", tmp_path / "m.lgb", matrix=small), params={"verbosity": -1}
    ).construct()
    assert (rows.num_feature(), rows.get_group().tolist(), rows.get_label().tolist()) == (
        2,
        [2, 1],
        [2, 0, 0],
    )


def test_the_command_exports_the_last_build_and_spares_its_input(cli, small, tmp_path):
    saved(small, tmp_path / "output" / "matrix.parquet")
    cli("export", "--format", "csv", "--features", "bm25")
    assert (tmp_path / "output" / "matrix.csv").read_text().startswith("qid,docno,bm25,label,judged\n")
    assert (
        "is an input"
        in cli("export", "--format", "parquet", "--matrix", "output/matrix.csv", status=2).stderr
    )
    assert "give --model-file" in cli("export", "--format", "solr", status=2).stderr


@pytest.fixture(scope="module")
def matrix():
    return made_matrix()


@pytest.fixture(scope="module")
def models(matrix):
    return train(
        matrix, "auto,lambdamart,forest,rankboost,mlp", deployable=True, features="title,slashes"
    ).models


def scores(model, matrix):
    return model.score(matrix.names, matrix.values, matrix.offsets)


@pytest.mark.parametrize("name", ["lambdamart", "forest", "rankboost"])
def test_lightgbm_scores_its_model_file_as_we_do(matrix, models, tmp_path, name):
    holed = replace(matrix, values=np.where(np.arange(len(matrix))[:, None] % 7, matrix.values, np.nan))
    booster = lightgbm.Booster(model_file=export("lightgbm", tmp_path / "model.txt", model=models[name]))
    np.testing.assert_allclose(booster.predict(holed.values[:, 1:3]), scores(models[name], holed), atol=1e-12)


def ranklib_score(text, row):
    """RankLib's rules: `##` lines are comments, features count from 1, and a row at a threshold goes left."""
    body = "".join(line for line in text.splitlines() if not line.startswith("##"))
    if text.startswith("## Coordinate Ascent\n"):
        return sum(
            float(weight) * row[int(at) - 1] for at, weight in (pair.split(":") for pair in body.split(" "))
        )
    total = 0
    for tree in ElementTree.fromstring(body):
        split = tree[0]
        while split[0].tag == "feature":
            split = split[2] if row[int(split[0].text) - 1] <= np.float32(split[1].text) else split[3]
        total += float(tree.get("weight")) * float(split[0].text)
    return total


@pytest.mark.parametrize("name", ["auto", "lambdamart", "rankboost"])
def test_ranklibs_form_gives_our_scores(matrix, models, tmp_path, name):
    body = json.loads(export("opensearch", tmp_path / "body.json", model=models[name]).read_text())["model"]
    text = export("ranklib", tmp_path / "model.txt", model=models[name]).read_text()
    assert body == {"name": name, "model": {"type": "model/ranklib", "definition": text}}
    found = [ranklib_score(text, row) for row in matrix.values[:100].astype(np.float32)]
    np.testing.assert_allclose(found, scores(models[name], matrix)[:100], atol=1e-5)


def test_an_engines_names_go_by_letor_number(models, tmp_path):
    (tmp_path / "names.json").write_text(json.dumps([{"name": name} for name in "abcd"]))
    for names in ("a,b,c,d", list("abc"), tmp_path / "names.json"):
        path = export("solr", tmp_path / "solr.json", model=models["auto"], feature_names=names)
        assert list(json.loads(path.read_text())["params"]["weights"]) == ["b", "c"]
    with pytest.raises(InputError, match="uses feature 3, and --feature-names has 2"):
        export("solr", tmp_path / "solr.json", model=models["auto"], feature_names="a,b")


@pytest.mark.parametrize("format", ["solr", "ranklib", "elasticsearch", "lightgbm"])
def test_a_model_that_an_engine_would_score_differently_is_refused(matrix, models, tmp_path, format):
    with pytest.raises(InputError, match="train it again with --deployable"):
        export(format, tmp_path / "model", model=train(matrix, "tree").model)
    if format != "solr":
        with pytest.raises(InputError, match="mlp is network"):
            export(format, tmp_path / "model", model=models["mlp"])
    assert not list(tmp_path.iterdir())
