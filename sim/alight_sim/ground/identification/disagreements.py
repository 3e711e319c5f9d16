"""Where commands, odometry and scans disagree with even the best fit."""

import numpy as np

from alight.geometry import Array
from alight_sim.fitting import Fit
from alight_sim.ground.identification.comparison import Comparison
from alight_sim.ground.identification.unknowns import LIMITS, LONGEST_DELAY, PLACE, TYRES

_FAR, _OFTEN, _FEWEST_PAIRS = 0.3, 0.3, 8
"""A model is wrong if it is off by the first share of the motion, in the second of the time."""
_BY_COMMANDS = {"delay", "lag", "gain", "braking", "skid", *LIMITS, *TYRES}
_BY_SCANS = {"size", "mismatch", "track_scale", "skid", "lidar_yaw", *PLACE, *TYRES}


def vetted(comparison: Comparison, found: Fit) -> tuple[Fit, tuple[str, ...]]:
    """The fit without the errors of what rests on a disagreement, and warnings."""
    values, warnings, doubted = found.values, list[str](), set[str]()
    speeds, moves = comparison.errors(values)
    is_off = (np.abs(speeds) > _FAR * comparison.typical).any(axis=1)
    is_active = comparison.is_moving | is_off
    if (share := is_off.sum() / max(is_active.sum(), 1)) > _OFTEN:
        doubted |= _BY_COMMANDS | ({"track_scale", "mismatch"} if values["gyro"] else set())
        warnings.append(
            f"odometry does not follow the commands in {share:.0%} of the drive: check that "
            "nothing else drove the robot, and the signs and units of cmd_vel and odom"
        )
    if (share := _share_astray(comparison, np.linalg.norm(moves, axis=1))) > _OFTEN:
        doubted |= _BY_SCANS
        warnings.append(
            f"the scans do not move as odometry does in {share:.0%} of the drive: check "
            "lidar.upside_down, the units of odom, and whether the wheels slip"
        )
    if comparison.stalled_share > _OFTEN:
        warnings.append(
            f"the robot stood though it was told to move in {comparison.stalled_share:.0%} of the "
            "drive: check its emergency stop, its motors and the topic of its commands"
        )
    found = found._replace(errors={x: y for x, y in found.errors.items() if x not in doubted})
    return found, (*warnings, *_beyond_the_file(found))


def _share_astray(comparison: Comparison, errors: Array) -> float:
    sizes = np.linalg.norm(comparison.moves.poses, axis=1)
    count = len(sizes) + comparison.unmatched
    astray = int((errors > _FAR * sizes + 0.02).sum()) + comparison.unmatched
    return astray / count if count >= _FEWEST_PAIRS else 0.0


def _beyond_the_file(found: Fit) -> list[str]:
    """What was fitted, and no robot file can hold."""
    values, warnings = {name: found.values[name] for name in found.errors}, []
    if abs(values.get("gain", 1) - 1) > 0.03:
        warnings.append(
            f"by its own odometry the robot goes at {values['gain']:.0%} of the speed that it is "
            "told: check the base's speed control, and the wheel size in its driver"
        )
    if values.get("delay", 0) > LONGEST_DELAY:
        warnings.append(
            f"commands take {values['delay']:.2f} s to act, and a robot file holds at most "
            f"{LONGEST_DELAY} s: check the link to the base"
        )
    for name, words in ("size", "drive.wheel_radius"), ("track_scale", "drive.track"):
        if not 0.51 < values.get(name, 1) < 2.95:
            warnings.append(f"the scans show that {words} is wrong by a factor of two or more")
    return warnings
