"""A ground robot's file as rigid parts. SI units."""

import math
from typing import Literal

from alight.export.parts import LIGHT, Part, Shape
from alight.geometry import GRAVITY
from alight.readings import BASE_FRAME, LIDAR_FRAME
from alight.robots.ground import Lidar, Robot

_TYRE_COLOUR = (0.15, 0.15, 0.15)
_WHEELS_SHARE = 0.1  # Of the robot's mass.
_FRONT_CASTER_LIFT = 0.0005


def parts_of(robot: Robot, crowned_tyres: bool = False) -> list[Part]:
    """Wheels are named `left_wheel`, `left_front_wheel` and so on, and casters `*_caster`. Tyres
    collide as thin discs, since the outer rim of a wide one would widen the track. Crowned ones
    are spheres, which bulge out of the footprint."""
    running_gear = [*_wheels(robot, crowned_tyres), *_casters(robot)]
    return [_chassis(robot), *running_gear, lidar_part(robot.lidar)]


def lidar_part(lidar: Lidar) -> Part:
    mount = (math.pi * lidar.upside_down, 0.0, lidar.yaw)
    return Part(LIDAR_FRAME, *LIGHT, at=(lidar.x, lidar.y, lidar.z), rpy=mount)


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
            colour=_TYRE_COLOUR,
            friction=1.0,
            side=side,
            torque=wheel_torque(robot),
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
        Part(name, *LIGHT, at=(x * reach, 0, radius + lift), collisions=(ball,), friction=0.0)
        for name, x, lift in (("rear_caster", -0.8, 0), ("front_caster", 0.8, _FRONT_CASTER_LIFT))
    ]
