"""Worker processes that never outlive the one that started them."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import ExitStack, suppress
from types import ModuleType
from typing import Any, TypeVar

import cv2

from alight.util.progress import progress_bar
from alight.util.signals import ctrl_c_held_back

Result = TypeVar("Result")
_JOBS_PER_WORKER = 10  # Fewer are not worth the start of a process.
_work: list[Callable[[int], Any]] = []
"""In a worker: what `map_on_cores` has it do."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worker_pool(
    workers: int, prepare: Callable[..., None] | None = None, *arguments: Any
) -> ProcessPoolExecutor:
    """Each worker first calls `prepare(*arguments)`. They are spawned, since forking would copy
    the locks of DDS's and OpenMP's threads."""
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, _begin, (prepare, arguments))
    # Before Python 3.11.5, a large job on its way to a dead worker keeps the program from ending.
    pool._call_queue.cancel_join_thread()  # type: ignore[attr-defined]
    return pool


def map_on_cores(
    description: str, work: Callable[[int], Result], count: int, workers: int | None = None
) -> list[Result]:
    """`work` of each index, with a progress bar. Each worker gets one copy of `work`, which must
    therefore be a module's function, a partial of one, or a method of an object that pickles."""
    workers = workers or min(usable_cores(), count // _JOBS_PER_WORKER)
    with ExitStack() as stack:
        bar = stack.enter_context(progress_bar(description, count))
        jobs: Iterator[Result] = map(work, range(count))
        if workers > 1:
            pool = worker_pool(workers, _take_work, work)
            stack.callback(pool.shutdown, cancel_futures=True)
            with ctrl_c_held_back():
                jobs = pool.map(_do_work, range(count), chunksize=2)
        results = []
        for result in jobs:
            results.append(result)
            bar.update()
    return results


def _take_work(work: Callable[[int], Any]) -> None:
    _work.append(work)


def _do_work(index: int) -> Any:
    return _work[0](index)


class LastingWorker(Executor):
    """One worker process, replaced if it dies. It imports only what its jobs need, so they cannot
    be functions of the main module."""

    def __init__(self) -> None:
        self._pool = worker_pool(1)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        # A process is spawned by its first job, and would import whatever is the main module then.
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            with ctrl_c_held_back():
                with suppress(BrokenExecutor):
                    return self._pool.submit(fn, *args, **kwargs)
                self._pool = worker_pool(1)
                return self._pool.submit(fn, *args, **kwargs)
        finally:
            sys.modules["__main__"] = main

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._pool.shutdown(wait, cancel_futures=cancel_futures)


def _begin(prepare: Callable[..., None] | None, arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
    if prepare is not None:
        prepare(*arguments)


def _exit_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)
