"""Identifying a swarm from its recording, as that grows."""

from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from alight.core.fits import RobotFit
from alight.core.status import GROUP
from alight.quadrotor.logs import FlightLog, flight_of, state_row
from alight.recording import cdr
from alight.recording.mcap_file import Entry
from alight.robots.quadrotor import Quadrotor
from alight_sim.quadrotor.identification.changes import changes_of, findings_of
from alight_sim.quadrotor.identification.estimates import Estimate
from alight_sim.quadrotor.identification.flights import Flight
from alight_sim.quadrotor.identification.measuring import FEWEST_CHECKS, Measured

if TYPE_CHECKING:
    from alight.recording.reader import RecordedStep

_MOST_DRONES, _MOST_ROWS = 8, 1500  # A minute of each, at the usual rate.
_STEP, _MOST_SECONDS, _BREAK_SECONDS = 0.02, 120.0, 1.0
_MOVING_SECONDS = 4.0
_WELL_BEYOND, _OFTEN = 1.6, 0.1


class _Track:
    """The newest steps in which a drone was flown. Only those that a fit needs are decoded."""

    def __init__(self) -> None:
        self.unread: deque[tuple[Entry, float, float]] = deque(maxlen=_MOST_ROWS)
        self.setpoints: deque[tuple[float, ...]] = deque(maxlen=_MOST_ROWS)
        self._states: deque[tuple[float, ...]] = deque(maxlen=_MOST_ROWS)

    def log(self, name: str) -> FlightLog | None:
        for entry, time, raw_time in self.unread:
            message = cdr.deserialise(entry.type_name, entry.data)
            self._states.append(state_row(message, time, raw_time))
        self.unread.clear()
        return flight_of(name, self._states, (), self.setpoints)


class SwarmIdentifier:
    """A value within the file's ranges is left as stated: the next flight has other batteries and
    another draught. What earlier flight has told is kept until later flight tells it anew."""

    def __init__(self, robot: Quadrotor) -> None:
        self._robot = robot
        self._tracks: dict[str, _Track] = {}
        self._estimates: dict[str, list[Estimate]] = {}
        self._findings: dict[str, str] = {}
        self._last: tuple[int, float] | None = None
        self._time = self._seconds = 0.0
        self._fit: RobotFit | None = None

    def add(self, step: "RecordedStep") -> None:
        # The plant decides how fast a stopped drone rises or lands, whatever it is sent.
        flown = {
            name: status["command"]
            for name, status in (step.status.get(GROUP) or {}).items()
            if status["driver"] != "stopped" and status["command"]
            if f"{name}/cmd_vel" in step.entries
        }
        if not flown:
            return
        passed = step.time - self._last[1] if self._last and self._last[0] == step.part else -1
        is_break, self._last = not 0 <= passed < _BREAK_SECONDS, (step.part, step.time)
        self._time += _BREAK_SECONDS if is_break else passed
        self._seconds += 0 if is_break else passed
        for name, command in flown.items():
            if (track := self._track_of(name)) is not None:
                track.setpoints.append((self._time, *command))
                if entry := step.entries.get(f"{name}/odom"):
                    track.unread.append((entry, self._time, step.time))

    def _track_of(self, name: str) -> _Track | None:
        """Of a large swarm, a few drones stand for all. One that is no longer flown makes room."""
        tracks = self._tracks
        if name not in tracks and len(tracks) >= _MOST_DRONES:
            idlest = min(tracks, key=lambda each: tracks[each].setpoints[-1][0])
            if self._time - tracks[idlest].setpoints[-1][0] < _MOST_SECONDS / 4:
                return None
            del tracks[idlest]
        return tracks[name] if name in tracks else tracks.setdefault(name, _Track())

    def fit(self) -> RobotFit | None:
        logs = filter(None, (track.log(name) for name, track in sorted(self._tracks.items())))
        pairs = [(log, Flight.of(log, log.setpoints, _STEP, _MOST_SECONDS)) for log in logs]
        pairs = [(log, flight) for log, flight in pairs if len(flight.pieces) >= FEWEST_CHECKS]
        if sum(flight.moving_seconds for _, flight in pairs) < _MOVING_SECONDS:
            return self._fit
        measured = Measured(self._robot, *zip(*pairs, strict=True))
        self._forget_lifted_limit(Flight.joined([flight for _, flight in pairs]))
        self._estimates |= measured.estimates
        self._findings = findings_of(self._robot, self._estimates, self._findings)
        self._fit = RobotFit(
            changes=changes_of(self._robot, self._estimates, self._findings),
            seconds=self._seconds,
            findings=tuple(self._findings.values()),
            warnings=tuple(measured.warnings),
        )
        return self._fit

    def _forget_lifted_limit(self, flight: Flight) -> None:
        """As when a cage has been taken off. The new limit may be too high to be told."""
        tilts = np.arccos(flight.ups[flight.checks[0], 2].clip(max=1))
        for limit in self._estimates.get("tilt", ()):
            if (tilts > _WELL_BEYOND * limit.value).mean() > _OFTEN:
                del self._estimates["tilt"]
