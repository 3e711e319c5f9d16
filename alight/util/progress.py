"""Progress bars, on stderr."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from operator import length_hint
from typing import Any, TypeVar

from tqdm import tqdm

_FORMAT = "{desc} {percentage:3.0f}%|{bar:24}| {elapsed}<{remaining}{postfix}"
_SECONDS_BETWEEN_LOG_LINES = 15.0
_IS_HIDDEN = ContextVar("is_hidden", default=False)
Item = TypeVar("Item")


@contextmanager
def without_bars() -> Iterator[None]:
    """For work in the background, which nobody waits for."""
    token = _IS_HIDDEN.set(True)
    try:
        yield
    finally:
        _IS_HIDDEN.reset(token)


def progress_bar(description: str, total: float, initial: float = 0) -> "tqdm[Any]":
    """Lively on a terminal; in a log it speaks rarely, and not at all for short work."""
    interval = 0.2 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES
    return tqdm(
        desc=description,
        total=total,
        initial=initial,
        bar_format=_FORMAT,
        mininterval=interval,
        maxinterval=2 * interval,
        delay=interval,
        disable=_IS_HIDDEN.get(),
    )


def tracked(description: str, items: Iterable[Item], total: int = 0) -> Iterator[Item]:
    """The items, under a bar that counts those done. Give a `total` if they have no length."""
    with progress_bar(description, total or length_hint(items)) as bar:
        for item in items:
            yield item
            bar.update()
