"""What can be told without moving: rates, clocks, and beams that hit the robot itself."""

import math
from collections.abc import Sequence

import numpy as np

from alight.core.checks import Finding
from alight.ground.scan import beam_directions, is_masked
from alight.ground.scan_matching import angles_of, view_of
from alight.readings import Odometry, Scan
from alight.robots.ground import Robot
from alight_hardware.ground.bringup.watching import Watched

SECONDS = 3.0
_RATE_TOLERANCE, _LONGEST_GAP, _MOST_SKEW = 0.25, 0.3, 0.25
_BINS, _OWN_SHARE, _MASK_MARGIN = 180, 0.25, 0.03
_SYNCHRONISE = "synchronise the hosts, as with chrony"
_NO_READINGS = "check that its device is connected"


def static_checks(watched: Watched, robot: Robot, may_keep_own_time: bool = False) -> list[Finding]:
    """With `may_keep_own_time`, a clock that scan and odom share is no fault, however it is set."""
    findings = [_scan_rate(watched.scans, robot), _odom_rate(watched.odoms)]
    if len(watched.scans) > 1 and len(watched.odoms) > 1:
        scans = [scan for _, scan in watched.scans]
        findings += [
            _clock(watched, may_keep_own_time),
            _view(scans, robot),
            _own_body(scans, robot),
        ]
    return findings


def rate_of(readings: Sequence[tuple[float, object]]) -> float:
    return (len(readings) - 1) / (readings[-1][0] - readings[0][0]) if len(readings) > 1 else 0.0


def _scan_rate(scans: Sequence[tuple[float, Scan]], robot: Robot) -> Finding:
    # It listens 50 times a second, so it cannot count more.
    rate, expected = rate_of(scans), min(robot.lidar.rate, 50)
    finding = Finding("scan rate", f"{rate:.1f} Hz")
    if rate < 2:
        return finding._replace(fault="too few scans", advice=_NO_READINGS)
    if abs(rate - expected) > _RATE_TOLERANCE * expected:
        return finding._replace(fault="wrong scan rate", fix={"lidar": {"rate": round(rate, 1)}})
    return finding


def _odom_rate(odoms: Sequence[tuple[float, Odometry]]) -> Finding:
    finding = Finding("odom rate", f"{rate_of(odoms):.1f} Hz")
    if len(odoms) < 2:
        return finding._replace(fault="too little odom", advice=_NO_READINGS)
    gaps = np.diff([each for each, _ in odoms])
    # One short gap may be this computer's own.
    if gaps[gaps > _LONGEST_GAP].sum() > 2 * _LONGEST_GAP:
        advice = (
            f"a gap of {gaps.max():.2f} s would stop the pilot: publish it faster, or use a cable"
        )
        return finding._replace(fault="gaps in odom", advice=advice)
    return finding


def _clock(watched: Watched, may_keep_own_time: bool) -> Finding:
    """A scan may be stamped at the start of its turn, so it is allowed a period more."""
    odom_age, scan_age = (
        float(np.median([watched.began + arrival - each.stamp for arrival, each in readings]))
        for readings in (watched.odoms, watched.scans)
    )
    finding = Finding(
        "clock", f"odom is {odom_age:.2f} s old on arrival, and scan {scan_age:.2f} s"
    )
    period = 1 / rate_of(watched.scans)
    if abs(odom_age) <= _MOST_SKEW and -_MOST_SKEW < scan_age < _MOST_SKEW + period:
        return finding
    if may_keep_own_time and -_MOST_SKEW < scan_age - odom_age < _MOST_SKEW + period:
        return finding._replace(
            advice=f"alight bears this clock skew. For other nodes, {_SYNCHRONISE}"
        )
    return finding._replace(fault="clock skew", advice=_SYNCHRONISE)


def _view(scans: Sequence[Scan], robot: Robot) -> Finding:
    scan, (first, last) = scans[-1], view_of(scans)
    span = min(last - first + abs(scan.angle_increment), math.tau)
    finding = Finding(
        "field of view", f"{math.degrees(span):.0f} degrees in {len(scan.ranges)} beams"
    )
    if span < robot.lidar.field_of_view - 0.2:
        fix = {"lidar": {"field_of_view": round(span, 3)}}
        return finding._replace(fault="narrower view", fix=fix)
    return finding


def _own_body(scans: Sequence[Scan], robot: Robot) -> Finding:
    """Directions in which many scans have a return inside the footprint, or one too close."""
    lidar, counts = robot.lidar, np.zeros(_BINS)
    for scan in scans:
        angles, ranges = angles_of(scan), np.asarray(scan.ranges, float)
        metres = np.where(np.isfinite(ranges) & (ranges > 0), ranges, 1e3)
        directions = beam_directions(lidar, angles)
        x, y = lidar.x + metres * np.cos(directions), lidar.y + metres * np.sin(directions)
        is_own = (robot.footprint.clearance(x, y) < 0) | (ranges == -np.inf)
        hit = angles[is_own & ~is_masked(lidar, angles)]
        counts[np.unique(((hit + math.pi) / math.tau * _BINS).astype(int) % _BINS)] += 1
    is_hit, name = counts > _OWN_SHARE * len(scans), "beams on the robot"
    is_hit |= np.roll(is_hit, 1) & np.roll(is_hit, -1)
    if not is_hit.any():
        return Finding(name, "none")
    if is_hit.all():
        return Finding(name, "all", "beams hit the robot", "uncover the lidar")
    firsts, ends = (np.flatnonzero(is_hit & ~np.roll(is_hit, by)) for by in (1, -1))
    ends = np.roll(ends, -1) if ends[0] < firsts[0] else ends
    edges = np.column_stack([firsts, ends + 1]) * math.tau / _BINS - math.pi
    stretches = (edges + np.array([-_MASK_MARGIN, _MASK_MARGIN])).round(2).tolist()
    fix = {"lidar": {"masked": [*map(list, lidar.masked), *stretches]}}
    return Finding(name, f"{360 * is_hit.mean():.0f} degrees", "beams hit the robot", fix=fix)
