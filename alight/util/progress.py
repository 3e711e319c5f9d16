"""Progress bars, on stderr."""

import sys
from typing import Any

from tqdm import tqdm

_FORMAT = "{desc} {percentage:3.0f}%|{bar:24}| {elapsed}<{remaining}{postfix}"
_SECONDS_BETWEEN_LOG_LINES = 15.0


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
    )
