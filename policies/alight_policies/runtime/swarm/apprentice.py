"""What a swarm's pilot learns by itself while it practises: how far to trust its model, how large
its drones are, and what the room file lacks."""

from collections.abc import Mapping, Sequence

import numpy as np

from alight.geometry import Array
from alight.piloting import COLLISION_MARK, OperatorInput
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.vectors import lengths
from alight.robots.quadrotor import Quadrotor
from alight_policies.runtime.behaviour import Control
from alight_policies.runtime.lessons import Obstacle
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.swarm.contacts import Contacts
from alight_policies.runtime.swarm.forecasts import Forecasts
from alight_policies.runtime.swarm.hazards import Takeovers, touched_in
from alight_policies.runtime.swarm.outline import Outline
from alight_policies.runtime.swarm.pace import Pace
from alight_policies.runtime.swarm.sensors import SwarmSensorMonitor

_RESTING_SPEED, _NOISES = 0.05, 4.0


class Apprentice:
    """It replaces `practice.learned` and `practice.lessons`. Arrays have one row a drone."""

    def __init__(
        self, practice: Practice, stated: Quadrotor, room: Airspace, sensors: SwarmSensorMonitor
    ) -> None:
        count, self._practice, self._stated = len(sensors.charges), practice, stated
        self._room, self._sensors, self._has_set_out = room, sensors, False
        self.pace, self._forecasts = (
            Pace(sensors.foresight.motion, count),
            Forecasts(sensors.foresight, count),
        )
        self._outline = Outline(stated.radius, practice.learned.get("radius"))
        self._contacts, self._takeovers = Contacts(count), Takeovers()
        self._was_on_its_own = [False] * count

    def stand(self) -> float | None:
        """Before a drone first takes off, and then no more: the radius, if it is not the file's."""
        if self._has_set_out:
            return None
        own, noises, self._has_set_out = self._sensors.own, self._stated.sensors, True
        is_still = lengths(own.velocities) < _RESTING_SPEED + _NOISES * noises.velocity_noise
        resting = own.positions[is_still & ~self._sensors.is_blind]
        self._outline.rest(resting, self._room, noises.position_noise)
        self._keep_radius()
        return self._outline.radius

    def watch(
        self,
        now: float,
        is_flying: Array,
        operator: Mapping[int, OperatorInput],
        model: Quadrotor,
        top_speed: float,
    ) -> None:
        """Once a step. A drone `is_flying` (n,) if it follows the pilot's velocities."""
        sensors, own = self._sensors, self._sensors.own
        is_flying = is_flying & ~sensors.is_reckoned
        is_told = np.array([is_flying, is_flying, is_flying & ~sensors.is_washed]).T
        errors = self._forecasts.errors(now, own, is_told, sensors.is_news)
        self.pace.watch(now, errors, lengths(own.velocities), is_flying, top_speed)
        marked = [drone for drone, said in operator.items() if said.mark == COLLISION_MARK]
        is_sound = is_flying & sensors.is_news
        for contact in self._contacts.watch(now, own, is_sound, marked, model.sensors):
            if self._outline.explains(contact, self._room):
                self._keep_radius()
            else:
                self._keep(touched_in(contact, model.radius))

    def note_drivers(self, controls: Sequence[Control], known: Airspace, radius: float) -> None:
        """Once a step, after the safety filter. `known` has what has been learned, too."""
        for drone, control in enumerate(controls):
            if control.mode == "operator" and self._was_on_its_own[drone]:
                self._keep(self._takeovers.note(drone, self._contacts.history, known, radius))
        self._was_on_its_own = [each.mode in ("policy", "recovery") for each in controls]

    def _keep_radius(self) -> None:
        radius, learned = self._outline.radius, self._practice.learned
        if radius != learned.get("radius"):
            others = {key: value for key, value in learned.items() if key != "radius"}
            self._practice.learned = others if radius is None else others | {"radius": radius}

    def _keep(self, obstacle: Obstacle | None) -> None:
        if obstacle is not None:
            lessons = self._practice.lessons
            self._practice.lessons = lessons.with_obstacles(*lessons.obstacles, obstacle)
