"""The draft of a running robot's file."""

import math
import re

import numpy as np
import pytest

from alight.export.urdf import to_urdf
from alight.ground.importing.controller import limits_in
from alight.ground.importing.running import Heard, draft_running
from alight.ground.links import parts_of
from alight.readings import Scan
from alight.robots import load_robot
from support import altered

MOUNT = {"x": 0.1, "y": 0.0, "z": 0.2, "yaw": 3.142, "upside_down": False}
MESH = '<mesh filename="package://absent/body.stl"/>'


def urdf_of(robot):
    return to_urdf(robot.name, parts_of(robot))


def scan(first=-math.pi, beams=360, step=math.tau / 360, ranges=(0.15, 8.0)):
    return Scan(0.0, first, step, *ranges, np.ones(beams, np.float32))


def drafted(description, scans=None, mount=MOUNT, controller=()):
    return draft_running(
        Heard(description, scans or [scan()], 7.0, "laser", mount, dict(controller))
    )


@pytest.fixture(scope="module")
def rover():
    drive = {"wheel_radius": 0.05, "track": 0.36}
    return altered(load_robot("diffbot"), drive=drive, footprint={"radius": 0.22})


@pytest.mark.parametrize(
    "name", ["turtlebot3", "turtlebot3_waffle", "turtlebot4", "diffbot", "jackal"]
)
def test_a_preset_is_recognised_and_gives_what_no_description_has(name):
    preset = load_robot(name)
    first, step = preset.lidar.beam_pattern(500)
    _, robot, found, size_unknown = drafted(urdf_of(preset), [scan(first, 500, step)], {})
    assert (found, size_unknown, robot.lidar.beams, robot.lidar.rate) == (name, "", 500, 7.0)
    assert (robot.limits, robot.gyro, robot.drivers) == (preset.limits, preset.gyro, preset.drivers)


def test_a_preset_that_carries_more_keeps_its_limits_and_grows(turtlebot):
    tray = '<collision><origin xyz="0.1 0 0.1"/><geometry><box size="0.3 0.1 0.01"/></geometry>'
    description = urdf_of(turtlebot).replace("<collision>", f"{tray}</collision><collision>", 1)
    _, robot, preset, _ = drafted(description, mount={})
    assert (preset, robot.limits) == ("", turtlebot.limits)
    assert robot.footprint.clearance(np.array([0.249, -0.104]), np.zeros(2)).max() < 0


def test_tf_and_scans_count_for_more_than_the_description(rover):
    draft, robot, preset, size_unknown = drafted(urdf_of(rover))
    lidar = robot.lidar
    assert (preset, size_unknown, robot.drive) == ("", "", rover.drive)
    assert (lidar.x, lidar.yaw, lidar.z, lidar.range_max) == (0.1, 3.142, rover.lidar.z, 8.0)
    assert draft.entries["lidar.yaw"].is_read and not draft.entries["limits.speed"].is_read


@pytest.mark.parametrize(
    ("scans", "view", "masked"),
    [
        ([scan(0.35, 320, ranges=(0.0, 100.0))], math.tau, ()),
        ([scan(math.pi, 360, -math.tau / 360)], math.tau, ()),
        ([scan(-1.0, 201, 0.01)], 2.0, ()),
        ([scan(-1.0, 301, 0.01)], 4.0, ((2.0, -1.0),)),
        ([scan(step=math.nan), scan(step=0.0)], math.tau, ()),
    ],
)
def test_the_view_is_that_of_the_scans_unless_the_driver_crops_them(rover, scans, view, masked):
    lidar = drafted(urdf_of(rover), scans, {}).robot.lidar
    assert (lidar.field_of_view, lidar.masked) == (pytest.approx(view, abs=1e-3), masked)
    assert lidar.range_min >= 0.1 and lidar.range_max <= 12


def test_a_controllers_limits_only_lower_the_drafts(rover):
    controller = {"linear.x.max_acceleration": 20.0, "angular.z.max_acceleration": 1.0}
    robot = drafted(urdf_of(rover), controller=controller | {"cmd_vel_timeout": 0.0}).robot
    assert (robot.limits.acceleration, robot.limits.turn_acceleration) == (1.0, 1.0)
    assert robot.drivers.times_out is False


def test_the_tightest_limit_that_is_in_force_counts():
    linear = {"max_acceleration": 2, "max_deceleration": -0.5, "min_acceleration": math.nan}
    linear |= {"max_velocity": 0.1, "has_velocity_limits": False}
    assert limits_in({f"linear.x.{x}": linear[x] for x in linear}) == {"acceleration": 0.5}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda urdf: None, "nobody publishes it"),
        (lambda urdf: "", "not valid XML"),
        (lambda urdf: "/home/me/robot.urdf", "not valid XML"),
        (lambda urdf: urdf[: len(urdf) // 2], "not valid XML"),
        (lambda urdf: urdf + " " * (17 << 20), "over the limit of 16 MiB"),
        (lambda urdf: urdf.replace("<link", "<xacro:wheel/><link", 1), "xacro's macros"),
        (lambda urdf: "<sdf/>", "begins with <sdf>"),
        (lambda urdf: urdf.replace("continuous", "fixed"), "no two of its joints spin"),
        (lambda urdf: urdf.replace('radius="0.22"', 'radius="220"'), "Check its units"),
        (lambda urdf: re.sub('<cylinder[^>]*"0.22"[^>]*>', MESH, urdf), "shapes are missing"),
    ],
)
def test_without_a_sound_description_the_size_is_said_to_be_unknown(rover, spoil, cause):
    draft, robot, preset, size_unknown = drafted(spoil(urdf_of(rover)))
    assert cause in size_unknown
    assert (preset, robot.lidar.x) == ("", 0.1)
    assert not any(x.is_read for key, x in draft.entries.items() if key.startswith("footprint"))


def test_the_robots_words_stay_words(rover):
    name = "a&#10;mass: 99 # &quot;$(x)"
    description = "\ufeff" + urdf_of(rover).replace('name="diffbot"', f'name="{name}"')
    robot = drafted(description.replace('left_wheel_joint"', f'{name}"')).robot
    assert robot.name == 'amass: 99 # "$(x)'
    assert robot.mass == pytest.approx(rover.mass, abs=0.01)


@pytest.mark.parametrize(("seconds", "times_out"), [(0.5, True), (1.0, True), (25.0, False)])
def test_a_long_timeout_is_as_none(rover, seconds, times_out):
    robot = drafted(urdf_of(rover), controller={"cmd_vel_timeout": seconds}).robot
    assert robot.drivers.times_out is times_out


def test_tfs_mount_is_counted_from_the_wheels_as_the_footprint_is(rover):
    behind = '<link name="centre"/><joint name="j" type="fixed"><parent link="base_link"/>'
    behind += '<child link="centre"/><origin xyz="0.12 0 0"/></joint></robot>'
    description = urdf_of(rover).replace("</robot>", behind)
    heard = Heard(description, [scan()], 7.0, "laser", MOUNT, {}, "robot1/centre")
    assert draft_running(heard).robot.lidar.x == pytest.approx(0.22)


def test_a_preset_does_not_hide_that_shapes_were_not_read(turtlebot):
    load = f'<link name="load"><collision><geometry>{MESH}</geometry></collision></link>'
    load += '<joint name="j" type="fixed"><parent link="base_link"/><child link="load"/></joint>'
    draft = drafted(urdf_of(turtlebot).replace("</robot>", f"{load}</robot>"), mount={}).draft
    assert "body.stl" in draft.text()
