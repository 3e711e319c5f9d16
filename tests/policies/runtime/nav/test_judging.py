"""Goals that the operator or a classifier judges, and stations to practise between."""

import math
from itertools import islice, pairwise

import numpy as np
import pytest

from alight.errors import AlightError
from alight.loop import drive
from alight.piloting import AWAITS_MARK, AWAITS_SUCCESS, OperatorInput
from alight.readings import STOP, Command
from alight.util.settings import validate
from alight_families.ground.launch import NavArguments
from alight_sim.ground.operator import ScriptedOperator
from support import Drive, room

STATIONS = ((1.5, 0.0), (-1.0, 1.0), (0.0, -1.5))


def going_to(turtlebot, x, judge):
    robot = Drive(room(), turtlebot, judge=judge)
    robot.run(0.5)
    robot.pilot.go_to(np.array([x, 0.0]), "map")
    return robot


def run_seeing(robot, seconds, success):
    """`success` gives the classifier's verdict from the true x, or None for silence."""

    def look(readings):
        readings.success = success(robot.simulator.truth()[0].state.pose.x)

    for moment in islice(drive(robot.simulator, robot.pilot, None, look), 10 * seconds):
        yield moment
        if moment.decision.event:
            return


class Says:
    def __init__(self, **said):
        self.said = said

    def react(self, truth, status):
        return OperatorInput(**self.said)


def test_success_ends_a_goal_only_in_its_last_metre(turtlebot):
    *_, last = run_seeing(going_to(turtlebot, 2.0, "topic"), 30, lambda x: True)
    assert last.decision.event == "reached"
    assert last.truth.state.pose.x == pytest.approx(1.05, abs=0.12)


@pytest.mark.parametrize("success", [lambda x: False, lambda x: x < 0.3])
def test_a_goal_at_which_no_success_is_seen_is_abandoned(turtlebot, success):
    moments = list(run_seeing(going_to(turtlebot, 2.0, "topic"), 30, success))
    waits = [each.decision for each in moments if each.decision.reason == AWAITS_SUCCESS]
    assert len(waits) in (15, 16)
    assert {each.command for each in waits} == {STOP}
    assert moments[-1].decision.event == "abandoned"


def test_the_pose_as_judge_heeds_no_classifier(turtlebot):
    *_, last = run_seeing(going_to(turtlebot, 2.0, "pose"), 30, lambda x: True)
    assert (last.decision.event, last.truth.state.pose.x > 1.6) == ("reached", True)


@pytest.mark.parametrize(("mark", "event"), [("success", "reached"), ("failure", "abandoned")])
def test_the_robot_stands_until_the_operator_has_judged(turtlebot, mark, event):
    robot = going_to(turtlebot, 2.0, "operator")
    assert not any(each.decision.event for each in robot.run(1, Says(mark=mark)))
    last = robot.run(60)[-1].decision
    assert (last.event, last.reason, last.command) == (None, AWAITS_MARK, STOP)
    assert robot.run(1, Says(mark=mark))[-1].decision.event == event


def test_a_robot_that_awaits_its_verdict_can_be_driven_or_sent_on(turtlebot):
    robot = going_to(turtlebot, 1.0, "operator")
    robot.run(10)
    robot.pilot.go_to(np.array([-1.0, 0.0]), "map")
    assert robot.run(1)[-1].decision.driver == "policy"
    assert robot.run(30)[-1].decision.reason == AWAITS_MARK
    assert robot.run(1, Says(teleop=Command(0.1)))[-1].decision.command.forward == 0.1


def test_it_practises_between_stations_and_the_scripted_operator_marks_the_mats(turtlebot):
    robot = Drive(room(), turtlebot, picks_goals=True, judge="operator", stations=STATIONS)
    operator = ScriptedOperator(room(), turtlebot, corrects=False, mats=STATIONS[:2])
    moments = robot.run(150, operator, until_event=False)
    ends = [
        (min(STATIONS, key=lambda x: math.dist(x, m.truth.state.pose[:2])), m.decision.event)
        for m in moments
        if m.decision.event
    ]
    assert {each.decision.goal for each in moments} - {None} == set(STATIONS)
    assert set(ends) == set(zip(STATIONS, ["reached", "reached", "abandoned"], strict=True))
    assert all(one != other for one, other in pairwise(ends))


def test_stations_need_a_pose_and_lie_inside_the_geofence(turtlebot):
    lost = Drive(room(), turtlebot, pose=False, picks_goals=True, stations=STATIONS)
    assert "no pose has come" in lost.run(5)[-1].decision.reason
    fenced = Drive(room(), turtlebot, picks_goals=True, stations=STATIONS)
    fenced.pilot.use_fence(np.array([[-0.6, -0.7], [2.5, -0.7], [2.5, 0.7], [-0.6, 0.7]]), "map")
    moments = fenced.run(20, until_event=False)
    assert {each.decision.goal for each in moments} == {None, STATIONS[0]}
    assert moments[-1].decision.reason == "no station inside the geofence is 1 m away"


def test_a_silent_classifier_is_a_warning_and_no_failure(turtlebot):
    *_, last = run_seeing(going_to(turtlebot, 1.0, "topic"), 20, lambda x: None)
    assert (last.decision.event, last.decision.reason) == (None, AWAITS_SUCCESS)
    assert "nothing comes on success" in last.decision.warning


def test_no_time_counts_against_a_stopped_robot(turtlebot):
    robot = going_to(turtlebot, 1.0, "topic")
    next(x for x in run_seeing(robot, 20, lambda x: False) if x.decision.reason == AWAITS_SUCCESS)
    robot.pilot.stop()
    assert not any(x.decision.event for x in run_seeing(robot, 5, lambda x: False))


def test_a_verdict_is_of_one_goal(turtlebot):
    robot = going_to(turtlebot, 0.8, "topic")
    assert list(run_seeing(robot, 1, lambda x: True))[-1].decision.event == "reached"
    robot.pilot.go_to(np.array([-0.6, 0.0]), "map")
    assert not any(x.decision.event for x in run_seeing(robot, 1, lambda x: None))


def test_a_new_way_to_the_same_goal_is_driven(turtlebot):
    robot = going_to(turtlebot, 1.0, "operator")
    assert robot.run(10)[-1].decision.reason == AWAITS_MARK
    robot.pilot.follow(np.array([[0.9, 0], [0.9, 1.5], [2, 1.5], [2, 0], [1, 0]]), "map")
    assert robot.run(1)[-1].decision.driver == "policy"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"stations": "0,0; 1,0"}, "2 m apart"),
        ({"stations": ";"}, "2 m apart"),
        ({"stations": "0,0; nan,3"}, "2 m apart"),
        ({"stations": "0,0 3,0", "goals": "given"}, "goals:=own"),
        ({"judge": "operater"}, "did you mean 'operator'"),
        ({"judge": "absent.onnx"}, "classifier absent.onnx"),
    ],
)
def test_wrong_stations_and_judges_are_refused_before_anything_starts(given, cause):
    with pytest.raises(AlightError, match=cause):
        validate(NavArguments, given, "arguments").describe()
