"""Finding the model that explains a comparison best.

Least squares has no slope to follow where a limit is not reached, or a delay is far off, so a
coarse search comes first. What few robots need, such as a weaker brake, is a variant of the model,
which is taken only if it explains the log clearly better."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from alight.geometry import Array
from alight.plant import COMMAND_TIMEOUT, TICK
from alight_sim import fitting
from alight_sim.fitting import Fit, Unknown, Values
from alight_sim.ground.identification.comparison import Comparison
from alight_sim.ground.identification.unknowns import (
    LIMITS,
    TOP_SPEEDS,
    TYRES,
    stated_values,
    unknowns_of,
)

_NUISANCES = (*TYRES, "body_delay", "scan_offset")
_LIFT = 4.0  # A limit so many times higher is as good as none.
_EVENT_SECONDS, _LEAST_GAIN, _LEAST_EVENTS = 1.5, 15.0, 2
_CLEARLY = 0.85  # Of the cost without a variant.
_BIASES = {"delay": TICK / 4, "lag": 0.002, "mismatch": 0.001, "skid": 0.003, "lidar_yaw": 0.002}
_BIASES |= {"lidar_x": 0.002, "lidar_y": 0.002}
_RELATIVE_BIASES = {"size": 0.002, "track_scale": 0.003} | dict.fromkeys(LIMITS, 0.01)
"""What scan matching and the model's simplicity leave wrong, however long the log is."""
_SKIDDING_BIAS, _SKIDDED = 2.0, {"size", "track_scale", "turn_acceleration", "lidar_x"}


