"""One file of a bag, whatever its format."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from alight.recording.mcap_file import Entry
from alight.util.progress import progress_bar

Wanted = Callable[[str], bool]
"""Of a topic's name as it is stored."""


class Index(NamedTuple):
    counts: Counter[tuple[str, str]]
    """Of messages, by topic and type."""
    first: int
    last: int
    """Nanoseconds."""
    is_whole: bool = True


class Storage:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_whole = True
        """False once it is known to be cut off or damaged."""
        self.share_read = 0.0
        """How far `entries` has come in a file that has no index."""

    def entries(self, is_wanted: Wanted) -> Iterator[Entry]:
        """In the order of time, where an index tells that. It may raise anything at damage."""
        raise NotImplementedError

    def stored_index(self) -> Index | None:
        """None where the recorder did not live to write one."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def sound_entries(self, is_wanted: Wanted) -> Iterator[Entry]:
        """Those before any damage."""
        try:
            yield from self.entries(is_wanted)
        except Exception:  # Each decompressor and parser has errors of its own.
            self.is_whole = False

    def index(self) -> Index:
        if (stored := self.stored_index()) is not None:
            return stored
        counts, first, last = Counter[tuple[str, str]](), 1 << 64, 0
        with progress_bar("indexing", 1.0) as bar:
            for topic, type_name, nanoseconds, _ in self.sound_entries(lambda _: True):
                counts[topic, type_name] += 1
                first, last = min(first, nanoseconds), max(last, nanoseconds)
                if self.share_read > bar.n:
                    bar.update(self.share_read - bar.n)
        return Index(counts, min(first, last), last, self.is_whole)
