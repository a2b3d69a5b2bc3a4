import math
import re
from itertools import pairwise, product

import brute
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import featmatrix
from featmatrix.errors import InputError
from featmatrix.formats.topics import read_topics
from featmatrix.pipeline.inputs import Inputs
from featmatrix.pipeline.search import shown_queries
from featmatrix.retrieval.syntax import parse_query

WORDS, MU = ["owl", "elk", "fox", "the", "cod"], 30
word = st.sampled_from(["owl", "elk", "fox", "cod", "zebra"])
slot = word | st.tuples(st.just("syn"), st.lists(word, min_size=2, max_size=3))
counted = slot | st.tuples(
    st.sampled_from(["1", "od2", "od4", "uw2", "uw3", "uw8", "band"]), st.lists(slot, min_size=2, max_size=3)
)
leaf = st.tuples(st.just("leaf"), counted, st.sampled_from(["", ".title", ".body", ".(title)", ".(body)"]))
trees = st.recursive(
    leaf,
    lambda inner: (
        st.tuples(st.sampled_from(["combine", "or"]), st.lists(inner, min_size=1, max_size=3))
        | st.tuples(
            st.just("weight"),
            st.lists(st.tuples(st.sampled_from([0.2, 1, 3.5]), inner), min_size=1, max_size=3),
        )
    ),
    max_leaves=5,
)


def written(node):
    if isinstance(node, str):
        return node
    if node[0] == "leaf":
        return written(node[1]) + node[2]
    members = [f"{m[0]} {written(m[1])}" if node[0] == "weight" else written(m) for m in node[1]]
    return f"#{node[0]}( {' '.join(members)} )"


def places(node, tokens):
    return [i for i, token in enumerate(tokens) if token in ([node] if isinstance(node, str) else node[1])]


def count(node, parts):
    if isinstance(node, str) or node[0] == "syn":
        return sum(len(places(node, part)) for part in parts)
    kind, members = node
    if kind == "band":
        return int(all(count(member, parts) for member in members))
    total, width = 0, int(re.sub(r"\D", "", kind))
    for part in parts:
        every = product(*(places(member, part) for member in members))
        if kind.startswith("uw"):
            spans = {(min(one), max(one)) for one in every if max(one) - min(one) < width}
        else:
            spans = {(one[0], one[-1]) for one in every if all(0 < b - a <= width for a, b in pairwise(one))}
        last = -1
        for start, end in sorted(spans):
            if start > last:
                total, last = total + 1, end
    return total


def belief(node, docno, corpora):
    """The score, and whether anything matched."""
    if node[0] == "leaf":
        counting = corpora[node[2].strip(".()") or "text"]
        smoothing = counting if "(" in node[2] else corpora["text"]
        tf, cf = (
            count(node[1], counting.parts[docno]),
            sum(count(node[1], parts) for parts in counting.parts.values()),
        )
        length = (smoothing if cf else corpora["text"]).dl[docno]
        return math.log((tf + MU * (cf or 0.5) / smoothing.T) / (length + MU)), tf > 0
    weights, members = zip(
        *(node[1] if node[0] == "weight" else [(1, member) for member in node[1]]), strict=True
    )
    scores, matched = zip(*(belief(member, docno, corpora) for member in members), strict=True)
    if node[0] == "or":
        return math.log(1 - math.prod(1 - math.exp(score) for score in scores)), any(matched)
    return sum(w * s for w, s in zip(weights, scores, strict=True)) / sum(weights), any(matched)


@settings(max_examples=120)
@given(st.integers(0, 10**6), st.lists(trees, min_size=1, max_size=4))
def test_every_operator_against_brute_force(small_segments, seed, queries):
    documents = brute.random_documents(seed, 9, WORDS)
    corpora = {name: brute.Corpus(documents, name) for name in ("text", "title", "body")}
    topics = {str(n): written(query) for n, query in enumerate(queries)}
    run = featmatrix.search(documents, topics, scorer=f"indri(mu={MU})", stopwords=["the"])
    for n, query in enumerate(queries):
        expected = {one["docno"]: belief(query, one["docno"], corpora) for one in documents}
        own = run[run.qid == str(n)]
        assert dict(zip(own.docno, own.score, strict=True)) == {
            d: pytest.approx(s) for d, (s, hit) in expected.items() if hit
        }
        assert parse_query(str(parse_query(topics[str(n)]))) == parse_query(topics[str(n)])


def tf_of(query, text):
    """The count in a lone document, recovered from its belief: with cf = tf and T = dl, that is ln(tf/dl)."""
    run = featmatrix.search({"a": text}, {"1": query}, scorer="indri", stopwords=["of", "the"])
    return round(math.exp(run.score[0]) * len(re.findall(r"\b(?!of|the)\w+", text))) if len(run) else 0


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("#uw8(x y)", "x y x", 1),
        ("#1(x x)", "x x x", 1),
        ("#uw2(x x)", "x y x", 2),
        ("#od2(x y z)", "x y y w z", 1),
        ("#1(x y)", "x of y", 0),
        ("#1(x of y)", "x of y w x y w x the y", 2),
        ("x-y", "x y w y x x-y", 2),
        ("#uw4(#1(x y) z)", "z w x y w w w z", 1),
        ("#syn(#1(x y) z)", "x y z x", 2),
        ("#band(#1(x y) z)", "z w w x y x y", 1),
    ],
)
def test_counting(query, text, expected):
    assert tf_of(query, text) == expected


