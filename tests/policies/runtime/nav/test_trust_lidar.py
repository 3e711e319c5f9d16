"""The ground pilot copes with a lidar that sees wrongly, or stands and names the cause."""

import math

import numpy as np
import pytest
from faulting import sensors as faults
from rosbags.highlevel import AnyReader

from alight.core import messages
from alight.errors import AlightError
from alight.geometry import Pose
from alight.piloting import OperatorInput
from alight.readings import STOP, Command, Odometry, Readings
from alight.robots import load_robot
from alight.robots.loading import robot_from
from alight.worlds import Box, Cylinder, Walker, World
from alight_policies.runtime.nav.safety_filter import CREEP
from alight_policies.runtime.pilot import NavPilot
from support import Drive, Holds, altered, room, shared_data, speeds, touches, trail
from trusting import (
    JACKAL,
    NOOK,
    TURTLEBOT,
    assert_arrives,
    assert_stands,
    to_the_goal,
)


@pytest.mark.parametrize("onset", [0.0, 2.5])
@pytest.mark.parametrize("value", [math.inf, math.nan, 0.0, 30.0])
def test_a_lidar_that_is_dead_ahead_is_named(value, onset):
    moments = to_the_goal().run(10, spoil=faults.dead(value, 0.1, 1.2, onset))
    assert_stands(moments, "the lidar is blind from -2")


@pytest.mark.parametrize("side", [1, -1])
def test_so_is_one_that_is_dead_up_to_the_end_of_its_view_on_the_side_that_it_turns_to(side):
    walls = tuple(
        Box(2 * math.cos(x), 2 * math.sin(x), x, 0.1, 4) for x in np.arange(4) * np.pi / 2
    )
    drive = Drive(World("cell", (-2, -2, 2, 2), walls), JACKAL)
    drive.pilot.go_to(np.array([-0.5, 1.2 * side]), "map")
    assert_stands(drive.run(6, spoil=faults.dead(math.inf, 1.2 * side, 2.5)), "the lidar is blind")


def test_nan_ahead_is_not_open_floor_even_with_nothing_else_in_sight():
    drive = Drive(World("wall", (-9, -9, 9, 9), (Box(0.6, 0, 0, 0.1, 0.5),)), TURTLEBOT)
    drive.pilot.go_to(np.array([2.0, 0.0]), "map")
    assert_stands(drive.run(8, spoil=faults.dead(math.nan, 0.0, math.pi)), "blind")


def test_a_stretch_that_is_frozen_counts_as_dead():
    def freeze(ranges, angles, kept=[]):  # noqa: B006
        kept[:] = kept or [ranges.copy()]
        ranges[np.abs(angles) < 0.5] = kept[0][np.abs(angles) < 0.5]

    assert_stands(to_the_goal().run(10, spoil=faults.on_ranges(freeze, 2.0)), "blind")


def test_it_copes_with_a_dead_stretch_to_the_side_and_says_so():
    assert_arrives(to_the_goal().run(20, spoil=faults.dead(math.inf, 1.7, 0.6)), "lidar is blind")


def test_a_lidar_that_has_never_seen_anything_lets_it_only_creep():
    moments = to_the_goal().run(2, spoil=faults.dead(math.inf, 0.0, math.tau))
    assert speeds(moments).max() == pytest.approx(0.4 * CREEP, abs=0.005)
    assert "lidar has seen nothing" in moments[0].decision.warning


@pytest.mark.parametrize(
    ("robot", "value", "has_map"), [(JACKAL, math.inf, False), (TURTLEBOT, 0.0, True)]
)
def test_a_lidar_that_is_blind_from_power_on_is_named_after_a_short_way(robot, value, has_map):
    drive = to_the_goal(robot, "map")
    if has_map:
        drive.pilot.use_map(NOOK.grid(0.05))
    moments = drive.run(8, spoil=faults.dead(value, 0.0, math.tau))
    assert_stands(moments, "the lidar sees nothing")
    assert math.dist(*trail(moments)[[0, -1]]) < 0.25
    drive.pilot.start()
    assert drive.run(25)[-1].decision.event == "reached"


def test_a_blind_lidar_is_not_excused_by_a_few_specks():
    dead = faults.dead(math.inf, 0.0, math.tau)
    specks = faults.specks_of(2, 3.0, np.random.default_rng(0))
    drive = Drive(room(), TURTLEBOT)
    drive.pilot.go_to(np.array([2.5, 0.0]), "map")
    assert_stands(drive.run(20, spoil=lambda *x: (dead(*x), specks(*x))), "lidar")


@pytest.mark.parametrize("has_map", [False, True])
def test_an_empty_hall_is_crossed_on_the_word_of_a_map_or_of_a_second_start(has_map):
    drive = Drive(hall := room(half=6), TURTLEBOT)
    drive.pilot.go_to(np.array([1.0, 0.0]), "map")
    if has_map:
        drive.pilot.use_map(hall.grid(0.05))
    else:
        assert_stands(drive.run(3), "If the floor is that open, start")
        drive.pilot.start()
    assert drive.run(10)[-1].decision.event == "reached"


