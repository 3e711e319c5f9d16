"""What `alight eval` does, for each robot family."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from alight.errors import AlightError
from alight.evaluation.barn import BarnCourses
from alight.evaluation.courses import Courses, RandomCourses
from alight.evaluation.episodes import Evaluation, evaluate
from alight.evaluation.figures import paired_interval, summarise
from alight.evaluation.flights import (
    RandomFlights,
    SwarmEvaluation,
    evaluate_swarm,
    summarise_flights,
)
from alight.geometry import Array
from alight.robots import Robot, load_robot, of_family
from alight.worlds.room import PUBLISHED_ROOM, parse_density
from alight_cli.video import film
from alight_policies.runtime.pilot import pilot_maker
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.swarm.flyers import robot_for
from alight_policies.runtime.swarm.pilot import swarm_pilot_maker


class Scored(NamedTuple):
    figures: dict[str, Any]
    successes: Array
    """(episodes, robots) bool."""


def compare(by_plant: dict[str, Scored]) -> dict[str, dict[str, Any]]:
    """Each plant's figures, with how its success differs from the first one's."""
    (name, first), *others = by_plant.items()
    compared = {name: first.figures}
    for name, (figures, successes) in others:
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

    def drive(self, policy: Policy, plant: str) -> Scored:
        believed = of_family(load_robot(self.robot) if self.robot else policy.metadata.robot, Robot)
        make_pilot, simulated = pilot_maker(policy, believed), believed
        if self.simulated_robot:
            simulated = of_family(load_robot(self.simulated_robot), Robot)
        courses: Courses
        if self.barn is None:
            courses = RandomCourses(self.world or "mixed", simulated, self.episodes, self.seed)
        else:
            courses = BarnCourses(self.barn, self.trials)
        evaluation = Evaluation(courses, plant, simulated, make_pilot, self.seed, self.window)
        self._film(evaluation)
        results = evaluate(evaluation)
        successes = np.array([[each.outcome == "success"] for each in results])
        return Scored(summarise(results, barn_rules=self.barn is not None), successes)

    def fly(self, policy: Policy | None, plant: str) -> Scored:
        """Without a policy, the classical baseline flies."""
        try:
            density = None if self.density is None else parse_density(self.density)
        except ValueError as error:
            raise AlightError(f"--density: {error}") from error
        world, believed = self.world or PUBLISHED_ROOM, robot_for(policy, self.robot)
        evaluation = SwarmEvaluation(
            RandomFlights(world, density, self.scenario, self.drones, self.episodes, self.seed),
            plant,
            robot_for(None, self.simulated_robot) if self.simulated_robot else believed,
            swarm_pilot_maker(policy, believed, self.drones),
            self.seed,
            self.window,
        )
        self._film(evaluation)
        results = evaluate_swarm(evaluation)
        return Scored(summarise_flights(results), np.array([each.success for each in results]))

    def _film(self, evaluation: Evaluation | SwarmEvaluation) -> None:
        if self.video is not None:
            film({Path(self.policy).name: evaluation}, self.video)
