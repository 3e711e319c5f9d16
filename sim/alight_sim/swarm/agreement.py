"""A swarm task against the compiled environment."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from alight.environment import BatchStep
from alight.errors import AlightError
from alight.flight.states import Sight, States
from alight.geometry import Array
from alight.quadrotor import controller
from alight.quadrotor.airspace import Surroundings
from alight.tasks.swarm.observing import SLOWEST_LIMIT
from alight.tasks.swarm.settings import SwarmSettings
from alight.tasks.swarm.task import SwarmTask
from alight.util.settings import validate
from alight_sim.agreement import STEPS, Comparison, is_stock, unfit
from alight_sim.jit import Record
from alight_sim.quadrotor.fast.records import LANES
from alight_sim.swarm.records import Fleet

_ROOMS = 3


def check_declared(task: SwarmTask) -> None:
    """Refuses a task for which the kernels would overrun their records."""
    if not isinstance(task, SwarmTask):
        raise unfit(task, "is no subclass of SwarmTask, which the swarm environment needs")
    used = {name: getattr(task.settings, name, None) for name in SwarmSettings.model_fields}
    validate(SwarmSettings, used, f"task {task.name}")
    stock = SwarmTask(task.robot, used)
    for name in ("outputs", "middles", "halves", "effort_blends", "resting_efforts"):
        own, needed = (len(getattr(each, name)) for each in (task, stock))
        if own != needed:
            raise unfit(task, f"has {own} `{name}`, and the swarm environment {needed}")
    if task.is_rotor != stock.is_rotor or not np.array_equal(task.parts, stock.parts):
        raise unfit(task, "gives other commands than its settings' `action`")
    if task.settings.speed < SLOWEST_LIMIT:
        raise AlightError(
            f"task {task.name} trains at speeds from {SLOWEST_LIMIT:g} m/s, and {task.robot.name} "
            f"may fly {task.settings.speed:g}. Raise its `limits.speed` for training"
        )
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
    newest = _newest(task)
    for _ in range(STEPS):
        before = agents["efforts"][:, :kept].copy()
        actions = rng.uniform(-0.5, 0.5, (len(fleet.drones) * LANES, len(task.outputs)))
        result = step(actions.astype(np.float32))
        for lane, own in enumerate(tasks):
            rows, efforts = np.arange(len(drones)) * LANES + lane, agents["efforts"][:, :kept, lane]
            states, sight = _view(task, block, drones, agents, lane)
            seen, trained = (states, efforts.copy(), sight), result.observation[rows][:, newest]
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
    if is_stock(step):
        _compare_made_up(comparison, deepcopy(task), _view(task, block, drones, agents, 0), rng)
    comparison.conclude()


def _newest(task: SwarmTask) -> Array | slice:
    """The columns of an observation that hold this period's frame."""
    if not task.layout.has_history:
        return slice(None)
    return task.layout.size - 1 - np.unique(task.layout.sources[::-1], return_index=True)[1]


def _compare_made_up(
    comparison: Comparison, task: SwarmTask, view: tuple[States, Sight], rng: np.random.Generator
) -> None:
    """In one room, but at any speed, and with everything from near to far."""
    states, sight = view
    count, near = len(states.positions), sight.surroundings
    for scale in np.geomspace(0.03, 3, STEPS):
        own = states._replace(velocities=rng.normal(0, task.settings.speed / 2, (count, 3)))
        scaled = sight._replace(
            goals=own.positions + scale * (sight.goals - own.positions),
            offsets=scale * sight.offsets,
            surroundings=near._replace(distances=scale * near.distances),
        )
        efforts = rng.uniform(-1, 1, (count, len(task.resting_efforts)))
        actions = rng.uniform(-1, 1, (count, len(task.outputs)))
        tried: dict[str, tuple[Any, ...]] = {"observe": (own, efforts, scaled)}
        tried["remember"] = efforts, actions
        tried |= {} if task.is_rotor else {"velocities_of": (actions, sight.speed_limit)}
        for method, arguments in tried.items():
            stock = getattr(SwarmTask, method)(task, *deepcopy(arguments))
            comparison.add_unfollowed(method, getattr(task, method)(*deepcopy(arguments)), stock)


def _view(
    task: SwarmTask, block: Record, drones: Array, agents: Array, lane: int
) -> tuple[States, Sight]:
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
        agents["action"][:, : len(task.outputs), lane].copy(),
    )
