"""The quadrotor family: drones of the Crazyflie's kind, and their task, swarm.

Its mathematics is in alight.quadrotor, its simulators are in alight_sim.quadrotor, and its pilot's
parts are in alight_policies.runtime.swarm.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alight.core.family import Family, PlantFactory
from alight.core.teleop import Axis, TeleopMap
from alight.errors import missing_extra
from alight.robots.quadrotor import Quadrotor
from alight_families.quadrotor import plants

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
    from alight_policies.runtime.swarm.behaviour import SwarmBehaviour
    from alight_ros.ports.pilot import PilotPorts
    from alight_ros.ports.plant import PlantPorts
    from alight_ros.systems.arguments import RobotArguments


class QuadrotorFamily(Family):
    name, system, default_robot = "quadrotor", "swarm", "crazyflie"
    robot_model, presets = Quadrotor, Path(__file__).with_name("presets")
    no_policy = "classical"

    def claims(self, values: Mapping[str, Any]) -> bool:
        return "motors" in values

    def topics(self, names: Sequence[str]) -> TopicMap:
        from alight_families.quadrotor.topics import QuadrotorTopics

        return QuadrotorTopics(names)

    def behaviour(self, setup: PilotSetup, **options: Any) -> Behaviour:
        from alight_policies.runtime.swarm.behaviour import SwarmBehaviour

        return SwarmBehaviour(setup, **options)

    def safety(self, behaviour: SwarmBehaviour) -> SafetyFilter:
        return behaviour.safety

    def teleop(self, robot: Quadrotor) -> TeleopMap:
        speed = min(robot.limits.speed, 1.0)
        return TeleopMap(
            Axis("forward", speed, "left_y"),
            Axis("left", speed, "left_x"),
            Axis("up", speed / 2, "right_y"),
            Axis("turn", min(robot.limits.turn_rate, 1.5), "right_x"),
        )

    def plants(self) -> Mapping[str, PlantFactory]:
        return plants.BY_NAME

    def check_installed(self, plant: str, **options: Any) -> None:
        if plant == "pybullet" and find_spec("pybullet") is None:
            raise missing_extra("pybullet")

    def precompile(self) -> None:
        from alight_sim.quadrotor.compiling import compile_kernels

        compile_kernels()

    def scripted_operator(self, setup: Any, seed: int, corrects: bool = True) -> Reaction:
        from alight_sim.quadrotor.operator import ScriptedSwarmOperator

        return ScriptedSwarmOperator(setup.room, setup.robot, seed, corrects).react

    def episodes(self) -> type[Episodes]:
        from alight_families.quadrotor.episodes import QuadrotorEpisodes

        return QuadrotorEpisodes

    def training(self) -> Training:
        from alight_families.quadrotor.training import QuadrotorTraining

        return QuadrotorTraining()

    def checks(self) -> Checks:
        from alight_families.quadrotor.checks import QuadrotorChecks

        return QuadrotorChecks()

    def tools(self) -> Tools:
        from alight_families.quadrotor.tools import QuadrotorTools

        return QuadrotorTools()

    def console_view(self) -> ConsoleView:
        from alight_families.quadrotor.console import QuadrotorConsoleView

        return QuadrotorConsoleView()

    def report_view(self) -> ReportView:
        from alight_families.quadrotor.report import QuadrotorReportView

        return QuadrotorReportView()

    def launch_arguments(self) -> type[RobotArguments]:
        from alight_families.quadrotor.launch import SwarmArguments

        return SwarmArguments

    def pilot_ports(self) -> type[PilotPorts]:
        from alight_families.quadrotor.pilot_ports import QuadrotorPilotPorts

        return QuadrotorPilotPorts

    def plant_ports(self) -> type[PlantPorts]:
        from alight_families.quadrotor.plant_ports import QuadrotorPlantPorts

        return QuadrotorPlantPorts
