"""Usage: lightgbm_train.py MATRIX RUN. Stock LambdaMART on four fifths of the topics, and a run for the rest."""

import sys

import lightgbm
import pandas as pd

frame = pd.read_parquet(sys.argv[1])
frame.attrs = {}
features = list(frame.columns[2:-2])
topics = frame.qid.drop_duplicates()
is_test = frame.qid.isin(topics.sample(frac=0.2, random_state=0))
train, test = frame[~is_test], frame[is_test]
ranker = lightgbm.LGBMRanker(verbosity=-1)
ranker.fit(
    train[features].to_numpy(), train.label.clip(lower=0), group=train.groupby("qid", sort=False).size()
)
run = test[["qid", "docno"]].assign(score=ranker.predict(test[features].to_numpy()))
run.to_csv(sys.argv[2], sep=" ", header=False, index=False)
