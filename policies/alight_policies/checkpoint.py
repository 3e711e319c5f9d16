"""Checkpoints: named arrays and one JSON document in an .npz file. No pickle is involved."""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.util.files import write_whole

FORMAT = 1


def packed(document: Mapping[str, Any], arrays: Mapping[str, Array]) -> bytes:
    content = io.BytesIO()
    named: dict[str, Any] = {"document": json.dumps({"format": FORMAT, **document}), **arrays}
    np.savez(content, **named)
    return content.getvalue()


def unpacked(content: bytes, path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """`path` names it in messages."""
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            arrays = dict(file)
        document = json.loads(str(arrays.pop("document")))
        newer = document["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise _damaged(path) from error
    if newer:
        raise AlightError(f"checkpoint {path} is from a later alight. Upgrade alight")
    return document, arrays


def save_checkpoint(path: Path, document: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    write_whole(path, packed(document, arrays))


def load_checkpoint(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    try:
        return unpacked(path.read_bytes(), path)
    except OSError as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> AlightError:
    return AlightError(f"checkpoint {path} is missing or damaged. Start afresh")
