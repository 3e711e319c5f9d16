"""A ROS 1 bag of format 2.0. The reader of rosbags refuses one that was cut off, and reads the
place of every message before it gives the first."""

import bz2
import io
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import IO, NamedTuple

import lz4.frame

from alight.errors import AlightError
from alight.logs.storage import Index, Storage, Wanted
from alight.recording.mcap_file import LARGEST_RECORD, Entry

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\2", b"\5", b"\6", b"\7"
_UNPACKERS: dict[bytes, Callable[[bytes], bytes]] = {
    b"none": lambda data: data,
    b"bz2": lambda data: bz2.BZ2Decompressor().decompress(data, LARGEST_RECORD),
    b"lz4": lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data, LARGEST_RECORD),
}
_Fields = dict[bytes, bytes]


class _Chunk(NamedTuple):
    first: int
    last: int
    place: int
    counts: dict[int, int]
    """By connection."""


class Ros1Storage(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._file, self._connections = path.open("rb"), dict[int, tuple[str, str]]()
        try:
            header = self._header()
        except Exception:
            self.close()
            raise
        self._start, self._chunks = self._file.tell(), list[_Chunk]()
        self.is_whole = False
        with suppress(KeyError, ValueError, OSError, OverflowError, struct.error):
            self._read_index(header)

    def close(self) -> None:
        self._file.close()

    def stored_index(self) -> Index | None:
        if not self.is_whole:
            return None
        counts = Counter[tuple[str, str]]()
        for chunk in self._chunks:
            for number, count in chunk.counts.items():
                counts[self._connections[number]] += count
        first = self._chunks[0].first if self._chunks else 0
        return Index(counts, first, max((each.last for each in self._chunks), default=0))

    def entries(self, is_wanted: Wanted) -> Iterator[Entry]:
        if not self.is_whole:
            self._file.seek(self._start)
            size = self.path.stat().st_size
            for record in _records(self._file):
                self.share_read = self._file.tell() / size
                yield from self._take(*record, is_wanted)
            return
        wanted = {number for number, (topic, _) in self._connections.items() if is_wanted(topic)}
        waiting: list[Entry] = []  # Chunks overlap in time, if a script wrote topic by topic.
        for chunk in (each for each in self._chunks if not wanted.isdisjoint(each.counts)):
            yield from (each for each in waiting if each.nanoseconds <= chunk.first)
            waiting = [each for each in waiting if each.nanoseconds > chunk.first]
            self._file.seek(chunk.place)
            taken = list(self._take(*next(_records(self._file)), is_wanted))
            waiting = sorted(waiting + taken, key=attrgetter("nanoseconds"))
            if len(taken) < sum(chunk.counts.get(number, 0) for number in wanted):
                self.is_whole = False
                break
        yield from waiting

    def _header(self) -> _Fields:
        if (magic := self._file.read(len(_MAGIC))).startswith(b"#ROSRECORD"):
            raise AlightError(f"bag {self.path} has a format from before 2010. Run `rosbag fix`")
        if magic != _MAGIC or (record := next(_records(self._file), None)) is None:
            raise ValueError("it does not begin as a ROS 1 bag does")
        if record[0].get(b"encryptor"):
            raise AlightError(f"bag {self.path} is encrypted. Run `rosbag decrypt`")
        return record[0]

    def _read_index(self, header: _Fields) -> None:
        if not (place := _number(header[b"index_pos"])):
            return
        self._file.seek(place)
        for fields, data in _records(self._file):
            if fields[b"op"] == _CONNECTION:
                self._connect(fields, data)
            elif fields[b"op"] == _CHUNK_INFO:
                times = _nanoseconds(fields[b"start_time"]), _nanoseconds(fields[b"end_time"])
                counts = dict(struct.iter_unpack("<II", data))
                self._chunks.append(_Chunk(*times, _number(fields[b"chunk_pos"]), counts))
        is_known = all(each.counts.keys() <= self._connections.keys() for each in self._chunks)
        self.is_whole = is_known and len(self._chunks) == _number(header[b"chunk_count"])
        self._chunks = sorted(each for each in self._chunks if each.counts)

    def _connect(self, fields: _Fields, data: bytes) -> None:
        topic, type_name = (x.decode() for x in (fields[b"topic"], _fields(data)[b"type"]))
        self._connections[_number(fields[b"conn"])] = topic, type_name

    def _take(self, fields: _Fields, data: bytes, is_wanted: Wanted) -> Iterator[Entry]:
        if (kind := fields[b"op"]) == _MESSAGE:
            topic, type_name = self._connections[_number(fields[b"conn"])]
            if is_wanted(topic):
                yield Entry(topic, type_name, _nanoseconds(fields[b"time"]), data)
        elif kind == _CONNECTION:
            self._connect(fields, data)
        elif kind == _CHUNK:
            # The chunk that was open at a crash says that it is empty, and runs to the file's end.
            if not data and not self.is_whole:
                data = self._file.read(LARGEST_RECORD)
            for record in _records(io.BytesIO(_UNPACKERS[fields[b"compression"]](data))):
                yield from self._take(*record, is_wanted)


def _records(stream: IO[bytes]) -> Iterator[tuple[_Fields, bytes]]:
    """Header and data of each, up to one that is cut off. Of a chunk, what there is."""
    while 0 < (size := _number(stream.read(4))) <= LARGEST_RECORD:
        if len(head := stream.read(size + 4)) < size + 4:
            return
        fields, length = _fields(head[:size]), _number(head[size:])
        data = stream.read(min(length, LARGEST_RECORD))
        if len(data) < length and fields[b"op"] != _CHUNK:
            return
        yield fields, data


def _fields(header: bytes) -> _Fields:
    fields, place = {}, 0
    while place < len(header):
        end = place + 4 + _number(header[place : place + 4])
        name, value = header[place + 4 : end].split(b"=", 1)
        fields[name], place = value, end
    return fields


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _nanoseconds(data: bytes) -> int:
    return _number(data[:4]) * 10**9 + _number(data[4:])
