"""What each term of the nav task gives a pilot's policy."""

import math

import numpy as np
import pytest

from alight.errors import AlightError
from alight.ground.scan import ScanAdapter
from alight.readings import Command, Scan
from alight.robots import load_robot
from alight.tasks.nav.task import NavTask
from alight.tasks.normalising import normalised, normalising
from support import altered

BURGER = load_robot("turtlebot3")
ROUTE, GOAL = np.array([[0.1, 0.0], [0.3, 0.4], [3.0, 4.0]]), np.array([3.0, -4.0])
FRONT = {"term": "ranges", "from": -math.pi / 2, "to": math.pi / 2}


def beams(robot=BURGER, **by_degree):
    """No returns, but at those degrees of the scan's own angle, given as `at_30=1.0`."""
    ranges = np.full(360, np.inf, np.float32)
    for key, metres in by_degree.items():
        ranges[int(key[3:])] = metres
    return ScanAdapter(robot).adapt(Scan(0.0, 0.0, math.radians(1), 0.12, 3.5, ranges))


def observed(*terms, robot=BURGER, scan=None):
    observer = NavTask(robot, {"observation": terms}).observer()
    observer.note(Command(0.1, 0.2))
    observer.note(Command(0.15, -0.3))
    return observer.observe(scan or beams(), ROUTE, GOAL, Command(0.2, 0.5)).tolist()


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("goal_distance", [5]),
        ("goal_bearing", [-0.9273]),
        ("goal_cos", [0.6]),
        ("goal_sin", [-0.8]),
        ("goal_x", [3]),
        ("Goal_Y ", [-4]),
        ("route_points", [0.1, 0, 0.3, 0.4, 3, 4]),
        ("route", [0.1 / 0.26, 0, 0.3 / 0.61, 0.4 / 0.61, 0.6, 0.8]),
        ("velocity", [0.2, 0.5]),
        ("last_command", [0.15, -0.3]),
        ("sent_turn_rates", [-0.3, 0.2]),
        ({"term": "goal_distance", "clip": [0, 4], "scale": 0.5, "offset": -1}, [1]),
        ({"term": "last_command", "scale": [2, 0.5], "offset": [0, 0.5]}, [0.3, 0.35]),
    ],
)
def test_a_term_gives_its_value(term, expected):
    assert observed(term) == pytest.approx(expected, abs=1e-4)


def test_sectors_run_from_one_angle_to_the_other_and_hold_the_nearest_return():
    scan, front = beams(at_80=1.0, at_70=0.5, at_340=2.0, at_180=0.3), FRONT | {"sectors": 4}
    assert observed(front | {"clip": [0, 10]}, scan=scan) == [10, 2, 10, 0.5]
    assert observed(front | {"from": 1.571, "to": -1.571}, scan=scan) == [0.5, 3.5, 2, 3.5]
    behind = {"term": "ranges", "sectors": 1, "from": 3, "to": 3.3}
    assert observed(behind, "speed", front, scan=scan) == pytest.approx(
        [0.3, 0.2, 3.5, 2, 3.5, 0.5]
    )


def test_nearness_takes_its_own_number_of_sectors():
    seen = observed({"term": "nearness", "sectors": 8}, scan=beams(at_90=1.0))
    assert len(seen) == 8 and np.flatnonzero(seen).tolist() == [2]


def test_beams_include_both_ends_and_a_dropout_takes_its_neighbours():
    scan = beams(at_270=1.0, at_0=math.nan, at_1=0.75, at_89=0.25, at_90=2.0)
    assert observed(FRONT | {"beams": 3}, scan=scan) == [1, 0.75, 2]


def test_ranges_lie_in_the_robots_frame_whatever_the_lidars_mount():
    robot = altered(BURGER, lidar={"yaw": math.pi / 2, "upside_down": True})
    assert observed(FRONT | {"beams": 3}, robot=robot, scan=beams(robot, at_90=1)) == [3.5, 1, 3.5]


