"""The ground family: differential-drive robots with a 2D lidar, and their task, nav.

Its mathematics is in alight.ground, its simulators are in alight_sim.ground, and its pilot's parts
are in alight_policies.runtime.nav.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alight.core.family import Family, PlantFactory
from alight.core.teleop import Axis, TeleopMap
from alight.robots.ground import Robot
from alight_families.ground import plants

if TYPE_CHECKING:
    from alight.core.checks import Checks
    from alight.core.console_view import ConsoleView
    from alight.core.report_view import ReportView
    from alight.core.tools import Tools
    from alight.core.topics import TopicMap
    from alight.core.training import Training
    from alight.evaluation.episodes import Episodes
    from alight.loop import Reaction
    from alight_policies.runtime.behaviour import Behaviour, PilotSetup, SafetyFilter
    from alight_policies.runtime.nav.behaviour import NavBehaviour
    from alight_ros.ports.pilot import PilotPorts
    from alight_ros.ports.plant import PlantPorts
    from alight_ros.systems.arguments import RobotArguments


class GroundFamily(Family):
    name, system, default_robot = "ground", "nav", "turtlebot3"
    robot_model, presets = Robot, Path(__file__).with_name("presets")

    def claims(self, values: Mapping[str, Any]) -> bool:
        return "motors" not in values

    def topics(self, names: Sequence[str]) -> TopicMap:
        from alight_families.ground.topics import GroundTopics

        return GroundTopics(names)

    def behaviour(self, setup: PilotSetup, **options: Any) -> Behaviour:
        from alight_policies.runtime.nav.behaviour import NavBehaviour

        return NavBehaviour(setup, **options)

    def safety(self, behaviour: NavBehaviour) -> SafetyFilter:
        return behaviour.safety

    def teleop(self, robot: Robot) -> TeleopMap:
        return TeleopMap(
            Axis("forward", min(robot.limits.speed, 1.0), "left_y"),
            Axis("turn", min(robot.limits.turn_rate, 1.5), "left_x"),
        )

    def plants(self) -> Mapping[str, PlantFactory]:
        return plants.BY_NAME

    def check_installed(self, plant: str, **options: Any) -> None:
        plants.check_installed(plant, **options)

    def precompile(self) -> None:
        from alight_sim.ground.compiling import compile_kernels

        compile_kernels()

    def scripted_operator(self, setup: Any, seed: int, corrects: bool = True) -> Reaction:
        from alight_sim.ground.operator import ScriptedOperator

        operator = ScriptedOperator(setup.world, setup.robot, seed, corrects, setup.mats)
        return lambda now, truth, status: {0: operator.react(truth, status)}

    def episodes(self) -> type[Episodes]:
        from alight_families.ground.episodes import GroundEpisodes

        return GroundEpisodes

    def training(self) -> Training:
        from alight_families.ground.training import GroundTraining

        return GroundTraining()

    def checks(self) -> Checks:
        from alight_families.ground.checks import GroundChecks

        return GroundChecks()

    def tools(self) -> Tools:
        from alight_families.ground.tools import GroundTools

        return GroundTools()

    def console_view(self) -> ConsoleView:
        from alight_families.ground.console import GroundConsoleView

        return GroundConsoleView()

    def report_view(self) -> ReportView:
        from alight_families.ground.report import GroundReportView

        return GroundReportView()

    def launch_arguments(self) -> type[RobotArguments]:
        from alight_families.ground.launch import NavArguments

        return NavArguments

    def pilot_ports(self) -> type[PilotPorts]:
        from alight_families.ground.pilot_ports import GroundPilotPorts

        return GroundPilotPorts

    def plant_ports(self) -> type[PlantPorts]:
        from alight_families.ground.plant_ports import GroundPlantPorts

        return GroundPlantPorts
