"""A file that a full disk does not cut short."""

import os
from pathlib import Path

from alight.errors import NO_ROOM
from alight.util.files import MEBIBYTE

_MOST_WAITING = 256 * MEBIBYTE


class Spool:
    """What the disk has no room for waits in memory, and is written in order once there is room.
    Any other failure raises OSError, and so does too much that waits."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)
        self._waiting, self._size = bytearray(), 0
        self._next: tuple[bytearray, Path] | None = None
        """The end of the open file, and the file that what waits is for."""

    @property
    def is_held_up(self) -> bool:
        """After a flush."""
        return bool(self._waiting)

    def write(self, data: bytes) -> int:
        before = len(self._waiting)
        self._waiting += data
        self._size += len(data)
        if before // MEBIBYTE != len(self._waiting) // MEBIBYTE:
            self.flush()
        return len(data)

    def tell(self) -> int:
        return self._size

    def go_on_in(self, path: Path) -> None:
        """That file is made only once this one is whole, which is how readers tell that it is."""
        self._next, self._waiting, self._size = (self._waiting, path), bytearray(), 0

    def flush(self, may_wait: bool = True) -> None:
        try:
            if self._next is not None:
                self._drain(self._next[0])
                os.fsync(self._file.fileno())
                whole, self._file, self._next = self._file, self._next[1].open("wb", 0), None
                whole.close()
            self._drain(self._waiting)
        except OSError as error:
            if not (may_wait and error.errno in NO_ROOM and len(self._waiting) < _MOST_WAITING):
                raise

    def _drain(self, data: bytearray) -> None:
        while data:
            del data[: self._file.write(data)]

    def sync(self) -> None:
        """Unless it is held up, all of it now survives the death of the machine."""
        self.flush()
        if not self._waiting:
            os.fsync(self._file.fileno())

    def close(self) -> None:
        """Raises if some of it is lost."""
        try:
            self.flush(may_wait=False)
            os.fsync(self._file.fileno())
        finally:
            self._file.close()
