import pandas as pd
import pytest

import featmatrix
from featmatrix import sample
from featmatrix.errors import InputError

FILES = sample.COLLECTION, sample.TOPICS, sample.QRELS


def test_a_saved_model_computes_its_features_with_its_own_analysis(tmp_path):
    matrix = featmatrix.build(
        *FILES, stemmer="porter", stopwords=["ferry"], candidates="pl2", depth=30, fallback_rank=20
    )
    model = featmatrix.train(matrix, "linear").model
    model.save(tmp_path / "m.json")
    expected = model.rerank(matrix)
    pd.testing.assert_frame_equal(
        featmatrix.rank(tmp_path / "m.json", *FILES[:2]), expected, check_exact=True
    )
    assert featmatrix.rank(model, matrix=matrix).equals(expected)
    with pytest.raises(InputError, match="another stemmer"):
        featmatrix.rank(model, featmatrix.Index(FILES[0]), FILES[1])


def test_candidates_follow_the_matrix_and_unjudged_topics_are_ranked(cli, tmp_path):
    cli("run", "--model", "linear", "--features", "classic")
    (tmp_path / "topics").write_text(sample.TOPICS.read_text() + "new\tferry\n")
    rank = [
        "rank",
        "--model-file",
        "output/models/linear.json",
        "--collection",
        FILES[0],
        "--topics",
        "topics",
    ]
    result, run = cli(*rank, "--qrels", FILES[2]), tmp_path / "output/runs/linear.rank.run"
    topics = [line.split()[0] for line in run.read_text().splitlines()]
    assert "Means over 25 topics" in result.stdout and "judged documents only" in result.stderr
    assert len(topics) - topics.count("new") == len(FILES[2].read_text().splitlines()) and "new" in topics
    assert not cli(*rank).stdout and not run.with_suffix(".qrels").exists()
    assert len(run.read_text().splitlines()) == len(featmatrix.search(FILES[0], tmp_path / "topics"))


def test_mismatches_are_named(caplog):
    matrix, plain = (
        featmatrix.build(features="bm25,pagerank,bm25(field=inlink)"),
        {"a": "owl", "b": "owl elk elk", "c": "fox"},
    )
    assert list(featmatrix.rank(featmatrix.train(matrix, "linear").model, plain, {"1": "owl"}).docno) == [
        "a",
        "b",
    ]
    assert "no links, no field 'inlink'" in caplog.text and "pagerank, bm25(field=inlink)" in caplog.text
    with pytest.raises(InputError, match="none of the model's features"):
        featmatrix.rank(featmatrix.train(matrix, "linear", features="pagerank").model, plain, {"1": "owl"})


def test_a_plug_in_feature_from_the_command_line(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import featmatrix\n@featmatrix.feature\ndef in_title(query, document, *, scale=1):\n"
        "    return scale * len(set(query.split()) & set(document['title'].lower().split()))\n"
    )
    cli("run", "--plugin", "mine.py", "--features", "bm25,in_title(scale=2)", "--model", "linear")
    assert set(pd.read_parquet(tmp_path / "output/matrix.parquet")["in_title(scale=2)"]) >= {0, 2, 4}
    assert "in_title(scale=1)" in cli("features", "--plugin", "mine.py").stdout
    assert "--plugin" in cli("rank", "--model-file", "output/models/linear.json", status=2).stderr
    cli("rank", "--model-file", "output/models/linear.json", "--plugin", "mine.py")


@pytest.mark.parametrize("trained_on", ["cranqrel.trec.txt", "qrels.pooled.txt"])
def test_a_cranfield_model_beats_bm25_elsewhere(data, trained_on):
    folder = data / "cranfield"
    model = featmatrix.train(
        featmatrix.build(folder / "cran.all.1400.xml", folder / "topics.tsv", folder / trained_on)
    ).model
    for names in (
        ("vaswani/doc-text.trec", "vaswani/query-text.trec", "vaswani/qrels"),
        ("cacm/cacm.all", "cacm/query.text", "cacm/qrels.text"),
    ):
        collection, topics, qrels = (data / name for name in names)
        runs = featmatrix.rank(model, collection, topics), featmatrix.search(collection, topics)
        ours, bm25 = (featmatrix.evaluate(qrels, run, "AP").AP.iloc[0] for run in runs)
        assert ours > bm25


def test_figures_that_would_mislead_say_so(cli):
    cli("run", "--model", "tree", "--features", "classic")
    again = cli("rank", "--model-file", "output/models/tree.json")
    assert "trained on these files" in again.stderr and "p <" not in again.stdout
    cli("run", "--model", "linear", "--features", "classic", "--candidates", "bm25")
    for name, is_mixed in (("tree", True), ("linear", False)):
        result = cli("compare", FILES[2], "output/runs/bm25.test.run", f"output/runs/{name}.test.run")
        assert ("different matrices" in result.stderr) == is_mixed


def test_the_models_own_collection_is_read_as_it_was(tmp_path):
    (tmp_path / "d.csv").write_text("key,text,tags\na,owl,elk\nb,owl elk,\nc,elk,owl\nd,owl owl elk elk,\n")
    topics, qrels = {"1": "owl", "2": "elk"}, {"1": {"c": 1, "a": 0}, "2": {"a": 1, "c": 0}}
    settings = {"id_column": "key", "extra_field": "tags", "features": "bm25(field=tags)"}
    model = featmatrix.train(featmatrix.build(tmp_path / "d.csv", topics, qrels, **settings), "linear").model
    assert list(featmatrix.rank(model, tmp_path / "d.csv", topics, qrels).docno) == ["c", "a", "a", "c"]
