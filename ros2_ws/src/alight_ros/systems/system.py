"""What a system is."""

import os
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from alight.errors import WRONG_INPUT_STATUS
from alight_ros.discovery import Discovery, process_environment, settled, warn_of_confinement
from alight_ros.parameters import PLANT_KIND, Parameters, Stamped


def check_namespace(namespace: str) -> str:
    parts = namespace.strip("/").split("/") if namespace.strip("/") else []
    if not all(part.isascii() and part.isidentifier() for part in parts):
        raise ValueError(f"'{namespace}' is no ROS name: use letters, digits and _, a letter first")
    return "/" + "/".join(parts)


Namespace = Annotated[str, AfterValidator(check_namespace)]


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
        """From the exit statuses of the nodes that have exited, by name. A crash ends only its
        node; a wrong input or a request to stop ends all."""
        essential = {node.name for node in self.nodes if node.is_essential}
        return (
            essential <= statuses.keys()
            or WRONG_INPUT_STATUS in statuses.values()
            or any(statuses.get(name) == 0 for name in essential)
        )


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

    def around(self, *nodes: NodeDescription, plant_kind: str = "") -> System:
        """The system of those nodes. `plant_kind` is SIMULATED or REAL, if they drive a robot."""
        discovery = settled(self.discovery, any(node.name == "plant" for node in nodes))
        if discovery == "localhost":
            warn_of_confinement(os.environ)
        environment = process_environment(os.environ, discovery) | {PLANT_KIND: plant_kind}
        return System(nodes, self.namespace, False, environment)


class CommandingArguments(PlacedArguments):
    stamped: Stamped = argument("auto", "cmd_vel as TwistStamped: true, false or auto")
