"""Why an imported policy gets nowhere: each likely mistake is undone in turn, and scored."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from alight.core.family import family_of
from alight.core.training import Suspect
from alight.errors import AlightError
from alight.evaluation.episodes import Episodes
from alight.geometry import Array
from alight.robots.loading import AnyRobot
from alight.tasks.config import TaskConfig
from alight.tasks.config_text import one_line
from alight.util.progress import tracked
from alight_policies.importing.model import ImportedModel
from alight_policies.importing.suspects import GIVE_NORMALISER, common_suspects
from alight_policies.importing.trials import Score, Scorer, in_pilot, in_training

_FINALISTS, _CLEAR_GAIN = 3, 0.2
_SATURATED, _FAR_BEYOND, _DEAF = 0.9, 3.0, 0.02
_PROBED_STEPS = 1000


class Finding(NamedTuple):
    suspect: Suspect
    before: float
    after: float
    """Shares of success, in episodes that had no part in choosing the suspect."""


def diagnose(given: ImportedModel, config: TaskConfig, episodes: Episodes) -> Finding | None:
    """Among many suspects, one wins by luck. So the winner has to prove itself afresh."""
    score: Scorer = partial(in_training, episodes.robot)
    try:
        before = score(given, 2)
    except AlightError:  # The task has no training environment, or none that fits it.
        before = (score := partial(in_pilot, episodes))(given, 2)
    if before.success > 1 - _CLEAR_GAIN:
        return None
    score = partial(_unless_it_fails, score)
    own = family_of(episodes.robot).training().suspects(given.task)
    suspects = (*own, *common_suspects(given, score, before.seen))
    field = list(_undone(suspects, given, config, episodes.robot))
    for round_, kept in enumerate((_FINALISTS, 1)):
        shares = [score(x, round_).success for _, x in tracked("trying other settings", field)]
        best = np.argsort(np.negative(shares), kind="stable")[:kept]
        field = [field[index] for index in best if shares[index] > before.success]
    for suspect, model in field:
        after = score(model, 2)
        if after.success - before.success >= _CLEAR_GAIN and after.interval[0] > before.interval[1]:
            return Finding(suspect, before.success, after.success)
    return None


def _unless_it_fails(score: Scorer, model: ImportedModel, round_: int) -> Score:
    """A wrong guess may feed a sound model what it cannot take, such as a range below zero."""
    try:
        return score(model, round_)
    except AlightError:
        return Score(0.0, 1, np.empty((0, 0)))


def _undone(
    suspects: Iterable[Suspect], given: ImportedModel, config: TaskConfig, robot: AnyRobot
) -> Iterator[tuple[Suspect, ImportedModel]]:
    for suspect in suspects:
        changes = dict(suspect.changes)
        settings = type(given.settings)(**dict(given.settings) | changes.pop("model", {}))
        with suppress(AlightError):  # As for a scan turned to where the lidar does not see.
            task = replace(config, settings={**config.settings, **changes}).task_on(robot)
            (model := ImportedModel(given.network, task, settings)).policy(robot).task_on(robot)
            yield suspect, model


def remedy(suspect: Suspect, given: ImportedModel, config: TaskConfig) -> str:
    """The lines to change. Of a list that keeps its terms, only those that differ."""
    if suspect.remedy:
        return suspect.remedy
    now, lines = given.task.settings.model_dump(mode="json"), []
    for key, value in suspect.changes.items():
        pairs = list(zip(value, now[key], strict=True)) if isinstance(value, list) else []
        is_listed = isinstance(config.settings.get(key), list)
        if is_listed and all(x["term"] == y["term"] for x, y in pairs):
            lines += [f"`- {_flow(x)}` under `{key}:`" for x, y in pairs if x != y]
        else:
            lines.append(f"`{key}: {_flow(value)}`")
    return f"In {config.path or 'a --config file'}, write {' and '.join(lines)}"


def symptom(given: ImportedModel, seen: Array) -> str:
    """What the network itself shows, where no change has helped."""
    if not len(actions := given.outputs_for(seen[:_PROBED_STEPS])):
        return "It never got to act. "
    if np.mean(np.abs(actions) >= 1) > _SATURATED and np.abs(actions).max() > _FAR_BEYOND:
        return (
            "Its actions lie far beyond their limits, as when a model has lost its normaliser. "
            f"{GIVE_NORMALISER}. "
        )
    if np.ptp(actions, axis=0).max() < _DEAF:
        return "Its action hardly depends on what it observes, as if it had not been trained. "
    return ""


def _flow(value: Any) -> str:
    """As YAML on one line, with five digits."""
    return one_line(json.loads(json.dumps(value), parse_float=lambda x: float(f"{float(x):.5g}")))
