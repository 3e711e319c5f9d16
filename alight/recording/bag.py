"""The rosbag2 folder: numbered MCAP files, and the metadata.yaml that other tools need."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any, cast

import yaml
from mcap.writer import Writer

from alight.errors import AlightError
from alight.recording import cdr
from alight.recording.mcap_file import Entry, McapFile
from alight.recording.spool import Spool
from alight.util.files import lock_folder, write_whole

FORMAT = 1
METADATA_NAME = "alight"
"""Of the MCAP metadata record that holds the format, the robot and the task's settings."""
METADATA_FILE, INFORMATION = "metadata.yaml", "rosbag2_bagfile_information"
_CHUNK_NANOSECONDS = 500_000_000  # A chunk that is cut off is lost whole.
_LARGEST_INDEX = 100_000  # Numbers: about 15 minutes of a lone robot.
_BAG_VERSION = 5  # Humble's, which every later rosbag2 reads.
_LATCHED = (  # Reliable and transient local, in the numbers of that version.
    "[{history: 1, depth: 1, reliability: 1, durability: 1, deadline: {sec: 0, nsec: 0}, "
    "lifespan: {sec: 0, nsec: 0}, liveliness: 1, liveliness_lease_duration: {sec: 0, nsec: 0}, "
    "avoid_ros_namespace_conventions: false}]"
)


def _offered(topic: str) -> dict[str, str]:
    """How `ros2 bag play` publishes it. TF's listeners hear static transforms only if latched."""
    return {"offered_qos_profiles": _LATCHED if topic == "/tf_static" else ""}


def natural_order(path: Path) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def bag_files(folder: Path) -> list[Path]:
    """In the order in which they were written."""
    return sorted(folder.glob("[!.]*.mcap"), key=natural_order)


def next_file(folder: Path) -> Path:
    numbers = [
        int(path.stem[5:]) for path in folder.glob("part_*.mcap") if path.stem[5:].isdecimal()
    ]
    return folder / f"part_{max(numbers, default=-1) + 1}.mcap"


def lock(folder: Path) -> int:
    return lock_folder(folder, "is being recorded into")


class BagFileWriter:
    def __init__(self, path: Path, metadata: Mapping[str, Mapping[str, str]]) -> None:
        self._file = Spool(path)
        self._start(metadata)
        self.flush()

    @property
    def is_long(self) -> bool:
        """Whether it is time to `split`: the index of a file stays in memory until its end."""
        return self._index_size >= _LARGEST_INDEX and not self._file.is_held_up

    def split(self, path: Path, metadata: Mapping[str, Mapping[str, str]]) -> None:
        """Finishes the file, and goes on in a new one, as rosbag2 does."""
        self._writer.finish()
        self._file.go_on_in(path)
        self._start(metadata)

    def _start(self, metadata: Mapping[str, Mapping[str, str]]) -> None:
        self._writer = Writer(cast(IO[bytes], self._file))
        self._chunk_began = self._index_size = 0
        self._channels: dict[str, int] = {}
        self._schemas: dict[str, int] = {}
        self._writer.start(profile="ros2")
        for name, values in metadata.items():
            self._writer.add_metadata(name, dict(values))

    def _end_chunk(self) -> None:
        before = self._file.tell()
        self._writer.flush()
        if self._file.tell() > before:  # The index has 8 numbers of a chunk, and 1 a channel.
            self._index_size += 8 + len(self._channels)

    def write(self, entry: Entry) -> None:
        topic, type_name, nanoseconds, data = entry
        # By the recording's time, since a simulator's may run much faster than the clock.
        if abs(nanoseconds - self._chunk_began) >= _CHUNK_NANOSECONDS:
            self._end_chunk()
            self._chunk_began = nanoseconds
        if type_name not in self._schemas:
            text = cdr.definition(type_name)
            self._schemas[type_name] = self._writer.register_schema(type_name, "ros2msg", text)
        if topic not in self._channels:
            self._channels[topic] = self._writer.register_channel(
                topic, "cdr", self._schemas[type_name], _offered(topic)
            )
        self._writer.add_message(self._channels[topic], nanoseconds, data, nanoseconds)

    def flush(self) -> bool:
        """What was written now survives the death of the process, and of the machine. Returns False
        if some of it must wait for room on the disk."""
        self._end_chunk()
        self._file.sync()
        return not self._file.is_held_up

    def finish(self) -> None:
        with closing(self._file):
            self._writer.finish()


