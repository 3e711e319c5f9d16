"""How kernels are compiled and cached."""

import hashlib
import inspect
import os
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# By default a waiting thread spins for milliseconds. Beside other work, that keeps the thread that
# it waits for off the core.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

# All of fast-math but the promise that there is no NaN or infinity: scans hold both.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy"}
_INLINED = {"_nrt": False, "forceinline": True}

_COMMON = ("alight_sim.jit", "alight_sim.randomness")
_GROUND = (
    *("alight_sim.ground.fast", "alight_sim.nav"),
    *("alight.ground.routes.route", "alight.tasks.nav.outcome", "alight.tasks.nav.task"),
)
_FLIGHT = (
    *("alight_sim.quadrotor.fast", "alight.robots.quadrotor"),
    *("alight.quadrotor.controller", "alight.flight.states", "alight.quadrotor.vectors"),
)
_SWARM = (
    *_FLIGHT,
    "alight_sim.swarm",
    *(f"alight.tasks.swarm.{name}" for name in ("features", "outcome", "scenarios")),
)
_SOURCES: dict[str, tuple[str, ...]] = {
    "ground": _GROUND,
    "nav": _GROUND,
    "quadrotor": _FLIGHT,
    "swarm": _SWARM,
}
_SOURCES["randomness"] = ()
"""For each package of kernels: the modules and packages that they call, or take constants from."""


@cache
def _cache_folder(package: str) -> str:
    """Numba notices a change only in a kernel's own file, not in what the kernel calls or in the
    constants that it reads, so each version of all these gets a folder of its own."""
    digest = hashlib.sha256()
    for name in (*_COMMON, *_SOURCES[package]):
        origin = Path(getattr(find_spec(name), "origin", ""))
        for source in sorted(origin.parent.glob("*.py")) if origin.stem == "__init__" else [origin]:
            digest.update(source.read_bytes())
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return str(Path(numba.config.CACHE_DIR or home / "alight") / digest.hexdigest()[:16])


def _compile(function: Function, **options: bool) -> Function:
    folder = _cache_folder(function.__module__.split(".")[1])
    usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS, **options)(function))
    finally:
        numba.config.CACHE_DIR = usual_folder


def compile_shared(module: ModuleType) -> None:
    """Lets kernels call the plain functions of a module that must not import Numba itself."""
    for _, function in inspect.getmembers(module, inspect.isfunction):
        if function.__module__ == module.__name__:
            register_jitable(**_OPTIONS, **_INLINED)(function)


def kernel(function: Function) -> Function:
    """For a function that allocates nothing. Without reference counts, threads that share an
    array do not fight over its counter."""
    return _compile(function, **_INLINED)


def view_kernel(function: Function) -> Function:
    """For a function that returns a view, which a `kernel` may only do by becoming part of one."""
    return cast(Function, numba.njit(inline="always")(function))


def parallel_kernel(function: Function) -> Function:
    return _compile(function, parallel=True)
