"""When a drive to a goal has succeeded."""

SUCCESS_RADIUS = 0.3
"""Scoring: the robot truly came this near to the goal, in metres."""
ARRIVAL_RADIUS = 0.15
"""The robot aims this near, which leaves the rest for the error of its localisation."""
SHORTEST_COURSE = 2.0
"""Scored goals lie at least this far from the start, in a straight line."""


def time_limit(route_length: float, top_speed: float) -> float:
    return 10.0 + 3.0 * route_length / top_speed
