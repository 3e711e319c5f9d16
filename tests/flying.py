"""What the swarm's test modules share."""

from dataclasses import replace

import numpy as np

from alight.core import registry
from alight.flight.plant import SwarmSetup, drone_names, make_swarm_simulator
from alight.flight.states import VELOCITY, Broadcast, Commands, States
from alight.loop import obey
from alight.robots import load_robot
from alight.worlds.room import Room
from alight_families.quadrotor.episodes import QuadrotorEpisodes
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.swarm.pilot import SwarmPilot

PLANTS = ["fast", "pybullet"]
FLYERS = ["swarm-velocity", "swarm-rotor", "classical"]


def load_swarm_policy(name):
    return None if name == "classical" else load_policy(name)


def random_flights(world, density, scenario, drones, seed=0):
    """From an index to the flight that `alight eval` has there."""
    robot, density = load_robot("crazyflie"), None if density is None else str(density)
    options = {"world": world, "drones": drones, "density": density, "scenario": scenario}
    return QuadrotorEpisodes(None, robot, robot, seed=seed, **options).draw


def hall(*obstacles, **more):
    return Room("hall", (-4, -4, 4, 4), 3.0, obstacles, **more)


def simulator_with(plant, starts, room=None, robot=None, randomise=False, seed=0):
    """`starts` are x, y and z, or those and a yaw."""
    robot, starts = robot or load_robot("crazyflie"), np.array(starts, float)
    setup = SwarmSetup(robot, room or hall(), len(starts), randomise)
    simulator = make_swarm_simulator(plant, setup)
    simulator.reset(np.pad(starts, ((0, 0), (0, 4 - starts.shape[1]))), seed)
    return simulator


def steer(simulator, values, seconds, kind=VELOCITY):
    """Returns the truth after every 0.02 s."""
    commands, truths = Commands(np.full(len(values), kind), np.array(values, float)), []
    for _ in range(round(seconds / 0.02)):
        simulator.send(commands)
        simulator.advance(0.02)
        truths.append(simulator.truth())
    return truths


def without(readings, drone):
    """As if nothing came from that drone."""
    is_heard = np.arange(len(readings.fresh)) != drone
    broadcast = readings.broadcast and Broadcast(
        readings.broadcast.stamp,
        tuple(np.array(readings.broadcast.names)[is_heard].tolist()),
        States(*(part[is_heard] for part in readings.broadcast.states)),
    )
    return replace(readings, fresh=is_heard, broadcast=broadcast)


class Swarm:
    """A started pilot, in the fast simulator. It is `told` of another robot, if one is given."""

    def __init__(self, policy, starts, room=None, robot=None, told=None, **options):
        self.simulator = simulator_with("fast", starts, room, robot)
        names, robot = drone_names(len(starts)), told or robot or load_robot("crazyflie")
        self.pilot = SwarmPilot(load_swarm_policy(policy), robot, room or hall(), names, **options)
        self.pilot.start()
        self.touched = np.zeros(len(starts), bool)

    @property
    def positions(self):
        return self.simulator.truth().states.positions

    def run(self, seconds, operator=None, spoil=lambda readings: readings):
        """Returns the trails (steps, drones, 3), and keeps the decisions."""
        simulator, pilot, trails, self.decisions = self.simulator, self.pilot, [], []
        for _ in range(round(seconds / pilot.period)):
            readings = spoil(simulator.advance(pilot.period))
            self.last = pilot.step(simulator.time, readings, operator or {})
            obey(simulator, self.last)
            self.decisions.append(self.last)
            self.touched |= simulator.truth().touched
            trails.append(self.positions)
        return np.array(trails)

    def speeds(self, trails):
        return np.linalg.norm(np.diff(trails, axis=0), axis=2) / self.pilot.period


REARRANGED = [
    {"term": "velocity", "clip": [-0.5, 0.5], "scale": 2, "history": 3},
    {"term": "goal", "scale": [1, -1, 2], "offset": 0.1},
    {"term": "efforts", "history": 2},
    "rates",
    "obstacles",
    {"term": "neighbours", "scale": 0.5},
]
ROTORS_REARRANGED = [
    {"term": "rear_left", "low": 0.2},
    "front_right",
    {"term": "front_left", "low": 0.9, "high": 0.1},
    "rear_right",
]


def install_own(monkeypatch, *functions):
    """As a package would name them, under both `alight.terms` and `alight.rewards`."""
    own, names, load = {x.__name__: x for x in functions}, registry.names, registry.load
    kinds = "term", "reward"
    monkeypatch.setattr(registry, "names", lambda kind: set(own) if kind in kinds else names(kind))
    monkeypatch.setattr(
        registry, "load", lambda kind, x: own[x] if kind in kinds else load(kind, x)
    )


def untrained_policy(task, activation="relu"):
    """With random weights, large enough that every input shows in the action."""
    import torch

    from alight_policies.export import first_policy
    from alight_policies.networks import perceptron
    from alight_policies.runtime.metadata import Stage

    torch.manual_seed(0)
    actor, seen = (
        perceptron([task.layout.size, 16, len(task.outputs)], 0.2, activation),
        np.zeros((4, task.layout.size), np.float32),
    )
    extremes = np.outer([-99, 99], np.ones(task.layout.size))
    return first_policy(actor, task, task.robot, seen, extremes, Stage(method="ppo", steps=0))
