"""The messages of any bag: MCAP, sqlite3 or ROS 1, with or without its metadata.yaml."""

import logging
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rosbags.highlevel import AnyReader

from alight.errors import AlightError, suggest
from alight.messages import Message
from alight.recording import cdr
from alight.recording.mcap_file import McapFile

_SUFFIXES = (".mcap", ".db3", ".bag")
_PAUSE_SECONDS = 10.0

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
    """A folder or a single file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            raise AlightError(f"{path} does not exist. Give a recording, a bag or a CSV file")
        found = sorted(path.glob("[!.]*"), key=_natural_order) if path.is_dir() else [path]
        self._files = [each for each in found if each.suffix.lower() in _SUFFIXES]
        if (path / "metadata.yaml").is_file() and (not self._files or _is_compressed(path)):
            self._files = [path]
        if not self._files:
            raise AlightError(f"{path} is no bag. Give a folder or file of {', '.join(_SUFFIXES)}")

    def topics(self) -> dict[str, str]:
        """The type of each that has messages."""
        return {each.topic: each.type_name for file in self._files for each in _read(file, None)}

    def messages(self, topics: Collection[str]) -> Iterator[Logged]:
        """In order. Time counts from the first, and a pause or a jump of it takes ten seconds."""
        offset, last = 0.0, None
        for file in self._files:
            for each in _read(file, topics):
                if last is None:
                    offset = -each.time
                elif not -1 < each.time - last < _PAUSE_SECONDS:
                    offset += last + _PAUSE_SECONDS - each.time
                last = each.time
                yield each._replace(time=each.time + offset)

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


def _natural_order(path: Path) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _is_compressed(folder: Path) -> bool:
    text = (folder / "metadata.yaml").read_text(errors="replace")
    return re.search(r"compression_mode: *['\"]?(file|message)", text, re.IGNORECASE) is not None


def _read(path: Path, topics: Collection[str] | None) -> Iterator[Logged]:
    is_mcap = path.suffix.lower() == ".mcap" and path.is_file()
    try:
        for topic, type_name, nanoseconds, read in (_of_mcap if is_mcap else _of_other)(path):
            if topics is None or f"/{topic.lstrip('/')}" in topics:
                checked = partial(_checked, read, f"{topic} in {path}")
                time = nanoseconds / 1e9
                yield Logged(f"/{topic.lstrip('/')}", type_name, time, time, checked)
    except AlightError:
        raise
    except Exception as error:  # Each storage has errors of its own.
        raise AlightError(f"cannot read bag {path}: {error} Copy or reindex it again") from error


def _checked(read: Callable[[], Message], named: str) -> Message:
    try:
        return read()
    except Exception as error:
        raise AlightError(
            f"a message of {named} is damaged, or not in CDR. Copy it again"
        ) from error


def _of_mcap(path: Path) -> Iterator[tuple[str, str, int, Callable[[], Message]]]:
    """Unlike rosbags' reader, this one takes a file that was cut off."""
    with closing(McapFile(path)) as file:
        for topic, type_name, nanoseconds, data in file.entries():
            yield topic, type_name, nanoseconds, partial(cdr.deserialise, type_name, data)
        if file.is_damaged:
            _log.warning("%s is damaged: it was read up to the damage", path)


def _of_other(path: Path) -> Iterator[tuple[str, str, int, Callable[[], Message]]]:
    with AnyReader([path], default_typestore=cdr.typestore()) as reader:
        for connection, nanoseconds, data in reader.messages():
            read = partial(reader.deserialize, data, connection.msgtype)
            yield connection.topic, connection.msgtype, nanoseconds, read
