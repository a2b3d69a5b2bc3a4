"""The catalog: what only the whole collection can tell, made from its finished segments."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Ints, offsets_of
from featmatrix.compiled import load_loops
from featmatrix.errors import InputError, count, some
from featmatrix.formats.columns import find, string_parts, take, to_numpy, whole
from featmatrix.formats.documents.batch import DOCNO
from featmatrix.formats.documents.registry import ReadOptions
from featmatrix.formats.files import assume_encoding
from featmatrix.index import links
from featmatrix.index.copies import without_copies
from featmatrix.index.segment import Segment, write_segment
from featmatrix.index.store import Store, string_arrays, write_store
from featmatrix.index.tasks import Task, run_task
from featmatrix.text.analysis import Analyzer
from featmatrix.text.vocabulary import Vocabulary, sorted_order
from featmatrix.workers import Workers

_SHARE_OF_TEXT = 0.15


@dataclass(frozen=True)
class Collection:
    """Everything that decides what an index holds. Paths are absolute."""

    sources: tuple[str, ...]
    analyzer: Analyzer = field(default_factory=Analyzer)
    options: ReadOptions = field(default_factory=ReadOptions)
    links: str | None = None
    not_documents: frozenset[str] = frozenset()
    """The command's other inputs, which may lie in the collection's folder."""


class Catalog:
    """Runs the tasks, and merges their vocabularies, docnos and links."""

    def __init__(self, collection: Collection, tasks: list[Task], workers: Workers, notices: list[str]):
        self.collection, self.workers, self.notices = collection, workers, notices
        self._run(tasks)
        if not len(self.order):
            raise InputError("no documents here", ", ".join(collection.sources))
        repeats = np.flatnonzero(to_numpy(pc.equal(self.docnos[1:], self.docnos[:-1]))) + 1
        if len(repeats):
            task_bases = self.bases[np.searchsorted(self.task_of, np.arange(len(tasks) + 1))]
            documents = np.unique(self.order[np.concatenate([repeats - 1, repeats])])
            tasks, docnos = without_copies(tasks, task_bases, documents)
            notices.append(f"Skipped {count(len(repeats), 'document')} that stood twice: {some(docnos)}")
            self._run(tasks)

    def _run(self, tasks: list[Task]) -> None:
        load_loops()
        self.tasks, self.task_of, stores = tasks, list[int](), list[Store]()
        self.vocabulary, self.term_places = Vocabulary(0, 0), list[Ints]()
        for number, names in enumerate(replace(self.workers, may_fork=True).map(run_task, tasks, "Indexing")):
            for name in names:  # While later tasks still run.
                stores.append(self._with_terms(tasks[0].folder / name))
                self.task_of.append(number)
        self.bases = offsets_of([store.header["size"] for store in stores])
        no_terms = np.zeros(0, np.int32)
        self.segments = [
            Segment(store, int(base), no_terms) for store, base in zip(stores, self.bases, strict=False)
        ]
        docnos = pa.concat_arrays([segment.column(DOCNO) for segment in self.segments])
        self.order: Ints = to_numpy(pc.sort_indices(docnos)).astype(np.int32)
        self.docnos = take(docnos, self.order)

    def _with_terms(self, path: Path) -> Store:
        """Open a segment, and add its terms to the collection's."""
        store = Store(path)
        self.term_places.append(self.vocabulary.numbers(store.strings("terms")))
        return store

    def _listed_links(self, path: str) -> links.Graph:
        from featmatrix.formats.priors import read_edges

        with assume_encoding(self.collection.options.encoding):
            sources, targets = (find(whole(column), self.docnos) for column in read_edges(path))
        known = (sources >= 0) & (targets >= 0)
        if not known.any():
            raise InputError(f"no link joins two of the collection's docnos ({some(self.docnos[:4])})", path)
        if not known.all():
            self.notices.append(
                f"Skipped {count(int((~known).sum()), 'link')} in {path} with an unknown docno."
            )
        return links.Graph(
            self.order[sources[known]].astype(np.int64), self.order[targets[known]].astype(np.int64)
        )

    def write(self, path: Path) -> None:
        ranks = np.empty_like(self.order)
        ranks[self.order] = np.arange(len(ranks))
        stores = [segment.store for segment in self.segments]
        graph, anchors = links.crawled(self.segments, self.order) or (None, None)
        if anchors and anchors.size:
            write_segment(path.with_suffix(".anchors"), [anchors], self.collection.analyzer, {})
            stores.append(self._with_terms(path.with_suffix(".anchors")))
        if self.collection.links:
            graph = self._listed_links(self.collection.links)
        packable = links.link_columns(graph, ranks) if graph and len(graph.sources) else {}

        terms, term_ids = _sorted_terms(self.vocabulary.words, self.term_places)
        df, cf = np.zeros(len(terms), np.int64), np.zeros(len(terms), np.int64)
        for store, ids in zip(stores, term_ids, strict=True):
            df[ids] += store["df"]
            cf[ids] += store["cf"]
        packable.update(string_arrays("terms", terms), df=df, cf=cf, ranks=ranks)
        text, offsets = string_parts(self.docnos)
        packable["docnos.sizes"] = np.diff(offsets).astype(np.int32)
        mapped = {"docnos.text": text} | {f"term_ids.{number}": ids for number, ids in enumerate(term_ids)}
        header = {
            "files": [store.path.name for store in stores],
            "task_of": self.task_of,
            "parts": [[vars(part) for part in task.parts] for task in self.tasks],
            "sources": self.collection.sources,
            "analysis": self.collection.analyzer.settings(),
            "options": asdict(self.collection.options),
            "notices": self.notices,
        }
        room = _SHARE_OF_TEXT * sum(store.header["text_bytes"] for store in stores)
        write_store(path, header, mapped, packable, room)


def _sorted_terms(terms: pa.Array, places: Sequence[Ints]) -> tuple[pa.Array, list[Ints]]:
    """All terms in sorted order, so that their ids do not depend on how the collection was cut."""
    order = sorted_order(terms)
    ids = np.empty(len(terms), np.int32)
    ids[order] = np.arange(len(terms))
    return take(terms, order), [ids[own] for own in places]
