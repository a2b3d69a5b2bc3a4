import numpy as np
import pytest
from matrices import figure, made_matrix
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from featmatrix import InputError, train


class Plain:
    def fit(self, rows, labels):
        self.weights = np.linalg.lstsq(rows, labels)[0]

    def predict(self, rows):
        return rows @ self.weights


def lightgbm():
    return pytest.importorskip("lightgbm").LGBMRanker(n_estimators=20, verbosity=-1, n_jobs=1)


ESTIMATORS = {
    "regressor": lambda: RandomForestRegressor(10, random_state=0),
    "classifier": LogisticRegression,
    "margin": LinearSVC,
    "plain": Plain,
    "lightgbm": lightgbm,
    "pipeline": lambda: make_pipeline(StandardScaler(), lightgbm()),
    "xgboost": lambda: pytest.importorskip("xgboost").XGBRanker(n_estimators=20, n_jobs=1),
    "catboost": lambda: pytest.importorskip("catboost").CatBoostRanker(
        iterations=40, verbose=False, thread_count=1, allow_writing_files=False
    ),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_an_estimator_is_the_learner_and_is_not_changed(kind):
    estimator = ESTIMATORS[kind]()
    before = set(vars(estimator))
    training = train(made_matrix(), {"mine": estimator}, folds=2)
    assert figure(training, "mine") > figure(training, "bm25") + 0.2
    assert training.run().score.nunique() > 5
    assert set(vars(estimator)) == before and training.model.form.estimator is not estimator


def test_an_estimator_gets_runs_and_no_model_file(tmp_path):
    matrix = made_matrix()
    train(matrix, "linear", name="Plain", output=tmp_path)
    training = train(matrix, [Plain(), "linear"], output=tmp_path)
    assert (tmp_path / "runs" / "Plain.test.run").exists()
    assert [path.name for path in training.files if path.suffix == ".json"] == ["linear.json"]
    with pytest.raises(InputError, match="plain data"):
        training.model.save(tmp_path / "plain.json")
    with pytest.raises(InputError, match="an object with fit and predict"):
        train(matrix, LogisticRegression)
