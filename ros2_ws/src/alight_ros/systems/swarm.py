"""The swarm system: a plant, and one pilot for all drones or one for each."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from alight.errors import AlightError
from alight.flight.onboard import Build
from alight.flight.plant import drone_names
from alight.flight.states import ROTORS
from alight.registry import HARDWARE
from alight.robots import Quadrotor
from alight.tasks.swarm.places import pads_in
from alight.worlds.room import PUBLISHED_ROOM, is_generated_room, load_room
from alight_hardware.crazyflies.fleet import fleet_of
from alight_policies.runtime.swarm.flyers import Flyer, load_swarm_policy, robot_for
from alight_ros.parameters import (
    Density,
    Drones,
    SwarmHubParameters,
    SwarmPilotParameters,
    SwarmPlantParameters,
    share_of_pillars,
)
from alight_ros.systems.arguments import RobotArguments
from alight_ros.systems.drivers import RadioArguments
from alight_ros.systems.system import NodeDescription, System

_FEW_DRONES, _PERIOD_OF_FEW = 8, 0.02  # As a radio would, the plant reports of few more often.


class SwarmArguments(RadioArguments, RobotArguments):
    drones: Drones = Field(default=8, description="how many, called cf0, cf1, ...; or one a URI")
    robot: str = Field(default="", description="a preset or a YAML file; by default the policy's")
    policy: str = Field(
        default="swarm-velocity", description="a shipped name, an ONNX file, or classical"
    )
    world: str = Field(
        default=PUBLISHED_ROOM, description="a size in metres, a room file or a Gazebo world"
    )
    density: Density = Field(
        default="auto", description="for a size: the share of cells with a pillar; auto: 0.2"
    )
    pilots: Literal["one", "each"] = Field(
        default="one", description="one pilot for all drones, or one for each"
    )
    pace: Literal["auto", "realtime", "lockstep"] = Field(
        default="auto", description="realtime or lockstep; auto: lockstep for a rotor policy"
    )
    randomise: bool = Field(
        default=False, description="draw the simulated drones from the robot file's ranges"
    )

    def describe(self) -> System:
        self.check_plant("window", "simulated_robot", "randomise", "operator")
        if self.is_simulated:
            from alight_sim.plants import check_usable  # A real swarm imports no simulator.

            check_usable(self.plant, is_for_a_swarm=True)
        policy = load_swarm_policy(self.policy)
        robot = robot_for(policy, self.robot)
        is_hardware = self.plant == HARDWARE
        is_on_board = is_hardware and Flyer(policy, robot).kind == ROTORS
        flyer, drones = Flyer(policy, robot, is_on_board=is_on_board), self._count(robot)
        pace = self.pace
        if pace == "auto":
            pace = "lockstep" if flyer.kind == ROTORS else "realtime"
        if flyer.kind == ROTORS and not (self.is_simulated and pace == "lockstep"):
            raise AlightError(
                f"policy {self.policy} gives thrusts, which no radio can carry: it needs a "
                "simulator in lockstep, or plant:=hardware to run on board. Or use swarm-velocity"
            )
        if not self.is_simulated and pace == "lockstep":
            raise AlightError("pace:=lockstep needs a simulator. Leave it out, or choose a plant")
        shared = self.model_dump(include={"world", "density", "seed", "stamped"})
        shared |= {"drones": drones, "pace": pace, "robot": robot.model_dump_json()}
        if not self.is_simulated:
            shared |= self._real_room()
        room = load_room(shared["world"], share_of_pillars(shared["density"]), self.seed)

        if self.finetune and self.pilots == "each":
            raise AlightError("finetune:=true needs one pilot for all drones. Leave out pilots")
        record, nodes = self.learning(policy)
        if is_hardware:
            build = Build.of(policy.digest, room) if policy and is_on_board else None
            nodes.append(self.radio_drivers(robot, self.stamped, build))
        if self.is_simulated:
            simulated = robot_for(None, self.simulated_robot) if self.simulated_robot else robot
            pads_in(room, self.drones, simulated.radius, np.random.default_rng(self.seed))
            is_lively = pace == "realtime" and self.drones <= _FEW_DRONES
            its_own: dict[str, Any] = {"robot": simulated.model_dump_json()}
            plant = SwarmPlantParameters(
                **shared | its_own,
                **self.model_dump(include={"plant", "window", "randomise", "operator"}),
                period=_PERIOD_OF_FEW if is_lively else flyer.period,
            )
            nodes.append(NodeDescription("plant", plant, program="swarm_plant"))
        for drone in drone_names(drones) if self.pilots == "each" else [""]:
            pilot = SwarmPilotParameters(
                **shared,
                policy=self.policy,
                drone=drone,
                on_board=is_on_board,
                autostart=self.resolved(self.autostart),
                picks_goals=self.picks_goals,
                record=record and str(Path(record, drone)),
                finetune=self.finetune,
                gamepad=self.gamepad,
            )
            name = f"pilot_{drone}" if drone else "pilot"
            nodes.append(NodeDescription(name, pilot, program="swarm_pilot"))
        if self.pilots == "each":
            hub = SwarmHubParameters(drones=drones)
            nodes.append(NodeDescription("hub", hub, is_essential=False, program="swarm_hub"))
        nodes += self.consoles(record, **shared)
        return self.system_of(nodes)

    def _count(self, robot: Quadrotor) -> int:
        if self.plant != HARDWARE:
            self.refuse(RadioArguments.model_fields, "plant:=hardware")
            return self.drones
        count = len(fleet_of(self.with_radio(robot).drivers.uris))
        if self.drones not in (count, type(self).model_fields["drones"].default):
            raise AlightError(f"drones:={self.drones}, but uris names {count}. Leave out drones")
        return count

    def _real_room(self) -> dict[str, float]:
        """Real drones must not fly by the walls and pillars of a room that was made up."""
        if self.world == PUBLISHED_ROOM:
            raise AlightError(
                f"plant:={self.plant} needs the real room: give world:=ROOM.yaml, or its size "
                "around the origin, as in world:=4x4x2"
            )
        return {"density": 0.0} if self.density == "auto" and is_generated_room(self.world) else {}
