"""Retrieval, feature extraction and models as PyTerrier transformers. None of them starts Java."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from featmatrix.arrays import offsets_of
from featmatrix.errors import InputError, import_extra, some
from featmatrix.features import columns, custom
from featmatrix.formats import tables
from featmatrix.formats.files import PathLike
from featmatrix.formats.topics import read_topics
from featmatrix.learning import Model, load_model
from featmatrix.pipeline.build import DEFAULT_FEATURES, Extraction
from featmatrix.pipeline.candidates import Candidates, Listed
from featmatrix.pipeline.collection import Index, index_for
from featmatrix.pipeline.rank import say_mismatches, specs_of
from featmatrix.pipeline.search import search
from featmatrix.pipeline.settings import SearchSettings, Source, listed
from featmatrix.spec import Spec, parse_list
from featmatrix.workers import Workers

pt = import_extra("pyterrier", "pyterrier")

__all__ = ["Features", "Reranker", "Retriever"]


def _by_topic(results: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Offsets, and the rows grouped by topic, each topic in the order of the stage before."""
    topics = pd.factorize(results["qid"])[0]
    scores = results["score"].to_numpy(float) if "score" in results else np.zeros(len(results))
    return offsets_of(np.bincount(topics)), np.lexsort((-scores, topics))


def _values(
    index: Index, specs: list[Spec], results: pd.DataFrame, fallback_rank: int | None = None
) -> np.ndarray:
    values = np.empty((len(results), len(specs)))
    if len(results):
        offsets, rows = _by_topic(results)
        documents = index.find(tables.text_column(results["docno"]))
        if (documents < 0).any():
            raise InputError(f"the index lacks the documents {some(results['docno'][documents < 0])}")
        first = results.iloc[rows[offsets[:-1]]]
        topics = dict(zip(map(str, first["qid"]), first["query"], strict=True))
        given = Candidates(
            "the stage before", 0, None, Listed(offsets, documents[rows], rows), np.ones(len(topics), bool)
        )
        pieces = Extraction(index, topics, given, None, specs, fallback_rank).pieces(Workers())
        values[rows] = np.concatenate([piece.values for piece in pieces])
    return values


def _with_scores(results: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
    """Ranked with ties by docno, descending, as everywhere else."""
    scored = results.assign(score=scores, _topic=pd.factorize(results["qid"])[0])
    scored = scored.sort_values(
        ["_topic", "score", "docno"], ascending=[True, False, False], ignore_index=True
    )
    return scored.assign(rank=scored.groupby("_topic").cumcount()).drop(columns="_topic")


class Retriever(pt.Transformer):  # type: ignore[misc, name-defined]
    """Topics into results. Given results, it scores them again."""

    def __init__(self, index: Source, scorer: str = "bm25", **settings: Unpack[SearchSettings]):  # type: ignore[misc]
        self.index, self.scorer, self.settings = index_for(index, None, (), settings), scorer, settings

    def transform(self, topics: pd.DataFrame) -> pd.DataFrame:
        pt.validate.columns(topics, includes=["qid", "query"], context=self)
        if "docno" in topics:
            return _with_scores(topics, _values(self.index, parse_list(self.scorer), topics)[:, 0])
        if topics.empty:
            return topics.assign(docno="", score=0.0, rank=0)
        settings: Any = {**self.settings, "scorer": self.scorer}
        run = search(self.index, topics[["qid", "query"]], **settings)
        places = pd.Index(list(read_topics(topics[["qid", "query"]]))).get_indexer(run["qid"])
        asked = topics.iloc[places].reset_index(drop=True)
        return asked.assign(docno=run["docno"], score=run["score"], rank=run["rank"])

    def __repr__(self) -> str:
        return f"Retriever({self.scorer})"


class Features(pt.Transformer):  # type: ignore[misc, name-defined]
    """Adds a column for each feature, and PyTerrier's `features` array, whose order is `names`."""

    def __init__(self, index: Source, features: str | Sequence[Any] = DEFAULT_FEATURES):
        self.index = index_for(index, None, (), {})
        self._specs = columns.select(parse_list(map(custom.name_of, listed(features))), self.index).specs
        self.names = [str(spec) for spec in self._specs]

    def transform(self, results: pd.DataFrame) -> pd.DataFrame:
        pt.validate.columns(results, includes=["qid", "query", "docno"], context=self)
        values = _values(self.index, self._specs, results)
        return results.assign(**dict(zip(self.names, values.T, strict=True)), features=list(values))

    def __repr__(self) -> str:
        return f"Features({some(self.names)})"


class Reranker(pt.Transformer):  # type: ignore[misc, name-defined]
    """Ranks results by a model. With an index it computes the model's features; without, it needs their columns."""

    def __init__(self, model: Model | PathLike, index: Source = None):
        self.model = model if isinstance(model, Model) else load_model(model)
        self.index = None
        if index is not None:
            self._specs = specs_of(self.model)
            self.index = index_for(index, None, (), self.model.recipe["analysis"])
            say_mismatches(self.model, self._specs, self.index)

    def transform(self, results: pd.DataFrame) -> pd.DataFrame:
        names = self.model.features
        pt.validate.columns(
            results, includes=["qid", "docno", *(names if self.index is None else ["query"])], context=self
        )
        if self.index is None:
            values = results[names].to_numpy(float)
        else:
            values = _values(self.index, self._specs, results, self.model.recipe["fallback_rank"])
        scores = np.empty(len(results))
        if len(results):
            offsets, rows = _by_topic(results)
            scores[rows] = self.model.score(names, values[rows], offsets)
        return _with_scores(results, scores)

    def __repr__(self) -> str:
        return f"Reranker({self.model.name})"
