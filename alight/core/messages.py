"""The one mapping between plain data and standard ROS 2 messages.

Writers give nested dicts of a message's fields, from which the nodes build rclpy's classes and
the recorder builds rosbags'. Readers take either class.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from alight.geometry import Array, Pose, Quaternion, Vector3, quaternion_of, yaw_of
from alight.readings import BASE_FRAME, LIDAR_FRAME, Command, Imu, Odometry, PoseFix, Scan

Fields = dict[str, Any]
Message = Any

TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
BOOL, STRING = "std_msgs/msg/Bool", "std_msgs/msg/String"
FLOATS = "std_msgs/msg/Float32MultiArray"
PATH, POLYGON = "nav_msgs/msg/Path", "geometry_msgs/msg/PolygonStamped"
JOY = "sensor_msgs/msg/Joy"
BATTERY, IMU = "sensor_msgs/msg/BatteryState", "sensor_msgs/msg/Imu"
READING_TYPES = {
    "scan": "sensor_msgs/msg/LaserScan",
    "pose": "geometry_msgs/msg/PoseWithCovarianceStamped",
    "odom": "nav_msgs/msg/Odometry",
}
POINT, POSE = "geometry_msgs/msg/PointStamped", "geometry_msgs/msg/PoseStamped"

LEAST_CHARGE = 0.001
"""Of a flat battery: zero would mean that its charge is not known."""
OPENCR_EMPTY_VOLTS = 10.5
"""Below this a TurtleBot3's board leaves the percentage at whatever it last was."""
_OVERFULL = 1.05  # A gauge that counts from 0 to 1 may overshoot so far.


def time_fields(seconds: float) -> Fields:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return {"sec": whole, "nanosec": nanoseconds}


def header(stamp: float, frame: str) -> Fields:
    return {"stamp": time_fields(stamp), "frame_id": frame}


def stamp_of(message: Message) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec * 1e-9)


def vector_fields(values: Sequence[float]) -> Fields:
    return dict(zip("xyzw", map(float, values), strict=False))


def xyz_of(vector: Message) -> Vector3:
    return vector.x, vector.y, vector.z


def xyzw_of(rotation: Message) -> Quaternion:
    return rotation.x, rotation.y, rotation.z, rotation.w


def _pose_fields(position: Vector3, orientation: Quaternion) -> Fields:
    return {"position": vector_fields(position), "orientation": vector_fields(orientation)}


def pose_of(position: Message, orientation: Message) -> Pose:
    return Pose(position.x, position.y, yaw_of(xyzw_of(orientation)))


def twist_fields(command: Command) -> Fields:
    linear, angular = (command.forward, command.left, command.up), (0.0, 0.0, command.turn)
    return {"linear": vector_fields(linear), "angular": vector_fields(angular)}


def stamped_twist_fields(command: Command, stamp: float) -> Fields:
    return {"header": header(stamp, BASE_FRAME), "twist": twist_fields(command)}


def command_of(message: Message) -> Command:
    """From a Twist or a TwistStamped."""
    twist = message.twist if hasattr(message, "twist") else message
    return Command(twist.linear.x, twist.angular.z, twist.linear.y, twist.linear.z)


def scan_fields(scan: Scan) -> Fields:
    return {
        "header": header(scan.stamp, LIDAR_FRAME),
        "angle_min": float(scan.angle_min),
        "angle_max": float(scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)),
        "angle_increment": float(scan.angle_increment),
        "range_min": float(scan.range_min),
        "range_max": float(scan.range_max),
        "ranges": np.asarray(scan.ranges, np.float32),
    }


def scan_of(message: Message) -> Scan:
    pattern = message.angle_min, message.angle_increment, message.range_min, message.range_max
    return Scan(stamp_of(message), *pattern, np.array(message.ranges, np.float32))


def odometry_fields(odometry: Odometry) -> Fields:
    twist = {"linear": vector_fields(odometry.linear), "angular": vector_fields(odometry.angular)}
    return {
        "header": header(odometry.stamp, odometry.frame),
        "child_frame_id": BASE_FRAME,
        "pose": {"pose": _pose_fields(odometry.position, odometry.orientation)},
        "twist": {"twist": twist},
    }


