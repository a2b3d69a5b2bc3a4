"""Compiled loops. They live in modules named `*loops.py`, and their annotations are their signatures.

numba takes half a second to start, which is most of a short command. So it is imported only to compile: all
loops become one object file, which later commands load with llvmlite alone and call through ctypes, outside
the GIL. In return a loop takes only flat arrays and numbers, allocates and raises nothing, and returns an int.
"""

import ctypes
import functools
import hashlib
import importlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec

from featmatrix.errors import InputError, notice
from featmatrix.formats.output import staged
from featmatrix.loop_parts import C_SCALARS, LOOPS, parameters_of

P = ParamSpec("P")

_PACKAGE = Path(__file__).parent
_DIGEST_BYTES = 32
_CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK") == "1"
"""Then loops run through numba itself, since only it can raise an index error."""
_lock = threading.Lock()


def loop(function: Callable[P, int]) -> Callable[P, int]:
    """Arrays that the loop writes to are annotated `Out[…]`."""
    symbol = f"{function.__module__}.{function.__name__}".replace(".", "_")
    LOOPS[symbol] = function
    machine_code: Any = None

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> int:
        nonlocal machine_code
        if machine_code is None:
            with _lock:
                machine_code = _load(symbol, function)
        return int(machine_code(*args, **kwargs))

    return call


def _load(symbol: str, function: Callable[..., int]) -> Callable[..., int]:
    if _CHECKS_BOUNDS:
        from featmatrix.compiler import checked

        return checked(function)
    parameters = parameters_of(function)
    kinds: list[list[Any]] = [
        [C_SCALARS[one.scalar]] if one.scalar else [ctypes.c_void_p, ctypes.c_int64] for one in parameters
    ]
    entry = ctypes.CFUNCTYPE(ctypes.c_int64, *(kind for own in kinds for kind in own))(
        _engine().get_function_address(symbol)
    )

    def call(*values: Any) -> int:
        arguments = []
        for value, (scalar, dtype, is_written) in zip(values, parameters, strict=True):
            if scalar:
                arguments.append(scalar(value))
                continue
            flags = value.flags
            if (
                value.dtype != dtype
                or value.ndim != 1
                or not flags.c_contiguous
                or (is_written and not flags.writeable)
            ):
                raise TypeError(f"{symbol} needs a flat array of {dtype}, and got {value!r}")
            arguments += value.ctypes.data, len(value)
        return int(entry(*arguments))

    return call


def load_loops() -> None:
    """Done on a loop's first call. Do it before forking, so that the children need not."""
    if not _CHECKS_BOUNDS:
        _engine()


@functools.cache
def _engine() -> Any:
    import llvmlite
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target, processor = llvm.Target.from_triple(llvm.get_process_triple()), llvm.get_host_cpu_name()
    features = llvm.get_host_cpu_features().flatten()
    relocation = "static" if target.name.startswith("x86") else "default"
    machine = target.create_target_machine(processor, features, 3, relocation, "jitdefault", jit=True)
    files = sorted(file for pattern in ("*/*loops.py", "*/*/*loops.py") for file in _PACKAGE.glob(pattern))
    sources = b"".join(
        file.read_bytes()
        for file in [*files, Path(__file__), _PACKAGE / "compiler.py", _PACKAGE / "loop_parts.py"]
    )
    name = f"loops.{hashlib.sha256(sources + f'{llvmlite.__version__} {processor} {features}'.encode()).hexdigest()[:24]}.o"
    code = _cached(name, lambda: _compiled(files, machine))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


def _compiled(files: list[Path], machine: Any) -> bytes:
    notice("Compiling the inner loops. This happens once after an install, and takes 10 to 15 seconds.")
    from featmatrix.compiler import object_code

    for file in files:
        importlib.import_module(".".join(file.relative_to(_PACKAGE.parent).with_suffix("").parts))
    return object_code(machine)


def _cached(name: str, make: Callable[[], bytes]) -> bytes:
    """Beside the package's bytecode, else in the user's cache. With neither, each command compiles."""
    folders = [_PACKAGE / "__pycache__"]
    with suppress(RuntimeError):
        folders.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "featmatrix")
    for folder in folders:
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if hashlib.sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
                return stored[_DIGEST_BYTES:]
    code = make()
    for folder in folders:
        with suppress(OSError, InputError), staged(durable=False) as staging:
            staging.write(folder / name, hashlib.sha256(code).digest() + code)
            break
    return code
