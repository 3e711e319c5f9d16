"""Maps, reports and demonstrations from the bags of robots that never ran alight."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from foreign_bags import write_bag

from alight.core import messages
from alight.core.messages import POSE, READING_TYPES, TWIST
from alight.core.transforms import TF_MESSAGE, Transform
from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.coherence import agreement
from alight.ground.locating import commanded_track, locate
from alight.ground.logged_speeds import velocities_at
from alight.ground.logs import poses_at, read_drive
from alight.ground.mapping import map_of
from alight.ground.occupancy import occupancy
from alight.logs.bags import Bag
from alight.readings import Command, Odometry, Scan
from alight.tasks.nav.task import NavTask
from alight.tasks.task import make_task
from alight.worlds.ros_map import read_map
from alight_cli.commands import export
from alight_cli.finetuning import Lesson
from alight_cli.report.writing import write_report
from alight_families.ground.bag_cloning import demonstrations
from alight_families.ground.bag_maps import mounted
from alight_policies.runtime.policy import load_policy

LOW, HIGH = np.array([-1.5, -1.0]), np.array([3.0, 2.5])
KEYS = np.array([(0, 0, 0), (1, 0.2, 0), (10, 0, 1), (11.6, 0.2, 0), (18, 0, 0), (20, 0, 0)])
TRACK = commanded_track(KEYS)
TURNED = Pose(0.1, -0.05, math.pi / 2)


def scan_at(time, mount, upside_down, sweep=0.0):
    """Of the room between LOW and HIGH."""
    angles = np.linspace(0, math.tau, 240, endpoint=False)
    poses = poses_at(TRACK, time + sweep * (angles / math.tau - 0.5))
    eye = Pose(*poses[120]).compose(mount).position
    directions = poses[:, 2] + mount.yaw + angles * (-1 if upside_down else 1) + 1e-9
    rays = np.column_stack([np.cos(directions), np.sin(directions)])
    ranges = ((np.where(rays > 0, HIGH, LOW) - eye) / rays).min(axis=1)
    return Scan(time, 0.0, angles[1], 0.1, 12.0, ranges)


def transform(topic, time, parent, child, link):
    fields = messages.transform_fields(time, parent, child, *link)
    return time, topic, TF_MESSAGE, {"transforms": [fields]}


def rows(odometry="/odom", mount=TURNED, upside_down=False, tf="/tf_static", lag=0.0, sweep=0.0):
    """One message a key, which the base holds."""
    mast = Transform.of_rpy((0.3, 0.1, 0.2), (0.0, 0.4, 1.0))
    lidar = Transform.of_rpy((*mount[:2], 0.3), (math.pi * upside_down, 0.0, mount.yaw))
    for time, *command in KEYS:
        yield time, "/cmd_vel", TWIST, messages.twist_fields(Command(*command))
    for time in np.arange(0, 20, 0.2):
        if tf and (tf == "/tf" or not time):
            yield transform(tf, time, "/base_link", "mast", mast)
            yield transform(tf, time, "mast", "laser", mast.inverse().compose(lidar))
        pose = Pose(*poses_at(TRACK, np.array([time]))[0])
        if odometry == "/tf":
            yield transform("/tf", time, "odom", "base_link", Transform.level(pose))
        elif odometry:
            fields = messages.odometry_fields(Odometry.planar(time, pose, 0.0, 0.0))
            yield time, odometry, READING_TYPES["odom"], fields
        scan = replace(scan_at(time - lag, mount, upside_down, sweep), stamp=time)
        yield time, "/scan", READING_TYPES["scan"], messages.scan_fields(scan)


def errors_of(grid, origin=Pose()):
    """Metres from each solid cell to the room's walls."""
    points = origin.to_child(grid.centres_of(np.argwhere(grid.solid)))
    assert len(points) > 280
    return np.abs(np.minimum(points - LOW, HIGH - points).min(axis=1))


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "drive", rows())


def exported(path, out, *options):
    arguments = [str(path), "--to", "map", "--out", str(out), "--json", *options]
    return json.loads(CliRunner().invoke(export.command, arguments, catch_exceptions=False).stdout)


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"odometry": "/tf", "tf": "/tf", "upside_down": True},
        {"odometry": None},
        {"odometry": "/wheels", "lag": 0.3, "sweep": 0.2},
    ],
    ids=["turned", "all in tf and upside down", "no odometry", "late and slow"],
)
def test_the_map_is_sharp_whatever_the_robot_file_says(tmp_path, kind):
    path = write_bag(tmp_path / "bag", rows(**kind))
    figures = exported(path, tmp_path, "--robot", "turtlebot3")
    assert (figures["holds_together"], figures["scans_matched"]) == (True, 1)
    assert list(figures["lidar"].values()) == [0.1, -0.05, 1.571, "upside_down" in kind]
    assert figures["free_square_metres"] == pytest.approx(np.prod(HIGH - LOW), rel=0.06)
    grid = read_map(tmp_path / "map.yaml")
    free = grid.centres_of(np.argwhere(~grid.solid))
    assert [*free.min(axis=0), *free.max(axis=0)] == pytest.approx([*LOW, *HIGH], abs=0.1)


