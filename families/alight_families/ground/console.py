"""A ground robot in the console."""

from pathlib import Path
from typing import Any

import numpy as np

from alight.core import messages
from alight.core.console_view import ConsoleView, json_numbers, picture_url
from alight.core.grid import Grid
from alight.core.messages import BATTERY, PATH, READING_TYPES, Fields, Message, charge_of
from alight.core.topics import Topic
from alight.geometry import Array
from alight.ground.localisation import Localiser
from alight.ground.routes.occupancy import occupancy_of
from alight.ground.scan import ScanAdapter
from alight.readings import MAP_FRAME, ODOM_FRAME
from alight.robots.ground import Robot
from alight.util.paths import user_path
from alight.worlds.ros_map import read_map

_GRID = "nav_msgs/msg/OccupancyGrid"
_MOST_POINTS, _WIDEST_MAP = 360, 2048
_SOLID = (150, 136, 124, 110)  # Blue, green, red and opacity.


class GroundConsoleView(ConsoleView):
    """`odom` and `scan` are in the frame odom; the rest is in that of the pilot's status."""

    script, columns = Path(__file__).with_name("scene.js"), ("m/s", "rad/s")

    def prepare(self, settings: Any, robot: Robot) -> None:
        self._adapter, self._localiser = ScanAdapter(robot), Localiser()
        self._given_odom = settings.odom_frame
        self._names = {MAP_FRAME: settings.map_frame, ODOM_FRAME: settings.odom_frame}
        picture = _picture(read_map(user_path(settings.map))) if settings.map else None
        self.scene = {"footprint": json_numbers(robot.footprint.outline()), "map": picture}
        self.topics = (
            Topic("odom", READING_TYPES["odom"], decode=self._pose, is_event=True),
            Topic("scan", READING_TYPES["scan"], decode=self._obstacles),
            Topic("route", PATH, decode=self._route),
            Topic("battery_state", BATTERY, decode=lambda x: json_numbers(charge_of(x) or 0)),
            Topic(
                "map", _GRID, decode=lambda x: _picture(occupancy_of(x).occupied), is_latched=True
            ),
        )

    def click_fields(self, topic: Topic, points: Array, frame: str, stamp: float) -> Fields:
        """Others may listen too, so the frame gets the robot's own name for it."""
        return super().click_fields(topic, points, self._names.get(frame) or frame, stamp)

    def _route(self, message: Message) -> Any:
        """Its frame is the map's once the pilot has a pose, and odometry's until then."""
        odom, frame = self._names[ODOM_FRAME], message.header.frame_id
        if odom and frame not in (odom, ODOM_FRAME):
            self._names[MAP_FRAME] = frame
        return json_numbers(messages.points_of([each.pose.position for each in message.poses]))

    def _pose(self, message: Message) -> Any:
        self._names[ODOM_FRAME] = self._given_odom or message.header.frame_id.lstrip("/")
        if np.isfinite((odom := messages.odometry_of(message)).pose).all():
            self._localiser.add_odometry(odom)
        return None if self._localiser.odometry is None else json_numbers(self._localiser.pose)

    def _obstacles(self, message: Message) -> Any:
        if self._localiser.odometry is None:
            return None
        points = self._adapter.adapt(scan := messages.scan_of(message)).obstacles(1000.0)
        thinned = points[:: len(points) // _MOST_POINTS + 1]
        return json_numbers(self._localiser.odometry_at(scan.stamp).to_parent(thinned))


def _picture(grid: Grid) -> dict[str, Any]:
    """Its first row is the grid's lowest."""
    grid = grid.rescaled(grid.resolution * -(-max(grid.solid.shape) // _WIDEST_MAP))
    url = picture_url(grid.solid[..., None] * np.array(_SOLID, np.uint8), "png")
    return {"url": url, "resolution": grid.resolution, "origin": list(grid.origin)}
