"""The named sets of features."""

from collections.abc import Callable
from typing import get_args

from featmatrix.features.statistics import Pooling, Statistic
from featmatrix.index.reader import Index

SETS: dict[str, Callable[[Index], list[str]]] = {}


def _feature_set(members: Callable[[Index], list[str]]) -> Callable[[Index], list[str]]:
    SETS[members.__name__] = members
    return members


@_feature_set
def classic(index: Index) -> list[str]:
    """The textbook scorers, proximity, length and the URL's shape."""
    return [
        *["okapi_tf", "tfidf", "bm25", "lm_laplace", "lm_jm", "lm_dirichlet", "cosine"],
        *["proximity", "min_span", "avg_min_dist", "matched_terms", "doc_length", "url_slashes", "url_type"],
    ]


@_feature_set
def web(index: Index) -> list[str]:
    """`classic`, with links, the URL, each field's length, the vocabulary and the date."""
    lengths = [f"doc_length(field={name})" for name in index.fields] if len(index.fields) > 1 else []
    static = [
        "pagerank",
        "inlinks",
        "outlinks",
        "url_length",
        *lengths,
        "stopword_ratio",
        "entropy",
        "timestamp",
    ]
    return classic(index) + static


@_feature_set
def rich(index: Index) -> list[str]:
    """The default: `web`, with each field's BM25, feedback, similarity to the top documents, LSA and passages."""
    by_field = [f"bm25(field={name})" for name in index.fields if name != "body"]
    return [
        *web(index),
        *by_field,
        *[
            "bm25_bursty",
            "bm25_bursty(sharpen=1)",
            "rm3(docs=5,terms=40,base=bm25_bursty)",
            "bo1(docs=10,terms=30)",
        ],
        *["term_pairs(window=3,ordered=true)", "term_pairs", "closeness", "best_passage", "lead"],
        *["matched_weight", "soft_match", "lsa", "bm25_smoothed", "linked"],
        *[
            "centroid(docs=2)",
            "centroid(docs=8)",
            "centroid(space=latent)",
            "neighbours",
            "neighbours(space=latent)",
        ],
    ]


@_feature_set
def neural(index: Index) -> list[str]:
    """`rich`, with a MiniLM model's cosines to the topic and to its top documents. Needs the `neural` extra."""
    return [*rich(index), "dense", "dense_feedback"]


@_feature_set
def letor(index: Index) -> list[str]:
    """LETOR's and MSLR's families for each field: matched terms, length, pooled term statistics and scorers."""
    pooled = [
        f"term_stat(stat={stat},pool={pool}," for stat in get_args(Statistic) for pool in get_args(Pooling)
    ]
    others = [
        "matched_terms(",
        "doc_length(",
        "query_idf(pool=sum,",
        "cosine(",
        "bm25(",
        "lm_dirichlet(",
        "lm_jm(",
    ]
    fields = ["text", *index.fields] if len(index.fields) > 1 else ["text"]
    return [f"{start}field={name})" for name in fields for start in others + pooled]


@_feature_set
def query(index: Index) -> list[str]:
    """Predictors of a topic's difficulty. Each is the same for all of a topic's documents."""
    pooled = [f"{name}(pool={pool})" for name in ("query_idf", "query_scq") for pool in ("mean", "max")]
    return ["query_length", *pooled, "query_nqc", "query_clarity"]
