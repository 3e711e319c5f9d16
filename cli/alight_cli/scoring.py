"""What `alight eval` does, for each robot family."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from alight.errors import AlightError, suggest
from alight.evaluation.episodes import Evaluation, evaluate
from alight.evaluation.figures import paired_interval, summarise
from alight.evaluation.flights import (
    RandomFlights,
    SwarmEvaluation,
    evaluate_swarm,
    summarise_flights,
)
from alight.evaluation.results import KeptEvaluation, PlantScores, ScoredPolicy, write_evaluation
from alight.evaluation.sweeps import factors_for, variants_of
from alight.evaluation.tracing import Traced, trace_drives, trace_flights
from alight.geometry import Array
from alight.ground.barn import BarnCourses
from alight.ground.courses import Courses, RandomCourses
from alight.robots import AnyRobot, Quadrotor, Robot, load_robot, of_family
from alight.util.progress import progress_bar
from alight.worlds.room import PUBLISHED_ROOM, parse_density
from alight_cli.video import film
from alight_families.quadrotor.policies import robot_for
from alight_policies.runtime.pilot import pilot_maker
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.swarm.pilot import swarm_pilot_maker

_TOLERATED_LOSS, _LEAST_SUCCESS = 0.1, 0.5


class Scored(NamedTuple):
    figures: dict[str, Any]
    successes: Array
    """(episodes, robots) bool."""
    robot: str
    """The simulated one's name."""
    courses: str
    """In words."""
    traced: Traced[Any] | None


def score_drives(evaluation: Evaluation, courses: str, is_kept: bool) -> Scored:
    traced = trace_drives(evaluation) if is_kept else None
    results = traced.results if traced else evaluate(evaluation)
    figures = summarise(results, barn_rules=isinstance(evaluation.courses, BarnCourses))
    successes = np.array([[each.outcome == "success"] for each in results])
    return Scored(figures, successes, evaluation.robot.name, courses, traced)


def score_flights(evaluation: SwarmEvaluation, courses: str, is_kept: bool) -> Scored:
    traced = trace_flights(evaluation) if is_kept else None
    results = traced.results if traced else evaluate_swarm(evaluation)
    successes = np.array([each.success for each in results])
    return Scored(summarise_flights(results), successes, evaluation.robot.name, courses, traced)


def keep(folder: Path, policy: Policy | None, seed: int, by_plant: dict[str, Scored]) -> None:
    """For `alight report`. No policy is the swarm's classical baseline."""
    scored = ScoredPolicy(name="classical")
    if policy is not None:
        lineage = policy.metadata.lineage
        scored = ScoredPolicy(
            name=policy.source,
            digest=policy.digest,
            version=policy.version,
            methods=list(dict.fromkeys(stage.method for stage in lineage)),
            command=lineage[0].command,
        )
    figures, first = compare(by_plant), next(iter(by_plant.values()))
    traced = {name: each.traced for name, each in by_plant.items() if each.traced}
    kept = KeptEvaluation(
        task="swarm" if _flies(policy) else "nav",
        policy=scored,
        robot=first.robot,
        courses=first.courses,
        seed=seed,
        plants={
            name: PlantScores(figures=figures[name], episodes=each.episodes)
            for name, each in traced.items()
        },
        scenes={key: scene for each in traced.values() for key, scene in each.scenes.items()},
    )
    write_evaluation(folder, kept)


def _flies(policy: Policy | None) -> bool:
    return policy is None or policy.metadata.robot.family == "quadrotor"


def compare(by_plant: dict[str, Scored]) -> dict[str, dict[str, Any]]:
    """Each plant's figures, with how its success differs from the first one's."""
    (name, first), *others = by_plant.items()
    compared = {name: first.figures}
    for name, (figures, successes, *_) in others:
        compared[name] = figures | {
            "difference": round(figures["success"] - first.figures["success"], 4),
            "difference_interval": paired_interval(first.successes, successes),
        }
    return compared


