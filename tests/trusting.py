"""Courses, faults and verdicts for the tests of what the ground pilot trusts."""

import math

import numpy as np
from faulting import sensors as faults

from alight.readings import STOP
from alight.robots import load_robot
from alight.worlds import Box, Cylinder
from support import Drive, room, touches, trail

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
