"""The swarm task's terms by name, and how each describes itself as a policy's input."""

from typing import Any

from alight.readings import MAP_FRAME
from alight.tasks.swarm import terms
from alight.tasks.swarm.settings import BODY_FRAME, HEADING_FRAME, SwarmSettings
from alight.tasks.task import Input
from alight.tasks.terms import Term

EFFORT_SECONDS = {"rotor": (0.05,) * 4 + (0.5,), "velocity": (0.15,) * 3}
_NEIGHBOUR = "each: nearness; and times that its direction, relative velocity and closing speed"
_OBSTACLE = (
    "each: nearness; and times that its level direction, the closing speed, and the "
    "direction's dot and cross product with `goal`"
)
_OFFSET = "the goal's position, less the drone's"
# By frame: the function, its size, its unit, how large its values usually are, and their meaning.
_PLAIN = {
    HEADING_FRAME: [
        (terms.goal, 3, "1", 0.4, "the way to the goal, over 0.6 m plus its length"),
        (terms.goal_velocity, 3, "m/s", 0.6, "of the goal"),
        (terms.velocity, 3, "m/s", 0.6, "of the drone"),
        (terms.tilt, 2, "1", 0.2, "x and y of the body's z axis"),
        (terms.floor_and_ceiling, 2, "1", 0.4, "nearness of what is below, and above"),
        (terms.goal_offset, 3, "m", 1.0, _OFFSET),
        (terms.goal_distance, 1, "m", 1.5, "in a straight line"),
    ],
    BODY_FRAME: [
        (terms.rates, 3, "rad/s", 2.5, "by the gyroscope"),
        (terms.goal_offset_body, 3, "m", 1.0, _OFFSET),
        (terms.velocity_body, 3, "m/s", 0.6, "of the drone"),
        (terms.projected_gravity, 3, "1", 0.4, "the unit vector that points down"),
    ],
    MAP_FRAME: [
        (terms.position, 3, "m", 2.0, "of the drone"),
        (terms.goal_offset_world, 3, "m", 1.0, _OFFSET),
        (terms.velocity_world, 3, "m/s", 0.6, "of the drone"),
        (terms.rates_world, 3, "rad/s", 2.5, "by the gyroscope"),
        (terms.quaternion, 4, "1", 0.5, "x, y, z and w, which is never negative"),
        (terms.quaternion_wxyz, 4, "1", 0.5, "w, which is never negative, x, y and z"),
        (terms.euler, 3, "rad", 1.0, "roll, pitch and yaw"),
        (terms.rotation_matrix, 9, "1", 0.5, "from the body to the map, row by row"),
    ],
}
_RAW_NEIGHBOURS = [
    (terms.neighbour_offsets, 3, "m", 2.0, "each: its position, less the drone's"),
    (terms.neighbour_velocities, 3, "m/s", 1.0, "each: its velocity, less the drone's"),
    (terms.neighbour_states, 6, "m, m/s", 1.5, "each: its position and velocity, less the drone's"),
]


def stock_terms(settings: SwarmSettings) -> dict[str, tuple[Term, Input]]:
    seconds, speed, heard = EFFORT_SECONDS[settings.level], settings.speed, settings.neighbours
    efforts = f"running means of each action, and of all thrusts together, over {seconds} s"
    described = [
        *(_described(*row, frame=frame) for frame, rows in _PLAIN.items() for row in rows),
        *(_described(*row, heard, frame=MAP_FRAME) for row in _RAW_NEIGHBOURS),
        _described(terms.speed_limit, 1, "m/s", speed / 3, "of the room", offset=0.6 * speed),
        _described(terms.efforts, len(seconds), "1", 0.3, efforts),
        _described(terms.last_action, len(settings.action), "1", 0.5, "as the policy gave it"),
        _described(terms.neighbours, 8, "1, m/s", 0.25, _NEIGHBOUR, heard),
        _described(terms.obstacles, 6, "1, m/s", 0.25, _OBSTACLE, settings.obstacles),
    ]
    return {raw.name: (term, raw) for term, raw in described}


def _described(
    function: Any, size: int, unit: str, scale: float, meaning: str, members: int = 0, **more: Any
) -> tuple[Term, Input]:
    rows = max(members, 1)
    values: dict[str, Any] = {"frame": HEADING_FRAME, "size": size * rows, "members": rows} | more

    raw = Input(name=function.__name__, unit=unit, scale=scale, meaning=meaning, **values)
    return Term(function, raw.size, members), raw
