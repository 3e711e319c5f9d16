"""The system of a robot of any family: a plant, a pilot and, for fine-tuning, a learner."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import create_model

from alight.core.family import EXTERNAL, HARDWARE, Family, family_named
from alight.core.topics import LONE
from alight.errors import AlightError
from alight.robots.loading import load_robot, of_family
from alight.util.files import new_run_folder
from alight.util.paths import user_path
from alight.util.settings import validate
from alight_policies.runtime.behaviour import task_for
from alight_policies.runtime.gamepad import LayoutName
from alight_policies.runtime.model_store import check_is_not_learned
from alight_policies.runtime.policy import Policy, shipped_names
from alight_policies.runtime.practice import check_can_practise
from alight_policies.runtime.versions import Versions
from alight_ros.parameters import (
    LOOPBACK,
    REAL,
    SIMULATED,
    AutoSwitch,
    ConsoleParameters,
    Pace,
    Parameters,
    PilotParameters,
    PlantParameters,
    Port,
    RecordingSyncParameters,
    policy_and_robot,
)
from alight_ros.systems.learner import LearningArguments
from alight_ros.systems.system import (
    CommandingArguments,
    NodeDescription,
    System,
    TopicName,
    argument,
)

Model = TypeVar("Model", bound=Parameters)


class RobotArguments(LearningArguments, CommandingArguments):
    """A family's subclass adds arguments, and may extend `shared_values`, `plant_nodes` and
    `pilot_nodes`. Each node gets the arguments that it has parameters of the same name for."""

    family_name: ClassVar[str]
    plant_parameters: ClassVar[Any] = PlantParameters
    pilot_parameters: ClassVar[Any] = PilotParameters
    console_parameters: ClassVar[Any] = ConsoleParameters
    plant_program: ClassVar[str] = ""

    robot: str = argument("", "a preset or a YAML file; by default the policy's, or the family's")
    policy: str = argument("", "a shipped name, an ONNX file, or none; by default the robot's own")
    plant: str = argument(
        "pybullet",
        "a simulator such as fast or pybullet; hardware; or external, for a robot's "
        "own ROS drivers",
    )
    pace: Pace = argument("realtime", "realtime, or lockstep: as fast as plant and pilot can")
    record: str = argument("", "a folder to record into")
    console: bool = argument(False, "serve the browser console")
    console_port: Port = argument(0, "0: the first free one from 8400 up")
    console_host: str = argument(LOOPBACK, "the address to listen on; any other needs a token")
    gamepad: LayoutName = argument(
        "auto", "the layout of joy: xbox, playstation, sdl, auto or none"
    )
    joy_topic: TopicName = argument("", "the gamepad's name for joy")
    autostart: AutoSwitch = argument("auto", "move without start; auto: only in simulation")
    goals: Literal["auto", "own", "given"] = argument(
        "auto", "own: pick goals until one is given; auto: own in simulation"
    )
    use_sim_time: AutoSwitch = argument("auto", "stamp by /clock; auto: only in simulation")
    finetune: bool = argument(False, "learn from the recording, and try out the new versions")
    learner: Literal["local", "remote"] = argument(
        "local", "remote: `alight up learner` runs on another host"
    )
    operator: Literal["none", "scripted"] = argument("none", "scripted: it corrects the policy")
    window: bool = argument(False, "show the simulator's window")
    simulated_robot: str = argument("", "the simulator's robot, if it is to differ from robot")

    @property
    def family(self) -> Family:
        return family_named(self.family_name)

    @property
    def simulator_options(self) -> dict[str, Any]:
        """What the family needs to tell whether the simulator is installed."""
        return {}

    @property
    def is_simulated(self) -> bool:
        return self.plant not in (EXTERNAL, HARDWARE)

    @property
    def picks_goals(self) -> bool:
        return self.is_simulated if self.goals == "auto" else self.goals == "own"

    def resolved(self, switch: AutoSwitch) -> bool:
        return self.is_simulated if switch == "auto" else bool(switch)

    def describe(self) -> System:
        self._check_plant()
        policy, robot = policy_and_robot(self._policy_name(), self.robot, self.family)
        values = {
            "policy": policy.source if policy else self.family.no_policy,
            "robot": robot.model_dump_json(),
            "period": 1 / task_for(policy, robot).control_rate,
            "autostart": self.resolved(self.autostart),
            "picks_goals": self.picks_goals,
        } | self.shared_values(policy, robot)
        if not self.is_simulated and values.get("pace", self.pace) == "lockstep":
            raise AlightError("pace:=lockstep needs a simulator. Leave it out, or choose a plant")
        nodes = self.plant_nodes(robot, values)
        values["record"], learning = self._learning(policy)
        nodes += self.pilot_nodes(robot, values) + learning + self._consoles(values)
        kind = SIMULATED if self.is_simulated else REAL
        system = self.around(*nodes, plant_kind=kind, robots=self.robot_names(values))
        return replace(system, use_sim_time=self.resolved(self.use_sim_time))

    def shared_values(self, policy: Policy | None, robot: Any) -> dict[str, Any]:
        """The nodes' parameters that are not simply arguments."""
        return {}

    def robot_names(self, values: dict[str, Any]) -> Sequence[str]:
        """The namespaces of a group's robots."""
        return LONE

    def plant_nodes(self, robot: Any, values: dict[str, Any]) -> list[NodeDescription]:
        if self.plant == HARDWARE:
            raise self.family.lacks("node of drivers for plant:=hardware")
        if self.plant == EXTERNAL:
            return []
        self.family.check_simulator(self.plant, **self.simulator_options)
        own = {"robot": self.simulated(robot).model_dump_json()}
        parameters = self.parameters(self.plant_parameters, values | own)
        return [NodeDescription("plant", parameters, program=self.plant_program)]

    def pilot_nodes(self, robot: Any, values: dict[str, Any]) -> list[NodeDescription]:
        return [NodeDescription("pilot", self.parameters(self.pilot_parameters, values))]

    def parameters(self, model: type[Model], values: dict[str, Any]) -> Model:
        given = self.model_dump() | values
        own = {name: given[name] for name in given.keys() & model.model_fields.keys()}
        return validate(model, own, f"the nodes of {self.family.system}")

    def simulated(self, robot: Any) -> Any:
        """The simulator's robot."""
        named = self.simulated_robot and load_robot(self.simulated_robot)
        return of_family(named or robot, self.family.robot_model)

    def _policy_name(self) -> str:
        if self.policy:
            return self.policy
        family, robot = self.family, self.robot or self.family.default_robot
        name = f"{family.system}-{of_family(load_robot(robot), family.robot_model).name}"
        if name not in shipped_names():
            raise AlightError(
                f"no shipped policy is for robot {robot}. Give one with policy:=, or make one with "
                f"`alight train {family.system} --robot {robot}`"
            )
        return name

    def _learning(self, policy: Policy | None) -> tuple[str, list[NodeDescription]]:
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
        check_is_not_learned(user_path(self.robot), user_path(record))
        if self.learner == "local":
            return record, [self.learner_on(record, is_essential=False)]
        if given[1:]:
            raise AlightError(f"{given[1]} is the learner's. Give it to `alight up learner`")
        sync = RecordingSyncParameters(record=record, side="robot")
        return record, [NodeDescription("courier", sync, is_essential=False)]

    def _consoles(self, values: dict[str, Any]) -> list[NodeDescription]:
        """One or none."""
        own = {"host": self.console_host, "port": self.console_port}
        own["versions"] = values["record"] if self.finetune else ""
        parameters = self.parameters(self.console_parameters, values | own)
        return [NodeDescription("console", parameters, is_essential=False)] * self.console

    def _check_plant(self) -> None:
        if self.plant != EXTERNAL:
            self.family.plant(self.plant)
        if not self.is_simulated:
            self.refuse(["window", "simulated_robot", "operator"], "a simulator")

    def refuse(self, names: Iterable[str], needed: str) -> None:
        for name in names:
            if (value := getattr(self, name)) != type(self).model_fields[name].default:
                raise AlightError(f"{name}:={value} needs {needed}. Leave it out, or change plant")


def arguments_of(family: Family) -> type[RobotArguments]:
    """Its own, or those of any family, with its first plant as the default."""
    base = family.launch_arguments() or RobotArguments
    described = base.model_fields["plant"].description or ""
    plant = argument(next(iter(family.plants()), EXTERNAL), described)
    arguments = create_model("Arguments", __base__=base, plant=(str, plant))
    arguments.family_name = family.name
    return arguments
