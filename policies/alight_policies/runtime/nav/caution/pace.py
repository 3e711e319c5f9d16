"""The speed and the margins of a robot whose file may be badly wrong."""

import math
from dataclasses import replace

import numpy as np

from alight.geometry import Array
from alight.readings import Odometry
from alight.robots.ground import Robot
from alight_policies.runtime.nav.caution.plausible import Plausible
from alight_policies.runtime.nav.caution.trends import Trends
from alight_policies.runtime.nav.hazards import MARGIN
from alight_policies.runtime.nav.motion import Accelerations, CommandLog, Drivetrain, Motion
from alight_policies.runtime.nav.trust.response import LONGEST_INTERVAL, SHORTEST_INTERVAL

_FIRST_SHARE, _FIRST_SPEEDS = 0.3, (0.15, 0.6)  # Of the top speed; and within these m/s.
_SHED, _BEYOND_BRAKED = 0.7, 2.0  # Shares of a speed: what is left of it, and what is then allowed.
_LATELY = 1.5  # Seconds, within which a command to slow down may be why the robot does.
# Turns settle so loosely that they rule out only what is below this share of the truth.
_TURNS_SHOW = 0.6
_CLEARED, _SUSPECT, _CERTAIN = 0.5, 2.5, 10.0  # Logs of the odds against the model.
_STILL = 0.02  # Metres a second.
_TOLERATED = 1.3  # Times the model's stopping distance, which the margins alone make up for.


class Caution:
    """It assumes the slowest drivetrain that has not been ruled out, and adds the model's steady
    errors to the margins. The farther these lie beyond the model, the lower is the top speed.

    In practice it is always in force. Otherwise it is while `odom` speaks against the model."""

    def __init__(self, stated: Robot, sent: CommandLog, is_practising: bool) -> None:
        self.is_in_force = self._is_practising = is_practising
        self.is_sluggish = False
        """Whether the robot is certainly slower than its model, and no fit is to come."""
        self._plausible, self.trends = Plausible(stated, sent), Trends(stated, sent)
        self._sent, self._last = sent, (-math.inf, np.zeros(2))
        self._peak = 0.0
        self._tried_speed = float(np.clip(_FIRST_SHARE * stated.limits.speed, *_FIRST_SPEEDS))
        self.use_model(stated)

    def use_model(self, robot: Robot) -> None:
        self._robot, self._extremes = robot, Drivetrain.extremes(robot)
        self.trends.use_model(robot)
        self.drivetrains = self._extremes
        """Those that stop soonest and latest."""
        self.top_speed = min(self._tried_speed, robot.limits.speed)
        self._judge_model()

    def break_off(self) -> None:
        """The next `odom` does not follow from the last."""
        self._last = -math.inf, self._last[1]

    def add(self, now: float, odometry: Odometry) -> None:
        (then, before), gearing = self._last, self._extremes[1].gearing
        if now - then < SHORTEST_INTERVAL:
            return
        self._last = _, after = now, np.array(gearing.of_wheels(odometry.velocity))
        # A robot that stands may be held, switched off or not yet listening.
        stands = not self._is_practising and max(abs(before[0]), abs(after[0])) < _STILL
        if now - then > LONGEST_INTERVAL or stands:
            self._plausible.begin_at(after)
            self.trends.begin_at(now, odometry)
            self._peak = 0.0
            return
        self._plausible.add(now, now - then, before, after, self._robot)
        self._judge_model()
        if self._is_practising:
            self.trends.add_odometry(now, odometry)
        self._note_braking(now, after)

    def conclude(self, motion: Motion) -> None:
        """The `motion` has the delays that the filter allows for."""
        if not self.is_in_force:
            self.drivetrains, self.top_speed = self._extremes, self._robot.limits.speed
            return
        (soonest, latest), bounds, delay = self._extremes, self._plausible.bounds, motion.delays[1]
        lag = max(latest.lag, bounds.lag)
        weak = Accelerations(*map(min, latest.braking, bounds.weakest))
        if (
            _TURNS_SHOW * latest.braking.turn
            < weak.turn
            < latest.braking.turn
            <= bounds.strongest.turn
        ):
            weak = weak._replace(turn=latest.braking.turn)
        strong = Accelerations(*map(max, latest.speeding_up, bounds.weakest))
        self.drivetrains = (
            replace(soonest, speeding_up=weak, braking=strong, reversing=strong),
            replace(latest, lag=lag, speeding_up=strong, braking=weak, reversing=weak),
        )
        robot, speed = self._robot, self._robot.limits.speed
        stated = speed * (robot.dynamics.delay + robot.randomise.delay)
        stated += latest.stopping_distance(speed) + MARGIN
        feared = speed * delay + self.drivetrains[1].stopping_distance(speed) + MARGIN
        feared += motion.doubt.after(stated)
        share = min(math.sqrt(_TOLERATED * stated / feared), 1.0)
        self.top_speed = min(share * speed, self._tried_speed)

    def _judge_model(self) -> None:
        latest = self._extremes[1]
        against = self._plausible.evidence_against(latest.lag, latest.braking.forward)
        is_suspect = against > (_CLEARED if self.is_in_force else _SUSPECT)
        self.is_in_force = self._is_practising or is_suspect
        self.is_sluggish = against > _CERTAIN and not self._is_practising

    def _note_braking(self, now: float, speeds: Array) -> None:
        """Brakes that are good at a walk may not be at a run. To be stopped by a wall is none."""
        speed = abs(float(speeds[0]))
        self._peak = max(self._peak, speed)
        if speed < _SHED * self._peak:
            held = self._sent.between(now - _LATELY, now)
            if min(abs(each.forward) for _, each in held) < _SHED * self._peak:
                self._tried_speed = max(self._tried_speed, _BEYOND_BRAKED * self._peak)
            self._peak = speed
