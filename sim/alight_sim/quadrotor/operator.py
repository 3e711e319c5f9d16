"""A scripted stand-in for the person who corrects a swarm."""

from collections import defaultdict
from typing import Any

import numpy as np

from alight.flight.states import Sight, States, SwarmTruth
from alight.geometry import Array
from alight.piloting import COLLISION_MARK, OperatorInput
from alight.quadrotor import avoidance
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.rotations import from_heading, heading_of, to_heading
from alight.readings import Command
from alight.robots.quadrotor import Quadrotor
from alight.worlds.room import Room
from alight_sim.attention import NOISE, Attention

_FORESIGHT = np.linspace(0.1, 0.7, 4)
_DANGER, _COMFORT = 0.02, 0.08  # Metres of clearance, foreseen.
_SHORTEST_TAKEOVER, _LONGEST_TAKEOVER = 1.0, 6.0
_TOP_SPEED, _FAR = 0.8, 1e3


class ScriptedSwarmOperator:
    """Sees the truth, and flies one drone at a time: one that is about to touch something. It
    steers as the classical baseline would, slowly. Unless it `corrects`, it only answers calls."""

    def __init__(self, room: Room, robot: Quadrotor, seed: int = 0, corrects: bool = True) -> None:
        self._airspace, self._robot, self._corrects = Airspace.of(room), robot, corrects
        self._speed, self._random = min(room.speed_limit, _TOP_SPEED), np.random.default_rng(seed)
        self._attentions: dict[int, Attention] = defaultdict(lambda: Attention(self._random))
        self._held: tuple[int, float] | None = None

    def react(
        self, now: float, truth: SwarmTruth, status: dict[str, Any]
    ) -> dict[int, OperatorInput]:
        said: dict[int, OperatorInput] = defaultdict(OperatorInput)
        statuses, foreseen = list(status["drones"].values()), self._least_clearances(truth.states)
        for drone, each in enumerate(statuses):
            attention, is_held = self._attentions[drone], self._held and self._held[0] == drone
            # A release may have crossed the last command on its way.
            is_left = each["driver"] == "operator" or "operator is silent" in each["reason"]
            if attention.answers(now, each.get("help", "")) or (is_left and not is_held):
                said[drone].release = True
            if not self._corrects or each["driver"] == "stopped":
                continue
            if truth.touched[drone]:
                said[drone].mark = COLLISION_MARK
            if attention.reacts(now, foreseen[drone] < _DANGER) and self._held is None:
                self._held = drone, now
        if self._held is not None:
            drone, held = self._held[0], now - self._held[1]
            least = min(foreseen[drone], self._if_handed_back(truth.states, drone, statuses[drone]))
            is_safe = held > _SHORTEST_TAKEOVER and least > _COMFORT
            if is_safe or held > _LONGEST_TAKEOVER or not statuses[drone]["started"]:
                self._held, said[drone].release = None, statuses[drone]["started"]
                self._attentions[drone].look_anew()
            else:
                said[drone].teleop = self._steer(truth.states, drone, statuses[drone].get("goal"))
        return dict(said)

    def _if_handed_back(self, states: States, drone: int, status: dict[str, Any]) -> float:
        """The clearance that the policy's own command would leave."""
        velocities, proposed = states.velocities.copy(), status.get("proposed") or (0, 0, 0)
        heading = heading_of(tuple(states.orientations[drone]))
        velocities[drone] = from_heading(heading, (proposed[0], proposed[1], proposed[2]))
        return float(self._least_clearances(states._replace(velocities=velocities))[drone])

    def _least_clearances(self, states: States) -> Array:
        """(drones,), if all flew straight on."""
        ahead = states.positions + _FORESIGHT[:, None, None] * states.velocities
        to_things = self._airspace.around(ahead.reshape(-1, 3)).nearest.reshape(ahead.shape[:2])
        between = np.linalg.norm(ahead[:, :, None] - ahead[:, None], axis=3)
        to_drones = (between + _FAR * np.eye(ahead.shape[1])).min(axis=2) - self._robot.radius
        return np.asarray(np.minimum(to_things, to_drones).min(axis=0) - self._robot.radius)

    def _steer(self, states: States, drone: int, goal: list[float] | None) -> Command:
        own = States(*(part[[drone]] for part in states))
        offsets = (states.positions - own.positions)[None]
        offsets[0, drone] = _FAR
        goals, near = np.array([goal or own.positions[0]]), self._airspace.around(own.positions)
        sight = Sight(goals, 0 * goals, offsets, states.velocities, near, self._speed)
        velocity = avoidance.seek(self._robot, own, sight)[0]
        velocity += self._random.normal(0, NOISE * self._speed, 3)
        forward, left, up = to_heading(heading_of(tuple(own.orientations[0])), tuple(velocity))
        return Command(float(forward), 0.0, float(left), float(up))
