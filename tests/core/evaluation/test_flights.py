"""Rooms, scenarios and formations, and how a flight is scored."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from alight.errors import AlightError
from alight.evaluation.figures import clustered_interval, wilson_interval
from alight.flight.states import States, SwarmTruth
from alight.quadrotor.airspace import Airspace
from alight.tasks.swarm.formations import SHAPES, formation
from alight.tasks.swarm.outcome import Scorer
from alight.tasks.swarm.scenarios import KEYS, SCENARIOS, Flight, plan_flight
from alight.worlds import Box, Cylinder
from alight.worlds.room import Room, load_room, parse_density
from flying import hall, random_flights

LAB = """
x: [-2, 2]
y: [0, 3]
height: 2.2
speed_limit: 0.8
obstacles:
  - {x: 0, y: 1, radius: 0.2}
  - {x: 1, y: 2, length: 1.2, width: 0.6, yaw: 0.5, top: 0.75}
"""


@pytest.mark.parametrize(("density", "pillars"), [("0.2", 12), ("80%", 51), ("20", 12), ("0", 0)])
def test_the_published_room_has_the_published_pillars(density, pillars):
    room = load_room("10x10x10", parse_density(density))
    assert (room.bounds, room.height, len(room.obstacles)) == ((-5, -5, 5, 5), 10, pillars)
    for x, y, radius, bottom, top in room.obstacles:
        assert (x % 1, y % 1, radius, bottom, top) == (0.5, 0.5, 0.3, 0, 10)
        assert max(abs(x), abs(y)) < 4


def test_a_room_file_gives_bounds_obstacles_and_a_speed_limit(tmp_path):
    (tmp_path / "lab.yaml").write_text(LAB)
    room = load_room(tmp_path / "lab.yaml")
    assert (room.bounds, room.height, room.speed_limit) == ((-2, 0, 2, 3), 2.2, 0.8)
    assert room.obstacles == (Cylinder(0, 1, 0.2, 0, 2.2), Box(1, 2, 0.5, 1.2, 0.6, 0, 0.75))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("speed_limit", "speedlimit", "did you mean 'speed_limit'"),
        ("[-2, 2]", "[2, -2]", "least first"),
        ("2.2", "220", "each side must be"),
        ("radius: 0.2", "length: 0.2", "either radius, or length and width"),
        ("top: 0.75", "top: 0.75, bottom: 1", "top must lie above bottom"),
        ("height", "format: 2\nheight", "format"),
        ("height", "image: map.pgm\nheight", "is a ROS map"),
    ],
)
def test_a_wrong_room_file_is_refused(tmp_path, old, new, cause):
    (tmp_path / "lab.yaml").write_text(LAB.replace(old, new))
    with pytest.raises(AlightError, match=cause):
        load_room(tmp_path / "lab.yaml")


@pytest.mark.parametrize(
    ("point", "distance", "below", "above"),
    [
        ((0, 0, 0.5), -0.5, 0.5, 2.5),  # In the table,
        ((0, 0, 1.3), 1.3, 0.5, 1.7),  # over it,
        ((0, 1.25, 0.5), 0.25, 0.5, 2.5),  # beside its end,
        ((3.9, 0, 1), 0.1, 1, 2),  # near a wall,
        ((-2, 0, 1.5), 2.0, 1.5, 0.5),  # and under the lamp.
    ],
)
def test_distances_allow_for_heights_and_turns(point, distance, below, above):
    table, lamp = Box(0, 0, math.pi / 2, 2, 1, 0, 0.8), Cylinder(-2, 0, 0.2, 2, 3)
    near = Airspace.of(hall(table, lamp, Cylinder(1.5, 0, 0.2, 0, 3))).around(np.array([point]))
    measured = near.distances.min(), near.below[0], near.above[0]
    assert measured == pytest.approx((distance, below, above), abs=1e-6)


@pytest.mark.parametrize(
    ("world", "density", "drones"), [("10x10x10", 0.2, 8), ("10x10x10", 0.8, 32), ("4x4x2", 0.2, 8)]
)
def test_starts_and_goals_are_free_and_apart(world, density, drones):
    flights = random_flights(world, density, "own", drones)
    for flight in map(flights, range(20)):
        for places in (flight.starts[:, :3], flight.goals[0]):
            assert pdist(places).min() >= 0.5 - 1e-9
            assert Airspace.of(flight.room).around(places).nearest.min() >= 0.3
            assert world == "4x4x2" or 1 <= places[:, 2].min() < places[:, 2].max() <= 3 + 1e-9
    assert flights(0).room != flights(1).room
    assert (flights(0).starts == random_flights(world, density, "own", drones)(0).starts).all()


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize(("world", "drones"), [("10x10x10", 8), ("4x4x2", 1), ("4x4x2", 7)])
def test_every_scenario_stays_in_free_air(scenario, world, drones):
    for seed in range(5):
        flight = random_flights(world, None, scenario, drones, seed)(0)
        goals = np.array([flight.goals_at(seconds) for seconds in np.arange(0, 15.1, 0.1)])
        assert Airspace.of(flight.room).around(goals.reshape(-1, 3)).nearest.min() > 0.1
        stays = scenario in ("own", "shared") or (drones, scenario) in (
            (1, "swap"),
            (1, "formation"),
        )
        assert (np.ptp(goals, axis=0).max() < 1e-9) == stays


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_goals_keep_out_of_furniture_that_stands_against_a_wall(scenario):
    bed, cupboard = Box(1.2, 1, 0, 1.6, 2, 0, 0.9), Box(-1.7, 0, 0, 0.6, 2, 0, 2.4)
    room = Room("bedroom", (-2, -2, 2, 2), 2.4, (bed, cupboard))
    for seed in range(10):
        goals = plan_flight(scenario, room, 6, np.random.default_rng(seed)).goals
        assert Airspace.of(room).around(goals.reshape(-1, 3)).nearest.min() >= 0.15


@pytest.mark.parametrize("scenario", ["moving", "swap", "versus"])
def test_a_formations_places_stay_apart_among_pillars(scenario):
    flights = random_flights("10x10x10", 0.8, scenario, 8)
    assert min(pdist(flights(index).goals[-1]).min() for index in range(30)) > 0.3


@pytest.mark.parametrize("shape", SHAPES)
def test_no_two_places_of_a_formation_are_too_near(shape):
    assert min(pdist(formation(shape, count)).min() for count in range(2, 65)) >= 0.6 - 1e-9


@pytest.mark.parametrize(
    ("touch_at", "touch_time", "end", "strict", "published"),
    [
        (None, 0, (0, 0, 1.29), True, True),
        (None, 0, (0, 0, 1.31), False, True),  # It has left its goal again.
        ((1.654, 0, 1), 1.0, (0, 0, 1), False, True),  # A pillar, in the first 1.5 s,
        ((1.654, 0, 1), 2.0, (0, 0, 1), False, False),  # and after them.
        ((0, 0, 0.046), 2.0, (0, 0, 1), False, True),  # The floor,
        ((3.954, 0, 1), 2.0, (0, 0, 1), False, True),  # a wall,
        ((-3, -3.092, 1), 2.0, (0, 0, 1), False, False),  # and the other drone.
    ],
)
def test_the_strict_and_the_published_rule(touch_at, touch_time, end, strict, published):
    goals = np.array([(0, 0, 1), (3, 3, 1)])
    room = hall(Cylinder(2, 0, 0.3, 0, 3))
    scorer = Scorer(Flight(room, np.zeros((2, 4)), np.tile(goals, (KEYS, 1, 1)), False), 0.046)
    moments = [(touch_time, touch_at, True)] * bool(touch_at) + [(5, (0, 0, 1.49), 0), (15, end, 0)]
    for seconds, position, touches in moments:
        states = States.at_rest(2)._replace(positions=np.array([position, (-3, -3, 1)], float))
        scorer.watch(seconds, SwarmTruth(states, np.array([touches, False], bool)), goals)
    assert scorer.success.tolist() == [strict, False]
    assert scorer.published_success.tolist() == [published, False]


def test_drones_that_fail_together_count_as_one_trial():
    together = np.repeat(np.arange(200) >= 20, 8).reshape(200, 8)
    assert clustered_interval(together) == wilson_interval(180, 200)
    assert clustered_interval(together.reshape(8, 200).T) == wilson_interval(1440, 1600)
