"""crazyflow's physics from rotor commands: motor lag, thrust, torque, drag and a rigid body."""

from collections.abc import Callable

import jax
import numpy as np
from answering import answer
from crazyflow.control import Control
from crazyflow.sim import Sim


def prepare(worlds: int, drones: int, steps: int, rate: int) -> Callable[[], int]:
    sim = Sim(n_worlds=worlds, n_drones=drones, control=Control.rotor_vel, freq=rate)
    speeds = np.random.default_rng(0).normal(20_000, 20, (worlds, drones, 4))
    sim.reset()
    sim.rotor_vel_control(speeds)

    def one_round() -> int:
        sim.step(steps)
        assert np.isfinite(jax.block_until_ready(sim.data.states.pos)).all()
        return worlds * drones * steps

    return one_round


if __name__ == "__main__":
    answer(prepare)
