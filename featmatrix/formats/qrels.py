"""Qrels: the graded judgments of each topic."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Bools, Longs, group_of, take_groups
from featmatrix.formats.columns import string_parts, strings, take, to_arrow, to_numpy
from featmatrix.formats.ids import as_word, as_words, match_ids, repeated
from featmatrix.formats.pairs import topic_spans
from featmatrix.formats.runs import rows_of_topics
from featmatrix.workers import Workers

if TYPE_CHECKING:
    import pandas as pd

MAX_LABEL = 1_000_000


@dataclass(frozen=True)
class Qrels:
    """A negative label means pooled but not judged, as in trec_eval."""

    topics: list[str]
    offsets: Longs
    docnos: pa.Array
    labels: Longs

    def select(self, topics: Sequence[str]) -> "Qrels":
        """These topics, in this order and spelling. One that the qrels lack has no judgments."""
        offsets, rows = self.rows_of(topics)
        return Qrels(list(topics), offsets, take(self.docnos, rows), self.labels[rows])

    def rows_of(self, topics: Sequence[str]) -> tuple[Longs, Longs]:
        """The offsets and the rows of these topics' judgments."""
        if all(topic in self._numbers for topic in topics):
            return take_groups(self.offsets, np.array([self._numbers[topic] for topic in topics], np.int64))
        ours = match_ids(topics, self.topics)
        return rows_of_topics(self.topics, self.offsets, [ours.get(topic, "") for topic in topics])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {topic: number for number, topic in enumerate(self.topics)}

    @property
    def judged_topics(self) -> list[str]:
        return list(compress(self.topics, np.diff(self.offsets)))

    def join(self, topics: Sequence[str], offsets: Longs, docnos: pa.Array) -> tuple[Longs, Longs]:
        """Which of these rows the qrels list, ascending, and where in the qrels. Docnos match exactly."""
        our_offsets, our_rows = self.rows_of(topics)

        def join_span(span: tuple[int, int]) -> tuple[Longs, Longs]:
            ours, theirs = our_offsets[span[0] : span[1] + 1], offsets[span[0] : span[1] + 1]
            rows = our_rows[ours[0] : ours[-1]]
            known = take(self.docnos, rows).dictionary_encode()
            keys = group_of(ours) * len(rows) + to_numpy(known.indices)
            order = np.argsort(keys)
            codes = to_numpy(
                pc.index_in(docnos[int(theirs[0]) : int(theirs[-1])], value_set=known.dictionary)
            )
            seen = np.flatnonzero(codes >= 0)
            sought = (np.searchsorted(theirs, seen + theirs[0], "right") - 1) * len(rows) + codes[seen]
            places = order[np.searchsorted(keys[order], sought).clip(max=len(rows) - 1)]
            is_listed = keys[places] == sought
            return seen[is_listed] + theirs[0], rows[places[is_listed]]

        parts = [(our_rows[:0], our_rows[:0]), *Workers().map(join_span, topic_spans(offsets))]
        return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])

    def labels_for(self, topics: Sequence[str], offsets: Longs, docnos: pa.Array) -> tuple[Longs, Bools]:
        """Each row's label, 0 where the qrels are silent, and whether they list it."""
        rows, ours = self.join(topics, offsets, docnos)
        labels, listed = np.zeros(len(docnos), np.int64), np.zeros(len(docnos), bool)
        labels[rows], listed[rows] = self.labels[ours], True
        return labels, listed

    def to_frame(self) -> "pd.DataFrame":
        """The columns `qid`, `docno` and `label`."""
        import pandas as pd

        ids = {"qid": repeated(self.topics, self.offsets).to_pandas(), "docno": self.docnos.to_pandas()}
        return pd.DataFrame(ids | {"label": self.labels})


def write_qrels(qrels: Qrels, file: IO[bytes]) -> None:
    starts = repeated([f"{as_word(topic)} 0 " for topic in qrels.topics], qrels.offsets)
    labels = to_arrow(np.asarray(qrels.labels, np.int64)).cast(pa.large_string())
    nothing, blank, end = strings(["", " ", "\n"])
    lines = pc.binary_join_element_wise(starts, as_words(qrels.docnos), blank, labels, end, nothing)
    file.write(string_parts(lines)[0].data)
