"""What a ground robot is rewarded for in training. Each reward is a function of a TRANSITION,
and a step earns the sum of each times its weight."""

from typing import Any

import numpy as np

_ROOM, _ROOM_PER_SPEED, _MOST_ROOM = 0.1, 0.11, 0.3
TRANSITION = np.dtype(
    [
        (name, "f8")
        for name in (
            "progress",  # Along the true route, as a share of a period at top speed.
            "approach",  # The same, in a straight line to the goal.
            "goal_distance",  # Metres in a straight line.
            "clearance",  # Metres from the footprint to anything, exact up to 0.3.
            "speed",  # m/s.
            "turn_rate",  # rad/s.
            "action_change",  # The sum of the squared changes of the action.
            "arrived",  # 1 or 0, as are the next two.
            "collided",
            "timed_out",
        )
    ]
)
"""The simulator's truth about a control period that has just been driven."""
Transition = Any


def progress(step: Transition) -> Any:
    return step.progress


def arrival(step: Transition) -> Any:
    return step.arrived


def collision(step: Transition) -> Any:
    return step.collided


def crowding(step: Transition) -> Any:
    """1 at no clearance. It fades to 0 at a distance that grows with the speed."""
    room = min(_ROOM + _ROOM_PER_SPEED * abs(step.speed), _MOST_ROOM)
    return max(1 - step.clearance / room, 0.0)


def action_rate(step: Transition) -> Any:
    return step.action_change


def approach(step: Transition) -> Any:
    return step.approach


def time(step: Transition) -> Any:
    return 1.0


def turning(step: Transition) -> Any:
    return step.turn_rate**2


def reversing(step: Transition) -> Any:
    return max(-step.speed, 0.0)


# Arriving is worth as much as driving on for ever, so that the policy never puts it off.
_WEIGHTED = {progress: 0.1, arrival: 5.0, collision: -8.0, crowding: -0.2, action_rate: -0.02}
_WEIGHTED |= dict.fromkeys((approach, time, turning, reversing), 0.0)
REWARDS = {each.__name__: each for each in _WEIGHTED}
WEIGHTS = {each.__name__: weight for each, weight in _WEIGHTED.items()}
