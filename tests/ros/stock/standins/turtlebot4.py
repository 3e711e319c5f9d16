"""A TurtleBot 4 Standard on Jazzy, with its gamepad and slam_toolbox.

Its namespace is /tb4. Its frames have no prefix, and its TF is on /tb4/tf and /tb4/tf_static, as in
turtlebot/turtlebot4's robot_description.launch.py and slam.launch.py.
"""

import math

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data as SENSOR_DATA
from sensor_msgs.msg import BatteryState, Joy

from .base import Base, velocity_in
from .computer import Computer
from .description import Link, StatePublisher, box, cylinder, mesh
from .lidars import RplidarA1
from .slam import SlamToolbox
from .world import circle

BUTTONS = {"b": 1, "l1": 4, "r1": 5}
_POSTS = {
    "front_left": (0.03063, 0.11431),
    "front_right": (0.03063, -0.11431),
    "rear_left": (-0.07607, 0.09066),
    "rear_right": (-0.07607, -0.09066),
}
_DROP = {"rpy": (-math.pi / 2, 0, 0), "mass": 0.05, "joint": "prismatic", "axis": (0, 1, 0)}
_WHEEL = {"shape": cylinder(0.03575, 0.015), "mass": 0.2, "joint": "continuous"}
_POST = {"shape": cylinder(0.006, 0.205), "mass": 0.26}
_BUMPER = mesh("irobot_create_description/meshes/bumper_collision.dae")
_SHELL = mesh("turtlebot4_description/meshes/shell_collision.dae")
LINKS = (
    Link("base_link", shape=cylinder(0.164, 0.06), centre=(0, 0, 0.0492), mass=2.3),
    Link("bumper", "base_link", (0, 0, 0.0392), shape=_BUMPER, mass=0.1),
    Link("bump_front_center", "base_link", (0.175, 0, 0.039)),
    Link("wheel_drop_left", "base_link", (0, 0.1165, 0.0402), **_DROP),
    Link("wheel_drop_right", "base_link", (0, -0.1165, 0.0402), **_DROP),
    Link("left_wheel", "wheel_drop_left", **_WHEEL),
    Link("right_wheel", "wheel_drop_right", **_WHEEL),
    Link("imu_link", "base_link", (0.050613, 0.043673, 0.0844)),
    Link("shell_link", "base_link", (0, 0, 0.0942), shape=_SHELL, mass=0.39),
    *(
        Link(f"{name}_tower_standoff", "shell_link", (x, y, 0.14757), **_POST)
        for name, (x, y) in _POSTS.items()
    ),
    Link(
        "tower_sensor_plate",
        "shell_link",
        (0, 0, 0.25257),
        shape=cylinder(0.137, 0.003),
        mass=0.332,
    ),
    Link(
        "rplidar_link",
        "shell_link",
        (-0.04, 0, 0.098715),
        (0, 0, math.pi / 2),
        shape=box(0.071, 0.1, 0.06),
        centre=(0, 0.013, -0.019),
        mass=0.17,
    ),
)
"""The figures of turtlebot4_description/urdf/standard/turtlebot4.urdf.xacro, and of
iRobotEducation/create3_sim's create3.urdf.xacro, which it includes."""

_TOP_SPEED, _TOP_TURN, _ACCELERATION, _TIMEOUT, _BACKUP = 0.306, 1.9, 0.9, 0.5, 0.15


