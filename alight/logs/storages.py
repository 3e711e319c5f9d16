"""The messages of one file of a bag. None of this needs the bag's metadata.yaml."""

import logging
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import zstandard
from rosbags.highlevel import AnyReader

from alight.core.messages import Message
from alight.errors import AlightError, lacks_room
from alight.recording import cdr
from alight.recording.mcap_file import McapFile

SUFFIXES = (".mcap", ".db3", ".bag")
_PACKED = ".zstd"
Stored = tuple[str, str, float, Callable[[], Message]]
"""Topic, type, seconds, and what deserialises it."""
_Decoder = Callable[[str, bytes], Message]

_log = logging.getLogger(__name__)


def kind_of(path: Path) -> str:
    """Its suffix, apart from that of rosbag2's compression."""
    return Path(path.name.lower().removesuffix(_PACKED)).suffix


def stored_in(path: Path, topics: Collection[str] | None) -> Iterator[Stored]:
    """Those of `topics`, or all."""
    try:
        for name, type_name, nanoseconds, data, deserialise in _entries(path):
            topic = f"/{name.lstrip('/')}"
            if topics is None or topic in topics:
                read = partial(_message, deserialise, type_name, data, topic, path)
                yield topic, type_name, nanoseconds / 1e9, read
    except AlightError:
        raise
    except Exception as error:  # Each storage has errors of its own.
        if lacks_room(error):
            raise AlightError(
                f"cannot unpack bag {path}: there is no room for temporary files. Make some, or "
                "set TMPDIR to another disk"
            ) from error
        raise AlightError(f"cannot read bag {path}: {error} Copy or reindex it again") from error


def _entries(path: Path) -> Iterator[tuple[str, str, int, bytes, _Decoder]]:
    with _plain(path) as plain:
        if kind_of(path) == ".mcap":  # Unlike rosbags' reader, ours takes a file that was cut off.
            with closing(McapFile(plain)) as file:
                yield from ((*entry, cdr.deserialise) for entry in file.entries())
                if file.is_damaged:
                    _log.warning("%s is damaged: it was read up to the damage", path)
            return
        with AnyReader([plain], default_typestore=cdr.typestore()) as reader:

            def deserialise(type_name: str, data: bytes) -> Message:
                return reader.deserialize(data, type_name)

            for connection, nanoseconds, data in reader.messages():
                yield connection.topic, connection.msgtype, nanoseconds, data, deserialise


def _message(deserialise: _Decoder, type_name: str, data: bytes, topic: str, path: Path) -> Message:
    try:
        is_packed = data[:4] == zstandard.FRAME_HEADER  # rosbag2 can also compress each message.
        return deserialise(type_name, zstandard.decompress(data) if is_packed else data)
    except Exception as error:
        raise AlightError(
            f"a message of {topic} in {path} is damaged, or not in CDR. Copy it again"
        ) from error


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
