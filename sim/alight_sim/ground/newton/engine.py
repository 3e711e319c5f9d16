"""Warp and Newton, imported so that they keep off stdout, load fast, and say when they cannot."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path

import warp as wp

from alight.errors import AlightError, suggest

wp.config.log_level = wp.LOG_WARNING
wp.config.enable_backward = False  # Gradients would only lengthen the compilation.

import newton  # noqa: E402

__all__ = ["chosen_device", "compiling", "newton", "wp"]

_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_LINES = 1.0, 15.0


def _define_collision_kernels_once() -> None:
    """Newton defines them anew for each model, and Warp keeps every definition. An evaluation
    loads a model an episode, and would pay a quarter of a second and 3 MB each time."""
    module = sys.modules[newton.geometry.NarrowPhase.__module__]
    for name in dir(module):
        if name.startswith("create_narrow_phase_"):
            setattr(module, name, cache(getattr(module, name)))


_define_collision_kernels_once()


def chosen_device() -> wp.Device:
    """The CPU unless NEWTON_DEVICE names a GPU: one robot is too little work to fill one."""
    name = os.environ.get("NEWTON_DEVICE") or "cpu"
    names = [device.alias for device in wp.get_devices()] + ["cuda"] * wp.is_cuda_available()
    if name not in names:
        raise AlightError(
            f"NEWTON_DEVICE is '{name}', which Warp does not find: {suggest(name, names)}"
        )
    return wp.get_device(name)


@contextmanager
def compiling() -> Iterator[None]:
    """Wraps whatever may have to compile kernels. Which ones are needed depends on the robot and
    on the world's kinds of shape, so only the growth of Warp's cache tells that some are."""
    with redirect_stdout(sys.stderr):
        wp.init()
        folder, done = Path(wp.config.kernel_cache_dir), threading.Event()
        reporter = threading.Thread(target=_report, args=(folder, _modules_in(folder), done))
        reporter.start()
        try:
            yield
        finally:
            done.set()
            reporter.join()


def _modules_in(folder: Path) -> int:
    return sum(1 for _ in folder.glob("wp_*"))


def _report(folder: Path, before: int, done: threading.Event) -> None:
    """In whole lines, which a launcher passes on at once."""
    began, due = time.monotonic(), 0.0
    while not done.wait(_SECONDS_BETWEEN_LOOKS):
        seconds = time.monotonic() - began
        if seconds < due or (modules := _modules_in(folder) - before) <= 0:
            continue
        opening = f"Compiling Newton's kernels into {folder}, once only: up to about 50 modules"
        progress = f"Compiling Newton's kernels: module {modules}, after {seconds:.0f} s"
        print(progress if due else opening, file=sys.stderr, flush=True)
        due = seconds + _SECONDS_BETWEEN_LINES
