"""The nav system: a simulator, drivers or a guard, a pilot and, for fine-tuning, a learner."""

from dataclasses import replace
from pathlib import Path
from typing import Literal, cast, get_args

from pydantic import Field

from alight.errors import AlightError, suggest
from alight.paths import user_path
from alight.piloting import Judge
from alight.registry import HARDWARE
from alight.robots import Robot, load_robot, of_family
from alight.tasks.nav.task import NavTask
from alight.worlds.loading import MAP_SUFFIXES
from alight.worlds.ros_map import read_map
from alight_hardware.cameras.calibration import read_calibration
from alight_hardware.cameras.capture import source_path
from alight_policies.runtime.classifier import load_classifier
from alight_policies.runtime.policy import Policy, load_policy, shipped_names
from alight_ros.parameters import (
    NO_POLICY,
    RELAYED,
    CameraParameters,
    GuardParameters,
    LookoutParameters,
    Pace,
    PilotParameters,
    Places,
    PlantParameters,
    Start,
)
from alight_ros.systems.arguments import EXTERNAL, RobotArguments
from alight_ros.systems.drivers import SerialArguments
from alight_ros.systems.system import NodeDescription, System


class NavArguments(SerialArguments, RobotArguments):
    robot: str = Field(
        default="", description="a preset or a YAML file; by default the policy's, or turtlebot3"
    )
    policy: str = Field(
        default="", description="a shipped name, an ONNX file, or none; by default the robot's own"
    )
    world: str = Field(
        default="clutter",
        description="a generated kind, KIND:SEED, a ROS map, a Gazebo world or a USD stage",
    )
    start: Start = Field(
        default="auto", description="x,y,yaw of a simulated robot; auto: free floor near the origin"
    )
    map: str = Field(
        default="",
        description="a ROS map for the pilot; by default the world, if it is one; or none",
    )
    pace: Pace = Field(
        default="realtime", description="realtime, or lockstep: as fast as plant and pilot can"
    )
    pose: bool = Field(default=True, description="the simulator publishes a noisy pose")
    isaac_python: str = Field(
        default="", description="for plant isaac, its python.sh; by default ISAAC_PYTHON"
    )
    camera: str = Field(default="", description="a device such as /dev/video0, or a video file")
    calibration: str = Field(default="", description="that camera's, from camera_calibration")
    judge: str = Field(
        default="pose",
        description="who says that a goal is reached: pose, operator, topic, or a classifier file",
    )
    stations: Places = Field(
        default="", description="places in the map frame to pick goals among: 'x,y; x,y; ...'"
    )
    guard: Literal["local", "remote"] = Field(
        default="local", description="remote: send through `alight up guard` on the robot"
    )

    def describe(self) -> System:
        self.check_plant("pace", "window", "simulated_robot", "operator", "start")
        is_simulated = self.is_simulated
        policy, robot = self._policy_and_robot()
        nodes = [self._body(policy, robot)]
        record, learning = self.learning(policy)
        judge, classifier = self._judge(robot)
        if self.stations and not self.picks_goals:
            raise AlightError("stations are for a robot that picks its goals. Add goals:=own")
        pilot = PilotParameters(
            policy=policy.source if policy else NO_POLICY,
            robot=self.robot or ("" if policy else robot.name),
            map=self._map(is_simulated),
            pace=self.pace,
            stamped=self.stamped,
            autostart=self.resolved(self.autostart),
            needs_guard=self.plant == EXTERNAL and self.guard == "local",
            picks_goals=self.picks_goals,
            record=record,
            finetune=self.finetune,
            gamepad=self.gamepad,
            seed=self.seed,
            judge=judge,
            stations=self.stations,
        )
        nodes.append(NodeDescription("pilot", pilot))
        nodes += self._cameras(robot)
        if classifier or (record and self._has_camera(robot)):
            lookout = LookoutParameters(classifier=classifier)
            nodes.append(NodeDescription("lookout", lookout, is_essential=False))
        nodes += learning + self.consoles(record, robot=robot.model_dump_json(), map=pilot.map)
        remappings = {"cmd_vel": RELAYED} if self.guard == "remote" else {}
        return replace(self.system_of(nodes), remappings=remappings)

    def _body(self, policy: Policy | None, robot: Robot) -> NodeDescription:
        if self.plant != EXTERNAL:
            self.refuse(["guard"], "plant:=external")
        if self.plant != "isaac":
            self.refuse(["isaac_python"], "plant:=isaac")
        if self.plant == HARDWARE:
            return self.serial_drivers(robot, self.stamped, is_whole=True)
        self.refuse(SerialArguments.model_fields, "plant:=hardware")
        if self.plant == EXTERNAL:
            return NodeDescription("guard", GuardParameters(stamped=self.stamped), False)
        return self._plant(policy, robot)

    def _judge(self, robot: Robot) -> tuple[Judge, str]:
        """The pilot's, and the classifier that speaks on its topic, if any."""
        if (word := self.judge.lower()) in get_args(Judge):
            if (word, self.operator, self.policy.lower()) == ("operator", "scripted", NO_POLICY):
                raise AlightError(
                    "the scripted operator cannot both drive and judge. Give a policy"
                )
            return cast(Judge, word), ""
        if not Path(self.judge).suffix:
            choices = suggest(self.judge, get_args(Judge))
            raise AlightError(f"unknown judge '{self.judge}': {choices}, or give an ONNX file")
        load_classifier(self.judge)
        if self.pace == "lockstep":
            raise AlightError("a classifier cannot keep up with pace:=lockstep. Leave that out")
        if self.is_simulated and not self._has_camera(robot):
            raise AlightError("a classifier needs frames. Use pybullet, and a robot with a camera")
        return "topic", self.judge

    def _has_camera(self, robot: Robot) -> bool:
        carrier = load_robot(self.simulated_robot) if self.simulated_robot else robot
        may_film = self.plant == "pybullet" or not self.is_simulated
        return bool(self.camera or (carrier.camera and may_film))

    def _cameras(self, robot: Robot) -> list[NodeDescription]:
        if not self.camera:
            if self.calibration:
                raise AlightError("calibration is a real camera's. Add camera:=, or leave it out")
            return []
        if self.plant == "pybullet" and robot.camera and not self.simulated_robot:
            raise AlightError(f"PyBullet films for {robot.name} already. Leave out camera")
        if self.calibration:
            read_calibration(user_path(self.calibration))
        parameters = CameraParameters(
            source=str(source_path(self.camera)),
            calibration=self.calibration,
            robot=robot.model_dump_json(),
        )
        return [NodeDescription("camera", parameters, is_essential=False)]

    def _policy_and_robot(self) -> tuple[Policy | None, Robot]:
        robot = of_family(load_robot(self.robot), Robot) if self.robot else None
        if self.policy.lower() == NO_POLICY:
            return None, robot or of_family(load_robot("turtlebot3"), Robot)
        name = self.policy or f"nav-{robot.name if robot else 'turtlebot3'}"
        if not self.policy and name not in shipped_names():
            raise AlightError(
                f"no shipped policy is for robot {self.robot}. Give one with policy:=, or make "
                f"one with `alight train nav --robot {self.robot}`"
            )
        policy = load_policy(name)
        policy.task_on(robot := robot or of_family(policy.metadata.robot, Robot))
        return policy, robot

    def _plant(self, policy: Policy | None, robot: Robot) -> NodeDescription:
        from alight_sim.plants import check_usable  # A real robot imports no simulator.

        robot_name = self.simulated_robot or self.robot
        robot = of_family(load_robot(robot_name), Robot) if robot_name else robot
        check_usable(self.plant, isaac_python=self.isaac_python)
        parameters = PlantParameters(
            **self.model_dump(include=set(PlantParameters.model_fields) - {"robot"}),
            robot=robot_name or robot.model_dump_json(),
            period=1 / (policy.metadata if policy else NavTask(robot)).control_rate,
        )
        parameters.place(robot)
        return NodeDescription("plant", parameters)

    def _map(self, is_simulated: bool) -> str:
        if self.map.lower() == "none":
            return ""
        if self.map:
            read_map(user_path(self.map))
            return self.map
        return self.world if is_simulated and self.world.lower().endswith(MAP_SUFFIXES) else ""
