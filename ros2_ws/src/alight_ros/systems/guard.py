"""The guard's system, for the computer of a robot that keeps its own ROS drivers."""

from alight_ros.parameters import BACKSTOP, REAL, RELAY, RelayParameters
from alight_ros.systems.system import CommandingArguments, NodeDescription, System


class GuardArguments(CommandingArguments):
    def describe(self) -> System:
        watching = RelayParameters(stamped=self.stamped, relays=False)
        return self.around(
            NodeDescription(RELAY, RelayParameters(stamped=self.stamped)),
            NodeDescription(BACKSTOP, watching, program=RELAY),
            plant_kind=REAL,
        )
