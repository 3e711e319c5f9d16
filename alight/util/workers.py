"""Worker processes that never outlive the one that started them."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import cv2

from alight.util.progress import tracked
from alight.util.signals import ctrl_c_held_back

Result = TypeVar("Result")
_JOBS_PER_WORKER = 10  # Fewer are not worth the start of a process.
_work: list[Callable[[int], Any]] = []
"""In a worker: what `map_on_cores` has it do."""
_SERVE = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import _serve; _serve()"


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_on_cores(
    description: str, work: Callable[[int], Result], count: int, workers: int | None = None
) -> list[Result]:
    """`work` of each index, with a progress bar. Each worker gets one copy of `work`, which must
    therefore be a module's function, a partial of one, or a method of an object that pickles."""
    workers = workers or min(usable_cores(), count // _JOBS_PER_WORKER)
    if workers <= 1:
        return list(tracked(description, map(work, range(count)), count))
    # Forking would copy the locks of DDS's and OpenMP's threads.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _take_work, (work,))
    try:
        with ctrl_c_held_back():
            jobs = pool.map(_do_work, range(count), chunksize=2)
        return list(tracked(description, jobs, count))
    finally:
        pool.shutdown(cancel_futures=True)


def _take_work(work: Callable[[int], Any]) -> None:
    if parent := multiprocessing.parent_process():
        _begin(parent.join)
    _work.append(work)


def _do_work(index: int) -> Any:
    return _work[0](index)


class LastingWorker(ThreadPoolExecutor):
    """One worker process, replaced if it dies. Unlike a process pool's, it does not import the main
    module, so it starts sooner, and its jobs cannot be functions of that module."""

    def __init__(self) -> None:
        super().__init__(1)
        self._start()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        self._end()

    def _start(self) -> None:
        self._link, theirs = multiprocessing.Pipe()
        command = [sys.executable, "-c", _SERVE, str(link := theirs.fileno()), *sys.path]
        with theirs, ctrl_c_held_back():
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[link])

    def _end(self) -> None:
        with self._process:  # Closes its stdin, and waits.
            self._process.kill()

    def _call(self, job: Callable[[], Any]) -> Any:
        if self._process.poll() is not None:
            self._start()
        try:
            self._link.send(job)
            error, result = self._link.recv()
        except (EOFError, OSError) as cause:
            self._end()
            raise BrokenExecutor("the worker process has died") from cause
        if error is not None:
            raise error
        return result


def _serve() -> None:
    """In a LastingWorker's process, whose stdin ends when its parent does."""
    _begin(partial(os.read, 0, 1))
    with Connection(int(sys.argv[1])) as link, suppress(EOFError, ConnectionError):
        while job := link.recv():
            try:
                link.send((None, job()))
            except Exception as error:
                link.send((error, None))


def _begin(wait_for_parent: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=lambda: (wait_for_parent(), os._exit(1)), daemon=True).start()
    cv2.setNumThreads(1)
