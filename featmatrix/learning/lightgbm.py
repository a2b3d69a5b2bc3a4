"""LightGBM through its C interface. Its Python package would import pandas and scikit-learn, for a second."""

import ctypes
import importlib.util
import runpy
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from featmatrix.arrays import Array, Floats
from featmatrix.errors import InputError
from featmatrix.learning.examples import Examples
from featmatrix.learning.forms import Tree, at_most

MAX_ROWS_IN_TOPIC = 10_000

_TYPES = {"float32": 0, "float64": 1, "int32": 2}
_ALWAYS = {
    "verbosity": -1,
    "metric": "None",
    "deterministic": "true",
    "use_missing": "false",
    "feature_pre_filter": "false",
}


@cache
def _library() -> Any:
    spec = importlib.util.find_spec("lightgbm")
    if spec is None or spec.origin is None:
        raise InputError("this learner needs LightGBM: run pip install lightgbm")
    library = runpy.run_path(str(Path(spec.origin).with_name("libpath.py")))["_LIB"]
    library.LGBM_GetLastError.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: Any) -> None:
    pointers = [one.ctypes if isinstance(one, np.ndarray) else one for one in arguments]
    if getattr(_library(), f"LGBM_{name}")(*pointers):
        raise InputError(f"LightGBM: {_library().LGBM_GetLastError().decode(errors='replace').strip()}")


class Booster:
    """A model that grows a tree at a time."""

    def __init__(self, handle: ctypes.c_void_p, valid_rows: int):
        self._handle, self._valid_rows = handle, valid_rows

    def grow(self) -> int:
        """Add a tree, if this round's features allow a split. Returns the number of trees."""
        trees = ctypes.c_int()
        _call("BoosterUpdateOneIter", self._handle, ctypes.byref(ctypes.c_int()))
        _call("BoosterNumberOfTotalModel", self._handle, ctypes.byref(trees))
        return trees.value

    def valid_scores(self) -> Floats:
        scores = np.empty(self._valid_rows)
        _call("BoosterGetPredict", self._handle, 1, ctypes.byref(ctypes.c_int64()), scores)
        return scores

    def trees(self) -> list[Tree]:
        size, text = ctypes.c_int64(1 << 20), ctypes.create_string_buffer(0)
        while size.value > len(text):
            text = ctypes.create_string_buffer(size.value)
            room = ctypes.c_int64(len(text))
            _call("BoosterSaveModelToString", self._handle, 0, -1, 0, room, ctypes.byref(size), text)
        return [_tree(part) for part in text.value.decode().partition("end of trees")[0].split("\nTree=")[1:]]


def _tree(text: str) -> Tree:
    fields = {key: value.split() for key, _, value in (line.partition("=") for line in text.splitlines())}
    features, left, right = (
        np.array(fields[key], np.int64) for key in ("split_feature", "left_child", "right_child")
    )
    thresholds, values = at_most(np.array(fields["threshold"], float)), np.array(fields["leaf_value"], float)
    return Tree(features, thresholds, left, right, values, np.array(fields["leaf_count"] or ["0"], np.int64))


@contextmanager
def booster(
    parameters: Mapping[str, object], train: Examples, targets: Array, valid: Examples | None = None
) -> Iterator[Booster]:
    def written(value: object) -> str:
        return ",".join(map(str, value)) if isinstance(value, list) else str(value)

    settings = " ".join(
        f"{key}={written(value)}" for key, value in {**_ALWAYS, **parameters}.items()
    ).encode()
    with ExitStack() as stack:

        def dataset(
            examples: Examples, fields: Mapping[str, Array], like: ctypes.c_void_p | None
        ) -> ctypes.c_void_p:
            handle, inputs = ctypes.c_void_p(), np.ascontiguousarray(examples.inputs)
            shape = (len(examples), len(inputs))
            _call(
                "DatasetCreateFromMat",
                inputs,
                _TYPES["float32"],
                *shape,
                0,
                settings,
                like,
                ctypes.byref(handle),
            )
            stack.callback(_call, "DatasetFree", handle)
            for name, values in fields.items():
                _call(
                    "DatasetSetField", handle, name.encode(), values, len(values), _TYPES[values.dtype.name]
                )
            return handle

        fields = {"label": targets.astype(np.float32), "group": train.sizes.astype(np.int32)}
        training, handle = dataset(train, fields, None), ctypes.c_void_p()
        checking = None if valid is None else dataset(valid, {}, training)
        _call("BoosterCreate", training, settings, ctypes.byref(handle))
        stack.callback(_call, "BoosterFree", handle)
        if checking is not None:
            _call("BoosterAddValidData", handle, checking)
        yield Booster(handle, 0 if valid is None else len(valid))
