import math

import numpy as np
import pytest

from alight.evaluation.figures import clustered_interval, paired_interval, wilson_interval
from alight.evaluation.running import Runner, evaluate
from alight.geometry import Pose
from alight.ground.barn import barn_score
from alight.ground.courses import Course
from alight.worlds import Box
from alight_families.ground import episodes
from alight_families.ground.episodes import GroundEpisodes
from alight_policies.runtime.policy import load_policy
from support import altered, needs, room


def evaluation(courses, robot, plant="fast"):
    made = GroundEpisodes(load_policy(f"nav-{robot.name}"), robot, robot, plant, len(courses))
    return made.varied(draw=courses.__getitem__)


def test_barn_lengths_are_the_challenges(barn, jackal):
    courses = GroundEpisodes(None, jackal, jackal, barn=str(barn.parent), trials=2)
    assert courses.count == 100
    assert courses.draw(0).world is courses.draw(1).world
    lengths = [courses.draw(index).route_length for index in (0, 2, 99)]
    assert lengths == pytest.approx([13.5923, 12.5007, 11.7314], abs=1e-4)
    assert not courses.draw(0).pose_fixes
    assert courses.draw(0).world.map is None


@pytest.mark.parametrize(("seconds", "score"), [(5, 0.5), (20, 0.25), (90, 0.125)])
def test_the_barn_score(seconds, score):
    assert barn_score(seconds, route_length=10) == score


def test_a_lone_robots_interval_is_that_of_independent_trials():
    for count in (1, 2, 7, 50, 200):
        for wins in range(count + 1):
            successes = np.arange(count)[:, None] < wins
            assert clustered_interval(successes) == wilson_interval(wins, count)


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
    scores = evaluate(evaluation(courses, turtlebot, plant))
    assert [each.outcomes for each in scores.episodes] == [["success"], ["timeout"], ["collision"]]


def test_a_robot_that_stops_short_has_timed_out_without_the_wait(turtlebot):
    worn = altered(turtlebot, dynamics={"wheel_scale": (0.82, 0.82)})
    course = Course(room(), Pose(), np.array([2.0, 0.0]), 2, 100, pose_fixes=False)
    runner = Runner(evaluation([course], turtlebot).varied(simulated=worn))
    _, moments, result = runner.rollout(0, keeps_moments=True)
    assert result[:2] == (["timeout"], 100)
    assert moments[-1].time < 20


def test_a_robot_that_waits_for_help_has_timed_out_without_the_wait(turtlebot, monkeypatch):
    course = Course(room(), Pose(), np.array([2.0, 0.0]), 2, 30.04)
    turned = evaluation([course], turtlebot).varied(simulated=turtlebot.with_lidar_yaw(2.0))
    early = Runner(turned).rollout(0, keeps_moments=True)
    monkeypatch.setattr(episodes, "_SECONDS_TO_RECOVER", math.inf)
    whole = Runner(turned).rollout(0, keeps_moments=True)
    assert early.moments[-1].time < 15 < whole.moments[-1].time
    assert early.result.outcomes == whole.result.outcomes == ["timeout"]
    assert early.result.seconds == pytest.approx(whole.result.seconds)


def test_results_do_not_depend_on_the_number_of_workers(jackal):
    same = GroundEpisodes(load_policy("nav-jackal"), jackal, jackal, count=6, seed=1)
    assert evaluate(same, workers=2) == evaluate(same, workers=1)
