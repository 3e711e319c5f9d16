"""How fast the robot in a bag went, and was told to go. Speeds are (n, 2): forward and turning."""

import numpy as np

from alight.geometry import Array
from alight.ground.logs import DriveLog, poses_at

_FRESH_SECONDS, _SHORTEST_SPAN = 0.5, 0.1
_LEVER = 0.25  # Metres, at which a turn rate is taken for a speed.


def size_of(speeds: Array) -> Array:
    """(n,), in metres a second."""
    return np.asarray(np.hypot(speeds[:, 0], _LEVER * speeds[:, 1]))


def velocities_at(log: DriveLog, track: Array, times: Array) -> Array:
    """By odometry's newest message, as a pilot has them. Some bases leave those at zero, and some
    send spikes: then by the last moments of the `track` (n, 4) of time, x, y and yaw."""
    # A base may repeat its pose until its encoders are read again, or send its poses in bursts.
    is_new = np.diff(track[:, 1:], axis=0).any(axis=1)
    steps = np.diff(track[1:][is_new, 0])
    usual = float(np.median(steps)) if len(steps) else 0.0
    is_uneven = usual > 1.5 * np.quantile(np.diff(track[:, 0]), 0.1)
    span = min(max(usual * (3 if is_uneven else 1), _SHORTEST_SPAN), 2 * _FRESH_SECONDS)
    before, after = poses_at(track, times - span), poses_at(track, times)
    travels = (after - before)[:, :2] @ (1, 1j) * np.exp(-0.5j * (before + after)[:, 2])
    derived = np.column_stack([travels.real, (after - before)[:, 2]]) / span
    if not len(log.velocities):
        return derived
    newest = np.searchsorted(log.velocities[:, 0], times, "right") - 1
    told = log.velocities[newest.clip(0), 1:]
    return told if size_of(told - derived).sum() < 0.4 * size_of(derived).sum() else derived


def commands_at(log: DriveLog, times: Array, velocities: Array) -> Array:
    """A keyboard may send one message a key. Some bases then hold it and others stop, so an old
    command stands only while the robot moves its way, if more slowly."""
    newest = np.searchsorted(log.commands[:, 0], times, "right") - 1
    sent, commands = log.commands[newest, 0], log.commands[newest, 1:]
    asked, along = size_of(commands), (commands * velocities) @ (1, _LEVER**2)
    is_followed = along > asked * np.maximum(0.7 * size_of(velocities), 0.15 * asked)
    soon = np.searchsorted(times, times + _FRESH_SECONDS).clip(max=len(times) - 1)
    is_followed |= is_followed[soon] & (newest[soon] == newest)  # The base may be late.
    stands = (newest >= 0) & ((times - sent < _FRESH_SECONDS) | is_followed)
    return np.asarray(commands * stands[:, None])


def following(log: DriveLog, track: Array) -> float:
    """From -1 to 1: how well the robot's motion goes with its commands, forward or turning,
    whichever does worse. One that was hardly asked for does not count."""
    times = np.arange(track[0, 0], track[-1, 0], _FRESH_SECONDS / 2)
    asked = commands_at(log, times, velocities_at(log, track, times)) * (1, _LEVER)
    done = velocities_at(log, track, times + _FRESH_SECONDS / 2) * (asked != 0)
    efforts = np.linalg.norm(asked, axis=0)
    cosines = (asked * done).sum(axis=0) / (efforts * np.linalg.norm(done, axis=0) + 1e-9)
    return float(cosines[efforts > efforts.max() / 4].min(initial=1.0))
