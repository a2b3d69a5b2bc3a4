"""Any scikit-learn-style estimator as the learner."""

import copy
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from featmatrix.arrays import Floats, Singles, group_of
from featmatrix.errors import InputError
from featmatrix.learning.examples import Task
from featmatrix.learning.forms import Form


@dataclass(frozen=True, eq=False)
class Fitted(Form):
    """A fitted copy of the user's estimator. It is code and not data, so it has no file."""

    estimator: Any
    is_classifier: bool

    def score(self, inputs: Singles) -> Floats:
        if not inputs.shape[1]:
            return np.zeros(0)
        rows = np.ascontiguousarray(inputs.T)
        if self.is_classifier and hasattr(self.estimator, "predict_proba"):
            scores = self.estimator.predict_proba(rows)[:, -1]
        elif self.is_classifier and hasattr(self.estimator, "decision_function"):
            scores = self.estimator.decision_function(rows)
        else:
            scores = self.estimator.predict(rows)
        return np.asarray(scores, np.float64).reshape(len(rows))

    def to_json(self) -> dict[str, Any]:
        raise InputError(
            f"a model file is plain data, and cannot hold a {type(self.estimator).__name__}; "
            "the fitted estimator is model.form.estimator"
        )


def _is_classifier(estimator: Any) -> bool:
    from sklearn.base import BaseEstimator, is_classifier

    if isinstance(estimator, BaseEstimator):
        return bool(is_classifier(estimator))
    return hasattr(estimator, "predict_proba")


def fit_estimator(task: Task, estimator: Any) -> Fitted:
    """A ranker is told the topics in the way that its `fit` asks for; a classifier learns relevant or not."""
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(
            f"a learner is a spec, or an object with fit and predict, and {estimator!r} is neither"
        )
    from sklearn.base import clone

    fresh = clone(estimator) if hasattr(estimator, "get_params") else copy.deepcopy(estimator)
    train, is_classifier = task.train, _is_classifier(estimator)
    last_name, last = fresh.steps[-1] if hasattr(fresh, "steps") else ("", fresh)
    topics = group_of(train.offsets)
    ways = {"qid": topics, "group_id": topics, "group": train.sizes}
    asked = [name for name in ways if name in inspect.signature(last.fit).parameters][:1]
    groups = {f"{last_name}__{name}" if last_name else name: ways[name] for name in asked}
    targets = train.is_better.astype(np.int64) if is_classifier else train.grades
    fresh.fit(np.ascontiguousarray(train.inputs.T), targets, **groups)
    return Fitted(fresh, is_classifier)
