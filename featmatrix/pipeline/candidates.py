"""Which documents are a topic's rows in the matrix, and their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from featmatrix.arrays import Bools, Longs, group_of, offsets_of, places_in, rank_in_group, take_groups
from featmatrix.errors import InputError, count, notice, some, unknown
from featmatrix.features.imported import in_index
from featmatrix.features.pairs import Pairs
from featmatrix.formats import tables
from featmatrix.formats.columns import take
from featmatrix.formats.ids import match_topics
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.run_sources import read_run
from featmatrix.index.reader import Index
from featmatrix.pipeline.settings import Source
from featmatrix.retrieval.engine import Searcher
from featmatrix.retrieval.models import SCORERS, scorer_of
from featmatrix.spec import parse

JUDGED, DEFAULT_SCORER = "judged", "bm25"
LEAST_NON_RELEVANT = 0.2
"""With a smaller share of non-relevant judgments, ranking judged documents alone is no task."""


@dataclass(frozen=True)
class Listed:
    """For each topic, documents that a file lists and the collection has, with the file's row of each."""

    offsets: Longs
    documents: Longs
    rows: Longs

    @classmethod
    def of(cls, offsets: Longs, documents: Longs) -> "Listed":
        _, firsts = np.unique(
            group_of(offsets) << 32 | np.maximum(documents, 0) * 2 + (documents < 0), return_index=True
        )
        rows = np.sort(firsts[documents[firsts] >= 0])
        return cls(np.searchsorted(rows, offsets), documents[rows], rows)

    def select(self, topics: Longs) -> "Listed":
        offsets, rows = take_groups(self.offsets, topics)
        return Listed(offsets, self.documents[rows], self.rows[rows])


@dataclass(frozen=True)
class Judgments:
    """The qrels of the topics, in their order, joined to the collection."""

    qrels: Qrels
    present: Listed

    @classmethod
    def of(cls, qrels: Qrels, index: Index, name: str) -> "Judgments":
        documents = index.find(qrels.docnos)
        if len(missing := np.flatnonzero(documents < 0)):
            examples = some(take(qrels.docnos, missing[:4]))
            if len(missing) == len(documents):
                cause = f"none of the judged documents ({examples}) is in the collection ({some(index.sorted_docnos[:4])})"
                raise InputError(cause, name)
            notice(
                f"The collection lacks the documents of {count(len(missing), 'judged pair')} ({examples}). "
                "They get no row, and still count in recall."
            )
        return cls(qrels, Listed.of(qrels.offsets, documents))

    @property
    def share_not_relevant(self) -> float:
        return float(np.mean(self.qrels.labels[self.present.rows] <= 0))

    def join(
        self, topics: Longs, offsets: Longs, documents: Longs, docnos: pa.Array
    ) -> tuple[pa.Array, Longs, Bools]:
        """The rows' docnos, as the qrels spell those that they list; their labels; and whether they are judged."""
        own = self.present.select(topics)
        wanted = group_of(offsets) << 32 | documents
        places = places_in(group_of(own.offsets) << 32 | own.documents, wanted)
        judged = places >= 0
        rows, labels, spelling = (
            own.rows[places[judged]],
            np.zeros(len(wanted), np.int64),
            np.arange(len(wanted)),
        )
        labels[judged], spelling[judged] = self.qrels.labels[rows], len(wanted) + np.arange(len(rows))
        return take(pa.concat_arrays([docnos, take(self.qrels.docnos, rows)]), spelling), labels, judged


@dataclass(frozen=True)
class Candidates:
    name: str
    depth: int
    scorer: str | None = None
    """Retrieves for the topics that are not `is_listed`."""
    listed: Listed | None = None
    is_listed: Bools | None = None

    def sizes(self, index: Index, topics: int) -> Longs:
        """At most how many rows each topic has."""
        retrieved = np.full(topics, min(self.depth, index.size))
        return (
            retrieved
            if self.listed is None or self.is_listed is None
            else np.where(self.is_listed, np.diff(self.listed.offsets), retrieved)
        )

    def select(self, topics: Longs) -> "Candidates":
        if self.listed is None or self.is_listed is None:
            return self
        return Candidates(
            self.name, self.depth, self.scorer, self.listed.select(topics), self.is_listed[topics]
        )

    def pairs(self, searcher: Searcher, topics: dict[str, str]) -> Pairs:
        """Each topic's documents in the first stage's order, which for judged ones is BM25's."""
        texts, scorer = list(topics.values()), scorer_of(self.scorer or DEFAULT_SCORER)
        if self.listed is None or self.is_listed is None:
            return Pairs(searcher, topics, *scorer.search(searcher, texts, self.depth)[:2])
        owners, documents = group_of(self.listed.offsets), self.listed.documents
        if len(others := np.flatnonzero(~self.is_listed)):
            found = scorer.search(searcher, [texts[other] for other in others], self.depth)
            owners, documents = (
                np.append(owners, others[group_of(found.offsets)]),
                np.append(documents, found.documents),
            )
        order = np.argsort(owners, kind="stable")
        pairs = Pairs(
            searcher, topics, offsets_of(np.bincount(owners, minlength=len(texts))), documents[order]
        )
        if self.name == JUDGED:
            scores = pairs.scores(scorer.queries(searcher, texts))
            pairs.reorder(
                np.lexsort((-searcher.index.array("ranks")[pairs.documents], -scores, pairs.topic_of))
            )
        return pairs


def is_scorer(source: Source) -> bool:
    return isinstance(source, str) and source.partition("(")[0].strip() in SCORERS


def _of_run(source: Source, depth: int, qids: Sequence[str], index: Index) -> Candidates:
    name = tables.source_name(source, "the given run")
    if (
        isinstance(source, str)
        and not Path(source).exists()
        and not set(source.partition("(")[0]) & set("./")
    ):
        raise unknown("scorer or run file", source.partition("(")[0], [JUDGED, *SCORERS.entries])
    run = read_run(source)
    spelled = match_topics(qids, run.topics, "the topic set", name)
    offsets, documents, _ = in_index(index, run.select([spelled.get(qid, qid) for qid in qids]), name)
    if (documents < 0).any():
        notice(
            f"The collection lacks {count(int((documents < 0).sum()), 'document')} of {name}: they get no row."
        )
    listed = Listed.of(offsets, np.where(rank_in_group(offsets) < depth, documents, -1))
    return Candidates(name, depth, None, listed, np.ones(len(qids), bool))


def choose(
    source: Source, depth: int, qids: Sequence[str], index: Index, judgments: Judgments | None
) -> Candidates:
    if source is None:
        source = (
            JUDGED if judgments and judgments.share_not_relevant >= LEAST_NON_RELEVANT else DEFAULT_SCORER
        )
        if judgments and source != JUDGED:
            notice(
                f"{1 - judgments.share_not_relevant:.0%} of the judged pairs are relevant, so a matrix of them alone "
                f"would teach nothing: the candidates are BM25's top {depth:,}. --candidates chooses others."
            )
    if is_scorer(source):
        return Candidates(str(parse(source)), depth, source)
    if not (isinstance(source, str) and source == JUDGED):
        return _of_run(source, depth, qids, index)
    if judgments is None:
        raise InputError("judged candidates need --qrels")
    return Candidates(JUDGED, depth, DEFAULT_SCORER, judgments.present, np.diff(judgments.qrels.offsets) > 0)
