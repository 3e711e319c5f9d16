"""A log's commands, driven again by the fast simulator on an empty floor."""

import math

import numpy as np

from alight.geometry import Array
from alight.ground.logs import DriveLog
from alight.plant import TICK
from alight.robots.ground import Robot
from alight.worlds.world import Cylinder, World
from alight_sim.fitting import Values
from alight_sim.ground.fast import motion
from alight_sim.ground.fast.records import BODY, draw_robot_params
from alight_sim.ground.fast.scene import Scene, build_scene
from alight_sim.ground.identification.tyres import Tyres, slide
from alight_sim.jit import Record, kernel

_BOUNDLESS = 1e30
_LEAD_SECONDS = 1.0
_NOT_REPLAYED = {"delay", "body_delay", "scan_offset", "lidar_x", "lidar_y", "lidar_yaw", "gyro"}


@kernel
def _drive(
    scene: Scene,
    body: Record,
    params: Record,
    tyres: Tyres,
    braking: float,
    commands: Array,
    scrubs: Array,
    speeds: Array,
) -> None:
    speeding_up, pull = params.acceleration, (0.0, 0.0)
    for tick in range(len(commands)):
        is_braking = (commands[tick, 0] - body.drive_speed) * body.drive_speed < 0
        params.acceleration = speeding_up * braking if is_braking else speeding_up
        left, right = motion.drive_wheels(body, params, commands[tick, 0], commands[tick, 1])
        if tyres.friction:
            left, right = left * params.left_scale, right * params.right_scale
            mean, half = (
                (left + right) / 2,
                (right - left) / 2 * 2 * tyres.half_track * tyres.widening / params.true_track,
            )
            pull = slide(body, tyres, (mean - half, mean + half), scrubs[tick], pull)
        else:
            motion.roll(scene, body, params, left, right)
        speeds[0, tick], speeds[1, tick] = body.drive_speed, body.drive_turn_rate
        speeds[2, tick], speeds[3, tick] = body.speed, body.sideways
        speeds[4, tick] = body.turn_rate


class Replay:
    """It has no delay, which only shifts what it gives in time."""

    def __init__(self, log: DriveLog, robot: Robot, speeds: Array) -> None:
        """A log may begin in the middle of a drive: `speeds` (2,) are odometry's first."""
        first, last = log.odometry[[0, -1], 0]
        self.times = np.arange(first - _LEAD_SECONDS, last + _LEAD_SECONDS, TICK)
        """(n + 1,): between which the ticks lie."""
        starts = self.times[:-1]
        newest = np.searchsorted(log.commands[:, 0], starts + TICK / 2) - 1
        self._is_lead = (newest < 0) & (starts < first + TICK)
        self._ages = np.where(newest >= 0, starts - log.commands[newest, 0], math.inf)
        self._commands, self._robot, self._first = log.commands[newest, 1:], robot, speeds
        self._scene = build_scene([World("floor", (-1, -1, 1, 1), (Cylinder(0, 0, 0.1),))], robot)
        self._params = draw_robot_params(robot, 1, np.random.default_rng(0), randomise=False)
        yaws = log.odometry_at(starts)[:, 2]
        self._quarters = np.array([np.cos(4 * yaws), np.sin(4 * yaws)])
        self._last: tuple[Values, Array] = {}, np.empty(0)

    def commands(self, hold: float) -> Array:
        """(n, 2), of each tick. A command holds for `hold` seconds, or until the next."""
        return np.asarray(self._commands * (self._ages < hold - TICK / 2)[:, None])

    def totals(self, values: Values) -> Array:
        """(5, n + 1), at `times`: the travel and the turn by the wheels' own count, and the body's
        true travel, slide to the left, and turn."""
        late = round(values["delay"] / TICK) * values["slides"]
        values = {x: y for x, y in values.items() if x not in _NOT_REPLAYED} | {"late": late}
        if values != self._last[0]:
            self._last = values, self._totals(values)
        return self._last[1]

    def _totals(self, values: Values) -> Array:
        commands = self.commands(values["hold"]) * values["gain"]
        np.maximum(commands[:, 0], -values["reverse_speed"], out=commands[:, 0])
        commands[self._is_lead] = self._first
        body, speeds = np.zeros(1, BODY)[0], np.empty((5, len(commands)))
        body["drive_speed"], body["drive_turn_rate"] = self._first
        body["speed"], body["turn_rate"] = self._first
        body["clearance"] = _BOUNDLESS  # So that it never looks for an obstacle.
        params, tyres = self._params_of(values), self._tyres_of(values)
        braking, scrubs = float(values["braking"]), self._scrubs_of(values)
        _drive(self._scene, body, params, tyres, braking, commands, scrubs, speeds)
        totals = np.zeros((5, len(self.times)))
        np.cumsum(speeds * TICK, axis=1, out=totals[:, 1:])
        return totals

    def _params_of(self, values: Values) -> Record:
        params, robot = self._params.copy()[0], self._robot
        track = robot.drive.effective_track
        # A top turn rate that is lifted because it was never reached must not lift the wheels'.
        turning = min(values["turn_rate"], robot.limits.turn_rate) * track / 2
        for name, value in {
            "top_speed": values["speed"],
            "top_turn_rate": values["turn_rate"],
            "top_wheel_speed": max(values["speed"], turning),
            "acceleration": values["acceleration"],
            "turn_acceleration": values["turn_acceleration"],
            "lag_gain": 1 - math.exp(-TICK / max(values["lag"], 1e-3)),
            "delay_ticks": 0,
            "true_track": track * values["track_scale"],
            "left_scale": values["size"] * (1 + values["mismatch"] / 2),
            "right_scale": values["size"] * (1 - values["mismatch"] / 2),
            "grip": 1.0,
            "skid": values["skid"],
        }.items():
            params[name] = value
        return params

    def _tyres_of(self, values: Values) -> Tyres:
        drive = self._robot.drive
        wheelbase = drive.wheelbase or drive.track
        return Tyres(
            wheelbase / 2,
            drive.track / 2,
            1 + values["scrub"] * (wheelbase / drive.track) ** 2,
            values["friction"] * values["slides"],
            *(values[name] for name in ("pitching", "rolling", "gyration")),
        )

    def _scrubs_of(self, values: Values) -> Array:
        """(n,). A floor may grip better along two axes than between them, as one of tiles does,
        and as those of physics engines do."""
        grain = np.roll(
            (values["grain_cos"], values["grain_sin"]) @ self._quarters, -int(values["late"])
        )
        return np.asarray(values["scrub"] * np.maximum(1 + grain, 0.05))
