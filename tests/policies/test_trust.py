"""The ground pilot copes with a reading that is wrong, or stands and names the cause."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from alight.core import messages
from alight.errors import AlightError
from alight.geometry import Pose
from alight.piloting import OperatorInput
from alight.readings import STOP, Command, Odometry, Readings
from alight.robots import load_robot
from alight.robots.loading import robot_from
from alight.worlds import Box, Cylinder, Walker, World
from alight_policies.runtime.nav.restraint import CREEP, STARTING
from alight_policies.runtime.pilot import NavPilot
from alight_sim.ground import sensor_faults as faults
from support import Drive, Holds, altered, room, shared_data, speeds, touches, trail

JACKAL, TURTLEBOT = load_robot("jackal"), load_robot("turtlebot3")
YARD = room(Cylinder(-1.5, 0.1, 0.25), Box(0.5, -0.6, 0.3, 0.5, 0.8), Cylinder(2, 0.7, 0.3), half=5)
NOOK = room(Cylinder(0, 0.05, 0.1), Box(0.5, -0.7, 0.3, 0.3, 0.4), half=1.6)


def to_the_goal(robot=JACKAL, frame="odom", **options):
    world, x = (YARD, 4.0) if robot.name == "jackal" else (NOOK, 1.0)
    drive = Drive(world, robot, (-x, 0, 0.3), pose=frame == "map", **options)
    drive.pilot.go_to(np.array([x, 0.0]), frame)
    return drive


def assert_arrives(moments, warning=""):
    last = moments[-1].decision
    assert (last.event, touches(moments), last.counts["collisions"]) == ("reached", False, 0)
    assert math.dist(trail(moments)[-1], last.goal or np.abs(trail(moments)[0]) * (1, 0)) < 0.35
    assert warning in last.warning if warning else not any(x.decision.warning for x in moments)


def assert_stands(moments, words):
    last = moments[-1].decision
    assert (last.driver, last.command, touches(moments)) == ("stopped", STOP, False)
    assert words in last.reason
    assert last.help == last.reason


def later(topics, seconds, restamps=False, onset=0.0):
    return faults.delayed(topics, lambda now: seconds * (now >= onset), restamps)


def changed(topic, change, onset=0.0):
    def spoil(now, readings):
        if (reading := getattr(readings, topic)) is not None and now >= onset:
            setattr(readings, topic, change(reading))

    return spoil


@pytest.mark.parametrize("robot", [JACKAL, TURTLEBOT])
def test_a_sound_robot_starts_slowly_and_soon_speeds_up(robot):
    moments = to_the_goal(robot).run(20)
    assert_arrives(moments)
    assert moments[2].decision.reason == STARTING
    assert speeds(moments[:4]).max() <= CREEP < speeds(moments[:15]).max()


def test_standing_proves_nothing():
    drive = Drive(YARD, JACKAL, (-4, 0, 0))
    drive.run(60, until_event=False)
    assert drive.run(0.2, Holds(2.0))[-1].decision.command.forward == CREEP


@pytest.mark.parametrize("onset", [0.0, 2.5])
@pytest.mark.parametrize("restamps", [False, True])
@pytest.mark.parametrize(
    ("topics", "words"),
    [(("scan",), "scan comes 1.0 s late"), (("odom",), "s late"), (("scan", "odom"), "s late")],
)
def test_late_readings_are_named(topics, words, restamps, onset):
    assert_stands(to_the_goal().run(9, spoil=later(topics, 1.0, restamps, onset)), words)


@pytest.mark.parametrize("topics", [("scan",), ("scan", "odom")])
def test_readings_that_are_a_little_late_are_made_up_for(topics):
    moments = to_the_goal().run(25, spoil=later(topics, 0.2, restamps=True))
    assert (moments[-1].decision.event, touches(moments)) == ("reached", False)


@pytest.mark.parametrize("restamps", [False, True])
def test_a_queue_that_grows_ends_in_a_stand(restamps):
    spoil = faults.delayed(("scan", "odom"), lambda now: 0.25 * max(now - 1.5, 0), restamps)
    assert_stands(to_the_goal().run(12, spoil=spoil), "late")


def test_it_goes_on_when_a_queue_has_drained():
    spoil = faults.delayed(("scan",), lambda now: 1.0 * (2 < now < 5), False)
    moments = to_the_goal().run(20, spoil=spoil)
    assert "late" in moments[45].decision.help
    assert (moments[-1].decision.event, touches(moments)) == ("reached", False)


@pytest.mark.parametrize("onset", [0.0, 2.5])
@pytest.mark.parametrize(
    ("topic", "seconds"), [("scan", -0.45), ("scan", 5), ("odom", 0.7), ("odom", -3600)]
)
def test_a_skewed_clock_is_told_from_lateness(topic, seconds, onset):
    spoil = changed(topic, lambda x: replace(x, stamp=x.stamp + seconds), onset)
    moments = to_the_goal(frame="map").run(20, spoil=spoil)
    assert (moments[-1].decision.event, touches(moments)) == ("reached", False)
    assert math.dist(trail(moments)[-1], (4, 0)) < 0.3


def test_readings_with_no_stamps_and_a_slow_simulators_do_no_harm():
    for stamp_of in (lambda x: 0.0, lambda x: 0.7 * x):

        def spoil(now, readings, stamp_of=stamp_of):
            for topic in ("scan", "odom"):
                changed(topic, lambda x: replace(x, stamp=stamp_of(x.stamp)))(now, readings)

        assert to_the_goal().run(20, spoil=spoil)[-1].decision.event == "reached"


@pytest.mark.parametrize("onset", [0.0, 2.5])
@pytest.mark.parametrize("value", [math.inf, math.nan, 0.0, 30.0])
def test_a_lidar_that_is_dead_ahead_is_named(value, onset):
    moments = to_the_goal().run(10, spoil=faults.dead(value, 0.1, 1.2, onset))
    assert_stands(moments, "the lidar is blind from -2")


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
    moments = to_the_goal().run(5, spoil=faults.dead(math.inf, 0.0, math.tau))
    assert speeds(moments).max() == pytest.approx(CREEP, abs=0.005)
    assert "lidar has seen nothing" in moments[0].decision.warning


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


def test_wheels_that_turn_on_the_spot_are_named():
    def slips(odom):
        return Odometry.planar(odom.stamp, Pose(-4 + 0.125 * odom.stamp, 0, 0), 0.125, 0.0)

    drive = to_the_goal()
    drive.simulator.send = lambda command: None
    assert_stands(drive.run(6, spoil=changed("odom", slips)), "whether the wheels slip")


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


@pytest.mark.parametrize(("index", "size"), [(0, 5.0), (2, 2.0), (3, -1.5), (4, 125.0), (4, 2.5)])
def test_a_spike_of_odometry_reaches_neither_the_policy_nor_the_goal(index, size):
    def spikes(odom):
        values = [*odom.pose, *odom.velocity[:2]]
        values[index] += size * (round(odom.stamp * 10) % 7 == 0)
        return Odometry.planar(odom.stamp, Pose(*values[:3]), *values[3:])

    moments = to_the_goal().run(20, spoil=changed("odom", spikes))
    assert_arrives(moments)
    seen = np.array([x.decision.observation[-6:-4] for x in moments[:-1]])
    true = np.array([x.truth.state.velocity[:2] for x in moments[:-1]])
    assert (np.abs(seen - true).max(axis=0) < (0.45, 1.0)).all()


def test_speeds_in_other_units_are_replaced_and_named():
    in_km_an_hour = changed("odom", lambda x: replace(x, linear=(3.6 * x.linear[0], 0.0, 0.0)))
    assert_arrives(to_the_goal(TURTLEBOT).run(20, spoil=in_km_an_hour), "check their units")


@pytest.mark.parametrize("silence", [0.0, 1.0])
def test_odometry_that_restarts_with_only_its_yaw_leaping_stops_the_robot(silence):
    def restarts(odom):
        pose = Pose(yaw=-3.0).compose(odom.pose)
        is_back = odom.stamp > 0.3 + silence
        return Odometry.planar(odom.stamp, pose, *odom.velocity[:2]) if is_back else None

    drive = Drive(room(), JACKAL, (0, 0, 3.0), pose=False)
    drive.pilot.go_to(np.array([-2.0, 0.0]), "odom")
    moments = drive.run(3, spoil=changed("odom", restarts, 0.35))
    assert_stands(moments, "odom began anew")
    assert moments[-1].decision.goal is None


@pytest.mark.parametrize("hangs", [False, True])
def test_when_pose_dies_drift_counts_again_and_it_stands_inside_its_fence(hangs):
    drive = Drive(room(half=6), JACKAL, picks_goals=True)
    drive.pilot.use_fence(np.array([(-4, -4), (4, -4), (4, 4), (-4, 4)], float), "map")
    before = drive.run(3, until_event=False)
    last = [x.readings.pose for x in before if x.readings.pose][-1]
    dies = changed("pose", lambda x: replace(last, stamp=x.stamp) if hangs else None)
    moments = drive.run(40, until_event=False, spoil=dies)
    assert_stands(moments, "pose has stopped")
    assert (before[-1].decision.drift, moments[-1].decision.drift >= 0.25) == (None, True)
    assert np.abs(trail(moments)).max() < 4
    assert drive.run(1, until_event=False)[-1].decision.driver == "policy"


def test_a_pose_that_keeps_leaping_is_named():
    def leaps(fix):
        return (
            replace(fix, pose=Pose(1.5, 1.0, 0.7).compose(fix.pose)) if int(fix.stamp) % 2 else fix
        )

    assert_stands(to_the_goal(frame="map").run(7, spoil=changed("pose", leaps)), "keeps leaping")


@pytest.mark.parametrize(("seconds", "restamps"), [(0.5, True), (1.0, False), (1.5, True)])
def test_a_late_pose_is_made_up_for(seconds, restamps):
    drive = to_the_goal(frame="map")
    drive.run(3, Holds(0.0), spoil=(spoil := later(("pose",), seconds, restamps)))
    assert math.dist(trail(drive.run(30, spoil=spoil))[-1], (4, 0)) < 0.3


@pytest.mark.parametrize("seconds", [0.7, 2.0])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_pause_of_odometry_at_speed_is_told_from_a_restart(seconds, restarts):
    origins = []

    def pauses(odom):
        if odom.stamp < 1.8 + seconds:
            return None
        origins.append(odom.pose if restarts else Pose())
        pose = origins[0].inverse().compose(odom.pose)
        return Odometry.planar(odom.stamp, pose, *odom.velocity[:2])

    drive = Drive(room(half=7), JACKAL, pose=False)
    drive.pilot.go_to(np.array([5.5, 0.0]), "odom")
    moments = drive.run(12, spoil=changed("odom", pauses, 1.8))
    assert ("began anew" if restarts else "goal reached") in moments[-1].decision.reason


def test_odometry_of_the_wrong_scale_is_named():
    drive = to_the_goal(simulated=altered(JACKAL, dynamics={"wheel_scale": (0.7, 0.7)}))
    moments = drive.run(12)
    assert_stands(moments, "wheels")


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


def test_in_real_time_a_fault_that_is_found_after_the_command_calls_for_another_step():
    drive = to_the_goal()
    with ThreadPoolExecutor(1) as planner:
        drive.pilot = pilot = NavPilot(None, JACKAL, planner=planner)
        pilot.start()
        assert speeds(drive.run(1.8, Holds(0.8)))[-1] > 0.7
        moment = drive.run(0.1, spoil=faults.remounted(2.0, False))[-1]
        assert (
            moment.decision.command.forward,
            pilot.behaviour.has_stale_readings(moment.time),
        ) == (
            0.8,
            False,
        )
        pilot.behaviour.catch_up()
        assert pilot.behaviour.has_stale_readings(moment.time)
        assert pilot.step(moment.time + 0.01, Readings(), OperatorInput()).command == STOP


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
