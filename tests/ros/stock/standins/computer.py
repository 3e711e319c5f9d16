"""A robot's computer: its nodes, its clock and their loop."""

import math
import time

import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Computer:
    """`tf` is "/tf", as tf2_ros has it, or "tf" where a launch file remaps it into the namespace.
    `prefix` begins the name of every frame."""

    def __init__(self, namespace="", tf="/tf", prefix="", clock_ahead=0.0):
        self.namespace, self.tf, self.prefix = namespace, tf, prefix
        self._epoch = time.time() + clock_ahead - time.monotonic()
        self._executor, self._tasks, self._nodes = SingleThreadedExecutor(), [], []

    def now(self):
        return self._epoch + time.monotonic()

    def node(self, name, listens=False, parameters=None):
        """Only one that listens or has parameters is spun, since each makes every wait dearer."""
        node = rclpy.create_node(
            name, namespace=self.namespace, start_parameter_services=bool(parameters)
        )
        node.declare_parameters("", list((parameters or {}).items()))
        self._nodes.append(node)
        if listens or parameters:
            self._executor.add_node(node)
        return node

    def every(self, period, task):
        """Tasks get the time. Those that are due together run in the order in which they came."""
        self._tasks.append([self.now() + period, period, task])

    def run(self, goes_on):
        while goes_on():
            now = self.now()
            for entry in self._tasks:
                due, period, task = entry
                if due <= now:
                    entry[0] = due + period * (1 + (now - due) // period)
                    task(now)
            wait = min(due for due, *_ in self._tasks) - self.now()
            self._executor.spin_once(timeout_sec=max(wait, 0.0))

    def headed(self, message, seconds, frame=""):
        whole, part = divmod(round(seconds * 1e9), 10**9)
        message.header.stamp = Time(sec=whole, nanosec=part)
        message.header.frame_id = frame and self.prefix + frame
        return message

    def transform(self, seconds, parent, child, xyz, rpy):
        link = self.headed(TransformStamped(child_frame_id=self.prefix + child), seconds, parent)
        shift = link.transform.translation
        shift.x, shift.y, shift.z = map(float, xyz)
        orient(link.transform.rotation, *rpy)
        return link

    def planar(self, seconds, parent, child, pose):
        return self.transform(seconds, parent, child, (*pose[:2], 0), (0, 0, pose[2]))

    def broadcaster(self, node, is_static=False):
        """A function that sends transforms, with the qualities of service of tf2_ros's qos.hpp."""
        topic, qos = (f"{self.tf}_static", LATCHED) if is_static else (self.tf, 100)
        publisher = node.create_publisher(TFMessage, topic, qos)
        return lambda *transforms: publisher.publish(TFMessage(transforms=transforms))


def orient(quaternion, roll, pitch, yaw):
    (cr, sr), (cp, sp), (cy, sy) = ((math.cos(x / 2), math.sin(x / 2)) for x in (roll, pitch, yaw))
    quaternion.x, quaternion.y = sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy
    quaternion.z, quaternion.w = cr * cp * sy - sr * sp * cy, cr * cp * cy + sr * sp * sy
