"""A goal: where it lies, how far the robot has come, and how it ended."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from alight.geometry import Array
from alight.ground.routes.route import Route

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
