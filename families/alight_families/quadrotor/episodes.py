"""A swarm's episodes: flights of a fixed length, judged drone by drone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from alight.errors import AlightError
from alight.evaluation.episodes import Episodes, Factor, Paths, Result, Rollout, Run, added, option
from alight.evaluation.figures import clustered_interval
from alight.evaluation.tracing import scene_of
from alight.flight.plant import MOST_DRONES, SwarmSetup, drone_names
from alight.robots.quadrotor import Quadrotor
from alight.tasks.swarm.outcome import Scorer
from alight.tasks.swarm.places import starts_in
from alight.tasks.swarm.scenarios import FLIGHT_SECONDS, Flight, plan_flight
from alight.worlds.room import PUBLISHED_ROOM, Room, is_generated_room, load_room, parse_density
from alight_families.quadrotor.video import FlightPanel
from alight_policies.runtime.swarm.pilot import SwarmPilot

_ROOMS_PER_SEED = 1_000_000


@dataclass
class QuadrotorEpisodes(Episodes):
    """A generated room is another one in each flight."""

    world: str = option(PUBLISHED_ROOM, "a size such as 4x4x2, a room file or a Gazebo world")
    drones: int = option(8, "how many")
    density: str | None = option(None, "the share of cells with a pillar, or else 0.2")
    scenario: str = option(
        "own", "own, shared, moving, formation, swap, versus, lissajous or bezier"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.drones <= MOST_DRONES:
            raise AlightError(f"a swarm has 1 to {MOST_DRONES} drones, not {self.drones}")
        try:
            self._share = share = None if self.density is None else parse_density(self.density)
        except ValueError as error:
            raise AlightError(f"--density: {error}") from error
        self._room = None if is_generated_room(self.world) else load_room(self.world, share)
        room = Path(self.world).name + ("" if share is None else f" with {share:.0%} pillars")
        self.names = drone_names(self.drones)
        self.title = f"{room}, {self.drones} drones, scenario {self.scenario}"
        self.draw(0)

    def draw(self, index: int) -> Flight:
        room = self._room or load_room(self.world, self._share, self.seed * _ROOMS_PER_SEED + index)
        random = np.random.default_rng([self.seed, index, self.drones])
        return plan_flight(self.scenario, room, self.drones, random)

    def pilot(self, room: Room) -> SwarmPilot:
        return SwarmPilot(self.policy, self.robot, room, self.names)

    def play(self, flight: Flight, run: Run) -> Result:
        setup = SwarmSetup(self.simulated, flight.room, self.drones, True, self.window)
        pilot, scorer = self.pilot(flight.room), Scorer(flight, self.simulated.radius)
        pilot.go_to(flight.goals_at(0.0))
        for moment in run(setup, flight.starts, pilot):
            scorer.watch(moment.time, moment.truth, goals := flight.goals_at(moment.time))
            if moment.time >= FLIGHT_SECONDS - 1e-9:
                break
            pilot.go_to(goals)
        outcomes = np.select([scorer.success, scorer.touched], ["success", "collision"], "timeout")
        return Result(outcomes.tolist(), FLIGHT_SECONDS, scorer.published_success)

    def figures(self, results: Sequence[Result], shares: dict[str, Any]) -> dict[str, Any]:
        published = np.array([each.extra for each in results])
        return {
            "episodes": len(results),
            "drones": self.drones,
            **shares,
            "published_success": float(published.mean()),
            "published_success_interval": clustered_interval(published),
        }

    def factors(self) -> Mapping[str, Factor]:
        return {
            "delay": added("radio.delay", "s", 0.05, 0.1, 0.2, 0.4),
            "lag": added("motors.lag", "s", 0.02, 0.04, 0.08, 0.16),
            "mass": Factor("times", (1.1, 1.2, 1.3, 1.5), _carrying),
            "wind": Factor("m/s more", (0.5, 1, 2, 3), _in_wind),
            "position_noise": added("sensors.position_noise", "m", 0.01, 0.02, 0.05, 0.1),
            "velocity_noise": added("sensors.velocity_noise", "m/s", 0.05, 0.1, 0.2, 0.4),
        }

    def paths(self, rollout: Rollout) -> Paths:
        flight, truths = rollout.scenario, [each.truth for each in rollout.moments]
        trails = np.array([flight.starts[:, :3], *(each.states.positions for each in truths)])
        touched = np.array([each.touched for each in truths])
        corners = np.array(flight.room.bounds)[[[0, 1], [2, 1], [2, 3], [0, 3]]]
        scene = partial(scene_of, flight.room, np.hstack([corners, np.roll(corners, -1, axis=0)]))
        return Paths(flight.room, scene, trails, touched, flight.goals_at(FLIGHT_SECONDS))

    def panel(self, rollout: Rollout) -> Any:
        return FlightPanel(rollout, self.simulated.radius).frame

    def practice(self) -> tuple[Any, Any, dict[str, Any]]:
        room = load_room(self.world, self._share, self.seed)
        starts = starts_in(room, self.drones, self.simulated.radius, self.seed)
        # Drones that all faced one way would learn a wind as a bias of their own.
        starts[:, 3] = np.linspace(-np.pi, np.pi, self.drones, endpoint=False)
        return SwarmSetup(self.simulated, room, self.drones, True), starts, {"room": room}


def _carrying(robot: Quadrotor, factor: float) -> dict[str, Any]:
    """By the ranges, since the controller on board knows the nominal values."""
    return {
        "randomise.mass": [each * factor for each in robot.randomise.mass],
        "randomise.thrust_to_weight": [each / factor for each in robot.randomise.thrust_to_weight],
    }


def _in_wind(robot: Quadrotor, speed: float) -> dict[str, Any]:
    return {"air.wind": (robot.air.wind[0] + speed, robot.air.wind[1])}
