"""The robot's true outline, by Bayes's rule over boxes and circles that hold the stated one.

A return lies on the outline at a contact, and never inside it. A takeover for a return that the
stated outline would have passed is a weaker hint.
"""

import math

import numpy as np

from alight.geometry import Array
from alight.readings import Command
from alight.robots.ground import Footprint
from alight_policies.runtime.nav.teaching.history import SECTORS, ranges_by_sector

MOST_GROWTH = 0.3
"""Metres, on any side."""
_GROWTHS = np.array([0, 0.02, 0.035, 0.05, 0.065, 0.08, 0.1, 0.12, 0.14, 0.165, 0.195, 0.23, 0.27])
_RAYS = np.exp(1j * math.tau * np.arange(SECTORS) / SECTORS)[:, None].view(float)
_AS_STATED, _SAME_SHAPE = 0.75, 0.85  # Priors: of all outlines, and of the larger ones.
_ALIKE, _UNLIKE = 0.04, 0.1  # Metres by which two sides' growths differ; the odds of any more.
_BLUR, _BLUR_SECONDS = 0.01, 0.012  # Metres of error at a contact, and more for each m/s.
_UNSEEN = 0.003  # The likelihood of meeting what the lidar missed. That of a return ahead is 1.
_GRAZING = 0.04  # Metres, over which it falls off for a return that the robot was not closing on.
_NUDGE = 0.01  # Metres.
_CHANGED = 0.01  # The odds that the near misses are wrong, as after the load has been put on.
_FADING = 2e-4  # Metres a second, by which a near miss is forgotten.
_ANY_CAUSE, _TOO_CLOSE, _FORESEEN_DEPTH = 0.06, 0.04, 0.25
_SURE, _SURE_WITHOUT_CONTACT, _QUANTILE = 0.6, 0.9, 0.72


class Outline:
    """All points are in base_link."""

    def __init__(self, stated: Footprint, noise: float) -> None:
        """`noise` is the lidar's, in metres."""
        self.stated, self.contacts, self._noise = stated, 0, max(noise, 0.005)
        """`contacts` counts those that a larger outline explains."""
        self._sides, self._is_round, prior = _hypotheses(stated)
        self._belief, self._has_grown = prior / prior.sum(), False
        self._nearest, self._passed_at = np.full(SECTORS, np.inf), math.nan

    def note_near_misses(self, now: float, returns: Array) -> None:
        """Of any scan (n, 2)."""
        faded = self._nearest + _FADING * np.nan_to_num(now - self._passed_at)
        self._nearest, self._passed_at = np.minimum(faded, ranges_by_sector(returns)), now

    def explains_contact(self, returns: Array, motion: Command) -> bool:
        """Whether one of the returns (n, 2) of about that time was touched. It learns from it."""
        points = _points_at(ranges_by_sector(returns))
        if not len(points):
            return False
        least, blur = self._gaps(points).min(axis=1), _BLUR + _BLUR_SECONDS * abs(motion.forward)
        touched = np.exp(-0.5 * (np.maximum(least, (least + self._noise) * -0.5) / blur) ** 2)
        next_gaps = self._gaps(_nudged(self.stated, points, motion)).min(axis=1)
        is_met = least - next_gaps > 0.2 * _NUDGE
        touched *= np.where(is_met, 1.0, math.exp(min(_TOO_CLOSE - least[0], 0.0) / _GRAZING))
        posterior = self._posterior()
        if is_explained := bool(posterior @ touched > _UNSEEN):
            self.contacts += bool(posterior[1:] @ touched[1:] > posterior[0] * touched[0])
        self._update(touched + _UNSEEN)
        return is_explained

    def note_takeover(self, foreseen: Array) -> None:
        """`foreseen` (n, 2) is where the returns would have passed."""
        if len(points := _points_at(ranges_by_sector(foreseen))):
            least = self._gaps(points).min(axis=1)
            is_close = np.exp(-0.5 * (np.maximum(least - _TOO_CLOSE / 2, 0) / 0.015) ** 2)
            self._update(_ANY_CAUSE + is_close * np.exp(np.minimum(least, 0) / _FORESEEN_DEPTH))

    def estimate(self) -> Footprint:
        """Rather too large than too small."""
        posterior = self._posterior()
        is_sure_enough = self.contacts or self._has_grown
        self._has_grown = 1 - posterior[0] > (_SURE if is_sure_enough else _SURE_WITHOUT_CONTACT)
        if not self._has_grown:
            return self.stated
        is_round = posterior[1:] @ self._is_round[1:] > posterior[1:].sum() / 2
        weights = (posterior * (self._is_round == is_round))[1:]
        front, back, side = (_quantile(each, weights) for each in self._sides[1:].T)
        length, offset = round(front + back, 3), round((front - back) / 2, 3) + 0.0
        if is_round:
            return Footprint(radius=length / 2, offset=offset)
        return Footprint(length=length, width=round(2 * side, 3), offset=offset)

    def _update(self, likelihoods: Array) -> None:
        belief = self._belief * likelihoods
        self._belief = np.maximum(belief / belief.sum(), 1e-12)

    def _posterior(self) -> Array:
        """The first is of the stated outline."""
        depths = -self._gaps(_points_at(self._nearest)).min(axis=1, initial=np.inf)
        depths = np.maximum(depths - 1.5 * self._noise, 0.0)
        posterior = self._belief * (np.exp(-0.5 * (depths / self._noise) ** 2) + _CHANGED)
        return np.asarray(posterior / posterior.sum())

    def _gaps(self, points: Array) -> Array:
        """(outlines, n): about the metres from each outline to each point; negative inside."""
        (x, y), (front, back, side) = points.T.astype(np.float32), self._sides.T[..., None]
        gaps = np.maximum(np.maximum(x - front, -x - back), np.abs(y) - side)
        centres, radii = (front - back)[self._is_round] / 2, side[self._is_round]
        gaps[self._is_round] = np.hypot(x - centres, y) - radii
        return np.asarray(gaps)


