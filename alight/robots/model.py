"""What the robot file of every family has."""

from typing import Literal

from alight.robots.values import Name
from alight.util.settings import Settings


class RobotModel(Settings):
    """A family's subclass gives `family` its name as the default, and adds its own keys."""

    format: Literal[1] = 1
    name: Name
    family: str

    def check_as_typed(self) -> None:
        """Raises ValueError for a likely slip in a file. A recording or a policy that holds such
        a robot still opens."""
