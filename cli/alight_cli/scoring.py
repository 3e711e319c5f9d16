"""What `alight eval` does, for each robot family."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alight.errors import AlightError
from alight.evaluation.barn import BarnCourses
from alight.evaluation.courses import Courses, RandomCourses
from alight.evaluation.episodes import Evaluation, evaluate
from alight.evaluation.figures import summarise
from alight.evaluation.flights import (
    RandomFlights,
    SwarmEvaluation,
    evaluate_swarm,
    summarise_flights,
)
from alight.robots import Robot, load_robot, of_family
from alight.worlds.room import PUBLISHED_ROOM, parse_density
from alight_cli.video import film
from alight_policies.runtime.pilot import pilot_maker
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.swarm.flyers import robot_for
from alight_policies.runtime.swarm.pilot import swarm_pilot_maker


@dataclass(frozen=True)
class Scoring:
    """The command's options."""

    policy: str
    plant: str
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

    def drive(self, policy: Policy) -> dict[str, Any]:
        believed = of_family(load_robot(self.robot) if self.robot else policy.metadata.robot, Robot)
        make_pilot, simulated = pilot_maker(policy, believed), believed
        if self.simulated_robot:
            simulated = of_family(load_robot(self.simulated_robot), Robot)
        courses: Courses
        if self.barn is None:
            courses = RandomCourses(self.world or "mixed", simulated, self.episodes, self.seed)
        else:
            courses = BarnCourses(self.barn, self.trials)
        evaluation = Evaluation(courses, self.plant, simulated, make_pilot, self.seed, self.window)
        self._film(evaluation)
        return summarise(evaluate(evaluation), barn_rules=self.barn is not None)

    def fly(self, policy: Policy | None) -> dict[str, Any]:
        """Without a policy, the classical baseline flies."""
        try:
            density = None if self.density is None else parse_density(self.density)
        except ValueError as error:
            raise AlightError(f"--density: {error}") from error
        world, believed = self.world or PUBLISHED_ROOM, robot_for(policy, self.robot)
        evaluation = SwarmEvaluation(
            RandomFlights(world, density, self.scenario, self.drones, self.episodes, self.seed),
            self.plant,
            robot_for(None, self.simulated_robot) if self.simulated_robot else believed,
            swarm_pilot_maker(policy, believed, self.drones),
            self.seed,
            self.window,
        )
        self._film(evaluation)
        return summarise_flights(evaluate_swarm(evaluation))

    def _film(self, evaluation: Evaluation | SwarmEvaluation) -> None:
        if self.video is not None:
            film({Path(self.policy).name: evaluation}, self.video)
