"""TF and frame names over DDS."""

import math
import time
from types import SimpleNamespace

import numpy as np
import pytest

from alight.core import messages
from alight.core.frames import FrameTree
from alight.core.messages import PATH, POLYGON, READING_TYPES, TWIST
from alight.core.transforms import TF_MESSAGE
from alight.geometry import Pose
from alight.ground.frames import RobotFrames
from alight.readings import STOP, PoseFix
from alight.robots.ground import Lidar
from support import reading_fields, readings_at
from transforming import level, turned

pytest.importorskip("tf2_msgs")
pytestmark = pytest.mark.thorough

from rclpy.node import Node  # noqa: E402

from alight_families.ground.mount_check import MountCheck  # noqa: E402
from alight_ros.parameters import PLANT_KIND, SIMULATED  # noqa: E402
from alight_ros.tf import STATIC, renamed  # noqa: E402
from alight_ros.tf_listener import TransformListener  # noqa: E402
from alight_ros.topics import LATCHED, Publisher  # noqa: E402

SQUARE = np.array([(-1.0, -1.0), (3.0, -1.0), (3.0, 3.0), (-1.0, 3.0)])


def transforms(stamp, *links):
    return {"transforms": [messages.transform_fields(stamp, a, b, *x) for a, b, x in links]}


@pytest.fixture
def base_in(probe):
    """Makes a base in a namespace, which keeps sending that it is at `x` in its odom."""
    nodes = []

    def make(namespace, topic, x, prefix=""):
        nodes.append(node := Node("base", namespace=namespace, context=probe.context))
        Publisher(node, READING_TYPES["odom"], "odom")
        tf, link = Publisher(node, TF_MESSAGE, topic), (f"{prefix}odom", f"{prefix}base", level(x))
        probe.node.create_timer(0.02, lambda: tf.publish(transforms(time.time(), link)))

    yield make
    for node in nodes:
        node.destroy_node()


@pytest.mark.parametrize(
    ("own", "other", "prefix", "kind", "heard"),
    [
        pytest.param("tf", "/tf", "", "", {1}, id="own tree beside a robot on /tf"),
        pytest.param("/tf", "tf", "", "", {1}, id="on /tf beside a robot with its own tree"),
        pytest.param("/tf", "/tf", "a/", "", {1}, id="prefixed frames on one /tf"),
        pytest.param("/tf", "/tf", "", "", set(), id="the same frames on one /tf"),
        pytest.param("unused", "/tf", "", "", set(), id="no TF beside a robot on /tf"),
        pytest.param("/tf", "tf", "a/", SIMULATED, set(), id="a simulation"),
    ],
)
def test_a_robot_in_a_namespace_takes_only_its_own_transforms(
    probe, base_in, monkeypatch, own, other, prefix, kind, heard
):
    monkeypatch.setenv(PLANT_KIND, kind)
    monkeypatch.setattr("alight_ros.tf_listener._LOOK_SECONDS", 0.02)
    base_in(probe.namespace, own, 1, prefix)
    base_in("/other", other, 2)
    probe.listen(TF_MESSAGE, "/tf")
    listener, seen = TransformListener(probe.node), set()

    def has_heard_enough():
        listener.catch_up(f"{prefix}odom")
        if found := listener.tree.lookup(f"{prefix}odom", f"{prefix}base"):
            seen.add(found.at[0])
        return seen >= heard and len(probe.heard["/tf"]) > 15

    probe.until(has_heard_enough)
    assert seen == heard


class StandingRobot:
    """Its clock is an hour ahead. It sends a `pose` or transforms once it is given them."""

    def __init__(self, probe, names):
        self.probe, self.names, self.fix, self.links = probe, names, None, []
        probe.listen(TWIST, "cmd_vel")
        self.publishers = {x: Publisher(probe.node, kind, x) for x, kind in READING_TYPES.items()}
        probe.node.create_timer(0.1, self.publish)

    def publish(self):
        readings = readings_at(now := time.time() + 3600)
        fields = {x: y for x, y in reading_fields(readings).items() if x in ("scan", "odom")}
        if self.fix:
            fields["pose"] = messages.fix_fields(PoseFix(now, self.fix, 0.1, 0.1))
        for topic in fields:
            self.publishers[topic].publish(renamed(fields[topic], self.names))
        if self.links:
            if "tf" not in self.publishers:
                self.publishers["tf"] = Publisher(self.probe.node, TF_MESSAGE, "/tf")
            self.publishers["tf"].publish(transforms(now + 1, *self.links))

    def mount(self, *links):
        Publisher(self.probe.node, TF_MESSAGE, "/tf_static", STATIC).publish(transforms(0, *links))

    def has_been_driven(self):
        return any(messages.command_of(x) != STOP for x in self.probe.heard["cmd_vel"])


