"""A policy as another simulator's user might bring it, written by hand so that nothing is trained:
raw ranges from left to right, the goal's place, and actions in another order and sense."""

import math

import torch
import yaml

from alight.robots import load_robot
from alight.tasks.config import read_config
from alight_policies.importing.importer import import_model

SECTORS = 12
SETTINGS = {
    "task": "nav",
    "control_rate": 5,
    "observation": [
        {"term": "ranges", "sectors": SECTORS, "from": math.pi / 2, "to": -math.pi / 2}
        | {"clip": [0, 3], "scale": -1, "offset": 3, "history": 2},
        "goal_distance",
        "goal_bearing",
    ],
    "action": [{"term": "turn", "low": 1, "high": -1}, {"term": "forward", "low": 0, "high": 0.22}],
}


class Steering(torch.nn.Module):
    """Towards the goal, and away from what is near, though not far enough. Its home took
    0.3 m for near enough, and there it stands."""

    def forward(self, seen):
        nearness = (0.35 - (3 - seen[:, SECTORS : 2 * SECTORS])).relu()
        leftwards = seen[:, -1:] + nearness @ torch.linspace(-1, 1, SECTORS).sign()[:, None]
        return torch.cat([-leftwards, 2 * seen[:, -1:].cos() * (seen[:, -2:-1] > 0.3) - 1], 1)


class Smoothed(Steering):
    """With a state, and for a batch of one alone."""

    def forward(self, seen, h):
        action = 0.2 * h + 0.8 * super().forward(seen.reshape(1, 2 * SECTORS + 2))
        return action, action.clamp(-1, 1)


def write_model(folder, is_recurrent=False, **changes):
    """Returns the ONNX file and the settings file."""
    model, settings = folder / "model.onnx", folder / "settings.yaml"
    example = torch.zeros(1, 2 * SECTORS + 2), *[torch.zeros(1, 2)] * is_recurrent
    names = {"input_names": ["obs", "h"], "output_names": ["action", "next_h"]}
    names = {key: each[: len(example)] for key, each in names.items()}
    torch.onnx.export(
        (Smoothed if is_recurrent else Steering)(), example, model, dynamo=False, **names
    )
    settings.write_text(yaml.safe_dump(SETTINGS | changes))
    return model, settings


def imported(folder, is_recurrent=False, **changes):
    model, settings = write_model(folder, is_recurrent, **changes)
    return import_model(model, read_config(settings), load_robot("turtlebot3"), count=0)[0]
