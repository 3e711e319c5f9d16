"""The guard's system, for the computer of a robot that keeps its own ROS drivers."""

from alight_ros.parameters import GuardParameters
from alight_ros.systems.system import CommandingArguments, NodeDescription, System


class GuardArguments(CommandingArguments):
    def describe(self) -> System:
        return self.around(NodeDescription("relay", GuardParameters(stamped=self.stamped)))
