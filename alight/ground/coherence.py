"""Whether a map holds together. A scan can be laid well onto its neighbours in a map that is
smeared, so this goes by the finished map, and by scans from any part of the drive."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alight.core.grid import Grid
from alight.geometry import Array, wrap_angle
from alight.ground.locating import commanded_track
from alight.ground.logs import DriveLog, poses_at
from alight.ground.occupancy import SIGHT, thickened
from alight.ground.scan import sector_of
from alight.ground.scan_matching import thinned
from alight.ground.views import View
from alight.robots.ground import Lidar
from alight.util.progress import tracked

_SECTORS, _PARTNERS, _NEARBY, _LEAST_POINTS = 360, 12, 5.0, 15
_SLACK, _SLACK_A_METRE, _PATCH, _STRETCH = 0.08, 0.015, 0.2, 30
_MOST_PIERCED, _MOST_CLASHES, _LEAST_ON_WALLS = 0.12, 0.25, 0.5
_LEAST_METRES, _LEAST_RADIANS, _MOST_TURN = 0.5, 1.0, math.radians(15)


class _Outlook(NamedTuple):
    """What a view saw. Places are complex numbers."""

    eye: complex
    walls: Array
    """(n,) in the map: those of its returns that the map keeps as solid."""
    nearest: Array
    farthest: Array
    """(sectors,): of its returns in and beside each direction of the map; NaN for none."""
    is_astray: bool
    """Whether it is lost, or the other views saw through most of its returns."""


def agreement(views: Sequence[View], lidar: Lidar, grid: Grid) -> float | None:
    """The share of the views that agree with the map and with each other. A few that went astray
    can draw a whole false room, and a long drive may tear in one place: so it is no more than their
    share of the walls, or of a stretch in which most disagree. None if no view saw enough."""
    walls = thickened(grid)
    outlooks = [_outlook(view, lidar, grid, walls) for view in views]
    eyes, random = np.array([each.eye for each in outlooks]), np.random.default_rng(0)
    verdicts, drawn = [], []
    for index, own in enumerate(tracked("checking the map", outlooks)):
        near = np.flatnonzero(np.abs(eyes - own.eye) < _NEARBY)
        partners = [outlooks[x] for x in random.permutation(near[near != index])[:_PARTNERS]]
        if (verdict := False if own.is_astray else _agrees(own, partners)) is not None:
            verdicts.append(verdict)
            drawn.append(np.unique(np.round(own.walls / _PATCH)))
    if not verdicts:
        return None
    _, patches = np.unique(np.concatenate(drawn), return_inverse=True)
    votes = np.repeat(verdicts, list(map(len, drawn)))
    of_walls = (np.bincount(patches, votes) / np.bincount(patches)).mean() if len(votes) else 0.0
    stretch = min(_STRETCH, len(verdicts))
    worst = np.convolve(verdicts, np.ones(stretch), "valid").min() / stretch
    return float(min(np.mean(verdicts), of_walls, worst if worst < 0.5 else 1.0))


def _agrees(own: _Outlook, partners: Sequence[_Outlook]) -> bool | None:
    pairs = ((_compare(own, each), _compare(each, own)) for each in partners)
    shares = ([x / count for x, count in pair if count >= _LEAST_POINTS] for pair in pairs)
    clashes = [max(each) > _MOST_PIERCED for each in shares if each]
    return sum(clashes) <= _MOST_CLASHES * len(clashes) if clashes else None


def _outlook(view: View, lidar: Lidar, grid: Grid, walls: Array) -> _Outlook:
    eye = complex(*view.pose.to_parent((lidar.x, lidar.y)))
    points = view.pose.to_parent(view.points)
    rays = points @ (1, 1j) - eye
    sectors = (sector_of(np.angle(rays), _SECTORS) + np.array([[-1], [0], [1]])) % _SECTORS
    nearest, farthest = np.full((2, _SECTORS), np.nan)
    np.fmin.at(nearest, sectors.ravel(), np.tile(np.abs(rays), 3))
    np.fmax.at(farthest, sectors.ravel(), np.tile(np.abs(rays), 3))
    points = thinned(points[np.abs(rays) < SIGHT])
    is_kept = walls[tuple(grid.cells_of(points).T)]
    is_erased = len(points) >= _LEAST_POINTS and is_kept.mean() < _LEAST_ON_WALLS
    return _Outlook(
        eye, points[is_kept] @ (1, 1j), nearest, farthest, view.is_lost or bool(is_erased)
    )


def _compare(seer: _Outlook, seen: _Outlook) -> tuple[int, int]:
    """How many of one's walls the other saw through, and how many it could see at all."""
    rays = seen.walls - seer.eye
    sectors, ranges = sector_of(np.angle(rays), _SECTORS), np.abs(rays)
    slack = _SLACK + _SLACK_A_METRE * ranges
    pierced, visible = (
        ranges < seer.nearest[sectors] - slack,
        ranges < seer.farthest[sectors] + slack,
    )
    return int(np.count_nonzero(pierced)), int(np.count_nonzero(visible))


class Doubt(NamedTuple):
    text: str = ""
    """What the lidar's mount seems to be; empty if nothing speaks against the one that was used."""
    is_mirrored: bool = False


def doubt_about(lidar: Lidar, track: Array, log: DriveLog) -> Doubt:
    """Sets a `track` (n, 4) by the scans against odometry, or else against the commands."""
    if len(track) < 2 or max(len(log.odometry), len(log.commands)) < 2:
        return Doubt()
    guide = log.odometry if len(log.odometry) > 1 else commanded_track(log.commands)
    seen, said = _moves(track[:, 1:]), _moves(poses_at(guide, track[:, 0]))
    travels, turns = seen[0] * said[0].conj(), seen[1] * said[1]
    if _is_plain(turns, _LEAST_RADIANS) and turns.sum() < 0:
        return Doubt(f"its lidar seems to have upside_down: {not lidar.upside_down}".lower(), True)
    turn = -float(np.angle(travels.sum()))
    if _is_plain(travels, _LEAST_METRES) and abs(turn) > _MOST_TURN:
        return Doubt(f"its lidar seems to have yaw: {round(wrap_angle(lidar.yaw + turn), 2) + 0.0}")
    return Doubt()


def _is_plain(products: Array, least: float) -> bool:
    """Whether the products of two accounts of each move are of enough motion, and point one way."""
    sizes = np.abs(products)
    return bool(np.sqrt(sizes).sum() > least and abs(products.sum()) > 0.7 * sizes.sum())


def _moves(poses: Array) -> tuple[Array, Array]:
    """Between poses (n, 3): the travels as complex numbers in the robot's axes, and the turns."""
    turns = np.diff(poses[:, 2])
    return np.diff(poses[:, :2] @ (1, 1j)) * np.exp(-1j * (poses[1:, 2] - turns / 2)), turns
