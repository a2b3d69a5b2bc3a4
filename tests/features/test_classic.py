import math
import statistics

import brute
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import featmatrix
from featmatrix.errors import InputError


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from(["text", "title", "body"]))
def test_positional_and_static_features(small_segments, seed, field):
    documents, queries = brute.random_documents(seed), brute.random_queries(seed)
    names = ["matched_terms", "min_span", "proximity", "doc_length", "stopword_ratio", "entropy"]
    corpus, matrix = (
        brute.Corpus(documents, field),
        brute.features_of(documents, queries, [f"{n}(field={field})" for n in names]),
    )
    for (qid, docno), row in matrix.iterrows():
        length, size = corpus.dl[docno], sum(map(len, corpus.parts[docno]))
        expected = [corpus.score(name, queries[qid], docno) for name in names[:4]]
        expected += [
            (size - length) / max(size, 1),
            -sum(n / length * math.log2(n / length) for n in corpus.tf[docno].values()),
        ]
        assert list(row[:6]) == pytest.approx(expected)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_avg_min_dist_column_function_and_brute_force_agree(small_segments, seed):
    documents, queries = (
        brute.random_documents(seed),
        brute.random_queries(seed) | {"joined": "email e-mail m,ail Owl owl the"},
    )
    bodies = {one["docno"]: one["body"] for one in documents}
    for (qid, docno), value in brute.features_of(documents, queries, "avg_min_dist").avg_min_dist.items():
        assert (
            value
            == featmatrix.avgmindist(queries[qid], bodies[docno])
            == pytest.approx(brute.avg_min_dist(queries[qid], bodies[docno]))
        )


@pytest.mark.parametrize(
    ("query", "document", "expected"),
    [
        ("a b c", "a x b c", 1.5),
        ("a x c", "a b c d", 4),
        ("a", "a b", 2),
        ("a b", "", 0),
        ("E-mail me", "send e-mail to me.", 2),
        ("a a", "a b", 2),
        ("a a", "a b b a", 3),
        ("a b a b c", "a b x x c", 1.5),
        ("l’été chaud", "L'ÉTÉ\xa0est — chaud", 2),
    ],
)
def test_avgmindist(query, document, expected):
    assert featmatrix.avgmindist(query, document) == expected
    assert (
        brute.features_of(
            [{"docno": "d", "title": "owl", "body": document}], {"1": query}, "avg_min_dist"
        ).iloc[0, 0]
        == expected
    )


URLS = {
    0: ["", "/", "/index.html", ":80/"],
    1: ["/a/", "/a/index.html"],
    2: ["/a/b/", "/a/b/index.html", "/a/b/c/"],
    3: [
        "/a",
        "/a/b.html",
        "/index.htm",
        "/default.htm",
        "/myindex.html",
        "/INDEX.HTML",
        "/a/?x=1",
        "/a/#top",
        "?x=/",
    ],
}


def test_url_features():
    kinds = {f"http://x.example{path}": kind for kind, paths in URLS.items() for path in paths}
    documents = [{"docno": url, "url": url, "body": "owl"} for url in kinds] + [
        {"docno": "none", "body": "owl"}
    ]
    matrix = (
        brute.features_of(documents, {"1": "owl"}, "url_type,url_slashes,url_length").loc["1"].iloc[:, :3]
    )
    for url, kind in kinds.items():
        assert list(matrix.loc[url]) == [kind, url.count("/"), len(url)] and featmatrix.url_type(url) == kind
    assert matrix.loc["none"].isna().all()


def test_timestamps():
    day = 599616000
    dates = {
        "a": "1989-01-01",
        "b": "Sun, 01 Jan 1989 00:00:10 GMT",
        "c": "January 1, 1989",
        "d": "01/02/1989",
        "e": str(day),
    }
    dates |= dict.fromkeys(["AP890101-0001", "LA010289-0001", "NYT19890101.0001"], "")
    column = brute.features_of(
        [{"docno": d, "date": t, "body": "owl"} for d, t in dates.items()], {"1": "owl"}, "timestamp"
    ).timestamp["1"]
    np.testing.assert_array_equal(column[list(dates)] - day, [0, 10, 0, np.nan, 0, 0, 86400, 0])


