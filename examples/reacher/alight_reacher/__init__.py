"""A robot family in a package of its own. docs/families.md in alight explains each part."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from alight.core.family import Family, PlantFactory
from alight.core.messages import POINT, Fields, header
from alight.core.teleop import Axis, TeleopMap
from alight.core.topics import Topic, TopicMap
from alight.geometry import Array
from alight_reacher.robot import Joints, Reacher, ReacherSimulator

JOINT_STATE, NAMES = "sensor_msgs/msg/JointState", ["shoulder", "elbow"]


def _fields(stamp: float, **values: Array) -> Fields:
    return {"header": header(stamp, ""), "name": NAMES, **values}


def _values(message: Any, field: str) -> Array:
    """A driver lists its joints in any order. The node drops a message that lacks one."""
    return np.array([getattr(message, field)[list(message.name).index(each)] for each in NAMES])


class ReacherTopics(TopicMap):
    readings = (
        Topic(
            "joint_states",
            JOINT_STATE,
            lambda joints, stamp: _fields(
                stamp, position=joints.angles, velocity=joints.velocities
            ),
            lambda message: Joints(_values(message, "position"), _values(message, "velocity")),
        ),
    )
    commands = (
        Topic(
            "joint_targets",
            JOINT_STATE,
            lambda targets, stamp: _fields(stamp, position=targets),
            lambda message: _values(message, "position"),
        ),
    )
    goals = (Topic("goal_point", POINT, decode=lambda x: np.array([x.point.x, x.point.y])),)


class ReacherFamily(Family):
    name, system, default_robot = "reacher", "reach", "reacher"
    robot_model, presets = Reacher, Path(__file__).with_name("presets")

    def topics(self, names: Sequence[str]) -> TopicMap:
        return ReacherTopics(names)

    def behaviour(self, setup: Any, **options: Any) -> Any:
        from alight_reacher.behaviour import ReachBehaviour

        return ReachBehaviour(setup)

    def safety(self, behaviour: Any) -> Any:
        from alight_reacher.behaviour import JointLimits

        return JointLimits(behaviour)

    def teleop(self, robot: Reacher) -> TeleopMap:
        """Ahead and back bends the elbow, and left and right turns the shoulder."""
        return TeleopMap(Axis("forward", 1.0, "left_y"), Axis("turn", 1.0, "left_x"))

    def plants(self) -> Mapping[str, PlantFactory]:
        return {"fast": ReacherSimulator}

    def episodes(self) -> Any:
        from alight_reacher.episodes import ReachEpisodes

        return ReachEpisodes
