"""What a command may replace, and writing the files that it was asked for.

A file that can be made again in moments (an export, a report, a film) ends in a seal: a comment
with the digest of all before it. While that holds, the file is alight's own and unedited, wherever
it has been moved. Anything else is replaced only by `--force`.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from alight.errors import NO_ROOM, AlightError
from alight.util.files import MEBIBYTE, write_together

_LARGEST_SEALED = 1024 * MEBIBYTE
_COMMENTS = {
    **dict.fromkeys((".urdf", ".sdf", ".world", ".html", ".htm"), "<!-- {} -->\n"),
    **dict.fromkeys((".c", ".h"), "// {}\n"),
}


def sealed(path: Path, content: bytes) -> bytes:
    """`content` with a seal that the readers of `path`'s format pass over."""
    return content + _seal(path, content)


def check_outputs(paths: Iterable[Path], force: bool, option: str = "--out") -> None:
    """Call it with all of a command's files before the work: it refuses if one would be lost, or
    could not be written. `option` is the one that named them."""
    for path in paths:
        with _explained(path, option):
            if path.exists() and not path.is_file():
                raise AlightError(f"{path} exists, and is no file. Give another {option}")
            if os.path.lexists(path) and not (force or is_sealed(path)):
                raise AlightError(
                    f"{path} already exists, and may be your work or another project's. Give "
                    f"another {option}, or add --force to replace it"
                )
        check_room(path, 1, option)


def check_room(path: Path, size: int, option: str = "--out") -> None:
    """Refuses unless `size` bytes could be written at `path`. It tries, since a disk's free space
    tells nothing of quotas."""
    with _explained(path, option):
        folder = next(each for each in path.absolute().parents if each.exists())
        if not folder.is_dir():
            raise AlightError(
                f"cannot make folder {path.parent}: {folder} is a file. Give another {option}"
            )
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(size))


def write_outputs(files: Mapping[Path, bytes], option: str = "--out") -> None:
    """All of them or none, in folders that it makes. `check_outputs` has allowed it."""
    for path in files:
        with _explained(path, option):
            path.parent.mkdir(parents=True, exist_ok=True)
    try:
        write_together(files)
    except OSError as error:
        raise _unwritten(error.filename, error, option) from error


def _seal(path: Path, content: bytes) -> bytes:
    digest, suffix = hashlib.sha256(content).hexdigest()[:16], path.suffix.lower()
    words = f"Written by alight, which replaces it only while it is unedited: {digest}"
    if suffix == ".mp4":
        return (8 + len(words)).to_bytes(4, "big") + b"free" + words.encode()
    # Binary USD is read by a table of offsets, so what follows it is never looked at.
    return b"\n" + _COMMENTS.get(suffix, "# {}\n").format(words).encode()


def is_sealed(path: Path) -> bool:
    """A link is the user's, whatever it leads to."""
    if path.is_symlink() or path.stat().st_size > _LARGEST_SEALED:
        return False
    content = path.read_bytes()
    return content == sealed(path, content[: -len(_seal(path, b""))])


@contextmanager
def _explained(path: Path, option: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unwritten(path, error, option) from error


def _unwritten(path: Path, error: OSError, option: str) -> AlightError:
    is_full = error.errno in NO_ROOM
    way_out = "Make room on that disk, or give" if is_full else "Give"
    place = "" if is_full else ", in a writable folder"
    return AlightError(f"cannot write {path}: {error.strerror}. {way_out} another {option}{place}")
