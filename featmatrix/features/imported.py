"""Columns that come from the user's files."""

import numpy as np

from featmatrix.arrays import Floats
from featmatrix.errors import InputError, count, notice, some
from featmatrix.features.pairs import Pairs
from featmatrix.features.registry import feature
from featmatrix.formats.files import stamp
from featmatrix.formats.ids import match_ids, match_topics
from featmatrix.formats.run_sources import read_run
from featmatrix.formats.runs import Run, rows_of_topics
from featmatrix.index.reader import Index
from featmatrix.retrieval.engine import Ranking
from featmatrix.retrieval.priors import Adjustment
from featmatrix.retrieval.scorer import FilePath
from featmatrix.spec import Count


def in_index(index: Index, run: Run, name: str) -> Ranking:
    """A run with documents by their numbers in the index; negative for those that it lacks."""
    documents = index.find(run.docnos)
    if len(documents) and (documents < 0).all():
        cause = f"none of its documents ({some(run.docnos[:4])}) is in the collection ({some(index.sorted_docnos[:4])})"
        raise InputError(cause, name)
    return Ranking(run.offsets, documents, run.scores)


def _loaded(index: Index, path: str) -> tuple[list[str], Ranking]:
    def load() -> tuple[list[str], Ranking]:
        other = read_run(path)
        return other.topics, in_index(index, other, path)

    return index.remember(("run", stamp(path)), load)


def _check_topics(index: Index, qids: list[str], *, path: str, **_: object) -> None:
    spelled = match_topics(qids, _loaded(index, path)[0], "the topic set", path)
    if lacking := [qid for qid in qids if qid not in spelled]:
        notice(f"{path} lacks {count(len(lacking), 'topic')} ({some(lacking)}): they get its lowest score.")


@feature(check=_check_topics)
def run(pairs: Pairs, *, path: FilePath, rank: Count = 1000) -> Floats:
    """The score in another system's run. A pair that it lacks gets the topic's score at `rank`, or its last."""
    topics, whole = _loaded(pairs.index, path)
    spelled = match_ids(pairs.qids, topics)
    offsets, rows = rows_of_topics(topics, whole.offsets, [spelled.get(qid, qid) for qid in pairs.qids])
    scores, sizes = np.append(whole.scores[rows], whole.scores.min()), np.diff(offsets)
    fallback = scores[np.where(sizes > 0, offsets[:-1] + np.minimum(sizes, rank) - 1, -1)]
    return pairs.looked_up(offsets, whole.documents[rows], scores[:-1], fallback)


@feature()
def prior(pairs: Pairs, *, path: FilePath) -> Floats:
    """The value in a `docno value` file, such as PageRank. A document that it lacks gets its lowest value."""
    return pairs.by_document(Adjustment(prior=path, weight=1.0).values(pairs.scope))
