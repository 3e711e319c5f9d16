"""What a ground robot's policy can observe. Each term is a function of a NavState, which the pilot
calls and training compiles. To add one, write its function and give it a row in `library`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from alight.geometry import Array
from alight.readings import BASE_FRAME
from alight.tasks.nav.settings import NavSettings
from alight.tasks.task import Input
from alight.tasks.terms import Term

HALF_NEAR = 0.15
"""The clearance, in metres, at which nearness is one half."""
REMEMBERED_COMMANDS = 2


class NavState(NamedTuple):
    """What the robot knows, in base_link, in metres, radians and seconds."""

    nearness: Array
    """(sectors,) from 0 for nothing in sight to 1 for touching. Sector 0 is straight ahead, and
    they count counter-clockwise."""
    ranges: Array
    """(sectors,) from the lidar to the nearest return in each; `sight` where there is none."""
    route: Array
    """(lookaheads, 2): the points that far along the route."""
    lookaheads: Array
    goal_x: float
    goal_y: float
    speed: float
    """By odometry, as is `turn_rate`."""
    turn_rate: float
    commands: Array
    """(REMEMBERED_COMMANDS, 2): forward and turn as they were sent, newest first."""
    action: Array
    """(2,): the last action, within [-1, 1]."""
    picked: Array
    """The values of all the `ranges` terms, one after another."""


def nearness(state: NavState) -> Array:
    return state.nearness


def ranges(state: NavState) -> Array:
    return state.picked


def route(state: NavState, k: int) -> tuple[float, float]:
    """Far from the route, only its direction counts: the policy has seen nothing longer."""
    x, y = state.route[k, 0], state.route[k, 1]
    length = max(math.sqrt(x * x + y * y), state.lookaheads[k])
    return x / length, y / length


def route_points(state: NavState) -> Array:
    return state.route


def goal_distance(state: NavState) -> float:
    return math.sqrt(state.goal_x**2 + state.goal_y**2)


def goal_bearing(state: NavState) -> float:
    return math.atan2(state.goal_y, state.goal_x)


def goal_cos(state: NavState) -> float:
    return (state.goal_x + 1e-9) / (goal_distance(state) + 1e-9)


def goal_sin(state: NavState) -> float:
    return state.goal_y / (goal_distance(state) + 1e-9)


def goal_x(state: NavState) -> float:
    return state.goal_x


def goal_y(state: NavState) -> float:
    return state.goal_y


def speed(state: NavState) -> float:
    return state.speed


def turn_rate(state: NavState) -> float:
    return state.turn_rate


def velocity(state: NavState) -> tuple[float, float]:
    return state.speed, state.turn_rate


def last_command(state: NavState) -> Array:
    return state.commands[0]  # type: ignore[no-any-return]


def last_action(state: NavState) -> Array:
    return state.action


def sent_speeds(state: NavState) -> Array:
    return state.commands[:, 0]


def sent_turn_rates(state: NavState) -> Array:
    return state.commands[:, 1]


_NEARNESS = (
    f"{HALF_NEAR} / ({HALF_NEAR} + metres from the footprint to the nearest return), by sector of "
    "beam direction, counter-clockwise from straight ahead"
)
_ROUTE, _SENT = "x and y of the point at each lookahead along the route", "the last commands"
_NEWEST_FIRST = f"{_SENT}, newest first"


def library(settings: NavSettings) -> dict[str, tuple[Term, Input]]:
    """By name. Each row ends with the offset and the scale that bring its values to order one."""
    points, picked = len(settings.lookaheads), sum(x.count for x in settings.observation)
    pace, turn, far = settings.speeds[1] / 2, settings.turn_rate / 2, settings.sight
    rows: list[tuple[Callable[..., Any], int, str, str, float, float]] = [
        (nearness, settings.sectors, "1", _NEARNESS, 0.15, 0.2),
        (ranges, picked, "m", "from the lidar to the nearest return", far / 2, far / 2),
        (route, 2 * points, "1", f"{_ROUTE}, over that lookahead", 0.0, 0.5),
        (route_points, 2 * points, "m", _ROUTE, 0.0, settings.lookaheads[-1] / 2),
        (goal_distance, 1, "m", "to the goal, in a straight line", far, far),
        (goal_bearing, 1, "rad", "of the goal; left is positive", 0.0, 0.7),
        (goal_cos, 1, "1", "the cosine of the goal's bearing", 0.0, 0.5),
        (goal_sin, 1, "1", "the sine of the goal's bearing", 0.0, 0.5),
        (goal_x, 1, "m", "how far the goal lies ahead", 0.0, far),
        (goal_y, 1, "m", "how far the goal lies to the left", 0.0, far),
        (speed, 1, "m/s", "forward speed by odometry", pace, pace),
        (turn_rate, 1, "rad/s", "turn rate by odometry", 0.0, turn),
        (velocity, 2, "m/s, rad/s", "forward speed and turn rate by odometry", 0.0, pace + turn),
        (last_command, 2, "m/s, rad/s", "forward and turn, as last sent", 0.0, (pace + turn) / 2),
        (last_action, 2, "1", "the last action", 0.0, 0.6),
        (sent_speeds, REMEMBERED_COMMANDS, "m/s", _NEWEST_FIRST, pace, pace),
        (sent_turn_rates, REMEMBERED_COMMANDS, "rad/s", _NEWEST_FIRST, 0.0, turn),
    ]
    return {
        function.__name__: (
            Term(function, size, points * (function is route)),
            Input(
                name=function.__name__,
                size=max(size, 1),
                unit=unit,
                frame=BASE_FRAME,
                meaning=meaning,
                offset=offset,
                scale=scale,
                half_near=far / 9 * (function is ranges),
                kind="ring" if function is nearness else "vector",
            ),
        )
        for function, size, unit, meaning, offset, scale in rows
    }