def test_a_set_leaves_out_what_a_name_must_have(caplog):
    documents = brute.random_documents(0)
    assert "pagerank" not in brute.features_of(documents, {"1": "owl"}, "web")
    assert "no links (pagerank, inlinks, outlinks)" in caplog.text
    for name, cause in {
        "pagerank": "no links",
        "url_type": "no URLs",
        "bm25(field=inlink)": "no field 'inlink'",
        "min_spam": "did you mean 'min_span'",
    }.items():
        with pytest.raises(InputError, match=cause):
            brute.features_of(documents, {"1": "owl"}, name)


def test_imported_runs_and_priors_never_give_zero(tmp_path):
    documents = [{"docno": docno, "body": "owl"} for docno in "abcd"]
    (tmp_path / "r").write_text("01 Q0 a 1 -1 x\n01 Q0 gone 2 -2 x\n01 Q0 b 3 -3 x\n2 Q0 c 1 -7 x\n")
    (tmp_path / "p").write_text("a -5\ngone -9\n")
    specs = [
        f"run(path={tmp_path / 'r'})",
        f"run(path={tmp_path / 'r'},rank=2)",
        f"prior(path={tmp_path / 'p'})",
    ]
    matrix = brute.features_of(documents, dict.fromkeys("123", "owl"), specs).sort_index()
    assert list(matrix[specs[0]]) == [-1, -3, -3, -3] + [-7] * 8
    assert list(matrix[specs[1]]["1"]) == [-1, -3, -2, -2]
    assert list(matrix[specs[2]]["1"]) == [-5, -9, -9, -9]


def test_fallback_rank(small_segments):
    documents, queries, specs = (
        brute.random_documents(5),
        brute.random_queries(5),
        "bm25,lm_dirichlet,sdm,doc_length",
    )
    exact, floored = (brute.features_of(documents, queries, specs, fallback_rank=rank) for rank in (None, 4))
    for name in ("bm25", "lm_dirichlet", "sdm"):
        assert floored[name].equals(
            exact[name].groupby("qid").transform(lambda own: own.clip(own.nlargest(4).min()))
        )
    assert floored.doc_length.equals(exact.doc_length) and not floored.bm25.equals(exact.bm25)


def test_letor_families_and_query_predictors():
    documents, query = brute.random_documents(2), "owl river owl heron"
    matrix, distinct = (
        brute.features_of(documents, {"1": query}, "letor,query").loc["1"],
        ["owl", "river", "heron"],
    )
    pools = {"sum": sum, "min": min, "max": max, "mean": statistics.fmean, "variance": statistics.pvariance}
    for field in ("text", "title", "body"):
        corpus = brute.Corpus(documents, field)
        idf = {term: math.log(corpus.N / corpus.df[term]) if corpus.df[term] else 0 for term in distinct}
        for docno, row in matrix.iterrows():
            tf = [corpus.tf[docno][term] for term in distinct]
            stats = {
                "tf": tf,
                "log_tf": np.log1p(tf),
                "normalised_tf": np.divide(tf, corpus.dl[docno] or 1),
                "tf_idf": np.multiply(tf, list(idf.values())),
            }
            for stat, values in stats.items():
                for pool, function in pools.items():
                    assert row[f"term_stat(stat={stat},pool={pool},field={field})"] == pytest.approx(
                        function(list(map(float, values)))
                    )
            assert row[f"query_idf(pool=sum,field={field})"] == pytest.approx(sum(idf.values()))

    corpus, row = brute.Corpus(documents), matrix.iloc[0]
    scores = {docno: corpus.score("bm25", query, docno) for docno in corpus.matching(query)}
    best = corpus.ranking(scores, 10)
    model = {t: sum(corpus.tf[d][t] / corpus.dl[d] for d in best) / len(best) for t in corpus.df}
    assert row["query_length"] == 4
    assert row["query_scq(pool=max)"] == pytest.approx(
        max((1 + math.log(corpus.cf[t])) * math.log(1 + corpus.N / corpus.df[t]) for t in distinct)
    )
    assert row["query_nqc"] == pytest.approx(
        statistics.pstdev(scores.values()) / statistics.fmean(scores.values())
    )
    assert row["query_clarity"] == pytest.approx(
        sum(p * math.log2(p * corpus.T / corpus.cf[t]) for t, p in model.items() if p)
    )
