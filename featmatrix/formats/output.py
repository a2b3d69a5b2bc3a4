"""The one way in which files are written: whole or not at all, and never over an input."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from featmatrix.errors import InputError, notice
from featmatrix.formats.files import PathLike

LOCK_NAME = ".featmatrix.lock"
"""Also marks a folder as one that featmatrix writes to."""

_UNFINISHED = ".featmatrix-partial"


class Staging:
    """Files that take their names together, once all of them are complete."""

    def __init__(self, inputs: Iterable[object], durable: bool):
        self._inputs = [Path(one) for one in inputs if isinstance(one, str | os.PathLike)]
        self._durable = durable
        self.moves: list[tuple[Path, Path]] = []
        self.removals: list[Path] = []

    def protect(self, inputs: Iterable[Path]) -> None:
        self._inputs += inputs

    def is_input(self, path: Path) -> bool:
        return path.exists() and any(one.exists() and one.samefile(path) for one in self._inputs)

    def remove(self, path: Path) -> None:
        """Delete an earlier output along with the writes."""
        if not self.is_input(path):
            self.removals.append(path)

    @contextmanager
    def open(self, path: PathLike) -> Iterator[IO[bytes]]:
        target = Path(path)
        if target.is_dir():
            raise InputError("this is a folder, and a file name is needed", target)
        if target.exists() and not target.is_file():  # A pipe or /dev/stdout must not be replaced.
            with target.open("wb") as device:
                yield device
            return
        if self.is_input(target):
            raise InputError("this file is an input, and will not be written over", target)
        target = target.resolve()
        partial = target.with_name(f".{secrets.token_hex(8)}{_UNFINISHED}")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("xb") as file:
                self.moves.append((partial, target))
                yield file
                if self._durable:
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"cannot write it: {error.strerror or error}", path) from None

    def write(self, path: PathLike, content: str | bytes) -> None:
        with self.open(path) as file:
            file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def staged(inputs: Iterable[object] = (), durable: bool = True) -> Iterator[Staging]:
    """Write files as one step. Paths among `inputs` are protected; a cache need not be `durable`."""
    staging = Staging(inputs, durable)
    try:
        yield staging
        for partial, target in staging.moves:
            partial.replace(target)
        for path in staging.removals:
            path.unlink(missing_ok=True)
    finally:
        for partial, _ in staging.moves:
            partial.unlink(missing_ok=True)


@contextmanager
def locked(folder: PathLike) -> Iterator[Path]:
    """Have an output folder to oneself, and clear away what a killed command left half-written."""
    from filelock import FileLock, Timeout

    path = Path(folder)
    lock = FileLock(path.resolve() / LOCK_NAME, is_singleton=True)
    try:
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            notice(f"Waiting for another command that is writing to {path}.")
            lock.acquire()
    except OSError as error:
        raise InputError(f"cannot write to this folder: {error.strerror}", path) from None
    try:
        if lock.lock_counter == 1:
            for place in (".", "index", "models", "runs", "coverage"):
                for leftover in (path / place).glob(f".*{_UNFINISHED}"):
                    leftover.unlink(missing_ok=True)
        yield path
    finally:
        lock.release()


def check_replaceable(path: PathLike, start: re.Pattern[bytes], kind: str) -> None:
    """A file that the user names for writing may be there already, but only as an earlier one of its kind."""
    if Path(path).is_file():
        with Path(path).open("rb") as file:
            head = file.read(4096)
        if head and not start.match(head):
            raise InputError(f"this file is not {kind}, and will not be written over", path)


def file_name(text: str) -> str:
    """A spec or a topic id as a safe name for a file."""
    return re.sub(r"[^\w.=+-]+", "_", text).strip("_.")[:150] or "_"
