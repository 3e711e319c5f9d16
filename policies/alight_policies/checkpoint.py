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


def save_checkpoint(path: Path, document: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    named: dict[str, Any] = {"document": json.dumps({"format": FORMAT, **document}), **arrays}
    np.savez(content := io.BytesIO(), **named)
    write_whole(path, content.getvalue())


def load_checkpoint(path: Path, content: bytes = b"") -> tuple[dict[str, Any], dict[str, Array]]:
    """`content` stands in for the file's, where that lies on another host."""
    try:
        with np.load(io.BytesIO(content or path.read_bytes()), allow_pickle=False) as file:
            arrays = dict(file)
        document = json.loads(str(arrays.pop("document")))
        newer = document["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise AlightError(f"checkpoint {path} is missing or damaged. Start afresh") from error
    if newer:
        raise AlightError(f"checkpoint {path} is from a later alight. Upgrade alight")
    return document, arrays
