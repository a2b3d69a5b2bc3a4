import math
from collections import Counter

import brute
import pytest

import featmatrix

WORDS = ["owl", "elk", *(f"w{n}" for n in range(150))]
QUERY = "w3 w11 w11 owl"


def top(weights, count):
    kept = sorted(weights.items(), key=lambda item: (-round(item[1], 12), item[0]))[:count]
    return {term: weight / sum(w for _, w in kept) for term, weight in kept}


def ours(documents, spec):
    return dict(brute.features_of(documents, {"1": QUERY}, spec)[spec]["1"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("base", ["bm25", "lm_dirichlet"])
def test_rm3(small_segments, seed, base):
    documents = brute.random_documents(seed, 60, WORDS)
    corpus, model = brute.Corpus(documents), Counter()
    first = {docno: corpus.score(base, QUERY, docno) for docno in corpus.matching(QUERY)}
    for docno in corpus.ranking(first, 4):
        allowed = {term: tf for term, tf in corpus.tf[docno].items() if corpus.df[term] <= corpus.N / 10}
        for term, share in top(allowed, 5).items():
            model[term] += share * (first[docno] if base == "bm25" else math.exp(first[docno]))
    assert len(model) > 5
    expected = {
        d: 0.6 * corpus.score(base, QUERY, d) / 4
        + 0.4 * sum(w * corpus.score(base, t, d) for t, w in top(model, 5).items())
        for d in corpus.tf
    }
    assert ours(documents, f"rm3(docs=4,terms=5,weight=0.6,base={base})") == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_bo1(seed):
    documents = brute.random_documents(seed, 60, WORDS)
    corpus = brute.Corpus(documents)
    best = corpus.ranking({docno: corpus.score("bm25", QUERY, docno) for docno in corpus.matching(QUERY)}, 3)
    x = sum((corpus.tf[docno] for docno in best), Counter())

    def weight(count, p):
        return count * math.log2((1 + p) / p) + math.log2(1 + p)

    allowed = [t for t in x if t in QUERY.split() or sum(t in corpus.tf[docno] for docno in best) > 1]
    weights = {term: weight(x[term], corpus.cf[term] / corpus.N) for term in allowed}
    chosen = list(top(weights, 10))
    most = weight(x[chosen[0]], x[chosen[0]] / corpus.N)
    expected = {
        d: corpus.score("bm25", QUERY, d)
        + sum(weights[t] / most * corpus.score("bm25", t, d) for t in chosen)
        for d in corpus.tf
    }
    assert ours(documents, "bo1") == pytest.approx(expected)


def test_rm3_over_sdm_scores_as_the_query_that_it_shows(cli):
    flags = ["--query", "ferry fares to the island", "--depth", "20"]
    query, table = cli("search", *flags, "--scorer", "rm3(base=sdm)", "--show-query").stdout.split("\n", 1)
    assert query.count('"') >= 20
    assert cli("search", "--query", query, *flags[2:], "--scorer", "indri(mu=1000)").stdout == table


def test_priors_and_filters_in_search_and_on_a_run(tmp_path):
    documents, topics = (
        {"a": "owl owl", "b": "owl", "c": "owl elk", "d": "owl fox fox", "e": "elk"},
        {"1": "owl"},
    )
    for name, text in {
        "prior": "a -20\nb -17\nc -16\nx -22\n",
        "spam": "69 a\n70 b\n99 c\n80 d\n",
        "keep": "a\nb\nd\n",
    }.items():
        (tmp_path / name).write_text(text)
    plain = featmatrix.search(documents, topics)
    base = dict(zip(plain.docno, plain.score, strict=True))
    flags = {name: tmp_path / name for name in ("prior", "spam", "keep")}
    for run in (featmatrix.search(documents, topics, depth=2, **flags), featmatrix.adjust(plain, **flags)):
        assert list(run.docno) == ["b", "d"]
        assert list(run.score) == pytest.approx([base["b"] - 17 / 4, base["d"] - 22 / 4])


def test_rmits_prior_and_keep_list_on_their_run(data):
    import lzma

    folder = data / "ntcir13-www"
    files = {"prior": folder / "pagerank.prior.xz", "keep": folder / "spam.white.70.xz"}
    run = featmatrix.adjust(folder / "runs" / "RMIT-E-NU-Own-1.run", **files)
    prior = dict(map(str.split, lzma.decompress(files["prior"].read_bytes()).decode().splitlines()))
    kept, lowest = (
        set(lzma.decompress(files["keep"].read_bytes()).decode().split()),
        min(map(float, prior.values())),
    )
    lines = map(str.split, (folder / "runs" / "RMIT-E-NU-Own-1.run").read_text().splitlines())
    expected = {(q, d): float(s) + float(prior.get(d, lowest)) / 4 for q, _, d, _, s, _ in lines if d in kept}
    assert dict(run.set_index(["qid", "docno"]).score) == pytest.approx(expected)
