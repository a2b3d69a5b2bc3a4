"""Where a run goes: never over a file of another kind, and in the output folder with its judgments beside it."""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from featmatrix.errors import InputError, count, notice, some
from featmatrix.formats.files import STANDARD_INPUT, PathLike
from featmatrix.formats.output import Staging, check_replaceable, file_name, staged
from featmatrix.formats.qrels import Qrels, write_qrels
from featmatrix.formats.runs import Run, write_run

_RUN_LINE = re.compile(rb"(\S+[ \t]+){3}\d+[ \t]+\S*\d\S*[ \t]+\S+")


@contextmanager
def run_file(staging: Staging, path: PathLike) -> Iterator[IO[bytes]]:
    """`-` is standard output."""
    if str(path) == STANDARD_INPUT:
        yield sys.stdout.buffer
        return
    check_replaceable(path, _RUN_LINE, "a run")
    with staging.open(path) as file:
        yield file


def put_qrels_beside(staging: Staging, run: PathLike, qrels: Qrels | None) -> None:
    """They tell which topics the run was made for, so those of an earlier run must not stay."""
    path = Path(run).with_suffix(".qrels")
    if staging.is_input(path):
        return
    if qrels is None:
        staging.remove(path)
        return
    with staging.open(path) as file:
        write_qrels(qrels, file)


def write_runs(staging: Staging, output: Path, part: str, runs: list[Run], qrels: Qrels) -> list[str]:
    """Write each run with its topics' judgments beside it. Returns the runs' paths under `output`."""
    judgments = io.BytesIO()
    write_qrels(qrels, judgments)
    paths = [f"runs/{file_name(run.name)}.{part}.run" for run in runs]
    if len({path.casefold() for path in paths}) < len(paths):
        raise InputError(f"two of the runs {some((run.name for run in runs), 8)} would have the same file")
    for run, path in zip(runs, paths, strict=True):
        with staging.open(output / path) as file:
            write_run(run, file)
        staging.write((output / path).with_suffix(".qrels"), judgments.getvalue())
    return paths


def empty_topics(run: Run) -> list[str]:
    return [run.topics[place] for place in np.flatnonzero(np.diff(run.offsets) == 0)]


def say_empty(topics: list[str]) -> None:
    if topics:
        notice(f"Nothing was retrieved for {count(len(topics), 'topic')}: {some(topics)}")


def save_run(run: Run, path: PathLike, inputs: Iterable[object]) -> None:
    with staged(inputs) as staging, run_file(staging, path) as file:
        write_run(run, file)
