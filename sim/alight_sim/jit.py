"""How kernels are compiled and cached. A kernel may stand in any package."""

import hashlib
import inspect
import linecache
import os
from collections.abc import Callable, Iterator, Mapping, Set
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any
"""One element of a structured array; inside a kernel its fields are attributes."""

# By default a waiting thread spins for milliseconds. Beside other work, that keeps the thread that
# it waits for off the core.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

# All of fast-math but the promise that there is no NaN or infinity: scans hold both.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy"}
_INLINED = {"_nrt": False, "forceinline": True}
_LIBRARIES = ("builtins", "math", "numba", "numpy")


class _Kernel(CPUDispatcher):
    """Numba's cache notices a change only in a kernel's own file, not in what the kernel calls or
    in the constants that it reads. So each version of all these gets a folder of its own."""

    @global_compiler_lock
    def compile(self, sig: Any) -> Any:
        if sig in self.overloads:
            return super().compile(sig)
        digest = _digest((np.__version__, OPTIONS, _INLINED, self, sig))
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        usual = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(Path(usual or home / "alight") / digest)
        try:
            self.enable_caching()
        finally:
            numba.config.CACHE_DIR = usual
        return super().compile(sig)


def _digest(value: Any) -> str:
    return hashlib.sha256("\0".join(_frozen(value, (), set())).encode()).hexdigest()[:16]


def _frozen(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[str]:
    """All that Numba would compile in of `value`, as text. `names` are those in the code that
    reads it, and so the attributes that it may take of a module."""
    module = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
    parts: Any = ()
    if isinstance(value, numba.types.Type):  # Its name lacks the fields of a named tuple.
        yield f"{value} {getattr(value, 'instance_class', '') and getattr(value, 'fields', '')}"
        parts = getattr(value, "types", ())
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple):
        yield f"{getattr(value, '_fields', len(value))}"
        parts = value
    elif isinstance(value, Mapping | Set):
        parts = sorted(value.items() if isinstance(value, Mapping) else value, key=repr)
    elif isinstance(value, CodeType):
        yield f"{value.co_code!r} {value.co_names} {value.co_varnames}"
        parts = value.co_consts
    elif not callable(value) and not inspect.ismodule(value):
        yield f"{type(value)} {value!r}"
    else:
        yield f"{module} {getattr(value, '__name__', '')}"
        key = id(value), names if inspect.ismodule(value) else ()
        if str(module).partition(".")[0] not in _LIBRARIES and key not in seen:
            seen.add(key)
            parts, names = _members(value, names)
    for part in parts:
        yield from _frozen(part, names, seen)


def _members(value: Any, names: tuple[str, ...]) -> tuple[list[Any], tuple[str, ...]]:
    """What a module, a class or a function is made of, and the names that this is read by."""
    if not inspect.isfunction(function := inspect.unwrap(value)):
        names += ("_fields", "_field_defaults", "__members__") * inspect.isclass(value)
        return [(name, getattr(value, name)) for name in names if hasattr(value, name)], names
    names, scope = names_in(function.__code__), function.__globals__
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    own = [function.__code__, function.__defaults__, getattr(value, "targetoptions", None), *cells]
    if value is function:  # Its file may hold an `overload` that is compiled in its place.
        own += linecache.getlines(function.__code__.co_filename)
    return own + [(name, scope[name]) for name in names if name in scope], names


def names_in(code: CodeType) -> tuple[str, ...]:
    """Of the globals and attributes that it reads."""
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return sum(inner, code.co_names)


def _compile(function: Function, **options: bool) -> Function:
    return cast(Function, _Kernel(function, {}, {"nopython": True, **OPTIONS, **options}))


def compile_shared(module: ModuleType) -> None:
    """Lets kernels call the plain functions of a module that must not import Numba itself."""
    for _, function in inspect.getmembers(module, inspect.isfunction):
        if function.__module__ == module.__name__:
            register_jitable(**OPTIONS, **_INLINED)(function)


def kernel(function: Function) -> Function:
    """For a function that allocates nothing. Without reference counts, threads that share an
    array do not fight over its counter."""
    return _compile(function, **_INLINED)


def view_kernel(function: Function) -> Function:
    """For a function that returns a view, which a `kernel` may only do by becoming part of one."""
    return cast(Function, numba.njit(inline="always")(function))


def made_kernel(function: Function) -> Function:
    """For a closure that is made at run time. Machine code is found by its function's name, so
    each closure gets a name of its own."""
    function.__qualname__ = f"{function.__name__}_{_digest(function)}"
    return _compile(function)


def parallel_kernel(function: Function) -> Function:
    return _compile(function, parallel=True)