def test_a_field_that_is_lacking_scores_the_same_for_all(caplog):
    documents = {"a": "owl elk elk", "b": "owl", "c": "fox"}
    plain, mixed = (
        featmatrix.search(documents, {"1": q}, scorer="indri")
        for q in ("owl.mainbody", "#combine(owl.main owl.(inlink) owl.title)")
    )
    aliased = featmatrix.search(
        documents, {"1": "#combine(owl.main owl.(inlink) owl.title)"}, scorer="indri", field_alias="main=body"
    )
    assert mixed.empty and "no field 'inlink'" in caplog.text
    assert list((3 * aliased.score - plain.score).round(9)) == [round(2 * math.log(0.5 / 5), 9)] * 2


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("#combine( owl elk", "column 9 .*never closed"),
        ("owl ) elk", "column 5"),
        ("owl #combin( elk )", "column 5 .*did you mean '#combine'"),
        ("#weight( owl 1 )", "column 10 .*needs a number"),
        ("#weight( 1 owl 2 )", "column 16 .*nothing after"),
        ("#1( #combine( owl ) elk )", "column 5 .*cannot stand inside"),
        ("#uw0( owl elk )", "width"),
        ("#combine(" * 60 + ")" * 60, "deeper than the limit of 50"),
        ("a " * 30_000, "limit of 20,000"),
    ],
    ids=range(9),
)
def test_errors_point_at_their_column(query, cause):
    with pytest.raises(InputError, match=f"topic 7, .*{cause}"):
        featmatrix.search({"a": "owl"}, {"7": query}, scorer="rm3(base=indri)")


@pytest.mark.parametrize("scorer", ["bm25", "sdm", "fdm", "sdm_ngrams", "rm3(base=sdm)"])
@pytest.mark.parametrize(
    "topic", ["owl's café: a/b? #1 (", " ".join(f"w{n}" for n in range(2000)) + " owl"], ids=["marks", "long"]
)
def test_a_plain_topic_is_text_whatever_it_holds(scorer, topic):
    assert list(featmatrix.search({"a": "owl", "b": "elk"}, {"1": topic}, scorer=scorer).docno) == ["a"]


@pytest.mark.parametrize("model", ["sdm", "fdm", "sdm_fields", "sdm_fields(form=submitted)", "sdm_ngrams"])
def test_a_model_scores_as_the_query_that_it_shows(model):
    documents, queries = brute.random_documents(3), brute.random_queries(3)
    shown = shown_queries(Inputs(documents, queries, None), None, {"scorer": model})
    indri = f"indri(mu={2000 if '_' in model else 1000})"
    assert featmatrix.search(documents, queries, scorer=model).equals(
        featmatrix.search(documents, shown, scorer=indri)
    )


@pytest.mark.parametrize(
    ("file", "model"),
    [("sdmf", "sdm_fields(form=submitted)"), ("www17-fdm", "fdm"), ("www17-fields", "sdm_ngrams")],
)
def test_the_models_build_rmits_published_queries(data, file, model):
    def outline(text):
        node = parse_query(text.replace("mainbody", "body"))
        groups = zip(node.weights, node.members, strict=True) if node.weights else [(1, node)]
        return sorted((weight, sorted(map(str, group.members))) for weight, group in groups)

    published = read_topics(data / "ntcir13-www" / "queries" / f"{file}.param")
    first_group = {
        qid: re.search(r"#combine\( (.*?) \)", text)[1].replace(".(title)", "")
        for qid, text in published.items()
    }
    topics = {qid: text for qid, text in first_group.items() if "-" not in text}
    ours = shown_queries(Inputs({"a": "owl"}, topics, None), None, {"scorer": model, "stopwords": "none"})
    assert len(ours) >= 99
    assert {qid: outline(text) for qid, text in ours.items()} == {
        qid: outline(published[qid]) for qid in ours
    }


def test_every_public_query_runs(data):
    files = [*(data / "ntcir13-www" / "queries").iterdir(), *(data / "biocaddie").glob("*queries*")]
    assert len(files) == 6
    for file in files:
        topics = read_topics(file)
        texts = {qid: re.sub(r"#\w+|\.\(?[a-z]+\)?|\d\.\d+", " ", text) for qid, text in topics.items()}
        documents = [{"docno": qid, "title": text, "body": text} for qid, text in texts.items()]
        run = featmatrix.search(documents, file, scorer="indri", stopwords="none")
        assert set(run[run.qid == run.docno].qid) == set(topics)
