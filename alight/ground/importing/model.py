"""What a description of a robot holds, whatever its format. SI units, in one frame with z up."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from alight.geometry import Array

NO_POINTS = np.empty((0, 3))


class UnfitError(Exception):
    """Its text follows the file's name, and gives the cause and the way out."""


class Link(NamedTuple):
    points: Array
    """(n, 3), of its colliders, or of what is drawn if it has none."""
    mass: float
    """0 if the file gives none."""


class Joint(NamedTuple):
    name: str
    parent: str
    kind: Literal["fixed", "slides", "swings", "spins"]
    """One that swings has limits to its turn."""
    centre: Array
    axis: Array
    top_speed: float | None = None
    """In rad/s."""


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
    controller: dict[str, float] = field(default_factory=dict)
    """What a simulator's drive plugin states, by the keys of `drive` and `limits`."""
    is_holonomic: bool = False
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
        return [each for each in self.links if link in self.lineage(each)]

    def points_of(self, links: list[str]) -> Array:
        return np.concatenate([NO_POINTS, *(self.links[each].points for each in links)])