def closing_rates(footprint: Footprint, points: Array, motion: Command) -> Array:
    """(n,): how fast the footprint nears each point (n, 2), as a share of its fastest part."""
    nudged = _nudged(footprint, points, motion)
    return np.asarray((footprint.clearance(*points.T) - footprint.clearance(*nudged.T)) / _NUDGE)


def _nudged(footprint: Footprint, points: Array, motion: Command) -> Array:
    """The points (n, 2), once the footprint's fastest part has moved on a little."""
    fastest = abs(motion.forward) + abs(motion.turn) * footprint.outer_radius
    rates = motion.turn * points[:, ::-1] * (1, -1) - (motion.forward, 0.0)
    return np.asarray(points + rates * _NUDGE / max(fastest, 1e-6))


def _hypotheses(stated: Footprint) -> tuple[Array, Array, Array]:
    """Metres (n, 3) from base_link to the front, the back and a side; which of them are circles;
    and their prior. The first is the stated outline."""
    half_length, half_width, radius = stated.rounded_box
    ends = half_length + radius + np.array([stated.offset, -stated.offset])
    growths = np.stack(np.meshgrid(*[_GROWTHS] * 3), axis=-1).reshape(-1, 3)
    boxes = growths + np.array([*ends, half_width + radius])
    front, back, side = growths.T
    usual = 0.4 * stated.inner_radius + 0.02
    box_prior = np.exp(-growths.max(axis=1) / usual) * _alike(front, back)
    box_prior *= _alike(np.minimum(front, back), side)

    front, back = (each.ravel() for each in np.meshgrid(_GROWTHS, _GROWTHS))
    around = math.hypot(half_length, half_width) + radius
    reaches = np.column_stack([front + stated.offset, back - stated.offset]) + around
    circles = np.column_stack([reaches, reaches.mean(axis=1)])
    circle_prior = np.exp(-np.maximum(front, back) / usual) * _alike(front, back)

    (circle_prior if radius else box_prior)[0] = 0.0  # That is the stated one again.
    round_share = _SAME_SHAPE if radius else 1 - _SAME_SHAPE
    shares = (1 - _AS_STATED) * np.array([1 - round_share, round_share])
    priors = (x * y / y.sum() for x, y in zip(shares, (box_prior, circle_prior), strict=True))
    sides = np.vstack([boxes[:1], boxes, circles]).astype(np.float32)
    is_round = np.repeat([radius > 0, False, True], [1, len(boxes), len(circles)])
    return sides, is_round, np.concatenate([[_AS_STATED], *priors])


def _alike(first: Array, second: Array) -> Array:
    return np.asarray(np.exp(-np.abs(first - second) / _ALIKE) + _UNLIKE)


def _points_at(ranges: Array) -> Array:
    is_seen = np.isfinite(ranges)
    return np.asarray(_RAYS[is_seen] * ranges[is_seen, None])


def _quantile(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    shares = np.cumsum(weights[order]) / weights.sum()
    return float(values[order[np.searchsorted(shares, _QUANTILE)]])
