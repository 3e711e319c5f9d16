"""The messages of any bag: MCAP, sqlite3 or ROS 1, with or without its metadata.yaml."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from posixpath import commonpath, dirname, join
from typing import NamedTuple

from alight.core.messages import Message
from alight.errors import AlightError, suggest
from alight.logs.decoding import decoded, topic_name, type_name
from alight.logs.files import SUFFIXES, files_at, opened
from alight.logs.indices import index_of, joined, listed_index
from alight.logs.storage import Index
from alight.recording.bag import METADATA_FILE, is_recording
from alight.util.progress import tracked

_PAUSE_SECONDS, _LONGEST_SECONDS = 10.0, 3600.0

_log = logging.getLogger(__name__)


class Logged(NamedTuple):
    topic: str
    time: float
    """When it was recorded, in seconds."""
    raw_time: float
    """The same, by the recorder's own clock."""
    read: Callable[[], Message]


class Bag:
    """A folder or a single file, as far as its first hour, so that memory is bounded."""

    def __init__(self, path: Path, files: Sequence[Path] = ()) -> None:
        self.path, self.files = path, files or files_at(path)
        if not path.exists():
            raise AlightError(f"{path} does not exist. Give a recording or a bag")
        if not self.files:
            raise AlightError(f"{path} is no bag. {_way_to_a_bag(path)}")

    @cached_property
    def index(self) -> Index:
        """Of all of it, however long."""
        return listed_index(self.path, self.files) or joined(map(index_of, self.files))

    @cached_property
    def counts(self) -> Counter[str]:
        counts = Counter[str]()
        for (topic, _), count in self.index.counts.items():
            counts[topic] += count
        return counts

    def topics(self) -> dict[str, str]:
        """The type of each that has messages; the commonest, if it has several."""
        pairs = reversed(self.index.counts.most_common())
        return dict(sorted({topic: kind for (topic, kind), count in pairs if count}.items()))

    def messages(self, topics: Collection[str]) -> Iterator[Logged]:
        """In order. Time counts from the first, and a pause or a jump of it takes ten seconds."""
        types = {topic: kind for topic, kind in self.topics().items() if topic in topics}
        for each in tracked("reading", self._timed(types), sum(self.counts[x] for x in types)):
            if each.time > _LONGEST_SECONDS:
                _log.warning("%s is long: only its first hour is used", self.path)
                return
            yield each

    def _timed(self, types: Mapping[str, str]) -> Iterator[Logged]:
        offset, last = 0.0, None
        for file in self.files:
            with opened(file) as storage:
                for entry in storage.sound_entries(lambda name: topic_name(name) in types):
                    topic, time = topic_name(entry.topic), entry.nanoseconds / 1e9
                    if type_name(entry.type_name) != types[topic]:
                        continue
                    if last is None:
                        offset = -time
                    elif not -1 < time - last < _PAUSE_SECONDS:
                        offset += last + _PAUSE_SECONDS - time
                    last = time
                    yield Logged(topic, time + offset, time, partial(decoded, entry, file))
                if not storage.is_whole:
                    _log.warning("%s is cut off or damaged: it was read up to there", file)

    def choose(
        self,
        topics: Mapping[str, str],
        name: str,
        types: Collection[str],
        given: Mapping[str, str],
        beside: str = "/",
        may_guess: bool = False,
    ) -> str | None:
        """The topic that plays the part `name`: the given one, else the one so named, else the
        only one of its types. Those in the namespace of the topic `beside` come first. A guess
        among several is the busiest."""
        fitting = [x for x, kind in topics.items() if kind in types]
        if name in given:
            if (topic := topic_name(given[name])) not in fitting:
                way_out = suggest(topic, fitting) if fitting else "it has none of that type"
                raise AlightError(f"{self.path} has no {topic} that could be {name}: {way_out}")
            return topic
        fitting = _nearest_to(beside, fitting)
        named = [each for each in fitting if each.endswith(f"/{name}")]
        namespace = commonpath([dirname(each) for each in (beside, *named)])
        choices = [each for each in named if each == join(namespace, name)] or named or fitting
        if len(choices) > 1 and not may_guess:
            raise AlightError(
                f"{self.path} has several topics that could be {name}: {', '.join(choices)}. "
                f"Choose one, as in --use {name}={choices[0]}"
            )
        return max(choices, key=self.counts.__getitem__, default=None)


def _nearest_to(topic: str, others: Sequence[str]) -> list[str]:
    """Those that share the most of its namespace."""
    shared = [len(commonpath([dirname(topic), dirname(each)])) for each in others]
    return [each for each, depth in zip(others, shared, strict=True) if depth == max(shared)]


def bags_at(path: Path) -> list[Bag]:
    """A folder may hold several. The files of one that was split follow each other in time."""
    whole = Bag(path)
    if len(whole.files) == 1 or (path / METADATA_FILE).exists() or is_recording(path):
        return [whole]
    groups: list[list[Path]] = []
    end = None
    for file in sorted(whole.files, key=lambda each: index_of(each).first):
        if (index := index_of(file)).counts:  # A crash may leave a last file with nothing.
            if end is None or not -1 < (index.first - end) / 1e9 < _PAUSE_SECONDS:
                groups.append([])
            groups[-1].append(file)
            end = index.last
    return [Bag(files[0] if groups[1:] else path, files) for files in groups] or [whole]


def one_bag_at(path: Path) -> Bag:
    first, *others = bags_at(path)
    if others:
        raise AlightError(f"{path} holds {len(others) + 1} bags. Give one, such as {first.path}")
    return first


def _way_to_a_bag(path: Path) -> str:
    if below := next((x for x in sorted(path.glob("*")) if x.is_dir() and files_at(x)), None):
        return f"Give the folder of one, such as {below}"
    if files_at(path.parent) and path.name == METADATA_FILE:
        return f"Give its folder: {path.parent}"
    return f"Give a folder or file of {', '.join(SUFFIXES)}, or to identify a quadrotor a .csv file"
