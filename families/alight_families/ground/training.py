"""How the nav task is trained and fine-tuned, and how a ground robot's file is drafted."""

import logging
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from alight.core import registry
from alight.core.training import Calibrator, Option, Surveyor, Suspect, Training
from alight.errors import AlightError
from alight.robots.ground import Robot
from alight.robots.loading import of_family
from alight.tasks.task import Task
from alight.util.outputs import write_outputs
from alight.worlds.world import World
from alight_policies.runtime.metadata import Metadata
from alight_policies.runtime.policy import Policy
from alight_policies.training.settings import TrainingRun

_ISAAC_LAB = "isaac-lab"
# There a sample costs far more than a pass over an old one, so updates come early and often.
_ISAAC_LAB_PPO = {"n_envs": 256, "n_steps": 8, "n_epochs": 4, "num_mini_batches": 8}
_WORLD = "a USD stage, a ROS map, a Gazebo world or a generated kind, in place of every kind"
_SIMULATOR = f"{_ISAAC_LAB} needs Isaac Lab 3 in this Python"
_RETRAINING_WORLDS, _PATCHES_OF_THE_PLACE = 96, 24

_log = logging.getLogger(__name__)


def _fast_environment(task: str, named: Callable[..., Any]) -> Callable[..., Any]:
    """An environment of the user's own sees to the task's `observe` by itself."""
    from alight.tasks.nav.task import NavTask
    from alight_sim.nav.environment import NavEnvironment
    from alight_sim.nav.interpreted import InterpretedEnvironment

    observe = getattr(registry.load("task", task), "observe", NavTask.observe)
    return (
        InterpretedEnvironment
        if named is NavEnvironment and observe is not NavTask.observe
        else named
    )


class GroundTraining(Training):
    recipe: Mapping[str, Any] = {"routeless_anchor_weight": 2.0}
    retraining_ppo: Mapping[str, Any] = {"n_envs": 512, "num_mini_batches": 8}
    options = (
        Option("world", "run", None, _WORLD),
        Option("simulator", "run", "fast", _SIMULATOR, ("fast", _ISAAC_LAB)),
    )

    def ppo(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        return _ISAAC_LAB_PPO if options["simulator"] == _ISAAC_LAB else {}

    def environment(self, run: TrainingRun, device: str) -> Callable[..., Any]:
        if run.simulator != _ISAAC_LAB:
            return _fast_environment(run.task, super().environment(run, device))
        from alight_sim.isaac_lab.installation import check_isaac_lab

        if run.task != "nav":  # Its environment there would be nav's, with nav's rewards.
            raise AlightError(f"--simulator {_ISAAC_LAB} is for the nav task. Leave it out")
        check_isaac_lab()
        return partial(registry.load("environment", "nav-isaac-lab"), device=device)

    def environment_options(self, run: TrainingRun, robots: int, seed: int) -> Mapping[str, Any]:
        if run.world is None:
            return run.environment
        from alight.worlds.patches import worlds_to_train_in

        robot, count = of_family(run.robot, Robot), min(max(robots // 4, 8), 512)
        return run.environment | {"worlds": worlds_to_train_in(run.world, robot, count, seed)}

    def retraining_options(
        self, run: TrainingRun, task: Task, seed: int, place: World | None
    ) -> Mapping[str, Any]:
        from alight.worlds.patches import patches_of
        from alight_sim.nav.curriculum import training_worlds

        robot, rng = of_family(run.robot, Robot), np.random.default_rng(seed)
        worlds = list(training_worlds(robot, _RETRAINING_WORLDS, rng))
        if place is not None:
            worlds += patches_of(place, robot, _PATCHES_OF_THE_PLACE, rng)
        return {"worlds": worlds, "safety_filter": True}

    def surveyor(self, robot: Robot) -> Surveyor:
        from alight_families.ground.surveyor import GroundSurveyor

        return GroundSurveyor(robot)

    def robot_importers(self) -> Mapping[str, Callable[[Path, Path, dict[str, str]], Any]]:
        from alight.ground.importing.files import SUFFIXES, draft_from

        def write(source: Path, out: Path, arguments: dict[str, str]) -> dict[str, Any]:
            draft = draft_from(source, out.parent, arguments)
            write_outputs({out: draft.text().encode()})
            for note in draft.notes:
                _log.warning("%s: %s", source.name, note)
            guessed = [key for key, entry in draft.entries.items() if not entry.is_read]
            return {"robot_file": str(out), **draft.values(), "guessed": guessed}

        return dict.fromkeys(SUFFIXES, write)

    def suspects(self, task: Task) -> Iterable[Suspect]:
        from alight.tasks.nav.suspects import nav_suspects
        from alight.tasks.nav.task import NavTask

        return nav_suspects(task) if isinstance(task, NavTask) else ()

    def calibrator(self, base: Policy) -> Calibrator | None:
        from alight.tasks.nav.task import NavTask
        from alight_families.ground.calibrator import LidarYawCalibrator

        task, found = base.task_on(base.metadata.robot), base.metadata.lidar_turn
        return LidarYawCalibrator(task, found) if isinstance(task, NavTask) else None

    def calibrated_robots(self, metadata: Metadata) -> list[Robot]:
        """As trained, with its lidar as stated in fine-tuning, and with its lidar as found."""
        robot, found = of_family(metadata.robot, Robot), metadata.lidar_turn
        yaws = (found.stated_yaw, found.stated_yaw + found.radians) if found else ()
        return [robot, *map(robot.with_lidar_yaw, yaws)]
