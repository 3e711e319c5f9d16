"""The pilot as it is put together for a swarm. control.py has its step."""

import math
from collections.abc import Sequence

from alight.flight.piloting import SwarmDecision
from alight.geometry import Array
from alight.robots.loading import of_family
from alight.robots.quadrotor import Quadrotor
from alight.worlds.room import Room
from alight_policies.runtime.behaviour import PilotSetup
from alight_policies.runtime.control import Pilot
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.swarm.behaviour import SwarmBehaviour


class SwarmPilot(Pilot):
    """Call `step` once a period. `start` takes off, and `stop` lands. Without a policy, the
    classical baseline flies."""

    behaviour: SwarmBehaviour
    group_step = SwarmDecision

    def __init__(
        self,
        policy: Policy | None,
        robot: Quadrotor,
        room: Room,
        names: Sequence[str],
        picks_goals: bool = False,
        seed: int = 0,
        *,
        practice: Practice | None = None,
        is_recorded: bool = False,
        is_on_board: bool = False,
    ) -> None:
        if policy is not None:
            policy.task_on(robot)  # Its refusal names the policy.
        robot, names = of_family(robot, Quadrotor), tuple(names)
        setup = PilotSetup(policy, robot, names, picks_goals, seed, practice, is_recorded)
        super().__init__(setup, room=room, is_on_board=is_on_board)

    def go_to(self, goals: Array, drones: Sequence[int] | None = None) -> None:
        self.behaviour.go_to(goals, drones)

    def use_fence(self, corners: Array, ceiling: float = math.inf) -> None:
        self.behaviour.use_fence(corners, ceiling)

    def use_model(self, robot: Quadrotor) -> None:
        """From the next step on, the safety filter goes by this robot's size, delay, lag, limits,
        thrust and noise. The commands that are on their way still count."""
        self.behaviour.use_model(of_family(robot, Quadrotor))
