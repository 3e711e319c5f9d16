"""What a contact teaches: a larger outline, or an obstacle that the lidar misses."""

import math
from collections.abc import Sequence

import numpy as np

from alight.geometry import Array
from alight.readings import Command
from alight_policies.runtime.nav.teaching import unseen
from alight_policies.runtime.nav.teaching.history import History, Snapshot, smoothed
from alight_policies.runtime.nav.teaching.outline import MOST_GROWTH, Outline
from alight_policies.runtime.nav.teaching.places import Places

SETTLING = 0.25
"""Seconds after a contact, by which a scan has shown where it was."""
_LATEST_MARK = 1.5  # Seconds.
_APPROACH = 0.4  # Seconds.
_MOVING = 0.03  # Metres a second.
_CHOSEN_SCANS = 4


def learn_from_contact(
    time: float, is_felt: bool, outline: Outline, places: Places, history: History
) -> Array | None:
    """Unless it `is_felt` by a bumper or marked, it is a stall, which may have other causes.
    Returns the discs of an obstacle that the lidar has missed, if it was one."""
    lately = history.between(time - _LATEST_MARK, time)
    if (impact := _impact(lately, places.robot.footprint.outer_radius)) is None:
        return None  # Something has run into a robot that stood, or its motors are off.
    at, motion = impact
    near = history.between(at.time - _APPROACH, at.time + SETTLING)
    returns = [smoothed(each.returns(MOST_GROWTH)) for each in near]
    returns.sort(key=lambda each: outline.stated.clearance(*each.T).min(initial=math.inf))
    if outline.explains_contact(np.vstack(returns[:_CHOSEN_SCANS]), motion):
        return None
    footprint, lessons = places.robot.footprint, places.lessons
    discs = unseen.touched_discs(footprint, at, motion, history)
    known = unseen.discs_of([each for each in lessons.obstacles if not each.guessed])
    pane = unseen.pane_between(discs, known, footprint, history)
    gaps = np.linalg.norm(places.discs[:, :2] - at.pose.position, axis=1)
    is_again = bool((gaps < 2 * footprint.outer_radius).any())
    lessons = unseen.with_discs(lessons, discs, guessed=not (is_felt or is_again))
    places.learn(unseen.with_discs(lessons, pane, guessed=True))
    return discs


def _impact(lately: Sequence[Snapshot], arm: float) -> tuple[Snapshot, Command] | None:
    """When it was, and how the robot moved before. An operator may back off, and mark it then."""
    speeds = np.reshape([each.velocity[:2] for each in lately], (-1, 2))
    if not len(moving := np.flatnonzero(np.abs(speeds) @ (1, arm) > _MOVING)):
        return None
    last, at = int(moving[-1]), lately[-1]
    backs_off = at.is_by_hand and at.command.forward < 0 and speeds[last, 0] < -_MOVING
    if backs_off and len(forwards := np.flatnonzero(speeds[:, 0] > _MOVING)):
        last = int(forwards[-1])
        at = lately[last + 1]
    before = [x for x in lately[: last + 1] if x.time > lately[last].time - _APPROACH]
    return at, Command(*np.mean([each.velocity[:2] for each in before], axis=0).tolist())
