"""The swarm system: a plant, and one pilot for all drones or one for each."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from alight.core.family import HARDWARE
from alight.errors import AlightError, missing_extra
from alight.flight.plant import drone_names
from alight.flight.states import ROTORS
from alight.quadrotor.onboard import Build
from alight.robots.quadrotor import Quadrotor
from alight.tasks.swarm.places import starts_in
from alight.tasks.swarm.settings import VELOCITY_RATE
from alight.worlds.room import PUBLISHED_ROOM, is_generated_room
from alight_families.quadrotor.parameters import (
    Density,
    Drones,
    RoomParameters,
    SwarmConsoleParameters,
    SwarmDriverParameters,
    SwarmHubParameters,
    SwarmPilotParameters,
    SwarmPlantParameters,
)
from alight_hardware.crazyflies.fleet import check_radio_budget, fleet_of
from alight_hardware.fitting import fitted
from alight_policies.runtime.behaviour import task_for
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.swarm.proposals import Proposer
from alight_ros.parameters import Parameters, Stamped
from alight_ros.systems.arguments import RobotArguments
from alight_ros.systems.system import BatteryArguments, NodeDescription, argument

_FEW_DRONES, _PERIOD_OF_FEW = 8, 0.02  # As a radio would, the plant reports of few more often.


class RadioArguments(Parameters):
    uris: str = argument("", "cflib's, with commas; or a crazyflies.yaml")
    mocap: bool = argument(False, "positions come on cfN/mocap")

    def with_radio(self, robot: Quadrotor) -> Quadrotor:
        return fitted(robot, self.model_dump(include=set(RadioArguments.model_fields)))

    def radio_drivers(
        self, robot: Quadrotor, stamped: Stamped, build: Build | None = None
    ) -> NodeDescription:
        robot = self.with_radio(robot)
        check_radio_budget(fleet_of(robot.drivers.uris), robot, build is not None)
        if find_spec("cflib") is None:
            raise missing_extra("cflib")
        parameters = SwarmDriverParameters(
            robot=robot.model_dump_json(), stamped=stamped, build=" ".join(map(str, build or ()))
        )
        return NodeDescription("plant", parameters, program="swarm_drivers")


class SwarmArguments(BatteryArguments, RadioArguments, RobotArguments):
    family_name = "quadrotor"
    plant_parameters = SwarmPlantParameters
    console_parameters = SwarmConsoleParameters
    plant_program = "swarm_plant"

    drones: Drones = argument(8, "how many, called cf0, cf1, ...; or one a URI")
    policy: str = argument("swarm-velocity", "a shipped name, an ONNX file, or classical")
    world: str = argument(PUBLISHED_ROOM, "a size in metres, a room file or a Gazebo world")
    density: Density = argument("auto", "for a size: the share of cells with a pillar; auto: 0.2")
    pilots: Literal["one", "each"] = argument("one", "one pilot for all drones, or one for each")
    pace: Literal["auto", "realtime", "lockstep"] = argument(  # type: ignore[assignment]
        "auto", "realtime or lockstep; auto: lockstep for a rotor policy"
    )
    randomise: bool = argument(False, "draw the simulated drones from the robot file's ranges")

    def shared_values(self, policy: Policy | None, robot: Quadrotor) -> dict[str, Any]:
        if not self.is_simulated:
            self.refuse(["randomise"], "a simulator")
        if self.finetune and self.pilots == "each":
            raise AlightError("finetune:=true needs one pilot for all drones. Leave out pilots")
        task = task_for(policy, robot)
        is_on_board = self.plant == HARDWARE and task.is_rotor
        proposer, pace = Proposer(task, is_on_board=is_on_board), self.pace
        if pace == "auto":
            pace = "lockstep" if proposer.kind == ROTORS else "realtime"
        if proposer.kind == ROTORS and not (self.is_simulated and pace == "lockstep"):
            raise AlightError(
                f"policy {self.policy} gives thrusts, which no radio can carry: it needs a "
                "simulator in lockstep, or plant:=hardware to run on board. Or use swarm-velocity"
            )
        if self.plant == HARDWARE and 1 / proposer.period > max(robot.radio.rate, VELOCITY_RATE):
            raise AlightError(
                f"policy {self.policy} acts at {task.control_rate:g} Hz, and the radio carries "
                f"{robot.radio.rate:g} commands a second. Raise radio.rate in the robot file"
            )
        is_lively = pace == "realtime" and self.drones <= _FEW_DRONES
        values = {"drones": self._count(robot), "pace": pace, "on_board": is_on_board}
        values |= {"period": min(_PERIOD_OF_FEW, proposer.period) if is_lively else proposer.period}
        values |= {} if self.is_simulated else self._real_room()
        room = self.parameters(RoomParameters, values).room()
        return values | {"room": room, "digest": policy and policy.digest}

    def robot_names(self, values: dict[str, Any]) -> Sequence[str]:
        return drone_names(values["drones"])

    def plant_nodes(self, robot: Quadrotor, values: dict[str, Any]) -> list[NodeDescription]:
        if self.plant == HARDWARE:
            build = Build.of(values["digest"], values["room"]) if values["on_board"] else None
            return [self.radio_drivers(robot, self.stamped, build)]
        if self.is_simulated:  # A room that is too small is refused before any node starts.
            starts_in(values["room"], self.drones, self.simulated(robot).radius, self.seed)
        return super().plant_nodes(robot, values)

    def pilot_nodes(self, robot: Quadrotor, values: dict[str, Any]) -> list[NodeDescription]:
        nodes, record = [], values["record"]
        for drone in drone_names(values["drones"]) if self.pilots == "each" else [""]:
            own = {"drone": drone, "record": record and str(Path(record, drone))}
            pilot = self.parameters(SwarmPilotParameters, values | own)
            name = f"pilot_{drone}" if drone else "pilot"
            nodes.append(NodeDescription(name, pilot, program="swarm_pilot"))
        if self.pilots == "each":
            hub = SwarmHubParameters(drones=values["drones"])
            nodes.append(NodeDescription("hub", hub, is_essential=False, program="swarm_hub"))
        return nodes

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
