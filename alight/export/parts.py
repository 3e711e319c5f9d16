"""A robot as rigid parts, from which every format is written. SI units."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple
from xml.etree.ElementTree import Element

from alight.core.images import CAMERA_FRAME
from alight.export.markup import numbers
from alight.export.usd_prims import Prims
from alight.geometry import Vector3
from alight.robots.camera import Camera

_ORIGIN = (0.0, 0.0, 0.0)
LIGHT = 1e-3, (1e-7, 1e-7, 1e-7)
"""The mass and inertia of a part that is only there for its shape or its frame."""


class Shape(NamedTuple):
    kind: Literal["box", "cylinder", "sphere"]
    size: Vector3
    """Its extents along its own axes. A cylinder's axis is z."""
    at: Vector3 = _ORIGIN
    rpy: Vector3 = _ORIGIN

    def dimensions(self) -> dict[str, str]:
        """As both URDF and SDF name them."""
        if self.kind == "box":
            return {"size": numbers(self.size)}
        radius = {"radius": numbers([self.size[0] / 2])}
        return radius if self.kind == "sphere" else radius | {"length": numbers(self.size[2:])}


@dataclass(frozen=True)
class Part:
    """The first of a robot's is base_link. The others lie `at` and `rpy` in it, and their shapes
    in them. A wheel turns about its y, and the rest are fixed."""

    name: str
    mass: float
    inertia: Vector3
    centre_of_mass: Vector3 = _ORIGIN
    at: Vector3 = _ORIGIN
    rpy: Vector3 = _ORIGIN
    collisions: tuple[Shape, ...] = ()
    visuals: tuple[Shape, ...] = ()
    colour: Vector3 = (0.95, 0.6, 0.1)
    friction: float = 0.3
    side: Literal["left", "right"] | None = None
    torque: float = 0.0
    """These two are only of a wheel. The torque is the most that its motor gives."""


class Links(NamedTuple):
    """A robot's body, as its family describes it."""

    parts: Sequence[Part]
    rest_height: float = 0.0
    """Of base_link above the floor."""
    reach: float | None = None
    """The height below which scenery is in its way, if it drives on the floor."""
    frames: Sequence[Part] = ()
    """More for RViz and TF, which no simulator needs."""
    extend_sdf: Callable[[Element], None] = lambda model: None
    """Adds Gazebo's systems and sensors to its <model>."""
    asset: Path | None = None
    graft_asset: Callable[[Any, str], Prims] | None = None
    """Puts that USD file at a path of a stage, in place of `parts`."""


def camera_part(camera: Camera, top: float) -> Part:
    """Its optical frame: z ahead, x right and y down. `top` is the robot's, above base_link."""
    at = camera.x, camera.y, top + 0.02 if camera.z is None else camera.z
    rpy = -math.pi / 2 - camera.pitch, 0.0, camera.yaw - math.pi / 2
    return Part(CAMERA_FRAME, *LIGHT, at=at, rpy=rpy)
