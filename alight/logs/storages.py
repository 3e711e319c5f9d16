"""The messages of one file of a bag. None of this needs the bag's metadata.yaml."""

import logging
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import zstandard
from rosbags.highlevel import AnyReader

from alight.core.messages import Message
from alight.recording import cdr
from alight.recording.mcap_file import McapFile

SUFFIXES = (".mcap", ".db3", ".bag")
_PACKED = ".zstd"
Stored = tuple[str, str, int, Callable[[], Message]]
"""Topic, type, nanoseconds, and what deserialises it."""

_log = logging.getLogger(__name__)


def kind_of(path: Path) -> str:
    """Its suffix, apart from that of rosbag2's compression."""
    return Path(path.name.lower().removesuffix(_PACKED)).suffix


def stored_in(path: Path) -> Iterator[Stored]:
    with _plain(path) as plain:
        if kind_of(path) == ".mcap":  # Unlike rosbags' reader, ours takes a file that was cut off.
            with closing(McapFile(plain)) as file:
                for topic, type_name, nanoseconds, data in file.entries():
                    read = partial(_read, cdr.deserialise, type_name, data)
                    yield topic, type_name, nanoseconds, read
                if file.is_damaged:
                    _log.warning("%s is damaged: it was read up to the damage", path)
            return
        with AnyReader([plain], default_typestore=cdr.typestore()) as reader:

            def deserialise(type_name: str, data: bytes) -> Message:
                return reader.deserialize(data, type_name)

            for connection, nanoseconds, data in reader.messages():
                read = partial(_read, deserialise, connection.msgtype, data)
                yield connection.topic, connection.msgtype, nanoseconds, read


def _read(deserialise: Callable[[str, bytes], Message], type_name: str, data: bytes) -> Message:
    if data[:4] == zstandard.FRAME_HEADER:  # rosbag2 can also compress each message.
        data = zstandard.decompress(data)
    return deserialise(type_name, data)


@contextmanager
def _plain(path: Path) -> Iterator[Path]:
    """The file unpacked, whole, and under a name that rosbags takes: it puts the path into a URI
    as it is, so that `#`, `?` and `%` would name another."""
    if path.suffix.lower() == ".mcap":
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="alight-") as folder:
        plain, journal = Path(folder, f"bag{kind_of(path)}"), Path(f"{path}-wal")
        if path.suffix.lower() == _PACKED:
            with path.open("rb") as packed, plain.open("wb") as unpacked:
                zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
        elif journal.exists() and journal.stat().st_size:  # The end of a recorder that was killed.
            shutil.copyfile(path, plain)
            shutil.copyfile(journal, f"{plain}-wal")
            with closing(sqlite3.connect(plain)) as database:
                database.execute("PRAGMA wal_checkpoint")
        else:
            plain.symlink_to(path.absolute())
        yield plain
