"""What went wrong, and where; and what the user should know although nothing did."""

import difflib
import importlib
import logging
import os
from collections.abc import Iterable
from itertools import islice
from typing import Any

log = logging.getLogger("featmatrix")


class InputError(ValueError):
    """A fault that the user can mend. The command line prints it and exits with status 2."""

    def __init__(self, cause: str, path: str | os.PathLike[str] | None = None, line: int | None = None):
        place = "" if path is None else f"{path}: " if line is None else f"{path}, line {line}: "
        super().__init__(place + cause)
        self.cause, self.path, self.line = cause, path, line


def notice(message: str) -> None:
    """Say that something was skipped, assumed or unmatched."""
    log.warning(message)


def some(items: Iterable[object], most: int = 3) -> str:
    """The first few items, for a message."""
    first = [shorten(str(item)) for item in islice(items, most + 1)]
    return ", ".join(first[:most]) + (", …" if len(first) > most else "")


def shorten(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def count(number: int, noun: str) -> str:
    """`1 topic`, `2,000 topics`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest match."""
    by_folded = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(name.casefold()[:100], by_folded, n=1, cutoff=0.5)
    if nearest:
        hint = f"did you mean '{by_folded[nearest[0]]}'?"
    else:
        hint = f"choose from {some(by_folded.values(), 20)}" if by_folded else "there are none"
    return InputError(f"unknown {kind} '{shorten(name)}': {hint}")


def import_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs the '{extra}' extra ({error.name} is missing): "
            f'run pip install ".[{extra}]" in your clone of featmatrix'
        ) from error
