import pandas as pd
import pytest

import featmatrix
from featmatrix import sample
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.topics import read_topics

pt = pytest.importorskip("pyterrier")
from featmatrix.interop.pyterrier import Features, Reranker, Retriever  # noqa: E402

TOPICS = pd.DataFrame(read_topics(sample.TOPICS).items(), columns=["qid", "query"])
QRELS = read_qrels(sample.QRELS).to_frame()
RUN = ["qid", "docno", "score", "rank"]


@pytest.fixture(scope="module")
def index():
    return featmatrix.Index(sample.COLLECTION)


def test_pipelines_in_an_experiment_give_our_own_figures(index):
    matrix = featmatrix.build(index, TOPICS, QRELS, candidates="bm25", depth=40)
    model, bm25 = featmatrix.train(matrix, "lambdamart").model, Retriever(index) % 40
    systems = [bm25, bm25 >> Reranker(model, index), bm25 >> Features(index) >> Reranker(model)]
    table = pt.Experiment(systems, TOPICS, QRELS, ["map"], names=["bm25", "whole", "staged"])
    runs = featmatrix.search(index, TOPICS, depth=40), model.rerank(matrix)
    expected = [featmatrix.evaluate(QRELS, run, "AP").AP.iloc[0] for run in runs]
    assert list(table["map"]) == pytest.approx([*expected, expected[1]])
    assert systems[1](TOPICS)[RUN].to_dict("list") == runs[1].to_dict("list")
    assert not pt.java.started()


def test_pyterriers_own_learner_and_operators_take_our_stages(index):
    from sklearn.linear_model import LinearRegression

    pipeline = (
        Retriever(index) % 20
        >> Features(index, "bm25,pl2,doc_length")
        >> pt.ltr.apply_learned_model(LinearRegression())
    )
    pipeline.fit(TOPICS[:20], QRELS)
    assert pipeline(TOPICS[20:]).qid.nunique() == 5
    again = (Retriever(index) >> Retriever(index, "dph")).search("ferry fares")
    assert again[RUN].equals(Retriever(index, "dph").search("ferry fares")[RUN])
    assert (Retriever(index) >> Features(index, "bm25")).search("zzzz").empty