def odometry_of(message: Message) -> Odometry:
    pose, twist = message.pose.pose, message.twist.twist
    vectors = (
        xyz_of(pose.position),
        xyzw_of(pose.orientation),
        xyz_of(twist.linear),
        xyz_of(twist.angular),
    )
    return Odometry(stamp_of(message), *vectors, message.header.frame_id)


def fix_fields(fix: PoseFix) -> Fields:
    variances = np.square([fix.position_sigma, fix.position_sigma, 0, 0, 0, fix.yaw_sigma])
    pose = _pose_fields((fix.pose.x, fix.pose.y, 0.0), quaternion_of(fix.pose.yaw))
    return {
        "header": header(fix.stamp, fix.frame),
        "pose": {"pose": pose, "covariance": np.diag(variances).ravel()},
    }


def fix_of(message: Message) -> PoseFix:
    pose, covariance = message.pose.pose, message.pose.covariance
    variances = (covariance[0] + covariance[7]) / 2, covariance[35]
    position_sigma, yaw_sigma = (math.sqrt(each) if each > 0 else 0.0 for each in variances)
    frame, planar = message.header.frame_id.lstrip("/"), pose_of(pose.position, pose.orientation)
    return PoseFix(stamp_of(message), planar, position_sigma, yaw_sigma, frame)


def imu_fields(stamp: float, imu: Imu) -> Fields:
    names = "orientation", "angular_velocity", "linear_acceleration"
    return {"header": header(stamp, BASE_FRAME)} | dict(
        zip(names, map(vector_fields, imu), strict=True)
    )


def battery_fields(stamp: float, charge: float, volts: float = math.nan) -> Fields:
    unknown = dict.fromkeys(("temperature", "current", "charge", "capacity"), math.nan)
    known = {"voltage": float(volts), "percentage": float(charge), "present": True}
    return {"header": header(stamp, ""), **unknown, **known}


def charge_of(message: Message) -> float | None:
    """From 0 to 1. Some drivers give per cent, and those that do not know leave it at zero."""
    percentage = float(message.percentage)
    if _is_of_a_flat_turtlebot3(message):
        return max(percentage / 100 * (message.voltage >= OPENCR_EMPTY_VOLTS), LEAST_CHARGE)
    if not percentage > 0:
        return None
    return min(percentage / (100 if percentage > _OVERFULL else 1), 1.0)


def _is_of_a_flat_turtlebot3(battery: Message) -> bool:
    """Its last per cent or so would pass for a share. ROBOTIS's driver states a pack of 1.8 Ah,
    and measures nothing but the voltage, which for three cells is above that of any two."""
    is_low = 8.5 < battery.voltage < OPENCR_EMPTY_VOLTS + 0.05 and battery.percentage >= 0
    is_gauged = battery.charge or battery.capacity or battery.current
    return bool(is_low and not is_gauged and abs(battery.design_capacity - 1.8) < 1e-3)


def transform_fields(
    stamp: float, parent: str, child: str, at: Vector3, turned: Quaternion
) -> Fields:
    transform = {"translation": vector_fields(at), "rotation": vector_fields(turned)}
    return {"header": header(stamp, parent), "child_frame_id": child, "transform": transform}


def path_fields(points: Array, frame: str, stamp: float) -> Fields:
    poses = [{"pose": {"position": vector_fields(each)}} for each in points.tolist()]
    return {"header": header(stamp, frame), "poses": poses}


def polygon_fields(corners: Array, frame: str, stamp: float) -> Fields:
    polygon = {"points": [vector_fields(each) for each in corners.tolist()]}
    return {"header": header(stamp, frame), "polygon": polygon}


def points_of(points: list[Message]) -> Array:
    """(n, 2) from Point or Point32 messages."""
    return np.array([(point.x, point.y) for point in points]).reshape(-1, 2)
