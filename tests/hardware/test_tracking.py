"""Motion capture that goes wrong."""

import math

import pytest

from alight_hardware.crazyflies.tracking import Tracking


def flown(seconds=1.0, speed=2.0):
    """Along x at 100 Hz, with an estimate that is 50 ms late. Returns the time and the place."""
    tracking = Tracking()
    for step in range(round(100 * seconds) + 1):
        now = step / 100
        assert tracking.accepts(now, (speed * now, 0, 1), (speed * (now - 0.05), 0, 1), True)
    return tracking, now, (speed * now, 0, 1)


def test_a_fast_drone_is_followed_through_a_short_gap():
    tracking, now, (x, y, z) = flown(speed=3.0)
    assert tracking.accepts(now + 0.3, (x + 0.9, y, z), (x + 0.75, y, z), True)


@pytest.mark.parametrize("wrong", [(0, 0, 0), (2, 0.4, 1), (2, 0, 1), (math.nan, 0, 1)])
def test_the_origin_a_neighbours_pose_and_a_repeat_never_count(wrong):
    tracking, now, place = flown()
    assert not any(tracking.accepts(now + x / 100, wrong, place, True) for x in range(1, 300))
    assert tracking.located_at == now
    assert tracking.accepts(now + 3, (2.01, 0, 1), place, True)


def test_markers_that_were_mixed_up_in_flight_do_not_count_on_the_floor_either():
    tracking, now, place = flown()
    assert not tracking.accepts(now + 0.01, (0, 1, 1), place, True)
    assert not tracking.accepts(now + 9, (0, 1, 0), (2, 0, 0), False)


def test_a_landed_drone_may_stand_still_and_be_carried_about():
    tracking, now, place = flown()
    for step, seen in enumerate([place, place, (0, 1, 0), (0, 1, 0)], 1):
        assert tracking.accepts(now + step, seen, place, False)
    assert tracking.accepts(now + 5, (0, 1, 0), (0, 1, 0), True)  # While it arms.
