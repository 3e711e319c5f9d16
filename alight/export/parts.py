"""A robot file as rigid parts, from which every format is written. SI units."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from alight.core.images import CAMERA_FRAME
from alight.export.markup import numbers
from alight.geometry import Vector3
from alight.readings import BASE_FRAME, LIDAR_FRAME
from alight.robots import AnyRobot, Lidar, Quadrotor, Robot
from alight.robots.camera import Camera
from alight.robots.quadrotor import GRAVITY

BODY_COLOUR, TYRE_COLOUR = (0.95, 0.6, 0.1), (0.15, 0.15, 0.15)
_ORIGIN = (0.0, 0.0, 0.0)
_WHEELS_SHARE = 0.1  # Of the robot's mass.
_FRONT_CASTER_LIFT = 0.0005
_LIGHT = 1e-3, (1e-7, 1e-7, 1e-7)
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
    colour: Vector3 = BODY_COLOUR
    friction: float = 0.3
    side: Literal["left", "right"] | None = None
    """Only of a wheel."""


def parts_of(robot: AnyRobot, crowned_tyres: bool = False) -> list[Part]:
    """Wheels are named `left_wheel`, `left_front_wheel` and so on, and casters `*_caster`. Tyres
    collide as thin discs, since the outer rim of a wide one would widen the track. Crowned ones
    are spheres, which bulge out of the footprint."""
    if isinstance(robot, Quadrotor):
        return [_airframe(robot)]
    running_gear = [*_wheels(robot, crowned_tyres), *_casters(robot)]
    return [_chassis(robot), *running_gear, lidar_part(robot.lidar)]


def camera_part(robot: AnyRobot) -> Part:
    """Its optical frame: z ahead, x right and y down. It weighs nothing in a simulator."""
    camera = robot.camera or Camera()
    top = robot.height if isinstance(robot, Robot) else robot.radius
    at = camera.x, camera.y, top + 0.02 if camera.z is None else camera.z
    rpy = -math.pi / 2 - camera.pitch, 0.0, camera.yaw - math.pi / 2
    return Part(CAMERA_FRAME, *_LIGHT, at=at, rpy=rpy)


def lidar_part(lidar: Lidar) -> Part:
    mount = (math.pi * lidar.upside_down, 0.0, lidar.yaw)
    return Part(LIDAR_FRAME, *_LIGHT, at=(lidar.x, lidar.y, lidar.z), rpy=mount)


def wheel_torque(robot: Robot) -> float:
    """Of each wheel's motor: enough to spin it against a wall, or to skid through a turn."""
    wheels = 2 if robot.drive.kind == "two_wheel" else 4
    return 2 * robot.mass * GRAVITY * robot.drive.wheel_radius / wheels


def _chassis(robot: Robot) -> Part:
    half_length, half_width, radius = robot.footprint.rounded_box
    gap = min(robot.drive.wheel_radius / 3, robot.height / 3)
    size = 2 * (half_length + radius), 2 * (half_width + radius), robot.height - gap
    mass = robot.mass * (1 - _WHEELS_SHARE)
    x, y, z = (mass * side**2 / 12 for side in size)
    hull = Shape(
        "cylinder" if radius else "box", size, (robot.footprint.offset, 0, gap + size[2] / 2)
    )
    # What is drawn ends below the lidar, so that it hides no scan.
    drawn = max(min(robot.height, 0.9 * robot.lidar.z) - gap, 0.001)
    look = hull._replace(size=(*size[:2], drawn), at=(*hull.at[:2], gap + drawn / 2))
    aft = 0.08 * robot.footprint.inner_radius * (robot.drive.kind == "two_wheel")
    centre = (-aft, 0.0, robot.drive.wheel_radius)
    return Part(
        BASE_FRAME, mass, (y + z, x + z, x + y), centre, collisions=(hull,), visuals=(look,)
    )


def _wheels(robot: Robot, crowned: bool) -> list[Part]:
    drive, radius = robot.drive, robot.drive.wheel_radius
    half_base = (drive.wheelbase or 0) / 2
    axles = {"": 0.0} if drive.kind == "two_wheel" else {"_front": half_base, "_rear": -half_base}
    mass = robot.mass * _WHEELS_SHARE / (2 * len(axles))
    tyre = Shape("cylinder", (2 * radius, 2 * radius, 0.4 * radius), rpy=(math.pi / 2, 0, 0))
    disc = tyre._replace(size=(2 * radius, 2 * radius, 0.03 * radius))
    sides: dict[Literal["left", "right"], float] = {"left": 0.5, "right": -0.5}
    return [
        Part(
            f"{side}{axle}_wheel",
            mass,
            (0.4 * mass * radius**2,) * 3,
            at=(x, share * drive.track, radius),
            collisions=(Shape("sphere", (2 * radius,) * 3) if crowned else disc,),
            visuals=(tyre,),
            colour=TYRE_COLOUR,
            friction=1.0,
            side=side,
        )
        for side, share in sides.items()
        for axle, x in axles.items()
    ]


def _casters(robot: Robot) -> list[Part]:
    """The robot rests on its wheels and the rear one; the front one catches it braking."""
    if robot.drive.kind != "two_wheel":
        return []
    reach = robot.footprint.inner_radius
    radius = min(robot.drive.wheel_radius / 2, reach / 6)
    ball = Shape("sphere", (2 * radius,) * 3)
    return [
        Part(name, *_LIGHT, at=(x * reach, 0, radius + lift), collisions=(ball,), friction=0.0)
        for name, x, lift in (("rear_caster", -0.8, 0), ("front_caster", 0.8, _FRONT_CASTER_LIFT))
    ]


def _airframe(robot: Quadrotor) -> Part:
    arm, offset = robot.arm, robot.arm / math.sqrt(2)
    arms = [
        Shape("box", (2 * arm, arm / 8, arm / 8), rpy=(0, 0, sign * math.pi / 4))
        for sign in (1, -1)
    ]
    rotors = [
        Shape("cylinder", (arm, arm, arm / 20), (x * offset, y * offset, arm / 10))
        for x in (1, -1)
        for y in (1, -1)
    ]
    hull = Shape("sphere", (2 * robot.radius,) * 3)
    return Part(BASE_FRAME, robot.mass, robot.inertia, collisions=(hull,), visuals=(*arms, *rotors))
