import math
from collections import Counter
from functools import cached_property
from itertools import combinations, pairwise

import brute
import numpy as np
import pandas as pd
import pytest

import featmatrix
from featmatrix import sample
from featmatrix.features.latent import latent_vectors
from featmatrix.index.scope import Scope

WORDS = ["owl", "the", "elk", "fox", "cod", *(f"w{n}" for n in range(30))]
QUERY = "owl of elk fox owl w3"


class Rich(brute.Corpus):
    query = brute.terms(QUERY)

    def idf(self, term):
        return math.log(1 + (self.N - self.df[term] + 0.5) / (self.df[term] + 0.5))

    def weight(self, term):
        residual = math.log(self.N / self.df[term] * (1 - math.exp(-self.cf[term] / self.N)))
        return self.query.count(term) * self.idf(term) * (max(residual, 0) + 0.3)

    def damped(self, count, docno):
        return count / (count + 1.2 * (0.25 + 0.75 * self.dl[docno] / self.avdl))

    def near(self, docno, window):
        for part in self.parts[docno]:
            hits = [(i, token) for i, token in enumerate(part) if token in self.query]
            yield from (
                (a, b, j - i) for (i, a), (j, b) in combinations(hits, 2) if j - i < window and a != b
            )

    def term_pairs(self, docno, window=8, key=frozenset):
        counts, wanted = (
            Counter(key((a, b)) for a, b, _ in self.near(docno, window)),
            set(map(key, pairwise(self.query))),
        )
        return sum(
            math.sqrt(math.prod(map(self.weight, pair))) * self.damped(counts[pair], docno) for pair in wanted
        )

    def closeness(self, docno):
        typical, support = np.mean([self.weight(term) for term in set(self.query)]), Counter()
        for a, b, distance in self.near(docno, 12):
            support[a] += self.weight(b) / typical / distance
            support[b] += self.weight(a) / typical / distance
        return sum(self.weight(term) * self.damped(amount, docno) for term, amount in support.items())

    def best_passage(self, docno):
        windows = [part[start : start + 6] for part in self.parts[docno] for start in range(len(part) + 1)]
        return max(
            sum(self.weight(t) * one.count(t) / (one.count(t) + 1.2) for t in set(self.query))
            for one in windows
        )

    def lead(self, docno):
        early = {
            t: sum(1 / (1 + (i / 20) ** 2) for p in self.parts[docno] for i, x in enumerate(p) if x == t)
            for t in self.query
        }
        return sum(self.weight(term) * amount / (amount + 1.2) for term, amount in early.items())

    def matched_weight(self, docno, credit=lambda term, held: term in held):
        return sum(self.weight(t) * credit(t, self.tf[docno]) for t in set(self.query)) / sum(
            map(self.weight, set(self.query))
        )

    def soft_match(self, docno):
        def together(a, b):
            return sum(a in held and b in held for held in self.tf.values()) / math.sqrt(
                self.df[a] * self.df[b]
            )

        def credit(term, held):
            return (
                term in held
                or max(
                    (together(term, other) for other in held if min(self.df[other], self.df[term]) > 1),
                    default=0,
                )
                ** 0.7
            )

        return self.matched_weight(docno, credit) * self.damped(1, docno) ** 0.3

    @cached_property
    def pilot(self):
        def sharp(docno):
            return sum(
                self.weight(t) * math.log(self.N / self.df[t]) * self.damped(self.tf[docno][t], docno)
                for t in set(self.query)
            )

        evidence = [
            (1, lambda d: self.score("bursty", QUERY, d)),
            (0.5, sharp),
            (0.5, self.matched_weight),
            (0.3, lambda d: self.term_pairs(d, 3, tuple)),
        ]
        columns = [
            (weight, pd.Series({docno: value(docno) for docno in self.matching(QUERY)}))
            for weight, value in evidence
        ]
        return (
            sum(weight * column / column.std(ddof=0) for weight, column in columns)
            .sort_index(ascending=False)
            .sort_values(ascending=False, kind="stable")
        )

    def cosines(self, docno):
        return np.array(
            [
                brute.dot(self.vector(self.tf[docno]), self.vector(self.tf[other]))
                for other in self.pilot.index
            ]
        )

    def centroid(self, docno):
        return np.average(self.cosines(docno), weights=1 / (1 + (np.arange(len(self.pilot)) / 4) ** 2))

    def affinities(self, docno):
        near = self.cosines(docno) ** 2 * (self.pilot.index != docno)
        return near / (near.sum() + 0.1)

    def neighbours(self, docno):
        return self.affinities(docno) @ (self.pilot - self.pilot.min()) / np.ptp(self.pilot)

    def bm25_smoothed(self, docno):
        counts = {
            t: self.tf[docno][t] + 2 * self.affinities(docno) @ [self.tf[d][t] for d in self.pilot.index]
            for t in self.query
        }
        return sum(self.weight(term) * self.damped(count, docno) for term, count in counts.items())


