"""What follows the step's kernel, which knows only the usual terms and rewards: any others, and
the observation's layout. So no settings file has that kernel compiled anew."""

from typing import NamedTuple

import numpy as np

from alight.environment import BatchStep
from alight.geometry import Array
from alight.quadrotor.scalars import Real, f32
from alight.tasks.observation import ObservationLayout
from alight.tasks.swarm.inputs import stock_terms
from alight.tasks.swarm.rewards import RewardWeights, Step, reward_rate
from alight.tasks.swarm.settings import USUAL_TERMS
from alight.tasks.swarm.task import SwarmTask
from alight.tasks.swarm.terms import Drone
from alight.tasks.task import input_slices
from alight.tasks.terms import reward_terms
from alight_sim.quadrotor.fast.onboard import slot
from alight_sim.quadrotor.fast.records import LANES, get3
from alight_sim.swarm.records import Fleet
from alight_sim.swarm.rewards import step_of
from alight_sim.swarm.twin import drone_in
from alight_sim.terms import CompiledTerms


class _Batch(NamedTuple):
    fleet: Fleet
    owners: Array
    """(rows,): the block of each."""
    radius: Real
    counts: tuple[int, int, int, int]


class FurtherTerms:
    def __init__(self, task: SwarmTask, fleet: Fleet, seconds: float) -> None:
        """`seconds` are those of a step."""
        settings, stock, size = task.settings, stock_terms(task.settings), len(fleet.drones) * LANES
        usual = [stock[name][1] for name in USUAL_TERMS]
        further = {
            column.raw.name: (term, column.raw)
            for term, column in zip(task.terms, task.columns, strict=True)
            if column.raw.name not in USUAL_TERMS
        }
        places = input_slices(usual + [raw for _, raw in further.values()])
        columns = [each._replace(start=places[each.raw.name].start) for each in task.columns]
        self._layout = ObservationLayout(columns, settings.frame_stack)
        self._raw = np.zeros((size, max(each.stop for each in places.values())), np.float32)
        self._further = self._raw[:, sum(each.size for each in usual) :]
        self._terms = further and CompiledTerms([term for term, _ in further.values()], _drone_of)

        own = {x: y for x, y in settings.reward.items() if x not in RewardWeights._fields}
        rewards = reward_terms(dict.fromkeys(RewardWeights._fields, reward_rate), list(own))
        self._rewards = own and CompiledTerms(rewards, _step_of)
        self._weights = np.array(list(own.values()), np.float32) * f32(seconds)
        self._rates = np.zeros((size, len(own)), np.float32)

        self.needs_views = bool(further or own)
        self._is_direct = self._layout.is_raw and not further
        self._steps = fleet.blocks["steps"]
        owners = np.arange(len(fleet.blocks)).repeat(fleet.blocks["count"])
        counts = len(task.outputs), len(task.effort_blends), settings.neighbours, settings.obstacles
        self._batch = _Batch(fleet, owners, f32(task.robot.radius), counts)

    def buffers(self, current: BatchStep) -> BatchStep:
        """For the kernel to write into."""
        return current if self._is_direct else current._replace(observation=self._raw)

    def complete(self, current: BatchStep) -> None:
        """After the kernel."""
        is_first = self._steps[0] == 1  # No drone has flown yet.
        if self._terms:
            self._terms(self._batch, self._further)
        if not self._is_direct:
            is_new = current.terminated | current.truncated | is_first
            observation = current.observation[:, : self._layout.size]
            self._layout.advance(observation, self._layout.frame(self._raw), is_new)
        if self._rewards and not is_first:
            self._rewards(self._batch, self._rates)
            current.reward[:] += (self._rates * self._weights).sum(axis=1) * ~current.terminated


def _drone_of(batch: _Batch, i: int) -> Drone:
    fleet, row, lane = batch.fleet, i // LANES, i % LANES
    block, drone = fleet.blocks[batch.owners[row]], fleet.drones[row]
    sensed = slot(block.clock, block.clock.sensor_delay)
    position = get3(drone.sensed_positions[sensed], lane)
    velocity = get3(drone.sensed_velocities[sensed], lane)
    agent, view = fleet.agents[row], fleet.views[row]
    return drone_in(block, drone, agent, view, lane, position, velocity, batch.radius, batch.counts)


def _step_of(batch: _Batch, i: int) -> Step:
    view = batch.fleet.views[i // LANES]
    return step_of(view, view, view, i % LANES, batch.radius)