@pytest.mark.parametrize(
    ("kind", "said", "holds"),
    [
        ({"mount": Pose(yaw=1.0)}, "seems to have yaw: 1.0", True),
        ({"mount": Pose(), "upside_down": True}, "upside_down: true", False),
    ],
)
def test_a_mount_that_nothing_states_is_named(tmp_path, turtlebot, caplog, kind, said, holds):
    path = write_bag(tmp_path / "bag", rows(tf=None, **kind))
    assert exported(path, tmp_path)["holds_together"] == holds
    assert said in caplog.text
    with pytest.raises(AlightError, match=said[:-1]):
        list(demonstrations(Bag(path), NavTask(turtlebot), {}))


@pytest.mark.parametrize("slip", [Pose(0.3, 0, 0), Pose(0, 0, 0.15), Pose(1, 1, 1)])
@pytest.mark.parametrize("count", [2, 15])
def test_a_smeared_map_never_has_a_high_match(bag, slip, count):
    (robot,) = mounted(log := read_drive(bag, {}), None)
    views = locate(log, robot).views
    views[-count:] = [each._replace(pose=slip.compose(each.pose)) for each in views[-count:]]
    grid, _ = occupancy(views, robot, "")
    assert errors_of(grid).max() > 0.2
    assert agreement(views, robot.lidar, grid) < 0.85


def test_odometry_that_begins_anew_does_not_tear_the_map(bag):
    log = read_drive(bag, {})
    log.odometry[30:, 1:3] += (5.0, -3.0)
    mapped = map_of(log, mounted(log, None))
    assert not mapped.fault
    assert errors_of(mapped.grid).max() < 0.08


def test_tf_gives_the_map_frame_and_the_goals_in_it(tmp_path, turtlebot):
    origin = Pose(10.0, -4.0, 2.0)
    x, y = origin.to_parent(TRACK[-1, 1:3])
    goal = {"header": messages.header(0, "map"), "pose": {"position": {"x": x, "y": y}}}
    more = [transform("/tf", time, "map", "odom", Transform.level(origin)) for time in range(20)]
    path = write_bag(tmp_path / "bag", [*rows("/tf"), *more, (0.0, "/goal_pose", POSE, goal)])
    log = read_drive(path, {})
    assert errors_of(map_of(log, mounted(log, None)).grid, origin).max() < 0.08
    task = NavTask(turtlebot, {"observation": [{"term": "goal_x"}, {"term": "goal_y"}]})
    first = next(demonstrations(Bag(path), task, {}))
    assert first.observations[0] == pytest.approx(TRACK[-1, 1:3], abs=0.02)


def test_the_topics_of_one_robot_among_several_go_together(tmp_path):
    both = [(x[0], f"/{name}{x[1]}", *x[2:]) for x in rows() for name in ("a", "b")]
    path = write_bag(tmp_path / "bag", (x for x in both if x[1] != "/b/odom"))
    with pytest.raises(AlightError, match="--use scan=/a/scan"):
        read_drive(path, {})
    topics = read_drive(path, {"scan": "b/scan"}, needs=["scan"]).topics
    assert topics == {name: f"/b/{name}" for name in ("scan", "cmd_vel", "tf_static")}


def test_the_later_place_is_the_goal_and_idle_zeros_are_not_shown(bag, turtlebot):
    ahead = {"term": "ranges", "sectors": 1, "from": -0.05, "to": 0.05}
    terms = [{"term": "goal_x"}, {"term": "goal_y"}, {"term": "speed"}, ahead]
    task = NavTask(turtlebot, {"observation": terms})
    first, second, *_ = legs = list(demonstrations(Bag(bag), task, {}))
    assert first.observations[50] == pytest.approx([1.0, 0.0, 0.2, 2.1], abs=0.11)
    assert first.actions[50] == pytest.approx(task.action_of(Command(0.2, 0.0)))
    assert second.observations[0, :2] == pytest.approx([0.0, 1.28], abs=0.15)
    shown = np.vstack([each.actions[each.is_shown] for each in legs])
    assert len(np.unique(shown, axis=0)) == 2
    assert not (shown == task.action_of(Command())).all(axis=1).any()
    assert 130 < len(shown) < 150


