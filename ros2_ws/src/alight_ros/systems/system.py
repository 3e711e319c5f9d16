"""What a system is."""

import os
import posixpath
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from alight.core.topics import LONE
from alight_ros.discovery import Discovery, process_environment, settled, warn_of_confinement
from alight_ros.names import ARGUMENTS, check_rules, check_topic, remappings_of, rules_in
from alight_ros.parameters import PLANT_KIND, Parameters, Stamped
from alight_ros.systems.ending import has_ended


def check_namespace(namespace: str) -> str:
    parts = namespace.strip("/").split("/") if namespace.strip("/") else []
    if not all(part.isascii() and part.isidentifier() for part in parts):
        raise ValueError(f"'{namespace}' is no ROS name: use letters, digits and _, a letter first")
    return "/" + "/".join(parts)


Namespace = Annotated[str, AfterValidator(check_namespace)]
TopicName = Annotated[str, AfterValidator(check_topic)]


@dataclass(frozen=True)
class NodeDescription:
    name: str
    parameters: Parameters
    is_essential: bool = True
    """A system goes on while one such node lives: if the pilot dies, the plant stops the robot."""
    program: str = ""
    """If it is not the name."""

    @property
    def executable(self) -> str:
        return f"alight_{self.program or self.name}"

    @property
    def renaming(self) -> str | None:
        """A program's nodes keep their own names, unless it runs under another."""
        return self.name if self.program else None


@dataclass(frozen=True)
class System:
    nodes: tuple[NodeDescription, ...]
    namespace: str
    use_sim_time: bool
    environment: Mapping[str, str]
    """The variables to set for the nodes."""
    remappings: Mapping[str, str] = field(default_factory=dict)

    def parameters_of(self, node: NodeDescription) -> dict[str, str | bool | int | float]:
        return node.parameters.model_dump() | {"use_sim_time": self.use_sim_time}

    def has_ended(self, statuses: Mapping[str, int]) -> bool:
        return has_ended({node.name for node in self.nodes if node.is_essential}, statuses)


def argument(default: Any, description: str) -> Any:
    """A field of a subclass of Arguments."""
    return Field(default=default, description=description)


class Arguments(Parameters):
    """A system's arguments, each with a default and a description."""

    @classmethod
    def listing(cls) -> list[tuple[str, str, str]]:
        """Name, default as a user would type it, and description."""
        return [
            (name, str(each.default).lower(), each.description or "")
            for name, each in cls.model_fields.items()
        ]

    @abstractmethod
    def describe(self) -> System:
        """Checks every file and name, so that a wrong one is refused before any node starts."""


class PlacedArguments(Arguments):
    namespace: Namespace = argument("/", "for all of the system's topics")
    discovery: Discovery = argument(
        "auto", "localhost, network or auto; auto: localhost for a simulator or drivers"
    )
    remap: Annotated[str, AfterValidator(check_rules)] = argument(
        "", "other names for any topics: from:=to,from:=to"
    )

    def remappings(self, robots: Sequence[str] = LONE) -> dict[str, str]:
        """Of `remap`, and of arguments such as `odom_topic`, which hold for each of the robots."""
        given = {usual: getattr(self, name, "") for usual, name in ARGUMENTS.items()}
        rules = [
            (posixpath.join(robot, usual), posixpath.join(robot, name))
            for robot in robots
            for usual, name in given.items()
            if name
        ]
        return remappings_of(rules + rules_in(self.remap), self.namespace)

    def around(
        self, *nodes: NodeDescription, plant_kind: str = "", robots: Sequence[str] = LONE
    ) -> System:
        """The system of those nodes. `plant_kind` is SIMULATED or REAL, if they drive a robot.
        `robots` are the namespaces of a group."""
        discovery = settled(self.discovery, any(node.name == "plant" for node in nodes))
        if discovery == "localhost":
            warn_of_confinement(os.environ)
        environment = process_environment(os.environ, discovery) | {PLANT_KIND: plant_kind}
        return System(nodes, self.namespace, False, environment, self.remappings(robots))


class CommandingArguments(PlacedArguments):
    stamped: Stamped = argument("auto", "cmd_vel as TwistStamped: true, false or auto")
    cmd_vel_topic: TopicName = argument("", "the robot's name for cmd_vel")
    odom_topic: TopicName = argument("", "the robot's name for odom, such as platform/odom")


class BatteryArguments(Parameters):
    battery_topic: TopicName = argument("", "the robot's name for battery_state")


class PoseArguments(Parameters):
    pose_topic: TopicName = argument("", "another name for pose, such as amcl_pose")