@dataclass(frozen=True)
class Scoring:
    """The command's options."""

    policy: str
    robot: str | None
    simulated_robot: str | None
    world: str | None
    episodes: int
    barn: Path | None
    trials: int
    drones: int
    density: str | None
    scenario: str
    seed: int
    video: Path | None
    window: bool
    out: Path | None

    def score(self, policy: Policy | None, plant: str, variant: AnyRobot | None = None) -> Scored:
        """A `variant` is simulated in place of the robot, on the same courses."""
        if policy is None or _flies(policy):
            return self._fly(policy, plant, variant)
        return self._drive(policy, plant, variant)

    def sweep(self, policy: Policy | None, plant: str, names: Sequence[str]) -> dict[str, Any]:
        """Success at each level of each factor; without `names`, of all."""
        named = self.simulated_robot or self.robot
        robot = policy.metadata.robot if policy and not named else load_robot(named or "crazyflie")
        if policy is not None and not _flies(policy):
            robot = self._ground_robots(policy)[1]
        factors = factors_for(robot)
        if unknown := [name for name in names if name not in factors]:
            raise AlightError(f"cannot vary '{unknown[0]}': {suggest(unknown[0], factors)}")
        nominal, swept = self.score(policy, plant).figures, {}
        least = max(nominal["success"] - _TOLERATED_LOSS, _LEAST_SUCCESS) - 1e-9
        with progress_bar("sweeping", len(names or factors)) as bar:
            for name in names or factors:
                rows = [
                    {"level": level, **self.score(policy, plant, variant).figures}
                    for level, variant in variants_of(robot, factors[name])
                ]
                borne = [row["level"] for row in takewhile(lambda x: x["success"] >= least, rows)]
                swept[name] = {
                    "unit": factors[name].unit,
                    "tolerates": max(borne, default=None),
                    "levels": rows,
                }
                bar.update()
        return nominal | {"sweep": swept}

    def _ground_robots(self, policy: Policy) -> tuple[Robot, Robot]:
        """The pilot's, and the simulated one. The policy's own has its lidar as it was found."""
        believed = of_family(load_robot(self.robot) if self.robot else policy.metadata.robot, Robot)
        if self.simulated_robot:
            return believed, of_family(load_robot(self.simulated_robot), Robot)
        return believed, believed if self.robot else of_family(policy.calibrated_robot, Robot)

    def _drive(self, policy: Policy, plant: str, variant: AnyRobot | None) -> Scored:
        believed, simulated = self._ground_robots(policy)
        make_pilot = pilot_maker(policy, believed)
        courses: Courses
        if self.barn is None:
            courses = RandomCourses(self.world or "mixed", simulated, self.episodes, self.seed)
        else:
            courses = BarnCourses(self.barn, self.trials)
        simulated = of_family(variant or simulated, Robot)
        evaluation = Evaluation(courses, plant, simulated, make_pilot, self.seed, self.window)
        self._film(evaluation)
        name = "BARN" if self.barn else Path(self.world or "mixed").name
        return score_drives(evaluation, name, self.out is not None)

    def _fly(self, policy: Policy | None, plant: str, variant: AnyRobot | None) -> Scored:
        """Without a policy, the classical baseline flies."""
        try:
            density = None if self.density is None else parse_density(self.density)
        except ValueError as error:
            raise AlightError(f"--density: {error}") from error
        world, believed = self.world or PUBLISHED_ROOM, robot_for(policy, self.robot)
        simulated = robot_for(None, self.simulated_robot) if self.simulated_robot else believed
        evaluation = SwarmEvaluation(
            RandomFlights(world, density, self.scenario, self.drones, self.episodes, self.seed),
            plant,
            of_family(variant or simulated, Quadrotor),
            swarm_pilot_maker(policy, believed, self.drones),
            self.seed,
            self.window,
        )
        self._film(evaluation)
        pillars = "" if density is None else f" with {density:.0%} pillars"
        name = f"{Path(world).name}{pillars}, {self.drones} drones, scenario {self.scenario}"
        return score_flights(evaluation, name, self.out is not None)

    def _film(self, evaluation: Evaluation | SwarmEvaluation) -> None:
        if self.video is not None:
            film({Path(self.policy).name: evaluation}, self.video)
