"""Where a run goes: never over a file of another kind, and in the output folder with its judgments beside it."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from featmatrix.formats.files import STANDARD_INPUT, PathLike
from featmatrix.formats.output import Staging, check_replaceable
from featmatrix.formats.qrels import Qrels, write_qrels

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
