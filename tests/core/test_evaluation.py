import math
from dataclasses import replace

import numpy as np
import pytest

from alight.evaluation.episodes import Evaluation, Judge, evaluate
from alight.evaluation.figures import paired_interval, wilson_interval
from alight.geometry import Pose
from alight.ground.barn import BarnCourses, barn_score
from alight.ground.courses import Course, RandomCourses
from alight.worlds import Box
from alight_policies.runtime.pilot import pilot_maker
from alight_policies.runtime.policy import load_policy
from support import altered, needs, room


def evaluation(courses, robot, plant="fast"):
    return Evaluation(courses, plant, robot, pilot_maker(load_policy(f"nav-{robot.name}"), robot))


def test_barn_lengths_are_the_challenges(barn):
    courses = BarnCourses(barn.parent, trials=2)
    assert len(courses) == 100
    lengths = [courses[index].route_length for index in (0, 2, 99)]
    assert lengths == pytest.approx([13.5923, 12.5007, 11.7314], abs=1e-4)
    assert not courses[0].pose_fixes
    assert courses[0].world.map is None


@pytest.mark.parametrize(
    ("success", "seconds", "score"),
    [(True, 5, 0.5), (True, 20, 0.25), (True, 90, 0.125), (False, 5, 0)],
)
def test_the_barn_score(success, seconds, score):
    assert barn_score(success, seconds, route_length=10) == score


def test_the_interval_is_wilsons():
    assert wilson_interval(190, 200) == pytest.approx((0.9104, 0.9726))


def test_the_paired_interval_is_agresti_and_mins():
    first, second = np.ones((2, 200, 1), bool)
    first[:12], second[10:14] = False, False  # 10 wins and 2 losses.
    spread = 1.96 * math.sqrt(13 - 8**2 / 202) / 202
    expected = (8 / 202 - spread, 8 / 202 + spread)
    assert paired_interval(first, second) == pytest.approx(expected, abs=1e-4)
    assert paired_interval(first[:3], first[:3]) == pytest.approx((-0.392, 0.392), abs=1e-3)


@pytest.mark.parametrize("plant", ["fast", pytest.param("pybullet", marks=needs("pybullet"))])
def test_outcomes_go_by_the_truth(turtlebot, plant):
    kerb = Box(1, 0, 0, 0.1, 6, 0, 0.1)  # Below the lidar.
    goal = np.array([2.0, 0.0])
    courses = [
        Course(world, Pose(), goal, 2, limit)
        for world, limit in ((room(), 30), (room(), 3), (room(kerb), 30))
    ]
    results = evaluate(evaluation(courses, turtlebot, plant))
    assert [result.outcome for result in results] == ["success", "timeout", "collision"]


def test_a_robot_that_stops_short_has_timed_out_without_the_wait(turtlebot):
    worn, moments = altered(turtlebot, dynamics={"wheel_scale": (0.82, 0.82)}), []
    course = Course(room(), Pose(), np.array([2.0, 0.0]), 2, 100, pose_fixes=False)
    scoring = replace(evaluation([course], turtlebot), robot=worn)
    assert Judge(scoring).run(0, lambda _, moment: moments.append(moment)) == ("timeout", 100, 2)
    assert moments[-1].time < 20


def test_results_do_not_depend_on_the_number_of_workers(jackal):
    same = evaluation(RandomCourses("mixed", jackal, 6, seed=1), jackal)
    assert evaluate(same, workers=2) == evaluate(same, workers=1)
