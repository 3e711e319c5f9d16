"""The `drivers` of a robot file: how `plant:=hardware` reaches the robot."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from alight.core import registry
from alight.errors import AlightError
from alight.robots.values import Number
from alight.util.settings import Settings

NO_DEVICE = "none"


def _device_name(name: str) -> str:
    return "" if name.lower() == NO_DEVICE else name.lower()


def _joined(uris: object) -> object:
    return ",".join(map(str, uris)) if isinstance(uris, list) else uris


DeviceName = Annotated[str, AfterValidator(_device_name)]
Baud = Annotated[int, Field(ge=300, le=12_000_000)]


class SerialDrivers(Settings):
    base: DeviceName = ""
    base_port: str = ""
    base_baud: Baud | None = None
    """Without one, the device's usual rates are tried."""
    lidar: DeviceName = ""
    lidar_port: str = ""
    lidar_baud: Baud | None = None
    counts_per_turn: Annotated[Number, Field(ge=8, le=1e6)] = 1920.0
    """Of an `arduino` base's encoders, for a turn of the wheel."""
    swap_wheels: bool = False
    reverse_left: bool = False
    """The wheel on the robot's left turns and counts backwards."""
    reverse_right: bool = False
    times_out: bool | None = None
    """Whether the robot's own ROS driver stops it when `cmd_vel` falls silent. Without a value,
    what is known of `base` holds."""

    def check_any(self, robot: str) -> None:
        if not self.base and not self.lidar:
            raise AlightError(
                f"robot {robot} names no devices. Add `drivers: {{base: ..., lidar: ...}}` to its "
                f"file; bases are {', '.join(sorted(registry.names('base')))}, and lidars "
                f"{', '.join(sorted(registry.names('lidar')))}"
            )
        for role, name in self._devices():
            registry.load(role, name)

    def check_complete(self, robot: str) -> None:
        self.check_any(robot)
        for role, name in self._devices():
            if not getattr(self, f"{role}_port"):
                raise AlightError(
                    f"{role} {name} has no port. Give {role}_port, such as /dev/ttyUSB0"
                )
        if self.base and self.lidar and self.base_port == self.lidar_port:
            raise AlightError(
                f"base_port and lidar_port are both {self.base_port}. Give each its own"
            )

    def _devices(self) -> list[tuple[registry.Kind, str]]:
        both: list[tuple[registry.Kind, str]] = [("base", self.base), ("lidar", self.lidar)]
        return [each for each in both if each[1]]


class RadioDrivers(Settings):
    uris: Annotated[str, BeforeValidator(_joined)] = ""
    """cflib's, with commas between; or the path of a Crazyswarm2 crazyflies.yaml."""
    mocap: bool = False
    """Positions come from motion capture, and not from a deck."""
