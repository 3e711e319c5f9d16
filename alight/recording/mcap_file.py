"""Reading one MCAP file that may be finished, cut off anywhere, or still growing."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC

from alight.errors import AlightError
from alight.util.files import MEBIBYTE

_RECORD_HEADER = struct.Struct("<BQ")
_FOOTER = struct.Struct("<BQQQI8s")  # With the summary's place third, and the magic after it.
LARGEST_RECORD = 256 * MEBIBYTE


class Entry(NamedTuple):
    """A message, still serialised."""

    topic: str
    type_name: str
    nanoseconds: int
    data: bytes


class McapFile:
    """The mcap package's readers cannot wait at a half-written record, so this walks the
    records itself and leaves their content to the package."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.metadata: dict[str, dict[str, str]] = {}
        self.is_finished = False
        """Whether reading has reached a proper end."""
        self.is_damaged = False
        """Whether reading has stopped at a record that is whole, and wrong."""
        self.offset = len(MCAP0_MAGIC)
        """Of the next record."""
        self._types: dict[int, str] = {}
        self.channels: dict[int, tuple[str, str]] = {}
        """Topic and type, by number."""
        try:
            self._file = path.open("rb")
        except OSError as error:
            raise AlightError(f"cannot read recording {path}: {error.strerror}") from error
        if not MCAP0_MAGIC.startswith(self._file.read(len(MCAP0_MAGIC)).rstrip(b"\0")):
            self.close()
            raise AlightError(f"{path} is not an MCAP file. Move it out of the recording")

    def close(self) -> None:
        self._file.close()

    def entries(self) -> Iterator[Entry]:
        """Those that are whole and have not been returned yet."""
        while not self.is_damaged and (record := self._next_record()) is not None:
            try:
                entries = [entry for each in _unpack(*record) if (entry := self._take(each))]
            except Exception:  # Each decompressor and parser has errors of its own.
                self.is_damaged = True
                return
            self.is_finished |= record[0] == Opcode.FOOTER
            yield from entries

    def hides_more(self) -> bool:
        """After `entries`: whether more is left unread than an end that was cut off. Damage can
        pass for that, as a block of zeros or as a length that reaches beyond the file."""
        self._file.seek(self.offset)
        if self._file.read(1) == b"\0":
            return any(x.strip(b"\0") for x in iter(lambda: self._file.read(MEBIBYTE), b""))
        size = self._file.seek(0, io.SEEK_END)
        self._file.seek(max(size - len(MCAP0_MAGIC), self.offset))
        return self.is_damaged or self._file.read() == MCAP0_MAGIC

    def statistics(self) -> records.Statistics | None:
        """In place of `entries`: those of a finished file's summary, which also fills `channels`.
        The package's reader would hold the summary's index of every chunk in memory."""
        if (size := self._file.seek(0, io.SEEK_END)) < _FOOTER.size:
            return None
        self._file.seek(size - _FOOTER.size)
        opcode, _, self.offset, _, _, magic = _FOOTER.unpack(self._file.read(_FOOTER.size))
        if (opcode, magic) != (Opcode.FOOTER, MCAP0_MAGIC) or not 0 < self.offset < size:
            return None
        found = None
        with suppress(Exception):  # As in `entries`.
            while (record := self._next_record()) is not None:
                for each in _unpack(*record):
                    self._take(each)
                    found = each if isinstance(each, records.Statistics) else found
                if found and found.channel_message_counts.keys() <= self.channels.keys():
                    return found
        return None

    def _next_record(self) -> tuple[int, bytes] | None:
        self._file.seek(self.offset)
        head = self._file.read(_RECORD_HEADER.size)
        if self.is_finished or len(head) < _RECORD_HEADER.size:
            return None
        opcode, length = _RECORD_HEADER.unpack(head)
        if opcode == 0:  # A power cut can leave a file's end full of zeros.
            return None
        if length > LARGEST_RECORD:
            self.is_damaged = True
            return None
        content = self._file.read(length)
        if len(content) < length:
            return None
        if opcode == Opcode.FOOTER and self._file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            return None
        self.offset += len(head) + length
        return opcode, content

    def _take(self, record: records.McapRecord) -> Entry | None:
        if isinstance(record, records.Message):
            return Entry(*self.channels[record.channel_id], record.log_time, record.data)
        if isinstance(record, records.Schema):
            self._types[record.id] = record.name
        elif isinstance(record, records.Channel):
            self.channels[record.id] = record.topic, self._types.get(record.schema_id, "")
        elif isinstance(record, records.Metadata):
            self.metadata[record.name] = record.metadata
        return None


_PLAIN_RECORDS: dict[int, Any] = {
    Opcode.SCHEMA: records.Schema,
    Opcode.CHANNEL: records.Channel,
    Opcode.METADATA: records.Metadata,
    Opcode.STATISTICS: records.Statistics,
}


def _unpack(opcode: int, content: bytes) -> list[records.McapRecord]:
    stream = ReadDataStream(io.BytesIO(content))
    if opcode == Opcode.CHUNK:
        if (chunk := records.Chunk.read(stream)).uncompressed_size > LARGEST_RECORD:
            raise ValueError("a chunk unpacks to more than any recorder writes")
        return breakup_chunk(chunk, validate_crc=True)
    if opcode == Opcode.MESSAGE:
        return [records.Message.read(stream, len(content))]
    return [_PLAIN_RECORDS[opcode].read(stream)] if opcode in _PLAIN_RECORDS else []
