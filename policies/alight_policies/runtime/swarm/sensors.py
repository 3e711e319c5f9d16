"""What the drones know of themselves and of each other, and whether it is to be trusted."""

import math
from collections.abc import Sequence

import numpy as np

from alight.flight.states import States, SwarmReadings
from alight.geometry import Array
from alight.quadrotor.airspace import Airspace, Surroundings
from alight.quadrotor.motion import Course, Motion
from alight.quadrotor.planes import FAR, Others
from alight.quadrotor.vectors import components, lengths
from alight.robots.quadrotor import Quadrotor
from alight.worlds.room import Room
from alight.worlds.world import Cylinder
from alight_policies.runtime.swarm import faults
from alight_policies.runtime.swarm.echoes import Echoes
from alight_policies.runtime.swarm.estimates import Estimates
from alight_policies.runtime.swarm.faults import Fault
from alight_policies.runtime.swarm.foresight import Foresight
from alight_policies.runtime.swarm.neighbours import Neighbours, landing_seconds

_STALE_AFTER = 0.3
_MOST_LATENESS, _NOTABLE_LATENESS = 0.9, 0.4  # Seconds, beyond what the robot file says.
_BEYOND_ROOM, _RECKONING_ERROR, _MOST_DOUBT = 0.3, 0.15, 0.6
_LATENESS_ERROR = 0.3  # A queue may have grown by this share since its length last showed.
_WASH_RADIUS, _WASH_SECONDS = 0.3, 1.0
_GUSTED, _STRAY_RADIUS = 0.03, 0.3  # Metres.
_EXCUSED = 2.5  # Straying adds up over so many times as long as a forecast or a gust.


