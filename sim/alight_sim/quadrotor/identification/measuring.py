"""All that the flights of a swarm tell, drone by drone."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from alight.geometry import Array
from alight.quadrotor.logs import FlightLog
from alight.robots.quadrotor import LONGEST_RADIO_DELAY, Quadrotor
from alight_sim.fitting import SIGMAS, Values
from alight_sim.quadrotor.identification import air, motors, steering
from alight_sim.quadrotor.identification.estimates import Estimate, Part, Told, mean_of
from alight_sim.quadrotor.identification.flights import PIECE_SECONDS, Flight, scatter_of

FEWEST_CHECKS = 30
_STEERED_SECONDS = 160.0  # Of all drones together: enough for what they share.
_WOBBLE = 3.0  # In usual misses of the tilt.
_LEAST_STRENGTH = 0.55  # One that seems weaker could not hover: its motors are at their limit.


class Measured:
    """`estimates` has one for each drone that tells a value, or one for all."""

    def __init__(
        self, robot: Quadrotor, logs: Sequence[FlightLog], flights: Sequence[Flight]
    ) -> None:
        self.estimates: dict[str, list[Estimate]] = defaultdict(list)
        self.warnings: list[str] = []
        self.models: list[Values] = []
        """By drone, the values that explain its flight best, told or not."""
        self._robot = robot
        airs = [self._fit_air(*each) for each in zip(logs, flights, strict=True)]
        if odd := [log.name for log, part in zip(logs, airs, strict=True) if part is None]:
            self.warnings.append(
                f"the velocity of {', '.join(odd)} does not follow its attitude as any fit would "
                "have it. Check the estimator's frame and units, and look for gusts or a tether"
            )
        if explained := list(filter(None, airs)):
            self._add(air.wind_of(explained))
        if len(logs[0].motors):
            for log, flight, model in zip(logs, flights, self.models, strict=True):
                unknowns = motors.motor_unknowns(robot, log.is_pwm)
                part = motors.fit_motors(flight, unknowns, model["trailing"])
                model |= part.values
                self._add(part.told)
        elif len(logs[0].setpoints):
            self._fit_controller(logs, flights)

    def _add(self, told: Told, *only: str) -> None:
        for name in told.keys() & (only or told.keys()):
            self.estimates[name].append(told[name])

    def _fit_air(self, log: FlightLog, flight: Flight) -> Part | None:
        unknowns, noises = air.air_unknowns(self._robot, log.is_odometry), _noises_of(log)
        part = air.fit_air(flight, unknowns, log)
        self.models.append(part.values)
        self._add(noises)
        if not air.is_explained(part, noises["velocity_noise"].value if noises else 0.0):
            return None
        seen, felt = part.told.get("drag_per_mass"), air.felt_drag(flight, unknowns)
        if seen and felt and abs(seen.value - felt.value) > SIGMAS * seen.error:
            self.warnings.append(
                f"the attitude in {log.name} gives a drag of {seen.value:.2f} /s, and the "
                f"accelerometer {felt.value:.2f} /s. Check the calibration of motion capture"
            )
        if felt:
            part.told["drag_per_mass"], part.values["drag_per_mass"] = felt, felt.value
        self._add(part.told, "drag_per_mass")
        return part

    def _fit_controller(self, logs: Sequence[FlightLog], flights: Sequence[Flight]) -> None:
        robot, share = self._robot, _STEERED_SECONDS / len(flights)
        joined = Flight.joined([each.liveliest(max(share, 5 * PIECE_SECONDS)) for each in flights])
        if len(joined.pieces) < FEWEST_CHECKS or not steering.is_steered(joined):
            return
        if (part := steering.fit_steering(joined, robot)) is None:
            self.warnings.append(
                "the drones do not tilt as any controller would at their commands. Check that "
                "cmd_vel reaches them, that nothing else commands them, and their headings"
            )
            return
        self._add(part.told, "delay", "tilt")
        if (delay := part.values["delay"]) > LONGEST_RADIO_DELAY + 0.02:
            self.warnings.append(
                f"commands take {delay:.2f} s to arrive, and no more than {LONGEST_RADIO_DELAY} s "
                "can be modelled. Clear what delays them"
            )
        if part.miss > _WOBBLE * steering.USUAL_MISS:
            self.warnings.append(
                f"the drones wobble by {part.miss:.2f} rad more than their commands explain. Check "
                "the propellers, and whether the controller's gains suit the motors and the load"
            )
        self._fit_climbs(logs, flights, delay, part.told.get("gain"))

    def _fit_climbs(
        self,
        logs: Sequence[FlightLog],
        flights: Sequence[Flight],
        delay: float,
        gain: Estimate | None,
    ) -> None:
        robot = self._robot
        trailing = float(np.median([each["trailing"] for each in self.models]))
        clear = [motors.unwashed(x, log, logs) for log, x in zip(logs, flights, strict=True)]
        clear = [each for each in clear if len(each.pieces) >= FEWEST_CHECKS]
        climbs = [motors.fit_climbs(each, robot, delay, trailing) for each in clear]
        strong = [x for x in climbs if "strength" not in x or x["strength"].value > _LEAST_STRENGTH]
        if len(strong) < len(climbs):
            self.warnings.append("a drone barely climbs when it is told to. Lighten its load")
        for told in strong:
            self._add(told)
        if gain:
            # A drone that is weaker than its controller believes tilts further for the same error.
            strengths = self.estimates.get("strength")
            strength = mean_of(strengths) if strengths else _stated_strength(robot)
            lag = strength.value / gain.value
            doubt = math.hypot(strength.error / strength.value, gain.error / gain.value)
            self._add({"controller_lag": Estimate(lag, lag * doubt)})


def _stated_strength(robot: Quadrotor) -> Estimate:
    low, high = robot.randomise.thrust_to_weight
    return Estimate(math.sqrt(low * high) * (1 - robot.battery.sag / 2), (high - low) / 4)


def _noises_of(log: FlightLog) -> Told:
    """By third differences, to which a smooth motion adds next to nothing."""
    if log.positions is None:
        return {}

    def noise(series: Array) -> Estimate:
        value = scatter_of(np.diff(series, 3, axis=0)) / math.sqrt(20)
        return Estimate(value, value * (0.05 + 1 / math.sqrt(len(series))))

    # Steps of uneven length would pass for noise of the position, but not for that of this.
    strayed = log.positions - np.cumsum(np.gradient(log.times)[:, None] * log.velocities, axis=0)
    return {"position_noise": noise(strayed), "velocity_noise": noise(log.velocities)}
