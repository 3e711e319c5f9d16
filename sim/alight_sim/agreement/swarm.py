"""A swarm task against the compiled environment."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np

from alight.environment import BatchStep
from alight.flight import controller
from alight.flight.airspace import Surroundings
from alight.flight.states import Sight, States
from alight.geometry import Array
from alight.settings import validate
from alight.tasks.swarm.task import SwarmSettings, SwarmTask
from alight_sim.agreement.comparing import STEPS, Comparison, unfit
from alight_sim.flight.records import LANES, Record
from alight_sim.swarm.records import Fleet

_ROOMS = 3


def check_declared(task: SwarmTask) -> None:
    """Refuses a task for which the kernels would overrun their records."""
    if not isinstance(task, SwarmTask):
        raise unfit(task, "is no subclass of SwarmTask, which the swarm environment needs")
    used = {name: getattr(task.settings, name, None) for name in SwarmSettings.model_fields}
    used["action"] = "rotor" if task.is_rotor else "velocity"
    validate(SwarmSettings, used, f"task {task.name}")
    stock = SwarmTask(task.robot, used)
    for name in ("outputs", "effort_blends", "resting_efforts"):
        own, needed = (len(getattr(each, name)) for each in (task, stock))
        if own != needed:
            raise unfit(task, f"has {own} `{name}`, and the swarm environment {needed}")
    if not 1 <= task.control_rate <= controller.RATE:
        raise unfit(task, f"needs a `control_rate` of 1 to {controller.RATE} Hz")


def check_twin(
    task: SwarmTask, step: Callable[[Array], BatchStep], fleet: Fleet, hold: int
) -> None:
    """Refuses a task that departs from SwarmTask where its environment does not. It looks at a few
    rooms of the first block, whose drones are the first rows of `fleet`."""
    comparison, rng, block = Comparison(task), np.random.default_rng(0), fleet.blocks[0]
    drones, agents = fleet.drones[: block["count"]], fleet.agents[: block["count"]]
    # A task may remember, so each room has one.
    tasks, kept = [deepcopy(task) for _ in range(_ROOMS)], len(task.resting_efforts)
    for _ in range(STEPS):
        before = agents["efforts"][:, :kept].copy()
        actions = rng.uniform(-0.5, 0.5, (len(fleet.drones) * LANES, len(task.outputs)))
        result = step(actions.astype(np.float32))
        for lane, own in enumerate(tasks):
            rows, efforts = np.arange(len(drones)) * LANES + lane, agents["efforts"][:, :kept, lane]
            states, sight = _view(block, drones, agents, lane)
            seen, trained = (states, efforts.copy(), sight), result.observation[rows]
            stock = SwarmTask.observe(own, *deepcopy(seen))
            compared = {"observe": (own.observe(*seen), stock, trained)}
            if not (result.terminated | result.truncated)[rows].any():
                deployed = usual = before[..., lane]
                for _ in range(hold):
                    deployed = own.remember(deployed.copy(), actions[rows])
                    usual = SwarmTask.remember(own, usual, actions[rows])
                compared["remember"] = deployed, usual, efforts
                if not task.is_rotor:
                    asked, sent = (actions[rows], sight.speed_limit), drones["command"][:, :3, lane]
                    usual = SwarmTask.velocities_of(own, *asked)
                    compared["velocities_of"] = own.velocities_of(*asked), usual, sent
            for method, tables in compared.items():
                for samples in zip(*tables, strict=True):
                    comparison.add(method, *samples)
    comparison.conclude()


def _view(block: Record, drones: Array, agents: Array, lane: int) -> tuple[States, Sight]:
    """What the drones of one room know, as a pilot would hand it to the task."""
    clock = block["clock"]
    slot = (clock["tick"] - clock["sensor_delay"]) % clock["history"]
    own = States(
        drones["sensed_positions"][:, slot, :, lane].copy(),
        drones["sensed_orientation"][..., lane].copy(),
        drones["sensed_velocities"][:, slot, :, lane].copy(),
        drones["sensed_rates"][..., lane].copy(),
    )
    offsets = drones["heard_position"][..., lane] - own.positions[:, None]
    offsets[np.diag_indices(len(drones))] = 1e3
    prisms, heights = block["prisms"][: block["prism_count"][lane], :, lane], own.positions[:, 2]
    gaps = own.positions[:, None, :2] - prisms[:, :2]
    gaps -= np.clip(gaps, -prisms[:, 2:4], prisms[:, 2:4])
    lengths = np.linalg.norm(gaps, axis=2)
    away_x, away_y = np.moveaxis(gaps, 2, 0) / (lengths + 1e-9)
    above = block["ceiling"][lane] - heights
    return own, Sight(
        agents["goal"][..., lane].copy(),
        agents["goal_velocity"][..., lane].copy(),
        offsets,
        drones["heard_velocity"][..., lane].copy(),
        Surroundings(away_x, away_y, lengths - prisms[:, 4], heights, above),
        float(block["speed_limit"][lane]),
    )