class Search:
    def __init__(self, comparison: Comparison, stock: Values, kept: Array | None = None) -> None:
        """What the log does not tell stays at `stock`. Only the `kept` residuals count."""
        self._comparison, self._stock, self._unknowns = comparison, stock, unknowns_of(stock)
        self._kept = np.ones(len(comparison.times), bool) if kept is None else kept
        times = comparison.times[self._kept]
        self._stretches = fitting.stretches_of(times)
        self._events = ((times - times.min()) // _EVENT_SECONDS).astype(int)
        self._skids = comparison.robot.drive.kind == "skid_steer"
        forward, turn = comparison.replay.commands(COMMAND_TIMEOUT).T
        self._asked = {"speed": forward.max(), "reverse_speed": -forward.min()}
        self._asked["turn_rate"] = np.abs(turn).max()

    def settle(self, values: Values, rounds: int = 1) -> Values:
        """From a start that may be far off."""
        for _ in range(rounds):
            self._comparison.rescale(values)
            values = self._coarse(values)
            self._comparison.rescale(values)
            values = self._fit(values).values
        self._comparison.rescale(values)
        return values

    def variants(self, values: Values) -> dict[str, Values]:
        """By name, the values that a fit of each begins with. One that was taken is undone."""
        stated, speeds = stated_values(self._comparison.robot), self._comparison.speeds
        speed, turn_rate = np.quantile(np.abs(speeds[self._comparison.is_free]), 0.98, axis=0)
        gain = float(np.clip(speed / max(self._asked["speed"], 1e-3), 0.3, 2)) + 1e-3
        slower = {"gain": gain, "speed": max(stated["speed"], 1.3 * speed)}
        variants = {"slides": {"slides": 1 - values["slides"]}} if self._skids else {}
        variants["gyro"] = {"gyro": 1 - values["gyro"]}
        variants["braking"] = {"braking": 0.8 if values["braking"] == 1 else 1.0}
        variants["gain"] = slower if values["gain"] == 1 else {"gain": 1.0}
        if turn_rate < 0.95 * min(self._asked["turn_rate"], values["turn_rate"]):
            # With a gyroscope, a top turn rate can pass for a wider track.
            variants["turn_rate"] = {"turn_rate": turn_rate, "track_scale": stated["track_scale"]}
        return variants

    def vary(self, values: Values, variants: Iterable[Values]) -> Values:
        for variant in variants:
            other = self._fit(values | variant).values
            is_plainer = variant in ({"gain": 1.0}, {"braking": 1.0})
            plain, rich = map(self._costs, (other, values) if is_plainer else (values, other))
            if (_is_worse(plain, rich) and rich.sum() < _CLEARLY * plain.sum()) != is_plainer:
                values = self.settle(other)
        return values

    def conclude(self, values: Values) -> Fit:
        """With standard errors for what the log tells. The delay is a whole number of ticks, as in
        the simulators, and the lag makes up for that."""
        best = values
        values = self._restocked(values, [x for x in LIMITS if not self._is_reached(values, x)], 1)
        solve = partial(fitting.fit_what_is_told, nuisances=_NUISANCES)
        values, errors, cost = self._fit(values, solve)
        if "delay" in errors:
            values = values | {"delay": round(round(values["delay"] / TICK) * TICK, 2)}
            values = self._fit(values, free=errors.keys() - {"delay"}).values
        # As far as a value moved to make up for those that were held, it may be wrong.
        errors = {x: math.hypot(y, (values[x] - best[x]) / 2) for x, y in errors.items()}
        for name in errors.keys() & LIMITS:
            if not self._is_reached(values, name, _LEAST_EVENTS):
                del errors[name]
        values = self._restocked(values, [x for x in LIMITS if x not in errors], _LEAST_EVENTS)
        if values["slides"]:
            likeness = self._fit(values | {"slides": 0.0}, fitting.fit_what_is_told, {"skid"})
            values, errors = values | {"skid": likeness.values["skid"]}, errors | likeness.errors
        errors = {x: math.hypot(y, self._bias(x, values[x])) for x, y in errors.items()}
        return Fit(values, errors, cost)

    def _bias(self, name: str, value: float) -> float:
        bias = _BIASES.get(name, 0.0) + _RELATIVE_BIASES.get(name, 0.0) * value
        return bias * (_SKIDDING_BIAS if self._skids and name in _SKIDDED else 1.0)

    def _coarse(self, values: Values) -> Values:
        """One value at a time, by odometry alone."""
        shares = 1.4 ** np.arange(-7, 6)
        grids: dict[str, Iterable[float]] = {
            "hold": (COMMAND_TIMEOUT, math.inf),  # A base may drive on until its next command.
            "delay": np.arange(0, 0.8, 0.05),
            "speed": self._asked["speed"] * np.linspace(0.2, 1.1, 10),
            "acceleration": self._stock["acceleration"] * shares,
            "turn_acceleration": self._stock["turn_acceleration"] * shares,
            "reverse_speed": self._asked["reverse_speed"] * np.array([0.25, 0.5, 0.75, 1.1]),
            "turn_rate": [max(1.1 * self._asked["turn_rate"], values["turn_rate"])],
        }
        kept = self._kept[: 2 * len(self._comparison.is_moving)]

        def cost(tried: Values) -> float:
            return float(fitting.losses(self._comparison.odometry_residuals(tried)[kept]).sum())

        least = cost(values)
        for name, grid in grids.items():
            low, high = self._unknowns.get(name, Unknown(0, 0, math.inf, 0))[1:3]
            tried = [values | {name: float(each)} for each in grid if low <= each <= high]
            costs = [cost(each) for each in tried]
            if min(costs, default=math.inf) < least - _LEAST_GAIN / 3:
                least, values = min(costs), tried[int(np.argmin(costs))]
        return values

    def _free(self, values: Values) -> set[str]:
        held = {name for name in ("gain", "braking") if values[name] == 1}
        held |= {"skid"} if values["slides"] else set(TYRES)
        held |= {"skid"} if not self._skids else set()
        held |= {"body_delay"} if not values["gyro"] else set()
        held |= {name for name in LIMITS if not self._is_reached(values, name)}
        return self._unknowns.keys() - held

    def _is_reached(self, values: Values, name: str, events: int = 1) -> bool:
        if name in TOP_SPEEDS and values[name] > 0.98 * self._asked[name] * values["gain"]:
            return False
        lifted = values | {name: _LIFT * values[name] + 0.1}
        return _is_worse(self._costs(lifted), self._costs(values), events)

    def _restocked(self, values: Values, limits: list[str], events: int) -> Values:
        """With those limits at their stock, unless the robot was seen to exceed that."""
        for name in limits:
            stocked = values | {name: self._stock[name]}
            is_lower = stocked[name] < values[name]
            if not (is_lower and _is_worse(self._costs(stocked), self._costs(values), events)):
                values = stocked
        return values

    def _costs(self, values: Values) -> Array:
        """Of each short while."""
        losses = fitting.losses(self._comparison.residuals(values)[self._kept])
        return np.bincount(self._events, losses)

    def _fit(
        self, values: Values, solve: Callable[..., Fit] = fitting.fit, free: set[str] | None = None
    ) -> Fit:
        free = self._free(values) if free is None else free
        unknowns = {name: each for name, each in self._unknowns.items() if name in free}

        def residuals(tried: Values) -> Array:
            return np.asarray(self._comparison.residuals(values | tried)[self._kept])

        found = solve(residuals, unknowns, self._stretches, values) if free else Fit({}, {}, 0.0)
        return found._replace(values=values | found.values)


def _is_worse(costs: Array, others: Array, events: int = _LEAST_EVENTS) -> bool:
    """Clearly, and on about so many occasions: one bump or push shows nothing."""
    gaps = costs - others
    return bool(gaps.sum() > max(_LEAST_GAIN, math.sqrt((events - 0.5) * gaps @ gaps)))
