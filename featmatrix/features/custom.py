"""Users' own features: plain functions of a topic and a document, or of a document alone."""

import inspect
import runpy
import threading
import typing
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, overload

import numpy as np

from featmatrix.arrays import Floats
from featmatrix.errors import InputError
from featmatrix.features.pairs import Pairs
from featmatrix.features.registry import EITHER, FEATURES
from featmatrix.features.sets import SETS
from featmatrix.formats.files import PathLike
from featmatrix.retrieval.models import SCORERS
from featmatrix.spec import Entry, F, Spec

_turns = threading.RLock()


@overload
def feature(function: F, /) -> F: ...
@overload
def feature(*, name: str | None = None, direction: int = EITHER) -> Callable[[F], F]: ...
def feature(function: Any = None, /, *, name: str | None = None, direction: int = EITHER) -> Any:
    """Make `f(query, document)` or `f(document)` a feature, under its own name or `name`.

    `document` is a dict of `docno`, `text` and each field; annotate it as `str` to get the text alone.
    Keyword-only arguments become the spec's keys. Return None for a missing value. `direction` is 1 if higher
    values speak for a document, and -1 if lower ones do.
    """
    if function is None:
        return lambda decorated: feature(decorated, name=name, direction=direction)  # type: ignore[call-overload]
    name = name or function.__name__
    if not name.isidentifier():
        raise InputError(f"'{name}' cannot name a feature: give one with feature(name=…)")
    if name in SCORERS or name in SETS or (name in FEATURES and not FEATURES[name].traits.get("own")):
        raise InputError(f"'{name}' is a built-in feature: choose another name")
    FEATURES.register(name, direction=direction, own=function)(_over_pairs(function, name))
    return function


def _in_turn(values: Callable[..., Floats], pairs: Pairs, keywords: dict[str, Any]) -> Floats:
    """A user's function need not be safe for threads. The lock stays out of the closure that Dask sends."""
    with _turns:
        return values(pairs, **keywords)


def _over_pairs(function: Callable[..., Any], name: str) -> Callable[..., Floats]:
    parameters, hints = inspect.signature(function).parameters.values(), typing.get_type_hints(function)
    given = [one for one in parameters if one.default is one.empty and one.kind is not one.KEYWORD_ONLY]
    if len(given) not in (1, 2):
        raise InputError(f"the feature '{name}' must take (query, document) or (document)")

    def values(pairs: Pairs, **keywords: Any) -> Floats:
        fields = [defaultdict(str, one) for one in pairs.texts]

        def value(place: int, *query: str) -> float:
            try:
                result = function(
                    *query,
                    fields[place]["text"] if hints.get(given[-1].name) is str else fields[place],
                    **keywords,
                )
                return float(result) if result is not None and np.isfinite(float(result)) else np.nan
            except Exception as error:
                raise InputError(
                    f"the feature '{name}' failed on document {pairs.texts[place]['docno']}: {error!r}"
                ) from error

        if len(given) == 1:
            return pairs.by_document([value(place) for place in range(len(fields))])
        return np.array(
            [
                value(place, pairs.topics[topic])
                for place, topic in zip(pairs.places, pairs.topic_of, strict=True)
            ]
        )

    def column(pairs: Pairs, **keywords: Any) -> Floats:
        return _in_turn(values, pairs, keywords)

    keys = [
        one.replace(kind=one.KEYWORD_ONLY, annotation=hints.get(one.name, type(one.default)))
        for one in parameters
        if one not in given
    ]
    column.__signature__, column.__doc__ = inspect.Signature(keys), function.__doc__  # type: ignore[attr-defined]
    return column


def name_of(wanted: object) -> str:
    """A list of features may hold functions beside names."""
    if not callable(wanted):
        return str(wanted)
    known = [entry.name for entry in FEATURES if entry.traits.get("own") is wanted]
    return known[0] if known else name_of(feature(wanted))


def load_plugins(paths: Iterable[PathLike]) -> None:
    """Run the Python files that the user names on the command line. No model or experiment file can name one."""
    for path in paths:
        if not Path(path).is_file():
            raise InputError("no such file", path)
        try:
            runpy.run_path(str(path))
        except Exception as error:
            raise InputError(
                f"the plug-in failed: {error!r}", path, getattr(error, "lineno", None)
            ) from error


def entries_in(specs: Iterable[Spec]) -> list[Entry[Floats]]:
    """The users' features among these, which must travel with a task to another machine."""
    return [
        FEATURES[spec.name]
        for spec in specs
        if spec.name in FEATURES and FEATURES[spec.name].traits.get("own")
    ]


def adopt(entries: Iterable[Entry[Floats]]) -> None:
    FEATURES.entries |= {entry.name: entry for entry in entries}
