"""Systems as users start them, and a node of the test's own that talks to them over DDS."""

import json
import os
import signal
import subprocess
import time
from collections import defaultdict

import pytest

rclpy = pytest.importorskip("rclpy", reason="rclpy cannot be installed on this machine")

from rclpy.executors import SingleThreadedExecutor  # noqa: E402
from std_srvs.srv import Trigger  # noqa: E402

from alight.core import messages  # noqa: E402
from alight_ros import topics  # noqa: E402
from alight_ros.conversion import message_class, to_message  # noqa: E402
from support import processes  # noqa: E402

PATIENCE = 60


class Probe:
    def __init__(self, namespace):
        self.namespace = namespace
        self.context = rclpy.Context()
        self.context.init()
        self.node = rclpy.create_node("probe", namespace=namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.heard = defaultdict(list)
        self.publishers = {}
        self.listen(messages.STRING, "status")

    def close(self):
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()

    def listen(self, type_name, topic, qos=50):
        self.node.create_subscription(
            message_class(type_name), topic, self.heard[topic].append, qos
        )

    @property
    def status(self):
        return (
            json.loads(self.heard["status"][-1].data) if self.heard["status"] else defaultdict(str)
        )

    def until(self, condition, seconds=PATIENCE):
        """Returns how long it took."""
        began = time.monotonic()
        while not condition():
            assert time.monotonic() - began < seconds, f"timed out, with status {self.status}"
            self.executor.spin_once(timeout_sec=0.01)
        return time.monotonic() - began

    def until_status(self, seconds=PATIENCE, **wanted):
        return self.until(lambda: all(self.status[key] == wanted[key] for key in wanted), seconds)

    def spin(self, seconds):
        deadline = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > deadline)

    def advertise(self, type_name, topic, qos=topics.RELIABLE):
        if topic not in self.publishers:
            self.publishers[topic] = self.node.create_publisher(
                message_class(type_name), topic, qos
            )
        return self.publishers[topic]

    def publish(self, type_name, topic, fields):
        is_new, publisher = topic not in self.publishers, self.advertise(type_name, topic)
        if is_new:
            self.until(publisher.get_subscription_count)
            self.spin(0.3)  # The other end learns of the match a little later.
        publisher.publish(to_message(type_name, fields))

    def send_goal(self, x, y, frame="map"):
        fields = {"header": messages.header(0, frame), "pose": {"position": {"x": x, "y": y}}}
        self.publish("geometry_msgs/msg/PoseStamped", "goal_pose", fields)

    def call(self, service):
        client = self.node.create_client(Trigger, service)
        self.until(client.service_is_ready)
        self.spin(0.2)
        answer = client.call_async(Trigger.Request())
        self.until(answer.done)
        self.node.destroy_client(client)
        return answer.result()

    def last(self, topic):
        """Each topic is discovered in its own time, so it waits for a first message."""
        self.until(lambda: self.heard[topic])
        return self.heard[topic][-1]

    def last_odometry(self, topic="odom"):
        return messages.odometry_of(self.last(topic))


class Launched:
    def __init__(self, command, log, environment=None):
        self.log = log
        with log.open("wb") as file:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdout=file,
                stderr=file,
                env=environment,
                start_new_session=True,
            )

    def members(self):
        return processes(os.getpgid, self.process.pid)

    def kill(self, node, how=signal.SIGKILL, having=""):
        lines = self.members().items()
        (pid,) = (pid for pid, line in lines if f"nodes.{node}\0" in line and having in line)
        os.kill(pid, how)

    def interrupt(self):
        """As Ctrl-C does. Returns the exit status."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(PATIENCE)

    def close(self):
        if self.process.poll() is None:
            self.interrupt()
        for pid in self.members():
            os.kill(pid, signal.SIGKILL)
        print(self.log.read_text())
