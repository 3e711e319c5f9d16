"""A TurtleBot3 Waffle Pi with the LDS-02 on Humble, with Cartographer. It has no namespace.

Files are those of ROBOTIS-GIT/turtlebot3, and the firmware's those of ROBOTIS-GIT/OpenCR, under
libraries/turtlebot3_ros2/src/turtlebot3.
"""

import math

import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import BatteryState, Imu

from .base import Base, velocity_in
from .computer import Computer, orient
from .description import Link, StatePublisher, box, cylinder
from .lidars import Lds02
from .slam import Cartographer
from .world import rectangle, wrapped

_WHEEL = {"shape": cylinder(0.033, 0.018), "mass": 0.0285, "joint": "continuous"}
_CASTER = {"shape": box(0.03, 0.009, 0.02), "mass": 0.005}
_ON_ITS_SIDE = -1.57, 0, 0
LINKS = (
    Link("base_footprint"),
    Link(
        "base_link",
        "base_footprint",
        (0, 0, 0.01),
        shape=box(0.266, 0.266, 0.094),
        centre=(-0.064, 0, 0.047),
        mass=1.373,
    ),
    Link("wheel_left_link", "base_link", (0, 0.144, 0.023), _ON_ITS_SIDE, **_WHEEL),
    Link("wheel_right_link", "base_link", (0, -0.144, 0.023), _ON_ITS_SIDE, **_WHEEL),
    Link("caster_back_left_link", "base_link", (-0.177, 0.064, -0.004), _ON_ITS_SIDE, **_CASTER),
    Link("caster_back_right_link", "base_link", (-0.177, -0.064, -0.004), _ON_ITS_SIDE, **_CASTER),
    Link("imu_link", "base_link", (0, 0, 0.068)),
    Link(
        "base_scan",
        "base_link",
        (-0.064, 0, 0.122),
        shape=cylinder(0.055, 0.0315),
        centre=(0.015, 0, -0.0065),
        mass=0.114,
    ),
    Link(
        "camera_link",
        "base_link",
        (0.073, -0.011, 0.084),
        shape=box(0.015, 0.03, 0.027),
        centre=(0.005, 0.011, 0.013),
    ),
    Link("camera_rgb_frame", "camera_link", (0.003, 0.011, 0.009)),
    Link("camera_rgb_optical_frame", "camera_rgb_frame", rpy=(-1.57, 0, -1.57)),
)
"""The figures of turtlebot3_description/urdf/turtlebot3_waffle_pi.urdf."""

_TOP_SPEED = 0.033 * math.tau * 77 / 60
_ACCELERATION = 1.5  # Estimated: the motors have no profile, and do what they can.


class TurtleBot3(Base):
    """turtlebot3_node/src/turtlebot3.cpp takes Twist (turtlebot3_bringup/param/humble), cuts it to
    hundredths and never lets it expire, and publishes every 50 ms. The firmware's turtlebot3.cpp
    limits it to 77 rpm, and turtlebot3_motor_driver.cpp limits each wheel by itself."""

    wheel_radius, track = 0.033, 0.287

    def __init__(self):
        super().__init__(computer := Computer(), rectangle(-0.197, 0.0855, 0.153))
        self._command, self._percentage, self.spikes = np.zeros(2), 0.0, 0
        self._reported = self.stepped, self.odometry, self.wheel_angles.mean()
        self.set_volts(11.9)
        node = computer.node("turtlebot3_node", listens=True)
        node.create_subscription(Twist, "cmd_vel", self._obey, 10)
        self._battery = node.create_publisher(BatteryState, "battery_state", 10)
        self._imu = node.create_publisher(Imu, "imu", 10)
        node = computer.node("diff_drive_controller")
        self._odom = node.create_publisher(Odometry, "odom", 10)
        self._send = computer.broadcaster(node)
        computer.every(0.05, self._publish)
        StatePublisher(computer, "turtlebot3_waffle_pi", LINKS, lambda: self.wheel_angles)
        self.slam = Cartographer(self, Lds02(self, "base_scan", (-0.064, 0.0, 0.0)))

    def set_volts(self, volts):
        """The firmware's turtlebot3.cpp counts from 0 at 10.5 V to 100 at 12.3 V, and below that
        keeps its last figure. turtlebot3_node/src/sensors/battery_state.cpp passes that on, where
        the message asks for 0 to 1."""
        self._volts = volts
        if volts >= 10.5:
            self._percentage = 100 * (volts - 10.5) / 1.8

    def velocity_after(self, now, seconds):
        wheels = np.clip(self.wheel_speeds(self._command), -_TOP_SPEED, _TOP_SPEED)
        return self.ramped(wheels, _ACCELERATION * seconds)

    def truth(self):
        return super().truth() | {"spikes": self.spikes}

    def _obey(self, twist):
        most = np.array([_TOP_SPEED, _TOP_SPEED / (self.track / 2)])
        self._command = np.clip(np.trunc(velocity_in(twist) * 100) / 100, -most, most)

    def _measured(self, now):
        """turtlebot3_node/src/odometry.cpp, with the stock `use_imu`: the turn is the difference of
        two of the IMU's headings, and is not wrapped."""
        then, pose, angle = self._reported
        self._reported = now, self.odometry, self.wheel_angles.mean()
        turn = wrapped(self.odometry[2]) - wrapped(pose[2])
        self.spikes += int(abs(turn) > math.pi)
        return np.array([(self._reported[2] - angle) * self.wheel_radius, turn]) / (now - then)

    def _publish(self, now):
        self.step(now)
        computer, imu = self.computer, Imu()
        self._odom.publish(self.odometry_message(now, "base_footprint", self._measured(now)))
        self._send(computer.planar(now, "odom", "base_footprint", self.odometry))
        orient(imu.orientation, 0, 0, self.odometry[2])
        imu.angular_velocity.z, imu.linear_acceleration.z = float(self.velocity[1]), 9.81
        self._imu.publish(computer.headed(imu, now, "imu_link"))
        battery = BatteryState(voltage=self._volts, percentage=self._percentage, present=True)
        battery.design_capacity = 1.8
        self._battery.publish(computer.headed(battery, now))
