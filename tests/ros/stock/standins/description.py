"""A URDF from a table of links, and a robot_state_publisher for it."""

from typing import NamedTuple

from sensor_msgs.msg import JointState
from std_msgs.msg import String

from .computer import LATCHED

ZERO = 0, 0, 0
_WHEEL_RATE = 20


class Link(NamedTuple):
    """With the joint that holds it. `shape` is its collision geometry, which lies at `centre`."""

    name: str
    parent: str = ""
    xyz: tuple = ZERO
    rpy: tuple = ZERO
    shape: str = ""
    centre: tuple = ZERO
    mass: float = 0.0
    joint: str = "fixed"
    axis: tuple = 0, 0, 1
    shape_rpy: tuple = ZERO

    @property
    def joint_name(self):
        return f"{self.name.removesuffix('_link')}_joint"


def box(*size):
    return f'<box size="{_spaced(size)}"/>'


def cylinder(radius, length):
    return f'<cylinder radius="{radius}" length="{length}"/>'


def mesh(package_path):
    """As on a laptop that lacks the vendor's package, the file is not to be had."""
    return f'<mesh filename="package://{package_path}"/>'


def urdf(name, links, prefix):
    elements = [_link(each, prefix) + _joint(each, prefix) for each in links]
    return "\n".join(['<?xml version="1.0"?>', f'<robot name="{name}">', *elements, "</robot>"])


class StatePublisher:
    """ros/robot_state_publisher: the description and the fixed joints are latched, and the joints
    that move go to `tf`."""

    def __init__(self, computer, name, links, wheel_angles):
        node = computer.node("robot_state_publisher")
        self._computer, self._wheel_angles = computer, wheel_angles
        self._moving = [each for each in links if each.joint != "fixed"]
        self._send = computer.broadcaster(node)
        self._joint_states = node.create_publisher(JointState, "joint_states", 10)
        description = String(data=urdf(name, links, computer.prefix))
        node.create_publisher(String, "robot_description", LATCHED).publish(description)
        fixed = [each for each in links if each.parent and each.joint == "fixed"]
        now = computer.now()
        computer.broadcaster(node, is_static=True)(*(self._placed(now, each) for each in fixed))
        computer.every(1 / _WHEEL_RATE, self._publish)

    def _publish(self, now):
        left, right = self._wheel_angles()
        angles = [
            (left if "left" in each.name else right) * (each.joint == "continuous")
            for each in self._moving
        ]
        names = [self._computer.prefix + each.joint_name for each in self._moving]
        state = JointState(name=names, position=angles)
        self._joint_states.publish(self._computer.headed(state, now))
        self._send(*map(lambda *pair: self._placed(now, *pair), self._moving, angles))

    def _placed(self, now, link, angle=0.0):
        # A wheel turns about its parent's y, or about the z of a wheel drop that lies on its side.
        roll, pitch, yaw = link.rpy
        is_yaw = link.axis[2] and not roll
        rpy = (roll, pitch, yaw + angle) if is_yaw else (roll, pitch + angle, yaw)
        return self._computer.transform(now, link.parent, link.name, link.xyz, rpy)


def _link(link, prefix):
    origin, parts = _origin(link.centre, link.shape_rpy), ""
    if link.shape:
        parts += f"<collision>{origin}<geometry>{link.shape}</geometry></collision>"
    if link.mass:
        inertia = '<inertia ixx="0.001" ixy="0" ixz="0" iyy="0.001" iyz="0" izz="0.001"/>'
        parts += f'<inertial><mass value="{link.mass}"/>{inertia}</inertial>'
    return f'<link name="{prefix}{link.name}">{parts}</link>'


def _joint(link, prefix):
    if not link.parent:
        return ""
    parts = f'<parent link="{prefix}{link.parent}"/><child link="{prefix}{link.name}"/>'
    parts += _origin(link.xyz, link.rpy)
    if link.joint != "fixed":
        parts += f'<axis xyz="{_spaced(link.axis)}"/>'
    if link.joint == "prismatic":
        parts += '<limit lower="0" upper="0.03" effort="0" velocity="0"/>'
    return f'<joint name="{prefix}{link.joint_name}" type="{link.joint}">{parts}</joint>'


def _origin(xyz, rpy):
    return f'<origin xyz="{_spaced(xyz)}" rpy="{_spaced(rpy)}"/>'


def _spaced(numbers):
    return " ".join(map(str, numbers))
