"""A robot file as URDF."""

import math
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from alight.geometry import Vector3
from alight.readings import BASE_FRAME, LIDAR_FRAME
from alight.robots.ground import Robot

_WHEELS_SHARE = 0.1  # Of the robot's mass.
_FRONT_CASTER_LIFT = 0.0005


def to_urdf(robot: Robot) -> str:
    """Wheel joints are named `left_wheel`, `left_front_wheel` and so on; casters `*_caster`."""
    root = Element("robot", name=robot.name)
    drive, footprint, lidar = robot.drive, robot.footprint, robot.lidar
    radius, reach = drive.wheel_radius, footprint.inner_radius
    two_wheeled = drive.kind == "two_wheel"
    _add_body(root, robot, centre_of_mass=(-0.08 * reach * two_wheeled, 0, radius))

    half_base = (drive.wheelbase or 0) / 2
    axles = {"": 0.0} if two_wheeled else {"_front": half_base, "_rear": -half_base}
    for side, y in (("left", drive.track / 2), ("right", -drive.track / 2)):
        for axle, x in axles.items():
            name, mass = f"{side}{axle}_wheel", robot.mass * _WHEELS_SHARE / (2 * len(axles))
            link = _add_link(root, name, mass, (0.4 * mass * radius**2,) * 3)
            # A sphere rolls on one point, as a crowned tyre does; a cylinder's rim would scrub.
            _add_shape(link, "collision", "sphere", radius=radius)
            _add_shape(
                link,
                "visual",
                "cylinder",
                rpy=(math.pi / 2, 0, 0),
                radius=radius,
                length=radius / 2,
            )
            SubElement(_add_joint(root, name, "continuous", (x, y, radius)), "axis", xyz="0 1 0")
    if two_wheeled:
        # The robot rests on its wheels and the rear caster; the front one catches it braking.
        size = min(radius / 2, reach / 6)
        for name, sign, lift in (("rear_caster", -1, 0), ("front_caster", 1, _FRONT_CASTER_LIFT)):
            _add_shape(_add_link(root, name, 1e-3, (1e-7,) * 3), "collision", "sphere", radius=size)
            _add_joint(root, name, "fixed", (sign * 0.8 * reach, 0, size + lift))
    _add_link(root, LIDAR_FRAME, 1e-3, (1e-7,) * 3)
    mount = (math.pi * lidar.upside_down, 0, lidar.yaw)
    _add_joint(root, LIDAR_FRAME, "fixed", (lidar.x, lidar.y, lidar.z), mount)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode")


def _add_body(root: Element, robot: Robot, centre_of_mass: Vector3) -> None:
    half_length, half_width, radius = robot.footprint.rounded_box
    length, width = 2 * (half_length + radius), 2 * (half_width + radius)
    gap = min(robot.drive.wheel_radius / 3, robot.height / 3)
    height, mass = robot.height - gap, robot.mass * (1 - _WHEELS_SHARE)
    x, y, z = (mass * side**2 / 12 for side in (length, width, height))
    link = _add_link(root, BASE_FRAME, mass, (y + z, x + z, x + y), centre_of_mass)
    centre = (robot.footprint.offset, 0, gap + height / 2)
    for role in ("collision", "visual"):
        if radius:
            _add_shape(link, role, "cylinder", centre, radius=radius, length=height)
        else:
            _add_shape(link, role, "box", centre, size=_text((length, width, height)))


def _text(values: Vector3) -> str:
    return " ".join(f"{value:.6g}" for value in values)


def _add_link(
    root: Element, name: str, mass: float, inertia: Vector3, centre: Vector3 = (0, 0, 0)
) -> Element:
    link = SubElement(root, "link", name=name)
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "origin", xyz=_text(centre))
    SubElement(inertial, "mass", value=f"{mass:.6g}")
    ixx, iyy, izz = _text(inertia).split()
    SubElement(inertial, "inertia", ixx=ixx, iyy=iyy, izz=izz, ixy="0", ixz="0", iyz="0")
    return link


def _add_shape(
    link: Element,
    role: str,
    shape: str,
    xyz: Vector3 = (0, 0, 0),
    rpy: Vector3 = (0, 0, 0),
    **sizes: object,
) -> None:
    element = SubElement(link, role)
    SubElement(element, "origin", xyz=_text(xyz), rpy=_text(rpy))
    attributes = {name: str(value) for name, value in sizes.items()}
    SubElement(SubElement(element, "geometry"), shape, attributes)


def _add_joint(
    root: Element, child: str, kind: str, xyz: Vector3, rpy: Vector3 = (0, 0, 0)
) -> Element:
    joint = SubElement(root, "joint", name=child, type=kind)
    SubElement(joint, "parent", link=BASE_FRAME)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", xyz=_text(xyz), rpy=_text(rpy))
    return joint
