"""Results as figures with intervals."""

import math
from typing import Any, get_args

from alight.evaluation.results import Outcome
from alight.geometry import Array

_Z = 1.959964


def wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    """The 95% interval of a share."""
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    spread = _Z * math.sqrt(successes * (1 - successes / trials) + _Z**2 / 4) / (trials + _Z**2)
    return round(max(centre - spread, 0.0), 4), round(min(centre + spread, 1.0), 4)


def clustered_interval(successes: Array) -> tuple[float, float]:
    """The 95% interval of a share of (episodes, robots) bool. It is Wilson's for as many
    independent trials as would scatter this much, from one an episode to one a robot."""
    episodes, share = len(successes), float(successes.mean())
    scatter = float(successes.mean(axis=1).var()) / max(episodes - 1, 1)
    trials = share * (1 - share) / scatter if scatter > 0 else episodes
    trials = min(max(trials, episodes), successes.size)
    return wilson_interval(share * trials, trials)


def paired_interval(first: Array, second: Array) -> tuple[float, float]:
    """The 95% interval of what `second` gains over `first`, each (episodes, robots) bool on the
    same courses. As Agresti and Min advise, half a robot is added that wins and half a one that
    loses, so that few courses never claim certainty."""
    gains, count = second.mean(axis=1) - first.mean(axis=1), len(first) + 2
    mean = float(gains.sum()) / count
    variance = (float(gains @ gains) + first.shape[1] ** -2) / count - mean**2
    spread = _Z * math.sqrt(variance / count)
    return round(max(mean - spread, -1.0), 4), round(min(mean + spread, 1.0), 4)


def shares_of(outcomes: Array) -> dict[str, Any]:
    """Of all robots, from outcomes (episodes, robots). The robots of one episode share their fate,
    which the interval allows for."""
    return {
        "episodes": len(outcomes),
        **{each: float((outcomes == each).mean()) for each in get_args(Outcome)},
        "success_interval": clustered_interval(outcomes == "success"),
    }