class SwarmSensorMonitor:
    """Arrays have one row a drone. Thrusts that answer an old state would turn a drone over, so
    for a pilot that `is_rotor`, a state may be only three periods old."""

    def __init__(
        self, names: Sequence[str], robot: Quadrotor, room: Room, period: float, is_rotor: bool
    ) -> None:
        count, self._robot, self._is_rotor = len(names), robot, is_rotor
        self.neighbours, self.foresight = Neighbours(names), Foresight(Motion.of(robot), count)
        self.shadows = self.foresight.straying.shadows
        self.excuse(0.0)
        self.charges, self.is_blind = np.ones(count), np.ones(count, bool)
        """No reading says where a command would take a drone that is blind."""
        self.may_creep = np.zeros(count, bool)
        """It holds blind, but its heading and the place where it went blind are known."""
        self.is_misinformed = np.zeros(count, bool)
        """The others are not where it hears that they are, or were not when it began to land."""
        self._estimates, self._echoes = Estimates(count), Echoes(count)
        self._period, self._stale_after = period, 3.01 * period if is_rotor else _STALE_AFTER
        self.columns: dict[int, Cylinder] = {}
        """The lost drones as obstacles, by row."""
        self._strays: dict[int, tuple[float, Cylinder]] = {}
        self._washed_at, self.is_washed = np.full(count, -np.inf), np.zeros(count, bool)
        """It is, or has just been, below another, and sinks whatever it is told."""
        left, near, right, far = room.bounds
        self._low, self._high = np.array([(left, near, 0), (right, far, room.height)])

    @property
    def own(self) -> States:
        return self._estimates.own

    @property
    def doubts(self) -> Array:
        """Metres by which each position may be out."""
        # A late reading may still show at rest a drone that has set off.
        velocities = self.own.velocities, self.foresight.expected
        reckoning, speeds = self._estimates.reckoning, np.sqrt(np.square(velocities).sum(2).max(0))
        doubts = reckoning.doubts + _RECKONING_ERROR * reckoning.is_off
        doubts += 2 * np.maximum(self.foresight.straying.metres - _GUSTED, 0) + self.shadows.doubts
        return np.asarray(np.minimum(doubts + _LATENESS_ERROR * self._late * speeds, _MOST_DOUBT))

    @property
    def is_news(self) -> Array:
        """(n,) bool: a sound state has come in this step."""
        return self._estimates.is_news

    @property
    def is_reckoned(self) -> Array:
        """(n,) bool: its estimate is not believed, and `own` has its place by dead reckoning."""
        return self._estimates.reckoning.is_off

    @property
    def _late(self) -> Array:
        return np.maximum(self.foresight.lateness, self._estimates.stamped_late)

    def use_model(self, robot: Quadrotor) -> None:
        self._robot, self.foresight.motion = robot, Motion.of(robot)
        self.excuse(0.0)

    def excuse(self, margin: float) -> None:
        """Drones that keep this margin for the errors of their model may stray so much further."""
        self.shadows.excused = _EXCUSED * (margin + math.hypot(*self.foresight.motion.leeway))

    def take(
        self, now: float, readings: SwarmReadings, phases: Array, is_steered: Array
    ) -> list[Fault | None]:
        """What is wrong with each drone's readings. It `is_steered` if it follows velocities."""
        estimates, sensors = self._estimates, self._robot.sensors
        estimates.take(now, readings, self.foresight.expected, phases, sensors)
        # The plant decides how fast a drone rises or lands.
        axes = np.array([phases != "rising"] * 2 + [phases == "flying"]).T & is_steered[:, None]
        self.foresight.slipped = estimates.slips.seconds
        self._watch_wash(now)
        self.foresight.watch(now, self.own, estimates.is_news, axes, self.is_washed)
        if not self._is_rotor:
            estimates.doubt_stamps(~self.foresight.is_seen_late, self._period)
        if readings.broadcast is not None:
            self.neighbours.hear(now, readings.broadcast, sensors.position_noise)
        self._echoes.watch(now, estimates, self.neighbours, self._late, sensors.position_noise)
        if (is_landed := phases == "landed").any():
            self.foresight.finder.forget(is_landed)
            self._echoes.finder.forget(is_landed)
        if readings.charges is not None:
            np.copyto(self.charges, readings.charges, where=readings.charges >= 0)
        self.columns = self.neighbours.columns(now, self.foresight.motion)
        self.columns |= self._stray_columns(now, phases)
        return self._faults(now, phases)

    def _stray_columns(self, now: float, phases: Array) -> dict[int, Cylinder]:
        """An estimate that runs off takes its drone's place in swarm/states along, while the drone
        lands where its commands have left it."""
        foresight, is_astray = self.foresight, self.foresight.straying.is_astray
        for drone in np.flatnonzero(is_astray).tolist():
            if drone not in self._strays:
                braking = foresight.expected[drone] / foresight.motion.gains
                x, y, z = self.own.positions[drone] - self.shadows.ways[drone] + braking
                column = Cylinder(x, y, _STRAY_RADIUS, 0.0, z + 2 * _STRAY_RADIUS)
                self._strays[drone] = now + float(landing_seconds(z)), column
        for drone in list(self._strays):
            if phases[drone] == "flying" and not is_astray[drone]:
                del self._strays[drone]
        return {drone: column for drone, (until, column) in self._strays.items() if now < until}

    def _watch_wash(self, now: float) -> None:
        x, y, z = components(self.neighbours.offsets(now, self.own.positions))
        self._washed_at[((z > 0) & (x * x + y * y < _WASH_RADIUS**2)).any(axis=1)] = now
        self.is_washed = now - self._washed_at < _WASH_SECONDS

    def _faults(self, now: float, phases: Array) -> list[Fault | None]:
        estimates, positions, count = self._estimates, self.own.positions, len(self.charges)
        is_off = estimates.is_distrusted(now)
        is_lost, beyond = self.neighbours.is_lost(now)[:count], self._low - positions
        signs = {  # Causes come before what they bring about.
            faults.STALE: now - estimates.read_at > self._stale_after,
            faults.TURNED: is_off & estimates.reckoning.is_turned,
            faults.LEAPT: is_off & estimates.reckoning.has_leapt,
            faults.ADRIFT: is_off,
            faults.OUTSIDE: np.maximum(beyond, positions - self._high).max(axis=1) > _BEYOND_ROOM,
            faults.LATE_FOR_THRUSTS: (estimates.stamped_late > self._stale_after) & self._is_rotor,
            faults.LATE: self.foresight.is_too_late(estimates.stamped_late),
            faults.MISPLACED: self._echoes.is_misplaced & ~is_lost | self.neighbours.is_off[:count],
            faults.UNHEARD: is_lost,
            faults.LATE_STATES: self._echoes.found > self._robot.radio.delay + _MOST_LATENESS,
            faults.STRAYS: self.foresight.straying.is_astray,
        }
        self.is_misinformed &= phases == "landing"
        self.is_misinformed |= signs[faults.LATE_STATES] | signs[faults.MISPLACED]
        kinds, table = list(signs), np.array(list(signs.values()))
        if not table.any():
            self.is_blind = self.may_creep = table[0]
            return [None] * count
        self.is_blind = np.any([signs[each] for each in faults.BLINDING], axis=0)
        is_only_stale = signs[faults.STALE] & (table.sum(axis=0) - is_lost == 1)
        self.may_creep = (is_only_stale | signs[faults.STRAYS] & ~is_off) & (phases == "flying")
        rows = zip(table.max(axis=0).tolist(), table.argmax(axis=0).tolist(), strict=True)
        return [kinds[first] if is_faulty else None for is_faulty, first in rows]

    def warnings(self) -> dict[int, str]:
        """By drone, why it keeps more room than its robot file calls for."""
        late = np.maximum(self.foresight.lateness, self._echoes.found - self._robot.radio.delay)
        return {
            drone: f"its readings or commands are {late[drone]:.1f} s late, so it keeps more room: "
            "clear what delays them, or correct radio.delay"
            for drone in np.flatnonzero(late > _NOTABLE_LATENESS).tolist()
        }

    def ahead(self, now: float) -> tuple[Course, Others]:
        """How things will stand when a command that is sent now acts."""
        estimates, neighbours = self._estimates, self.neighbours
        ages = np.minimum(now - estimates.read_at, self._stale_after)
        course = self.foresight.course(self.own, ages, estimates.stamped_late)
        unseen = self._others_ages(now) + self.foresight.delays[:, None]
        positions = neighbours.offsets(now, 0 * self.own.positions)
        velocities, is_lost = neighbours.steady_velocities, neighbours.is_lost(now)[:, None]
        echo = Course(neighbours.positions[: len(ages)], velocities[: len(ages)])
        if is_lost.any():
            pairs = zip(course, echo, strict=True)
            echo = Course(*(np.where(is_lost[: len(ages)], *pair) for pair in pairs))
        return course, Others(positions, velocities, echo, unseen)

    def _others_ages(self, now: float) -> Array:
        """(n, all) seconds by which the news of each other drone is older than a drone's own."""
        lags = np.maximum(self._echoes.lags, self._robot.radio.delay)
        return np.asarray(lags[:, None] + self.neighbours.silences(now))

    def surroundings(self, points: Array, airspace: Airspace) -> Surroundings:
        """Of one point (n, 3) a drone, with the lost drones as obstacles to all but themselves."""
        crowded = airspace.including(list(self.columns.values())).around(points)
        for prism, drone in enumerate(self.columns, start=len(airspace.prisms)):
            crowded.distances[drone : drone + 1, prism] = FAR
        return crowded

    def clearances(self, now: float, room: Airspace, radius: float) -> Array:
        """(n,) metres from each hull to the nearest solid thing, which a geofence is not."""
        positions, neighbours = self.own.positions, self.neighbours
        # The news of another drone is old, and to cross its trail is no collision.
        drifts = np.multiply(
            self._others_ages(now), neighbours.steady_velocities.T[:, None], order="C"
        )
        offsets = neighbours.offsets(now, positions) + drifts.transpose(1, 2, 0)
        to_others = lengths(offsets).min(axis=1) - radius
        return np.maximum(np.minimum(room.distances(positions), to_others) - radius, 0)

    def last_known(self) -> Array:
        """Positions (all, 3): of the pilot's own drones by their odometry."""
        return np.vstack([self.own.positions, self.neighbours.positions[len(self.charges) :]])
