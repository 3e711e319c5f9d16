"""How a person steers a robot. Every family is teleoperated by a Twist, of which it uses some
axes: an arm, for example, jogs its tool or its joints by them."""

from typing import Literal, NamedTuple

from alight.readings import Command

Stick = Literal["left_x", "left_y", "right_x", "right_y"]


class Axis(NamedTuple):
    name: Literal["forward", "turn", "left", "up"]
    """The field of Command."""
    fastest: float
    """What a stick at its limit asks for, in metres or radians a second."""
    stick: Stick
    """Of a gamepad. Left and up are positive."""


class TeleopMap:
    def __init__(self, *axes: Axis) -> None:
        """In the order of `human` in `status`."""
        self.axes = axes
        self.fastest = Command(**{each.name: each.fastest for each in axes})

    def masked(self, command: Command) -> Command:
        """Without the axes that this robot does not have."""
        return Command(**{each.name: getattr(command, each.name) for each in self.axes})

    def values_of(self, command: Command) -> list[float]:
        return [getattr(command, each.name) for each in self.axes]
