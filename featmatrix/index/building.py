"""A collection's index: found in the cache, brought up to date, or built."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix import __version__
from featmatrix.arrays import Array, Ints, offsets_of
from featmatrix.compiled import load_loops
from featmatrix.errors import InputError, count, notice, shorten, some
from featmatrix.formats.columns import find, string_parts, take, to_numpy, whole
from featmatrix.formats.documents.batch import DOCNO
from featmatrix.formats.documents.discovery import list_files, plan
from featmatrix.formats.documents.reading import Part, read_parts
from featmatrix.formats.documents.registry import ReadOptions
from featmatrix.formats.files import assume_encoding
from featmatrix.index import links
from featmatrix.index.segment import Segment, write_segment
from featmatrix.index.store import Damaged, Store, string_arrays, write_store
from featmatrix.index.tasks import SUFFIX, Task, digest, run_task, share_out
from featmatrix.text.analysis import Analyzer
from featmatrix.workers import Workers

LAYOUT = 1
"""Raise it with any change to what a segment holds, so that cached indexes are rebuilt."""

KEPT_INDEXES = 3

_OUR_FILE = re.compile(r"[0-9a-f]{24}\.(\d+\.segment|anchors|catalog)")


@dataclass(frozen=True)
class Collection:
    """Everything that decides what an index holds. Paths are absolute."""

    sources: tuple[str, ...]
    analyzer: Analyzer = field(default_factory=Analyzer)
    options: ReadOptions = field(default_factory=ReadOptions)
    links: str | None = None
    not_documents: frozenset[str] = frozenset()
    """The command's other inputs, which may lie in the collection's folder."""


def open_index(collection: Collection, folder: Path, workers: Workers) -> Path:
    """The path of an up-to-date catalog. The caller has `folder` to itself while this runs."""
    files = [list_files(source, collection.not_documents) for source in collection.sources]
    settings_key = digest(LAYOUT, __version__, collection.analyzer.settings(), collection.options)
    key = digest(settings_key, sorted(files), collection.links and list_files(collection.links))
    path = folder / f"{key}.catalog"
    if not _is_whole(path, workers):
        with assume_encoding(collection.options.encoding):
            parts, notices = plan(collection.sources, files, collection.options)
        blank = Task(folder, settings_key, collection.analyzer, collection.options, ())
        tasks = [replace(blank, parts=group) for group in _groups(parts, blank, workers.jobs)]
        _Catalog(collection, tasks, workers, notices).write(path)
        _evict(path, collection)
    for message in Store(path).header["notices"]:
        notice(message)
    return path


def _evict(current: Path, collection: Collection) -> None:
    """Keep this index, and those of the last few other collections."""
    kept = [{current.name, *Store(current).header["files"]}]
    for path in sorted(current.parent.glob("*.catalog"), key=lambda one: -one.stat().st_mtime):
        with suppress(Damaged):
            header = Store(path, verify=True).header
            sources = header["sources"]
            if (
                len(kept) < KEPT_INDEXES
                and not set(sources) & set(collection.sources)
                and Path(sources[0]).exists()
            ):
                kept.append({path.name, *header["files"]})
    for old in current.parent.iterdir():
        if _OUR_FILE.fullmatch(old.name) and not any(old.name in names for names in kept):
            old.unlink(missing_ok=True)


def _verify(path: Path) -> None:
    Store(path, verify=True)


def _is_whole(path: Path, workers: Workers) -> bool:
    try:
        list(
            workers.map(_verify, [path.with_name(name) for name in Store(path, verify=True).header["files"]])
        )
    except Damaged:
        if path.exists():
            notice(f"The index in {path.parent} is damaged, and is being rebuilt.")
        return False
    return True


def _groups(parts: list[Part], blank: Task, jobs: int) -> list[tuple[Part, ...]]:
    """Keep each earlier task whose parts are all unchanged, so that only what is new is indexed."""
    left = {digest(blank.settings_key, part): part for part in parts}
    groups = []
    for path in sorted(blank.folder.glob(f"*.0{SUFFIX}")):
        try:
            keys = Store(path, verify=True).header.get("parts")
        except Damaged:
            continue
        if keys and all(key in left for key in keys):
            groups.append(tuple(left.pop(key) for key in keys))
    return sorted(
        groups + share_out(list(left.values()), jobs), key=lambda group: (group[0].path, group[0].span)
    )


class _Catalog:
    """What only the whole collection can tell: one vocabulary, the order of docnos, and the links."""

    def __init__(self, collection: Collection, tasks: list[Task], workers: Workers, notices: list[str]):
        self.collection, self.workers, self.notices = collection, workers, notices
        self._run(tasks)
        if not len(self.order):
            raise InputError("no documents here", ", ".join(collection.sources))
        repeats = np.flatnonzero(to_numpy(pc.equal(self.docnos[1:], self.docnos[:-1]))) + 1
        if len(repeats):
            self._run(self._without_copies(repeats))

    def _run(self, tasks: list[Task]) -> None:
        load_loops()
        names = list(replace(self.workers, may_fork=True).map(run_task, tasks, "Indexing"))
        self.tasks = tasks
        self.task_of = [number for number, own in enumerate(names) for _ in own]
        stores = [Store(tasks[0].folder / name) for own in names for name in own]
        self.bases = offsets_of([store.header["size"] for store in stores])
        no_terms = np.zeros(0, np.int32)
        self.segments = [
            Segment(store, int(base), no_terms) for store, base in zip(stores, self.bases, strict=False)
        ]
        docnos = pa.concat_arrays([segment.column(DOCNO) for segment in self.segments])
        self.order: Ints = to_numpy(pc.sort_indices(docnos)).astype(np.int32)
        self.docnos = take(docnos, self.order)

    def _without_copies(self, repeats: Array) -> list[Task]:
        """A document that stands twice is kept once; one docno for two texts is refused."""
        first_segments = np.searchsorted(self.task_of, np.arange(len(self.tasks) + 1))
        task_bases = self.bases[first_segments]
        involved = np.unique(self.order[np.concatenate([repeats - 1, repeats])])
        seen: dict[str, tuple[str, str]] = {}
        tasks = []
        for task, base, end in zip(self.tasks, task_bases, task_bases[1:], strict=False):
            places, copies, read = involved[(involved >= base) & (involved < end)] - base, [], 0
            for batch, numbers in read_parts(list(task.parts), task.options) if len(places) else ():
                for row in (places[(places >= read) & (places < read + len(batch))] - read).tolist():
                    docno, path = (
                        batch.columns[DOCNO][row].as_py(),
                        task.parts[numbers[row % len(numbers)]].path,
                    )
                    text = digest(sorted(batch.texts(row).items()))
                    if docno in seen:
                        if seen[docno][0] != text:
                            where = "twice" if seen[docno][1] == path else f"in {seen[docno][1]} too"
                            raise InputError(
                                f"the docno '{shorten(docno)}' stands {where}, with different text", path
                            )
                        copies.append(read + row)
                    seen[docno] = text, path
                read += len(batch)
            tasks.append(replace(task, copies=tuple(copies)))
        self.notices.append(f"Skipped {count(len(repeats), 'document')} that stood twice: {some(seen)}")
        return tasks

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
            stores.append(Store(path.with_suffix(".anchors")))
        if self.collection.links:
            graph = self._listed_links(self.collection.links)
        packed = links.link_columns(graph, ranks) if graph and len(graph.sources) else {}

        terms, term_ids = _merged_vocabulary(stores)
        df, cf = np.zeros(len(terms), np.int64), np.zeros(len(terms), np.int64)
        for store, ids in zip(stores, term_ids, strict=True):
            df[ids] += store["df"]
            cf[ids] += store["cf"]
        packed.update(string_arrays("terms", terms), df=df, cf=cf, ranks=ranks)
        text, offsets = string_parts(self.docnos)
        packed["docnos.sizes"] = np.diff(offsets).astype(np.int32)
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
        write_store(path, header, mapped, packed)


def _merged_vocabulary(stores: Sequence[Store]) -> tuple[pa.Array, list[Ints]]:
    """All terms in sorted order, so that their ids do not depend on how the collection was cut."""
    encoded = pa.chunked_array([store.strings("terms") for store in stores]).dictionary_encode()
    terms = encoded.chunk(0).dictionary
    order = to_numpy(pc.sort_indices(terms))
    ids = np.empty(len(terms), np.int32)
    ids[order] = np.arange(len(terms))
    return take(terms, order), [ids[to_numpy(chunk.indices)] for chunk in encoded.chunks]
