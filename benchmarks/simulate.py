"""The simulators' steps a CPU-second on one core, beside crazyflow and ir-sim.

\b
dynamics  1,024 x 8 quadrotors, from rotor commands: motor lag, thrust, torque, drag and a rigid
          body. alight's also have a battery, wind and ground effect.
swarm     The whole task: 8 drones among pillars at 20%, physics at 200 Hz and control at 100 Hz,
          with downwash, noise, delays, observations, rewards and resets.
nav       The whole task of a Jackal in a BARN world: five ticks with contacts, a noisy scan of
          about 180 beams, the route, the observation, the reward and resets.
crowd     The fast plant, a drone and a tick: 1,000 drones in one room against 8, at equal density.
map       The nav task in a map of 8 million cells, against one of its rooms.

All randomisation is on. The shipped policies act, and their own time is not counted.
"""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import click
import numba
import numpy as np
from measuring import Round, barn_folder, barn_option, median_rates, on_cores, peer, peers_option

from alight.core.grid import Grid
from alight.environment import BatchEnvironment
from alight.errors import exit_on_wrong_input
from alight.flight.plant import FLIGHT_TICK, SwarmSetup, make_swarm_simulator
from alight.flight.states import VELOCITY, Commands
from alight.geometry import Array, Pose
from alight.quadrotor.controller import RATE
from alight.robots import Quadrotor, Robot, load_robot, of_family
from alight.tasks.swarm.scenarios import plan_flight
from alight.worlds import Cylinder, World, load_world
from alight.worlds.room import PUBLISHED_DENSITY, PUBLISHED_ROOM, load_room, pillar_room
from alight_cli.output import json_option, report
from alight_policies.runtime.policy import Policy, load_policy
from alight_sim.nav.environment import NavEnvironment
from alight_sim.quadrotor.fast.forces import move, push
from alight_sim.quadrotor.fast.records import LANES, PHYSICS_STEPS, Airframe
from alight_sim.swarm.environment import SwarmEnvironment

_ROBOTS, _GOALS, _STEPS, _DRONES = 1024, 16, 100, 8
_ROOM_CELLS, _ROOMS_A_SIDE = 129, 22
Figures = dict[str, float]


