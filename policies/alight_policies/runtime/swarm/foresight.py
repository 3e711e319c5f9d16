"""The commands that are on their way, and where they will have taken each drone."""

import math

import numpy as np

from alight.flight.states import States
from alight.geometry import Array
from alight.plant import COMMAND_TIMEOUT
from alight.quadrotor.motion import Course, Motion
from alight.quadrotor.scalars import clamp
from alight_policies.runtime.swarm.lags import LONGEST, SLOTS, STEP, LagFinder, Trail
from alight_policies.runtime.swarm.straying import Straying

_NOTICEABLE, _WEIGHTS = 0.003, np.array([1, 1, 0.5])
_MOST_UNEXPLAINED = 0.7
_WEAKNESS_SECONDS = 0.25  # Weakness looks like a delay, and is let count as so much of one.
# The controller on board integrates its error in velocity, up to so many m/s, and so overshoots.
_TRIM_GAINS, _TRIM_ERRORS = np.array([4.0, 4, 14]), np.array([0.1, 0.1, 0.3])


def trimming(motion: Motion, errors: Array) -> Array:
    """What the controller adds to its commands in a STEP with those errors in velocity (..., 3)."""
    return np.asarray(
        STEP * _TRIM_GAINS / motion.gains * clamp(errors, -_TRIM_ERRORS, _TRIM_ERRORS)
    )


class Foresight:
    """A robot file gives the least delay. A longer one, of commands or of readings, is found by
    comparing each drone's velocity with that of a model which has no delay."""

    def __init__(self, motion: Motion, count: int) -> None:
        self.motion = motion
        self.delays = np.full(count, motion.delay)
        """(n,) seconds from each drone's newest state until a command sent now acts."""
        self._sent, self._expected = Trail(count), Trail(count)
        self.finder, self._sent_at = LagFinder(count, _NOTICEABLE), -math.inf
        self.straying, self._trims = Straying(count), np.zeros((count, 3))
        self.slipped = np.zeros(count)
        """(n,) seconds of lateness that the positions have shown."""

    @property
    def expected(self) -> Array:
        """Velocities (n, 3) that the drones would have by their model."""
        return np.asarray(self._expected.values[round(self.motion.delay / STEP) - 2])

    @property
    def sent(self) -> Array:
        """Velocities (SLOTS, n, 3) that the drones were told to follow, newest first."""
        return self._sent.values

    @property
    def lateness(self) -> Array:
        """(n,) seconds by which the drones are seen to answer later than the model."""
        return np.maximum(self.finder.lags - self.motion.delay, self.slipped)

    def is_too_late(self, stamped_late: Array) -> Array:
        """(n,) bool: more is on its way than is remembered; or so much that no stamp accounts for
        that it may as well not answer at all. Stamps alone may be of a slow clock."""
        late = np.maximum(self.lateness, stamped_late * self.is_seen_late)
        is_forgotten = self.motion.delay + late > LONGEST - 2 * STEP
        return np.asarray(is_forgotten | (self.lateness - stamped_late > _MOST_UNEXPLAINED))

    @property
    def is_seen_late(self) -> Array:
        return self.lateness > 2 * STEP

    def watch(
        self, now: float, own: States, is_news: Array, is_steered: Array, is_washed: Array
    ) -> None:
        """Once a step. Only an axis that `is_steered` (n, 3) by velocities tells anything, and
        the height of a drone that `is_washed` (n,) by another's downwash tells less."""
        is_steered = is_steered & (now - self._sent_at < COMMAND_TIMEOUT)
        self._sent.advance(now)
        steps = self._expected.advance(now) * bool(is_steered.any())
        expected = self._expected.values
        for slot in range(min(steps, SLOTS - 1), 0, -1):
            before, sent = Course(expected[slot], expected[slot]), self._sent.values[slot]
            self._trims += trimming(self.motion, sent - expected[slot])
            expected[slot - 1] = self.motion.after(before, sent + self._trims, STEP).velocities
        if not is_steered.all():
            np.copyto(expected, own.velocities, where=~is_steered)
            self.straying.forget(~is_steered)
            self._trims[~is_steered] = 0
        if steps:
            self._compare(own, is_news & is_steered[:, 0], is_washed)

    def _compare(self, own: States, is_news: Array, is_washed: Array) -> None:
        expected, lags = self._expected.values, self.motion.delay + self.lateness
        self.straying.watch(self.motion, own, expected, lags, is_news, is_washed)
        is_told = is_news & ~(self.straying.is_weak & (self.lateness > _WEAKNESS_SECONDS))
        errors = np.square(expected - own.velocities)
        errors[:, is_washed, 2], halts = 0, None
        if (was_weak := self.straying.was_weak | self.motion.leeway.any()).any():
            # However long the wind holds it back, only its height can show a longer delay.
            last = min(round((self.motion.delay + _WEAKNESS_SECONDS) / STEP), SLOTS - 1)
            errors[last:, was_weak, :2] = errors[last, was_weak, :2]
            halts = np.where(was_weak, last, SLOTS)
        self.finder.compare(errors @ _WEIGHTS, is_told, self.motion.delay, halts)

    def course(self, own: States, ages: Array, stamped_late: Array) -> Course:
        """`ages` (n,) are the seconds since each state came, and `stamped_late` those by which its
        stamp says that it was held up."""
        late = np.maximum(self.lateness, stamped_late)
        self.delays = np.minimum(self.motion.delay + late + ages, LONGEST)
        course, slots = Course(own.positions, own.velocities), math.ceil(self.delays.max() / STEP)
        seconds = (self.delays - STEP * np.arange(slots)[:, None]).clip(0, STEP)[..., None]
        for slot in range(slots, 0, -1):
            course = self.motion.after(course, self._sent.values[slot], seconds[slot - 1])
        return course

    def note(self, now: float, velocities: Array) -> None:
        """What (n, 3) the drones have just been told to follow."""
        self._sent.values[0], self._sent_at = velocities, now
