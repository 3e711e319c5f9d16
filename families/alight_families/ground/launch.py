"""The nav system: a simulator, drivers or a guard, a pilot and, for fine-tuning, a learner."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, cast, get_args

from alight.core.family import EXTERNAL, HARDWARE
from alight.errors import AlightError, suggest
from alight.piloting import Judge
from alight.robots.ground import Robot
from alight.util.paths import user_path
from alight.worlds.loading import MAP_SUFFIXES
from alight.worlds.ros_map import read_map
from alight_families.ground.frame_names import FrameNames
from alight_families.ground.nav2.parameters import ActionChoice
from alight_families.ground.parameters import (
    GroundConsoleParameters,
    GroundDriverParameters,
    GroundPilotParameters,
    GroundPlantParameters,
    Places,
    Start,
)
from alight_hardware.cameras.calibration import read_calibration
from alight_hardware.cameras.capture import source_path
from alight_hardware.fitting import fitted
from alight_policies.runtime.behaviour import task_for
from alight_policies.runtime.classifier import load_classifier
from alight_policies.runtime.policy import Policy
from alight_ros.parameters import (
    RELAYED,
    CameraParameters,
    GuardParameters,
    Parameters,
    Stamped,
    SuccessDetectorParameters,
)
from alight_ros.systems.arguments import RobotArguments
from alight_ros.systems.system import (
    BatteryArguments,
    NodeDescription,
    PoseArguments,
    System,
    TopicName,
    argument,
)


class SerialArguments(Parameters):
    base: str = argument("", "arduino, opencr, create2, kobuki or none")
    base_port: str = argument("", "by default these four are the robot file's")
    lidar: str = argument("", "rplidar, ld19, ld06, lds01, lds02 or none")
    lidar_port: str = argument("", "such as /dev/ttyUSB0")

    def serial_drivers(self, robot: Robot, stamped: Stamped, is_whole: bool) -> NodeDescription:
        robot = fitted(robot, self.model_dump(include=set(SerialArguments.model_fields)))
        robot.drivers.check_complete(robot.name)
        if is_whole and not (robot.drivers.base and robot.drivers.lidar):
            raise AlightError(
                "a pilot needs a base and a lidar. For one alone: `alight up drivers`"
            )
        frames = self.model_dump(include=set(FrameNames.model_fields))
        parameters = GroundDriverParameters(
            robot=robot.model_dump_json(), stamped=stamped, **frames
        )
        return NodeDescription("plant", parameters, program="drivers")


class SensorArguments(BatteryArguments):
    scan_topic: TopicName = argument("", "the robot's name for scan")


class NavArguments(
    ActionChoice, FrameNames, PoseArguments, SensorArguments, SerialArguments, RobotArguments
):
    family_name = "ground"
    plant_parameters = GroundPlantParameters
    pilot_parameters = GroundPilotParameters
    console_parameters = GroundConsoleParameters

    config: str = argument("", "with policy:=none, a settings file that says what to observe")
    world: str = argument(
        "clutter", "a generated kind, KIND:SEED, a ROS map, a Gazebo world or a USD stage"
    )
    start: Start = argument(
        "auto", "x,y,yaw of a simulated robot; auto: free floor near the origin"
    )
    map: str = argument("", "a ROS map for the pilot; by default the world, if it is one; or none")
    map_topic: TopicName = argument("", "another name for map, such as /robot1/map")
    pose: bool = argument(True, "the simulator publishes a noisy pose")
    isaac_python: str = argument("", "for plant isaac, its python.sh; by default ISAAC_PYTHON")
    camera: str = argument("", "a device such as /dev/video0, or a video file")
    calibration: str = argument("", "that camera's, from camera_calibration")
    judge: str = argument(
        "pose", "who says that a goal is reached: pose, operator, topic, or a classifier file"
    )
    stations: Places = argument("", "places in the map frame to pick goals among: 'x,y; x,y; ...'")
    goal_heading: bool = argument(False, "turn to the heading of goal_pose at the end")
    guard: Literal["local", "remote"] = argument(
        "local", "remote: send through `alight up guard` on the robot"
    )

    @property
    def simulator_options(self) -> dict[str, Any]:
        return {"isaac_python": self.isaac_python}

    def describe(self) -> System:
        if not self.is_simulated:
            self.refuse(["start"], "a simulator")
        if self.plant != EXTERNAL:
            self.refuse(["guard"], "plant:=external")
        if self.plant != "isaac":
            self.refuse(["isaac_python"], "plant:=isaac")
        if self.plant != HARDWARE:
            self.refuse(SerialArguments.model_fields, "plant:=hardware")
        if self.stations and not self.picks_goals:
            raise AlightError("stations are for a robot that picks its goals. Add goals:=own")
        system = super().describe()
        if self.guard == "local":
            return system
        # Only the guard on the robot sends to the base's own topic.
        return replace(system, remappings={**system.remappings, "cmd_vel": RELAYED})

    def shared_values(self, policy: Policy | None, robot: Robot) -> dict[str, Any]:
        values = {"map": self._map(), "judge": self._judge(robot)[0]}
        if self.config:
            values["period"] = 1 / task_for(policy, robot, self.config).control_rate
        return values | {"needs_guard": self.plant == EXTERNAL and self.guard == "local"}

    def plant_nodes(self, robot: Robot, values: dict[str, Any]) -> list[NodeDescription]:
        if self.plant == HARDWARE:
            return [self.serial_drivers(robot, self.stamped, is_whole=True)]
        if self.plant == EXTERNAL:
            return [NodeDescription("guard", GuardParameters(stamped=self.stamped), False)]
        (node,) = super().plant_nodes(robot, values)
        cast(GroundPlantParameters, node.parameters).place(self.simulated(robot))
        return [node]

    def pilot_nodes(self, robot: Robot, values: dict[str, Any]) -> list[NodeDescription]:
        nodes = super().pilot_nodes(robot, values) + self._cameras(robot)
        _, classifier = self._judge(robot)
        if classifier or (values["record"] and self._has_camera(robot)):
            detector = SuccessDetectorParameters(classifier=classifier)
            nodes.append(NodeDescription("lookout", detector, is_essential=False))
        return nodes

    def _judge(self, robot: Robot) -> tuple[Judge, str]:
        """The pilot's, and the classifier that speaks on its topic, if any."""
        if (word := self.judge.lower()) in get_args(Judge):
            has_no_policy = self.policy.lower() == self.family.no_policy
            if word == "operator" and self.operator == "scripted" and has_no_policy:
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
        carrier = self.simulated(robot)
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

    def _map(self) -> str:
        if self.map.lower() == "none":
            return ""
        if self.map:
            read_map(user_path(self.map))
            return self.map
        return self.world if self.is_simulated and self.world.lower().endswith(MAP_SUFFIXES) else ""
