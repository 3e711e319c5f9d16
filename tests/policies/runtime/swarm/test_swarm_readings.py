"""With readings that are not to be trusted, a drone copes, or lands and names the cause."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from alight.piloting import OperatorInput
from alight.readings import Command
from alight.robots import load_robot
from alight.worlds import Cylinder
from flying import Swarm, hall, without

RAM = {0: OperatorInput(teleop=Command(forward=9))}


def changed(change, parts=("own", "broadcast")):
    """`change` is of the seconds since the first reading that is spoilt, and of the states."""
    stamps = []

    def spoil(readings):
        stamps.append(readings.stamp)
        seconds, own, told = stamps[-1] - stamps[0], readings.own, readings.broadcast
        if told and "broadcast" in parts:
            told = told._replace(states=change(seconds, told.states))
        return replace(
            readings, own=change(seconds, own) if "own" in parts else own, broadcast=told
        )

    return spoil


def moved(by, faster=lambda seconds: 0, **options):
    def change(seconds, states):
        positions, velocities = states.positions + by(seconds), states.velocities + faster(seconds)
        return states._replace(positions=positions, velocities=velocities)

    return changed(change, **options)


def late(steps, is_restamped=False):
    """`steps` is of the number of steps so far."""
    past = deque(maxlen=200)

    def spoil(readings):
        past.appendleft(readings)
        old = past[min(int(steps(len(past))), len(past) - 1)]
        if not is_restamped:
            return old
        told = old.broadcast and old.broadcast._replace(stamp=readings.stamp)
        return replace(old, stamp=readings.stamp, broadcast=told)

    return spoil


def cruising(flyer="swarm-velocity"):
    swarm = Swarm(flyer, [(-1, 0, 1)])
    swarm.pilot.go_to([(3.6, 0, 1)])
    swarm.run(1.5)
    return swarm


def assert_lands(swarm, spoil, cause, cure, operator=None, seconds=8):
    trails = swarm.run(seconds, operator, spoil)
    assert trails[-1, 0, 2] < 0.05
    assert np.abs(trails[..., :2]).max() < 3.9
    assert swarm.last.reasons[0] == f"{cause}: landed"
    assert swarm.last.calls[0].startswith(cause)
    assert cure in swarm.last.calls[0]
    return trails


@pytest.mark.parametrize("by", [(-1, 0, 0), (0, 0.2, 0), (50, 0, 0), (0, 0, -0.4), (0, 0, 3)])
def test_a_drone_whose_estimate_leaps_holds_and_then_lands(by):
    swarm = cruising()
    trails = assert_lands(swarm, moved(lambda _: by), "its estimate has leapt", "base stations")
    assert np.abs(trails[25:50] - trails[25]).max() < 0.1
    assert trails[50, 0, 2] > 0.85


def test_a_leap_too_small_to_be_a_fault_is_doubted_by_about_its_size():
    swarm = cruising()
    swarm.run(3, spoil=moved(lambda seconds: (0, 0.13 * min(seconds / 0.6, 1), 0)))
    assert swarm.last.drivers == ["policy"]
    assert 0.1 < swarm.pilot.behaviour.sensors.doubts[0] < 0.2


def test_a_drone_does_not_flee_from_news_that_it_knows_to_be_wrong():
    swarm, ways = Swarm("classical", [(0, 0, 1), (1.2, 0, 1)]), np.array([(0, 1, 0), (-1, 0, 0)])
    swarm.run(1)
    spoil = moved(lambda seconds: ways * min(0.5 * seconds, 1.1), parts=("broadcast",))
    swarm.run(0.8, spoil=spoil)
    trails = swarm.run(3, spoil=spoil)
    assert swarm.last.reasons[0].startswith("swarm/states and odom disagree")
    assert np.abs(trails[:, 0, :2] - trails[0, 0, :2]).max() < 0.1


def test_a_leap_takes_a_drone_from_its_rotor_policy():
    swarm, spoil = cruising("swarm-rotor"), moved(lambda _: (-2, 0, 0))
    assert_lands(swarm, spoil, "its estimate has leapt", "base stations", seconds=6)


def test_after_a_leap_it_flies_again_only_by_an_estimate_inside_the_room():
    swarm, spoil = cruising(), moved(lambda _: (50, 0, 0))
    swarm.run(9, spoil=spoil)
    swarm.pilot.start()
    assert swarm.run(3, spoil=spoil)[..., 2].max() < 0.05
    assert swarm.last.calls[0].startswith("its estimate lies outside the room")
    swarm.run(0.2)
    swarm.pilot.start()
    swarm.run(6)
    assert math.dist(swarm.positions[0], (3.6, 0, 1)) < 0.2


def test_the_others_keep_clear_of_where_a_drone_really_is():
    swarm = Swarm("swarm-velocity", [(0, 0, 1), (-2, 0.3, 0.8)])
    swarm.run(1)
    swarm.pilot.go_to([(2, -0.3, 0.8)], [1])
    trails = swarm.run(6, spoil=moved(lambda _: [(0, 2, 0), (0, 0, 0)]))
    assert np.hypot(*(trails[:, 1] - trails[:, 0])[:, :2].T).min() > 0.25
    assert swarm.last.drivers == ["stopped", "policy"]


def test_a_lost_drone_bars_the_way_only_until_it_has_landed():
    swarm = Swarm("classical", [(0, 0, 1), (-1, 0, 1)])
    swarm.run(0.5)
    swarm.pilot.go_to([(0, 0, 1)], [1])
    trails = swarm.run(11, spoil=lambda readings: without(readings, 0))
    assert np.linalg.norm(trails[:, 1] - trails[:, 0], axis=1).min() > 0.25
    assert math.dist(trails[-1, 1], (0, 0, 1)) < 0.15


def test_a_position_that_stays_frozen_does_not_move_the_drone_back_there_for_the_others():
    swarm = cruising()
    at = swarm.positions
    spoil, misses = changed(lambda _, states: states._replace(positions=at)), []
    swarm.run(1, spoil=spoil)
    for _ in range(30):
        swarm.run(0.04, spoil=spoil)
        column = swarm.pilot.behaviour.sensors.columns[0]
        misses.append(math.dist(column[:2], swarm.positions[0, :2]) - column.radius)
    assert max(misses) < 0


def test_the_others_keep_clear_of_a_drone_whose_estimate_has_run_off():
    swarm, way = Swarm("classical", [(0, 0, 1.5), (-1.5, 0, 0.6)]), np.outer((1, 0), (0, 1, 0))
    swarm.run(1)
    spoil = moved(lambda t: 0.25 * t * t * way, lambda t: 0.5 * t * way)
    swarm.run(2.5, spoil=spoil)
    swarm.pilot.go_to([(*swarm.positions[0, :2], 0.6)], [1])
    trails = swarm.run(4, spoil=spoil)
    assert np.linalg.norm(trails[:, 1] - trails[:, 0], axis=1).min() > 0.25


@pytest.mark.parametrize(
    "spoil",
    [moved(lambda _: math.nan), moved(lambda t: (t * t / 2, 0, 0), lambda t: (t, 0, 0))],
    ids=["stale", "coasting"],
)
def test_blind_drones_do_not_land_on_each_other(spoil):
    swarm = Swarm("classical", [(0, 0, 1.5), (0, 0.04, 0.7)])
    swarm.run(0.2)
    ends = swarm.run(9, spoil=spoil)[-1]
    assert ends[:, 2].max() < 0.05
    assert math.dist(*ends) > 0.2


@pytest.mark.parametrize(("start", "end"), [(3.8, 3.54), (3, 3)])
def test_a_blind_drone_creeps_clear_of_a_wall_and_otherwise_holds_still(start, end):
    swarm = Swarm("classical", [(start, 0, 1)])
    swarm.pilot.go_to([(start, 0, 1)])
    swarm.run(0.2)
    trails = swarm.run(2.2, spoil=moved(lambda _: math.nan))
    assert trails[-1, 0] == pytest.approx((end, 0, 1), abs=0.04)
    assert swarm.speeds(trails).max() < 0.2


def test_a_drone_that_was_blind_for_a_moment_flies_on():
    swarm = cruising()
    swarm.run(5, spoil=moved(lambda seconds: math.nan if seconds < 1 else 0))
    assert math.dist(swarm.positions[0], (3.6, 0, 1)) < 0.15


def test_a_landing_ends_gently():
    swarm = Swarm("classical", [(0, 0, 1)])
    swarm.run(0.5)
    swarm.pilot.stop()
    trails = swarm.run(4)
    is_near = (trails[1:, 0, 2] < 0.13) & (trails[1:, 0, 2] > 0.06)
    assert swarm.speeds(trails)[is_near].max() < 0.15


def test_a_heading_that_leaps_lands_it():
    def turned(seconds, states):
        return states._replace(orientations=states.orientations[:, [1, 0, 3, 2]] * (-1, 1, 1, -1))

    assert_lands(cruising(), changed(turned), "its heading has leapt", "markers")


def test_a_position_that_freezes_under_a_live_velocity_lands_it():
    swarm = cruising()
    at = swarm.positions
    spoil = changed(lambda _, states: states._replace(positions=at))
    assert_lands(swarm, spoil, "its estimate disagrees with its velocity", "restart")


def test_a_position_that_creeps_away_lands_it():
    spoil = moved(lambda seconds: (-0.3 * seconds, 0, 0))
    assert_lands(cruising(), spoil, "its estimate disagrees with its velocity", "restart")


def test_an_estimate_that_runs_off_with_its_own_velocity_lands_it():
    swarm = Swarm("swarm-velocity", [(3, 0, 1)])
    swarm.run(1)
    spoil = moved(lambda t: (-0.2 * t * t, 0, 0), lambda t: (-0.4 * t, 0, 0))
    swarm.run(8, spoil=spoil)
    assert (swarm.last.started, swarm.positions[0, 2] < 0.05) == ([False], True)
    assert "positioning" in swarm.last.calls[0]
    assert swarm.positions[0, 0] < 3.5


@pytest.mark.parametrize("push", [0.1, 0.3, 1])
def test_an_estimate_that_coasts_away_from_a_wall_does_not_take_the_drone_into_it(push):
    swarm = Swarm("swarm-velocity", [(-3, 3.7, 1)])
    swarm.pilot.go_to([(3, 3.7, 1)])
    swarm.run(0.5)
    trails = swarm.run(
        10, spoil=moved(lambda t: (0, -push * t * t / 2, 0), lambda t: (0, -push * t, 0))
    )
    assert trails[..., 1].max() < 3.9
    assert "positioning" in swarm.last.calls[0]


def test_downwash_does_not_excuse_an_estimate_that_climbs():
    swarm, up = Swarm("swarm-velocity", [(0, 0, 0.6), (0.2, 0, 2.8)]), np.outer((1, 0), (0, 0, 1))
    swarm.run(1)
    trails = swarm.run(2.2, spoil=moved(lambda t: 0.4 * t * t * up, lambda t: 0.8 * t * up))
    assert trails[:, 0, 2].min() > 0.2
    assert swarm.last.reasons[0] == "it does not move as it is told"


def test_a_drone_that_is_flown_by_dead_reckoning_does_not_back_away():
    swarm = Swarm("swarm-velocity", [(0, 0, 1), (0.45, 0, 1)])
    swarm.run(1)
    trails = swarm.run(2, spoil=moved(lambda _: [(0, 2, 0), (0, -2, 0)]))
    assert np.abs(trails - trails[0]).max() < 0.08


def test_a_state_that_freezes_at_rest_does_not_let_it_be_rammed_into_a_wall():
    swarm = Swarm("swarm-velocity", [(2.5, 0, 1)])
    swarm.run(1)
    still = swarm.pilot.behaviour.sensors.own._replace(velocities=np.zeros((1, 3)))
    assert_lands(swarm, changed(lambda *_: still), "odom is stale", "radio", RAM)


def test_a_place_in_swarm_states_that_is_not_its_own_lands_it():
    swarm, spoil = Swarm("classical", [(0, 0, 1)]), moved(lambda _: 0.5, parts=["broadcast"])
    assert_lands(swarm, spoil, "swarm/states and odom disagree on its place", "origin")


@pytest.mark.parametrize("part", [0, 1], ids=["position", "velocity"])
def test_spikes_are_flown_through(part):
    def spike(seconds):
        return (round(seconds / 0.04) % 9 == 4) * np.array([-7.0, 3, 1])

    swarm, parts = cruising(), [lambda _: 0, lambda _: 0]
    parts[part] = spike
    trails = swarm.run(4, spoil=moved(*parts))
    assert math.dist(trails[-1, 0], (3.6, 0, 1)) < 0.15
    assert {each.drivers[0] for each in swarm.decisions} == {"policy"}


@pytest.mark.parametrize("is_restamped", [False, True])
def test_readings_that_are_late_from_the_start_are_allowed_for(is_restamped):
    swarm = Swarm("swarm-velocity", [(0, 0, 1), (-2, 2, 1)], hall(Cylinder(0, 2, 0.3, 0, 3)))
    spoil = late(lambda _: 15, is_restamped)
    swarm.run(1.5, spoil=spoil)
    swarm.pilot.go_to([(2, 2, 1)], [1])
    for _ in range(9):
        swarm.pilot.use_model(load_robot("crazyflie"))  # What has been found must outlast that.
        swarm.run(1, RAM, spoil)
    assert 3.3 < swarm.positions[0, 0] < 3.9
    assert math.dist(swarm.positions[1], (2, 2, 1)) < 0.3
    assert not swarm.touched.any()
    assert "s late" in swarm.last.warnings[0]


def test_a_queue_that_is_stamped_anew_shows_in_a_steady_cruise():
    swarm, told = Swarm("classical", [(-3.5, 0, 1)]), {0: OperatorInput(teleop=Command(1))}
    swarm.run(2, told)
    swarm.run(3, told, late(lambda steps: 0.15 * steps, is_restamped=True))
    assert swarm.pilot.behaviour.sensors.foresight.lateness[0] == pytest.approx(0.4, abs=0.15)


def test_readings_that_go_on_from_before_a_long_gap_do_not_set_it_flying_again():
    swarm, past = cruising(), []

    def spoil(readings):
        past.append(readings)
        if len(past) <= 40:
            return replace(readings, fresh=np.zeros(1, bool), broadcast=None)
        old = past[-41]
        told = old.broadcast and old.broadcast._replace(stamp=readings.stamp)
        return replace(old, stamp=readings.stamp, broadcast=told)

    trails = swarm.run(7, spoil=spoil)
    assert np.abs(trails[35:, 0, :2] - trails[35, 0, :2]).max() < 0.1
    assert swarm.last.calls[0].startswith("it answers too late")


def test_a_queue_that_keeps_growing_lands_it():
    swarm = Swarm("swarm-velocity", [(0, 0, 1)], picks_goals=True)
    swarm.run(1)
    spoil, cause = late(lambda steps: 0.4 * steps), "it answers too late, or not at all"
    assert_lands(swarm, spoil, cause, "odom", seconds=13)


def test_late_readings_never_reach_a_rotor_policy():
    swarm = cruising("swarm-rotor")
    spoil = late(lambda _: 15)
    trails = assert_lands(swarm, spoil, "odom is too late for thrusts", "velocities", seconds=6)
    assert trails[:150, 0, 2].min() > 0.8


@pytest.mark.parametrize(("odom", "states"), [(1e3, 1e3), (-1e3, 0), (0, -0.4), (0.7, 0), (0, 60)])
def test_a_clock_that_is_set_does_not_stop_it(odom, states):
    def spoil(readings):
        told = readings.broadcast
        told = told and told._replace(stamp=told.stamp + states)
        return replace(readings, stamp=readings.stamp + odom, broadcast=told)

    swarm = cruising()
    swarm.run(4, spoil=spoil)
    assert math.dist(swarm.positions[0], (3.6, 0, 1)) < 0.15
    assert {each.drivers[0] for each in swarm.decisions} == {"policy"}


def test_a_source_that_keeps_dropping_out_lands_it():
    spoil = moved(lambda seconds: math.nan if seconds % 1.5 < 1.2 else 0)
    assert_lands(cruising(), spoil, "odom is stale", "positioning", seconds=9)


def test_calling_start_again_and_again_does_not_keep_a_drone_with_a_fault_aloft():
    swarm, spoil, lowest = cruising(), moved(lambda _: (0, 2, 0)), math.inf
    for _ in range(24):
        swarm.pilot.start()
        lowest = min(lowest, swarm.run(0.4, None, spoil)[:, 0, 2].min())
    assert lowest < 0.05