@pytest.mark.parametrize("seed", range(3))
def test_against_brute_force(small_segments, seed):
    documents = brute.random_documents(seed, 24, WORDS)
    corpus = Rich(documents)
    plain = {
        name: getattr(corpus, name)
        for name in [
            "term_pairs",
            "closeness",
            "lead",
            "matched_weight",
            "soft_match",
            "centroid",
            "neighbours",
            "bm25_smoothed",
        ]
    }
    plain |= {
        "best_passage(width=6)": corpus.best_passage,
        "term_pairs(window=3,ordered=true)": lambda d: corpus.term_pairs(d, 3, tuple),
    }
    matrix = brute.features_of(documents, {"0": "cod w1", "1": QUERY}, list(plain)).loc["1"]
    for name, function in plain.items():
        assert list(matrix[name]) == pytest.approx(
            [function(docno) for docno in matrix.index], rel=1e-4, abs=1e-6
        ), name


def test_the_latent_space_against_brute_force():
    """The documents' vectors are taken as given: the next test checks how they are made."""
    documents = brute.random_documents(0, 24, WORDS)
    index = featmatrix.Index(documents)
    every = np.arange(len(index))
    vectors = dict(zip(index.docnos(every).to_pylist(), latent_vectors(Scope(index, every)), strict=True))

    class Latent(Rich):
        def cosines(self, docno):
            return np.array([vectors[docno] @ vectors[other] for other in self.pilot.index])

        def affinities(self, docno):
            near = np.maximum(self.cosines(docno), 0) ** 4 * (self.pilot.index != docno)
            return near / (near.sum() + 0.1)

    corpus, names = Latent(documents), ["centroid", "neighbours", "bm25_smoothed"]
    matrix = brute.features_of(documents, {"1": QUERY}, [f"{name}(space=latent)" for name in names]).loc["1"]
    for name in names:
        expected = [getattr(corpus, name)(docno) for docno in matrix.index]
        assert list(matrix[f"{name}(space=latent)"]) == pytest.approx(expected, rel=1e-4, abs=1e-6), name


def test_lsa_against_an_exact_decomposition():
    subjects = [[f"s{subject}w{n}" for n in range(6)] for subject in range(3)]
    documents = [
        one | {"docno": f"{n}-{one['docno']}"}
        for n, words in enumerate(subjects)
        for one in brute.random_documents(n, 20, words)[:-2]
    ]
    corpus, query = brute.Corpus(documents), "s0w1 s0w2 s1w0"
    table = (
        pd.DataFrame([corpus.vector(counts) for counts in [*corpus.tf.values(), Counter(query.split())]])
        .fillna(0)
        .to_numpy()
    )
    reduced = table @ np.linalg.svd(table[:-1])[2][:3].T
    reduced /= np.maximum(np.linalg.norm(reduced, axis=1, keepdims=True), 1e-12)
    ours = brute.features_of(documents, {"1": query}, "lsa(dimensions=3)").iloc[:, 0]["1"]
    assert list(ours[list(corpus.tf)]) == pytest.approx(reduced[:-1] @ reduced[-1], abs=1e-3)


def test_linked(tmp_path):
    documents = [
        {"docno": docno, "body": text}
        for docno, text in zip("abcde", ["owl owl", "owl elk elk", "elk", "fox", "cod"], strict=True)
    ]
    (tmp_path / "links").write_text("a c\nc b\nb d\n")
    column = brute.features_of(documents, {"1": "owl"}, "linked", links=tmp_path / "links").linked["1"]
    second = 1 / 1.1 / 2**0.25
    assert list(column[list("abcde")] ** 2) == pytest.approx([0, 0, 1 + second, second, 0])


def test_values_depend_on_neither_labels_nor_the_other_candidates_and_topics():
    index = featmatrix.Index(sample.COLLECTION)
    whole = featmatrix.build(index, sample.TOPICS, sample.QRELS, features="rich,letor,query", jobs=1)
    some = whole[["qid", "docno"]].iloc[400::7].assign(label=lambda rows: np.arange(len(rows)) % 2)
    part = featmatrix.build(index, sample.TOPICS, some, features="rich,letor,query", jobs=2)
    whole, part = (one.set_index(["qid", "docno"]).drop(columns=["label", "judged"]) for one in (whole, part))
    pd.testing.assert_frame_equal(part, whole.loc[part.index], check_exact=True)


@pytest.mark.parametrize("texts", [["owl"], ["", "the"], ["owl", "owl", ""], ["owl elk", "", "fox"]], ids=str)
def test_every_column_is_finite_in_the_smallest_collections(texts):
    documents = [{"docno": str(n), "body": text} for n, text in enumerate(texts)]
    everything = "rich,letor,query,pl2,dph,bm25f,sdm,fdm,sdm_fields,sdm_ngrams,indri,bo1,rm3(base=sdm),bm25(variant=okapi)"
    matrix = brute.features_of(documents, {"1": "owl", "2": "the", "3": "zebra owl owl", "4": ""}, everything)
    assert len(matrix) == 4 * len(texts) and np.isfinite(matrix.to_numpy(float)).all()
