"""The ground robot's safety filter: what it foresees, and the geofence."""

import math
from dataclasses import replace

import numpy as np
import pytest
from faulting.rammer import Rammer
from faulting.sensors import on_ranges
from hypothesis import given, settings
from hypothesis import strategies as st

from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.scan_matching import angles_of
from alight.plant import PlantSetup, make_simulator
from alight.readings import STOP, Command
from alight.robots import load_robot
from alight.worlds import Box, Cylinder
from alight_policies.runtime.nav.braking import Braking, Surroundings
from alight_policies.runtime.nav.forecast import Forecast
from alight_policies.runtime.nav.hazards import MARGIN
from alight_policies.runtime.nav.motion import CommandLog, Drivetrain, Motion
from alight_policies.runtime.nav.safety_filter import CREEP, UNSEEN
from alight_policies.runtime.nav.trust.findings import SLUGGISH as SLUGGISH_WARNING
from support import Drive, Holds, altered, hold, room, speeds, touches, trail

JACKAL, TURTLEBOT = load_robot("jackal"), load_robot("turtlebot3")
SLUGGISH = altered(
    JACKAL,
    dynamics={"delay": 0.45, "lag": 0.4},
    limits={"acceleration": 0.7, "turn_acceleration": 2.0},
)
STANDING = Motion(STOP, 0.0, (0.02, 0.1))
SQUARE = np.array([(-2, -2), (2, -2), (2, 2), (-2, 2)], float)


def allowed(robot, command, returns, motion=STANDING, sent=None):
    safety = Braking(robot, 0.1, sent or CommandLog())
    return safety.restrain(0.0, command, motion, Surroundings(returns))[0]


def wall_ahead(gap):
    return np.column_stack([np.full(100, 0.254 + gap), np.linspace(-1, 1, 100)])


@pytest.mark.parametrize("robot", [TURTLEBOT, JACKAL, SLUGGISH])
def test_the_forecasts_bracket_where_the_simulator_stops(robot):
    simulator, sent = make_simulator("fast", PlantSetup(robot, room(half=20))), CommandLog()
    sent.add(0.0, full := Command(robot.limits.speed))
    readings, before, _ = hold(simulator, full, 2.0)
    motion = Motion(readings.odom.velocity, 2.0, (robot.dynamics.delay,) * 2)
    soonest, latest = Forecast(Drivetrain.extremes(robot), motion, sent, 2.0, 0.1).paths(full).each
    hold(simulator, full, 0.1)
    metres = hold(simulator, STOP, 8.0)[1].state.pose.x - before.state.pose.x
    assert 0.55 * metres < soonest[1, -1] < metres < latest[1, -1] < 1.8 * metres


def slow(ahead=1.0, turning=1.0, **dynamics):
    """With those shares of its accelerations."""
    limits = {"acceleration": 0.7 * ahead, "turn_acceleration": 1.8 * turning}
    return altered(JACKAL, dynamics=dynamics, limits=limits)


def drive_and_brake(robot, before, after):
    """What the filter knows a period before the stop, and where the robot then comes to rest."""
    simulator, sent = make_simulator("fast", PlantSetup(robot, room(half=20))), CommandLog()
    sent.add(-3.3, before)
    sent.add(-0.3, after)
    hold(simulator, before, 3.0)
    readings, now, _ = hold(simulator, after, 0.3)
    hold(simulator, after, 0.1)
    rest = now.state.pose.inverse().compose(hold(simulator, STOP, 5.0)[1].state.pose)
    delay = robot.dynamics.delay
    return Motion(readings.odom.velocity, 0.0, (delay - 0.04, delay + 0.04)), sent, rest


def test_a_robot_that_ends_its_turn_early_and_rolls_far_is_foreseen():
    bend, dynamics = Command(1.4, 0.9), {"delay": 0.14, "lag": 0.17}
    motion, sent, rest = drive_and_brake(slow(0.8, 1.25, **dynamics), bend, bend)
    outer_corner = rest.to_parent(np.array([(0.254, -0.216)]))
    assert allowed(slow(**dynamics), bend, outer_corner, motion, sent) != bend


def test_a_robot_that_reverses_briskly_is_foreseen():
    ahead, dynamics = Command(1.0), {"delay": 0.32, "lag": 0.35}
    motion, sent, rest = drive_and_brake(slow(1.2, **dynamics), Command(-CREEP), ahead)
    paths = Forecast(Drivetrain.extremes(slow(**dynamics)), motion, sent, 0.0, 0.1).paths(ahead)
    assert max(each[1].max() for each in paths.each) < rest.x < paths.states[1].max()


def test_it_counts_the_measured_motion_and_the_commands_on_their_way():
    late, slow, wall = Motion(STOP, 0.0, (0.5, 0.5)), Command(0.4), wall_ahead(0.4)
    assert allowed(JACKAL, slow, wall, late) == slow
    assert allowed(JACKAL, slow, wall, late._replace(velocity=Command(1.5))) == STOP
    (sent := CommandLog()).add(-0.4, Command(2.0))
    assert allowed(JACKAL, slow, wall, late, sent) == STOP


