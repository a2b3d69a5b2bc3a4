"""Usage: stock_train.py MATRIX RUN [LEARNER]. A stock learner on four fifths of the topics, and a run for the rest."""

import importlib
import sys

import pandas as pd

STOCK = {
    "lambdamart": ("lightgbm", "LGBMRanker", {"verbosity": -1}),
    "tree": ("lightgbm", "LGBMRegressor", {"verbosity": -1, "n_estimators": 1, "num_leaves": 64}),
    "forest": (
        "lightgbm",
        "LGBMRegressor",
        {"verbosity": -1, "boosting_type": "rf", "colsample_bytree": 0.2},
    ),
    "linear": ("sklearn.linear_model", "Ridge", {}),
    "logistic": ("sklearn.linear_model", "LogisticRegression", {}),
    "svm": ("sklearn.svm", "LinearSVC", {}),
    "mlp": ("sklearn.neural_network", "MLPClassifier", {"hidden_layer_sizes": [16], "max_iter": 5}),
}


def read(path):
    frame = pd.read_parquet(path)
    frame.attrs = {}
    return frame, list(frame.columns[2:-2])


def trained(frame, features, learner="lambdamart"):
    """The model, and its run on the other topics."""
    module, name, settings = STOCK[learner]
    model = getattr(importlib.import_module(module), name)(**settings)
    is_test = frame.qid.isin(frame.qid.drop_duplicates().sample(frac=0.2, random_state=0))
    inputs, labels = frame[features], frame.label[~is_test].clip(lower=0)
    if module != "lightgbm":
        labels = labels.clip(upper=1)
        inputs = ((inputs - inputs[~is_test].mean()) / inputs[~is_test].std()).fillna(0)
    groups = {"group": frame[~is_test].groupby("qid", sort=False).size()} if learner == "lambdamart" else {}
    model.fit(inputs[~is_test].to_numpy(), labels, **groups)
    score = getattr(model, "decision_function", model.predict)
    return model, frame.loc[is_test, ["qid", "docno"]].assign(score=score(inputs[is_test].to_numpy()))


if __name__ == "__main__":
    trained(*read(sys.argv[1]), *sys.argv[3:])[1].to_csv(sys.argv[2], sep=" ", header=False, index=False)
