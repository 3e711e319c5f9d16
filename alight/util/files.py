"""Reading users' files, and writing ours so that a crash never leaves half of one."""

import fcntl
import logging
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from alight.errors import NO_ROOM, AlightError
from alight.util.settings import lower_keys
from alight.util.yaml_text import parse_yaml

MEBIBYTE = 1 << 20
_LFS_POINTER = b"version https://git-lfs"


def read_bytes(path: Path, what: str, limit: int) -> bytes:
    """The content of a file of at most `limit` bytes; `what` names its kind in errors."""
    try:
        with path.open("rb") as file:
            is_large = os.fstat(file.fileno()).st_size > limit  # A pipe has no size.
            content = b"" if is_large else file.read(limit + 1)
    except OSError as error:
        raise AlightError(f"cannot read {what} {path}: {error.strerror}. Check the path") from error
    if is_large or len(content) > limit:
        raise AlightError(
            f"{what} {path} is over the limit of {limit // MEBIBYTE} MiB. Give a smaller one"
        )
    if content.startswith(_LFS_POINTER):
        raise AlightError(f"{what} {path} only points to a file in Git LFS. Run `git lfs pull`")
    return content


def read_text(path: Path, what: str, limit: int) -> str:
    """Text in UTF-8, in UTF-16 with a byte-order mark, or else in Windows' Western encoding."""
    from bs4 import UnicodeDammit  # Few of those who import this module read text.

    logging.getLogger("bs4.dammit").disabled = True  # It warns of an empty file.
    content = read_bytes(path, what, limit)
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text[:1024].rstrip("\0"):  # A power cut can leave a file's end full of zeros.
        raise AlightError(f"{what} {path} is not text. Check the path, or save it as UTF-8")
    return text


def read_yaml(path: Path, what: str) -> dict[str, Any]:
    """A YAML file that holds one mapping. Its outermost keys come in lower case."""
    document = parse_yaml(read_text(path, what, MEBIBYTE), f"{what} {path}")
    if not isinstance(document, dict):
        is_empty = "is empty, and " * (document is None)
        raise AlightError(f"{what} {path} {is_empty}must hold lines of the form `key: value`")
    return dict(lower_keys(document))


def check_format(values: dict[str, Any], newest: int, source: str) -> dict[str, Any]:
    """The values with `format` as a number, unless they are from a later alight."""
    if not (given := str(values.get("format"))).isdecimal() or len(given) > 9:
        return values
    if (version := int(given)) > newest:
        raise AlightError(
            f"{source} has format {version}, and this alight reads up to {newest}: upgrade alight"
        )
    return values | {"format": version}


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        way_out = "Make room on that disk" if error.errno in NO_ROOM else "Choose another"
        raise AlightError(f"cannot make folder {path}: {error.strerror}. {way_out}") from error
    if not os.access(path, os.W_OK):
        raise AlightError(f"cannot write in folder {path}. Choose another")
    return path


def lock_folder(folder: Path, if_taken: str, across_hosts: bool = False) -> int:
    """A descriptor that keeps other writers out until it is closed, or its process dies. NFS
    shares only the locks of files, so `across_hosts` leaves one in the folder."""
    if across_hosts:
        descriptor = os.open(folder / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
    else:
        descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise AlightError(f"{folder} {if_taken}. Stop that, or use another") from None
    return descriptor


def new_run_folder(kind: str) -> Path:
    """A name below runs/ that is not in use. The folder is not made."""
    name = f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (f"{name}-{number}" if number else name for number in count())
    return next(path for each in names if not (path := Path("runs", each)).exists())


def partial_name(path: Path) -> Path:
    """Where a file is written before it is renamed to `path`."""
    return path.with_name(f".{path.name}.partial")


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    write_together({path: content})


def write_together(files: Mapping[Path, bytes]) -> None:
    """Each is whole before any is renamed, so a full disk leaves the old set as it was. An
    OSError names the file that was meant."""
    try:
        for path, content in files.items():
            with partial_name(path).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path in files:
            partial_name(path).replace(path)
    except OSError as error:
        for each in files:  # On a full disk, the parts would keep what room there is.
            with suppress(OSError):
                partial_name(each).unlink()
        raise OSError(error.errno, error.strerror, str(path)) from error
