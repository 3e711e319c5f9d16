"""Keeping a replica of a recording on another host, and its versions of the policy on both.

Neither side keeps any state but its files. Each says what it has, and the other sends what comes
next, numbered by its offset. So either may be killed or cut off at any time, and a piece that comes
twice, late or not at all does no harm.
"""

import json
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from alight.errors import AlightError
from alight.files import MEBIBYTE, make_folder, partial_name
from alight.recording import bag

PIECE_BYTES = 32 * 1024
_TAIL_BYTES, _LARGEST_VERSION = 4096, 256 * MEBIBYTE
_PART, _VERSION = re.compile(r"part_\d{1,9}\.mcap"), re.compile(r"policies/v\d{5,9}\.onnx")
Holding = tuple[int, int]
"""Of one file: its size, and the CRC-32 of its last bytes, which tells it from another."""


class Piece(NamedTuple):
    name: str
    offset: int
    total: int
    """The size of the sender's file."""
    data: bytes

    def encode(self) -> bytes:
        return json.dumps([*self[:3], zlib.crc32(self.data)]).encode() + b"\n" + self.data

    @classmethod
    def decode(cls, content: bytes) -> "Piece | None":
        head, _, data = content.partition(b"\n")
        try:
            name, offset, total, checksum = json.loads(head)
            piece = cls(str(name), int(offset), int(total), data)
        except (ValueError, TypeError, OverflowError, RecursionError):
            return None
        return piece if checksum == zlib.crc32(data) else None


class Mirror:
    """The robot's side sends the recording, and the learner's side takes it."""

    def __init__(self, folder: Path, is_replica: bool) -> None:
        self._folder, self._is_replica = make_folder(folder), is_replica
        self._known: dict[Path, tuple[int, Holding]] = {}

    def holdings(self) -> dict[str, Holding]:
        """The acknowledgement of all that it has. A version that is still coming is included."""
        coming = self._folder.glob("policies/.v*.onnx.partial")
        paths = {f"policies/{path.name[1:].removesuffix('.partial')}": path for path in coming}
        found = {name: self._holding(path) for name, path in (paths | self._files()).items()}
        return {name: holding for name, holding in found.items() if holding is not None}

    def missing(self, theirs: dict[str, Holding], most: int) -> Iterator[Piece]:
        """The next pieces that the other side lacks, all of one file: a reader takes a later file
        to mean that the one before is complete. Versions go first, for a learner needs the base."""
        for name, path in self._files().items():
            if self._is_replica and _PART.fullmatch(name):
                continue
            (size, checksum), total = theirs.get(name, (0, 0)), path.stat().st_size
            with path.open("rb") as file:
                # After a power cut, a replica may have more of a file than the robot's own disk.
                if size <= total and _tail_checksum(file.fileno(), size) != checksum:
                    raise AlightError(
                        f"the two hosts hold different files {name}: they are of two recordings, "
                        "or one was repaired. Give the learner an empty folder"
                    )
                for offset in range(size, total, PIECE_BYTES)[:most]:
                    yield Piece(name, offset, total, os.pread(file.fileno(), PIECE_BYTES, offset))
            if size < total:
                return

    def take(self, piece: Piece) -> bool:
        """Returns whether it was the next of its file. Any other is dropped, and comes again."""
        is_version, path = bool(_VERSION.fullmatch(piece.name)), self._folder / piece.name
        if is_version and not path.exists() and piece.total <= _LARGEST_VERSION:
            target = partial_name(make_folder(path.parent) / path.name)
        elif self._is_replica and _PART.fullmatch(piece.name):
            target = path
        else:
            return False
        size = target.stat().st_size if target.exists() else 0
        if not piece.offset <= size < piece.offset + len(piece.data):
            return False
        with target.open("ab") as file:
            file.write(piece.data[size - piece.offset :])
            file.flush()
            os.fsync(file.fileno())
        if is_version and target.stat().st_size == piece.total:
            target.replace(path)
        return True

    def _files(self) -> dict[str, Path]:
        paths = [*sorted(self._folder.glob("policies/v*.onnx")), *bag.bag_files(self._folder)]
        named = ((path.relative_to(self._folder).as_posix(), path) for path in paths)
        return {
            name: path for name, path in named if _VERSION.fullmatch(name) or _PART.fullmatch(name)
        }

    def _holding(self, path: Path) -> Holding | None:
        try:
            status = path.stat()
            if self._known.get(path, (0, (-1, 0)))[0] != (
                stamp := status.st_mtime_ns + status.st_size
            ):
                with path.open("rb") as file:
                    checksum = _tail_checksum(file.fileno(), status.st_size)
                self._known[path] = stamp, (status.st_size, checksum)
        except FileNotFoundError:  # It has just been renamed.
            return None
        return self._known[path][1]


def _tail_checksum(descriptor: int, size: int) -> int:
    length = min(size, _TAIL_BYTES)
    return zlib.crc32(os.pread(descriptor, length, size - length))
