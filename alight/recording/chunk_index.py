"""Keeping the index of an MCAP file that is being written out of memory."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcap.data_stream import RecordBuilder
from mcap.records import ChunkIndex
from mcap.writer import Writer


class _IndexOnDisk:
    """Stands in for the writer's list of records, as one record that writes them all."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        self._waiting = bytearray()

    def append(self, index: ChunkIndex) -> None:
        index.write(builder := RecordBuilder())
        self._waiting += builder.end()
        with suppress(OSError):  # What a full disk does not take stays in memory.
            del self._waiting[: self._file.write(self._waiting)]

    def __iter__(self) -> Iterator["_IndexOnDisk"]:
        yield self

    def write(self, summary: RecordBuilder) -> None:
        with self._file:
            self._file.seek(0)
            while block := self._file.read(1 << 16):
                summary.write(block)
        summary.write(bytes(self._waiting))


def keep_index_on_disk(writer: Writer, folder: Path) -> None:
    """The writer holds a record of each chunk until it finishes, four more each second, and has
    no option against that."""
    vars(writer)["_Writer__chunk_indices"] = _IndexOnDisk(folder)
