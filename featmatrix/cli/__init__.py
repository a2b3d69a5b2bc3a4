"""The command line. It only parses and prints, and imports a step only when it is run."""

import ctypes
import gc
import io
import logging
import os
import platform
import sys
from typing import Annotated

import typer

import featmatrix
from featmatrix.cli import collection, evaluation, experiment, learning, pages
from featmatrix.errors import InputError, log

app = typer.Typer(
    help="Learning to rank: from a collection, topics and qrels to runs and significance tests.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (collection, learning, experiment, evaluation, pages):
    app.registered_commands += group.commands.registered_commands


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"featmatrix {featmatrix.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


class _Once(logging.Filter):
    """`run` reads its inputs in several steps, and each would give the same notices."""

    def __init__(self) -> None:
        self.said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in self.said
        self.said.add(record.getMessage())
        return is_new


def _tune_memory() -> None:
    """Freed arrays are soon needed again, and fresh pages cost more than most of the work done in them."""
    gc.set_threshold(100_000)
    # One allocator, so that Arrow and numpy reuse what the other has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 64 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Tables hold † and ‡, and ids may be in any script.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    log.addHandler(logging.StreamHandler())
    log.addFilter(_Once())
    log.setLevel(logging.INFO)
    log.propagate = False
    # Work is spread over cores by task; BLAS threads would only spin beside it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _tune_memory()
    try:
        app(prog_name="featmatrix")
    except (InputError, OSError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # Spares a last collection of everything at exit.
