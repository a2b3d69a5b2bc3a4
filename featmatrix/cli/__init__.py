"""The command line. It only parses and prints, and imports a step only when it is run."""

import io
import logging
import os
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


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Tables hold † and ‡, and ids may be in any script.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    # Work is spread over cores by task; BLAS threads would only spin beside it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="featmatrix")
    except (InputError, OSError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(2)