class TurtleBot4(Base):
    """The topics are those of turtlebot4_robot's robot.launch.py and config/republisher.yaml.

    The base is a Create 3 with its safety on, as in create3_sim's motion_control_node.cpp: it
    stops 0.5 s after a command came, whatever its stamp; it slows both wheels together, to keep
    each under 0.306 m/s; and it backs only as far as it has just driven forward, 0.15 m at most.
    After that it refuses the whole command, with its turn. create3_docs gives the wheels'
    acceleration (docs/api/safety.md), odometry's rate (odometry.md), and `base_link` and
    `base_footprint` as two children of `odom` (ros2.md)."""

    wheel_radius, track = 0.03575, 0.233

    def __init__(self):
        super().__init__(computer := Computer("/tb4", tf="tf"), circle(0.171))
        self._command, self._commanded, self._backup = np.zeros(2), -math.inf, 0.0
        node = computer.node("create3_repub", listens=True)
        node.create_subscription(
            TwistStamped, "cmd_vel", lambda x: self._obey(x.twist), SENSOR_DATA
        )
        node.create_subscription(Twist, "cmd_vel_unstamped", self._obey, SENSOR_DATA)
        self._odom = node.create_publisher(Odometry, "odom", SENSOR_DATA)
        self._battery = node.create_publisher(BatteryState, "battery_state", SENSOR_DATA)
        self._send, self.gamepad = computer.broadcaster(node), Gamepad(computer)
        computer.every(0.05, self._publish)
        computer.every(5.0, self._publish_battery)
        StatePublisher(computer, "turtlebot4", LINKS, lambda: self.wheel_angles)
        posts = [(x, y, 0.006) for x, y in _POSTS.values()]
        lidar = RplidarA1(self, "rplidar_link", (-0.04, 0.0, math.pi / 2), posts)
        # turtlebot4_navigation/config/slam.yaml
        self.slam = SlamToolbox(self, lidar, map_period=0.5, stride=0.0)

    def velocity_after(self, now, seconds):
        self._backup = min(self._backup + self.velocity[0] * seconds, _BACKUP)
        forward, turn = self._command
        is_refused = self.gamepad.is_estopped or (forward < 0 and self._backup <= 0)
        if is_refused or now - self._commanded > _TIMEOUT:
            forward = turn = 0.0
        wheels = self.wheel_speeds((forward, np.clip(turn, -_TOP_TURN, _TOP_TURN)))
        wheels *= _TOP_SPEED / max(_TOP_SPEED, *abs(wheels))
        return self.ramped(wheels, _ACCELERATION * seconds)

    def _obey(self, twist):
        self._command, self._commanded = velocity_in(twist), self.computer.now()

    def _publish(self, now):
        self.step(now)
        self._odom.publish(self.odometry_message(now, "base_link", self.velocity))
        children = "base_footprint", "base_link"
        self._send(*(self.computer.planar(now, "odom", each, self.odometry) for each in children))

    def _publish_battery(self, now):
        battery = BatteryState(voltage=15.6, percentage=0.8, present=True)
        self._battery.publish(self.computer.headed(battery, now))


class Gamepad:
    """turtlebot4_robot's joy_teleop.launch.py: joy_linux repeats the pad's state at 20 Hz, and
    teleop_twist_joy answers each message (src/teleop_twist_joy.cpp). While L1 or R1 is held it
    sends the left stick to `cmd_vel`, at the speeds of turtlebot4_controller.config.yaml, and after
    that one stop. B sets and clears the base's own stop (config/turtlebot4.yaml)."""

    def __init__(self, computer):
        self._computer, self._has_stopped, self.is_estopped = computer, False, False
        self._joy = computer.node("joy_linux_node").create_publisher(Joy, "joy", 10)
        node = computer.node("teleop_twist_joy_node", listens=True)
        self._cmd_vel = node.create_publisher(TwistStamped, "cmd_vel", 10)
        node.create_subscription(Joy, "joy", self._teleoperate, 10)
        self._state = Joy(axes=[0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0], buttons=[0] * 13)
        computer.every(0.05, self._publish)

    def hold(self, buttons=(), forward=0.0, left=0.0):
        """All else is let go."""
        self.is_estopped ^= "b" in buttons and not self._state.buttons[BUTTONS["b"]]
        self._state.axes[0], self._state.axes[1] = left, forward
        for name, number in BUTTONS.items():
            self._state.buttons[number] = int(name in buttons)

    def _publish(self, now):
        self._joy.publish(self._computer.headed(self._state, now, "joy"))

    def _teleoperate(self, joy):
        is_turbo, is_enabled = joy.buttons[BUTTONS["r1"]], joy.buttons[BUTTONS["l1"]]
        forward, turn = (0.5, 1.9) if is_turbo else (0.2, 0.5) if is_enabled else (0.0, 0.0)
        if forward or not self._has_stopped:
            command = self._computer.headed(
                TwistStamped(), self._computer.now(), "teleop_twist_joy"
            )
            command.twist.linear.x = forward * joy.axes[1]
            command.twist.angular.z = turn * joy.axes[0]
            self._cmd_vel.publish(command)
        self._has_stopped = not forward