def test_commands_that_the_robot_did_not_follow_are_refused(tmp_path, turtlebot):
    backwards = messages.twist_fields(Command(-0.2, 0.0))
    other = [(time / 4, "/joy", TWIST, backwards) for time in range(80)]
    path = write_bag(tmp_path / "bag", [*rows(), *other])
    with pytest.raises(AlightError, match="does not move as /joy says"):
        list(demonstrations(Bag(path), NavTask(turtlebot), {}))
    assert list(demonstrations(Bag(path), NavTask(turtlebot), {"cmd_vel": "cmd_vel"}))


@pytest.mark.slow
def spoilt(path, topic, change, **kind):
    every = sorted((row for row in rows(**kind) if row[0] < 13), key=lambda row: row[0])
    for fields in [row[3] for row in every if row[1] == topic]:
        change(fields)
    return Bag(write_bag(path / "bag", every))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ranges": np.full(240, np.nan, "f4")}, "saw nothing"),
        ({"ranges": np.full(240, 2000, "f4"), "range_max": 12000.0}, "ranges in metres"),
        ({"ranges": np.zeros(0, "f4")}, "no sound messages"),
        ({"angle_increment": 0.0}, "no sound messages"),
        ({"angle_increment": 1.5}, "angles in radians"),
    ],
)
def test_no_policy_is_cloned_from_scans_that_show_nothing(tmp_path, turtlebot, change, cause):
    bag = spoilt(tmp_path, "/scan", lambda fields: fields.update(change))
    with pytest.raises(AlightError, match=cause):
        next(demonstrations(bag, make_task("nav", turtlebot), {}))


def test_a_mount_in_millimetres_is_not_believed(tmp_path, turtlebot):
    bag = spoilt(
        tmp_path,
        "/tf_static",
        lambda x: x["transforms"][0]["transform"]["translation"].update(x=99),
    )
    log = read_drive(bag, {})
    assert mounted(log, turtlebot) == [turtlebot]
    with pytest.raises(AlightError, match="m from the robot's base"):
        mounted(log, None)


def test_a_command_that_is_garbage_is_passed_over(tmp_path):
    bag = spoilt(
        tmp_path,
        "/cmd_vel",
        lambda x: x["angular"]["z"] and x["linear"].update(x=1e30),
        odometry="",
    )
    assert read_drive(bag, {}, ()).commands[:, 1].tolist() == [0, 0.2, 0.2]


def test_a_bag_teaches_a_first_policy_and_a_trained_one(bag):
    def lesson(base, recipe=None, robot=None):
        return Lesson(base, [bag], recipe, 20, 0, robot, None, {})

    base = load_policy("nav-turtlebot3")
    stages = [
        x.learn("").metadata.lineage[-1] for x in (lesson(base), lesson(None, robot="diffbot"))
    ]
    assert [(x.method, x.steps > 130) for x in stages] == [("hg-dagger", True), ("cloning", True)]
    with pytest.raises(AlightError, match="Add --robot"):
        lesson(None)
    with pytest.raises(AlightError, match="Use --recipe hg-dagger"):
        lesson(base, "rlif")


def test_a_report_shows_the_map_the_speeds_and_the_topics(bag):
    written = write_report([bag / "drive.db3"])
    page = (bag / "drive.db3.html").read_text()
    assert written["runs"] == {"bag": 1}
    for words in ('holds together">yes', 'driven, m">3.1', "yaw 1.571", "commanded", "LaserScan"):
        assert words in page


def test_a_bare_corridor_without_odometry_is_not_vouched_for(bag):
    log, angles = read_drive(bag, {}), np.arange(240) * math.tau / 240
    ranges = np.random.default_rng(0).normal(1 / np.abs(np.sin(angles + 1e-3)), 0.01, (30, 240))
    scans = [Scan(n / 5, 0.0, angles[1], 0.1, 3.5, each) for n, each in enumerate(ranges)]
    mapped = map_of(replace(log, scans=scans, odometry=log.odometry[:0]), mounted(log, None))
    assert (mapped.matched < 0.5, "bare corridor" in mapped.fault) == (True, True)


def test_speeds_that_a_base_sends_as_spikes_are_taken_from_its_poses(bag):
    times = np.arange(200) / 20
    track = np.column_stack([times, np.arange(200) // 4 * 0.04, np.zeros((200, 2))])
    spikes = np.column_stack([times, np.diff(track[:, 1], prepend=0) * 20, np.zeros(200)])
    log = replace(read_drive(bag, {}), velocities=spikes)
    assert velocities_at(log, track, times[20:])[:, 0] == pytest.approx(0.2, abs=0.02)
