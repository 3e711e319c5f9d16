"""The quadrotor family: drones of the Crazyflie's kind, and their task, swarm.

Its mathematics is in alight.quadrotor, its simulators are in alight_sim.quadrotor, and its pilot's
parts are in alight_policies.runtime.swarm.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alight.core.family import Family, PlantFactory, calling, giving
from alight.core.teleop import Axis, TeleopMap
from alight.errors import require
from alight.robots.quadrotor import Quadrotor
from alight_families.quadrotor import plants

if TYPE_CHECKING:
    from alight.loop import Reaction
    from alight_policies.runtime.behaviour import SafetyFilter
    from alight_policies.runtime.swarm.behaviour import SwarmBehaviour


class QuadrotorFamily(Family):
    name, system, default_robot = "quadrotor", "swarm", "crazyflie"
    robot_model, presets = Quadrotor, Path(__file__).with_name("presets")
    no_policy = "classical"

    topics = calling("alight_families.quadrotor.topics:QuadrotorTopics")
    behaviour = calling("alight_policies.runtime.swarm.behaviour:SwarmBehaviour")
    precompile = calling("alight_sim.quadrotor.compiling:compile_kernels")
    episodes = giving("alight_families.quadrotor.episodes:QuadrotorEpisodes")
    training = calling("alight_families.quadrotor.training:QuadrotorTraining")
    checks = calling("alight_families.quadrotor.checks:QuadrotorChecks")
    tools = calling("alight_families.quadrotor.tools:QuadrotorTools")
    console_view = calling("alight_families.quadrotor.console:QuadrotorConsoleView")
    report_view = calling("alight_families.quadrotor.report:QuadrotorReportView")
    launch_arguments = giving("alight_families.quadrotor.launch:SwarmArguments")
    pilot_ports = giving("alight_families.quadrotor.pilot_ports:QuadrotorPilotPorts")
    plant_ports = giving("alight_families.quadrotor.plant_ports:QuadrotorPlantPorts")

    def claims(self, values: Mapping[str, Any]) -> bool:
        return "motors" in values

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
        if plant == "pybullet":
            require("pybullet")

    def scripted_operator(self, setup: Any, seed: int, corrects: bool = True) -> Reaction:
        from alight_sim.quadrotor.operator import ScriptedSwarmOperator

        return ScriptedSwarmOperator(setup.room, setup.robot, seed, corrects).react
