"""The one exception for wrong input, and how programs report it."""

import difflib
import errno
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec

WRONG_INPUT_STATUS = 2
USE_A_POINT = "write decimals with a point, as in 0.25"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_LEAST_LIKENESS = 0.75  # That of a word of four letters with two of them swapped.
_OF_A_WRONG_PATH = (errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG, errno.EROFS)
_NO_TEMPORARY_FOLDER = "No usable temporary directory"  # All that tempfile says of a full disk.
_EXTRA_OF_MODULE = {
    "numba": "sim",
    "pybullet": "sim",
    "torch": "train",
    "onnx": "train",
    "huggingface_hub": "train",
    "safetensors": "train",
    "tensorboard": "train",
    "threadpoolctl": "train",
    "jinja2": "report",
    "matplotlib": "report",
    "gymnasium": "gym",
    "pettingzoo": "gym",
    "rclpy": "ros",
    "cflib": "crazyflie",
    "pxr": "usd",
    "trimesh": "meshes",
    "newton": "newton",
    "warp": "newton",
}


class AlightError(Exception):
    """A wrong input. The message names the file or value, the cause and the way out."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest choice, and all of them."""
    known = sorted(choices)
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    guess = f"did you mean '{nearest[0]}'? " if nearest else ""
    return f"{guess}Choose from: {', '.join(known)}"


@lru_cache(maxsize=1024)
def mistyped(word: str, choices: tuple[str, ...]) -> str | None:
    """Where unknown words are passed over: the choice that this one was surely meant to be."""
    if word in choices:
        return None
    return next(iter(difflib.get_close_matches(word.lower(), choices, 1, _LEAST_LIKENESS)), None)


def missing_extra(module: str) -> AlightError:
    """It names this Python, since beside an installed ROS a bare `pip` is the system's."""
    return AlightError(
        f"this needs {module}, which is not installed: run "
        f"`{sys.executable} -m pip install '.[{_EXTRA_OF_MODULE[module]}]'` in alight's folder"
    )


def require(*modules: str) -> None:
    """Refuses if one of these extras' modules is missing, without importing any."""
    for module in modules:
        if find_spec(module) is None:
            raise missing_extra(module)


def lacks_room(error: BaseException) -> bool:
    return getattr(error, "errno", None) in NO_ROOM or _NO_TEMPORARY_FOLDER in str(error)


def _explanation(error: OSError) -> str | None:
    """For what the user can cure."""
    if _NO_TEMPORARY_FOLDER in str(error):
        return "cannot write a temporary file. Make room on the disk, or set TMPDIR to another"
    if error.errno in NO_ROOM:  # A write to a file that is already open fails without its name.
        what = error.filename or "the output, a temporary file or the cache of compiled kernels"
        return f"cannot write {what}: {error.strerror}. Make room on that disk"
    if error.errno in _OF_A_WRONG_PATH and error.filename is not None:
        return f"cannot use {error.filename}: {error.strerror}. Choose another path"
    return None


@contextmanager
def exit_on_wrong_input() -> Iterator[None]:
    """Wraps a program: warnings go to stderr, and a wrong input ends it with one message."""
    logging.basicConfig(format="%(levelname)s: %(message)s")
    try:
        try:
            yield
        except ModuleNotFoundError as error:
            if error.name not in _EXTRA_OF_MODULE:
                raise
            raise missing_extra(error.name) from error
        except MemoryError as error:
            cause = f"memory ran out. {error}".rstrip(" .")
            raise AlightError(f"{cause}. Give a smaller world or file") from error
        except OSError as error:  # Even asking whether such a path exists raises.
            if (message := _explanation(error)) is None:
                raise
            raise AlightError(message) from error
    except AlightError as error:
        print(f"alight: error: {error}", file=sys.stderr)
        raise SystemExit(WRONG_INPUT_STATUS) from None