def test_a_blind_robot_that_is_started_again_does_not_go_on_pushing():
    drive, dead = to_the_goal(TURTLEBOT), faults.dead(math.inf, 0.0, math.tau)
    drive.run(3, spoil=dead)
    drive.pilot.start()
    drive.simulator.send(STOP)
    drive.simulator.send = lambda command: None
    assert_stands(drive.run(5, spoil=dead), "the lidar sees nothing")


def test_open_floor_ahead_is_driven_at_full_speed_after_a_look_around():
    drive = Drive(World("field", (-40, -40, 40, 40), (Cylinder(0, 2, 0.3),)), JACKAL)
    drive.pilot.go_to(np.array([12.0, 0.0]), "map")
    moments = drive.run(25)
    assert "looking around" in {moment.decision.reason for moment in moments}
    assert (moments[-1].decision.event, speeds(moments).max() > 1.8) == ("reached", True)
    assert not any(moment.decision.warning or moment.decision.help for moment in moments)


def test_a_bare_corridor_raises_no_alarm():
    walls = tuple(Box(0, y, 0, 40, 0.1) for y in (-0.6, 0.6))
    drive = Drive(World("corridor", (-20, -1, 20, 1), walls), TURTLEBOT)
    drive.pilot.go_to(np.array([5.0, 0.0]), "map")
    moments = drive.run(29)
    assert moments[-1].decision.event == "reached"
    assert not any(moment.decision.warning or moment.decision.help for moment in moments)


@pytest.mark.parametrize("robot", [JACKAL, TURTLEBOT])
@pytest.mark.parametrize("turn", [math.pi / 2, -2.2, 3.0])
def test_a_turned_lidar_is_named_with_its_yaw(robot, turn):
    moments = to_the_goal(robot, simulated=robot.with_lidar_yaw(turn)).run(6)
    assert_stands(moments, "set lidar.yaw to ")
    advised = float(moments[-1].decision.help.split("lidar.yaw to ")[1].split(",")[0])
    assert math.cos(advised - turn) > math.cos(0.25)
    assert np.abs(speeds(moments)).max() < 0.15


def test_a_lidar_that_is_knocked_round_on_the_way_is_named_and_start_tries_again():
    drive = to_the_goal()
    assert_stands(drive.run(7, spoil=faults.remounted(2.0, False, 2.5)), "lidar is turned")
    assert speeds(drive.run(2, Holds(2.0), spoil=faults.remounted(2.0, False))).max() < 0.15
    drive.run(0.5, Holds(0.0))
    drive.pilot.start()
    assert drive.run(20)[-1].decision.event == "reached"


@pytest.mark.parametrize("turn", [0.3, -0.65])
def test_a_lidar_that_is_askew_is_turned_back(turn):
    moments = to_the_goal(simulated=JACKAL.with_lidar_yaw(turn)).run(20)
    assert_arrives(moments, "askew")
    assert float(moments[-1].decision.warning.split()[-1]) == pytest.approx(turn, abs=0.1)


@pytest.mark.parametrize("robot", [JACKAL, TURTLEBOT])
def test_a_mirrored_lidar_is_named(robot):
    drive = to_the_goal(robot, simulated=altered(robot, lidar={"upside_down": True}))
    assert_stands(drive.run(6), "lidar.upside_down to true")


@pytest.mark.parametrize(
    "places",
    [
        [(0.18, 0.196), (0.18, -0.196), (-0.1, 0.2)],
        [(0.17, 0.0)],
        [(0.1, 0.216)],
        [(0.1, 0.25)],
    ],
    ids=["just inside", "right ahead", "on the edge", "sticking out"],
)
def test_its_own_posts_are_no_obstacles(places):
    spoil = faults.posts_at(np.array(places), 0.012, JACKAL, np.random.default_rng(0))
    moments = to_the_goal().run(25, spoil=spoil)
    assert (moments[-1].decision.event, touches(moments)) == ("reached", False)
    assert not any(x.decision.warning or x.decision.help for x in moments)
    assert moments[-1].decision.clearance > 0.3


def test_posts_are_named_while_it_cannot_move_to_tell_them_from_obstacles():
    places = 0.12 * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
    spoil = faults.posts_at(places, 0.01, TURTLEBOT, np.random.default_rng(0))
    drive = to_the_goal(TURTLEBOT)
    drive.simulator.send = lambda command: None  # A turn on the spot would show them carried.
    assert "lidar.masked" in drive.run(7, spoil=spoil)[-1].decision.warning


@pytest.mark.parametrize("robot", [JACKAL, TURTLEBOT])
def test_specks_cost_no_time(robot):
    moments = to_the_goal(robot).run(30, spoil=faults.specks_of(6, 1.0, np.random.default_rng(0)))
    assert_arrives(moments)
    assert len(moments) < 1.2 * len(to_the_goal(robot).run(30))


def test_a_chairs_leg_is_no_speck():
    moments = Drive(room(Cylinder(2.5, 0.1, 0.008)), JACKAL, (-2, 0, 0)).run(8, Holds(2.0))
    assert not touches(moments)
    assert (speeds(moments).max() > 1.8, 2.1 < trail(moments)[-1, 0] < 2.24) == (True, True)


