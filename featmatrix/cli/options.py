"""Flags that several commands share."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_OUTPUT = Path("output")

Output = Annotated[Path, typer.Option("--output", metavar="DIR", help="The folder for everything written.")]
Jobs = Annotated[int | None, typer.Option("--jobs", min=1, help="Cores to use.", show_default="all")]
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", help="The text encoding, if it is not UTF-8, UTF-16 or Windows-1252."),
]


Format = Annotated[
    str, typer.Option("--format", metavar="table|csv|json|markdown|latex", help="The tables' form.")
]


def typed_command() -> str:
    return shlex.join(["featmatrix", *sys.argv[1:]])
