"""`alight eval --sweep`."""

import pytest

from alight.core.family import family_of
from alight.evaluation.sweeps import variants_of
from alight.robots import load_robot
from support import alight, altered, figures


def factors_for(robot):
    return family_of(robot).episodes()(None, robot, robot).factors()


@pytest.mark.parametrize("name", ["jackal", "crazyflie"])
def test_every_level_of_every_factor_is_another_robot(name):
    robot = load_robot(name)
    variants = [x for factor in factors_for(robot).values() for _, x in variants_of(robot, factor)]
    assert len({robot, *variants}) == 1 + 4 * len(factors_for(robot))


def test_levels_end_where_a_robot_file_does(jackal):
    late = altered(jackal, dynamics={"delay": 0.25})
    assert [level for level, _ in variants_of(late, factors_for(late)["delay"])] == [0.1, 0.2]


@pytest.mark.thorough
def test_a_sweep_shows_where_a_policy_fails():
    swept = figures("eval", "nav-jackal", "--vary", "slip", "--world", "passages", "--episodes", 6)
    slip = swept["sweep"]["slip"]
    assert slip["levels"][-1]["success"] < swept["success"] - 0.3
    assert slip["tolerates"] != 0.45
    assert "did you mean 'delay'" in alight("eval", "nav-jackal", "--vary", "dealy").stderr
