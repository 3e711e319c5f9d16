"""From the moves to the faults, and to the values of the robot file that mend them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from alight.core.checks import Finding
from alight.geometry import wrap_angle
from alight.robots.ground import Robot
from alight_hardware.ground.bringup.moving import ANGLE, DISTANCE, Moves

_STILL_SHARE, _SPINNING_SHARE = 0.25, 0.4
_SIZE_TOLERANCE, _TRACK_TOLERANCE, _YAW_TOLERANCE = 0.04, 0.06, math.radians(4)
_LEAST_DELAY_TOLERANCE, _LONGEST_DELAY = 0.1, 0.5
_WHEELS, _LIDAR = "wheels", "lidar's mount"


class Witness(NamedTuple):
    """What a person saw the robot do."""

    drove_forward: bool
    turned_left: bool


def diagnose(
    moves: Moves, robot: Robot, ask: Callable[[], Witness | None], has_own_drivers: bool
) -> list[Finding]:
    """A lidar cannot tell its own mount from the wheels' wiring: swapped wheels look just like a
    mirrored scan. So the person is asked; if nobody answers, both are named."""
    findings = _motion(moves, robot, ask)
    if has_own_drivers:
        findings = [_for_own_drivers(each) for each in findings]
    return [*findings, _delay(moves.lateness, robot), _silence(moves.speed_after_silence)]


def _motion(moves: Moves, robot: Robot, ask: Callable[[], Witness | None]) -> list[Finding]:
    ahead, turn, sense = moves.ahead, moves.turn, -1 if robot.lidar.upside_down else 1
    distance = math.hypot(*ahead.seen[:2])
    if abs(ahead.seen.yaw) > _SPINNING_SHARE * 2 * DISTANCE / robot.drive.effective_track:
        side = "left" if sense * ahead.seen.yaw > 0 else "right"
        fix = {f"reverse_{side}": not getattr(robot.drivers, f"reverse_{side}")}
        measured, advice = f"it spun {side} in place of driving ahead", "mend it, and check again"
        return [Finding(_WHEELS, measured, f"reversed {side} wheel", advice, {"drivers": fix})]
    if distance < _STILL_SHARE * DISTANCE or abs(turn.seen.yaw) < _STILL_SHARE * ANGLE:
        measured = f"it drove {distance:.2f} m and turned {abs(turn.seen.yaw):.2f} rad"
        return [Finding(_WHEELS, measured, "it hardly moves", "check the motors' power and switch")]
    findings = _wiring_and_mount(moves, robot, ask)
    if not robot.gyro and (ahead.metres < 0 or turn.radians < 0):
        advice = "its encoders count against its commands: swap their leads"
        findings.append(Finding("odometry", "it runs backwards", "reversed odometry", advice))
    return findings + _sizes(moves, robot)


def _wiring_and_mount(
    moves: Moves, robot: Robot, ask: Callable[[], Witness | None]
) -> list[Finding]:
    def by(witness: Witness) -> list[Finding]:
        return [_wheels(witness, robot), _mount(moves, robot, witness)]

    if (witness := ask()) is not None:
        return by(witness)
    as_told = by(Witness(True, True))
    # A gyroscope is a witness of the turn, though not of which end is the front.
    turns = [moves.turn.radians > 0] if robot.gyro else [True, False]
    stories = [by(Witness(forward, left)) for forward in (True, False) for left in turns]
    if True in turns and not as_told[1].fault:
        return as_told
    suspects = [each for each in stories if not each[1].fault] + stories[:1]
    if len(suspects) == 1 or suspects[0] is suspects[1]:
        return suspects[0]
    names = (" and ".join(x.fault for x in story if x.fault) for story in suspects)
    advice = "only a person can tell: watch it, and answer the questions or give --saw"
    return [Finding(_WHEELS, "it did not move as its lidar should", " or ".join(names), advice)]


def _wheels(witness: Witness, robot: Robot) -> Finding:
    forward, left = witness
    drivers, fix = robot.drivers, {}
    reversals = [drivers.reverse_left == forward, drivers.reverse_right == forward]
    faults = ["reversed wheels"] * (not forward) + ["swapped wheels"] * (forward != left)
    if forward != left:
        fix["swap_wheels"], reversals = not drivers.swap_wheels, reversals[::-1]
    for side, is_reversed in zip(("reverse_left", "reverse_right"), reversals, strict=True):
        if is_reversed != getattr(drivers, side):
            fix[side] = is_reversed
    measured = f"it drove {'forward' if forward else 'backward'}, and turned "
    measured += "left" if left else "right"
    return Finding(_WHEELS, measured, " and ".join(faults), fix={"drivers": fix} if fix else None)


def _mount(moves: Moves, robot: Robot, witness: Witness) -> Finding:
    (x, y, bend), lidar = moves.ahead.seen, robot.lidar
    is_mirrored = (moves.turn.seen.yaw > 0) != witness.turned_left
    bearing = (math.atan2(y, x) - bend / 2) * (-1 if is_mirrored else 1)
    yaw = wrap_angle(math.pi * (not witness.drove_forward) - bearing)
    fix: dict[str, Any] = {}
    if is_mirrored != lidar.upside_down:
        fix["upside_down"] = is_mirrored
    if abs(wrap_angle(yaw - lidar.yaw)) > _YAW_TOLERANCE:
        quarter = round(yaw / (math.pi / 2)) * math.pi / 2
        fix["yaw"] = round(quarter if abs(yaw - quarter) < _YAW_TOLERANCE / 2 else yaw, 3)
    names = {"upside_down": "mirrored lidar", "yaw": "rotated lidar"}
    measured = f"yaw {yaw:.2f} rad{', upside down' * is_mirrored}"
    fault = " and ".join(names[key] for key in fix)
    return Finding(_LIDAR, measured, fault, fix={"lidar": fix} if fix else None)


def _sizes(moves: Moves, robot: Robot) -> list[Finding]:
    drive, dynamics, ahead = robot.drive, robot.dynamics, moves.ahead
    if abs(ahead.metres) < 0.1 * DISTANCE or abs(moves.turn.radians) < 0.1 * ANGLE:
        return [Finding("wheel size", "odometry stood still", "no odometry", "check the encoders")]
    size = math.hypot(*ahead.seen[:2]) / abs(ahead.metres)
    wheel = Finding("wheel size", f"it drove {size:.3f} m for each of odometry's")
    known = sum(dynamics.wheel_scale) / 2 * (1 - dynamics.slip)
    if abs(size / known - 1) > _SIZE_TOLERANCE:
        fix = {"drive": {"wheel_radius": round(drive.wheel_radius * size / known, 4)}}
        wheel = wheel._replace(fault="wrong wheel size", fix=fix)
    if robot.gyro:
        return [wheel]
    width = size * abs(moves.turn.radians / moves.turn.seen.yaw)
    track = Finding("track", f"it turns as if it were {width * drive.effective_track:.3f} m")
    if abs(width - 1) > max(_TRACK_TOLERANCE, robot.randomise.track):
        key = "track_factor" if drive.kind == "skid_steer" else "track"
        fix = {"drive": {key: round(getattr(drive, key) * width, 3)}}
        track = track._replace(fault="wrong track", fix=fix)
    return [wheel, track]


def _delay(lateness: float, robot: Robot) -> Finding:
    dynamics, spread = robot.dynamics, robot.randomise
    delay = max(lateness - dynamics.lag, 0.0)
    finding = Finding("command delay", f"{delay:.2f} s, beside a lag of {dynamics.lag:g} s")
    if delay - dynamics.delay <= max(spread.delay + spread.lag, _LEAST_DELAY_TOLERANCE):
        return finding
    fix = {"dynamics": {"delay": round(min(delay, _LONGEST_DELAY), 2)}}
    return finding._replace(fault="long command delay", advice="train a policy for it", fix=fix)


def _silence(share: float) -> Finding:
    if share < 0.3:
        return Finding("on silence", "it stops")
    advice = "run `alight up guard` on the robot's computer"
    fix = {"drivers": {"times_out": False}}
    return Finding("on silence", "it drives on", "it does not stop on silence", advice, fix)


def _for_own_drivers(finding: Finding) -> Finding:
    """They do not read the robot file."""
    fix = finding.fix or {}
    if "drivers" in fix or "drive" in fix:
        return finding._replace(advice="set that in the robot's own driver too, or rewire it")
    return finding
