"""From a command's options and a settings file to a TrainingRun. Importing this needs no torch."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from alight.core.family import family_of
from alight.core.training import Training
from alight.errors import AlightError
from alight.robots.loading import AnyRobot
from alight.tasks.config import NO_CONFIG, TaskConfig, spelt_out
from alight.tasks.learning import NetworkSettings, PpoSettings
from alight.tasks.task import Task, make_task
from alight.util.paths import user_path
from alight.util.settings import validate
from alight_policies.runtime.policy import Policy
from alight_policies.training.limits import check_rollout
from alight_policies.training.settings import IMITATION_ROLLOUTS, TrainingRun

_MOST_IMITATION_ROLLOUTS = 1024
_PARTS_OF_A_FILE = {"task_settings": "settings", "network": "network", "ppo": "ppo"}

_log = logging.getLogger(__name__)


def plan_run(
    task: str,
    robot: AnyRobot,
    typed: Mapping[str, Any],
    parent: Policy | None,
    config: TaskConfig = NO_CONFIG,
    **values: Any,
) -> TrainingRun:
    """With the family's defaults. `typed` are its own options, and `values` keys of the run."""
    training = family_of(robot).training()
    config = config.for_task(task)
    for name, part, *_ in training.options:
        if name in typed and part in _PARTS_OF_A_FILE:
            config = config.with_option(_PARTS_OF_A_FILE[part], name, typed[name])
    made = config.task_on(robot, parent.metadata.task_settings or None if parent else None)
    if parent:
        _check_continues(parent, made, robot, typed, config)
    elif config.path and (misfits := made.misfits(robot)):
        raise AlightError(
            f"{config.source} asks for a policy that would not fit {robot.name}: "
            f"{'; '.join(misfits)}. Correct the file, or give its robot with --robot"
        )
    chosen = _chosen(training, made, typed, parent, config)
    for name in (x for x in typed.keys() & config.settings if typed[x] != chosen[x]):
        raise AlightError(f"{config.source} has another `{name}`. Leave --{name} out")
    usual = _usual_run(task, robot, parent, chosen, values)
    run = _changed(usual, made, config)
    check_rollout(run, made, config.source)
    if parent and parent.metadata.network.get("module") and not run.network.module:
        _log.warning(
            "policy %s has an actor of its own, and a policy never makes alight import code, so a "
            "perceptron learns from it. To keep that actor, name it under `network` in --config",
            parent.source,
        )
    is_named = config.path is not None and run != usual
    return run.model_copy(update={"config": Path(config.path or "").name}) if is_named else run


def plan_retraining(start: Policy, task: Task) -> TrainingRun:
    """As with --from, and with the family's settings for a short run on one core."""
    training, known = start.training, start.metadata
    chosen = _chosen(training, task, {}, start, NO_CONFIG)
    run = _usual_run(known.task, known.robot, start, chosen, {})
    ppo = validate(PpoSettings, {**dict(run.ppo), **training.retraining_ppo}, "retraining")
    return run.model_copy(update={"ppo": ppo})


def _chosen(
    training: Training,
    task: Task,
    typed: Mapping[str, Any],
    parent: Policy | None,
    config: TaskConfig,
) -> dict[str, Any]:
    """The value of each of the family's options."""
    known = {"task_settings": task.settings.model_dump(), "ppo": config.ppo}
    known["network"] = {**(parent.metadata.network if parent else {}), **config.network}
    return {
        name: known.get(part, typed).get(name, default)
        for name, part, default, *_ in training.options
    } | dict(training.options_of(task))


def check_resumes(run: TrainingRun, config: TaskConfig, named: str) -> None:
    """Refuses a file that gives any key another value than the run has."""
    kept = make_task(run.task, run.robot, run.task_settings)
    changed = _differences(config.task_on(run.robot, run.task_settings), kept)
    for part in ("network", "ppo"):
        values, given = dict(getattr(run, part)), getattr(config, part)
        changed += [f"{part}.{key}" for key in given if given[key] != values[key]]
    if changed:
        raise AlightError(
            f"{config.source} and {named} differ in {', '.join(changed)}. Leave --config out to "
            "carry on, or start a new run --from its policy"
        )


