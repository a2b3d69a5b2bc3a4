"""Documents that share a docno: which of them to leave out, or why the collection is refused."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from featmatrix.arrays import Array, Longs
from featmatrix.errors import InputError, shorten
from featmatrix.formats.dates import timestamp
from featmatrix.formats.documents.batch import DATE, DOCNO
from featmatrix.formats.documents.reading import read_parts
from featmatrix.index.tasks import Task, digest


class _Copy(NamedTuple):
    date: float
    text: str
    path: str
    is_fetch: bool
    task: int
    place: int


def _copies(tasks: list[Task], task_bases: Longs, documents: Array) -> Iterator[tuple[str, _Copy]]:
    """These documents, in ascending order, read again."""
    for number, (task, base, end) in enumerate(zip(tasks, task_bases, task_bases[1:], strict=False)):
        places, read = documents[(documents >= base) & (documents < end)] - base, 0
        for batch, numbers in read_parts(list(task.parts), task.options) if len(places) else ():
            for row in (places[(places >= read) & (places < read + len(batch))] - read).tolist():
                part, docno = task.parts[numbers[row % len(numbers)]], batch.columns[DOCNO][row].as_py()
                is_fetch = part.contents[0][1] == "warc" and docno.startswith("http")
                date = timestamp(batch.columns[DATE][row].as_py() or "") if DATE in batch.columns else None
                text = digest(sorted(batch.texts(row).items()))
                yield docno, _Copy(date or 0, text, part.path, is_fetch, number, read + row)
            read += len(batch)


def without_copies(tasks: list[Task], task_bases: Longs, documents: Array) -> tuple[list[Task], list[str]]:
    """The tasks with all but the latest copy left out, and the docnos concerned.

    One docno for two texts is refused, unless a crawl fetched a URL twice.
    """
    copies, left_out = dict[str, list[_Copy]](), [list[int]() for _ in tasks]
    for docno, copy in _copies(tasks, task_bases, documents):
        first = copies.setdefault(docno, [copy])[0]
        if copy.text != first.text and not (copy.is_fetch and first.is_fetch):
            where = "twice" if first.path == copy.path else f"in {first.path} too"
            raise InputError(f"the docno '{shorten(docno)}' stands {where}, with different text", copy.path)
        copies[docno] += [] if copy is first else [copy]
    for own in copies.values():
        for copy in sorted(own)[:-1]:
            left_out[copy.task].append(copy.place)
    return [
        replace(task, copies=tuple(sorted(own))) for task, own in zip(tasks, left_out, strict=True)
    ], list(copies)
