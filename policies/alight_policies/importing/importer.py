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
from alight.geometry import Array
from alight.robots.loading import AnyRobot
from alight.tasks.config import TaskConfig
from alight.util.progress import tracked
from alight.util.settings import Settings, validate
from alight_policies.importing.diagnosis import diagnose, remedy, symptom
from alight_policies.importing.model import ImportedModel
from alight_policies.importing.network import Network
from alight_policies.importing.scoring import SEED, Drive, drives_of
from alight_policies.importing.settings import ModelSettings
from alight_policies.runtime.policy import Policy

_ROBOTS_SCORED, _ENOUGH_STEPS = 20, 2500
_NOWHERE = 0.5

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
    if misfits := task.misfits(robot):
        raise AlightError(
            f"{config.source} asks more than {robot.name} can do: {'; '.join(misfits)}. Choose "
            "another robot, or narrow `low` and `high` under `action:`"
        )
    settings = validate(_Part, {"model": config.model}, config.source).model
    model = ImportedModel(Network(path, sum(x.size for x in task.inputs)), task, settings)
    figures: dict[str, Any] = {"inputs": model.wiring.described, "outputs": model.wiring.outputs}
    seen, episodes = None, None if count == 0 else _episodes(model.policy(robot), count, world)
    if episodes is not None:
        drives = _drives(model, episodes, is_brief=count is None)
        seen = np.vstack([each.seen for each in drives])
        figures |= {"world": episodes.title} | shares_of(
            np.array([each.outcomes for each in drives])
        )
        figures["likely_cause"] = _explain(model, config, episodes, seen, figures)
    wiring = settings.model_dump(mode="json", exclude_defaults=True)
    parts = {"network": config.network, "ppo": config.ppo, "model": wiring}
    return model.policy(robot, command, seen, **parts), figures


def _drives(model: ImportedModel, episodes: Episodes, is_brief: bool) -> list[Drive]:
    drives: list[Drive] = []
    for each in tracked("scoring", drives_of(model, episodes), episodes.count):
        drives.append(each)
        steps = sum(len(x.seen) / len(x.outcomes) for x in drives)
        if is_brief and len(drives) >= episodes.count / 2 and steps > _ENOUGH_STEPS:
            break
    return drives


def _explain(
    model: ImportedModel, config: TaskConfig, episodes: Episodes, seen: Array, score: dict[str, Any]
) -> str | None:
    """Warns of a policy that gets nowhere, or that a change helps. Returns the likely cause."""
    success, (_, at_most) = score["success"], score["success_interval"]
    reaches = f"{model.network.named} reaches {success:.0%} of its goals"
    if success < 1 and (found := diagnose(model, config, episodes)):
        _log.warning(
            "%s. Likely cause: %s. Undoing that raised its success in further trials from %.0f%% "
            "to %.0f%%. %s, and import it again with --force",
            *(reaches, found.suspect.cause, 100 * found.before, 100 * found.after),
            remedy(found.suspect, model, config),
        )
        return found.suspect.cause
    if not success or at_most < _NOWHERE:
        _log.warning(
            "%s, and none of the usual changes helps. %sIt is fed %s: check that those are the "
            "terms that it was trained on, in their order and units, and likewise its actions",
            *(reaches, symptom(model, seen), ", ".join(x.name for x in model.task.inputs)),
        )
    return None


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
    return episodes