def test_a_stretch_that_dies_before_a_lone_box_while_the_robot_stands_is_named():
    drive = Drive(World("box", (-40, -40, 40, 40), (Box(2.5, 0, 0, 0.3, 0.4),)), JACKAL)
    drive.run(0.1)
    drive.pilot.go_to(np.array([0.8, 0.0]), "map")
    assert drive.run(30)[-1].decision.event == "reached"
    drive.run(2, spoil=(dies := faults.dead(math.inf, 0.0, 1.2, drive.simulator.time + 1)))
    assert speeds(drive.run(4, Holds(2.0), spoil=dies)).max() < 0.15


def test_a_stretch_that_flickers_is_named_and_does_no_harm():
    rng, dies = np.random.default_rng(0), faults.dead(math.inf, 0.0, 1.2, 1.5)
    drive = Drive(room(half=4), JACKAL, (-3, 0, 0))
    moments = drive.run(15, Holds(2.0), spoil=lambda *x: rng.random() < 0.6 and dies(*x))
    assert not touches(moments)
    assert any("keeps going blind" in moment.decision.warning for moment in moments)


def test_it_drives_no_faster_than_it_could_stop_within_the_lidars_range():
    robot = altered(JACKAL, lidar={"range_max": 2.0}, limits={"acceleration": 0.6})
    walls = [Box(0, y, 0, 14, 0.1) for y in (-1.2, 1.2)]
    drive = Drive(
        room(*walls, Cylinder(-4.5, 0.7, 0.2), half=6), JACKAL, (-5.5, 0, -0.8), simulated=robot
    )
    drive.pilot = NavPilot(None, robot)
    drive.pilot.start()
    drive.run(2.3, Holds(0.0, 0.7))
    drive.run(1.3, Holds(0.0, -0.6))
    drive.run(1, Holds(0.0))

    class Straight:
        def react(self, truth, status):
            pose = truth.state.pose
            return OperatorInput(teleop=Command(2.0, -2 * pose.yaw - 0.5 * pose.y))

    moments = drive.run(20, Straight())
    assert not touches(moments)
    assert (0.8 < speeds(moments).max() < 1.4, trail(moments)[-1, 0] > 5.5) == (True, True)


def test_people_who_are_all_that_it_sees_raise_no_alarm():
    paths = [(-2, 1, 2, 1.5), (2, -1, -2, -2), (1.5, -2, 1, 2)]
    walkers = tuple(Walker(*path, 0.2, 0.9) for path in paths)
    drive = Drive(World("hall", (-20, -20, 20, 20), (), walkers), TURTLEBOT)
    assert not any(x.decision.help or x.decision.warning for x in drive.run(30))


def test_real_scans_of_people_who_walk_past_raise_no_alarm():
    lidar = {"field_of_view": math.pi, "beams": 512, "rate": 10, "range_min": 0.02}
    pilot, said = NavPilot(None, altered(TURTLEBOT, lidar=lidar | {"range_max": 5.6})), set()
    pilot.start()
    with AnyReader([shared_data("scans/demo_stationary_simple_environment.bag")]) as reader:
        for connection, _, data in reader.messages():
            scan = messages.scan_of(reader.deserialize(data, connection.msgtype))
            readings = Readings(Odometry.planar(scan.stamp, Pose(), 0.0, 0.0), scan)
            decision = pilot.step(scan.stamp, readings, OperatorInput())
            said |= {decision.reason, decision.warning, decision.help}
    assert said == {"no goal", ""}


def test_a_mask_the_wrong_way_round_is_refused_and_a_stored_one_still_opens(tmp_path):
    path = tmp_path / "robot.yaml"
    for mask in ([2.6, 2.5], [2.8, 1.5], [0.1, -0.1]):
        path.write_text(f"extends: turtlebot3\nlidar: {{masked: [{mask}]}}\n")
        with pytest.raises(AlightError, match=rf"Did you mean \[{mask[1]}, {mask[0]}\]"):
            load_robot(path)
    for mask in ([2.5, 2.6], [3.0, -3.0], [1.3, -1.3]):
        path.write_text(f"extends: turtlebot3\nlidar: {{masked: [{mask}]}}\n")
        assert load_robot(path).lidar.masked == (tuple(mask),)
    stored = altered(TURTLEBOT, lidar={"masked": [(2.6, 2.5)]})
    assert robot_from(stored.model_dump(), "a recording") == stored


def test_a_robot_that_a_thin_thing_keeps_pinned_names_it_though_its_readings_are_trusted(turtlebot):
    drive = Drive(room(), turtlebot)
    drive.pilot.go_to(np.array([2.0, 0.0]), "map")
    drive.run(4)
    behaviour = drive.pilot.behaviour
    assert behaviour.sensors.are_trusted
    behaviour.sensors.scans.body.suspects[45:48] = True
    said = []
    for behaviour._mission.recovery.attempts in (1, 2):
        said.append("something against the robot" in behaviour._warning())
    assert said == [False, True]
