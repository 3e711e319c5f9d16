"""What is wrong with a ground robot's readings, in words: each names a cause and a cure."""

import math

from alight.geometry import wrap_angle
from alight.robots.ground import Robot
from alight_policies.runtime.nav.trust.bearings import in_words, runs_of
from alight_policies.runtime.nav.trust.odometry import OdometryCheck
from alight_policies.runtime.nav.trust.response import TOO_LATE, Response
from alight_policies.runtime.nav.trust.scans import ScanCheck

LATE = 0.3  # Seconds.
_SLOW = 1.15  # Times the usual interval between scans.
_DISPUTED_METRES, _UNCHECKED_METRES = 0.4, 0.5
_SPECKLED, _TOO_SPECKLED = 0.03, 0.15
_MOSTLY, _OFTEN = 0.5, 3.0
_WRONG_SCALE, _WRONG_SCALE_TO_PRACTISE = 1.3, 1.7
_AGAIN = "then call start"
_QUEUE = "look for a queue in its driver or the network, and check the clocks"
SLUGGISH = (
    "odom shows that the robot follows commands worse than its file says, so it drives with care: "
    "measure it with alight identify, or let it practise"
)


def lateness(scans: ScanCheck, response: Response, limit: float | None = None) -> str:
    """Of readings that are too late to drive by, or over `limit` seconds; empty if none is."""
    if response.excess > (limit or response.too_late):
        return (
            f"odom, and any scan that agrees with it, shows a command {response.excess:.1f} s "
            f"late: {_QUEUE}, or raise dynamics.delay if the base is that slow; {_AGAIN}"
        )
    if scans.age > (limit or TOO_LATE):
        return f"scan comes {scans.age:.1f} s late: {_QUEUE}; {_AGAIN}"
    return ""


def out_of_step(response: Response) -> str:
    return (
        f"odom shows a command {response.excess:.1f} s late, and scans do not keep time with it: "
        f"look for a queue in their drivers or the network, and check the clocks; {_AGAIN}"
    )


def is_of_motion(fault: str) -> bool:
    """Whether it says no more than that scans and odometry disagree."""
    return fault.endswith(f"; {_AGAIN}")


def speeds(odometry: OdometryCheck) -> str:
    if odometry.share_mended < _MOSTLY:
        return ""
    return "odom's speeds do not fit its poses, and are replaced: check their units and signs"


def lidar_fault(scans: ScanCheck, robot: Robot, is_practising: bool) -> str:
    """Why no policy can drive by these scans; empty if one can."""
    agreement, lidar = scans.agreement, robot.lidar
    wrong_scale = _WRONG_SCALE_TO_PRACTISE if is_practising else _WRONG_SCALE
    if agreement.is_mirrored:
        return (
            "scans turn the wrong way: set lidar.upside_down to "
            f"{str(not lidar.upside_down).lower()}, or mend the sign of odom's turns"
        )
    if (turn := agreement.far_turn) is not None:
        return (
            f"the lidar is turned by {math.degrees(turn):.0f} degrees: set lidar.yaw to "
            f"{wrap_angle(lidar.yaw + turn):.2f}, or straighten it and call start"
        )
    if dead := scans.coverage.dead_ahead:
        return f"the lidar is blind {in_words(dead[0])}: clean or uncover it"
    if scans.specks.share > _TOO_SPECKLED:
        return f"{scans.specks.share:.0%} of the lidar's returns are specks: shade or clean it"
    if not 1 / wrong_scale < agreement.scale < wrong_scale:
        return (
            f"by its scans the robot drives {agreement.scale:.2f} times as far as odom says: "
            f"correct the wheels' radius in the base's driver, or see whether they slip; {_AGAIN}"
        )
    if agreement.disputed_metres > _DISPUTED_METRES:
        return (
            "scans do not move as odom says: see whether the wheels slip, and run alight check "
            f"for their size and the lidar's mount; {_AGAIN}"
        )
    return ""


def shows_too_little(scans: ScanCheck) -> bool:
    """Whether the robot creeps for want of things to see, which `remarks` tells of."""
    return scans.coverage.has_seen_nothing or scans.agreement.unchecked_metres > _UNCHECKED_METRES


def lasting_doubt(response: Response) -> str:
    """For a robot that has crept far, and has found neither agreement nor any one fault."""
    if not response.is_known:
        return f"odom does not show when commands take effect: {_QUEUE}; {_AGAIN}"
    return (
        "scan keeps breaking off, or disagreeing with odom: look for a queue in their drivers or "
        f"the network, and run alight check for the lidar's mount and the wheels; {_AGAIN}"
    )


def pinned(scans: ScanCheck) -> str:
    """For a robot that is stuck where it began, or again and again."""
    if not (runs := runs_of(scans.body.suspects)):
        return ""
    return (
        f"the lidar sees something against the robot {in_words(runs[0])}: if that is a part of it, "
        "alight check gives the lidar.masked that hides it"
    )


def remarks(scans: ScanCheck, response: Response, robot: Robot) -> list[str]:
    """About what the robot copes with."""
    lidar, coverage = robot.lidar, scans.coverage
    said = [lateness(scans, response, LATE).removesuffix(f"; {_AGAIN}")]
    if scans.is_blank:
        said.append("the lidar's scans show nothing new: see that it turns, and is not covered")
    elif coverage.has_seen_nothing:
        said.append(
            "the lidar has seen nothing yet, so the robot creeps: see that it is not covered"
        )
    elif scans.agreement.unchecked_metres > _UNCHECKED_METRES:
        said.append("the robot creeps until its scans can be checked: give the lidar more to see")
    if 0 < scans.widest_span < lidar.field_of_view - 0.5 and coverage.dead:
        said.append(
            f"scan covers {scans.widest_span:.1f} rad, and the robot file says "
            f"{lidar.field_of_view:.1f}"
        )
    elif coverage.dead and not coverage.dead_ahead:
        said.append(f"the lidar is blind {in_words(coverage.dead[0])}: clean it, or mask that")
    if coverage.lapses > _OFTEN:
        said.append("a part of the lidar keeps going blind: see to its cable and its driver")
    if scans.slowness > _SLOW:  # A robot that stands has no other sign of a queue that grows.
        said.append(
            f"scans come more seldom than {lidar.rate:g} Hz: look for a queue, or set lidar.rate"
        )
    if scans.specks.share > _SPECKLED:
        said.append("the lidar's scans are speckled: shade or clean it")
    if scans.turn:
        said.append(
            f"the lidar is {abs(math.degrees(scans.turn)):.0f} degrees askew, so scans are turned "
            f"back: straighten it, or set lidar.yaw {lidar.yaw + scans.turn:.3f}"
        )
    return said
