"""What the simulator and the pilot of any family must do together. The checks know a robot only
by the numbers in its messages: it moves if one of them changes by more than its noise."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, is_dataclass
from numbers import Real
from typing import Any

import numpy as np

from alight.core.checks import BreachError, Check, expect, run_checks
from alight.core.messages import stamp_of
from alight.core.topics import Item, Topic
from alight.loop import obey
from alight.piloting import OperatorInput
from alight.plant import COMMAND_TIMEOUT, Simulator
from alight.readings import Command
from alight.recording import cdr

_LEAST_MOTION, _NOISE_SIGMAS = 0.005, 6.0
_Series = dict[str, list[float]]


class _Trial:
    def __init__(self, plant: Simulator, pilot: Any, braking_seconds: float) -> None:
        self.plant, self.pilot, self.braking_seconds = plant, pilot, braking_seconds
        self.topics, self.axes = pilot.behaviour.topics, pilot.behaviour.teleop.axes
        self.newest: dict[Topic, Any] = {}
        """The value of each reading."""
        self._began_at = 0.0
        plant.reset(None, 0)
        at_rest = self.run(None, 3.0)
        self._noise = {key: np.std(np.diff(x)) for key, x in at_rest.items() if len(x) > 2}

    def restart(self) -> None:
        """The simulator's time begins anew, and the pilot's goes on."""
        self._began_at += self.plant.time
        self.plant.reset(None, 0)

    def run(self, said: OperatorInput | None, seconds: float, is_blind: bool = False) -> _Series:
        """The numbers of the truth, or else of the readings. With None, no pilot commands."""
        series: _Series = defaultdict(list)
        for _ in range(max(round(seconds / self.pilot.period), 1)):
            readings, now = self.plant.advance(self.pilot.period), self.plant.time
            items = list(self.topics.split_readings(readings))
            self.newest |= {topic: value for topic, _, value in items}
            for topic, _, value in list(self.topics.split_truth(self.plant.truth(), now)) or items:
                for key, number in _numbers(topic.name, topic.fields(value, now)):
                    series[key].append(number)
            if said is not None:
                readings = self.topics.join_readings({}, now) if is_blind else readings
                self.step = self.pilot.step(self._began_at + now, readings, said)
                obey(self.plant, self.step)
        return series

    def drive(self, axis: Any, seconds: float, is_blind: bool = False) -> _Series:
        self.pilot.start()
        teleop = Command(**{axis.name: axis.fastest})
        return self.run(OperatorInput(teleop), seconds, is_blind)

    def motion(self, series: _Series) -> str:
        """Empty if the robot stood still."""
        for key, values in series.items():
            if (change := np.ptp(values)) > _LEAST_MOTION + _NOISE_SIGMAS * self._noise.get(key, 0):
                return f"{key} changes by {change:.3f}"
        return ""

    def expect_rest(self, when: str, series: _Series) -> None:
        if motion := self.motion(series):
            raise BreachError(f"{when}, {motion}")


def _numbers(key: str, value: Any) -> Iterator[tuple[str, float]]:
    """Each finite number in it by its path, but for those of a message's header."""
    value = asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
    if isinstance(value, Mapping):
        for name in (each for each in value if each != "header"):
            yield from _numbers(f"{key}.{name}", value[name])
    elif isinstance(value, Iterable) and not isinstance(value, str):
        for index, each in enumerate(value):
            yield from _numbers(f"{key}[{index}]", each)
    elif isinstance(value, Real) and np.isfinite(float(value)):
        yield key, float(value)


def _as_received(topic: Topic, value: Any, stamp: float) -> Any:
    return cdr.deserialise(topic.type, cdr.serialise(topic.type, topic.fields(value, stamp)))


def _expect_to_survive(items: Iterable[Item], stamp: float) -> None:
    """A topic without a `decode` of its own gives the message, which cannot be compared."""
    for topic, _, value in (each for each in items if each.topic.decode is not Topic.decode):
        received = dict(_numbers(topic.name, topic.decode(_as_received(topic, value, stamp))))
        for key, sent in _numbers(topic.name, value):
            expect(f"{key}, decoded,", received.get(key, np.nan), sent, 1e-5 * (1 + abs(sent)))


class _Contract(_Trial):
    """Each method is one check."""

    def time_advances(self) -> None:
        before, last = self.plant.time, self.topics.readings[-1]
        self.plant.advance(1.0)
        expect("a second on its clock", self.plant.time - before, 1.0, 1e-3)
        self.newest.clear()
        self.run(None, COMMAND_TIMEOUT)
        if last not in self.newest:
            raise BreachError(f"no {last.name} came")
        message = _as_received(last, self.newest[last], now := self.plant.time)
        stamp = stamp_of(message) if hasattr(message, "header") else np.nan
        expect(f"the stamp of {last.name}", stamp, now, COMMAND_TIMEOUT)

    def readings_survive_their_messages(self) -> None:
        for axis in self.axes:
            self.drive(axis, 0.5)
            _expect_to_survive((Item(x, 0, y) for x, y in self.newest.items()), self.plant.time)

    def commands_survive_their_messages(self) -> None:
        for axis in self.axes:
            self.drive(axis, 0.5)
            _expect_to_survive(self.topics.split_commands(self.step.commands), self.plant.time)

    def stands_before_start(self) -> None:
        pushed = OperatorInput(self.pilot.behaviour.teleop.fastest)
        self.expect_rest("before start", self.run(pushed, 1.0))

    def each_teleop_axis_moves_it(self) -> None:
        for axis in self.axes:
            self.restart()
            if not self.motion(self.drive(axis, 1.0)):
                raise BreachError(f"axis {axis.name} moves nothing")

    def stops_on_silence(self) -> None:
        """A command from far along the way is sent once, at the start: a robot that follows
        positions would come to rest at a near one by itself."""
        for axis in self.axes:
            self.restart()
            self.drive(axis, 2.0 + self.braking_seconds)
            self.restart()
            self.plant.send(self.step.commands)
            self.run(None, seconds := COMMAND_TIMEOUT + self.braking_seconds)
            self.expect_rest(f"{seconds:g} s after the last command", self.run(None, 1.0))

    def the_safety_filter_stops_it(self) -> None:
        for axis in self.axes:
            self.restart()
            self.drive(axis, 0.5)
            self.pilot.stop()
            self.run(OperatorInput(), self.braking_seconds)
            self.expect_rest("under the safety filter's stop", self.run(OperatorInput(), 1.0))

    def the_pilot_stops_on_stale_readings(self) -> None:
        for axis in self.axes:
            self.drive(axis, 0.2)
            self.drive(axis, 1.0 + 3 * self.pilot.period, is_blind=True)
            if (driver := self.step.statuses[0].driver) != "stopped":
                raise BreachError(f"a second after the last readings, the {driver} still drives")


def check_shared_contract(
    fresh_plant: Callable[[], Simulator], fresh_pilot: Callable[[], Any], braking_seconds: float
) -> list[Check]:
    """Each check gets a simulator of one robot, and a Pilot for it that has no policy."""
    checks = [each for each in vars(_Contract).values() if callable(each)]
    return run_checks(checks, fresh_plant, lambda x: _Contract(x, fresh_pilot(), braking_seconds))
