"""The pilot as it is put together for a ground robot. control.py has the pilot itself, and
nav/behaviour.py what it does with a scan."""

from concurrent.futures import Executor
from dataclasses import dataclass

from alight.core.grid import Grid
from alight.geometry import Array, Place
from alight.piloting import Judge
from alight.robots.ground import Robot
from alight.robots.loading import of_family
from alight_policies.runtime.behaviour import PilotSetup
from alight_policies.runtime.control import Pilot
from alight_policies.runtime.lessons import Lessons
from alight_policies.runtime.nav.behaviour import NavBehaviour
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice


@dataclass(frozen=True)
class PilotOptions:
    """PilotSetup and NavBehaviour explain them."""

    picks_goals: bool = False
    practice: Practice | None = None
    seed: int = 0
    judge: Judge = "pose"
    stations: tuple[Place, ...] = ()
    lessons: Lessons = Lessons()  # noqa: RUF009


class NavPilot(Pilot):
    """Call `step` whenever something has arrived: the policy acts once a period, and takeover and
    safety act in every step."""

    behaviour: NavBehaviour

    def __init__(
        self,
        policy: Policy | None,
        robot: Robot,
        options: PilotOptions = PilotOptions(),
        planner: Executor | None = None,
    ) -> None:
        if policy is not None:
            policy.task_on(robot)  # Its refusal names the policy.
        robot = of_family(robot, Robot)
        setup = PilotSetup(
            policy, robot, ("",), options.picks_goals, options.seed, options.practice
        )._replace(lessons=options.lessons)
        super().__init__(setup, judge=options.judge, stations=options.stations, planner=planner)

    @property
    def policy(self) -> Policy | None:
        """The version in use."""
        return next(iter(self.actor.policies), None)

    def stop(self, reason: str = "") -> None:  # type: ignore[override]
        """With a `reason`, it calls for help."""
        super().stop(None, reason)

    def go_to(
        self, goal: Array, frame: str, heading: float | None = None, via: Array | None = None
    ) -> None:
        """`via` are places (n, 2) to pass first, in order. The `heading` is in radians."""
        self.behaviour.go_to(goal, frame, heading, via)

    def follow(self, route: Array, frame: str) -> None:
        self.behaviour.follow(route, frame)

    def use_map(self, grid: Grid) -> None:
        self.behaviour.navigator.use_map(grid)

    def use_fence(self, corners: Array, frame: str) -> None:
        self.behaviour.use_fence(corners, frame)

    def use_model(self, robot: Robot) -> None:
        """From now on, the safety filter goes by that robot's footprint, limits and dynamics."""
        self.behaviour.use_model(robot)
