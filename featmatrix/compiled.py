"""Compiled loops. They live in modules named `*loops.py`, and their annotations are their signatures."""

import importlib
import inspect
import threading
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numba
from numba.core import event

from featmatrix.errors import notice

P = ParamSpec("P")
R = TypeVar("R")

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_OPTIONS = {"nogil": True, "error_model": "numpy"}
_loaders: list[Callable[[], Any]] = []
_lock = threading.RLock()


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    seen = False

    def on_start(self, _: object) -> None:
        if not self.seen:
            self.seen = True
            notice("Compiling the inner loops. This happens once after an install, and takes a few seconds.")

    def on_end(self, _: object) -> None:
        pass


_first_compilation = _FirstCompilation()


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    written = typing.get_origin(annotation) is typing.Annotated
    element = typing.get_args(annotation)[0] if written else annotation
    while typing.get_args(element):
        element = typing.get_args(element)[-1]
    return numba.types.Array(numba.from_dtype(element), 1, "C", readonly=not written)


def _compile_the_rest() -> None:
    """Compile every loop now, so that no later command has to."""
    package = Path(__file__).parent
    for file in sorted(package.rglob("*loops.py")):
        importlib.import_module(".".join(file.relative_to(package.parent).with_suffix("").parts))
    for load in _loaders:
        load()


def loop(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, or load from the cache. Arrays are flat; those written to are `Out[…]`."""
    machine_code: Any = None

    def load() -> Any:
        nonlocal machine_code
        with _lock:
            if machine_code is None:
                parameters = inspect.signature(function).parameters.values()
                signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
                try:
                    dispatcher, can_cache = numba.njit(cache=True, **_OPTIONS)(function), True
                except RuntimeError:  # A read-only install with no home folder has nowhere to cache.
                    dispatcher, can_cache = numba.njit(**_OPTIONS)(function), False
                is_first = not _first_compilation.seen
                with event.install_listener("numba:compile", _first_compilation):
                    dispatcher.compile(signature)
                dispatcher.disable_compile()
                machine_code = dispatcher
                if is_first and _first_compilation.seen and can_cache:
                    _compile_the_rest()
            return machine_code

    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        result: R = (machine_code or load())(*args, **kwargs)
        return result

    _loaders.append(load)
    return call


def step(function: Callable[P, R]) -> Callable[P, R]:
    """A helper that compiled loops of the same module call."""
    compiled: Callable[P, R] = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return compiled