def _differences(task: Task, other: Task) -> list[str]:
    """The keys of a settings file in which the two differ."""
    one, another = spelt_out(task), spelt_out(other)
    return [key for key in one | another if one.get(key) != another.get(key)]


def _check_continues(
    parent: Policy, task: Task, robot: AnyRobot, typed: Mapping[str, Any], config: TaskConfig
) -> None:
    """The parent acts on the new task's observations, so only the rewards may differ."""
    inherited = make_task(task.name, robot, parent.metadata.task_settings or None)
    changed = [key for key in _differences(task, inherited) if key != "reward"]
    for key in typed.keys() & changed:
        raise AlightError(f"the policy of --from has another --{key}. Leave it out")
    if changed:
        raise AlightError(
            f"{config.source} and policy {parent.source} differ in {', '.join(changed)}. With "
            "--from, a file may change only reward, network and ppo: remove the rest, or --from"
        )


def _usual_run(
    task: str,
    robot: AnyRobot,
    parent: Policy | None,
    chosen: Mapping[str, Any],
    values: Mapping[str, Any],
) -> TrainingRun:
    """What the options alone ask for."""
    training = family_of(robot).training()
    parts: dict[str, Any] = {"run": dict(values), "task_settings": {}, "environment": {}}
    parts |= {"network": dict(training.network(chosen)), "ppo": dict(training.ppo(chosen))}
    if parent:
        kept = parent.metadata.network.items()
        parts["network"] |= {key: x for key, x in kept if key not in ("module", "options")}
    for name, part, *_ in training.options:
        parts[part][name] = chosen[name]
    own = parts.pop("run")
    if parent:  # Gentler, so that what the policy knows is not lost first.
        ppo = validate(PpoSettings, parts["ppo"], "alight train")
        noise, rate = (ppo.init_noise_std + ppo.final_noise_std) / 2, ppo.learning_rate / 2
        parts["ppo"] |= {"init_noise_std": noise, "learning_rate": rate}
        parts["task_settings"] = parent.metadata.task_settings or parts["task_settings"]
        own["parent"] = parent.source
    for key in ("world", "parent"):  # A run may be resumed from another folder.
        if Path(own.get(key) or "").suffix:
            own[key] = str(user_path(own[key]).absolute())
    if own.get("minutes") is None and own.get("steps") is None:
        own["minutes"] = training.minutes
    parts |= {"task": task, "robot": robot, "task_settings": parts["task_settings"] or None}
    return validate(TrainingRun, own | parts, "alight train")


def _changed(usual: TrainingRun, task: Task, config: TaskConfig) -> TrainingRun:
    """A file that spells out the defaults leaves the very same run."""
    source = config.source
    network = validate(NetworkSettings, {**dict(usual.network), **config.network}, source)
    ppo = validate(PpoSettings, {**dict(usual.ppo), **config.ppo}, source)
    for key in config.network.keys() - network.used(task.inputs).keys():
        if config.network[key] not in (None, {}):
            cause = "beside a module" if network.module else f"on task {task.name}'s perceptron"
            raise AlightError(f"{source}: 'network.{key}' has no effect {cause}. Remove it")
    changes: dict[str, Any] = {"network": network, "ppo": ppo}
    if _differences(task, make_task(usual.task, usual.robot, usual.task_settings)):
        changes["task_settings"] = task.settings.model_dump(mode="json")
    if usual.parent and ppo.rollout < usual.ppo.rollout:  # It needs as many steps in all.
        rollouts = math.ceil(IMITATION_ROLLOUTS * usual.ppo.rollout / ppo.rollout)
        changes["imitation_rollouts"] = min(rollouts, _MOST_IMITATION_ROLLOUTS)
    return usual.model_copy(update=changes)
