"""A collection's index: found in the cache, brought up to date, or built."""

import re
from dataclasses import replace
from pathlib import Path

from featmatrix import __version__
from featmatrix.errors import notice
from featmatrix.formats.documents.discovery import plan
from featmatrix.formats.documents.listing import list_files
from featmatrix.formats.documents.reading import Part
from featmatrix.formats.files import assume_encoding
from featmatrix.index.catalog import Catalog, Collection
from featmatrix.index.store import Store, intact
from featmatrix.index.tasks import SUFFIX, Task, digest, share_out
from featmatrix.workers import Workers

LAYOUT = 3
"""Raise it with any change to what a segment holds, so that cached indexes are rebuilt."""

KEPT_INDEXES = 3
_MOST_THREADS_A_TASK = 4

_OUR_FILE = re.compile(r"[0-9a-f]{24}\.(\d+\.segment|anchors|catalog)")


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
        groups = _groups(parts, blank, workers.jobs)
        threads = 1 if workers.executor else min(max(workers.jobs // len(groups), 1), _MOST_THREADS_A_TASK)
        tasks = [replace(blank, parts=group, threads=threads) for group in groups]
        Catalog(collection, tasks, workers, notices).write(path)
        _evict(path, collection)
    for message in Store(path).header["notices"]:
        notice(message)
    return path


def _evict(current: Path, collection: Collection) -> None:
    """Keep this index, and those of the last few other collections."""
    kept = [{current.name, *Store(current).header["files"]}]
    for path in sorted(current.parent.glob("*.catalog"), key=lambda one: -one.stat().st_mtime):
        if len(kept) < KEPT_INDEXES and (catalog := intact(path)):
            sources = catalog.header["sources"]
            if not set(sources) & set(collection.sources) and Path(sources[0]).exists():
                kept.append({path.name, *catalog.header["files"]})
    for old in current.parent.iterdir():
        if _OUR_FILE.fullmatch(old.name) and not any(old.name in names for names in kept):
            old.unlink(missing_ok=True)


def _is_intact(path: Path) -> bool:
    return intact(path) is not None


def _is_whole(path: Path, workers: Workers) -> bool:
    catalog = intact(path)
    if catalog and all(workers.map(_is_intact, [path.with_name(name) for name in catalog.header["files"]])):
        return True
    if path.exists():
        notice(f"The index in {path.parent} is damaged, and is being rebuilt.")
    return False


def _groups(parts: list[Part], blank: Task, jobs: int) -> list[tuple[Part, ...]]:
    """Keep each earlier task whose parts are all unchanged, so that only what is new is indexed."""
    earlier = sorted(blank.folder.glob(f"*.0{SUFFIX}"))
    if not earlier:
        return share_out(parts, jobs)
    left = {digest(blank.settings_key, part): part for part in parts}
    groups = []
    for path in earlier:
        keys = (segment := intact(path)) and segment.header.get("parts")
        if keys and all(key in left for key in keys):
            groups.append(tuple(left.pop(key) for key in keys))
    return sorted(
        groups + share_out(list(left.values()), jobs), key=lambda group: (group[0].path, group[0].span)
    )
