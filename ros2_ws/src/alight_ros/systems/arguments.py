"""The arguments that the systems of both robot families share."""

from typing import Literal

from pydantic import Field

from alight import registry
from alight.errors import AlightError, suggest
from alight_ros.discovery import Discovery
from alight_ros.parameters import AutoSwitch, Seed
from alight_ros.systems.system import Arguments, Namespace

EXTERNAL = "external"


class RobotArguments(Arguments):
    plant: str = Field(
        default="pybullet", description="fast, pybullet, or external for a robot's own drivers"
    )
    record: str = Field(default="", description="a folder to record into")
    console: bool = Field(default=False, description="a browser console; only false for now")
    stamped: AutoSwitch = Field(
        default="auto", description="cmd_vel as TwistStamped: true, false or auto"
    )
    autostart: AutoSwitch = Field(
        default="auto", description="move without start; auto: only in simulation"
    )
    goals: Literal["auto", "own", "given"] = Field(
        default="auto", description="own: pick goals until one is given; auto: own in simulation"
    )
    namespace: Namespace = Field(default="/", description="for all of the system's topics")
    use_sim_time: AutoSwitch = Field(
        default="auto", description="stamp by /clock; auto: only in simulation"
    )
    discovery: Discovery = Field(default="auto", description="localhost, network or auto")
    seed: Seed = Field(default=0, description="of the world and of all noise")
    window: bool = Field(default=False, description="show PyBullet's window")
    simulated_robot: str = Field(
        default="", description="the simulator's robot, if it is to differ from robot"
    )

    @property
    def is_simulated(self) -> bool:
        return self.plant != EXTERNAL

    @property
    def picks_goals(self) -> bool:
        return self.is_simulated if self.goals == "auto" else self.goals == "own"

    def resolved(self, switch: AutoSwitch) -> bool:
        return self.is_simulated if switch == "auto" else bool(switch)

    def check_plant(self, *needing_a_simulator: str) -> None:
        if self.console:
            raise AlightError("console:=true: there is no browser console yet. Use `alight teleop`")
        if self.plant not in (plants := [*registry.names("plant"), EXTERNAL]):
            raise AlightError(f"unknown plant '{self.plant}': {suggest(self.plant, plants)}")
        for name in () if self.is_simulated else needing_a_simulator:
            if (value := getattr(self, name)) != type(self).model_fields[name].default:
                raise AlightError(
                    f"{name}:={value} needs a simulator. Leave it out, or choose a plant"
                )
