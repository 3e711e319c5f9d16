"""Warp and Newton, imported so that they keep off stdout, and say when they will be slow."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import warp as wp

wp.config.log_level = wp.LOG_WARNING
wp.config.enable_backward = False  # Gradients would only lengthen the compilation.

import newton  # noqa: E402

__all__ = ["compiling", "newton", "wp"]

_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_LINES = 1.0, 15.0


@contextmanager
def compiling() -> Iterator[None]:
    """Wraps whatever may have to compile kernels. Which ones are needed depends on the robot and
    on the world's kinds of shape, so only the growth of Warp's cache tells that some are."""
    with redirect_stdout(sys.stderr):
        wp.init()
        cache, done = Path(wp.config.kernel_cache_dir), threading.Event()
        reporter = threading.Thread(target=_report, args=(cache, _modules_in(cache), done))
        reporter.start()
        try:
            yield
        finally:
            done.set()
            reporter.join()


def _modules_in(cache: Path) -> int:
    return sum(1 for _ in cache.glob("wp_*"))


def _report(cache: Path, before: int, done: threading.Event) -> None:
    """In whole lines, which a launcher passes on at once."""
    began, due = time.monotonic(), 0.0
    while not done.wait(_SECONDS_BETWEEN_LOOKS):
        seconds = time.monotonic() - began
        if seconds < due or (modules := _modules_in(cache) - before) <= 0:
            continue
        opening = f"Compiling Newton's kernels into {cache}, once only: up to about 50 modules"
        progress = f"Compiling Newton's kernels: module {modules}, after {seconds:.0f} s"
        print(progress if due else opening, file=sys.stderr, flush=True)
        due = seconds + _SECONDS_BETWEEN_LINES
