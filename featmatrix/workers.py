"""Independent tasks on all cores, or on a cluster, with a progress bar."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def progress(items: Iterable[T], description: str | None, total: int) -> Iterable[T]:
    """Show a bar on standard error while `items` are consumed, if a person is watching."""
    if description is None or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True), transient=True)


def _end_with_parent() -> None:
    import multiprocessing

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()


def _processes(jobs: int) -> Executor:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    if multiprocessing.current_process().daemon:  # It may have no children.
        return ThreadPoolExecutor(jobs)
    return ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _end_with_parent)


@dataclass(frozen=True)
class Workers:
    """Where tasks run: on `jobs` threads of this process, unless an executor is given."""

    jobs: int = field(default_factory=cores)
    executor: Executor | None = None
    may_fork: bool = False
    """For tasks that hold the GIL. Forked processes are used where that is safe: on Linux, with one thread."""

    def map(self, task: Callable[[T], R], items: Sequence[T], description: str | None = None) -> Iterator[R]:
        """Results in the order of `items`. Few are held at once, so memory stays bounded."""
        forks = self.may_fork and sys.platform == "linux" and threading.active_count() == 1
        jobs = self.jobs if self.executor else min(self.jobs, len(items))
        return iter(
            progress(replace(self, jobs=jobs, may_fork=forks).stream(task, items), description, len(items))
        )

    def stream(self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """`map` for items that are made as they are needed, in this thread."""
        if self.executor is None and self.jobs <= 1:
            yield from map(task, items)
            return
        with ExitStack() as stack:
            executor = self.executor or stack.enter_context(
                (_processes if self.may_fork else ThreadPoolExecutor)(self.jobs)
            )
            pending: deque[Future[R]] = deque()
            try:
                for item in items:
                    pending.append(executor.submit(task, item))
                    if len(pending) > 2 * self.jobs:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            except BrokenExecutor:
                raise MemoryError("a worker process was killed, perhaps for want of memory") from None
            finally:
                for future in pending:
                    future.cancel()


IN_THIS_THREAD = Workers(jobs=1)
