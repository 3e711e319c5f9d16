"""What a quadrotor's robot file holds. SI units; the body's x is forward, y left and z up, and
its four motors stand on the diagonals."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from alight.geometry import GRAVITY
from alight.robots.camera import Camera
from alight.robots.drivers import RadioDrivers
from alight.robots.model import RobotModel
from alight.robots.values import Length, Number, Seconds, Share
from alight.util.settings import Settings

LONGEST_SENSOR_DELAY, LONGEST_RADIO_DELAY = 0.05, 0.5
_LEAST_THRUST_TO_WEIGHT = 1.1


def _in_order(factors: tuple[float, float]) -> tuple[float, float]:
    if factors[0] > factors[1]:
        raise ValueError("give the least factor first")
    return factors


Inertia = Annotated[Number, Field(ge=1e-7, le=1)]
Breeze = Annotated[Number, Field(ge=-10, le=10)]
Drag = Annotated[Number, Field(ge=0, le=5)]
Multiple = Annotated[Number, Field(ge=0, le=10)]
Scale = Annotated[Number, Field(ge=0.2, le=5)]
Spread = Annotated[tuple[Multiple, Multiple], AfterValidator(_in_order)]
PositiveSpread = Annotated[tuple[Scale, Scale], AfterValidator(_in_order)]


class Motors(Settings):
    thrust: Annotated[Number, Field(ge=0.01, le=100)]
    """Of one motor at full command, on a full battery."""
    torque_to_thrust: Annotated[Number, Field(ge=0.001, le=0.1)]
    lag: Seconds
    """Time constant of the thrust."""
    noise: Share = 0.05
    """Standard deviation of a command's effect, as a share of it."""


class Air(Settings):
    drag_per_mass: Drag = 0.3
    """Level deceleration over airspeed while hovering, in 1/s. It grows with the rotors' speed."""
    vertical_drag_per_mass: Drag = 0.34
    ground_effect_height: Annotated[Number, Field(ge=0, le=0.5)] = 0.0195
    """At height h, thrust grows by the share (this / h)^2..."""
    ground_effect_limit: Share = 0.267
    """...up to this share."""
    wind: tuple[Breeze, Breeze] = (0.0, 0.0)
    """A steady one along the map's x and y, in m/s."""


class Downwash(Settings):
    """At a depth d below a hovering drone and r from its axis, another one is pressed down by
    min(strength / d^2, limit) x exp(-r^2 / 2 w^2) of its weight, where
    w = max(spread x |d - neck|, waist). The sum over all drones is held to `limit` too."""

    strength: Annotated[Number, Field(ge=0, le=10)] = 0.1
    limit: Annotated[Number, Field(ge=0, le=2)] = 0.25
    spread: Annotated[Number, Field(ge=0, le=1)] = 0.08
    neck: Annotated[Number, Field(ge=0, le=3)] = 0.2
    waist: Annotated[Number, Field(ge=0.001, le=1)] = 0.07


class Battery(Settings):
    minutes: Annotated[Number, Field(ge=0.1, le=600)] = 7.0
    """Of hovering."""
    sag: Share = 0.08
    """The share of thrust that is lost when it is empty."""


class Sensors(Settings):
    """The errors of the estimate on board, as standard deviations."""

    position_noise: Share = 0.005
    velocity_noise: Share = 0.01
    attitude_noise: Share = 0.004
    rate_noise: Share = 0.01
    delay: Annotated[Number, Field(ge=0, le=LONGEST_SENSOR_DELAY)] = 0.01
    """Of position and velocity. Attitude and rates come from the IMU, at once."""


class Radio(Settings):
    rate: Annotated[Number, Field(ge=4, le=100)] = 25.0
    """How often the drones hear of each other."""
    delay: Annotated[Number, Field(ge=0, le=LONGEST_RADIO_DELAY)] = 0.03
    """Of what they hear, and of velocity commands."""


class Controller(Settings):
    """The one on board, which follows velocity commands."""

    lag: Annotated[Number, Field(ge=0.2, le=1)] = 1 / 3.6
    """Time constant of the level velocity, beyond the time that tilting takes."""


class FlightLimits(Settings):
    speed: Annotated[Number, Field(ge=0.2, le=10)] = 2.0
    climb_speed: Annotated[Number, Field(ge=0.2, le=5)] = 1.0
    turn_rate: Annotated[Number, Field(ge=0.1, le=12)] = 2.0
    tilt: Annotated[Number, Field(ge=0.05, le=1)] = 0.5
    """What the velocity controller may ask for."""


class FlightRandomisation(Settings):
    """The least and greatest factor on each value, in training and in evaluation."""

    mass: PositiveSpread = (0.95, 1.05)
    arm: PositiveSpread = (1.0, 1.0)
    inertia: PositiveSpread = (0.9, 1.1)
    """Beyond what mass and arm make of it."""
    thrust_to_weight: PositiveSpread = (0.9, 1.1)
    single_motor: PositiveSpread = (0.98, 1.02)
    torque_to_thrust: PositiveSpread = (0.8, 1.25)
    motor_lag: PositiveSpread = (0.7, 1.4)
    drag: Spread = (0.5, 1.5)
    downwash: Spread = (0.5, 1.0)
    charge: Spread = (0.3, 1.0)
    sensor_delay: Spread = (0.0, 2.0)
    radio_rate: PositiveSpread = (0.4, 2.0)
    radio_delay: Spread = (0.33, 2.0)
    wind: Annotated[Number, Field(ge=0, le=10)] = 0.5
    """Not a factor: the strongest steady wind, in m/s. Gusts are half as strong as the wind."""


class Quadrotor(RobotModel):
    """A quadrotor of the Crazyflie's kind."""

    family: Literal["quadrotor"] = "quadrotor"
    mass: Annotated[Number, Field(ge=0.005, le=20)]
    arm: Length
    """From the centre to a motor."""
    radius: Length
    """Of the sphere that touches things."""
    inertia: tuple[Inertia, Inertia, Inertia]
    motors: Motors
    air: Air = Air()
    downwash: Downwash = Downwash()
    battery: Battery = Battery()
    sensors: Sensors = Sensors()
    camera: Camera | None = None
    radio: Radio = Radio()
    controller: Controller = Controller()
    limits: FlightLimits = FlightLimits()
    randomise: FlightRandomisation = FlightRandomisation()
    drivers: RadioDrivers = RadioDrivers()

    @model_validator(mode="after")
    def _can_fly(self) -> "Quadrotor":
        if not _LEAST_THRUST_TO_WEIGHT <= self.thrust_to_weight <= 20:
            raise ValueError(
                f"its motors lift {self.thrust_to_weight:.2f} times its weight, and it needs "
                f"{_LEAST_THRUST_TO_WEIGHT} to 20: check mass (kg) and motors.thrust (N, of one)"
            )
        return self

    @property
    def thrust_to_weight(self) -> float:
        return 4 * self.motors.thrust / (self.mass * GRAVITY)
