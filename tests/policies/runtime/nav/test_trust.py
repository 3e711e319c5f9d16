"""The ground pilot copes with late readings and wrong `odom` or `pose`, or stands and says why."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from faulting import sensors as faults

from alight.geometry import Pose
from alight.piloting import OperatorInput
from alight.readings import STOP, Odometry, Readings
from alight.worlds import Cylinder
from alight_policies.runtime.nav.safety_filter import CREEP, STARTING
from alight_policies.runtime.nav.trust.backlog import Backlog
from alight_policies.runtime.pilot import NavPilot
from support import Drive, Holds, altered, readings_at, room, speeds, touches, trail
from trusting import (
    JACKAL,
    TURTLEBOT,
    YARD,
    assert_arrives,
    assert_stands,
    changed,
    later,
    to_the_goal,
)


@pytest.mark.parametrize("robot", [JACKAL, TURTLEBOT])
def test_a_sound_robot_starts_slowly_and_soon_speeds_up(robot):
    moments = to_the_goal(robot).run(20)
    assert_arrives(moments)
    assert moments[2].decision.reason == STARTING
    assert speeds(moments[:4]).max() <= CREEP < speeds(moments[:15]).max()


@pytest.mark.parametrize("seconds", [0.6, 0.8, 1.5])
def test_first_commands_that_never_reach_the_base_are_no_delay(seconds):
    drive = to_the_goal(TURTLEBOT)
    simulator, send = drive.simulator, drive.simulator.send
    simulator.send = lambda command: send(command) if simulator.time > seconds else None
    assert not any(moment.decision.help for moment in drive.run(5))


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


@pytest.mark.parametrize("topics", [("scan",), ("odom",), ("scan", "odom")])
def test_readings_that_are_a_little_late_are_made_up_for(topics):
    moments = to_the_goal().run(25, spoil=later(topics, 0.2, restamps=True))
    assert (moments[-1].decision.event, touches(moments)) == ("reached", False)


@pytest.mark.parametrize("restamps", [False, True])
@pytest.mark.parametrize("seconds", [0.3, 0.45])
def test_odometry_that_is_behind_its_scans_is_not_blamed_on_them(seconds, restamps):
    moments = to_the_goal().run(14, spoil=later(("odom",), seconds, restamps))
    assert_stands(moments, "odom shows a command 0.")


def test_fixes_on_another_clock_are_not_misplaced_by_waiting_for_a_late_base():
    late = altered(JACKAL, dynamics={"delay": 0.45})
    drive, errors = to_the_goal(frame="map", simulated=late), []
    spoil = changed("pose", lambda fix: replace(fix, stamp=fix.stamp + 100))
    for _ in range(70):
        (moment,) = drive.run(0.1, spoil=spoil)
        believed = drive.pilot.behaviour.sensors.localiser.pose
        errors.append(math.dist(believed[:2], moment.truth.state.position[:2]))
    assert max(errors[5:]) < 0.2


def test_scans_that_are_late_enough_for_a_warning_bound_the_speed():
    moments = to_the_goal().run(30, spoil=later(("scan",), 0.38, restamps=False, onset=2.0))
    warned = [each.decision for each in moments if "scan comes" in each.decision.warning]
    assert max(each.command.forward for each in warned) == pytest.approx(0.5)


@pytest.mark.parametrize("restamps", [False, True])
def test_a_queue_that_grows_ends_in_a_stand(restamps):
    spoil = faults.delayed(("scan", "odom"), lambda now: 0.25 * max(now - 1.5, 0), restamps)
    assert_stands(to_the_goal().run(12, spoil=spoil), "late")


@pytest.mark.parametrize("rate", [0.1, 0.35])
def test_a_queue_that_grows_behind_fresh_stamps_is_told_from_poses_that_fall_short(rate):
    def growth(share):
        backlog, stamps = Backlog(), np.arange(0, 10.01, 0.1).tolist()
        readings = (Odometry.planar(x, Pose(share * x), 1.0, 0.0) for x in stamps)
        return sum(map(backlog.growth, readings))

    assert growth(1 - rate) == pytest.approx(10 * rate, abs=0.5)
    assert growth(0.97) == growth(1.2) == 0


@pytest.mark.parametrize("onset", [2.0, 2.7, 3.4])
def test_the_delay_that_is_allowed_for_keeps_up_with_a_queue(onset):
    drive, late = to_the_goal(JACKAL), lambda now: 0.35 * max(now - onset, 0.0)
    spoil = faults.delayed(("scan", "odom"), late, True)
    for _ in range(round(10 * onset) + 15):
        (moment,) = drive.run(0.1, spoil=spoil)
        if moment.truth.state.velocity.forward > 0.3:
            assert drive.pilot.behaviour.sensors.motion.delays[1] > late(moment.time) - 0.1


def test_a_queue_that_grows_behind_fresh_stamps_is_named_in_a_steady_cruise():
    drive = Drive(room(half=1.7), TURTLEBOT, (-1.4, -1.4, 0.78))
    spoil = faults.delayed(("scan", "odom"), lambda now: 0.2 * max(now - 7, 0), True)
    moments = drive.run(17, Holds(0.22), spoil=spoil)
    assert speeds(moments[65:75]).min() > 0.2
    assert speeds(moments[120:]).max() < 0.15
    assert "odom does not show when commands take effect" in moments[-1].decision.help


@pytest.mark.parametrize("onset", [0.0, 2.0])
def test_scans_that_were_found_late_stay_so_until_start(onset):
    drive = to_the_goal(TURTLEBOT)
    spoil = faults.delayed(("scan",), lambda now: 0.38 * max(now - onset, 0), True)
    moments = drive.run(25, spoil=spoil)
    named = next(i for i, x in enumerate(moments) if "late" in x.decision.help)
    assert {x.decision.command for x in moments[named + 10 :]} == {STOP}
    drive.pilot.start()
    assert drive.run(30)[-1].decision.event == "reached"


def test_a_fault_whose_evidence_each_gap_wipes_out_ends_in_a_stand_until_start():
    drive, kept = to_the_goal(), cycle([True, False, False, False, False])

    def turned_and_sparse(scan):
        return replace(scan, angle_min=scan.angle_min - 1.2) if next(kept) else None

    moments = drive.run(30, spoil=changed("scan", turned_and_sparse))
    assert "scan keeps breaking off" in moments[-1].decision.help
    assert {x.decision.command for x in moments[-30:]} == {STOP}
    assert not touches(moments)
    assert math.dist(*trail(moments)[[0, -1]]) < 0.8
    drive.pilot.start()
    assert drive.run(20)[-1].decision.event == "reached"


def test_odometry_that_stays_at_zero_while_the_robot_creeps_is_named():
    at_rest = changed("odom", lambda x: Odometry.planar(x.stamp, Pose(-4, 0, 0.3), 0.0, 0.0))
    moments = to_the_goal().run(15, spoil=at_rest)
    assert_stands(moments, "disagreeing with odom")


def test_scans_that_come_seldom_and_agree_only_now_and_then_end_in_a_stand():
    pillars = (Cylinder(x, y, 0.2) for x in range(-5, 6) for y in (-0.7, 0.7))
    drive = Drive(room(*pillars, half=6), TURTLEBOT, (-4, 0, 0))
    drive.pilot.go_to(np.array([4.0, 0.0]), "map")
    spoil = faults.delayed(("scan",), lambda now: 0.38 * max(now - 6, 0), True)
    assert "look for a queue" in drive.run(10, spoil=spoil)[-1].decision.help


@pytest.mark.parametrize("robot", [JACKAL, TURTLEBOT])
@pytest.mark.parametrize(("growth", "is_named"), [(0.0, False), (0.38, True)])
def test_a_robot_that_stands_tells_of_a_queue_that_grows(robot, growth, is_named):
    spoil = faults.delayed(("scan", "odom"), lambda now: growth * now, True)
    last = Drive(YARD, robot, (-4, 0, 0)).run(12, spoil=spoil)[-1].decision
    assert ("queue" in last.warning + last.help) == is_named


def test_a_lidar_as_slow_as_its_file_allows_is_no_queue():
    pilot = NavPilot(None, TURTLEBOT)
    for tick in range(300):
        readings = readings_at(tick / 10)
        readings.scan = readings.scan if tick % 5 in (0, 2) else None  # 4 Hz, of a stated 5.
        assert "queue" not in pilot.step(tick / 10, readings, OperatorInput()).warning


def test_gaps_that_come_now_and_then_never_add_up_to_a_stand():
    pillars = (Cylinder(x, y, 0.2) for x in range(-5, 6) for y in (-1.2, 1.2))
    drive = Drive(room(*pillars, half=6), TURTLEBOT, (-4, 0, 0))
    drive.pilot.go_to(np.array([4.0, 0.0]), "map")
    moments = drive.run(80, spoil=changed("scan", lambda x: x if x.stamp % 3 < 2.5 else None))
    assert moments[-1].decision.event == "reached"
    assert not any(x.decision.help for x in moments)


@pytest.mark.parametrize("restamps", [False, True])
def test_a_pose_that_is_ahead_of_late_odometry_does_not_shake_the_map(restamps):
    spoil = faults.delayed(("scan", "odom"), lambda now: 0.45, restamps)
    moments = to_the_goal(frame="map").run(30, spoil=spoil)
    assert (moments[-1].decision.event, touches(moments)) == ("reached", False)
    assert sum(each.decision.reason == "starting slowly" for each in moments) < 30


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


def test_wheels_that_turn_on_the_spot_are_named():
    def slips(odom):
        return Odometry.planar(odom.stamp, Pose(-4 + 0.125 * odom.stamp, 0, 0), 0.125, 0.0)

    drive = to_the_goal()
    drive.simulator.send = lambda command: None
    assert_stands(drive.run(6, spoil=changed("odom", slips)), "whether the wheels slip")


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


def test_a_pose_that_never_settles_is_named_while_the_robot_creeps():
    def wavers(fix):
        return replace(fix, pose=Pose(0.0, 0.25 * (-1) ** int(fix.stamp * 5)).compose(fix.pose))

    moments = to_the_goal(frame="map").run(8, spoil=changed("pose", wavers))
    assert speeds(moments[-30:]).max() < 0.15
    assert "pose keeps parting from odom" in moments[-1].decision.warning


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
