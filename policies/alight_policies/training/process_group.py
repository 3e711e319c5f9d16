"""The workers of a run: one by itself, or those that `torchrun` has started."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import numba
import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.util.workers import usable_cores

_PATIENCE = timedelta(minutes=5)  # A worker may still be compiling.


def is_distributed() -> bool:
    """Or had them, or may get some: torchrun can restart with another number."""
    return "TORCHELASTIC_RUN_ID" in os.environ


def local_rank() -> int:
    """Among the workers on this host."""
    return int(os.environ.get("LOCAL_RANK", 0)) if is_distributed() else 0


class ProcessGroup:
    """Every worker must make the same calls. Only numbers travel: torch would pickle objects."""

    rank, size = 0, 1

    def __enter__(self) -> "ProcessGroup":
        """Without torchrun, it stays a single process, and imports no torch."""
        if is_distributed():
            from torch import distributed

            threads = max(usable_cores() // int(os.environ["LOCAL_WORLD_SIZE"]), 1)
            numba.set_num_threads(min(threads, numba.get_num_threads()))
            with _explaining_a_lost_worker():
                store, rank, size = next(distributed.rendezvous("env://", timeout=_PATIENCE))
                store = distributed.PrefixStore(_name_this_attempt(store, rank, size), store)
                distributed.init_process_group(
                    "gloo", store=store, rank=rank, world_size=size, timeout=_PATIENCE
                )
            self.rank, self.size = rank, size
        return self

    def __exit__(self, *_: object) -> None:
        if is_distributed():
            from torch import distributed

            distributed.destroy_process_group()

    def average(self, arrays: Sequence[Array]) -> None:
        """In place, over all workers."""
        mean = self._sum(np.concatenate(arrays, axis=None, dtype=float)) / self.size
        parts = np.split(mean, np.cumsum([each.size for each in arrays]))
        for array, own in zip(arrays, parts, strict=False):
            array[...] = own.reshape(array.shape)

    def gather(self, numbers: Sequence[int]) -> Array:
        """(workers, numbers)."""
        table = np.zeros((self.size, len(numbers)), np.int64)
        table[self.rank] = numbers
        return self._sum(table)

    def broadcast(self, content: bytes, owner: int) -> bytes:
        """What the worker of that rank has given."""
        carrier = np.zeros(self.gather([len(content)])[owner, 0], np.uint8)
        if self.rank == owner:
            carrier[:] = np.frombuffer(content, np.uint8)
        return self._sum(carrier).tobytes()

    def _sum(self, array: Array) -> Array:
        if self.size > 1:
            from torch import distributed, from_numpy

            with _explaining_a_lost_worker():
                distributed.all_reduce(from_numpy(array))
        return array


def _name_this_attempt(store: Any, rank: int, size: int) -> str:
    """torchrun keeps its store over a restart, with the dead workers' addresses in it, and hosts
    count restarts differently. So each worker asks the first, by a question never asked before."""
    name = uuid.uuid4().hex
    if rank:
        store.set(f"question/{rank}", name)
        name = store.get(f"answer/{name}").decode()
        store.add(name, 1)
        return name
    deadline = time.monotonic() + _PATIENCE.total_seconds()
    while store.add(name, 0) < size - 1:
        if time.monotonic() > deadline:
            raise RuntimeError("it has not joined")
        for other in range(1, size):
            store.set(f"answer/{store.get(f'question/{other}').decode()}", name)
        time.sleep(0.05)
    return name


@contextmanager
def _explaining_a_lost_worker() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise AlightError(
            f"another worker has died or cannot be reached ({str(error).splitlines()[0][-160:]}). "
            "Run the same command again, as torchrun does with --max-restarts"
        ) from error
