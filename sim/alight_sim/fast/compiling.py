"""How kernels are compiled and cached."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from alight.routes import route
from alight.tasks.nav import outcome, task

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but the promise that there is no NaN or infinity: scans hold both.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def _cache_folder() -> Path:
    """Numba notices a change only in a kernel's own file, not in what the kernel calls or in the
    constants that it reads, so each version of all these gets a folder of its own."""
    package = Path(__file__).parents[1]
    sources = [*sorted(package.glob("fast/*.py")), *sorted(package.glob("nav/*.py"))]
    sources += [Path(str(module.__file__)) for module in (route, outcome, task)]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(numba.config.CACHE_DIR or home / "alight") / digest.hexdigest()[:16]


_CACHE_FOLDER = str(_cache_folder())


def _compile(function: Function, **options: bool) -> Function:
    usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        decorate = numba.njit(cache=True, fastmath=_FAST_MATH, error_model="numpy", **options)
        return cast(Function, decorate(function))
    finally:
        numba.config.CACHE_DIR = usual_folder


def kernel(function: Function) -> Function:
    """For a function that allocates nothing. Without reference counts, threads that share an
    array do not fight over its counter."""
    return _compile(function, _nrt=False, forceinline=True)


def parallel_kernel(function: Function) -> Function:
    return _compile(function, parallel=True)
