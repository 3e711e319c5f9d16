"""A scripted stand-in for the person who corrects a ground robot."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from alight.geometry import Place, Pose
from alight.piloting import AWAITS_MARK, COLLISION_MARK, FAILURE_MARK, SUCCESS_MARK, OperatorInput
from alight.plant import MAT_RADIUS
from alight.readings import Command, Truth
from alight.robots.ground import Robot
from alight.worlds.world import World
from alight_sim.attention import NOISE, Attention
from alight_sim.ground.preference import KeepsRight
from alight_sim.ground.steering import Steering

_DANGER, _COMFORT = 0.02, 0.05  # Metres of clearance, foreseen.
_PATIENCE, _HEADWAY = 3.0, 0.15
_SHORTEST_TAKEOVER, _LONGEST_TAKEOVER = 1.0, 8.0
_MARKS_AFTER = 1.2  # Seconds, in which the robot comes to rest.


class ScriptedOperator:
    """Sees the truth. Takes over when the robot is about to touch something or gets nowhere,
    steers along the true route, and hands back once the policy's own command looks safe. It is
    as late, noisy and inattentive as attention.py says. Where there is no policy, it drives."""

    def __init__(
        self,
        world: World,
        robot: Robot,
        seed: int = 0,
        corrects: bool = True,
        mats: Sequence[Place] = (),
        preference: KeepsRight | None = None,
    ) -> None:
        """`robot` is the one that is really driven. Unless it `corrects`, it only answers calls.
        Asked to judge, it marks success if the robot's centre is on a mat, or as near its goal.
        With a `preference`, it also takes over from a robot that breaks that."""
        self._preference, self._half_width = preference, robot.footprint.outline()[:, 1].max()
        self._mats, self._asked_at = mats, math.inf
        self._random, self._corrects = np.random.default_rng(seed), corrects
        self._attention, self._steering = (
            Attention(self._random),
            Steering(world, robot, preference),
        )
        self._took_over_at: float | None = None
        self._moved_at, self._moved_from = 0.0, Pose()

    def react(self, truth: Truth, status: dict[str, Any]) -> OperatorInput:
        now, pose = truth.state.stamp, truth.state.pose
        said = OperatorInput(release=self._attention.answers(now, status["help"]))
        self._asked_at = min(self._asked_at, now) if status["reason"] == AWAITS_MARK else math.inf
        if self._asked_at <= now:
            self._moved_at = now
            if now - self._asked_at >= _MARKS_AFTER:
                nearest = min(math.dist(pose[:2], each) for each in self._mats or [status["goal"]])
                said.mark = SUCCESS_MARK if nearest < MAT_RADIUS else FAILURE_MARK
                self._asked_at = now
            return said
        if not self._corrects:
            return said
        said.mark = COLLISION_MARK if truth.touched else None
        if status["goal"] is None or math.dist(pose[:2], self._moved_from[:2]) > _HEADWAY:
            self._moved_at, self._moved_from = now, pose
        if not status["started"] or status["help"]:
            self._took_over_at, self._moved_at = None, now
        elif not status["policy_digest"]:
            said.teleop = status["goal"] and self._command(truth, status)
        elif self._holds(truth, status):
            said.teleop = self._command(truth, status)
        else:  # Again and again, as a release may have crossed the last command on its way.
            said.release = status["driver"] == "operator" or "silent" in status["reason"]
        return said

    def _holds(self, truth: Truth, status: dict[str, Any]) -> bool:
        now, proposed = truth.state.stamp, Command(*status["proposed"] or ())
        # What the robot is about to do lies between what it does and what it is told.
        coming = Command(*((np.array(truth.state.velocity) + proposed) / 2).tolist())
        foreseen = self._steering.least_clearance(truth, coming)
        is_stuck = now - self._moved_at > _PATIENCE
        preference, pose = self._preference, truth.state.pose
        if self._took_over_at is None:
            is_wrong = preference is not None and preference.is_broken(pose, self._half_width)
            if (self._attention.reacts(now, foreseen < _DANGER or is_wrong) or is_stuck) and status[
                "goal"
            ]:
                self._took_over_at = now
            return self._took_over_at is not None
        held = now - self._took_over_at
        is_safe = held > _SHORTEST_TAKEOVER and foreseen > _COMFORT and not is_stuck
        is_safe &= preference is None or preference.is_shown(pose)
        if is_safe or held > _LONGEST_TAKEOVER or status["goal"] is None:
            self._took_over_at, self._moved_at = None, now
            self._attention.look_anew()
        return self._took_over_at is not None

    def _command(self, truth: Truth, status: dict[str, Any]) -> Command:
        wanted = self._steering.towards(truth, status["goal"], status["goal_number"])
        return Command(*self._random.normal(wanted[:2], NOISE * self._steering.greatest).tolist())
