"""The one exception for wrong input, and how programs report it."""

import difflib
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

WRONG_INPUT_STATUS = 2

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
    "shapely": "usd",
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


def missing_extra(module: str) -> AlightError:
    return AlightError(
        f"this needs {module}, which is not installed: "
        f"run `pip install '.[{_EXTRA_OF_MODULE[module]}]'` in alight's folder"
    )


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
    except AlightError as error:
        print(f"alight: error: {error}", file=sys.stderr)
        raise SystemExit(WRONG_INPUT_STATUS) from None
