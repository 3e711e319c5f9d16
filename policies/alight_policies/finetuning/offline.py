"""Learning from finished recordings and bags: a better policy, or a first one."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import nn

from alight.core.family import family_of
from alight.core.tools import Demonstration
from alight.errors import AlightError
from alight.geometry import Array
from alight.logs.bags import Bag
from alight.recording.inspection import files_of
from alight.recording.reader import RecordingReader
from alight.robots.loading import AnyRobot
from alight.tasks.task import Task, make_task
from alight.util.progress import tracked
from alight.util.thinning import Thinned
from alight_policies.export import first_policy
from alight_policies.finetuning.experience import Experience, Transition
from alight_policies.finetuning.settings import Recipe
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.networks import Normaliser, make_actor
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.policy import Policy

_FEWEST_STEPS, _MOST_STEPS = 100, 100_000
_HIDDEN, _ENCODING, _BATCH, _RATE = (128, 128), 24, 256, 2e-3
_INPUT_NOISE = 0.15  # Of each input's scale. Demonstrations are few, and a robot strays from them.


def finetune(
    base: Policy,
    recordings: Sequence[Path],
    recipe: Recipe,
    updates: int,
    seed: int,
    command: str,
    shown: Iterable[Demonstration] = (),
) -> Policy:
    """`updates` come after those of the critics alone. What was `shown` in bags has no rewards,
    and so is for a recipe without critics."""
    trainer = ResidualTrainer(base, recipe, seed, recordings)
    for observations, actions, is_shown in shown:
        states = np.hstack([observations, base.states_before(observations)])
        steps = zip(states[is_shown], actions[is_shown], strict=True)
        trainer.replay.add([Transition(x, action, 0.0, x, 0.0, True, 0.0) for x, action in steps])
    if not recipe.critics and not trainer.replay.human_steps:
        raise AlightError(f"recipe {recipe.name} needs corrections, and the recordings have none")
    for _ in tracked("learning", range(recipe.critic_only_updates + updates)):
        trainer.update()
    return trainer.export(base, command)


def shown_in(
    bags: Sequence[Bag], robot: AnyRobot, task: Task, given: Mapping[str, str]
) -> Iterator[Demonstration]:
    for bag in bags:
        steps = 0
        for each in family_of(robot).tools().demonstrations(bag, robot, task, given):
            steps += int(each.is_shown.sum())
            yield each
        if not steps:
            raise AlightError(
                f"nobody drove the robot anywhere in {bag.path}. Give another bag, or name the "
                "driver's commands with --use"
            )


def clone(
    recordings: Sequence[Path],
    updates: int,
    seed: int,
    command: str,
    pupil: tuple[AnyRobot, Task] | None = None,
    shown: Iterable[Demonstration] = (),
) -> Policy:
    """A policy that does what the operator did, in an even sample if that was for hours. Without
    a `pupil`, it is for the robot and the task of the first recording."""
    robot, task = pupil or recorded_task(recordings[0])
    observations, actions = _sample(recordings, task, shown)
    normaliser = Normaliser(task.inputs)
    seen, done = normaliser(torch.from_numpy(observations)), torch.from_numpy(actions)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        actor = make_actor(task.inputs, [*_HIDDEN, len(task.outputs)], _ENCODING, attends=True)
        optimiser = torch.optim.AdamW(actor.parameters(), _RATE, weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, updates)
        for _ in tracked("cloning", range(updates)):
            rows = torch.randint(len(seen), (_BATCH,))
            blurred = seen[rows] + _INPUT_NOISE * torch.randn(_BATCH, seen.shape[1])
            optimiser.zero_grad()
            nn.functional.smooth_l1_loss(actor(blurred), done[rows], beta=0.3).backward()
            optimiser.step()
            schedule.step()
    extremes = np.array([observations.min(axis=0), observations.max(axis=0)])
    stage = Stage(method="cloning", steps=len(actions), command=command)
    return first_policy(actor, task, robot, observations, extremes, stage)


def _sample(
    recordings: Sequence[Path], task: Task, shown: Iterable[Demonstration]
) -> tuple[Array, Array]:
    """Of the operator's observations and actions."""
    batches = (x for folder in recordings for x in Experience(folder, Recipe(), task).read_all())
    recorded = ((x.observation, x.action) for x in chain.from_iterable(batches) if x.is_human)
    rebuilt = (zip(x.observations[x.is_shown], x.actions[x.is_shown], strict=True) for x in shown)
    sample: Thinned[tuple[Array, Array]] = Thinned(_MOST_STEPS)
    for observation, action in chain(recorded, chain.from_iterable(rebuilt)):
        if sample.wants_next():  # Copies, which let go of the whole message.
            sample.add((observation.copy(), action.copy()))
    if len(sample.items) < _FEWEST_STEPS:
        raise AlightError(
            f"the operator drove towards a goal for {len(sample.items)} steps, and cloning needs "
            f"{_FEWEST_STEPS} or more. Record more{', with a goal set' * bool(recordings)}"
        )
    observations, actions = (np.array(x, np.float32) for x in zip(*sample.items, strict=True))
    return observations, actions


def recorded_task(recording: Path) -> tuple[AnyRobot, Task]:
    files_of(recording)
    with closing(RecordingReader(recording)) as reader:
        if next(reader.steps(), None) is None:
            raise AlightError(f"{recording} holds no step of an alight pilot. Give another")
    robot = reader.robot()
    return robot, make_task(reader.about["task"], robot, json.loads(reader.about["task_settings"]))
