"""What a ground robot's file holds. SI units; positions are in base_link, on the floor midway
between the wheels, with x forward."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from alight.geometry import Array
from alight.robots.camera import Camera
from alight.robots.drivers import SerialDrivers
from alight.robots.model import RobotModel
from alight.robots.values import ANY_CASE, Angle, Factor, Length, Number, Position, Seconds, Share
from alight.util.settings import Settings


class Footprint(Settings):
    """A circle (`radius`) or a rectangle (`length` and `width`)."""

    radius: Length | None = None
    length: Length | None = None
    width: Length | None = None
    offset: Position = 0.0
    """How far the footprint's centre lies ahead of base_link."""

    @model_validator(mode="after")
    def _is_one_shape(self) -> "Footprint":
        given = (self.radius is not None, self.length is not None, self.width is not None)
        if given not in ((True, False, False), (False, True, True)):
            raise ValueError("give either radius, or length and width")
        if self.inner_radius <= 0:
            raise ValueError("offset puts base_link outside the footprint: reduce it")
        return self

    @property
    def rounded_box(self) -> tuple[float, float, float]:
        """Either shape as a rectangle grown by a radius: half length, half width, radius."""
        return (self.length or 0.0) / 2, (self.width or 0.0) / 2, self.radius or 0.0

    @property
    def inner_radius(self) -> float:
        """An obstacle nearer to base_link than this touches the robot at any heading."""
        return -float(self.clearance(0.0, 0.0))

    @property
    def outer_radius(self) -> float:
        """The room that the robot needs to turn on the spot."""
        half_length, half_width, radius = self.rounded_box
        return math.hypot(half_length + abs(self.offset), half_width) + radius

    def clearance(self, x: Array | float, y: Array | float) -> Array:
        """Distance from the outline to points of base_link; negative inside."""
        if self.radius:  # The same, in half the steps: a command waits for it.
            return np.sqrt(np.square(x - self.offset) + np.square(y)) - self.radius  # type: ignore[no-any-return]
        half_length, half_width, radius = self.rounded_box
        along, across = np.abs(x - self.offset) - half_length, np.abs(y) - half_width
        outside = np.sqrt(np.maximum(along, 0.0) ** 2 + np.maximum(across, 0.0) ** 2)
        return outside + np.minimum(np.maximum(along, across), 0.0) - radius

    def outline(self) -> Array:
        """Corners (n, 2), counter-clockwise."""
        half_length, half_width, radius = self.rounded_box
        if radius:
            angles = np.linspace(0, math.tau, 32, endpoint=False)
            corners = radius * np.column_stack([np.cos(angles), np.sin(angles)])
        else:
            corners = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * (half_length, half_width)
        return corners + np.array([self.offset, 0.0])


class Drive(Settings):
    kind: Annotated[Literal["two_wheel", "skid_steer"], ANY_CASE] = "two_wheel"
    wheel_radius: Length
    track: Length
    """Between the left and the right wheels."""
    wheelbase: Length | None = None
    """Between the front and the rear wheels, for skid steering."""
    track_factor: Annotated[Number, Field(ge=0.5, le=10)] = 1.0
    """Skidding wheels turn the robot as if its track were this many times wider."""

    @model_validator(mode="after")
    def _has_its_wheelbase(self) -> "Drive":
        if self.kind == "skid_steer" and self.wheelbase is None:
            raise ValueError("skid_steer needs a wheelbase: add it")
        return self

    @property
    def effective_track(self) -> float:
        return self.track * self.track_factor


class Limits(Settings):
    speed: Annotated[Number, Field(ge=0.05, le=5)]
    reverse_speed: Annotated[Number, Field(ge=0, le=5)]
    turn_rate: Annotated[Number, Field(ge=0.1, le=12)]
    acceleration: Annotated[Number, Field(ge=0.05, le=50)]
    turn_acceleration: Annotated[Number, Field(ge=0.1, le=100)]


