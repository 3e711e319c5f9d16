import math
from types import SimpleNamespace

import numpy as np
import pytest

from alight.core import messages
from alight.core.topics import Topic
from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.fix_source import FixSource
from alight.ground.frames import RobotFrames
from alight.ground.localisation import Localiser
from alight.ground.mount import lidar_mount, wheels_ahead
from alight.ground.scan import beam_directions
from alight.readings import Odometry, PoseFix
from alight.recording import cdr
from alight.robots.ground import Lidar
from alight_families.ground.console import GroundConsoleView
from alight_families.ground.latched import Latched
from alight_families.ground.parameters import GroundConsoleParameters
from alight_families.ground.placing import into_fixed, placed_poses
from transforming import level, trees, turned  # noqa: F401

OPTICAL = turned(-math.pi / 2, 0, -math.pi / 2, at=(0.1, 0, 0.3))
CLOCK = 5000.0  # The robot's is far from the pilot's.


class Robot:
    """It drives along x at 1 m/s, and is heard every tenth of a second."""

    def __init__(self, tree, prefix="", **names):
        self.tree, self.localiser, self.prefix = tree, Localiser(), prefix
        self.frames = RobotFrames(tree, **names)
        self.source = FixSource(self.frames, self.localiser)
        self.frames.hear_odometry(f"/{prefix}odom", f"{prefix}base_footprint")

    def step(self, map_from_odom=None, parent="map", post_dated=0.0, filtered=1.0):
        """Returns the fix that TF gives."""
        tree, odom = self.tree, f"{self.prefix}odom"
        tree.now = now = round(tree.now + 0.1, 3)
        self.localiser.add_odometry(Odometry.planar(CLOCK + now, Pose(now), 1.0, 0.0))
        if filtered:
            tree.set(odom, f"{self.prefix}base_footprint", CLOCK + now, level(filtered * now))
        if map_from_odom is not None:
            tree.set(parent, odom, CLOCK + now + post_dated, map_from_odom)
        if fix := self.source.between_steps(has_pose_sender=True):
            self.localiser.add_fix(fix)
        return fix

    def pose(self, x, frame="map"):
        fix = self.source.from_pose(PoseFix(CLOCK + self.tree.now, Pose(x), 0.1, 0.1, frame))
        if fix.frame == "map":
            self.localiser.add_fix(fix)
        return fix

    def place(self, frame, pose, stamp=0.0):
        at, turn = (SimpleNamespace(**dict(zip("xyzw", each, strict=False))) for each in pose)
        transform, fixed = into_fixed(self.frames, self.localiser, frame, stamp)
        return (
            *placed_poses([SimpleNamespace(position=at, orientation=turn)], transform)[0],
            fixed,
        )


@pytest.mark.parametrize("post_dated", [0.0, 0.2, 1.0])
@pytest.mark.parametrize("filtered", [0.0, 1.0])
def test_a_loop_closure_is_one_leap_at_once_however_it_is_dated(tree, post_dated, filtered):
    robot, offsets = Robot(tree), [1.0] * 15 + [4.0] * 15
    fixes = [robot.step(level(0, y), "map", post_dated, filtered) for y in offsets]
    assert [x.pose.y for x in fixes] == pytest.approx(offsets)
    assert robot.localiser.pose == pytest.approx((3, 4, 0))


def test_a_dead_localiser_gives_no_more_fixes_until_it_is_back(tree):
    robot = Robot(tree)
    assert robot.step(level(1), post_dated=1.0)
    assert not any(robot.step() for _ in range(50))
    assert robot.step(level(2)).pose.x == pytest.approx(7.2)


def test_the_fix_follows_the_filter_in_tf_and_not_the_wheels_topic(tree):
    robot = Robot(tree)
    fixes = [robot.step(level(1), filtered=0.8) for _ in range(20)]
    assert fixes[-1].pose.x == pytest.approx(1 + 0.8 * 2)


def test_a_localiser_may_send_the_bases_pose_in_the_map(tree):
    robot = Robot(tree)
    tree.set("map", "base_footprint", CLOCK + 0.1, level(3, 4))
    assert robot.step(filtered=0).pose == pytest.approx((3, 4, 0))


@pytest.mark.parametrize(("offset", "is_filled"), [(1.05, True), (3.0, False)])
def test_tf_fills_the_silences_of_a_pose_that_it_agrees_with(tree, offset, is_filled):
    robot = Robot(tree)
    robot.step()
    robot.pose(1.1)
    fixes = [robot.step(level(offset)) for _ in range(14)]
    assert not any(fixes[:9])
    assert all(fixes[11:]) if is_filled else not any(fixes)


