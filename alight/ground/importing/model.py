"""What a description of a robot holds, whatever its format. SI units, in one frame with z up."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from alight.geometry import Array

NO_POINTS = np.empty((0, 3))
DIFFERENTIAL = re.compile("diff.?drive|skid.?steer", re.IGNORECASE)
_FEWEST_ROLLERS = 5


class UnfitError(Exception):
    """Its text follows the file's name, and gives the cause and the way out."""


class Link(NamedTuple):
    points: Array
    """(n, 3), of its colliders, or of what is drawn if it has none."""
    mass: float
    """0 if the file gives none."""
    meshes: tuple[str, ...] = ()
    """The names of their files, which may say what it is."""


class Joint(NamedTuple):
    name: str
    parent: str
    kind: Literal["fixed", "slides", "swings", "spins"]
    """One that swings has limits to its turn."""
    centre: Array
    axis: Array
    top_speed: float | None = None
    """In rad/s."""

    @property
    def turns(self) -> bool:
        return self.kind in ("swings", "spins")

    @property
    def is_a_swivel(self) -> bool:
        return self.turns and abs(self.axis[2]) > 0.7


def turning(
    name: str, parent: str, centre: Array, axis: Array, sweep: float, speed: float
) -> Joint:
    """`sweep` is the angle between its limits. A `speed` of 0 or less is no limit."""
    if not (length := np.linalg.norm(axis)):
        raise UnfitError("its axis is zero. Give the one that it turns about")
    top_speed = float(speed) if speed > 0 else None
    return Joint(
        name, parent, "spins" if sweep > 6.2 else "swings", centre, axis / length, top_speed
    )


class Scanner(NamedTuple):
    """A lidar, or a frame that is named like one."""

    name: str
    frame: Array
    """4 x 4, without scale."""
    stated: dict[str, float]
    """By the keys of a robot file's `lidar`."""
    angles: tuple[float, float] | None = None
    """Of its first and last beams."""
    is_planar: bool = True


@dataclass
class Drive:
    """What a simulator's plugins and ros2_control's controllers say of how it is driven."""

    plugins: list[str] = field(default_factory=list)
    """The file of each plugin, and the type of each controller."""
    stated: dict[str, float] = field(default_factory=dict)
    """By the keys of a robot file's `drive` and `limits`."""
    sides: dict[str, int] = field(default_factory=dict)
    """By the name of a driven joint: 1 on the left, and -1 on the right."""

    @property
    def is_differential(self) -> bool:
        return any(map(DIFFERENTIAL.search, self.plugins))


@dataclass
class Model:
    name: str
    links: dict[str, Link]
    joints: dict[str, Joint]
    """By the link that each one carries. They form a tree."""
    faces_x: bool
    """Whether the format's convention has x forward."""
    sensors: list[Scanner] = field(default_factory=list)
    frames: dict[str, Array] = field(default_factory=dict)
    """4 x 4 by name, parents first: where to look for a lidar when there are no sensors."""
    drive: Drive = field(default_factory=Drive)
    unread: list[str] = field(default_factory=list)
    """The shapes that are missing from the links' points, and why."""

    def lineage(self, link: str) -> list[str]:
        """The link, its parent, and so on to the root."""
        line = [link]
        while line[-1] in self.joints:
            line.append(self.joints[line[-1]].parent)
        return line

    def carried_by(self, link: str) -> list[str]:
        """With the link itself."""
        carried = [link]
        for each in carried:
            carried += self._children.get(each, ())
        return carried

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {}
        for link, joint in self.joints.items():
            children.setdefault(joint.parent, []).append(link)
        return children

    def turning_above(self, link: str) -> list[str]:
        """Those of its ancestors that turn on their parents, the nearest first."""
        return [each for each in self.lineage(link)[1:-1] if self.joints[each].turns]

    def is_of_the_body(self, link: str) -> bool:
        return not any(self.joints[each].turns for each in self.lineage(link)[:-1])

    def has_rollers(self, link: str) -> bool:
        spinning = (x for x in self.carried_by(link)[1:] if self.joints[x].kind == "spins")
        return sum(self.turning_above(x)[0] == link for x in spinning) >= _FEWEST_ROLLERS

    def points_of(self, links: list[str]) -> Array:
        return np.concatenate([NO_POINTS, *(self.links[each].points for each in links)])
