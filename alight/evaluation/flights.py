"""Flying a swarm's episodes, and their figures."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from alight.errors import AlightError
from alight.evaluation.episodes import Made
from alight.evaluation.figures import clustered_interval
from alight.flight.piloting import fly
from alight.flight.plant import MOST_DRONES, SwarmSetup, SwarmSimulator, make_swarm_simulator
from alight.geometry import Array
from alight.loop import Moment
from alight.robots import Quadrotor
from alight.tasks.swarm.outcome import Scorer
from alight.tasks.swarm.scenarios import FLIGHT_SECONDS, Flight, plan_flight
from alight.util.workers import map_on_cores
from alight.worlds.room import is_generated_room, load_room

_ROOMS_PER_SEED = 1_000_000


class FlightResult(NamedTuple):
    """Each (drones,) bool."""

    success: Array
    collision: Array
    published_success: Array


class RandomFlights:
    """The same for a seed, whatever the plant and the policy. A generated room is another one in
    each flight."""

    def __init__(
        self, world: str, density: float | None, scenario: str, drones: int, count: int, seed: int
    ) -> None:
        if not 1 <= drones <= MOST_DRONES:
            raise AlightError(f"a swarm has 1 to {MOST_DRONES} drones, not {drones}")
        self._world, self._density, self._scenario = world, density, scenario
        self._drones, self._count, self._seed = drones, count, seed
        self._room = None if is_generated_room(world) else load_room(world, density)
        self[0]  # Refuses what cannot be planned before any work starts.

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Flight:
        room_seed = self._seed * _ROOMS_PER_SEED + index
        room = self._room or load_room(self._world, self._density, room_seed)
        rng = np.random.default_rng([self._seed, index, self._drones])
        return plan_flight(self._scenario, room, self._drones, rng)


@dataclass(frozen=True)
class SwarmEvaluation:
    flights: RandomFlights
    plant: str | Callable[[SwarmSetup], SwarmSimulator]
    robot: Quadrotor
    """The simulated one, from whose ranges each drone of each flight is drawn."""
    make_pilot: Callable[..., Any]
    """From the room."""
    seed: int = 0
    window: bool = False

    def run(
        self, index: int, watch: Callable[[Moment, Scorer], None] | None = None
    ) -> FlightResult:
        flight = self.flights[index]
        setup = SwarmSetup(self.robot, flight.room, len(flight.starts), True, self.window)
        pilot, scorer = self.make_pilot(flight.room), Scorer(flight, self.robot.radius)
        build = self.plant if callable(self.plant) else partial(make_swarm_simulator, self.plant)
        with closing(build(setup)) as simulator:
            seed = np.random.SeedSequence([self.seed, index]).generate_state(1)[0]
            simulator.reset(flight.starts, int(seed))
            pilot.go_to(flight.goals_at(0.0))
            pilot.start()
            for moment in fly(simulator, pilot):
                goals = flight.goals_at(moment.time)
                scorer.watch(moment.time, moment.truth, goals)
                if watch is not None:
                    watch(moment, scorer)
                if moment.time >= FLIGHT_SECONDS - 1e-9:
                    break
                pilot.go_to(goals)
        return FlightResult(scorer.success, scorer.touched, scorer.published_success)


def evaluate_swarm(evaluation: SwarmEvaluation, workers: int | None = None) -> list[FlightResult]:
    """One result a flight."""
    return on_each_flight(evaluation, evaluation.run, workers)


def on_each_flight(
    evaluation: SwarmEvaluation, work: Callable[[int], Made], workers: int | None
) -> list[Made]:
    count = len(evaluation.flights)
    return map_on_cores("evaluating", work, count, 1 if evaluation.window else workers)


def summarise_flights(results: Sequence[FlightResult]) -> dict[str, Any]:
    """Shares of all drones. Those of one flight share their fate, which the intervals allow for."""
    success, collision, published = (np.array(each) for each in zip(*results, strict=True))
    return {
        "episodes": len(results),
        "drones": success.shape[1],
        "success": float(success.mean()),
        "collision": float(collision.mean()),
        "timeout": float((~success & ~collision).mean()),
        "success_interval": clustered_interval(success),
        "published_success": float(published.mean()),
        "published_success_interval": clustered_interval(published),
    }
