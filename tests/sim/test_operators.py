"""The scripted operators: of use, and imperfect."""

import numpy as np
import pytest

from alight.flight.piloting import fly
from alight.worlds import Box, Cylinder
from alight_sim.attention import Attention
from alight_sim.ground.operator import ScriptedOperator
from alight_sim.quadrotor.operator import ScriptedSwarmOperator
from flying import Swarm, hall, simulator_with
from support import Drive, room


def test_it_reacts_after_three_tenths_of_a_second_and_misses_one_danger_in_five():
    attention, delays = Attention(np.random.default_rng(0)), []
    for began in range(0, 10_000, 5):
        moments = (tick / 10 for tick in range(50))
        delays += [at for at in moments if attention.reacts(began + at, is_in_danger=at < 2)]
    assert set(delays) == {0.3}
    assert len(delays) / 2000 == pytest.approx(0.8, abs=0.025)


@pytest.mark.slow
def test_the_scripted_operator_mostly_saves_a_robot_from_what_it_cannot_see(turtlebot):
    world = room(Box(1, 0, 0, 0.1, 0.8, 0, 0.1))  # Below the lidar.

    def is_saved(operator):
        drive = Drive(world, turtlebot)
        drive.pilot.go_to(np.array([2.0, 0.0]), "map")
        moments = drive.run(30, operator)
        return moments[-1].decision.event == "reached" and not any(x.truth.touched for x in moments)

    assert not is_saved(None)
    assert not is_saved(ScriptedOperator(world, turtlebot, corrects=False))
    assert sum(is_saved(ScriptedOperator(world, turtlebot, seed)) for seed in range(6)) >= 2


@pytest.mark.slow
def test_the_swarms_operator_mostly_saves_a_drone_from_what_its_pilot_does_not_know(crazyflie):
    real = hall(Cylinder(0, 0.1, 0.4, 0, 3), speed_limit=0.4)

    def is_saved(operator):
        pilot = Swarm("swarm-velocity", [(-1.5, 0, 1)], hall(speed_limit=0.4)).pilot
        pilot.go_to([(1.5, 0, 1)])
        flight = fly(simulator_with("fast", [(-1.5, 0, 1)], real), pilot, operator)
        truths = [next(flight).truth for _ in range(400)]
        return truths[-1].states.positions[0, 0] > 1.3 and not any(x.touched[0] for x in truths)

    assert not is_saved(None)
    assert sum(is_saved(ScriptedSwarmOperator(real, crazyflie, seed)) for seed in range(6)) >= 2