def test_a_static_transform_does_not_hide_that_pose_has_died(tree):
    robot = Robot(tree)
    tree.set("map", "odom", 0.0, level(0), is_static=True)
    assert robot.step()
    robot.pose(0.1)
    assert not any(robot.step() for _ in range(30))


@pytest.mark.parametrize("name", ["robot1/map", "map", "world"])
def test_the_map_is_the_frame_above_the_robots_own_odom(tree, name):
    robot = Robot(tree, "robot1/")
    tree.set("robot2/map", "robot2/odom", CLOCK, level(9))
    assert not robot.step()
    assert robot.step(level(1), name).pose.x == pytest.approx(1.2)
    assert [robot.frames.name_of(x) for x in ("map", "odom")] == [name, "robot1/odom"]
    with pytest.raises(AlightError, match=f"unknown frame 'robot2/map': use {name}, robot1/odom"):
        robot.place("robot2/map", level(1))


def test_the_first_pose_names_the_map_unless_it_is_another_robots_or_no_map(tree):
    robot = Robot(tree, "robot1/")
    robot.step()
    others = ["robot2/map", "robot1/odom", "camera", ""]
    assert [robot.pose(1, x).frame for x in (*others, "robot1/map")] == [*others, "map"]
    with pytest.raises(AlightError, match="this robot's is robot1/map"):
        robot.pose(1, "map")
    tree.set("map", "robot1/map", 0.0, level(10), is_static=True)
    assert robot.pose(11, "map").pose.x == pytest.approx(1)


def test_a_given_map_frame_goes_before_the_one_that_would_be_found(tree):
    robot = Robot(tree, map_="earth")
    assert not robot.step(level(1))
    tree.set("earth", "map", 0.0, level(100), is_static=True)
    assert robot.step(level(1)).pose.x == pytest.approx(101.2)


def test_a_goal_in_an_optical_frame_lies_ahead_of_where_the_camera_then_was(tree):
    robot = Robot(tree)
    tree.set("base_footprint", "optical", 0.0, OPTICAL, is_static=True)
    for _ in range(10):
        robot.step(level(5, 5, 1))
    along_the_view = turned(pitch=-math.pi / 2, at=(0.5, 0.3, 2))
    assert robot.place("optical", along_the_view) == pytest.approx((3.1, -0.5, 0, "odom"))
    assert robot.place("optical", along_the_view, CLOCK + 0.45)[0] == pytest.approx(2.55)


def test_an_upside_down_frame_in_the_map_mirrors_place_and_heading_and_a_marker_expires(tree):
    robot = Robot(tree)
    tree.set("map", "ceiling", 0.0, turned(math.pi, at=(1, 1, 3)), is_static=True)
    tree.set("base_footprint", "marker", CLOCK, level(1))
    robot.step(level(5))
    assert robot.place("/ceiling", level(1, 2, 0.5)) == pytest.approx((2, -1, -0.5, "map"))
    assert robot.place("marker", level(0))[0] == pytest.approx(1.1)
    for _ in range(35):
        robot.step(level(5))
    with pytest.raises(AlightError, match="unknown frame 'marker'"):
        robot.place("marker", level(0))


def test_the_usual_names_serve_a_prefixed_robot_unless_they_are_anothers(tree):
    robot = Robot(tree, "robot1/")
    robot.step()
    names = "map", "robot1/map", "odom", "base_link"
    assert [robot.place(x, level(1))[3] for x in names] == ["map", "map", "odom", "odom"]
    tree.set("odom", "base_link", CLOCK, level(7))
    with pytest.raises(AlightError, match="unknown frame 'odom'"):
        robot.place("odom", level(1))


