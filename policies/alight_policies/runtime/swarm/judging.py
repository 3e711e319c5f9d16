"""How near each drone is to a collision, and how its goals end."""

from collections.abc import Mapping, Sequence

import numpy as np

from alight.flight.airspace import Airspace
from alight.flight.planes import nearest_faces
from alight.geometry import Array
from alight.outcomes import Referee, Signs
from alight.piloting import Driver, GoalEvent, OperatorInput
from alight.readings import MAP_FRAME
from alight_policies.runtime.authority import Authority
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.swarm.senses import SwarmSenses

_NOTHING_SAID = OperatorInput()


def clearances_of(now: float, senses: SwarmSenses, room: Airspace, radius: float) -> Array:
    """(n,) metres from each hull to the nearest solid thing, which a geofence is not."""
    positions, neighbours = senses.own.positions, senses.neighbours
    to_prisms, heights = nearest_faces(room.prisms, positions).gaps.min(axis=1), positions[:, 2]
    # The news of another drone is old, and to cross its trail is no collision.
    drifts = senses.others_ages(now)[..., None] * neighbours.steady_velocities
    to_others = np.sqrt(np.square(neighbours.offsets(now, positions) + drifts).sum(2).min(axis=1))
    nearest = np.min([to_prisms, heights, room.ceiling - heights, to_others - radius], axis=0)
    return np.asarray(np.maximum(nearest - radius, 0))


class Judges:
    """A Referee for each drone, whose findings go to the `practice`, if there is one."""

    def __init__(self, authorities: Sequence[Authority], practice: Practice | None) -> None:
        self._authorities, self._practice = authorities, practice
        self._referees = [Referee() for _ in authorities]

    @property
    def counts(self) -> list[dict[str, int]]:
        return [each.counts for each in self._referees]

    def watch(
        self,
        now: float,
        operator: Mapping[int, OperatorInput],
        drivers: Sequence[Driver],
        goal_numbers: Array,
        events: Mapping[int, GoalEvent],
        clearances: Array,
        positions: Array,
    ) -> None:
        """Once a step. Sequences and arrays have one row a drone."""
        numbers, gaps = goal_numbers.tolist(), clearances.round(3).tolist()
        for drone, authority in enumerate(self._authorities):
            said = operator.get(drone, _NOTHING_SAID)
            signs = Signs(
                drivers[drone],
                authority.is_started,
                numbers[drone],
                events.get(drone),
                gaps[drone],
                has_goal=numbers[drone] > 0,
                mark=said.mark,
                estop=said.estop,
                is_repositioning=authority.is_repositioning,
                flies=True,
            )
            news = self._referees[drone].watch(now, signs)
            if self._practice is not None:
                place = MAP_FRAME, positions[drone]
                if call := self._practice.take(drone, signs, news, place):
                    authority.wait_for_help(call)
