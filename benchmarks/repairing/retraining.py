"""The ways across a gap that train in simulation, for finetune.py to set beside fine-tuning. They
run the commands that a user would, on one thread."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from measuring import alight

from alight.robots.writing import robot_text
from alight_cli.practice import Rehearsal
from alight_policies.runtime.policy import Policy, load_policy

WAYS = "true-robot", "identify", "adaptive", "wide-ranges"
"""The last is the control of the one before: the same ranges, and no history."""
TRUE_ROBOT, IDENTIFY, ADAPTIVE, WIDE = WAYS
LOGGED_MINUTES = 2.0
_WIDE_ROBOTS = {"nav": "jackal.yaml", "swarm": "crazyflie.yaml"}
_STEPS_AFRESH = {"nav": 24_000_000, "swarm": 48_000_000}
_STEPS_CONTINUED = {"nav": 6_000_000, "swarm": 10_000_000}


class Retrained(NamedTuple):
    policy: Policy
    seconds: float
    """Of wall time at the computer."""


def _alight(*arguments: object) -> float:
    """Returns the seconds that it took."""
    return alight(*arguments, threads=1).seconds


def retrained(way: str, rehearsal: Rehearsal, shared: Path) -> Retrained:
    """A log is of the shipped policy at work, with the operator's corrections."""
    episodes, log = rehearsal.episodes, rehearsal.recording
    task, robot, out = episodes.policy.metadata.task, log / "robot.yaml", log / "retrained"
    if way in (ADAPTIVE, WIDE):
        return trained_widely(task, way, shared)
    seconds = 0.0
    if way == TRUE_ROBOT:
        robot.write_text(robot_text(episodes.simulated, (), log))
    else:
        with closing(rehearsal.record(60 * LOGGED_MINUTES, None)) as turns:
            next(turns)
        seconds = _alight("identify", log, "--robot", episodes.robot.name, "--out", robot)
    given = "--from", episodes.policy.source, "--robot", robot, "--seed", episodes.seed
    seconds += _alight("train", task, *given, "--steps", _STEPS_CONTINUED[task], "--out", out)
    return Retrained(load_policy(out / "policy.onnx"), seconds)


def trained_widely(task: str, way: str, folder: Path) -> Retrained:
    """One policy serves all gaps of its family, so it is trained once, and kept in `folder`."""
    out, robot = folder / f"{task}-{way}", Path(__file__).parents[1] / "wide" / _WIDE_ROBOTS[task]
    if not (timing := out / "seconds.txt").exists():
        options = ["--adaptive"] * (way == ADAPTIVE) + ["--resume"] * out.exists()
        length = "--steps", _STEPS_AFRESH[task]
        timing.write_text(
            str(_alight("train", task, "--robot", robot, *options, *length, "--out", out))
        )
    return Retrained(load_policy(out / "policy.onnx"), float(timing.read_text()))