@pytest.mark.parametrize(
    ("mount", "values"),
    [
        (turned(yaw=math.pi / 2, at=(-0.04, 0, 0.2)), {"x": -0.04, "yaw": 1.571}),
        (turned(roll=math.pi, at=(0, 0, 0.2)), {"upside_down": True}),
        (turned(pitch=math.pi, yaw=-1, at=(0, 0, 0.2)), {"yaw": 2.142, "upside_down": True}),
        (turned(at=(0, 0.1, 0.2)), {"y": 0.1}),
    ],
)
def test_the_values_that_a_wrong_mount_is_named_with_put_beams_where_tf_does(tree, mount, values):
    frames = Robot(tree).frames
    assert lidar_mount(frames, "laser") is None
    tree.set("base_link", "laser", 0.0, mount, is_static=True)
    found = lidar_mount(frames, "/laser")
    right = Lidar(**found.values())
    assert right == Lidar(z=0.2, **values)
    assert all(f"{k}: {v}".lower() in found.fault(Lidar(z=0.2)) for k, v in values.items())
    assert found.fault(right) == found.fault(right.model_copy(update={"z": 0.5})) == ""
    (direction,) = beam_directions(right, np.array([0.7]))
    seen = mount.to_parent(np.array([(math.cos(0.7), math.sin(0.7), 0)]))[0, :2] - mount.at[:2]
    assert seen == pytest.approx((math.cos(direction), math.sin(direction)), abs=1e-3)


def test_a_scan_that_is_not_level_is_named(tree):
    frames = Robot(tree).frames
    tree.set("base_footprint", "optical", 0.0, OPTICAL, is_static=True)
    assert "tilted by 90 degrees" in lidar_mount(frames, "optical").fault(Lidar(z=0.3))


def test_the_console_clicks_in_the_names_that_odom_and_the_pilots_route_have(turtlebot):
    view, goal = GroundConsoleView(), Topic("goal_pose", messages.POSE)
    view.prepare(GroundConsoleParameters(), turtlebot)
    topics = {each.name: each for each in view.topics}

    def names_after(topic, fields):
        kind = topics[topic].type
        topics[topic].decode(cdr.deserialise(kind, cdr.serialise(kind, fields)))
        clicks = (view.click_fields(goal, np.ones((1, 2)), x, 0) for x in ("map", "odom"))
        return [each["header"]["frame_id"] for each in clicks]

    odometry = messages.odometry_fields(Odometry.planar(1, Pose(), 0, 0, "r/odom"))
    assert names_after("odom", odometry) == ["map", "r/odom"]
    assert names_after("route", {"header": messages.header(0, "r/odom")}) == ["map", "r/odom"]
    assert names_after("route", {"header": messages.header(0, "r/map")}) == ["r/map", "r/odom"]


def test_a_goal_stays_in_a_map_that_tf_has_only_just_brought(tree):
    robot = Robot(tree)
    robot.step()
    tree.set("map", "odom", CLOCK, level(5))
    assert robot.place("map", level(1)) == pytest.approx((1, 0, 0, "map"))


def test_a_geofence_on_a_prefixed_robot_waits_for_odometry_and_is_then_taken(tree):
    robot, topic = Robot(tree, "robot1/"), Topic("geofence", messages.POLYGON)
    latched = Latched(robot.frames, robot.localiser)
    header, polygon = SimpleNamespace(frame_id="base_link"), SimpleNamespace(points=[0])
    latched.hear(topic, fence := SimpleNamespace(header=header, polygon=polygon))
    assert latched.take_placeable() == []
    robot.step()
    assert latched.take_placeable() == [(topic, fence)]
    latched.hear(topic, fence)
    assert latched.take_placeable() == []


def test_the_mount_is_not_taken_by_way_of_odom_where_the_bodies_are_siblings(tree):
    frames = Robot(tree).frames
    tree.set("base_link", "laser", 0.0, level(0), is_static=True)
    tree.set("odom", "base_footprint", CLOCK, level(0, 0, 0.0))
    tree.set("odom", "base_link", CLOCK + 0.05, level(0, 0, 0.1))
    assert lidar_mount(frames, "laser").fault(Lidar(z=0.2)) == ""


def test_a_robot_file_counts_from_the_wheels_wherever_base_link_is(tree):
    frames = Robot(tree).frames
    tree.set("base_link", "laser", 0.0, level(0.05), is_static=True)
    tree.set("base_link", "left_caster_wheel", 0.0, level(0.2, 0.1), is_static=True)
    tree.set("base_link", "left_wheel", CLOCK, level(-0.12, 0.2))
    assert wheels_ahead(frames) is None
    tree.set("base_link", "right_wheel", CLOCK, level(-0.12, -0.2))
    mount = lidar_mount(frames, "laser")._replace(axle=wheels_ahead(frames))
    assert mount.fault(Lidar(x=0.17, z=0.2)) == ""
    assert "write lidar: {x: 0.17," in mount.fault(Lidar(x=0.3, z=0.2))


def test_a_base_that_has_odom_below_it_is_no_localiser(tree):
    robot = Robot(tree)
    assert not robot.step(level(-0.1), "base_footprint", filtered=0)
    assert not robot.frames.has_found_map
