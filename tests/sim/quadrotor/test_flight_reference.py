"""Both simulators against open-loop runs of gym-pybullet-drones, with its parameters."""

import math
from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from alight.flight.plant import FLIGHT_TICK, SwarmSetup, make_swarm_simulator
from alight.flight.states import ROTORS, Commands, States
from alight.geometry import GRAVITY
from alight.robots import Quadrotor
from alight.worlds.room import Room
from support import shared_data

MASS, THRUST_PER_RPM2, HOVER_RPM, PROPELLER = 0.027, 3.16e-10, 14468.43, 2.31348e-2
THRUST_TO_WEIGHT = 2.25
DRAG_PER_MASS = np.array([9.1785e-7, 10.311e-7]) * 4 * HOVER_RPM * math.tau / 60 / MASS
RUNS = (
    *("hover_step", "roll_doublet", "pitch_doublet", "yaw_doublet"),
    *("ground_effect", "drag", "drag_tilted", "downwash"),
)


def reference_robot(effect):
    level, vertical = DRAG_PER_MASS * effect.startswith("drag")
    cushion = math.sqrt(11.36859) * PROPELLER / 4
    return Quadrotor(
        name="CF2X",
        mass=MASS,
        arm=0.028 * math.sqrt(2),
        radius=0.046,
        inertia=(1.4e-5, 1.4e-5, 2.17e-5),
        motors={
            "thrust": THRUST_TO_WEIGHT * MASS * GRAVITY / 4,
            "torque_to_thrust": 7.94e-12 / THRUST_PER_RPM2,
            "lag": 0,
            "noise": 0,
        },
        air={
            "drag_per_mass": level,
            "vertical_drag_per_mass": vertical,
            "ground_effect_height": cushion * (effect == "ground_effect"),
            "ground_effect_limit": (cushion / 0.0377637) ** 2,
        },
        downwash={
            "strength": 2267.18 * (PROPELLER / 4) ** 2 / (MASS * 9.8) * (effect == "downwash"),
            "limit": 2,
            "spread": 0.16,
            "neck": 0.11 / 0.16,
            "waist": 0.001,
        },
        battery={"sag": 0},
    )


def errors(plant, run, robot):
    """The greatest error of position (m) and of attitude (rad)."""
    table = np.loadtxt(shared_data(f"quad-reference/{run}.csv"), delimiter=",", skiprows=1)
    count = int(table[:, 1].max()) + 1
    table = table.reshape(-1, count, table.shape[1])
    times, shares = table[:, 0, 0], (table[..., 2:6] / HOVER_RPM) ** 2 / THRUST_TO_WEIGHT
    positions, orientations, velocities, spins = np.split(table[0, :, 6:], (3, 7, 10), axis=1)
    assert not spins.any()
    setup = SwarmSetup(robot, Room("open", (-20, -20, 20, 20), 20), count)
    worst = np.zeros(2)
    with closing(make_swarm_simulator(plant, setup)) as simulator:
        simulator.reset(np.column_stack([positions, np.zeros(count)]), 0)
        simulator.throw(States(positions, orientations, velocities, spins))
        while simulator.time + FLIGHT_TICK < times[-1]:
            row = np.searchsorted(times, simulator.time + FLIGHT_TICK / 2) - 1
            simulator.send(Commands(np.full(count, ROTORS), shares[row]))
            simulator.advance(FLIGHT_TICK)
            row, share = divmod(simulator.time / times[-1] * (len(times) - 1), 1)
            expected = (1 - share) * table[int(row)] + share * table[int(row) + 1]
            state = simulator.truth().states
            turns = Rotation.from_quat(state.orientations).inv() * Rotation.from_quat(
                expected[:, 9:13]
            )
            misses = np.linalg.norm(state.positions - expected[:, 6:9], axis=1)
            worst = np.maximum(worst, (misses.max(), turns.magnitude().max()))
    return worst


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("plant", ["fast", "pybullet"])
def test_it_reproduces_the_reference(plant, run):
    position, attitude = errors(plant, run, reference_robot(run))
    print(f"{plant} {run}: {1000 * position:.1f} mm, {1000 * attitude:.1f} mrad")
    assert position < 0.01
    assert attitude < 0.01


@pytest.mark.parametrize("run", ["ground_effect", "drag", "downwash"])
def test_each_effect_is_needed(run):
    assert errors("fast", run, reference_robot("none"))[0] > 0.05
