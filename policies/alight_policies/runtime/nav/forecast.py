"""Where a ground robot will go, given its measured motion and the commands on their way."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.readings import STOP, Command
from alight_policies.runtime.nav.motion import CommandLog, Drivetrain, Motion, State

_NEGLIGIBLE = 0.02  # Metres between two paths, which the allowance for straying covers.


class Paths(NamedTuple):
    """From the last `odom` until rest."""

    each: list[Array]
    """For each drivetrain (7, n): the fields of State."""
    states: Array
    """All of those side by side, and those of any path that may leave the room between them."""
    fan: float
    """Radians by which their headings part."""


class Forecast:
    """The paths on which a command may lead, if it holds for a period and a stop follows.

    The drivetrains that stop soonest and latest do not enclose all others. A robot may end its turn
    early and yet roll far. And one that answers a reversal briskly goes farther the new way.
    """

    def __init__(
        self,
        drivetrains: tuple[Drivetrain, Drivetrain],
        motion: Motion,
        sent: CommandLog,
        now: float,
        period: float,
    ) -> None:
        self._drivetrains, self._period, self._velocity = drivetrains, period, motion.velocity
        self._held = [sent.between(motion.measured_at - delay, now) for delay in motion.delays]
        self._committed = [
            drivetrain.play(self._velocity, held)
            for drivetrain, held in zip(drivetrains, self._held, strict=True)
        ]
        self._doubt = motion.doubt

    @cached_property
    def braking(self) -> Paths:
        return self.paths(STOP)

    def paths(self, command: Command) -> Paths:
        soonest, latest = each = [
            self._finish(drivetrain, committed, command)
            for drivetrain, committed in zip(self._drivetrains, self._committed, strict=True)
        ]
        early = self._committed[0][-1].yaw - self._committed[1][-1].yaw
        fan = abs(early) + abs(float(soonest[3, -1] - latest[3, -1]) - early)
        others = []
        if fan * math.hypot(latest[1, -1], latest[2, -1]) > _NEGLIGIBLE:
            others.append(_steered_like(latest, soonest))
        speeds = self._velocity, command, *(held for _, held in self._held[1])
        if self._drivetrains[1].is_strained_by_reversal(speeds):
            others.append(self._finish(*self._brisk, command))
        states = np.hstack(each + others)
        if any(self._doubt):
            states[6] += self._doubt.after(np.hypot(states[1], states[2]))
        return Paths(each, states, fan)

    @cached_property
    def _brisk(self) -> tuple[Drivetrain, list[State]]:
        brisk = replace(self._drivetrains[1], reversing=self._drivetrains[1].speeding_up)
        return brisk, brisk.play(self._velocity, self._held[1])

    def _finish(self, drivetrain: Drivetrain, committed: list[State], command: Command) -> Array:
        states = [*committed, *drivetrain.follow(committed[-1], command, self._period)]
        states += drivetrain.follow(states[-1], STOP, math.inf)
        return np.array(states).T


def _steered_like(path: Array, other: Array) -> Array:
    """With its own speeds, and the other's heading at each time."""
    steered = path.copy()
    steered[3] = np.interp(path[0], other[0], other[3])
    turned, places = steered[3] - path[3], path[1] + 1j * path[2]
    places = np.cumsum((places[1:] - places[:-1]) * np.exp(0.5j * (turned[1:] + turned[:-1])))
    steered[1, 1:], steered[2, 1:] = places.real, places.imag
    return steered
