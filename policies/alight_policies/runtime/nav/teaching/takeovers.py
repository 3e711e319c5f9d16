"""What the operator's driving teaches: lanes, and obstacles that the lidar misses."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from alight.geometry import Array, distances_along
from alight_policies.runtime.nav.teaching import lanes, unseen
from alight_policies.runtime.nav.teaching.history import History, Snapshot
from alight_policies.runtime.nav.teaching.places import Places

_SPACING, _LONGEST_TRACK = 0.05, 200  # Metres; and points, after which a track is learned.
_GETTING_AWAY = 2.0  # Outer radii of a takeover's track, which only undo what the policy did.
_SWERVE = 3.0  # Metres. A shorter track to a wall shows only where to be, and not how to get there.
_SAME_PLACE = 0.6  # Metres.
_ENOUGH, _DOUBT = 2.0, 0.5
_MOST_FEARS = 50


class HandDriving:
    """One stretch of driving by the operator, from which something may be learned."""

    def __init__(self, feared: Array | None = None, before: Sequence[Snapshot] = ()) -> None:
        """`feared` are the discs where the policy was about to drive, if it was taken over,
        and `before` are some moments that led up to that."""
        self.feared, self.before = feared, before
        self.snapshots: list[Snapshot] = []

    @property
    def is_long(self) -> bool:
        return len(self.snapshots) >= _LONGEST_TRACK

    @property
    def track(self) -> Array:
        return np.reshape([each.pose[:2] for each in self.snapshots], (-1, 2))

    def add(self, snapshot: Snapshot) -> None:
        if snapshot.velocity.forward < -0.05:
            self.snapshots.clear()  # What is backed out of was no preference.
        last = self.snapshots[-1].pose[:2] if self.snapshots else (math.inf, 0.0)
        if math.dist(snapshot.pose[:2], last) > _SPACING:
            self.snapshots.append(snapshot)


class Takeovers:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._fears: deque[tuple[Array, float]] = deque(maxlen=_MOST_FEARS)
        """Discs that the operator has steered the robot away from, and how much that says."""

    def learn(self, driving: HandDriving, history: History) -> None:
        follows_wall = self._learn_lanes(driving)
        if driving.feared is not None:
            feared = self._untrodden(driving.feared, history, since=driving.before[0].time)
            self._learn_obstacle(feared, _DOUBT if follows_wall else 1.0, history)

    def confirm(self, touched: Array, driving: HandDriving | None, history: History) -> None:
        """A contact with something unseen, at those discs, tells why the operator took over there.
        It has cut `driving` short."""
        if driving is not None and driving.feared is not None:
            self._fears.append((driving.feared, 1.0))
        self._believe([discs for discs, _ in self._fears_near(touched)], history)

    def _learn_lanes(self, driving: HandDriving) -> bool:
        """Returns whether they follow a wall."""
        if len(track := driving.track) < 2:
            return False
        places, is_takeover = self._places, driving.feared is not None
        room, metres = places.robot.footprint.outer_radius, distances_along(track)[-1]
        skipped = _GETTING_AWAY * room * is_takeover
        stretches, wall = lanes.stretches_of(lanes.after(track, skipped)), None
        if is_takeover and metres > skipped:
            earlier = [*driving.snapshots[:: len(track) // 4 + 1], *driving.before]
            wall = lanes.along_wall(driving.snapshots[-1], earlier, room)
        if wall is not None:
            stretches = [*stretches, wall] if metres > _SWERVE else [wall]
        if stretches:
            places.learn(lanes.with_stretches(places.lessons, stretches))
        return wall is not None

    def _learn_obstacle(self, feared: Array, weight: float, history: History) -> None:
        """One takeover may have any cause. It is enough only beside a known obstacle."""
        if not len(feared):
            return
        untrodden = self._untrodden(feared, history)
        # Something may have been put on trodden floor since.
        self._fears.append((untrodden, weight) if len(untrodden) else (feared, weight * _DOUBT))
        here = self._fears_near(feared := self._fears[-1][0])
        is_beside_known = _gap(self._places.discs, feared) < self._reach
        if sum(each for _, each in here) + is_beside_known >= _ENOUGH:
            self._believe([discs for discs, _ in here], history)
            if not len(untrodden):
                self._guess(feared, history)

    @property
    def _reach(self) -> float:
        return _SAME_PLACE + 2 * self._places.robot.footprint.inner_radius

    def _fears_near(self, discs: Array) -> list[tuple[Array, float]]:
        return [each for each in self._fears if _gap(each[0], discs) < self._reach]

    def _untrodden(self, discs: Array, history: History, since: float = -math.inf) -> Array:
        room = self._places.robot.footprint.inner_radius
        return np.asarray(discs[history.distances_to_trail(discs[:, :2], since) > room])

    def _believe(self, fears: Sequence[Array], history: History) -> None:
        for discs in fears:
            self._guess(self._untrodden(discs, history), history)

    def _guess(self, discs: Array, history: History) -> None:
        places = self._places
        pane = unseen.pane_between(discs, places.discs, places.robot.footprint, history)
        places.learn(unseen.with_discs(places.lessons, np.vstack([discs, pane]), guessed=True))


def _gap(first: Array, second: Array) -> float:
    """Between the nearest centres of two sets of discs."""
    return float(np.linalg.norm(first[:, None, :2] - second[:, :2], axis=2).min(initial=math.inf))
