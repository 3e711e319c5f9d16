"""What training keeps beside the drones. A block is LANES rooms with equally many drones."""

from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.quadrotor.scalars import Real
from alight_sim.quadrotor.fast.records import CLOCK, DRONE, LANES, Airframe, lanes, record_type
from alight_sim.swarm.curriculum import MOST_PRISMS

MOST_MEMBERS, MOST_EFFORTS, _MOST_INPUTS = 8, 5, 134
SNAPSHOTS, REPLAYS = 3, 64

AGENT = record_type(
    goal=lanes(3),
    goal_velocity=lanes(3),
    efforts=lanes(MOST_EFFORTS),
    action=lanes(4),
    key_goal=lanes(3),  # Where the goal was at its last key.
    reward=lanes(),
    outcome=lanes(kind=np.int32),
    closest_drone=lanes(),  # During the step, centre to centre.
    closest_thing=lanes(),  # From the hull.
    prisms=lanes(2, 5),  # The nearest that it last saw.
)
SCRATCH = record_type(
    position=lanes(3),  # As the drone knows them.
    velocity=lanes(3),
    heading=lanes(2),
    goal=lanes(3),  # Its features.
    nearest_drones=lanes(MOST_MEMBERS, kind=np.int32),  # Keys: see twin.py.
    nearest_prisms=lanes(MOST_MEMBERS, kind=np.int32),
    candidate=lanes(kind=np.int32),
    other=lanes(6),  # A neighbour's position and velocity, or a prism.
    member=lanes(8),  # Its features.
    values=lanes(_MOST_INPUTS),
)
"""Where one drone of each lane has its inputs worked out, before they are turned into rows."""
VIEW = record_type(
    neighbours=lanes(MOST_MEMBERS, 6),
    obstacles=lanes(MOST_MEMBERS, 3),
    **{name: lanes(3) for name in ("position", "velocity", "rates", "goal", "goal_velocity")},
    **{name: lanes(4) for name in ("orientation", "action", "efforts")},
    **{name: lanes() for name in ("closest_drone", "closest_thing", "speed_limit")},
)
"""What a step would not keep otherwise, for the terms and rewards that are worked out after it:
what a drone sees, and its truth before any reset."""
DRONE_ROWS = DRONE.fields["sensed_positions"][1] // (4 * LANES)  # type: ignore[index]
AGENT_ROWS = AGENT.fields["action"][1] // (4 * LANES)  # type: ignore[index]
"""A snapshot keeps so many rows of each record: no histories, and nothing that a step derives."""
ROOM_ROWS = 2
"""Then the layout, and the steps into it."""

BLOCK = np.dtype(
    [
        ("random", np.uint64),
        ("clock", CLOCK),
        *((name, np.int64) for name in ("first", "count")),
        (("first_layout", "first_lesson"), np.int64),  # A title, and the name in checkpoints.
        (("layouts", "lessons"), np.int64),
        ("steps", np.int64),
        ("stored", np.int64),  # Collisions, in all.
        ("padding", np.uint8, 24),  # What follows begins at a cache line.
        ("replays_left", np.int32, REPLAYS),
        (("layout", "lesson"), *lanes(kind=np.int32)),
        *((name, *lanes(kind=np.int32)) for name in ("age", "played", "ends_at")),
        ("prism_count", *lanes(kind=np.int32)),
        ("crashes", *lanes(kind=np.int32)),  # In this step.
        ("is_replay", *lanes(kind=np.int32)),
        ("key", *lanes(kind=np.int32)),  # Of the goals.
        ("since_key", *lanes()),  # Seconds.
        ("ceiling", *lanes()),
        ("speed_limit", *lanes()),
        ("prisms", *lanes(MOST_PRISMS, 5)),
        (("scratch", "desk"), SCRATCH),
    ],
    align=True,
)


class Config(NamedTuple):
    air: Airframe
    is_rotor: bool
    ticks: int
    """In a step."""
    seconds: Real
    neighbours: int
    obstacles: int
    climb_speed: Real
    parts: Array
    """With the next two, as in SwarmTask."""
    middles: Array
    halves: Array
    weights: Array
    """As in RewardWeights."""
    keeps_views: bool
    effort_blends: Array
    """For a step."""
    resting_efforts: Array
    replay_share: float
    robot_params: Array
    """(n, rows) bits."""
    clocks: Array
    winds: Array


class Fleet(NamedTuple):
    """All that changes. A block owns `count` consecutive rows of each array but the first."""

    blocks: Array
    drones: Array
    agents: Array
    snapshots: Array
    """(rows, SNAPSHOTS, values, LANES) bits: the recent past."""
    replays: Array
    """(rows, REPLAYS, values) bits: rooms as they were shortly before a collision."""
    views: Array
    """No step needs those of the last, so a checkpoint has none."""
