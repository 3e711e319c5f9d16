"""What counts as an unassisted goal, a collision and a takeover."""

import pytest

from alight.core.outcomes import NOTHING, Counts, Referee, Signs
from alight.core.status import Status
from alight.core.status_counts import StatusCounts

ON_ITS_WAY = {"driver": "policy", "goal": (1, 2), "goal_number": 1, "clearance": 0.5}
REACHED = {"driver": "stopped", "event": "reached", "goal": None}
STANDS = {"driver": "stopped", "started": False}


def counted(*changes, **usual):
    """Each change is a step of 0.1 s."""
    referee = Referee()
    for tick, change in enumerate(changes):
        told = ON_ITS_WAY | usual | change
        signs = Signs(**{key: told.pop(key) for key in told.keys() & Signs._fields})
        referee.watch(tick / 10, Status(**told), signs)
    return Counts(**referee.counts)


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
def test_a_goal_is_judged_once_by_what_befell_it(meanwhile, counts):
    assert counted({}, meanwhile, meanwhile, {}, REACHED) == counts


def test_a_goal_that_is_abandoned_counts_and_one_that_is_withdrawn_does_not():
    second = {"goal_number": 2}
    assert counted({}, second, second | REACHED | {"event": "abandoned"}) == (1, 0, 0, 0)


def test_what_befalls_a_robot_between_goals_or_before_its_start_spoils_no_goal():
    assert counted(STANDS | {"estop": True}, {}, REACHED) == (1, 1, 0, 0)
    assert counted({"goal": None, "mark": "collision"}) == (0, 0, 1, 0)
    assert counted({}, {"driver": "operator"}, goal_number=0) == (0, 0, 0, 1)


def test_touches_within_a_second_are_one_collision():
    touch = {"contact": True}
    assert counted(touch, *[{}] * 8, touch, *[{}] * 11, touch).collisions == 2


@pytest.mark.parametrize(("steps", "speed", "collisions"), [(9, 0, 0), (30, 0, 1), (30, 0.1, 0)])
def test_a_seconds_stall_is_a_collision(steps, speed, collisions):
    readings = [{"speed": speed}, {}] * (steps // 2)
    assert counted(*readings, asked=0.2).collisions == collisions


def test_a_drone_that_lands_has_not_collided():
    assert counted({}, STANDS | {"clearance": 0}, may_touch=True) == NOTHING


def test_counts_are_followed_over_missed_statuses_and_a_restart():
    follower = StatusCounts(is_in_group=False)
    told = [(1, 1, 0, 0), (1, 1, 0, 0), (4, 2, 1, 1), (1, 0, 0, 0)]
    news = [follower.news(0, Status("policy", counts=Counts(*each)._asdict())) for each in told]
    assert news == [(1, 1, 0, 0), NOTHING, (3, 1, 1, 1), (1, 0, 0, 0)]


def test_in_a_recording_without_counts_being_beyond_the_geofence_is_no_collision():
    outside = {"driver": "recovery", "reason": "out of bounds: flying back", "clearance": 0}
    inside = {"driver": "policy", "reason": "", "clearance": 0.1}
    touching, follower = inside | {"clearance": 0}, StatusCounts(is_in_group=True)
    statuses = [outside, touching, inside, touching]
    news = [follower.news(2 * tick, Status(**each)) for tick, each in enumerate(statuses)]
    assert [each.collisions for each in news] == [0, 0, 0, 1]
