"""Lidars that spin clockwise, so that each beam is taken from where the robot then is."""

import array
import math

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from .world import cast, compose, wrapped

_NOISE, _DROPOUT = 0.008, 0.01


class Lidar:
    """`mount` is its pose on the base, and `posts` are the x, y and radius of the robot's own parts
    that stand in its way, too near to give a return. `latest` is the time of the last scan's stamp,
    the true x, y and yaw of each of its beams, and their ranges, with inf for no return."""

    period: float
    angles: np.ndarray
    reach: tuple

    def __init__(self, base, publisher, frame, mount, posts=()):
        self._base, self._publisher, self._frame, self._mount = base, publisher, frame, mount
        self._random, self.latest = np.random.default_rng(0), None
        self._hidden = np.zeros(len(self.angles), bool)
        for x, y, radius in posts:
            x, y = x - mount[0], y - mount[1]
            aside = wrapped(self.angles + mount[2] - math.atan2(y, x))
            self._hidden |= abs(aside) < math.asin(radius / math.hypot(x, y))
        base.computer.every(self.period, self._publish)

    def scan(self, now, ranges):
        """The time of its stamp, and the message."""
        raise NotImplementedError

    def _publish(self, now):
        self._base.step(now)
        times = now - np.linspace(0, self.period, len(self.angles))
        x, y, yaw = compose(self._base.body.poses_at(times), self._mount)
        beams = x, y, yaw + self.angles
        ranges = cast(*beams) + self._random.normal(0, _NOISE, len(times))
        is_lost = self._hidden | (self._random.random(len(times)) < _DROPOUT)
        ranges[is_lost | (ranges < self.reach[0]) | (ranges > self.reach[1])] = np.inf
        stamp, scan = self.scan(now, ranges)
        scan.scan_time, scan.time_increment = self.period, self.period / len(scan.ranges)
        self._publisher.publish(self._base.computer.headed(scan, stamp, self._frame))
        self.latest = stamp, beams, ranges


class Lds02(Lidar):
    """ROBOTIS-GIT/ld08_driver. src/transform.cpp drops the beams with no return, and src/lipkg.cpp
    spans the scan from the first that is left to the last, with NaN between, and claims a range
    from 0 to 100 m. It takes 2,300 samples a second. src/main.cpp stamps a scan as it sends it, and
    sends it best-effort."""

    period, reach = 0.2, (0.16, 8.0)
    angles = (np.arange(460) + 0.5) * math.tau / 460

    def __init__(self, base, frame, mount):
        node = base.computer.node("ld08_driver")
        publisher = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        super().__init__(base, publisher, frame, mount)

    def scan(self, now, ranges):
        first, last = np.flatnonzero(np.isfinite(ranges))[[0, -1]]
        scan = LaserScan(range_min=0.0, range_max=100.0, angle_increment=math.tau / len(ranges))
        scan.angle_min, scan.angle_max = self.angles[[first, last]].tolist()
        scan.ranges = array.array("f", np.where(np.isfinite(ranges), ranges, np.nan)[first:last])
        return now, scan


class RplidarA1(Lidar):
    """Slamtec/rplidar_ros, src/rplidar_node.cpp, with `angle_compensate`: a whole number of beams
    to a degree, from -179 degrees to 180, inf for no return, the stamp of the turn's beginning, and
    reliable delivery. The period and the range are those in turtlebot/turtlebot4's issue 149."""

    period, reach = 0.129, (0.15, 12.0)
    angles = np.linspace(-math.radians(179), math.pi, 1080)

    def __init__(self, base, frame, mount, posts=()):
        publisher = base.computer.node("rplidar_composition").create_publisher(
            LaserScan, "scan", 10
        )
        super().__init__(base, publisher, frame, mount, posts)

    def scan(self, now, ranges):
        scan = LaserScan(range_min=self.reach[0], range_max=self.reach[1])
        scan.angle_min, scan.angle_max = self.angles[[0, -1]].tolist()
        scan.angle_increment = float(self.angles[1] - self.angles[0])
        scan.ranges = array.array("f", ranges)
        return now - self.period, scan
