"""From an ONNX file and its settings to a scored policy."""

import logging
import math
from functools import cache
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
from alight_policies.importing.diagnosis import diagnose, remedy, symptom
from alight_policies.importing.model import ImportedModel
from alight_policies.importing.network import Network
from alight_policies.importing.scoring import SEED, Trial
from alight_policies.importing.settings import ModelSettings
from alight_policies.runtime.policy import Policy

_ROBOTS_SCORED = 20
_SOUND, _NOWHERE = 0.75, 0.4
"""Shares of success: below the first it looks for a cause, and below the second it warns anyway."""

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
    figures = {"inputs": model.wiring.described, "output": ", ".join(model.wiring.outputs)}
    seen, episodes = None, None if count == 0 else _episodes(model.policy(robot), count, world)
    if episodes is not None:
        trial = Trial(model, episodes)
        figures |= _score(trial, is_brief=count is None)
        seen = trial.seen
        figures["likely_cause"] = _explain(trial, config) if trial.success < _SOUND else None
    return model.policy(robot, command, seen, network=config.network, ppo=config.ppo), figures


def _score(trial: Trial, is_brief: bool) -> dict[str, Any]:
    count = trial.episodes.count
    for index in tracked("scoring", range(count)):
        trial.drive(index)
        if is_brief and index + 1 >= count / 2 and not trial.success:
            break
    return shares_of(np.array([each.outcomes for each in trial.drives.values()]))


def _explain(trial: Trial, config: TaskConfig) -> str | None:
    """Warns of a policy that gets nowhere, or that a change helps. Returns the likely cause."""
    success, named = trial.success, trial.model.network.named
    reaches = f"{named} reaches {success:.0%} of its goals"
    if found := diagnose(trial, config):
        _log.warning(
            "%s. Likely cause: %s. With that undone, success rose from %.0f%% to %.0f%% in further "
            "episodes. %s, and import it again with --force",
            *(reaches, found.suspect.cause, 100 * found.before, 100 * found.after),
            remedy(found.suspect, trial, config),
        )
    elif success < _NOWHERE:
        _log.warning(
            "%s, and none of the usual changes helps. %s that the settings list the terms and the "
            "actions that it was trained with, in their order and units. It is fed %s",
            *(reaches, symptom(trial), ", ".join(x.name for x in trial.model.task.inputs)),
        )
    return found.suspect.cause if found else None


def _episodes(policy: Policy, count: int | None, world: str | None) -> Episodes | None:
    family = family_of(robot := policy.metadata.robot)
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
    return episodes.varied(draw=cache(episodes.draw))  # Each suspect meets the same ones.
