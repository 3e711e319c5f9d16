"""Checkpoints: named arrays and one JSON document in an .npz file. No pickle is involved."""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from alight.errors import AlightError
from alight.files import write_whole
from alight.geometry import Array

FORMAT = 1


def save_checkpoint(path: Path, document: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    content = io.BytesIO()
    named: dict[str, Any] = {"document": json.dumps({"format": FORMAT, **document}), **arrays}
    np.savez(content, **named)
    write_whole(path, content.getvalue())


def load_checkpoint(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        document = json.loads(str(arrays.pop("document")))
        newer = document["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise AlightError(f"checkpoint {path} is missing or damaged. Start afresh") from error
    if newer:
        raise AlightError(f"checkpoint {path} is from a later alight. Upgrade alight")
    return document, arrays


def torch_state(parts: Mapping[str, nn.Module | torch.optim.Optimizer]) -> dict[str, Array]:
    """The weights of modules and the moments of optimisers, by name."""
    tensors: dict[str, torch.Tensor] = {}
    for name, part in parts.items():
        if isinstance(part, nn.Module):
            tensors |= {f"{name}/{key}": value for key, value in part.state_dict().items()}
        else:
            for index, moments in part.state_dict()["state"].items():
                tensors |= {f"{name}/{index}/{key}": value for key, value in moments.items()}
    return {key: value.cpu().numpy() for key, value in tensors.items()}


def restore_torch_state(
    parts: Mapping[str, nn.Module | torch.optim.Optimizer], arrays: Mapping[str, Array]
) -> None:
    for name, part in parts.items():
        own = {
            key.removeprefix(f"{name}/"): torch.from_numpy(value)
            for key, value in arrays.items()
            if key.startswith(f"{name}/")
        }
        if isinstance(part, nn.Module):
            part.load_state_dict(own)
        else:
            moments: dict[int, dict[str, torch.Tensor]] = {}
            for key, value in own.items():
                index, moment = key.split("/")
                moments.setdefault(int(index), {})[moment] = value
            part.load_state_dict(part.state_dict() | {"state": moments})
