"""What the three bases share: two wheels, and odometry that drifts."""

import numpy as np
from nav_msgs.msg import Odometry

from .computer import orient
from .world import Body, moved

_PERIOD = 0.02
# What no vendor's source says is estimated. The wheels are 2% smaller than believed, the heading
# drifts by 0.03 rad a metre, and the robot has driven far from odom's origin already.
_SCALE, _VEER, _FIRST_ODOMETRY = 1.02, 0.03, (1.5, -2.0, 2.2)


class Base:
    """A subclass gives `velocity_after`. Velocities are as the wheels have them: forward in m/s,
    and the turn in rad/s."""

    wheel_radius: float
    track: float

    def __init__(self, computer, outline):
        self.computer, self.body = computer, Body(outline)
        self.odometry, self.velocity = _FIRST_ODOMETRY, np.zeros(2)
        self.wheel_angles, self.stepped = np.zeros(2), computer.now()
        self.body.move(self.stepped, 0.0, 0.0)
        computer.every(_PERIOD, self.step)

    def velocity_after(self, now, seconds):
        raise NotImplementedError

    def wheel_speeds(self, velocity):
        """Left and right, in m/s."""
        return velocity[0] + np.array([-1, 1]) * velocity[1] * self.track / 2

    def velocity_of(self, wheel_speeds):
        left, right = wheel_speeds
        return np.array([(left + right) / 2, (right - left) / self.track])

    def ramped(self, wheel_speeds, step):
        """The velocity once each wheel has come up to `step` nearer to its speed."""
        present = self.wheel_speeds(self.velocity)
        return self.velocity_of(np.clip(wheel_speeds, present - step, present + step))

    def step(self, now):
        while (seconds := min(now - self.stepped, 1.5 * _PERIOD)) > 1e-6:
            self.stepped += seconds
            self.velocity = self.velocity_after(self.stepped, seconds)
            self.wheel_angles += self.wheel_speeds(self.velocity) * seconds / self.wheel_radius
            distance, turn = self.velocity * seconds
            self.odometry = moved(self.odometry, distance, turn)
            self.body.move(self.stepped, distance / _SCALE, turn - _VEER * distance)

    def odometry_message(self, now, child, velocity):
        message = Odometry(child_frame_id=self.computer.prefix + child)
        pose, twist = message.pose.pose, message.twist.twist
        pose.position.x, pose.position.y, yaw = map(float, self.odometry)
        orient(pose.orientation, 0, 0, yaw)
        twist.linear.x, twist.angular.z = map(float, velocity)
        return self.computer.headed(message, now, "odom")

    def truth(self):
        body = self.body
        names = "pose", "contacts", "least_clearance", "travelled", "turned"
        return {name: getattr(body, name) for name in names} | {"velocity": list(self.velocity)}


def velocity_in(twist):
    return np.array([twist.linear.x, twist.angular.z])
