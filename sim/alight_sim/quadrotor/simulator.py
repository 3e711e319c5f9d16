"""What every simulator of a swarm has in common, and the `fast` one."""

from abc import ABC, abstractmethod

import numpy as np

from alight.errors import AlightError
from alight.flight.plant import FLIGHT_TICK, SwarmSetup, drone_names
from alight.flight.states import VELOCITY, Broadcast, Commands, States, SwarmReadings, SwarmTruth
from alight.geometry import Array
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.autopilot import Autopilot, NoAutopilot
from alight.quadrotor.rotations import up_of
from alight.quadrotor.vectors import components
from alight.util.delay import DelayLine
from alight_sim.quadrotor.fast import onboard, records, ticks
from alight_sim.quadrotor.fast.crowd import Crowd
from alight_sim.quadrotor.fast.records import DRONE, LANES, SHORT_HISTORY, SHORT_RADIO_DELAY

_TICKS_BETWEEN_DECISIONS = 4  # Of the autopilot, at most.
_TENDING_SECONDS = 10.0
_STATE_FIELDS = "position", "orientation", "velocity", "rates"


class QuadrotorSimulator(ABC):
    """Motors, air, battery, sensors, radio and all that runs on board. A subclass moves the bodies
    and finds their contacts. A drone that rests for ten seconds is tended where it lies: it gets a
    full battery, and is set upright."""

    def __init__(self, setup: SwarmSetup) -> None:
        self.names = drone_names(setup.drones)
        self._setup, self._air = setup, records.airframe_of(setup.robot)
        self._drones = np.zeros(setup.drones, DRONE)
        self._lane = {name: self._drones[name][..., 0] for name in DRONE.names or ()}
        """Live views (drones, ...) of the lane that counts."""
        self._touched, self._crowd = np.zeros(setup.drones, bool), Crowd.of(setup.drones)
        stacked = np.outer(np.arange(setup.drones) + 0.5, (0, 0, 2.001 * setup.robot.radius, 0))
        self.reset(stacked, 0)

    @abstractmethod
    def _tick(self) -> None:
        """Moves the drones on by FLIGHT_TICK, and sets `_touched`."""

    def close(self) -> None:  # noqa: B027
        """For a subclass that holds more than memory."""

    @property
    def time(self) -> float:
        return int(self._clock["tick"]) * FLIGHT_TICK

    def reset(self, starts: Array, seed: int) -> None:
        robot, count, rng = self._setup.robot, len(self.names), np.random.default_rng(seed)
        if np.shape(starts) != (count, 4) or not np.isfinite(starts).all():
            raise AlightError(f"starts must be {count} rows of x, y, z and yaw")
        drawing = rng if self._setup.randomise else None
        robot_params = records.draw_robot_params(robot, count, drawing)
        rows = self._drones.view(np.float32).reshape(count, -1, LANES)
        rows[:] = 0
        rows[:, : robot_params.shape[1], 0] = robot_params
        self._clock = records.draw_clocks(robot, 1, drawing)[0]
        self._lane["wind"][:] = records.draw_winds(robot, 1, drawing)
        self._lane["random"][:] = rng.integers(1 << 32, size=count)
        is_flying = starts[:, 2] > robot.radius + 0.002
        for drone, start, flies in zip(self._drones, starts.astype(float), is_flying, strict=True):
            onboard.place(drone, 0, self._air, self._clock, start, bool(flies))
        rows.view(np.uint32)[:] = rows.view(np.uint32)[:, :, :1]  # Idle lanes stay finite.
        self._own, self._heard_at = self._estimates(self._clock["sensor_delay"]), -1
        autopilot = Autopilot if self._setup.has_autopilot else NoAutopilot
        self._autopilot = autopilot(robot, self._own, is_flying)
        self._flew_at = np.zeros(count)
        # The histories on board are short, so the rest of a longer delay is kept here.
        self._overrun = FLIGHT_TICK * round(
            max(robot.radio.delay - SHORT_RADIO_DELAY, 0) / FLIGHT_TICK
        )
        self._uplink, self._downlink = DelayLine[Commands](), DelayLine[Broadcast]()

    def throw(self, states: States) -> None:
        """After a reset: into any state, as for replaying a log."""
        for name, values in zip(_STATE_FIELDS, states, strict=True):
            self._lane[name][:] = values
        for drone in self._drones:
            onboard.forget(drone, 0, self._clock)

    def send(self, commands: Commands) -> None:
        by_radio = commands.kinds == VELOCITY
        if self._overrun and by_radio.any():
            self._uplink.put(self.time + self._overrun, commands.only(by_radio))
            commands = commands.only(~by_radio)
        self._autopilot.hear(commands)

    def takeoff(self, drone: int) -> None:
        self._autopilot.takeoff(drone)

    def land(self, drone: int) -> None:
        self._autopilot.land(drone)

    def emergency(self, drone: int) -> None:
        self._autopilot.emergency(drone)

    def advance(self, seconds: float) -> SwarmReadings:
        lane, clock, left = self._lane, self._clock, round(seconds / FLIGHT_TICK)
        self._touched[:] = False
        while left > 0:
            for commands in self._uplink.take(self.time):
                self._autopilot.hear(commands)
            followed = self._autopilot.follow(self.time, self._own, lane["charge"])
            lane["mode"][:], lane["command"][:] = followed
            due = max((self._uplink.next_arrival - self.time) / FLIGHT_TICK, 1)
            for _ in range(count := round(min(left, _TICKS_BETWEEN_DECISIONS, due))):
                self._tick()
            left -= count
            self._own = self._estimates(clock["sensor_delay"])
        self._autopilot.now = self.time
        self._tend_landed()
        fresh, charges = np.ones(len(self.names), bool), lane["charge"].astype(float)
        if (broadcast := self._broadcast()) is not None:
            self._downlink.put(self.time + self._overrun, broadcast)
        heard = [None, *self._downlink.take(self.time)][-1]
        return SwarmReadings(self.time, self._own, fresh, heard, charges)

    def truth(self) -> SwarmTruth:
        states = States(*(self._lane[name].astype(float) for name in _STATE_FIELDS))
        return SwarmTruth(states, self._touched.copy())

    def _estimates(self, ticks_ago: int) -> States:
        lane, slot = self._lane, (self._clock["tick"] - ticks_ago) % SHORT_HISTORY
        positions = lane["sensed_positions"][:, slot]
        velocities = lane["sensed_velocities"][:, slot]
        parts = positions, lane["sensed_orientation"], velocities, lane["sensed_rates"]
        return States(*(part.astype(float) for part in parts))

    def _broadcast(self) -> Broadcast | None:
        clock = self._clock
        if clock["heard_at"] == self._heard_at:
            return None
        self._heard_at = int(clock["heard_at"])
        sent_at = self._heard_at - int(clock["radio_delay"])
        age = clock["tick"] - sent_at + clock["sensor_delay"]
        late = self._estimates(min(age, SHORT_HISTORY - 1))
        states = late._replace(positions=self._lane["heard_position"].astype(float))
        return Broadcast(max(sent_at, 0) * FLIGHT_TICK, self.names, states)

    def _tend_landed(self) -> None:
        is_landed = self._autopilot.is_landed
        self._flew_at[~is_landed] = self.time
        if is_landed.any():
            self._lane["trim"][is_landed] = 0  # It wound down while the floor held the drone.
            has_rested = self.time - self._flew_at > _TENDING_SECONDS
            self._lane["charge"][has_rested] = 1
            states = self.truth().states
            if (lies := has_rested & (up_of(components(states.orientations))[2] < 0.9)).any():
                states.orientations[lies], states.rates[lies] = (0, 0, 0, 1), 0
                self.throw(states)


class FastSwarm(QuadrotorSimulator):
    """The `fast` plant: one room of the simulator that training uses."""

    def __init__(self, setup: SwarmSetup) -> None:
        if setup.window:
            raise AlightError("the fast plant has no window: use the pybullet plant for one")
        super().__init__(setup)
        self._prisms = Airspace.of(setup.room).prisms.astype(np.float32)

    def _tick(self) -> None:
        room = self._prisms, float(self._setup.room.height)
        ticks.fly(self._drones, self._air, self._clock, self._crowd, *room, self._touched)
