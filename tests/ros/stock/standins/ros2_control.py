"""A home-built base under ros2_control, one of several, with slam_toolbox as it comes.

Its namespace is /robot1 and its frames begin with robot1/, on the shared /tf. Its clock is 2 s
ahead. The controller's name and settings are those of ros-controls/ros2_control_demos, in
example_2/bringup/config/diffbot_controllers.yaml. That example's body is a 10 cm cube with no
lidar, so this body is made up: a round deck, with an RPLIDAR that faces backwards.
"""

import math

import numpy as np
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_system_default as SYSTEM_DEFAULTS

from .base import Base, velocity_in
from .computer import Computer
from .description import Link, StatePublisher, cylinder
from .lidars import RplidarA1
from .slam import SlamToolbox
from .world import circle

_WHEEL = {"shape": cylinder(0.034, 0.026), "shape_rpy": (math.pi / 2, 0, 0), "mass": 0.1}
_WHEEL |= {"joint": "continuous", "axis": (0, 1, 0)}
_CASTER = {"shape": '<sphere radius="0.015"/>', "mass": 0.05}
LINKS = (
    Link("base_link", shape=cylinder(0.16, 0.1), centre=(0, 0, 0.04), mass=2.0),
    Link("left_wheel", "base_link", (0, 0.13, 0), **_WHEEL),
    Link("right_wheel", "base_link", (0, -0.13, 0), **_WHEEL),
    Link("caster_frontal_wheel", "base_link", (0.13, 0, -0.019), **_CASTER),
    Link("caster_rear_wheel", "base_link", (-0.13, 0, -0.019), **_CASTER),
    Link("laser", "base_link", (-0.03, 0, 0.13), (0, 0, math.pi), cylinder(0.035, 0.04), mass=0.17),
)
PARAMETERS = {
    "left_wheel_names": ["robot1/left_wheel_joint"],
    "right_wheel_names": ["robot1/right_wheel_joint"],
    "wheel_separation": 0.26,
    "wheel_radius": 0.034,
    "odom_frame_id": "odom",
    "base_frame_id": "base_link",
    "publish_rate": 50.0,
    "open_loop": True,
    "cmd_vel_timeout": 0.5,
    "linear.x.max_velocity": 1.0,
    "linear.x.min_velocity": -1.0,
    "linear.x.max_acceleration": 1.0,
    "angular.z.max_velocity": 1.0,
    "angular.z.min_velocity": -1.0,
    "angular.z.max_acceleration": 1.0,
}
_TOP, _ACCELERATIONS = (
    np.array([PARAMETERS[f"{axis}.max_{limit}"] for axis in ("linear.x", "angular.z")])
    for limit in ("velocity", "acceleration")
)


class DiffDrive(Base):
    """ros-controls/ros2_controllers, diff_drive_controller/src/diff_drive_controller.cpp. Its
    topics are under its own name, and it puts its namespace before its frames. A command counts
    until `cmd_vel_timeout` after its stamp, by the base's clock: an older one is dropped, and one
    with no stamp is taken as new. The limits hold for stopping too. With `open_loop`, odometry
    reports the limited command."""

    wheel_radius, track = PARAMETERS["wheel_radius"], PARAMETERS["wheel_separation"]

    def __init__(self):
        computer = Computer("/robot1", prefix="robot1/", clock_ahead=2.0)
        super().__init__(computer, circle(0.16))
        self._command, self._expires, self.dropped = np.zeros(2), -math.inf, 0
        node = computer.node("diffbot_base_controller", parameters=PARAMETERS)
        node.create_subscription(TwistStamped, "~/cmd_vel", self._obey, SYSTEM_DEFAULTS)
        self._limited = node.create_publisher(TwistStamped, "~/cmd_vel_out", SYSTEM_DEFAULTS)
        self._odom = node.create_publisher(Odometry, "~/odom", SYSTEM_DEFAULTS)
        self._send = computer.broadcaster(node)
        computer.every(1 / PARAMETERS["publish_rate"], self._publish)
        StatePublisher(computer, "diffdrive_robot", LINKS, lambda: self.wheel_angles)
        lidar = RplidarA1(self, "laser", (-0.03, 0.0, math.pi))
        # slam_toolbox's config/mapper_params_online_async.yaml
        self.slam = SlamToolbox(self, lidar, map_period=5.0, stride=0.5)

    def velocity_after(self, now, seconds):
        wanted, step = np.clip(self._command, -_TOP, _TOP), _ACCELERATIONS * seconds
        return np.clip(wanted * (now <= self._expires), self.velocity - step, self.velocity + step)

    def truth(self):
        return super().truth() | {"dropped": self.dropped}

    def _obey(self, command):
        now, stamp = self.computer.now(), command.header.stamp
        expires = (stamp.sec + stamp.nanosec / 1e9 or now) + PARAMETERS["cmd_vel_timeout"]
        if expires > now:
            self._command, self._expires = velocity_in(command.twist), expires
        else:
            self.dropped += 1

    def _publish(self, now):
        self.step(now)
        odometry = self.odometry_message(now, "base_link", self.velocity)
        self._odom.publish(odometry)
        self._send(self.computer.planar(now, "odom", "base_link", self.odometry))
        self._limited.publish(self.computer.headed(TwistStamped(twist=odometry.twist.twist), now))
