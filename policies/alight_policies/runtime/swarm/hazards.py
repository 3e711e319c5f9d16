"""Obstacles that the room file lacks, from contacts and takeovers. All is in the map frame."""

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from alight.geometry import Array
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.vectors import lengths
from alight.worlds.world import Cylinder
from alight_policies.runtime.lessons import Obstacle
from alight_policies.runtime.swarm.contacts import Contact, Snapshot

_DEPTH, _RADIUS = 0.25, 0.35  # Metres: its middle lies so far behind the place of the contact.
_STEEP = 0.7  # The sine of a slope. What is met from the side may be of any height.
_TAKEOVERS, _REMEMBERED, _SAME_PLACE = 3, 16, 0.6
_AHEAD = np.linspace(0, 1, 6)[:, None, None]  # Seconds that a person looks ahead...
_WORRYING, _LEFT_SECONDS = 0.12, 0.35  # ...for a gap of so many metres; and what is left of them.
_SLOWEST, _REACTING_SECONDS = 0.15, 0.6


def cylinders_of(obstacles: Iterable[Obstacle], ceiling: float) -> list[Cylinder]:
    """A disc reaches from the floor to the ceiling."""
    cylinders = []
    for each in obstacles:
        x, y, *height = each.centre
        span = (height[0] - each.radius, height[0] + each.radius) if height else (0.0, ceiling)
        cylinders.append(Cylinder(x, y, each.radius, max(span[0], 0.0), span[1]))
    return cylinders


def in_words(obstacles: Sequence[Obstacle], radius: float, stated_radius: float) -> str:
    """What has been learned, for `status`; empty if nothing has."""
    said = [f"its outline is {2 * radius:.2f} m across"] if radius > stated_radius else []
    if count := len(obstacles):
        said.append(f"{count} spot{'s' * (count > 1)} to keep away from")
    return "; ".join(said)


def touched_in(contact: Contact, radius: float) -> Obstacle:
    """What a drone of that radius has met, where nothing was known."""
    return _obstacle(contact.position - (radius + _DEPTH) * contact.away, contact.away)


def _obstacle(centre: Array, away: Array, guessed: bool = False) -> Obstacle:
    axes = 3 if abs(away[2]) > _STEEP else 2
    return Obstacle(centre=tuple(centre[:axes].round(2).tolist()), radius=_RADIUS, guessed=guessed)


class Takeovers:
    """An operator who takes over a drone with nothing known in its way has seen something there.
    That may be a whim, unless it happens again and again."""

    def __init__(self) -> None:
        self._places: deque[tuple[Array, Array]] = deque(maxlen=_REMEMBERED)

    def note(
        self, drone: int, history: Sequence[Snapshot], known: Airspace, radius: float
    ) -> Obstacle | None:
        """Of a drone that has just been taken from its policy. Returns what has been learned."""
        last = history[-1]
        recent = [each for each in history if last.time - each.time < _REACTING_SECONDS]
        velocity = np.mean([each.velocities[drone] for each in recent], axis=0)
        if (speed := float(np.linalg.norm(velocity))) < _SLOWEST or not last.is_sound[drone]:
            return None
        way = velocity / speed
        place = last.positions[drone] + way * (speed * _LEFT_SECONDS + radius + _DEPTH)
        is_taken = known.around(place[None]).nearest[0] < _WORRYING
        if is_taken or _least_gap(drone, recent[::3], known, radius) < _WORRYING:
            return None
        self._places.append((place, way))
        places, ways = map(np.array, zip(*self._places, strict=True))
        is_near = np.hypot(*(places - place).T[:2]) < _SAME_PLACE
        if is_near.sum() < _TAKEOVERS:
            return None
        self._places = deque(zip(places[~is_near], ways[~is_near], strict=True), _REMEMBERED)
        return _obstacle(places[is_near].mean(axis=0), ways[is_near].mean(axis=0), True)


def _least_gap(drone: int, history: Sequence[Snapshot], known: Airspace, radius: float) -> float:
    """Metres from its hull to anything, had all flown straight on from any of those moments."""
    ahead = np.vstack([each.positions + _AHEAD * each.velocities for each in history])
    to_others = lengths(np.delete(ahead, drone, axis=1) - ahead[:, [drone]]) - radius
    return float(to_others.min(initial=known.around(ahead[:, drone]).nearest.min())) - radius
