"""Opening the files of a bag. None of this needs the bag's metadata.yaml."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import zstandard

from alight.errors import AlightError, lacks_room
from alight.logs.mcap_storage import McapStorage
from alight.logs.ros1_storage import Ros1Storage
from alight.logs.sqlite_storage import SqliteStorage
from alight.logs.storage import Storage
from alight.recording.bag import natural_order
from alight.util.files import MEBIBYTE
from alight.util.progress import progress_bar

_STORAGES = {".mcap": McapStorage, ".db3": SqliteStorage, ".bag": Ros1Storage}
SUFFIXES = tuple(_STORAGES)
_PACKED, _UNFINISHED, _POINTER = ".zstd", ".active", b"version https://git-lfs"


def files_at(path: Path) -> list[Path]:
    """Those of a folder, in order, or the lone one; none if it is no bag."""
    found = sorted(path.glob("[!.]*"), key=natural_order) if path.is_dir() else [path]
    files = [each for each in found if kind_of(each) in SUFFIXES and each.is_file()]
    # `ros2 bag play` leaves what it has unpacked beside the packed file.
    packed = {each.with_suffix("") for each in files if each.suffix == _PACKED}
    files = [each for each in files if each not in packed]
    return [each for each in files if each.stat().st_size] or files  # A crash may leave one empty.


@contextmanager
def opened(path: Path) -> Iterator[Storage]:
    with ExitStack() as stack:
        try:
            storage = _STORAGES[kind_of(path)](_plain(path, stack))
        except (OSError, ValueError, LookupError, sqlite3.Error, zstandard.ZstdError) as error:
            if lacks_room(error):
                raise AlightError(
                    f"cannot unpack bag {path}: there is no room for temporary files. Make some, "
                    "or set TMPDIR to another disk"
                ) from error
            raise AlightError(f"cannot read bag {path}: {error}. Copy it again") from error
        yield stack.enter_context(closing(storage))


def kind_of(path: Path) -> str:
    """Its suffix, apart from those of rosbag2's compression and of ROS 1's open files."""
    return Path(path.name.lower().removesuffix(_PACKED).removesuffix(_UNFINISHED)).suffix


def _plain(path: Path, stack: ExitStack) -> Path:
    """The file unpacked and whole, for as long as the stack lasts."""
    with path.open("rb") as file:
        if file.read(len(_POINTER)) == _POINTER:
            raise AlightError(f"bag {path} is only a pointer into Git LFS. Run `git lfs pull`")
    journal, is_packed = Path(f"{path}-wal"), path.suffix.lower() == _PACKED
    if not (is_packed or (journal.exists() and journal.stat().st_size)):
        return path
    plain = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="alight-")), path.name)
    if is_packed:
        _unpack(path, plain)
    else:  # The end of a recorder that was killed.
        shutil.copyfile(path, plain)
        shutil.copyfile(journal, f"{plain}-wal")
        with closing(sqlite3.connect(plain)) as database:
            database.execute("PRAGMA wal_checkpoint")
    return plain


def _unpack(path: Path, plain: Path) -> None:
    bar = progress_bar("unpacking", path.stat().st_size)
    with bar, path.open("rb") as packed, plain.open("wb") as unpacked:
        for part in zstandard.ZstdDecompressor().read_to_iter(packed, write_size=MEBIBYTE):
            unpacked.write(part)
            bar.update(packed.tell() - bar.n)