@settings(deadline=None, derandomize=True)
@given(st.floats(-1.2, 1.2), st.floats(0, MARGIN), st.floats(0.01, 0.22))
def test_motion_away_is_always_allowed(angle, gap, speed):
    normal = np.array([math.cos(angle), math.sin(angle)])
    wall = normal * (0.105 + gap) + np.outer(np.linspace(-1, 1, 201), (-normal[1], normal[0]))
    assert allowed(TURTLEBOT, Command(-speed), wall) == Command(-speed)
    assert allowed(TURTLEBOT, Command(speed), wall) == STOP


def test_a_fast_robot_is_slowed_in_a_tight_corridor():
    walls = [
        np.column_stack([np.linspace(-1, 3, 200), np.full(200, 0.216 + x)]) for x in (0.1, 0.4)
    ]
    assert [allowed(JACKAL, Command(2.0), x).forward for x in walls] == pytest.approx([1.0, 2.0])


@pytest.mark.parametrize(("robot", "x"), [(TURTLEBOT, 2), (JACKAL, -2), (SLUGGISH, -2)])
def test_an_operator_cannot_ram_a_wall_and_can_leave_it(robot, x):
    drive = Drive(room(), robot, start=(x, 0, 0.2))
    moments = drive.run(20, Holds(robot.limits.speed))
    assert not touches(moments)
    assert speeds(moments).max() > 0.5 * robot.limits.speed
    assert trail(moments)[-1, 0] > 2.95 - robot.footprint.outer_radius - 0.08
    assert moments[-1].decision.counts["collisions"] == 0
    assert trail(drive.run(4, Holds(-0.2)))[-1, 0] < trail(moments)[-1, 0] - 0.25


def test_a_sluggish_robot_arrives_and_cannot_be_crashed():
    world = room(*(Cylinder(x, y, 0.25) for x in (-2, 0, 2) for y in (-2.1, -0.4, 1.6)), half=4)
    drive = Drive(world, SLUGGISH, start=(-3.2, -3.2, 0))
    drive.pilot.go_to(np.array([3.0, 3.0]), "map")
    moments = drive.run(60)
    assert (moments[-1].decision.event, touches(moments)) == ("reached", False)
    moments = drive.run(25, Rammer(world, SLUGGISH, 0))
    assert (touches(moments), speeds(moments).max() > 0.5) == (False, True)


def test_the_model_can_be_replaced_on_the_way():
    weak = altered(JACKAL, limits={"acceleration": 0.6})
    drive = Drive(room(half=5), JACKAL, start=(-4, 0, 0), simulated=weak)
    assert drive.run(3, Holds(2.0))[-1].decision.warning == SLUGGISH_WARNING
    drive.pilot.use_model(weak)
    moments = drive.run(10, Holds(2.0))
    assert (touches(moments), moments[-1].decision.warning) == (False, "")
    assert speeds(moments).max() > 1.5


@pytest.mark.parametrize("x", [-4, 3])
@pytest.mark.parametrize(
    ("acceleration", "lag"), [(0.6, 0.06), (1.5, 0.06), (1.8, 0.06), (3, 0.3), (3, 0.5), (1, 0.4)]
)
def test_a_robot_that_is_slower_than_its_file_cannot_be_crashed(acceleration, lag, x):
    slow = altered(JACKAL, limits={"acceleration": acceleration}, dynamics={"lag": lag})
    moments = Drive(room(half=5), JACKAL, start=(x, 0, 0), simulated=slow).run(17, Holds(2.0))
    assert not touches(moments)
    assert trail(moments)[-1, 0] > 4.5


def test_it_creeps_backwards_where_the_lidar_does_not_look():
    drive = Drive(room(), JACKAL)
    drive.run(2, Holds(0.5, 0.1))
    moments = drive.run(4, Holds(-0.5))
    assert speeds(moments).min() == pytest.approx(-CREEP, abs=0.005)
    assert moments[-1].decision.reason == UNSEEN


def test_a_policy_turns_before_it_backs_over_floor_that_it_has_never_seen():
    drive = Drive(room(Cylinder(-0.52, 0, 0.15)), JACKAL)
    drive.pilot.go_to(np.array([-2.2, 0.0]), "map")
    moments = drive.run(20)
    assert (moments[-1].decision.event, touches(moments)) == ("reached", False)


def test_what_has_slipped_behind_the_lidar_is_remembered():
    drive = Drive(room(Cylinder(0, 0.33, 0.04)), JACKAL, start=(-1, 0, 0))
    assert trail(drive.run(5.6, Holds(0.3)))[-1, 0] == pytest.approx(0.45, abs=0.1)
    drive.run(12, Holds(0))
    moments = drive.run(8, Holds(-0.12, -0.3))
    assert (moments[-1].decision.reason, touches(moments)) == ("slowed for an obstacle", False)