def _timed(steps: int, work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return steps / (time.process_time() - began)


def _stepping(environment: BatchEnvironment, policy: Policy) -> Round:
    def one_round() -> float:
        seconds = 0.0
        for _ in range(_STEPS):
            actions, began = policy.act(environment.current.observation), time.process_time()
            environment.step(actions)
            seconds += time.process_time() - began
        return len(actions) * _STEPS / seconds

    return one_round


def _swarms(size: int) -> tuple[SwarmEnvironment, Policy]:
    robot, policy = of_family(load_robot("crazyflie"), Quadrotor), load_policy("swarm-rotor")
    rng, rooms = np.random.default_rng(0), (load_room(PUBLISHED_ROOM, seed=x) for x in range(64))
    flights = [plan_flight("own", room, _DRONES, rng) for room in rooms]
    environment = SwarmEnvironment(policy.task_on(robot), robot, size, 0, hold=1, flights=flights)
    return environment, policy


@numba.njit
def _fall(drones: Array, air: Airframe, ticks: int) -> None:
    for _ in range(ticks):
        for index in range(len(drones)):
            for _ in range(PHYSICS_STEPS):
                push(drones[index], air)
                move(drones[index])


def dynamics(stack: ExitStack, peers: bool, repeats: int) -> Figures:
    environment, _ = _swarms(_ROBOTS * _DRONES)
    drones, steps = environment.fleet.drones, 200
    drones["motor_commands"] = drones["thrusts"]

    def one_round() -> float:
        own, ticks = drones.copy(), steps // PHYSICS_STEPS
        return _timed(len(own) * LANES * steps, lambda: _fall(own, environment.config.air, ticks))

    rounds = {"dynamics_steps": one_round}
    if peers:
        work = {"worlds": _ROBOTS, "drones": _DRONES, "steps": steps, "rate": RATE * PHYSICS_STEPS}
        rounds["crazyflow_steps"] = peer(stack, "fly_crazyflow.py", work)
    rates = median_rates("dynamics", rounds, repeats)
    return rates | _ratio("dynamics_vs_crazyflow", rates)


def swarm(repeats: int) -> Figures:
    return median_rates("swarm", {"swarm_steps": _stepping(*_swarms(2 * _ROBOTS))}, 2 * repeats)


def _jackals(worlds: list[World]) -> tuple[NavEnvironment, Policy]:
    robot, policy = of_family(load_robot("jackal"), Robot), load_policy("nav-jackal")
    return NavEnvironment(policy.task_on(robot), robot, _ROBOTS, 0, worlds), policy


def nav(stack: ExitStack, world: World, peers: bool, repeats: int) -> Figures:
    environment, policy = _jackals([world] * _GOALS)
    robot, rounds = policy.metadata.robot, {"nav_steps": _stepping(environment, policy)}
    if peers:
        rounds["nav_steps"]()  # The peer's robot is put wherever these have got to.
        bodies, sight = environment.state()["bodies"], policy.metadata.task_settings["sight"]
        work = {
            "cylinders": [each[:3] for each in world.obstacles if isinstance(each, Cylinder)],
            "poses": bodies[["x", "y", "yaw"]].tolist(),
            "footprint": robot.footprint.model_dump(include={"length", "width"}),
            "lidar": {"number": 180, "angle_range": robot.lidar.field_of_view, "range_max": sight},
        }
        rounds["irsim_steps"] = peer(stack, "drive_irsim.py", work)
    rates = median_rates("nav", rounds, repeats)
    return rates | _ratio("nav_vs_irsim", rates)


def _roaming(drones: int) -> Round:
    """Each flies to and fro, blind to the others and to the pillars."""
    rng, side = np.random.default_rng(0), 10 * math.sqrt(drones / _DRONES)
    room = pillar_room((side, side, 10.0), PUBLISHED_DENSITY, rng)
    robot, cells = of_family(load_robot("crazyflie"), Quadrotor), room.free_cells[:drones]
    simulator = make_swarm_simulator("fast", SwarmSetup(robot, room, drones, randomise=True))
    starts = np.column_stack([cells, rng.uniform((1, 0), (9, math.tau), (drones, 2))])
    commands = Commands(np.full(drones, VELOCITY), np.tile((0.7, 0, 0, 1.0), (drones, 1)))

    def fly() -> None:
        for _ in range(_STEPS):
            simulator.send(commands)
            simulator.advance(4 * FLIGHT_TICK)

    def one_round() -> float:
        simulator.reset(starts, 0)
        return _timed(drones * 4 * _STEPS, fly)

    return one_round


def crowd(repeats: int) -> Figures:
    rounds = {f"plant_ticks_at_{drones}": _roaming(drones) for drones in (_DRONES, 1000)}
    rates = median_rates("crowd", rounds, repeats)
    return rates | _ratio("crowd_cost", rates)


def _storey(rooms_a_side: int) -> World:
    """Rooms of 6.5 m, all furnished alike, with a door in each wall."""
    room = np.zeros((_ROOM_CELLS, _ROOM_CELLS), bool)
    room[:2] = room[:, :2] = True
    room[:2, 50:80] = room[50:80, :2] = False
    for row, column in (30, 25), (25, 90), (90, 35), (85, 85):
        room[row : row + 12, column : column + 8] = True
    grid = Grid(np.tile(room, (rooms_a_side,) * 2), 0.05, Pose())
    return World("storey", (0.0, 0.0, *grid.corners().max(axis=0)), map=grid)


def large_map(repeats: int) -> Figures:
    sizes = {"steps_in_a_room": 1, "steps_in_a_large_map": _ROOMS_A_SIDE}
    rounds = {key: _stepping(*_jackals([_storey(rooms)])) for key, rooms in sizes.items()}
    rates = median_rates("map", rounds, repeats)
    return rates | _ratio("large_map_cost", rates)


def _ratio(name: str, rates: Figures) -> Figures:
    """Of the first to the second, if there is one."""
    values = list(rates.values())
    return {name: values[0] / values[1]} if len(values) > 1 else {}


@click.command(help=__doc__)
@click.option("--world", "world_name", help="For nav.  [default: BARN's world 150]")
@barn_option
@peers_option
@click.option("--repeats", type=click.IntRange(1), default=9, show_default=True)
@json_option
def main(
    world_name: str | None, barn: Path | None, peers: bool, repeats: int, as_json: bool
) -> None:
    numba.set_num_threads(1)
    with on_cores(1), ExitStack() as stack:
        path = world_name or stack.enter_context(barn_folder(barn)) / "world_150.world"
        world = load_world(path, of_family(load_robot("jackal"), Robot))
        figures = dynamics(stack, peers, repeats) | swarm(repeats)
        figures |= nav(stack, world, peers, repeats) | crowd(repeats) | large_map(repeats)
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