def test_a_prefixed_map_is_found_in_pose_with_no_argument_and_no_tf(up, probe):
    robot = StandingRobot(probe, {"map": "robot1/map"})
    fence = messages.polygon_fields(SQUARE, "robot1/map", 0)
    Publisher(probe.node, POLYGON, "geofence", LATCHED).publish(fence)
    cells = np.zeros((60, 60), np.int8)
    cells[30:] = 100  # Solid from y = 1 on.
    info = {
        "resolution": 0.1,
        "width": 60,
        "height": 60,
        "origin": {"position": {"x": -2.0, "y": -2.0}},
    }
    grid = {"header": messages.header(0, "robot1/map"), "info": info, "data": cells.ravel()}
    Publisher(probe.node, "nav_msgs/msg/OccupancyGrid", "map", LATCHED).publish(grid)
    probe.listen(POLYGON, "geofence_in_use")
    probe.listen(PATH, "route")
    system = up(plant="external", autostart=True)
    probe.until(lambda: "geofence refused: unknown frame" in system.log.read_text())
    robot.fix = Pose()
    probe.until_status(started=True, frame="map")
    probe.send_goal(0.0, 2.8, "robot1/map")
    probe.until_status(reason="no route to the goal")
    probe.send_goal(1.0, 0.0, "robot1/map")
    probe.until_status(driver="policy", goal=[1, 0])
    probe.until(robot.has_been_driven)
    probe.until(lambda: probe.last("route").poses)
    route, fence = probe.last("route"), probe.last("geofence_in_use")
    assert route.header.frame_id == fence.header.frame_id == "robot1/map"
    assert messages.points_of(fence.polygon.points) == pytest.approx(SQUARE)


def test_tf_alone_localises_and_a_mount_that_comes_late_forbids_the_start(up, probe):
    robot = StandingRobot(probe, {x: f"r/{x}" for x in ("odom", "base_link", "laser")})
    robot.links = [("r/map", "r/odom", level(5, 6)), ("map", "odom", level(9))]
    system = up(plant="external", autostart=True)
    probe.until_status(frame="map", odom_origin=[5, 6, 0])
    robot.mount(
        ("r/base_link", "r/laser", turned(math.pi, 0, math.pi / 2, at=(0.1, 0, 0.2))),
        ("r/map", "ceiling", turned(math.pi, at=(5, 6, 3))),
    )
    cure = "write lidar: {x: 0.1, y: 0.0, yaw: 1.571, upside_down: true}"
    probe.until(lambda: cure in probe.status["warning"])
    probe.send_goal(1.0, 2.0, "ceiling")
    probe.until(lambda: probe.status["goal"] == pytest.approx([6, 4]))
    assert cure in probe.call("start").message
    probe.until(lambda: "autostart refused: the robot file has" in system.log.read_text())
    assert not robot.has_been_driven()


def test_a_mount_that_differs_in_x_alone_waits_for_the_wheels_frames():
    frames = RobotFrames(tree := FrameTree(), base="base_link")
    check = MountCheck(Lidar(x=0.12, z=0.2), frames, SimpleNamespace(has_senders=True))
    check.admits_scan(time.monotonic() + 3600, "laser")
    tree.set("base_link", "laser", 0.0, level(0), is_static=True)
    check.look()
    assert check.is_awaited and not check.fault
    for side, y in (("left", 0.2), ("right", -0.2)):
        tree.set("base_link", f"{side}_wheel", 1.0, level(-0.12, y))
    for tree.now in (0.0, 60.0):  # By then they have expired.
        check.look()
        assert not check.is_awaited and not check.fault


@pytest.mark.parametrize("has_pose", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_simulator_takes_given_names_and_its_tf_tells_no_more_than_pose(up, probe, has_pose):
    for kind, topic in (TF_MESSAGE, "tf"), (READING_TYPES["pose"], "pose"), (PATH, "route"):
        probe.listen(kind, topic)
    listener = TransformListener(probe.node)
    up(pose=has_pose, map_frame="world", odom_frame="wheels", base_frame="body")
    probe.until(lambda: probe.last("route").poses)
    frames, tree = ["body", "wheels", "world"][: 2 + has_pose], listener.tree
    probe.until(lambda: listener.catch_up(frames[-1]) or tree.lookup(frames[-1], "laser"))
    assert tree.ancestors("body") == frames
    probe.until(lambda: probe.last("route").header.frame_id == frames[-1])
    if has_pose:
        begun = max(tree.links[each].stamp for each in frames[:2])
        probe.until(lambda: messages.stamp_of(probe.last("pose")) > begun)
        fix = messages.fix_of(probe.last("pose"))
        probe.until(lambda: listener.catch_up("") or tree.links["body"].stamp > fix.stamp)
        assert tree.lookup(fix.frame, "body", fix.stamp).planar == pytest.approx(fix.pose)
