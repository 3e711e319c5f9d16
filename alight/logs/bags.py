"""The messages of any bag: MCAP, sqlite3 or ROS 1, with or without its metadata.yaml."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from alight.core.messages import Message
from alight.errors import AlightError, suggest
from alight.logs.storages import SUFFIXES, kind_of, stored_in
from alight.recording.bag import natural_order

_PAUSE_SECONDS, _LONGEST_SECONDS = 10.0, 3600.0

_log = logging.getLogger(__name__)


class Logged(NamedTuple):
    topic: str
    type_name: str
    time: float
    """When it was recorded, in seconds."""
    raw_time: float
    """The same, by the recorder's own clock."""
    read: Callable[[], Message]


class Bag:
    """A folder or a single file, as far as its first hour, so that memory is bounded."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            raise AlightError(f"{path} does not exist. Give a recording, a bag or a CSV file")
        found = sorted(path.glob("[!.]*"), key=natural_order) if path.is_dir() else [path]
        self._files = [each for each in found if kind_of(each) in SUFFIXES and each.is_file()]
        if not self._files:
            raise AlightError(f"{path} is no bag. {_way_to_a_bag(found)}")

    def topics(self) -> dict[str, str]:
        """The type of each that has messages."""
        return {each.topic: each.type_name for each in takewhile(_is_in_time, self._timed(None))}

    def messages(self, topics: Collection[str]) -> Iterator[Logged]:
        """In order. Time counts from the first, and a pause or a jump of it takes ten seconds."""
        for each in self._timed(topics):
            if not _is_in_time(each):
                _log.warning("%s is long: only its first hour is used", self.path)
                return
            yield each

    def _timed(self, topics: Collection[str] | None) -> Iterator[Logged]:
        offset, last = 0.0, None
        for file in self._files:
            for topic, type_name, time, read in stored_in(file, topics):
                if last is None:
                    offset = -time
                elif not -1 < time - last < _PAUSE_SECONDS:
                    offset += last + _PAUSE_SECONDS - time
                last = time
                yield Logged(topic, type_name, time + offset, time, read)

    def choose(
        self,
        topics: Mapping[str, str],
        name: str,
        types: Collection[str],
        given: Mapping[str, str],
        prefix: str = "",
    ) -> str | None:
        """The topic that plays the part `name`: the given one, else the one so named, else the
        only one of its types."""
        fitting = [x for x, kind in topics.items() if kind in types and x.startswith(prefix)]
        if name in given:
            if (topic := f"/{given[name].lstrip('/')}") not in fitting:
                way_out = suggest(topic, fitting) if fitting else "it has none of that type"
                raise AlightError(f"{self.path} has no {topic} that could be {name}: {way_out}")
            return topic
        named = [each for each in fitting if each.endswith(f"/{name}")]
        choices = [each for each in named if each == f"{prefix}/{name}"] or named or fitting
        if len(choices) > 1:
            raise AlightError(
                f"{self.path} has several topics that could be {name}: {', '.join(choices)}. "
                f"Choose one, as in --use {name}={choices[0]}"
            )
        return choices[0] if choices else None


def _is_in_time(message: Logged) -> bool:
    return message.time <= _LONGEST_SECONDS


def _way_to_a_bag(found: list[Path]) -> str:
    for each in found:
        if each.name.lower().endswith(".bag.active"):
            return f"Finish {each.name} with `rosbag reindex`, and rename it to end in .bag"
        if each.is_dir() and any(kind_of(below) in SUFFIXES for below in each.glob("*")):
            return f"Give the folder of one, such as {each}"
    return f"Give a folder or file of {', '.join(SUFFIXES)}, or for a quadrotor a .csv file"