def test_a_policy_keeps_the_range_of_the_lidar_that_it_was_trained_with():
    stored = NavTask(BURGER, {"observation": [FRONT | {"beams": 2}]}).settings.model_dump()
    longer = altered(BURGER, lidar={"range_max": 12})
    assert observed(*stored["observation"], robot=longer) == [3.5, 3.5]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"observation": [{"term": "speed", "history": 3}, "turn_rate"]}, [2, 3, 4, -4]),
        ({"observation": ["speed", "turn_rate"], "frame_stack": 2}, [3, -3, 4, -4]),
        ({"observation": [{"term": "speed", "history": 2}], "frame_stack": 2}, [2, 3, 3, 4]),
    ],
)
def test_history_is_oldest_first_and_begins_anew(settings, expected):
    observer = NavTask(BURGER, settings).observer()
    seen = [observer.observe(beams(), ROUTE, GOAL, Command(k, -k)) for k in (1, 2, 3, 4)]
    assert seen[-1].tolist() == expected
    observer.forget()
    again = observer.observe(beams(), ROUTE, GOAL, Command(9, -9))
    assert abs(seen[0]).tolist() == [1] * 4 and abs(again).tolist() == [9] * 4


def test_actions_may_be_swapped_and_turned():
    action = [{"term": "turn", "low": 1, "high": -1}, {"term": "forward", "low": 0, "high": 0.2}]
    task = NavTask(BURGER, {"action": action, "observation": ["last_action"]})
    assert task.command_of(np.array([0.5, 0.5]), Command(0.15, -0.5))[:2] == pytest.approx(
        (0.15, -0.5)
    )
    observer, seen = task.observer(), (beams(), ROUTE, GOAL, Command())
    assert observer.observe(*seen).tolist() == [0, 0]
    observer.note(Command(0.05, 1.0))
    assert observer.observe(*seen) == pytest.approx([-1, -0.5])
    observer.note(Command(), np.array([0.25, 0.75]))
    assert observer.observe(*seen).tolist() == [0.25, 0.75]


def test_a_corrected_scan_replaces_only_the_scans_of_an_observation():
    task = NavTask(BURGER, {"observation": ["speed", FRONT | {"beams": 1, "history": 2}]})
    first = task.with_scan(np.array([7.0, 1, 2]), beams(at_270=0.5))
    later = task.with_scan(np.array([8.0, 2, 3]), beams(at_270=0.25), first)
    assert (first.tolist(), later.tolist()) == ([7, 0.5, 0.5], [8, 0.5, 0.25])


def test_a_network_meets_ranges_alike_however_the_file_scales_them():
    metres, fed = np.array([0.12, 0.25, 1.0, 10.0]), []
    for scale, offset in ((1, 0), (-0.1, 1)):
        term = FRONT | {"sectors": 4, "scale": scale, "offset": offset}
        by = normalising(NavTask(BURGER, {"observation": [term]}).inputs)
        fed.append(normalised(metres * scale + offset, *by))
    assert fed[0] == pytest.approx(fed[1], abs=1e-4)
    assert abs(fed[0]).max() < 3 and fed[0][1] - fed[0][0] > 0.9


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"observation": ["goal_distanse"]}, "did you mean 'goal_distance'"),
        ({"observation": ["os:system"]}, "unknown term"),
        ({"observation": [{"term": "ranges"}]}, "either `sectors` or `beams`"),
        ({"observation": [FRONT | {"beams": 9, "from": -90}]}, "-90 degrees is -1.5708"),
        ({"observation": [{"term": "ranges", "beams": 9, "from": 3, "to": 3.2}]}, "sees only"),
        ({"observation": [{"term": "velocity", "scale": [1, 2, 3]}]}, "has 2 values"),
        ({"observation": [{"term": "nearness", "history": 64}]}, "the most is 4096"),
        ({"observation": [{"term": "speed", "clip": [1, 0]}]}, "the least value, then"),
        ({"action": ["forward"]}, "forward and turn, once each"),
        ({"action": ["forward", {"term": "turn", "low": 0}]}, "either side of 0"),
        ({"control_rate": 3.3}, "Give 10"),
    ],
)
def test_wrong_settings_are_named(jackal, settings, cause):
    with pytest.raises(AlightError, match=cause):
        NavTask(jackal, settings)