def is_foreign(file: McapFile) -> bool:
    """Whether another tool wrote it, of a file that was read up to its first message or beyond.
    One of alight's that was cut off before its metadata is known by its name."""
    if METADATA_NAME in file.metadata:
        return False
    return bool(file.channels) or file.is_finished or not file.path.name.startswith("part_")


def is_recording(path: Path) -> bool:
    """Whether alight wrote that file, or the first MCAP file of that folder."""
    first = next(iter(bag_files(path)), None) if path.is_dir() else path
    if first is None or first.suffix != ".mcap":
        return False
    with closing(McapFile(first)) as file:
        next(file.entries(), None)
        return not is_foreign(file)


def holds_foreign_bag(folder: Path) -> bool:
    """By its first file: alight adds to no bag but its own."""
    return not is_recording(folder) if bag_files(folder) else (folder / METADATA_FILE).exists()


def set_aside(path: Path) -> None:
    """Renames a damaged file to a name that is not in use."""
    names = (
        path.with_suffix(f".{each}.damaged" if each else ".damaged") for each in itertools.count()
    )
    path.rename(next(name for name in names if not name.exists()))


def write_metadata(folder: Path) -> None:
    """From the files' own summaries; one that is unfinished is listed as empty. Keys that someone
    has added are kept, and a file that is already right is left as it is."""
    counts: Counter[tuple[str, str]] = Counter()
    files = {path.name: _survey(path, counts) for path in bag_files(folder)}
    spans = [span for span in files.values() if span[0]] or [(0, 0, 0)]
    topics = [
        {
            "topic_metadata": {
                "name": topic,
                "type": type_name,
                "serialization_format": "cdr",
                **_offered(topic),
            },
            "message_count": count,
        }
        for (topic, type_name), count in sorted(counts.items())
    ]
    information = {
        "version": _BAG_VERSION,
        "storage_identifier": "mcap",
        **_extent(counts.total(), min(span[1] for span in spans), max(span[2] for span in spans)),
        "topics_with_message_count": topics,
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": list(files),
        "files": [{"path": name, **_extent(*span)} for name, span in files.items()],
    }
    old = _read_metadata(folder / METADATA_FILE)
    if (new := old | {INFORMATION: old[INFORMATION] | information}) != old:
        write_whole(folder / METADATA_FILE, yaml.safe_dump(new, sort_keys=False).encode())


def _read_metadata(path: Path) -> dict[str, Any]:
    """With a mapping under INFORMATION. Its keys keep their letter case, as they go back."""
    if path.exists():
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            document = yaml.safe_load(path.read_bytes())
            if isinstance(document, dict) and isinstance(document.get(INFORMATION), dict):
                return document
        set_aside(path)
    return {INFORMATION: {}}


def _survey(path: Path, counts: Counter[tuple[str, str]]) -> tuple[int, int, int]:
    """Adds to `counts` by topic and type; returns the count, and the first and last time."""
    try:
        with closing(McapFile(path)) as file:
            statistics, channels = file.statistics(), file.channels
    except AlightError:
        statistics = None
    if statistics is None:
        return 0, 0, 0
    for number, count in statistics.channel_message_counts.items():
        counts[channels[number]] += count
    return statistics.message_count, statistics.message_start_time, statistics.message_end_time


def _extent(count: int, first: int, last: int) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": first},
        "duration": {"nanoseconds": last - first},
        "message_count": count,
    }
