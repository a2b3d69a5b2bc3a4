"""Turning a step's settings into the flags of its command."""

import functools
import inspect
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from featmatrix.pipeline.settings import Flag, IndexSettings, flags_of

CollectionPaths = Annotated[
    list[str] | None,
    typer.Option("--collection", metavar="PATH", help="A file, folder or archive of documents; repeatable."),
]
TopicsFile = Annotated[Path | None, typer.Option("--topics", metavar="FILE", help="The topics.")]
QrelsFiles = Annotated[
    list[Path] | None, typer.Option("--qrels", metavar="FILE", help="The judgments; repeatable.")
]
RunFile = Annotated[
    Path | None,
    typer.Option("--run", metavar="FILE", help="Where to write the run.", show_default="under DIR/runs"),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin", metavar="FILE.py", help="Run this file first, for the features that it defines."
    ),
]


def _option(name: str, flag: Flag) -> inspect.Parameter:
    panel = "Reading and indexing" if name in IndexSettings.__annotations__ else None
    option = typer.Option(
        help=flag.help, metavar=flag.metavar, show_default=flag.default or False, rich_help_panel=panel
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[flag.kind | None, option]
    )


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that takes `**settings: Unpack[Settings]` a flag for each, and pass on those that are given."""
    *own, rest = inspect.signature(command).parameters.values()
    flags = flags_of(typing.get_args(rest.annotation)[0])

    @functools.wraps(command)
    def call(**arguments: Any) -> None:
        command(
            **{
                name: value
                for name, value in arguments.items()
                if name not in flags or value not in (None, [])
            }
        )

    parameters = [*own, *(_option(name, flag) for name, flag in reversed(flags.items()))]
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