def test_what_is_too_near_for_the_lidar_is_not_forgotten():
    says_zero = on_ranges(lambda ranges, _: np.putmask(ranges, ranges == -np.inf, 0.0))
    drive = Drive(room(Box(-0.6, 0, 0, 0.2, 2)), TURTLEBOT)
    moments = drive.run(25, Holds(-0.22), spoil=says_zero)
    assert not touches(moments)
    assert 0.01 < trail(moments)[-1, 0] + 0.5 - 0.105 < 0.07


@pytest.mark.parametrize(("origin", "velocity"), [((4.2, -5.3), 1.4j), ((11, 0.1), -1.4)])
def test_it_has_stopped_or_passed_when_it_meets_somebody_who_walks_on(origin, velocity):
    drive, met = Drive(room(half=12), JACKAL), []

    def walk(time, readings):
        pose, place = drive.simulator.truth()[0].state.pose, complex(*origin) + velocity * time
        x, y = pose.to_child((place.real, place.imag))
        if JACKAL.footprint.clearance(x, y) < 0.2:
            met.append(readings.odom.velocity.forward)
        seen = complex(x - JACKAL.lidar.x, y) * np.exp(-1j * angles_of(readings.scan))
        depths = np.sqrt(np.maximum(0.04 - seen.imag**2, 0))
        hits = np.where((depths > 0) & (seen.real > 0), seen.real - depths, np.inf)
        np.fmin(readings.scan.ranges, hits, out=readings.scan.ranges, casting="unsafe")

    moments = drive.run(5.5, Holds(2.0), spoil=walk)
    assert "slowed for something that is closing" in {x.decision.reason for x in moments}
    assert speeds(moments).max() > 1.8
    assert max(met[:1], default=0) < 0.15


def beyond(moments):
    return float(np.abs(trail(moments)).max(axis=1).max()) - 2


def fenced(start, frame="odom", **options):
    drive = Drive(room(half=6), JACKAL, start, pose=frame == "map", **options)
    drive.pilot.use_fence(SQUARE, frame)
    return drive


def test_the_geofence_holds_the_operator_in():
    moments = fenced((-1, 0, 0)).run(6, Holds(2.0))
    assert -0.33 < beyond(moments) < -0.254
    assert moments[-1].decision.reason == "slowed for the geofence"
    assert moments[-1].decision.counts["collisions"] == 0


@pytest.mark.parametrize("start", [(1.9, 0, 0), (2.05, 0, 0), (3, 0, 0.5), (3, 0, math.pi / 2)])
def test_from_outside_no_motion_leads_further_out_or_along_it(start):
    moments = fenced(start).run(4, Holds(2.0))
    assert math.dist(trail(moments)[-1], start[:2]) < 0.01
    assert "leads back in" in moments[-1].decision.reason


def test_from_outside_it_may_turn_and_drive_in_and_not_out_again():
    drive = fenced((3, 0, 0))
    assert abs(drive.run(5.4, Holds(0, 0.6))[-1].truth.state.pose.yaw) > 3
    assert -1.75 < trail(drive.run(10, Holds(2.0)))[-1, 0] < -1.6


def test_a_plan_does_not_lead_out_even_when_the_pose_corrects_itself():
    def corrects(time, readings):
        if readings.pose and time < 5:
            readings.pose = replace(readings.pose, pose=Pose(-0.6).compose(readings.pose.pose))

    drive = fenced((0, 0, 0), "map")
    drive.pilot.follow(np.array([(0, 0), (5, 0), (5, 1), (0, 1)], float), "map")
    assert 0.1 < beyond(drive.run(12, spoil=corrects)) < 0.4


def test_own_goals_bring_it_back_in_and_keep_it_there():
    moments = fenced((3, 0, 0), picks_goals=True).run(15, until_event=False)
    assert (beyond(moments) < 1.03, beyond(moments[80:]) < 0) == (True, True)


@pytest.mark.parametrize(
    ("corners", "cause"),
    [
        (SQUARE[[0, 1, 3, 2]], "crosses"),
        ([(0, 0), (1, 0), (2, 0)], "crosses or touches"),
        ([(0, 0), (4, 0), (4, 2), (2, 0), (0, 2)], "touches"),
        (SQUARE[[0, 1, 1]], "three corners"),
        ([(0, 0), (1, 0), (math.nan, 1)], "finite"),
    ],
)
def test_a_geofence_with_no_one_inside_is_refused_and_the_old_one_stays(corners, cause):
    pilot = fenced((0, 0, 0)).pilot
    with pytest.raises(AlightError, match=cause):
        pilot.use_fence(np.array(corners, float), "odom")
    assert pilot.behaviour.navigator.costmap.fence() == pytest.approx(SQUARE)


def test_a_geofence_may_be_hollowed_closed_or_given_clockwise():
    pilot, hollowed = fenced((0, 0, 0)).pilot, np.insert(SQUARE, 3, (0, 1), axis=0)
    for corners in (hollowed, hollowed[::-1], SQUARE[[0, 1, 2, 3, 0]]):
        pilot.use_fence(corners, "odom")
        assert pilot.behaviour.navigator.costmap.fence() == pytest.approx(corners)
