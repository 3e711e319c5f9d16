"""What a pilot that practises learns from contacts and from its operator."""

import numpy as np
import pytest

from alight.geometry import Pose
from alight.piloting import REPOSITIONING_MARK, OperatorInput
from alight.readings import Command
from alight.worlds import Box
from alight_policies.runtime.lessons import Lessons, Obstacle
from alight_policies.runtime.nav.teaching.places import PASSING
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.practice import Practice
from support import Drive, Holds, altered, room, speeds, touches, trail

START, GOAL, KERB = (-1.5, 0, 0), np.array([2.0, 0.0]), Box(0, 0, 0, 0.1, 0.4, 0, 0.15)
SPOT = Lessons(obstacles=(Obstacle(centre=(-0.5, 0), radius=0.1),))
DOOR = Box(0, 1.75, 0, 0.1, 2.5), Box(0, -1.75, 0, 0.1, 2.5)


def practising(world, robot, lessons=None, start=START, **options):
    practice = Practice(load_policy(f"nav-{robot.name}"))
    practice.explores, practice.lessons = False, lessons or Lessons()
    return Drive(world, robot, start, practice=practice, **options), practice


class Says:
    def __init__(self, **said):
        self.said = said

    def react(self, truth, status):
        return OperatorInput(**self.said)


def take_over_before_the_kerb(drive):
    drive.pilot.go_to(GOAL, "map")
    while drive.run(0.1)[0].truth.state.pose.x < -0.8:
        assert drive.simulator.time < 60
    drive.run(0.6, Holds(0.0, 0.01))
    drive.run(2.0, Holds(-0.3))
    drive.run(0.2, Says(release=True))


def test_a_contact_beside_a_return_gives_all_parts_the_true_outline(jackal):
    robot = altered(jackal, bumper=True)
    loaded = altered(robot, footprint={"length": 0.7, "width": 0.62})
    drive, practice = practising(room(), robot, start=(2.2, 0, 0), simulated=loaded)
    assert touches(moments := drive.run(3.5, Holds(0.2)))
    behaviour = drive.pilot.behaviour
    learned = practice.model_of(robot).footprint
    assert learned.outline()[:, 0].max() == pytest.approx(0.36, abs=0.025)
    assert behaviour.navigator.costmap.footprint == behaviour.sensors.robot.footprint == learned
    assert "outline" in moments[-1].decision.lessons
    assert practice.lessons == Lessons()
    drive.run(1.5, Holds(-0.2))
    assert not touches(drive.run(3, Holds(0.2)))


@pytest.mark.parametrize("plant", ["fast", pytest.param("pybullet", marks=pytest.mark.slow)])
def test_one_stall_or_spin_against_a_kerb_is_enough_after_a_restart(jackal, simulate, plant):
    drive, practice = practising(room(KERB), jackal)
    drive.simulator = simulate(plant, jackal, room(KERB), True)
    drive.simulator.reset([Pose(*START)], 0)
    drive.pilot.go_to(GOAL, "map")
    assert touches(drive.run(6))
    assert practice.lessons.obstacles
    assert not practice.learned
    deployed = Drive(room(KERB), jackal, START, lessons=practice.lessons)
    deployed.pilot.go_to(GOAL, "map")
    assert not touches(moments := deployed.run(15))
    assert moments[-1].decision.event == "reached"


@pytest.mark.slow
def test_two_takeovers_at_a_place_keep_the_robot_away(jackal):
    drive, practice = practising(room(KERB), jackal, start=(-2.3, 0, 0))
    take_over_before_the_kerb(drive)
    assert not practice.lessons.obstacles
    take_over_before_the_kerb(drive)
    assert not touches(moments := drive.run(20))
    assert moments[-1].decision.event == "reached"


def test_the_operator_creeps_through_an_obstacle_that_has_gone(jackal):
    drive, practice = practising(room(), jackal, SPOT)
    moments = drive.run(6.5, Holds(0.5))
    entering = [each for each in moments if -0.84 < each.truth.state.pose.x < -0.7]
    assert speeds(entering).max() < 0.2
    assert entering[-1].decision.reason == PASSING
    assert not practice.lessons.obstacles


@pytest.mark.slow
def test_a_guess_that_closes_the_only_door_is_tried_and_forgotten(jackal):
    guess = Lessons(obstacles=(Obstacle(centre=(0, 0), radius=0.15, guessed=True),))
    drive, practice = practising(room(*DOOR), jackal, guess)
    drive.pilot.use_map(room(*DOOR).grid(0.075))
    drive.pilot.go_to(GOAL, "map")
    assert drive.run(20)[-1].decision.event == "reached"
    assert not practice.lessons.obstacles


@pytest.mark.parametrize("first", [None, "repositioning", "called"])
def test_driving_without_a_goal_teaches_a_lane_unless_it_is_a_rescue(jackal, first):
    drive, practice = practising(room(), jackal)
    if first == "called":
        drive.pilot.behaviour.arbiters[0].wait_for_help("drive it out")
    drive.run(0.2, Says(mark=REPOSITIONING_MARK if first == "repositioning" else None))
    moments = drive.run(3, Holds(0.5)) + drive.run(2, Says(teleop=None))
    if first:
        drive.run(1.5, Holds(0.5))
        drive.run(2)
        assert practice.lessons == Lessons()
    else:
        (lane,) = practice.lessons.lanes
        assert np.array([lane.start, lane.end]) == pytest.approx(trail(moments)[[0, -1]], abs=0.2)


def test_lessons_in_odom_are_not_kept_and_end_with_it(jackal):
    def restart(time, readings):
        readings.odom = readings.odom.planar(readings.odom.stamp, Pose(5, 5), 0.0, 0.0)

    drive, practice = practising(room(), jackal, SPOT, pose=False)
    drive.run(3, Says(teleop=Command(0.5)))
    assert drive.run(2)[-1].decision.lessons == "1 stretch of lane"
    assert practice.lessons == SPOT
    assert "lessons" not in drive.run(0.6, spoil=restart)[-1].decision.statuses[0].extra
