"""The episodes of `alight eval`."""

import numpy as np

from alight.evaluation.episodes import Episodes, Result, Run
from alight.geometry import Array
from alight.plant import PlantSetup
from alight_policies.runtime.behaviour import PilotSetup
from alight_policies.runtime.control import Pilot
from alight_reacher.task import SECONDS, TOLERANCE


class ReachEpisodes(Episodes):
    def draw(self, index: int) -> tuple[Array, Array]:
        start, end = self.robot.draw_angles(np.random.default_rng([self.seed, index]), 2)
        return start, self.robot.tip(end)

    def play(self, scenario: tuple[Array, Array], run: Run) -> Result:
        (start, goal), pilot = scenario, Pilot(PilotSetup(self.policy, self.robot))
        pilot.behaviour.set_goal("goal_point", 0, goal)
        for moment in run(PlantSetup(self.simulated), start, pilot):
            if np.hypot(*(goal - self.simulated.tip(moment.truth.angles))) < TOLERANCE:
                return Result(["success"], moment.time)
            if moment.time >= SECONDS:
                break
        return Result(["timeout"], SECONDS)
