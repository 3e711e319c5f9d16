"""Why an imported policy gets nowhere: each likely mistake is undone in turn, and scored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from alight.core.family import family_of
from alight.core.training import Suspect
from alight.errors import AlightError
from alight.evaluation.figures import paired_interval
from alight.tasks.config import TaskConfig
from alight.util.progress import progress_bar
from alight_policies.importing.model import ImportedModel
from alight_policies.importing.scoring import Trial
from alight_policies.importing.suspects import GIVE_NORMALISER, common_suspects

_HEATS = ((2, 5), (4, 3), (6, 1))
"""On so many of the episodes that it failed in, so many of the best suspects go on."""
_LEAST_PROOF, _MOST_PROOF = 8, 30  # Further episodes, in which the best must do clearly better.
_CLEAR_GAIN, _SURE_GAIN = 0.25, 0.1
_SATURATED, _DEAF = 0.9, 0.02
_PROBED_STEPS = 1000


class Finding(NamedTuple):
    suspect: Suspect
    before: float
    after: float
    """Shares of success in the same episodes, which had no part in choosing the suspect."""


def diagnose(given: Trial, config: TaskConfig) -> Finding | None:
    """Failures tell the suspects apart soonest. But among many, one wins by luck, so the winner
    has to prove itself elsewhere."""
    failed = [index for index, each in given.drives.items() if each.success < 1]
    field = list(_trials(given, config))
    most = 2 * len(field) + sum(2 * kept for _, kept in _HEATS[:-1]) + _LEAST_PROOF
    with progress_bar("looking for the cause", most) as bar:

        def drive(trial: Trial, index: int) -> float:
            bar.update(index not in trial.drives and bar.n < most)
            return trial.drive(index).success

        for length, kept in _HEATS:
            heat = failed[:length]
            floor, gains = _merit(given, heat, drive), [_merit(x, heat, drive) for _, x in field]
            best = np.argsort(gains)[::-1][:kept]
            field = [field[index] for index in best if gains[index] > floor]
        if not field or field[0][1].success <= fmean(given.drive(x).success for x in heat):
            return None
        return _proved(*field[0], given, (x for x in count() if x not in heat), drive)


def _trials(given: Trial, config: TaskConfig) -> Iterator[tuple[Suspect, Trial]]:
    model, robot = given.model, given.episodes.robot
    own = family_of(robot).training().suspects(model.task)
    for suspect in (*own, *common_suspects(model, given.seen)):
        changes = dict(suspect.changes)
        settings = type(model.settings)(**dict(model.settings) | changes.pop("model", {}))
        with suppress(AlightError):  # As for a scan turned to where the lidar does not see.
            task = replace(config, settings={**config.settings, **changes}).task_on(robot)
            yield suspect, Trial(ImportedModel(model.network, task, settings), given.episodes)


def _merit(trial: Trial, heat: Sequence[int], drive: Callable[[Trial, int], float]) -> float:
    return fmean(drive(trial, index) + trial.drives[index].headway for index in heat)


def _proved(
    suspect: Suspect,
    changed: Trial,
    given: Trial,
    indices: Iterator[int],
    drive: Callable[[Trial, int], float],
) -> Finding | None:
    pairs = []
    for index in islice(indices, _MOST_PROOF):
        drive(changed, index)
        pairs.append([np.equal(x.drive(index).outcomes, "success") for x in (given, changed)])
        before, after = np.swapaxes(pairs, 0, 1)
        (least, most), gain = paired_interval(before, after), after.mean() - before.mean()
        if len(pairs) >= _LEAST_PROOF and least > _SURE_GAIN and gain >= _CLEAR_GAIN:
            return Finding(suspect, float(before.mean()), float(after.mean()))
        if len(pairs) >= _LEAST_PROOF and most < _CLEAR_GAIN + _SURE_GAIN:
            break
    return None


def remedy(suspect: Suspect, given: Trial, config: TaskConfig) -> str:
    """The lines to change. Of a list that keeps its terms, only those that differ."""
    if suspect.remedy:
        return suspect.remedy
    now, lines = given.model.task.settings.model_dump(mode="json"), []
    for key, value in suspect.changes.items():
        pairs = list(zip(value, now[key], strict=True)) if isinstance(value, list) else []
        if key in config.settings and pairs and all(x["term"] == y["term"] for x, y in pairs):
            lines += [f"`- {_flow(x)}` under `{key}:`" for x, y in pairs if x != y]
        else:
            lines.append(f"`{key}: {_flow(value)}`")
    return f"In {config.path or 'a --config file'}, write {' and '.join(lines)}"


def symptom(given: Trial) -> str:
    """What the network itself shows, of a policy that no change has helped."""
    actions = given.model.outputs_for(given.seen[:_PROBED_STEPS])
    if len(actions) and np.mean(np.abs(actions) >= 1) > _SATURATED and np.abs(actions).max() > 3:
        return (
            "Its actions lie far beyond their limits, as when a model has lost its normaliser. "
            f"{GIVE_NORMALISER}. Otherwise check"
        )
    if len(actions) and np.ptp(actions, axis=0).max() < _DEAF:
        return "Its action hardly depends on what it observes. Check that it was trained, and"
    return "Check"


def _flow(value: Any) -> str:
    """As YAML, on one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    return f"{value:.5g}" if isinstance(value, float) else "null" if value is None else str(value)
