"""Keeping a replica of a recording on another host, and what was learned from it on both.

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
from alight.recording import bag
from alight.util.files import MEBIBYTE, make_folder

PIECE_BYTES = 32 * 1024
_CHECKED_BYTES, _LARGEST_VERSION = 128, 256 * MEBIBYTE
_PART = re.compile(r"part_\d{1,9}\.mcap")
_FIT = re.compile(r"policies/fit\d{5,9}\.json")
_VERSION = re.compile(rf"policies/v\d{{5,9}}\.onnx|{_FIT.pattern}")
"""Of the policy, or of the robot's fit."""
_COMING = ".coming"


class Holding(NamedTuple):
    """Of one file."""

    size: int = 0
    head: int = 0
    """The CRC-32 of its first bytes, which tells a recording's file from any other."""
    tail: int = 0
    """That of its last, which tells whether the sender's file goes on from there."""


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

    def holdings(self) -> dict[str, Holding]:
        """The acknowledgement of all that it has. Of a version that is still coming it withholds a
        byte, so that a last piece comes again if it was killed before the file got its name."""
        coming = self._folder.glob(f"policies/*{_COMING}")
        files = {f"policies/{path.stem}": (path, 1) for path in coming}
        files |= {name: (path, 0) for name, path in self._files().items()}
        return {
            name: _holding(path, path.stat().st_size - less) for name, (path, less) in files.items()
        }

    def missing(self, theirs: dict[str, Holding], most: int) -> Iterator[Piece]:
        """The next pieces that the other side lacks, all of one file: a reader takes a later file
        to mean that the one before is complete. Versions go first, as a learner needs the base."""
        files = self._files()
        parts = [name for name in files if _PART.fullmatch(name)]
        for name in theirs.keys() & set(parts):
            size = min(theirs[name].size, files[name].stat().st_size)
            if size >= _CHECKED_BYTES and _holding(files[name], size).head != theirs[name].head:
                raise _mismatch(name)
        if self._is_replica and any(
            theirs.get(x, Holding()).size < _CHECKED_BYTES for x in parts[:1]
        ):
            return  # It cannot tell yet whether this is the robot that the versions are for.
        fits = (name for name in theirs if _FIT.fullmatch(name))
        their_fit = max(fits, key=_in_order, default="")
        for name, path in files.items():
            if _FIT.fullmatch(name) and _in_order(name) < _in_order(their_fit):
                continue
            # After a power cut, a replica may have more of a file than the robot's own disk.
            held, total = theirs.get(name, Holding()), path.stat().st_size
            if held.size >= total or (self._is_replica and name in parts):
                continue
            if _holding(path, held.size).tail != held.tail:
                raise _mismatch(name)
            with path.open("rb") as file:
                for offset in range(held.size, total, PIECE_BYTES)[:most]:
                    yield Piece(name, offset, total, os.pread(file.fileno(), PIECE_BYTES, offset))
            return

    def take(self, piece: Piece) -> bool:
        """Returns whether it was the next of its file. Any other is dropped, and comes again."""
        is_version, path = bool(_VERSION.fullmatch(piece.name)), self._folder / piece.name
        if is_version and not path.exists() and piece.total <= _LARGEST_VERSION:
            target = make_folder(path.parent) / f"{path.name}{_COMING}"
        elif self._is_replica and _PART.fullmatch(piece.name):
            target = path
        else:
            return False
        size = target.stat().st_size if target.exists() else 0
        if not 0 <= piece.offset <= size <= piece.offset + len(piece.data):
            return False
        with target.open("ab") as file:
            file.write(piece.data[size - piece.offset :])
            file.flush()
            os.fsync(file.fileno())
        if is_version and target.stat().st_size == piece.total:
            target.replace(path)
        return True

    def _files(self) -> dict[str, Path]:
        """Only the newest fit counts, and older ones are removed."""
        fits = sorted(self._folder.glob("policies/fit*.json"), key=lambda x: _in_order(x.name))
        versions = fits[-1:] + sorted(self._folder.glob("policies/v*.onnx"))
        named = {f"policies/{path.name}": path for path in versions}
        named |= {path.name: path for path in bag.bag_files(self._folder)}
        return {x: path for x, path in named.items() if _VERSION.fullmatch(x) or _PART.fullmatch(x)}


def _in_order(name: str) -> tuple[int, str]:
    return len(name), name


def _holding(path: Path, size: int) -> Holding:
    """As if the file ended there."""
    size = max(size, 0)
    with path.open("rb") as file:
        length = min(size, _CHECKED_BYTES)
        ends = (os.pread(file.fileno(), length, offset) for offset in (0, size - length))
        return Holding(size, *map(zlib.crc32, ends))


def _mismatch(name: str) -> AlightError:
    return AlightError(
        f"the two hosts hold different files {name}: they are of two recordings, or one was "
        "repaired. Give the learner an empty folder"
    )
