"""From an ONNX file and its settings to a scored policy."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np

from alight.core.family import family_of
from alight.errors import AlightError
from alight.evaluation.episodes import Episodes
from alight.evaluation.figures import shares_of
from alight.robots.loading import AnyRobot
from alight.tasks.config import TaskConfig
from alight.util.progress import tracked
from alight.util.settings import Settings, validate
from alight_policies.importing.model import ImportedModel
from alight_policies.importing.network import Network
from alight_policies.importing.scoring import SEED, drive
from alight_policies.importing.settings import ModelSettings
from alight_policies.runtime.policy import Policy

_ROBOTS_SCORED = 20

_log = logging.getLogger(__name__)


class _Part(Settings):
    """So that a message gives a key's whole path."""

    model: ModelSettings


def import_model(
    path: Path,
    config: TaskConfig,
    robot: AnyRobot,
    command: str = "",
    count: int | None = None,
    world: str | None = None,
) -> tuple[Policy, dict[str, Any]]:
    """The policy, and figures of it: how it is wired, and its score in `count` episodes."""
    task = config.task_on(robot)
    settings = validate(_Part, {"model": config.model}, config.source).model
    model = ImportedModel(Network(path, sum(x.size for x in task.inputs)), task, settings)
    policy = model.policy(robot, command)
    figures = {"inputs": model.wiring.described, "output": ", ".join(model.wiring.outputs)}
    if count == 0 or (episodes := _episodes(policy, robot, count, world)) is None:
        return policy, figures
    drives = drive(episodes, policy, tracked("scoring", range(episodes.count)))
    policy = model.policy(robot, command, np.vstack([each.seen for each in drives]))
    return policy, figures | shares_of(np.array([each.outcomes for each in drives]))


def _episodes(
    policy: Policy, robot: AnyRobot, count: int | None, world: str | None
) -> Episodes | None:
    family = family_of(robot)
    try:
        kind = family.episodes()
    except AlightError:
        _log.warning("the policy is not scored: family %s has no episodes", family.name)
        return None
    if world is not None and not hasattr(kind, "world"):
        raise family.lacks("worlds for --world")
    options: dict[str, Any] = {} if world is None else {"world": world}
    episodes = kind(policy, robot, robot, seed=SEED, **options)
    episodes.count = count or math.ceil(_ROBOTS_SCORED / len(episodes.names))
    return episodes
