"""A node that knows nothing of alight's settings. It prints a word for each kind of thing that it
hears, and ends after three minutes.

    far_node.py NAMESPACE watcher    # hears `status`, `odom` and `cmd_vel`
    far_node.py NAMESPACE NAME       # a standing robot's own drivers, in a node of that name

`--ros-args` may follow.
"""

import sys
import time
from functools import cache

import rclpy

from alight.core import messages
from alight.core.messages import READING_TYPES, STRING, TWIST_STAMPED
from alight.readings import STOP
from alight_ros.topics import BEST_EFFORT, Publisher, subscribe
from support import reading_fields, readings_at


@cache
def say(word):
    print(word, flush=True)


def publish():
    for topic, fields in reading_fields(readings_at(time.time())).items():
        if topic in publishers:
            publishers[topic].publish(fields)


namespace, name = sys.argv[1:3]
rclpy.init()
node, publishers = rclpy.create_node(name, namespace=namespace), {}
subscribe(
    node,
    TWIST_STAMPED,
    "cmd_vel",
    lambda message: say("stop" if messages.command_of(message) == STOP else "move"),
)
if name == "watcher":
    subscribe(node, STRING, "status", lambda _: say("status"))
    subscribe(node, READING_TYPES["odom"], "odom", lambda _: say("odom"), BEST_EFFORT)
else:
    publishers = {x: Publisher(node, READING_TYPES[x], x, BEST_EFFORT) for x in ("scan", "odom")}
    node.create_timer(0.1, publish)
say("ready")
deadline = time.monotonic() + 180
try:
    while time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=0.1)
except (KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
    pass
