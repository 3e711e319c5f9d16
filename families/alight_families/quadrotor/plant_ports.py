"""What a swarm adds to a simulator's node."""

from typing import Any

from alight.flight.plant import FLIGHT_TICK, SwarmSetup, drone_names
from alight.tasks.swarm.places import starts_in
from alight_families.quadrotor.parameters import SwarmPlantParameters
from alight_families.quadrotor.topics import CMD_GOAL
from alight_ros.ports.plant import PlantPorts


class QuadrotorPlantPorts(PlantPorts):
    parameters, tick, unused = SwarmPlantParameters, FLIGHT_TICK, frozenset({CMD_GOAL})

    def stage(self) -> Any:
        settings, room, count = self.settings, self.settings.room(), self.settings.drones
        self.setup = SwarmSetup(self.robot, room, count, settings.randomise, settings.window)
        self.names, self.place, self.interval = drone_names(count), room.name, settings.period
        return self.begin(starts_in(room, count, self.robot.radius, settings.seed))