class Lidar(Settings):
    x: Position = 0.0
    y: Position = 0.0
    z: Length
    yaw: Angle = 0.0
    """The direction of the scan's angle 0."""
    upside_down: bool = False
    beams: Annotated[int, Field(ge=16, le=8192)] = 360
    field_of_view: Annotated[Number, Field(ge=1, le=6.3)] = math.tau
    """Centred on the scan's angle 0."""
    rate: Annotated[Number, Field(ge=2, le=100)] = 10.0
    range_min: Annotated[Number, Field(ge=0, le=1)] = 0.1
    range_max: Annotated[Number, Field(ge=1, le=500)] = 12.0
    noise: Annotated[Number, Field(ge=0, le=0.2)] = 0.01
    """Standard deviation of a range."""
    dropout: Share = 0.01
    """The share of beams that give no valid reading."""
    masked: tuple[tuple[Angle, Angle], ...] = ()
    """Stretches of the scan's own angles to ignore, each counter-clockwise from, to."""

    @property
    def sees_all_round(self) -> bool:
        return self.field_of_view > math.tau - 0.02

    @property
    def reversed_mask(self) -> tuple[float, float] | None:
        """A stretch of `masked` that takes the long way round, and leaves nothing to drive by."""
        ahead = self.yaw if self.upside_down else -self.yaw
        for first, last in self.masked:
            width = (last - first) % math.tau
            hides_ahead = (ahead - first) % math.tau <= width
            if width > math.pi and (hides_ahead or width > math.tau - 1):
                return first, last
        return None

    def beam_pattern(self, beams: int) -> tuple[float, float]:
        """angle_min and angle_increment of a scan with that many beams."""
        if self.sees_all_round:
            return -math.pi, math.tau / beams
        return -self.field_of_view / 2, self.field_of_view / (beams - 1)


class Dynamics(Settings):
    """How the robot really answers a command."""

    delay: Seconds = 0.04
    lag: Seconds = 0.06
    """Time constant of the wheels' speed control."""
    wheel_scale: tuple[Factor, Factor] = (1.0, 1.0)
    """The left and right wheels' true size over `wheel_radius`."""
    track_scale: Factor = 1.0
    """The track that the robot truly turns on, over the one that its base reckons with."""
    slip: Share = 0.0
    """The share of the wheels' travel that the floor does not get."""
    skid: Annotated[Number, Field(ge=0, le=0.2)] = 0.0
    """For skid steering in `fast`: how loosely skidding tyres hold the robot, in s^2. The body
    trails its wheels by skid x turn rate seconds, and pivots skid x acceleration metres aft."""


class Randomisation(Settings):
    """How far training strays from the values above, either way."""

    delay: Seconds = 0.04
    lag: Seconds = 0.05
    acceleration: Share = 0.3
    wheel_size: Share = 0.02
    wheel_mismatch: Share = 0.005
    """Between left and right."""
    track: Share = 0.03
    slip: Share = 0.03
    skid: Annotated[Number, Field(ge=0, le=0.2)] = 0.0
    odometry_drift: Annotated[Number, Field(ge=0, le=0.2)] = 0.002
    """Error of the heading, in radians a metre."""
    lidar_noise: Annotated[Number, Field(ge=0, le=1)] = 0.8
    lidar_dropout: Share = 0.03
    lidar_rate: Share = 0.2
    lidar_beams: Share = 0.3
    lidar_yaw: Annotated[Number, Field(ge=0, le=1)] = 0.01


def _one_or_several(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


_PrimName = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
_Joints = Annotated[tuple[_PrimName, ...], BeforeValidator(_one_or_several), Field(min_length=1)]


class Asset(Settings):
    """A USD model that `newton` and `isaac` simulate in place of the generated body. Prims are
    given by name, or by their path in the asset."""

    usd: Annotated[Path, PlainSerializer(str, return_type=str)]
    """In a robot file, relative to that file."""
    left_wheels: _Joints
    right_wheels: _Joints
    """The revolute joints that are driven."""
    lidar: _PrimName | None = None
    """Where the rays start. Without it, they start at the robot file's mount."""


class Robot(RobotModel):
    """A differential-drive robot with a 2D lidar."""

    family: Literal["ground"] = "ground"
    mass: Annotated[Number, Field(ge=0.05, le=2000)]
    height: Length
    footprint: Footprint
    drive: Drive
    limits: Limits
    lidar: Lidar
    camera: Camera | None = None
    gyro: bool = False
    """Whether odometry takes its heading from a gyroscope, and not from the wheels."""
    bumper: bool = False
    dynamics: Dynamics = Dynamics()
    randomise: Randomisation = Randomisation()
    drivers: SerialDrivers = SerialDrivers()
    asset: Asset | None = None

    @property
    def top_wheel_speed(self) -> float:
        """At the rim, in m/s: enough for top speed or for the top turn rate, not for both."""
        return max(self.limits.speed, self.limits.turn_rate * self.drive.effective_track / 2)

    def check_as_typed(self) -> None:
        if mask := self.lidar.reversed_mask:
            raise ValueError(
                f"lidar.masked {list(mask)} hides nearly all that the lidar sees, since it runs "
                f"counter-clockwise. Did you mean {list(mask[::-1])}?"
            )

    def with_lidar_yaw(self, yaw: float) -> "Robot":
        return self.model_copy(update={"lidar": self.lidar.model_copy(update={"yaw": yaw})})
