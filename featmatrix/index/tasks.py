"""One task of indexing: some parts of a collection become segments, with no knowledge of the other tasks."""

import hashlib
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from featmatrix.arrays import Longs, offsets_of
from featmatrix.formats.documents.batch import Batch
from featmatrix.formats.documents.reading import Part, read_parts
from featmatrix.formats.documents.registry import ReadOptions
from featmatrix.index.segment import MAX_DOCUMENTS, write_segment
from featmatrix.index.store import intact
from featmatrix.text.analysis import Analyzer
from featmatrix.workers import Workers

SEGMENT_BYTES = 24 << 20
SUFFIX = ".segment"

_Traced = tuple[Batch, Longs]
"""Documents, and the number of the part that each came from."""


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=vars).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Task:
    folder: Path
    settings_key: str
    analyzer: Analyzer
    options: ReadOptions
    parts: tuple[Part, ...]
    copies: tuple[int, ...] = ()
    """The places among the task's documents of those that repeat another, and are left out."""
    threads: int = 1
    """A file that cannot be cut is read by one thread, while others make its segments."""

    @cached_property
    def key(self) -> str:
        return digest(self.settings_key, self.parts, self.copies)

    def path(self, number: int) -> Path:
        return self.folder / f"{self.key}.{number}{SUFFIX}"


def _batches(task: Task) -> Iterator[_Traced]:
    seen = 0
    for batch, numbers in read_parts(list(task.parts), task.options):
        origins = np.broadcast_to(np.array(numbers, np.int64), len(batch))
        kept = (
            np.flatnonzero(~np.isin(np.arange(seen, seen + len(batch)), task.copies)) if task.copies else None
        )
        seen += len(batch)
        yield (batch, origins) if kept is None else (batch.take(kept), origins[kept])


def _evenly(group: list[_Traced]) -> Iterator[list[_Traced]]:
    """The documents in as few equal shares as fit in segments."""
    bases = offsets_of([len(batch) for batch, _ in group])
    cuts = np.linspace(0, bases[-1], max(math.ceil(bases[-1] / MAX_DOCUMENTS), 1) + 1).astype(int)
    for start, end in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
        rows = [
            np.arange(max(start - base, 0), min(end - base, len(one[0])))
            for one, base in zip(group, bases, strict=False)
        ]
        yield [
            (batch if len(kept) == len(batch) else batch.take(kept), origins[kept])
            for (batch, origins), kept in zip(group, rows, strict=True)
            if len(kept)
        ]


def _groups(task: Task) -> Iterator[tuple[list[_Traced], bool]]:
    """The documents of each segment, and whether it is the last."""
    group, size = list[_Traced](), 0
    for batch, origins in _batches(task):
        if size > 4 * SEGMENT_BYTES // 3:
            yield from ((share, False) for share in _evenly(group))
            group, size = [], 0
        group.append((batch, origins))
        size += batch.size + 16 * len(batch)
    *shares, last = _evenly(group)
    yield from ((share, False) for share in shares)
    yield last, True


def run_task(task: Task) -> list[str]:
    """The names of the task's segments. Those that are already there, and whole, are not made again."""
    for finished in count():
        if not (store := intact(task.path(finished))):
            break
        if store.header["last"]:
            return [task.path(number).name for number in range(finished + 1)]

    def write(numbered: tuple[int, tuple[list[_Traced], bool]]) -> str:
        number, (group, is_last) = numbered
        if number >= finished:
            origins = np.concatenate([np.zeros(0, np.int64), *(own for _, own in group)])
            about = {"last": is_last, "part_sizes": np.bincount(origins, minlength=len(task.parts)).tolist()}
            if number == 0 and not task.copies:
                about["parts"] = [digest(task.settings_key, part) for part in task.parts]
            write_segment(task.path(number), [batch for batch, _ in group], task.analyzer, about)
        return task.path(number).name

    return list(Workers(task.threads).stream(write, enumerate(_groups(task))))


def share_out(parts: list[Part], jobs: int) -> list[tuple[Part, ...]]:
    """Groups of about a segment's worth, in a number that keeps all the workers busy to the end."""
    weights = np.array([part.weight + 1000 for part in parts])
    total = int(weights.sum())
    # In a short job, smaller tasks finish more evenly, and touch less fresh memory.
    tasks = max(math.ceil(total / (1.2 * SEGMENT_BYTES)), min(6 * jobs, total // (SEGMENT_BYTES // 2)))
    tasks = max(min(math.ceil(tasks / jobs) * jobs, total // (SEGMENT_BYTES // 6)), 1)
    groups: dict[int, list[Part]] = {}
    for part, middle in zip(parts, np.cumsum(weights) - weights / 2, strict=True):
        groups.setdefault(int(middle * tasks / total), []).append(part)
    return [tuple(group) for group in groups.values()]
