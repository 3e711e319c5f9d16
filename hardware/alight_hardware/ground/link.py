"""Keeping a device connected: finding its baud rate, and coming back after it was unplugged."""

import logging
import math
from contextlib import suppress
from typing import Generic, Literal, TypeVar

from alight.core import registry
from alight.errors import AlightError
from alight.robots.ground import Robot
from alight_hardware.bases.base import Base
from alight_hardware.bases.stopper import Stopper
from alight_hardware.ground.device import Device
from alight_hardware.ground.port import Port

Role = Literal["base", "lidar"]
AnyDevice = TypeVar("AnyDevice", bound=Device)
_RETRY_SECONDS = 0.5
_log = logging.getLogger(__name__)


class Link(Generic[AnyDevice]):
    """Until the device has once been ready, `poll` raises AlightError when it gives up. From then
    on it never gives up. A base that `is_watched` is stopped when `poll` is not called any more."""

    def __init__(self, role: Role, robot: Robot, is_watched: bool = False) -> None:
        name, self._path, baud = (
            getattr(robot.drivers, f"{role}{part}") for part in ("", "_port", "_baud")
        )
        self.kind: type[AnyDevice] = registry.load(role, name)
        self.device: AnyDevice | None = None
        """A new one for each connection."""
        self.has_been_ready = False
        self._role, self._robot, self._title = role, robot, f"{role} {name} on {self._path}"
        self._bauds: list[int] = [baud] if baud else list(self.kind.bauds)
        self._port: Port | None = None
        self._is_watched = is_watched
        self._stopper: Stopper | None = None
        self._failure, self._failed_at = "", -math.inf
        self._silences = self._received = 0

    @property
    def problem(self) -> str:
        problem = (self.device and self.device.problem) or self._failure
        return problem and f"{self._title}: {problem}"

    def poll(self, now: float) -> None:
        try:
            if self._port is None and now - self._failed_at >= _RETRY_SECONDS:
                self._port = Port(self._path, self._bauds[0])
                self.device = self.kind(self._robot, now)
            if self._port is not None and self.device is not None:
                self._exchange(now, self._port, self.device)
        except AlightError as error:
            self.close()
            if not self.has_been_ready:
                raise AlightError(f"{self._title}: {error}") from error
            if not self._failure:
                _log.error("%s: %s. Trying again", self._title, error)
            self._failure, self._failed_at = str(error), now

    def close(self) -> None:
        if self._port is not None and self.device is not None:
            with suppress(AlightError):
                self._port.write(self.device.farewell(), self.device.dtr)
            self._port.close()
        if self._stopper is not None:
            self._stopper.dismiss()
        self._port = self.device = self._stopper = None

    def _exchange(self, now: float, port: Port, device: AnyDevice) -> None:
        received = port.read()
        self._received += len(received)
        port.write(device.exchange(now, received), device.dtr)
        if self._is_watched and device.is_ready and isinstance(device, Base):
            if self._stopper is None:
                self._stopper = Stopper(port.fileno(), device.halt(), device.farewell())
            self._stopper.reassure(now)
        if device.is_silent(now):
            self._give_up_on(device)
        elif device.is_ready:
            if self._failure:
                _log.warning("%s is back", self._title)
            self.has_been_ready, self._failure, self._silences, self._received = True, "", 0, 0

    def _give_up_on(self, device: AnyDevice) -> None:
        if device.problem:
            raise AlightError(device.problem)
        if self.has_been_ready:
            raise AlightError(f"it has fallen silent. {device.advice}")
        self._bauds.append(self._bauds.pop(0))
        self._silences += 1
        if self._silences < len(self._bauds):
            self.close()
            return
        tried, usual = (" or ".join(map(str, each)) for each in (self._bauds, device.bauds))
        baud = f"drivers.{self._role}_baud (usually {usual})"
        if self._received:
            raise AlightError(
                f"what it sends at {tried} baud makes no sense. Check {baud}, and that this is "
                f"the {self._role}'s port"
            )
        raise AlightError(f"it is silent at {tried} baud. {device.advice}, and {baud}")
