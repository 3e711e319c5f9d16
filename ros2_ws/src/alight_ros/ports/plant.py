"""What a family may add to a simulator's node: its world, its robots' starts, its parameters."""

from collections.abc import Mapping, Sequence, Set
from contextlib import ExitStack
from typing import Any, ClassVar

from rclpy.node import Node

from alight.core.topics import LONE, Topic
from alight.plant import TICK, PlantSetup, make_simulator
from alight_ros.parameters import PlantParameters


class PlantPorts:
    parameters: ClassVar[type[PlantParameters]] = PlantParameters
    names: Sequence[str] = LONE
    unused: Set[Topic] = frozenset()
    """The topics that this simulator lacks."""
    frames: Mapping[str, str] | None = None
    """New names for any of map, odom and base_link."""
    tick = interval = TICK
    """The simulator's step, and in real time the seconds between two of its reports."""
    stop: Any = None
    """The command that stops the robot, if that is always the same."""
    place = "its world"
    """For the log."""

    def __init__(self, node: Node, stack: ExitStack, settings: Any, robot: Any) -> None:
        self.node, self.stack, self.settings, self.robot = node, stack, settings, robot

    def stage(self) -> Any:
        """The simulator, ready to go."""
        self.setup: Any = PlantSetup(self.robot, window=self.settings.window)
        return self.begin(None)

    def begin(self, starts: Any) -> Any:
        """The simulator of `setup`, with its robots at `starts`."""
        self.simulator = simulator = make_simulator(self.settings.plant, self.setup)
        self.stack.callback(simulator.close)
        simulator.advance(self.tick)  # It compiles the kernels, which must not hold up a real step.
        simulator.reset(starts, self.settings.seed)
        return simulator
