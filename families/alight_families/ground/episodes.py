"""A ground robot's episodes: courses from a start to a goal."""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from alight.errors import AlightError
from alight.evaluation.episodes import Episodes, Factor, Paths, Result, Rollout, Run, added, option
from alight.evaluation.results import Scene
from alight.evaluation.tracing import scene_of
from alight.ground.barn import barn_course, barn_score, barn_worlds
from alight.ground.courses import Course, Floor
from alight.ground.routes.field import planning_resolution
from alight.loop import Moment
from alight.plant import Lone, PlantSetup
from alight.readings import MAP_FRAME, ODOM_FRAME
from alight.robots.ground import Robot
from alight.util.paths import user_path
from alight.worlds.loading import is_generated, load_world
from alight_families.ground.video import DrivePanel
from alight_policies.runtime.pilot import NavPilot

_GOAL_ENDINGS, _AT_REST = ("goal reached", "goal abandoned"), 1e-3
_SECONDS_TO_RECOVER = 3.0
_WORLDS_PER_SEED, _MOST_TRIALS = 1_000_000, 10_000


@dataclass
class GroundEpisodes(Episodes):
    """A kind of generated world gives each course a world of its own."""

    world: str = option(
        "mixed", "a generated kind, KIND:SEED, a ROS map, a Gazebo world or a USD stage"
    )
    mapped: bool = option(False, "give the pilot a floor plan of the world, as if it had a map")
    barn: str | None = option(None, "the BARN rules on the worlds in this folder")
    trials: int = option(10, "of each BARN world")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.trials <= _MOST_TRIALS:
            raise AlightError(f"--trials takes 1 to {_MOST_TRIALS}, not {self.trials}")
        self.title, self._floor = Path(self.world).name, None
        self.title += ", mapped" * self.mapped
        if self.barn is not None:
            self._barn = barn_worlds(user_path(self.barn))
            self.title, self.count = "BARN", len(self._barn) * self.trials
        elif not is_generated(self.world):
            self._floor = self._floor_for(0)

    @staticmethod
    def check_options(given: Set[str]) -> None:
        if "trials" in given and "barn" not in given:
            raise AlightError("--trials is for --barn: use --episodes")
        if {"barn", "mapped"} <= given:
            raise AlightError("BARN's rules give the pilot no map: leave out --mapped")
        if "barn" in given and given & {"world", "episodes"}:
            raise AlightError("--barn brings its own worlds: leave out --world, and use --trials")

    def draw(self, index: int) -> Course:
        if self.barn is not None:
            return barn_course(*self._barn[index // self.trials])
        floor = self._floor or self._floor_for(self.seed * _WORLDS_PER_SEED + index)
        return floor.course(np.random.default_rng([self.seed, index]))

    def simulator(self, setup: PlantSetup[Robot]) -> Lone:
        return Lone(super().simulator(setup))

    def play(self, course: Course, run: Run) -> Result:
        pilot, world, limit = NavPilot(self.policy, self.robot), course.world, course.time_limit
        if world.map is not None:
            pilot.use_map(world.map)
        elif self.mapped:
            resolution = planning_resolution(self.robot.footprint)
            pilot.use_map(world.up_to(self.simulated.height).grid(resolution))
        pilot.go_to(course.goal, MAP_FRAME if course.pose_fixes else ODOM_FRAME)
        setup = PlantSetup(self.simulated, world, course.pose_fixes, True, self.window)
        moments, hopeful_at = run(setup, [course.start], pilot, world), 0.0
        clock_start, is_waiting = 0.0, course.clock_starts_after > 0
        while True:
            position = (moment := next(moments)).truth.state.position[:2]
            if is_waiting and math.dist(position, course.start[:2]) > course.clock_starts_after:
                clock_start, is_waiting = moment.time, False
            seconds = moment.time - clock_start
            if moment.truth.touched or seconds >= limit:
                return Result(["collision" if moment.truth.touched else "timeout"], seconds)
            if math.dist(position, course.goal) <= course.success_radius:
                return Result(["success"], seconds, course.route_length)
            # These two stand for good, and in Gazebo the wait would take minutes.
            if moment.decision.reason.startswith(_GOAL_ENDINGS) and _is_at_rest(moment):
                return Result(["timeout"], limit)
            if world.walkers or "call start" not in moment.decision.help or not _is_at_rest(moment):
                hopeful_at = moment.time
            elif moment.time - hopeful_at > _SECONDS_TO_RECOVER:
                return Result(["timeout"], math.ceil(limit / pilot.period) * pilot.period)

    def figures(self, results: Sequence[Result], shares: dict[str, Any]) -> dict[str, Any]:
        figures = super().figures(results, shares)
        if self.barn is not None:
            scores = (barn_score(x.seconds, x.extra) if x.extra else 0.0 for x in results)
            figures["score"] = round(fmean(scores), 4)
        return figures

    def factors(self) -> Mapping[str, Factor]:
        return {
            "delay": added("dynamics.delay", "s", 0.1, 0.2, 0.3, 0.4),
            "lag": added("dynamics.lag", "s", 0.1, 0.2, 0.3, 0.4),
            "mass": Factor("times", (1.5, 2, 3, 5), _loaded),
            "worn_wheel": Factor("of the left one's size", (0.05, 0.1, 0.2, 0.3), _worn),
            "slip": added("dynamics.slip", "of the travel", 0.1, 0.2, 0.3, 0.45),
            "lidar_noise": added("lidar.noise", "m", 0.01, 0.02, 0.04, 0.08),
            "lidar_dropout": added("lidar.dropout", "of the beams", 0.1, 0.2, 0.3, 0.45),
            "lidar_yaw": added("lidar.yaw", "rad", 0.05, 0.1, 0.2, 0.3),
        }

    def paths(self, rollout: Rollout) -> Paths:
        course, truths = rollout.scenario, [each.truth for each in rollout.moments]
        trail = np.array([course.start.position, *(each.state.position[:2] for each in truths)])
        touched = np.array([[each.touched] for each in truths])
        world = course.world

        def scene() -> Scene:
            walls = np.empty((0, 4)) if world.map is None else world.map.boundary()
            return scene_of(world.up_to(self.simulated.height), walls)

        return Paths(world, scene, trail[:, None], touched, course.goal[None])

    def panel(self, rollout: Rollout) -> Any:
        return DrivePanel(rollout, self.simulated).frame

    def practice(self) -> tuple[Any, Any, dict[str, Any]]:
        floor = self._floor_for(self.seed)
        return PlantSetup(self.simulated, floor.world, True), [floor.central_start()], {}

    def _floor_for(self, seed: int) -> Floor:
        return Floor(load_world(self.world, self.simulated, seed), self.simulated)


def _is_at_rest(moment: Moment) -> bool:
    return bool(max(map(abs, moment.truth.state.velocity)) < _AT_REST)


def _loaded(robot: Robot, factor: float) -> dict[str, Any]:
    """The same motors speed it up less."""
    return {
        "mass": robot.mass * factor,
        "limits.acceleration": robot.limits.acceleration / factor,
        "limits.turn_acceleration": robot.limits.turn_acceleration / factor,
    }


def _worn(robot: Robot, share: float) -> dict[str, Any]:
    left, right = robot.dynamics.wheel_scale
    return {"dynamics.wheel_scale": (left * (1 - share), right)}
