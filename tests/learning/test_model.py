import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matrices import made_matrix, matrix_of

from featmatrix import InputError, load_model, train
from featmatrix.arrays import offsets_of
from featmatrix.learning import model as model_format
from featmatrix.learning.normalisation import TopicScale

FROZEN = Path(__file__).parent / "frozen"


@pytest.fixture(scope="module")
def matrix():
    return made_matrix(10, 150)


@pytest.fixture(scope="module")
def models(matrix):
    return train(matrix, "auto,linear,additive,forest(trees=5),rankboost,mlp(steps=50),slashes").models


def scores(model, matrix):
    return model.score(matrix.names, matrix.values, matrix.offsets)


def test_columns_are_matched_by_name(matrix, models):
    swapped = matrix.with_features(matrix.names[::-1])
    assert np.array_equal(scores(models["auto"], swapped), scores(models["auto"], matrix))
    with pytest.raises(InputError, match="the matrix lacks: title, slashes, noise"):
        models["auto"].rank(matrix.with_features(["bm25"]))


def test_a_topics_scores_depend_on_no_other_topic_and_no_piece_size(matrix, models, monkeypatch):
    whole = {name: scores(model, matrix) for name, model in models.items()}
    monkeypatch.setattr(model_format, "_CELLS_IN_PIECE", 1)
    for name, model in models.items():
        assert np.array_equal(scores(model, matrix), whole[name])
        assert np.array_equal(scores(model, matrix.select(["2"])), whole[name][150:300])


def test_scores_depend_on_neither_row_order_nor_the_depth_of_the_candidates(matrix, models):
    frame = matrix.to_frame()
    frame.attrs = {}
    run = models["auto"].rerank(frame).set_index(["qid", "docno"]).score
    for rows in (frame.sample(frac=1, random_state=0), frame.groupby("qid").head(100)):
        other = models["auto"].rerank(rows).set_index(["qid", "docno"]).score
        assert other.equals(run[other.index])


@pytest.mark.parametrize("name", ["auto", "linear", "additive", "forest", "rankboost", "slashes"])
def test_contributions_sum_to_the_differences_between_scores(matrix, models, name):
    parts = models[name].contributions(matrix)
    rest = scores(models[name], matrix) - parts.sum(axis=1)
    np.testing.assert_allclose(rest, rest[0], atol=1e-9)
    assert np.array_equal(models[name].contributions(matrix, [700, 3, 701]), parts[[700, 3, 701]])


def test_a_networks_contributions_point_the_right_way(matrix):
    parts = train(matrix, "mlp").model.contributions(matrix)
    assert np.corrcoef(parts[:, 1], matrix.column("title"))[0, 1] > 0.7


TOPICS = st.lists(st.lists(st.none() | st.integers(-5, 5), max_size=8), min_size=1, max_size=4)


@given(TOPICS, st.none() | st.integers(1, 5))
def test_standard_scores_match_a_plain_loop(topics, depth):
    expected = []
    for values in topics:
        head = [value for value in values[:depth] if value is not None]
        for value in values:
            gap = 0 if value is None or not head else value - np.mean(head)
            expected.append(np.clip(gap / np.std(head) if gap and np.std(head) else 5 * np.sign(gap), -5, 5))
    flat = np.array([[value for values in topics for value in values]], float)
    found = TopicScale(depth).apply(flat, offsets_of([len(values) for values in topics]))
    np.testing.assert_allclose(found[0], expected, atol=1e-5)


@pytest.mark.parametrize("deployable", [False, True])
def test_a_missing_value_is_treated_alike_in_training_and_ranking(matrix, deployable):
    values = matrix.values.copy()
    values[::3, 1] = np.nan
    holed = replace(matrix, values=values, recipe={})
    by_topic = values[:, 1].reshape(10, -1)
    stand_ins = 0 if deployable else np.nanmean(by_topic, axis=1).repeat(150)[:, None]
    training = train(holed, "linear,lambdamart", deployable=deployable)
    for name, model in training.models.items():
        assert model.rerank(holed.select(training.parts["test"].topics)).equals(training.run(name))
        parts = model.contributions(holed)[::3, 1]
        assert name != "linear" or not parts.any()
        if deployable:
            filled = replace(holed, values=np.where(np.isnan(values), stand_ins, values))
            assert np.array_equal(scores(model, filled), scores(model, holed))


def test_a_column_that_describes_the_topic_reaches_the_trees():
    random = np.random.default_rng(0)
    rows = [
        (str(topic), f"d{at}", (value if topic % 2 else -value) > 0.8, value, topic % 2)
        for topic in range(40)
        for at, value in enumerate(random.normal(size=30))
    ]
    matrix = matrix_of(rows, ["score", "query_length"])
    both, alone = (
        train(matrix, "lambdamart", features=names).table.MAP.iloc[-1] for names in (None, "score")
    )
    assert both > alone + 0.25


def test_models_of_format_1_still_score_the_same():
    expected = json.loads((FROZEN / "scores-1.json").read_text())
    rows = np.array(expected.pop("rows"), float)
    for name, known in expected.items():
        found = load_model(FROZEN / f"{name}-1.json").score(
            ["bm25", "title", "slashes", "noise"], rows, np.array([0, 6])
        )
        np.testing.assert_allclose(found, known, rtol=1e-9)


def edited(change):
    def edit(text):
        content = json.loads(text)
        del content["checksum"]
        change(content)
        return json.dumps(content)

    return edit


def first_tree(content):
    return content["function"]["trees"][0]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: "[1]", "not a featmatrix model"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: text.replace('"rows": [', '"rows": [1', 1), "its checksum does not match"),
        (edited(lambda content: content.update(version=2)), "format version 2"),
        (edited(lambda content: content.pop("features")), "it lacks 'features'"),
        (edited(lambda content: content["normalisation"].update(depth="x")), "damaged"),
        (edited(lambda content: first_tree(content)["left"].__setitem__(0, 0)), "do not form one"),
        (
            edited(lambda content: first_tree(content)["features"].__setitem__(0, 4)),
            "a feature that the model lacks",
        ),
    ],
)
def test_a_damaged_or_newer_model_is_refused_by_name(models, tmp_path, edit, message):
    (tmp_path / "m.json").write_text(edit(models["forest"].to_text()))
    with pytest.raises(InputError, match=rf"m\.json: .*{message}"):
        load_model(tmp_path / "m.json")


def test_a_model_survives_being_reformatted(matrix, models, tmp_path):
    text = json.dumps(json.loads(models["auto"].to_text()), indent=4, sort_keys=True)
    (tmp_path / "m.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert np.array_equal(scores(load_model(tmp_path / "m.json"), matrix), scores(models["auto"], matrix))
