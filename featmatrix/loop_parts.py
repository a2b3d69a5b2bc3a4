"""What loops are written with, and what the compiler reads from them."""

import ctypes
import typing
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from featmatrix.arrays import Bytes

F = TypeVar("F", bound=Callable[..., Any])
C_SCALARS: dict[type, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_int64}
U = np.uint64
"""In a loop, an unsigned index spares the test for a negative one."""
LOOPS: dict[str, Callable[..., int]] = {}
STEPS: set[Callable[..., Any]] = set()


class Parameter(NamedTuple):
    scalar: type | None
    dtype: np.dtype[Any] | None = None
    is_written: bool = False


def parameters_of(function: Callable[..., Any]) -> list[Parameter]:
    def parameter(annotation: Any) -> Parameter:
        if annotation in C_SCALARS:
            return Parameter(annotation)
        is_written = typing.get_origin(annotation) is typing.Annotated
        element = typing.get_args(annotation)[0] if is_written else annotation
        while typing.get_args(element):
            element = typing.get_args(element)[-1]
        return Parameter(None, np.dtype(element), is_written)

    return [
        parameter(annotation) for name, annotation in function.__annotations__.items() if name != "return"
    ]


def eight_bytes(array: Bytes, start: int) -> int:
    """Eight bytes as one number. In a loop this is a single load."""
    return int(array[start : start + 8].view(np.int64)[0])


def step(function: F) -> F:
    """A helper that loops call."""
    STEPS.add(function)
    return function
