"""What counts as an unassisted goal, a collision and a takeover."""

import pytest

from alight.outcomes import NOTHING, Counts, Referee, Signs
from alight.status_counts import Heard, StatusCounts

ON_ITS_WAY = Signs("policy", True, 1, None, 0.5, has_goal=True)
REACHED = {"driver": "stopped", "event": "reached", "has_goal": False}
STANDS = {"driver": "stopped", "started": False}


def counted(*changes, **usual):
    """Each change is a step of 0.1 s."""
    referee = Referee()
    for tick, change in enumerate(changes):
        referee.watch(tick / 10, ON_ITS_WAY._replace(**usual | change))
    return Counts(**referee.counts)


@pytest.mark.parametrize("flies", [False, True])
@pytest.mark.parametrize(
    ("meanwhile", "counts"),
    [
        ({}, (1, 1, 0, 0)),
        ({"mark": "success"}, (1, 1, 0, 0)),
        (STANDS, (1, 1, 0, 0)),
        ({"estop": False}, (1, 1, 0, 0)),
        (STANDS | {"estop": True}, (1, 0, 0, 0)),
        ({"mark": "failure"}, (1, 0, 0, 0)),
        ({"driver": "recovery"}, (1, 0, 0, 0)),
        ({"driver": "operator"}, (1, 0, 0, 1)),
        ({"mark": "collision"}, (1, 0, 1, 0)),
        ({"contact": True}, (1, 0, 1, 0)),
        ({"clearance": 0}, (1, 0, 1, 0)),
        ({"driver": "operator", "is_repositioning": True}, (0, 0, 0, 0)),
    ],
)
def test_a_goal_is_judged_once_by_what_befell_it(meanwhile, counts, flies):
    assert counted({}, meanwhile, meanwhile, {}, REACHED, flies=flies) == counts


def test_a_goal_that_is_abandoned_counts_and_one_that_is_withdrawn_does_not():
    second = {"goal_number": 2}
    assert counted({}, second, second | REACHED | {"event": "abandoned"}) == (1, 0, 0, 0)


def test_what_befalls_a_robot_between_goals_or_before_its_start_spoils_no_goal():
    assert counted(STANDS | {"estop": True}, {}, REACHED) == (1, 1, 0, 0)
    assert counted({"has_goal": False, "mark": "collision"}) == (0, 0, 1, 0)
    assert counted({}, {"driver": "operator"}, flies=True, goal_number=0) == (0, 0, 0, 1)


def test_touches_within_a_second_are_one_collision():
    touch = {"contact": True}
    assert counted(touch, *[{}] * 8, touch, *[{}] * 11, touch).collisions == 2


@pytest.mark.parametrize(("steps", "speed", "collisions"), [(9, 0, 0), (30, 0, 1), (30, 0.1, 0)])
def test_a_seconds_stall_is_a_collision(steps, speed, collisions):
    readings = [{"speed": speed}, {}] * (steps // 2)
    assert counted(*readings, asked=0.2).collisions == collisions


def test_a_drone_that_lands_has_not_collided():
    assert counted({}, STANDS | {"clearance": 0}, flies=True) == NOTHING


def test_counts_are_followed_over_missed_statuses_and_a_restart():
    follower = StatusCounts(flies=False)
    told = [(1, 1, 0, 0), (1, 1, 0, 0), (4, 2, 1, 1), (1, 0, 0, 0)]
    news = [follower.news(0, {"counts": Counts(*each)._asdict()}, Heard()) for each in told]
    assert news == [(1, 1, 0, 0), NOTHING, (3, 1, 1, 1), (1, 0, 0, 0)]


def test_in_a_recording_without_counts_being_beyond_the_geofence_is_no_collision():
    outside = {"driver": "recovery", "reason": "out of bounds: flying back", "clearance": 0}
    inside = {"driver": "policy", "reason": "", "clearance": 0.1}
    touching, follower = inside | {"clearance": 0}, StatusCounts(flies=True)
    statuses = [outside, touching, inside, touching]
    news = [follower.news(2 * tick, each, Heard()) for tick, each in enumerate(statuses)]
    assert [each.collisions for each in news] == [0, 0, 0, 1]
