"""A robot family: all that alight needs to know of one kind of robot.

A package names its subclass of Family in the entry point group `alight.families`. Shared code
reaches a family only through this class. docs/families.md is the tutorial.
"""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from alight.core import registry
from alight.core.training import Training
from alight.errors import AlightError, suggest

if TYPE_CHECKING:  # A family fills in every layer, so this names the types of those above.
    from alight.core.checks import Checks
    from alight.core.console_view import ConsoleView
    from alight.core.report_view import ReportView
    from alight.core.teleop import TeleopMap
    from alight.core.tools import Tools
    from alight.core.topics import TopicMap
    from alight.evaluation.episodes import Episodes
    from alight.loop import Reaction
    from alight.robots.model import RobotModel
    from alight_policies.runtime.behaviour import Behaviour, PilotSetup, SafetyFilter
    from alight_ros.ports.pilot import PilotPorts
    from alight_ros.ports.plant import PlantPorts
    from alight_ros.systems.arguments import RobotArguments

HARDWARE, EXTERNAL = "hardware", "external"
"""The two plants that are real robots: behind alight's drivers, and behind their own."""
PlantFactory = Callable[[Any], Any]
"""From a PlantSetup to a Plant."""


def calling(path: str) -> Any:
    """A method that passes its arguments on to `module:name`, and imports that only then."""
    return staticmethod(lambda *given, **options: resolve_name(path)(*given, **options))


def giving(path: str) -> Any:
    """A method that returns the class `module:name` itself, and imports that only then."""
    return staticmethod(lambda: resolve_name(path))


class Family(ABC):
    """Every command imports every family, so a method imports what only it needs."""

    name: str
    """As in `family:` of a robot file, and as its entry point is called."""
    system: str
    """The name of its first task, and so of `alight up SYSTEM` and `alight train TASK`."""
    robot_model: type[RobotModel]
    presets: Path
    """A folder of robot files, each of which can be named without its `.yaml`."""
    default_robot: str
    no_policy = "none"
    """In place of a policy's name, for the operator alone or for a classical baseline."""

    @abstractmethod
    def topics(self, names: Sequence[str]) -> TopicMap:
        """Of the robots in those namespaces. A lone robot's is empty."""

    @abstractmethod
    def behaviour(self, setup: PilotSetup, **options: Any) -> Behaviour: ...

    @abstractmethod
    def safety(self, behaviour: Any) -> SafetyFilter:
        """The filter may read what that behaviour has sensed."""

    @abstractmethod
    def teleop(self, robot: Any) -> TeleopMap: ...

    def claims(self, values: Mapping[str, Any]) -> bool:
        """Whether a robot file that has no `family` is of this one."""
        return False

    def plants(self) -> Mapping[str, PlantFactory]:
        """By name. The first is the default of a system. Without any, only `external` runs."""
        return {}

    def check_installed(self, plant: str, **options: Any) -> None:  # noqa: B027
        """Refuses one of its `plants` whose engine is missing, without starting it."""

    def precompile(self) -> None:  # noqa: B027
        """Compiles its simulators' kernels, so that no timed run has to."""

    def scripted_operator(self, setup: Any, seed: int, corrects: bool = True) -> Reaction:
        """A stand-in for a person, in the simulator of that PlantSetup. Unless it `corrects`, it
        only answers calls for help."""
        raise self.lacks("scripted operator")

    def episodes(self) -> type[Episodes]:
        """For `alight eval`."""
        raise self.lacks("episodes to evaluate on")

    def training(self) -> Training:
        """The defaults of `alight train` and of fine-tuning."""
        return Training()

    def checks(self) -> Checks:
        """For `alight check`."""
        from alight.core.checks import Checks

        return Checks()

    def tools(self) -> Tools:
        """For `alight export`, `identify` and `emulate`."""
        from alight.core.tools import Tools

        return Tools()

    def console_view(self) -> ConsoleView:
        from alight.core.console_view import ConsoleView

        return ConsoleView()

    def report_view(self) -> ReportView:
        from alight.core.report_view import ReportView

        return ReportView()

    def launch_arguments(self) -> type[RobotArguments] | None:
        """This and the next two extend its system and nodes beyond what follows from `topics`."""
        return None

    def pilot_ports(self) -> type[PilotPorts] | None:
        return None

    def plant_ports(self) -> type[PlantPorts] | None:
        return None

    def lacks(self, what: str) -> AlightError:
        return AlightError(f"family {self.name} has no {what}. Leave that out, or add it there")

    def plant_names(self) -> list[str]:
        """Its own, and those of other packages."""
        return [*self.plants(), *sorted(registry.names("plant"))]

    def plant(self, name: str) -> PlantFactory:
        if name in (own := self.plants()):
            return own[name]
        if name in registry.names("plant"):
            return registry.load("plant", name)  # type: ignore[no-any-return]
        if others := [each.name for each in families() if name in each.plants()]:
            raise AlightError(
                f"plant {name} is for {' and '.join(others)} robots. "
                f"A {self.name} robot has {', '.join(self.plant_names()) or 'none'}"
            )
        raise AlightError(
            f"unknown plant '{name}': {suggest(name, [*self.plant_names(), EXTERNAL])}"
        )

    def simulator(self, name: str) -> PlantFactory:
        """Refuses a simulator that is unknown or for another family."""
        if name == HARDWARE:
            raise AlightError(
                "this needs a simulator, and plant hardware is a real robot. Use one of "
                + ", ".join(each for each in self.plant_names() if each != HARDWARE)
            )
        return self.plant(name)

    def check_simulator(self, name: str, **options: Any) -> None:
        """Also refuses one that is not installed, for a caller that will only make it later."""
        self.simulator(name)
        self.check_installed(name, **options)


@cache
def family_named(name: str) -> Family:
    try:
        return registry.load("family", name)()  # type: ignore[no-any-return]
    except AlightError:
        raise
    except Exception as error:  # It is anybody's code.
        raise AlightError(
            f"family {name} cannot be loaded: {error!r}. Mend or remove it"
        ) from error


def family_of(robot: RobotModel) -> Family:
    return family_named(robot.family)


@cache
def families() -> list[Family]:
    """Those that can be loaded: one that is broken must not keep the others from running."""
    loaded = []
    for name in sorted(registry.names("family")):
        try:
            loaded.append(family_named(name))
        except AlightError as error:
            logging.getLogger(__name__).warning("%s", error)
    return loaded


def only_family(having: Callable[[Family], bool], what: str) -> Family | None:
    """So that no package silently takes over another's preset or system."""
    found = [each for each in families() if having(each)]
    if found[1:]:
        raise AlightError(
            f"families {found[0].name} and {found[1].name} both have {what}. Rename one"
        )
    return next(iter(found), None)
