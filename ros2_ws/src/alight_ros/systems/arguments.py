"""The arguments that the systems of both robot families share."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from alight import registry
from alight.errors import AlightError, suggest
from alight.files import new_run_folder
from alight.paths import user_path
from alight.registry import HARDWARE
from alight_policies.runtime.gamepad import LayoutName
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import check_can_practise
from alight_policies.runtime.versions import Versions
from alight_ros.parameters import (
    LOOPBACK,
    REAL,
    SIMULATED,
    AutoSwitch,
    ConsoleParameters,
    CourierParameters,
    Port,
)
from alight_ros.systems.learner import LearningArguments
from alight_ros.systems.system import CommandingArguments, NodeDescription, System

EXTERNAL = "external"


class RobotArguments(LearningArguments, CommandingArguments):
    plant: str = Field(
        default="pybullet",
        description="fast, pybullet, hardware, or external for a robot's own ROS drivers; "
        "on the ground also newton, gazebo or isaac",
    )
    record: str = Field(default="", description="a folder to record into")
    console: bool = Field(default=False, description="serve the browser console")
    console_port: Port = Field(default=0, description="0: the first free one from 8400 up")
    console_host: str = Field(
        default=LOOPBACK, description="the address to listen on; any other needs a token"
    )
    gamepad: LayoutName = Field(
        default="auto", description="the layout of joy: xbox, playstation, sdl, auto or none"
    )
    autostart: AutoSwitch = Field(
        default="auto", description="move without start; auto: only in simulation"
    )
    goals: Literal["auto", "own", "given"] = Field(
        default="auto", description="own: pick goals until one is given; auto: own in simulation"
    )
    use_sim_time: AutoSwitch = Field(
        default="auto", description="stamp by /clock; auto: only in simulation"
    )
    finetune: bool = Field(
        default=False, description="learn from the recording, and try out the new versions"
    )
    learner: Literal["local", "remote"] = Field(
        default="local", description="remote: `alight up learner` runs on another host"
    )
    operator: Literal["none", "scripted"] = Field(
        default="none", description="scripted: it corrects the policy"
    )
    window: bool = Field(default=False, description="show the simulator's window")
    simulated_robot: str = Field(
        default="", description="the simulator's robot, if it is to differ from robot"
    )

    @property
    def is_simulated(self) -> bool:
        return self.plant not in (EXTERNAL, HARDWARE)

    @property
    def picks_goals(self) -> bool:
        return self.is_simulated if self.goals == "auto" else self.goals == "own"

    def resolved(self, switch: AutoSwitch) -> bool:
        return self.is_simulated if switch == "auto" else bool(switch)

    def system_of(self, nodes: Iterable[NodeDescription]) -> System:
        system = self.around(*nodes, plant_kind=SIMULATED if self.is_simulated else REAL)
        return replace(system, use_sim_time=self.resolved(self.use_sim_time))

    def learning(self, policy: Policy | None) -> tuple[str, list[NodeDescription]]:
        """The folder to record into, if any, and the nodes that fine-tuning adds."""
        names = {"recipe", "prior", "learner"}
        given = sorted(self.model_dump(include=names, exclude_defaults=True))
        if not self.finetune:
            if given:
                raise AlightError(f"{given[0]} is for fine-tuning. Add finetune:=true")
            return self.record, []
        policy = check_can_practise(policy)
        record = self.record or str(new_run_folder(policy.metadata.task))
        Versions(user_path(record)).check_has(policy)
        if self.learner == "local":
            return record, [self.learner_on(record, is_essential=False)]
        if given[1:]:
            raise AlightError(f"{given[1]} is the learner's. Give it to `alight up learner`")
        courier = CourierParameters(record=record, side="robot")
        return record, [NodeDescription("courier", courier, is_essential=False)]

    def consoles(self, record: str, **scene: Any) -> list[NodeDescription]:
        """One or none."""
        if not self.console:
            return []
        versions = record if self.finetune else ""
        parameters = ConsoleParameters(
            **scene, versions=versions, host=self.console_host, port=self.console_port
        )
        return [NodeDescription("console", parameters, False, package="alight_cli")]

    def check_plant(self, *needing_a_simulator: str) -> None:
        if self.plant not in (plants := [*registry.names("plant"), EXTERNAL]):
            raise AlightError(f"unknown plant '{self.plant}': {suggest(self.plant, plants)}")
        if not self.is_simulated:
            self.refuse(needing_a_simulator, "a simulator")

    def refuse(self, names: Iterable[str], needed: str) -> None:
        for name in names:
            if (value := getattr(self, name)) != type(self).model_fields[name].default:
                raise AlightError(f"{name}:={value} needs {needed}. Leave it out, or change plant")
