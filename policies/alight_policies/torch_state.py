"""torch's modules and optimisers as a checkpoint's named arrays."""

from collections.abc import Mapping

import torch
from torch import nn

from alight.errors import AlightError
from alight.geometry import Array

Parts = Mapping[str, nn.Module | torch.optim.Optimizer]


def torch_state(parts: Parts) -> dict[str, Array]:
    """The weights of modules and the moments of optimisers, by name."""
    tensors: dict[str, torch.Tensor] = {}
    for name, part in parts.items():
        if isinstance(part, nn.Module):
            tensors |= {f"{name}/{key}": value for key, value in part.state_dict().items()}
        else:
            for index, moments in part.state_dict()["state"].items():
                tensors |= {f"{name}/{index}/{key}": value for key, value in moments.items()}
    return {key: value.cpu().numpy() for key, value in tensors.items()}


def restore_torch_state(parts: Parts, arrays: Mapping[str, Array], misfit: str) -> None:
    """`misfit` is the error's message, should a module have another shape than the arrays."""
    for name, part in parts.items():
        own = {
            key.removeprefix(f"{name}/"): torch.from_numpy(value)
            for key, value in arrays.items()
            if key.startswith(f"{name}/")
        }
        if isinstance(part, nn.Module):
            try:
                part.load_state_dict(own)
            except RuntimeError as error:
                raise AlightError(misfit) from error
        else:
            moments: dict[int, dict[str, torch.Tensor]] = {}
            for key, value in own.items():
                index, moment = key.split("/")
                moments.setdefault(int(index), {})[moment] = value
            part.load_state_dict(part.state_dict() | {"state": moments})
