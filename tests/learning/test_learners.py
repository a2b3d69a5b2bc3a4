from dataclasses import replace

import numpy as np
import pytest
from matrices import figure, made_matrix, matrix_of, with_labels
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.linear_model import Ridge

from featmatrix import InputError, load_model, train
from featmatrix.arrays import group_of
from featmatrix.formats.matrix_sources import read_matrix
from featmatrix.learning import LEARNERS

EVERY = [entry.name for entry in LEARNERS]


@pytest.fixture(scope="module")
def matrix():
    return made_matrix()


def scores(model, matrix):
    return model.score(matrix.names, matrix.values, matrix.offsets)


@pytest.mark.parametrize("learner", EVERY)
def test_each_learner_beats_bm25_and_its_file_scores_exactly_alike(matrix, learner, tmp_path):
    training = train(matrix, learner)
    assert figure(training, learner) > figure(training, "bm25") + 0.2
    assert training.model.importances["title"] > 3 * training.model.importances["noise"]
    training.model.save(tmp_path / "model.json")
    assert np.array_equal(scores(load_model(tmp_path / "model.json"), matrix), scores(training.model, matrix))


@pytest.mark.parametrize("learner", EVERY)
def test_twelve_rows_and_one_perfect_feature(learner):
    noise = np.random.default_rng(1).random(12)
    rows = [(str(at // 4), f"d{at % 4}", at % 4 == 1, at % 4 == 1, noise[at]) for at in range(12)]
    training = train(matrix_of(rows, ["perfect", "noise"]), learner)
    assert figure(training, learner) == 1


@pytest.mark.parametrize("learner", EVERY)
def test_test_topics_never_reach_the_model(matrix, learner):
    first = train(matrix, learner, valid=["1", "2"], test=["3", "4", "5"])
    is_test = np.isin(group_of(matrix.offsets), [2, 3, 4])
    changed = with_labels(matrix, np.where(is_test, 2 - matrix.labels, matrix.labels))
    second = train(changed, learner, valid=["1", "2"], test=["3", "4", "5"])
    assert second.model.to_text() == first.model.to_text()
    assert second.run().equals(first.run())
    moved = replace(matrix, values=np.where(is_test[:, None], 100 * matrix.values, matrix.values))
    assert (
        train(moved, learner, valid=["1", "2"], test=["3", "4", "5"]).model.to_text() == first.model.to_text()
    )


@pytest.mark.parametrize("learner", EVERY)
def test_awkward_columns_and_labels_give_finite_scores(learner):
    matrix = made_matrix(6, 20)
    topic, random = group_of(matrix.offsets), np.random.default_rng(0)
    extra = [0 * topic + 0.1, topic, topic * np.nan, random.choice([1.7e308, -1.7e308, 0], len(topic))]
    matrix = replace(matrix, names=[*matrix.names, *"abcd"], values=np.column_stack([matrix.values, *extra]))
    matrix = with_labels(matrix, np.array([-2, 31, 1000])[matrix.labels])
    training = train(matrix, learner)
    assert np.isfinite(training.run().score).all()
    assert figure(training, learner, part="train") > figure(training, "bm25", part="train")


@pytest.mark.parametrize("learner", EVERY)
def test_columns_that_tell_nothing_give_a_constant(learner):
    rows = [(str(at // 4), f"d{at % 4}", at % 4 == 1, 5.0) for at in range(12)]
    assert train(matrix_of(rows, ["same"]), learner).run().score.nunique() == 1


def test_a_topic_of_10001_candidates():
    training = train(replace(made_matrix(2, 10_001), recipe={}), "lambdamart,auto")
    assert min(figure(training, "lambdamart"), figure(training, "auto")) > figure(training, "bm25") + 0.2


def test_a_large_matrix_is_thinned_and_still_learned():
    training = train(replace(made_matrix(5, 1000), recipe={}), "lambdamart(rows=100)")
    assert training.model.form.trees[0].rows.sum() == 4 * 250 and figure(training, "lambdamart") > 0.8


def test_shuffled_labels_give_linear_no_gain():
    matrix, random = made_matrix(100), np.random.default_rng(0)
    shuffled = with_labels(matrix, random.permuted(matrix.labels.reshape(100, -1), axis=1).ravel())
    contrast = train(shuffled, "linear", folds=5).parts["cv"].comparison.contrasts["linear"]["MAP"]
    assert contrast.low < 0 and abs(contrast.difference) < 0.03


def standardised(matrix):
    values = matrix.values.reshape(len(matrix.topics), -1, len(matrix.names))
    values = values - values.mean(axis=1, keepdims=True)
    return (values / values.std(axis=1, keepdims=True)).reshape(len(matrix), -1)


def test_linear_is_scikit_learns_ridge(matrix):
    model = train(matrix, "linear(l2=2)", train=matrix.topics).model
    ridge = Ridge(alpha=2 * 40).fit(standardised(matrix), matrix.labels)
    np.testing.assert_allclose(model.form.weights, ridge.coef_, atol=1e-6)


def test_listnet_finds_the_minimum_that_scipy_finds(matrix):
    inputs, gains = standardised(matrix), (2.0**matrix.labels - 1).reshape(25, -1)

    def loss(weights):
        scores = (inputs @ weights).reshape(25, -1)
        chances = scores - logsumexp(scores, axis=1, keepdims=True)
        return -(gains / gains.sum(axis=1, keepdims=True) * chances).sum() + 3 / 2 * weights @ weights

    model = train(matrix, "listnet(l2=3)", train=matrix.topics).model
    np.testing.assert_allclose(model.form.weights, minimize(loss, np.zeros(4)).x, atol=5e-3)


def test_monotone_trees_follow_the_known_directions(matrix):
    form = train(matrix, "lambdamart").model.form
    inputs = np.random.default_rng(0).normal(size=(4, 500)).astype(np.float32)
    for feature, direction in ((0, 1), (1, 1), (2, -1)):
        better = inputs.copy()
        better[feature] += direction
        assert (form.score(better) >= form.score(inputs)).all()


@pytest.mark.parametrize("deployable", [False, True])
def test_auto_turns_to_free_trees_where_features_interact(deployable):
    matrix = made_matrix(80, merit=lambda bm25, title, slashes: 3 * title * slashes)
    training = train(matrix, "auto,listnet", deployable=deployable)
    assert figure(training, "auto") > 0.8 > 0.55 > figure(training, "listnet")


def test_early_stopping_keeps_the_trees_that_do_best_on_the_validation_topics(matrix):
    valid = matrix.select(matrix.topics[:8])
    stopped = train(matrix, "lambdamart(trees=40,rate=0.5)", train=matrix.topics[8:], valid=valid.topics)
    whole = train(matrix, "lambdamart(trees=40,rate=0.5)", train=matrix.topics[8:]).model

    def quality(count):
        from featmatrix import evaluate

        shorter = replace(whole, form=replace(whole.form, trees=whole.form.trees[:count]))
        return evaluate(valid.qrels, shorter.rank(valid), "AP").AP[0]

    qualities = [quality(count) for count in range(1, 41)]
    assert len(stopped.model.form.trees) == np.argmax(qualities) + 1 < 40
    assert figure(stopped, "lambdamart", part="valid") == pytest.approx(max(qualities))


def test_tuning_finds_better_settings_on_the_training_topics_alone():
    matrix = made_matrix(30, merit=lambda bm25, title, slashes: 3 * title * slashes)
    spec = "lambdamart(monotone=false,trees=20,random_splits=false)"
    tuned = train(matrix, spec, tune=True, test=matrix.topics[:8])
    assert "leaves=" in tuned.model.learner and "trees=20" in tuned.model.learner
    assert figure(tuned, "lambdamart") > figure(train(matrix, spec, test=matrix.topics[:8]), "lambdamart")
    changed = with_labels(matrix, np.where(group_of(matrix.offsets) < 8, 2 - matrix.labels, matrix.labels))
    assert train(changed, spec, tune=True, test=matrix.topics[:8]).model.to_text() == tuned.model.to_text()


def test_bad_specs_are_refused_with_the_nearest_match(matrix):
    for spec, message in (
        ("lamdamart", "did you mean 'lambdamart'"),
        ("tree(leafs=3)", "did you mean 'leaves'"),
    ):
        with pytest.raises(InputError, match=message):
            train(matrix, spec)
    with pytest.raises(InputError, match="nothing to learn"):
        train(with_labels(matrix, 0 * matrix.labels + 1))


def test_auto_reaches_0482_on_mq2008(data):
    parts = [read_matrix(data / "mq2008" / f"S{number}.txt") for number in range(1, 6)] * 2
    folds = [train(train=parts[at : at + 3], valid=parts[at + 3], test=parts[at + 4]) for at in range(5)]
    assert np.mean([figure(fold, "auto") for fold in folds]) >= 0.482
