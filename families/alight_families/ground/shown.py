"""A ground robot's route and geofence, for the console and RViz, under its own frames' names."""

import numpy as np
from rclpy.node import Node

from alight.core.messages import PATH, POLYGON
from alight.geometry import Array
from alight.ground.frames import RobotFrames
from alight_policies.runtime.nav.behaviour import NavBehaviour
from alight_ros.ports.showing import show

_SHOWN_POINTS, _NO_POINTS = 32, np.empty((0, 2))


def show_route_and_fence(node: Node, behaviour: NavBehaviour, frames: RobotFrames) -> None:
    navigator, localiser = behaviour.navigator, behaviour.sensors.localiser

    def framed(points: Array | None) -> tuple[Array, str]:
        return _NO_POINTS if points is None else points, frames.name_of(localiser.frame)

    def route() -> Array | None:
        if navigator.route is None or localiser.odometry is None:
            return None
        ahead = navigator.ahead(np.linspace(0, navigator.route.remaining, _SHOWN_POINTS))
        return None if ahead is None else localiser.pose.to_parent(ahead)

    show(node, PATH, "route", lambda: framed(route()))
    show(node, POLYGON, "geofence_in_use", lambda: framed(navigator.costmap.fence()))
