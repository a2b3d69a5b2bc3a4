import brute
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rank_bm25 import BM25Okapi

import featmatrix
from featmatrix.errors import InputError

SCORERS = {
    **{
        name: (name, {})
        for name in [
            "okapi_tf",
            "tfidf",
            "bm25",
            "lm_laplace",
            "lm_jm",
            "lm_dirichlet",
            "cosine",
            "pl2",
            "dph",
        ]
    },
    "bm25(k1=0.9,b=0.4)": ("bm25", {"k1": 0.9, "b": 0.4}),
    "bm25(variant=terrier)": ("terrier", {}),
    "bm25(variant=course)": ("course", {}),
    "lm_jm(lambda=0.8)": ("lm_jm", {"lam": 0.8}),
    "lm_dirichlet(mu=20)": ("lm_dirichlet", {"mu": 20}),
    "pl2(c=7)": ("pl2", {"c": 7}),
}


def in_field(spec, field):
    return f"{spec[:-1]},field={field})" if "(" in spec else f"{spec}(field={field})"


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["text", "title", "body"]))
def test_every_scorer_as_a_feature(small_segments, seed, field):
    documents, queries = brute.random_documents(seed), brute.random_queries(seed)
    corpus, matrix = (
        brute.Corpus(documents, field),
        brute.features_of(documents, queries, [in_field(s, field) for s in SCORERS]),
    )
    corpus.vocabulary = brute.Corpus(documents).df
    for spec, (name, params) in SCORERS.items():
        expected = [corpus.score(name, queries[qid], docno, **params) for qid, docno in matrix.index]
        assert list(matrix[in_field(spec, field)]) == pytest.approx(expected, rel=1e-10, abs=1e-12), spec


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from([*SCORERS, "bm25_bursty"]),
    st.sampled_from([1, 3, 100]),
    st.sampled_from([1, 2, 8]),
)
def test_search_is_the_exact_top(small_segments, seed, spec, depth, jobs):
    documents, queries = brute.random_documents(seed, 30), brute.random_queries(seed)
    corpus, (name, params) = brute.Corpus(documents), SCORERS.get(spec, ("bursty", {}))
    run = featmatrix.search(
        documents, queries, scorer=spec, depth=depth, stopwords=brute.STOPWORDS, jobs=jobs
    )
    for qid, query in queries.items():
        scores = {docno: corpus.score(name, query, docno, **params) for docno in corpus.matching(query)}
        own = run[run.qid == qid]
        assert list(own.score) == pytest.approx([scores[docno] for docno in corpus.ranking(scores, depth)])
        assert list(own.score) == pytest.approx([scores[docno] for docno in own.docno])
        assert own.docno.is_unique


def test_ties_go_by_docno_descending_even_among_thousands():
    documents = {f"d{n}": "owl" if n % 3 else "owl elk" for n in range(9000)}
    expected = sorted((docno for docno, text in documents.items() if text == "owl"), reverse=True)
    assert list(featmatrix.search(documents, {"1": "owl"}, depth=700).docno) == expected[:700]


def test_counts_past_a_byte_and_words_past_two_bytes():
    filler = " ".join(f"w{n}" for n in range(40_000))
    documents = [
        {"docno": "a", "body": f"{filler} {'owl ' * 70_000}"},
        {"docno": "b", "body": "owl " * 255 + "w39999 elk"},
        {"docno": "c", "body": "elk"},
    ]
    corpus, run = (
        brute.Corpus(documents),
        featmatrix.search(documents, {"1": "owl w39999"}, scorer="lm_laplace"),
    )
    expected = {docno: pytest.approx(corpus.score("lm_laplace", "owl w39999", docno)) for docno in "ab"}
    assert dict(zip(run.docno, run.score, strict=True)) == expected
    assert brute.features_of(documents, {"1": "owl w39999"}, "lm_laplace,min_span").loc["1", "b"].iloc[
        :2
    ].tolist() == [expected["b"], 2]


@pytest.mark.parametrize("seed", range(4))
def test_okapi_variant_equals_rank_bm25(seed):
    documents, queries = brute.random_documents(seed), brute.random_queries(seed)
    theirs = BM25Okapi([brute.terms(one["title"] + " " + one["body"]) for one in documents])
    column = brute.features_of(documents, queries, "bm25(variant=okapi)").iloc[:, 0]
    for qid, query in queries.items():
        assert [column[qid, one["docno"]] for one in documents] == pytest.approx(
            theirs.get_scores(brute.terms(query))
        )


@pytest.mark.parametrize(("title", "body", "b"), [(1, 1, 1), (3, 0.5, 0.6), (2, 0, 0.3)])
def test_bm25f(small_segments, title, body, b):
    documents, spec = brute.random_documents(1), f"bm25f(title={title},body={body},b={b})"
    fields = [
        (weight, brute.Corpus(documents, name))
        for weight, name in ((title, "title"), (body, "body"))
        if weight
    ]
    column = brute.features_of(documents, {"1": "owl river"}, spec)[spec]["1"]
    for docno, ours in column.items():
        expected = 0
        for term in ("owl", "river"):
            df = sum(any(c.tf[one][term] for _, c in fields) for one in column.index)
            x = sum(
                w * c.tf[docno][term] / (1 - b + b * c.dl[docno] / c.avdl)
                for w, c in fields
                if c.tf[docno][term]
            )
            expected += np.log2((len(documents) - df + 0.5) / (df + 0.5)) * brute.sat(x, 1.2)
        assert ours == pytest.approx(expected)


def test_the_default_idf_is_positive():
    run = featmatrix.search({"a": "owl", "b": "elk"}, {"1": "owl"})
    assert list(run.docno) == ["a"] and run.score[0] > 0


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("bm52", "did you mean 'bm25'"),
        ("bm25(k=1)", "did you mean 'k1'"),
        ("bm25(b=2)", "b must be at least 0"),
        ("bm25(field=titel)", "unknown field"),
        ("rm3(base=sdn)", "did you mean 'sdm'"),
    ],
)
def test_wrong_specs(spec, cause):
    with pytest.raises(InputError, match=cause):
        featmatrix.search({"a": "owl"}, {"1": "owl"}, scorer=spec)


def mean_ap(files, **settings):
    collection, topics, qrels = files
    from featmatrix.evaluation import per_topic
    from featmatrix.formats.qrels_sources import read_qrels
    from featmatrix.formats.run_sources import read_run

    return per_topic(read_qrels(qrels), read_run(featmatrix.search(collection, topics, **settings)), "AP")[
        "AP"
    ].mean()


def test_published_figures(data):
    vaswani = [data / "vaswani" / name for name in ("doc-text.trec", "query-text.trec", "qrels")]
    cranfield = [
        data / "cranfield" / name for name in ("cran.all.1400.xml", "topics.tsv", "cranqrel.trec.txt")
    ]
    terrier = {"stemmer": "porter", "stopwords": data / "vaswani" / "terrier-stopword-list.txt"}
    assert mean_ap(vaswani, scorer="pl2", **terrier) == pytest.approx(0.2763, abs=0.005)
    assert mean_ap(vaswani, scorer="bm25(variant=terrier)", **terrier) == pytest.approx(0.2965, abs=0.005)
    assert mean_ap(vaswani) >= 0.288
    assert mean_ap(cranfield) >= 0.300
    assert mean_ap(cranfield, scorer="rm3") >= 1.1 * mean_ap(cranfield)
