"""Plain, slow versions of the scorers and features, written from their definitions and sharing no code."""

import math
import random
import re
from collections import Counter
from itertools import pairwise

import Stemmer

STOPWORDS = ["the", "of", "a"]
WORDS = [
    "owl",
    "owls",
    "elk",
    "otter",
    "river",
    "running",
    "runs",
    "e-mail",
    "mail",
    "email",
    "Fox",
    "x1",
    *STOPWORDS,
]
stem = Stemmer.Stemmer("english").stemWord


def tokens(text):
    """None stands for a stop word."""
    return [None if word in STOPWORDS else stem(word) for word in re.findall(r"[a-z0-9]+", text.lower())]


def terms(text):
    return [token for token in tokens(text) if token]


def random_text(chance, most, words=WORDS):
    chosen = chance.choices(words, [1 / (n + 2) for n in range(len(words))], k=chance.randint(0, most))
    return "".join(word + chance.choice([" ", " ", " ", ", ", ". ", " - "]) for word in chosen)


def random_documents(seed, count=14, words=WORDS):
    chance = random.Random(seed)
    documents = [
        {"docno": f"d{n}", "title": random_text(chance, 4, words), "body": random_text(chance, 30, words)}
        for n in range(count)
    ]
    return [
        *documents,
        {"docno": "empty", "title": "", "body": ""},
        {"docno": "z", "title": "heron", "body": "owl"},
    ]


class Corpus:
    def __init__(self, documents, field="text"):
        names = ["title", "body"] if field == "text" else [field]
        self.parts = {one["docno"]: [tokens(one.get(name, "")) for name in names] for one in documents}
        self.tf = {
            docno: Counter(t for part in parts for t in part if t) for docno, parts in self.parts.items()
        }
        self.dl = {docno: sum(counts.values()) for docno, counts in self.tf.items()}
        self.df, self.cf = (
            Counter(t for counts in self.tf.values() for t in counts),
            sum(self.tf.values(), Counter()),
        )
        self.N, self.T, self.V = len(documents), sum(self.dl.values()), len(self.df)
        self.avdl = self.T / self.N

    def score(self, name, query, docno, k1=1.2, b=0.75, mu=1000, lam=0.5, c=1.0):
        if name in ("cosine", "matched_terms", "min_span", "proximity", "doc_length"):
            return getattr(self, name)(query, docno)
        counts, total = Counter(terms(query)), 0.0
        N, T, dl, lg = self.N, self.T, self.dl[docno], math.log2
        for term, qtf in counts.items():
            tf, df, cf = self.tf[docno][term], self.df[term], self.cf[term]
            if not df or not (tf or name.startswith("lm_")):
                continue
            B, odds = 1 - b + b * dl / self.avdl, (N - df + 0.5) / (df + 0.5)
            share = qtf / max(n for one, n in counts.items() if self.everywhere(one))
            match name:
                case "okapi_tf":
                    total += qtf * tf / (tf + 0.5 + 1.5 * dl / self.avdl)
                case "tfidf":
                    total += qtf * tf / (tf + 0.5 + 1.5 * dl / self.avdl) * math.log(N / df)
                case "bm25":
                    total += qtf * math.log(1 + odds) * tf / (tf + k1 * B)
                case "bursty":
                    residual = math.log(N / df) + math.log(1 - math.exp(-cf / N))
                    total += qtf * (max(residual, 0) + 0.3) * math.log(1 + odds) * tf / (tf + k1 * B)
                case "terrier":
                    total += lg(odds) * sat(tf / B, k1) * sat(share, 8)
                case "course":
                    total += math.log((N + 0.5) / (df + 0.5)) * sat(tf / B, k1) * sat(qtf, 100)
                case "lm_laplace":
                    total += qtf * math.log((tf + 1) / (dl + self.V))
                case "lm_jm":
                    total += qtf * math.log(lam * tf / max(dl, 1) + (1 - lam) * cf / T)
                case "lm_dirichlet":
                    total += qtf * math.log((tf + mu * cf / T) / (dl + mu))
                case "pl2":
                    t, f = tf * lg(1 + c * self.avdl / dl), cf / N
                    total += (
                        share * (t * lg(t / f) + (f - t) * lg(math.e) + lg(2 * math.pi * t) / 2) / (t + 1)
                    )
                case "dph":
                    f = tf / dl if tf < dl else 0.99999
                    gain = tf * lg(tf * self.avdl / dl * N / cf) + lg(2 * math.pi * tf * (1 - f)) / 2
                    total += share * (1 - f) ** 2 / (tf + 1) * gain
                case _:
                    raise KeyError(name)
        return total

    def everywhere(self, term):
        return term in getattr(self, "vocabulary", self.df)

    def vector(self, counts):
        weights = {
            t: (1 + math.log(n)) * math.log(self.N / self.df[t]) for t, n in counts.items() if self.df[t]
        }
        norm = math.sqrt(sum(weight**2 for weight in weights.values()))
        return {term: weight / norm for term, weight in weights.items()} if norm else {}

    def cosine(self, query, docno):
        return dot(self.vector(Counter(terms(query))), self.vector(self.tf[docno]))

    def doc_length(self, query, docno):
        return self.dl[docno]

    def matched_terms(self, query, docno):
        return len(set(terms(query)) & set(self.tf[docno]))

    def min_span(self, query, docno):
        present, parts = set(terms(query)) & set(self.tf[docno]), self.parts[docno]
        spans = [
            j - i
            for p in parts
            for i in range(len(p))
            for j in range(i, len(p) + 1)
            if present <= set(p[i:j])
        ]
        return min(spans) if len(present) > 1 and spans else sum(map(len, parts))

    def proximity(self, query, docno):
        matched = self.matched_terms(query, docno)
        spread = self.min_span(query, docno) - 1 if matched > 1 else 0
        return max(1500 - spread, 0) * matched / (self.dl[docno] + self.V)

    def ranking(self, scores, depth=None):
        return sorted(scores, key=lambda docno: (round(scores[docno], 10), docno), reverse=True)[:depth]

    def matching(self, query):
        return [docno for docno in self.tf if self.matched_terms(query, docno)]


def dot(one, other):
    return sum(weight * other.get(term, 0) for term, weight in one.items())


def sat(x, k):
    return (k + 1) * x / (k + x)


def avg_min_dist(query, document):
    query, document = (re.sub(r"[^a-z0-9\s]", "", text.lower()).split() for text in (query, document))
    least = []
    for a, b in pairwise(query):
        distances = [
            abs(i - j)
            for i, x in enumerate(document)
            for j, y in enumerate(document)
            if (x, y) == (a, b) and i != j
        ]
        least += [min(distances)] if distances else []
    return sum(least) / len(least) if least else len(document)


def features_of(documents, queries, features, **settings):
    """Our matrix of every pair, by topic and docno."""
    import featmatrix

    qrels = [{"qid": qid, "docno": one["docno"], "label": 0} for qid in queries for one in documents]
    settings = {"stopwords": STOPWORDS, "candidates": "judged"} | settings
    return featmatrix.build(documents, queries, qrels, features=features, **settings).set_index(
        ["qid", "docno"]
    )


def random_queries(seed, words=WORDS):
    chance = random.Random(seed)
    return {str(n): random_text(chance, 6, words) + " owl" for n in range(3)} | {
        "odd": "the zebra",
        "rare": "heron heron elk",
    }
