"""Making machine code of the loops, with numba. Only the first command after an install imports this."""

import types
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.extending import intrinsic

from featmatrix import loop_parts

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.int64}
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _load_eight(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer_type = context.get_value_type(numba.int64).as_pointer()
        return builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), pointer_type), align=1)

    return numba.int64(array, numba.int64), generate


@cache
def _namespace(function: Callable[..., Any]) -> dict[str, Any]:
    """The function's globals, with the steps that it calls in a form that numba can call."""
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        if names.get(name) is loop_parts.eight_bytes:
            names[name] = intrinsic(_load_eight)
        elif isinstance(names.get(name), types.FunctionType) and names[name] in loop_parts.STEPS:
            names[name] = _inlined(names[name])
    return names


def _rebound(function: Callable[..., Any]) -> Callable[..., Any]:
    return types.FunctionType(function.__code__, _namespace(function))


@cache
def _inlined(function: Callable[..., Any]) -> Any:
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(_rebound(function))


@cache
def checked(function: Callable[..., int]) -> Callable[..., int]:
    """The loop as an ordinary numba function, in which NUMBA_BOUNDSCHECK has effect."""
    signature = tuple(
        _SCALARS[scalar]
        if scalar
        else numba.types.Array(numba.from_dtype(dtype), 1, "C", readonly=not is_written)
        for scalar, dtype, is_written in loop_parts.parameters_of(function)
    )
    return numba.njit([signature], nogil=True, error_model="numpy")(_rebound(function))  # type: ignore[no-any-return]


def _with_c_signature(function: Callable[..., int]) -> Any:
    """The loop behind a C function that takes a pointer and a length for each array."""
    names, kinds, arguments = [], [], []
    for number, (scalar, dtype, _) in enumerate(loop_parts.parameters_of(function)):
        names += [f"value{number}"] if scalar else [f"data{number}", f"size{number}"]
        kinds += (
            [_SCALARS[scalar]] if scalar else [numba.types.CPointer(numba.from_dtype(dtype)), numba.int64]
        )
        arguments.append(f"value{number}" if scalar else f"carray(data{number}, size{number})")
    source = f"lambda {', '.join(names)}: body({', '.join(arguments)})"
    entry = eval(source, {"body": _inlined(function), "carray": numba.carray, "__name__": __name__})
    return numba.cfunc(numba.int64(*kinds), error_model="numpy")(entry)


def object_code(machine: Any) -> bytes:
    """One object file, in which each loop is a function named as in `loop_parts.LOOPS`."""
    library = llvm.parse_assembly("")
    library.triple, library.data_layout = machine.triple, str(machine.target_data)
    for symbol, function in loop_parts.LOOPS.items():
        entry = _with_c_signature(function)
        module = llvm.parse_assembly(entry.inspect_llvm())
        module.get_function(entry.native_name).name = symbol
        library.link_in(module)
    for part in (*library.functions, *library.global_variables):
        if not part.is_declaration and part.name not in loop_parts.LOOPS:
            part.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.slp_vectorization = True
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(library, builder)
    needed = {part.name for part in (*library.functions, *library.global_variables) if part.is_declaration}
    if runtime := sorted(name for name in needed if not name.startswith("llvm.")):
        raise TypeError(f"a loop allocates or raises, and so needs numba's runtime: {runtime}")
    return bytes(machine.emit_object(library))
