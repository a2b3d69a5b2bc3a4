"""The files at the paths that the user gives for a collection."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from featmatrix.errors import InputError
from featmatrix.formats.documents import datasets
from featmatrix.formats.files import faults_of, stamp
from featmatrix.formats.output import LOCK_NAME

_OURS = re.compile(
    r"index|models|runs|coverage|sweep|cache|matrix\..*|(report|judge)\.html|last-training\.json|\..*"
)


class File(NamedTuple):
    path: str
    name: str
    """Its path from the folder that the user gave."""
    stamp: tuple[int, ...]
    """Its size comes first."""


def _walk(folder: str, prefix: str, seen: set[str]) -> Iterator[File]:
    seen.add(folder)
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    is_output = any(entry.name == LOCK_NAME for entry in entries)
    if is_output and prefix:
        return
    for entry in entries:
        if is_output and _OURS.fullmatch(entry.name):
            continue
        if not entry.is_dir():
            if entry.is_file():
                yield File(entry.path, prefix + entry.name, stamp(entry.path))
        elif not entry.name.startswith(".") and (real := os.path.realpath(entry.path)) not in seen:
            yield from _walk(real, f"{prefix}{entry.name}/", seen)


def list_files(source: str, others: Collection[str] = ()) -> list[File]:
    """The files at a path, but for `others`, which are the topics and qrels, and for our own output."""
    if source.startswith(datasets.PREFIX):
        behind = [file for path in datasets.local_files(source) for file in list_files(path)]
        return [File(source, "", tuple(number for file in behind for number in file.stamp) or (0,))]
    if not Path(source).is_dir():
        file = File(source, "", stamp(source))
        if not Path(source).is_file():
            raise InputError(
                "a collection is read more than once, so it must be a file and not a pipe", source
            )
        return [file]
    with faults_of(source):
        return [file for file in _walk(source, "", set()) if file.path not in others]
