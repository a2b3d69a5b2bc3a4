"""Usage: usual_script.py DOCUMENTS TOPICS QRELS RUN. What people write today: pandas, rank_bm25 and LightGBM."""

import re
import sys

import lightgbm
import pandas as pd
import Stemmer
from rank_bm25 import BM25Okapi
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from trec_files import documents, topics

stemmer = Stemmer.Stemmer("english", 300_000)


def analyse(text):
    return stemmer.stemWords(
        [word for word in re.findall(r"\w+", text.lower()) if word not in ENGLISH_STOP_WORDS]
    )


docs = pd.DataFrame(documents(sys.argv[1]), columns=["docno", "text"])
tokens = [analyse(text) for text in docs.text]
bm25 = BM25Okapi(tokens)
rows = pd.read_csv(sys.argv[3], sep=" ", names=["qid", "zero", "docno", "label"], dtype={"qid": str})
rows["place"] = rows.docno.map(pd.Series(docs.index, docs.docno))
for qid, text in topics(sys.argv[2]).items():
    query, own = analyse(text), rows.qid == qid
    rows.loc[own, "bm25"] = bm25.get_batch_scores(query, list(rows.place[own]))
    rows.loc[own, "matched"] = [len(set(query) & set(tokens[place])) for place in rows.place[own]]
rows["length"] = [len(tokens[place]) for place in rows.place]

features, is_test = ["bm25", "matched", "length"], rows.qid.isin(rows.qid.unique()[:5])
train, test = rows[~is_test], rows[is_test].copy()
ranker = lightgbm.LGBMRanker(verbose=-1).fit(
    train[features], train.label, group=train.groupby("qid", sort=False).size()
)
test["score"] = ranker.predict(test[features])
test["rank"] = test.groupby("qid").score.rank(ascending=False, method="first").astype(int)
test.assign(name="lgbm")[["qid", "zero", "docno", "rank", "score", "name"]].to_csv(
    sys.argv[4], sep=" ", header=False, index=False
)
