"""A goal: where it lies, how far the robot has come, and how it ended."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array, Pose, wrap_angle
from alight.ground.localisation import Localiser
from alight.ground.routes.route import Route

FARTHEST = 10_000.0  # Metres: anything beyond is a mistake, and would exhaust memory.
Cause = Literal[
    "reached",
    "cancelled",
    "no_route",
    "occupied",
    "outside_map",
    "no_pose",
    "no_progress",
    "geofence",
    "new_odom",
    "other",
]


@dataclass
class Goal:
    frame: str
    """map or odom: the goal stays put there, and the rest is given in it."""
    places: Array
    """(n, 2): those that are still to be passed, in order, and last the goal itself."""
    heading: float | None = None
    """To end with, in radians."""
    given_route: Route | None = None
    metres_before_search: float | None = None
    """How much farther the robot may drive to the next place, before its way counts as a search."""

    def place(self, index: int, localiser: Localiser) -> Array | None:
        """One of `places` in the localiser's frame; None while that lacks the goal's."""
        transform = localiser.from_fixed(self.frame)
        return None if transform is None else transform.to_parent(self.places[index])

    def from_robot(self, localiser: Localiser) -> Pose | None:
        """In base_link, for a goal that has a heading."""
        if self.heading is None or (transform := localiser.from_fixed(self.frame)) is None:
            return None
        x, y = self.places[-1].tolist()
        return localiser.pose.inverse().compose(transform.compose(Pose(x, y, self.heading)))


def check_points(points: Array) -> None:
    if not (np.abs(points) < 1e8).all():
        raise AlightError("its coordinates are not finite")
    if np.abs(np.diff(points, axis=0)).sum() > FARTHEST:
        raise AlightError(f"it is over {FARTHEST:g} m long")


def goal_through(points: Array, frame: str, heading: float | None, localiser: Localiser) -> Goal:
    """From points (n, 2) and a heading as anybody may send them."""
    if not len(points):
        raise AlightError("it has no poses")
    if not math.isfinite(heading or 0.0):
        raise AlightError("its heading is not finite")
    check_points(points)
    fixed_frame, transform = localiser.anchor(frame)
    heading = None if heading is None else wrap_angle(heading + transform.yaw)
    return Goal(fixed_frame, transform.to_parent(points), heading)


class Progress(NamedTuple):
    metres_left: float
    """Along the route to the next place, and in straight lines from there on."""
    places_left: int
    """The goal itself counts."""
    recoveries: int


class Ending(NamedTuple):
    number: int
    """The goal's."""
    cause: Cause
    reason: str
    """In words for people."""
