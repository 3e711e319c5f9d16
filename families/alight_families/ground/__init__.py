"""The ground family: differential-drive robots with a 2D lidar, and their task, nav.

Its mathematics is in alight.ground, its simulators are in alight_sim.ground, and its pilot's parts
are in alight_policies.runtime.nav.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alight.core.family import Family, PlantFactory, calling, giving
from alight.core.teleop import Axis, TeleopMap
from alight.robots.ground import Robot
from alight_families.ground import plants

if TYPE_CHECKING:
    from alight.loop import Reaction
    from alight_policies.runtime.behaviour import SafetyFilter
    from alight_policies.runtime.nav.behaviour import NavBehaviour


class GroundFamily(Family):
    name, system, default_robot = "ground", "nav", "turtlebot3"
    robot_model, presets = Robot, Path(__file__).with_name("presets")

    topics = calling("alight_families.ground.topics:GroundTopics")
    behaviour = calling("alight_policies.runtime.nav.behaviour:NavBehaviour")
    check_installed = calling("alight_families.ground.plants:check_installed")
    precompile = calling("alight_sim.ground.compiling:compile_kernels")
    episodes = giving("alight_families.ground.episodes:GroundEpisodes")
    training = calling("alight_families.ground.training:GroundTraining")
    checks = calling("alight_families.ground.checks:GroundChecks")
    tools = calling("alight_families.ground.tools:GroundTools")
    console_view = calling("alight_families.ground.console:GroundConsoleView")
    report_view = calling("alight_families.ground.report:GroundReportView")
    launch_arguments = giving("alight_families.ground.launch:NavArguments")
    pilot_ports = giving("alight_families.ground.pilot_ports:GroundPilotPorts")
    plant_ports = giving("alight_families.ground.plant_ports:GroundPlantPorts")

    def claims(self, values: Mapping[str, Any]) -> bool:
        return "motors" not in values

    def safety(self, behaviour: NavBehaviour) -> SafetyFilter:
        return behaviour.safety

    def teleop(self, robot: Robot) -> TeleopMap:
        return TeleopMap(
            Axis("forward", min(robot.limits.speed, 1.0), "left_y"),
            Axis("turn", min(robot.limits.turn_rate, 1.5), "left_x"),
        )

    def plants(self) -> Mapping[str, PlantFactory]:
        return plants.BY_NAME

    def scripted_operator(self, setup: Any, seed: int, corrects: bool = True) -> Reaction:
        from alight_sim.ground.operator import ScriptedOperator

        operator = ScriptedOperator(setup.world, setup.robot, seed, corrects, setup.mats)
        return lambda now, truth, status: {0: operator.react(truth, status)}
