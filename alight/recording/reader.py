"""Reading recordings: finished, cut off, or still being written."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alight.core.messages import Message
from alight.errors import AlightError
from alight.recording import bag, cdr
from alight.recording.mcap_file import Entry, McapFile
from alight.robots.loading import AnyRobot, robot_from

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordedStep:
    """One step of the pilot."""

    part: int
    """Counts the runs of the pilot. A long run has several files; damage ends one."""
    time: float
    status: dict[str, Any]
    entries: dict[str, Entry]
    """By topic, without the leading slash."""

    def message(self, topic: str) -> Message | None:
        entry = self.entries.get(topic)
        return entry and cdr.deserialise(entry.type_name, entry.data)


def about_file(file: McapFile) -> dict[str, str]:
    """What alight noted at the file's start; empty for another tool's file."""
    about = file.metadata.get(bag.METADATA_NAME, {})
    if about and not (about.get("format", "").isdecimal() and int(about["format"]) <= bag.FORMAT):
        raise AlightError(f"recording {file.path} is from a later alight. Upgrade alight")
    return about


class RecordingReader:
    """Holds one chunk in memory at a time, however long the recording is."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.about: dict[str, str] = {}
        """Of the file that the last step came from: `robot`, `task` and `task_settings`."""
        self.messages: Counter[str] = Counter()
        """Read so far, by topic."""
        self.unfinished: set[str] = set()
        """The names of the files that had no proper end when they were closed."""
        self._index = self._part = -1
        self._whole = ""
        """The `id` of the file before this one, if that had a proper end."""
        self._file: McapFile | None = None
        self._entries: Iterator[Entry] = iter(())
        self._pending: dict[str, Entry] = {}

    def steps(self) -> Iterator[RecordedStep]:
        """Those not yet returned. Call it again for what has been written since."""
        while True:
            # Listed first: once a later file exists, this one will never grow again.
            paths = bag.bag_files(self.folder)
            if self._file is not None:
                yield from self._steps_of(self._file)
            if self._index + 1 >= len(paths):
                return
            self.close()
            is_whole = self._file is not None and self._file.is_finished
            self._whole = self.about.get("id", "") if is_whole else ""
            self._index, self._pending = self._index + 1, {}
            self._file = McapFile(paths[self._index])

    def robot(self) -> AnyRobot:
        """The one that the pilot of the last step was given."""
        return robot_from(json.loads(self.about["robot"]), f"the robot of {self.folder}")

    def close(self) -> None:
        if self._file is not None:
            if self._file.is_damaged:
                _log.warning("%s is damaged: it was read up to the damage", self._file.path)
            if not self._file.is_finished:
                self.unfinished.add(self._file.path.name)
            self._file.close()

    def _steps_of(self, file: McapFile) -> Iterator[RecordedStep]:
        # First the rest of a chunk that an earlier caller left unfinished.
        for is_new in (False, True):
            if is_new:
                self._entries = file.entries()
            for entry in self._entries:
                self.messages[entry.topic] += 1
                self._pending[entry.topic.lstrip("/")] = entry
                if entry.topic == "/status" and (about := about_file(file)):
                    self._part += about is not self.about and about.get("continues") != self._whole
                    self.about, entries, self._pending = about, self._pending, {}
                    status = json.loads(cdr.deserialise(entry.type_name, entry.data).data)
                    yield RecordedStep(self._part, entry.nanoseconds / 1e9, status, entries)
