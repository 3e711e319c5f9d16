"""What there is to draw, from the robot's own topics: never from a simulator's truth."""

import posixpath
import time
from collections.abc import Set
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rclpy.node import Node

from alight.core import messages
from alight.core.images import IMAGE, IMAGE_TOPIC
from alight.core.messages import BATTERY, PATH, POLYGON, READING_TYPES, Message
from alight.errors import AlightError
from alight.geometry import yaw_of
from alight.ground.localisation import Localiser
from alight.ground.scan import ScanAdapter
from alight.quadrotor import messages as flight
from alight.readings import MAP_FRAME
from alight.robots import Robot
from alight.tasks.swarm.formations import SHAPES
from alight.util.paths import user_path
from alight.worlds.room import Room
from alight.worlds.ros_map import read_map
from alight_cli.console.pictures import camera_picture, map_picture
from alight_ros.topics import NEWEST_ONLY, subscribe, subscribe_with_history

_MOST_POINTS = 360
_STALE_SECONDS = 1.5


def _listed(values: ArrayLike) -> list[Any]:
    """To the millimetre. JSON has no NaN."""
    return list(np.nan_to_num(np.asarray(values, float), posinf=0, neginf=0).round(3).tolist())


class Sights:
    """It listens only while somebody looks, and reads only the newest message of each topic."""

    def __init__(self, node: Node, types: dict[str, str]) -> None:
        self.scene: dict[str, Any] = {}
        """What never changes."""
        self._node = node
        self._types = types | {"geofence_in_use": POLYGON}
        self._subscriptions: dict[str, Any] = {}
        self._new: dict[str, Message] = {}
        self._parts: dict[str, Any] = {}
        self._heard_at: dict[str, float] = {}

    def look(self, watched: Set[str]) -> dict[str, Any]:
        """By topic. `watched` has the robot that each open page has picked."""
        cameras = {posixpath.join(name, IMAGE_TOPIC): IMAGE for name in watched}
        wanted = self._types | cameras if watched else {}
        for topic in self._subscriptions.keys() - wanted.keys():
            self._node.destroy_subscription(self._subscriptions.pop(topic))
        for topic in wanted.keys() - self._subscriptions.keys():
            hear = partial(self._hear, topic)
            self._subscriptions[topic] = subscribe(
                self._node, wanted[topic], topic, hear, NEWEST_ONLY
            )
        new, self._new, now = self._new, {}, time.monotonic()
        for topic, message in new.items():
            self._parts[topic], self._heard_at[topic] = self._read(topic, message), now
        # What no longer comes must not look as if it did.
        return {
            topic: part if now - self._heard_at[topic] < _STALE_SECONDS else None
            for topic, part in self._parts.items()
        }

    def _hear(self, topic: str, message: Message) -> None:
        self._new[topic] = message

    def _read(self, topic: str, message: Message) -> Any:
        if topic == "geofence_in_use":
            return _listed(messages.points_of(message.polygon.points))
        return camera_picture(message)


class GroundSights(Sights):
    """`odom` and `scan` are in the frame odom; the rest is in that of the pilot's status."""

    def __init__(self, node: Node, robot: Robot, map_file: str, background: Executor) -> None:
        sensors = {topic: READING_TYPES[topic] for topic in ("odom", "scan")}
        super().__init__(node, sensors | {"route": PATH, "battery_state": BATTERY})
        self.scene = {"footprint": _listed(robot.footprint.outline())}
        self._adapter, self._localiser = ScanAdapter(robot), Localiser()
        self._map = map_picture(read_map(user_path(map_file))) if map_file else None
        subscribe_with_history(
            node, "nav_msgs/msg/OccupancyGrid", "map", lambda x: background.submit(self._use_map, x)
        )

    def look(self, watched: Set[str]) -> dict[str, Any]:
        return super().look(watched) | {"map": self._map}

    def _use_map(self, message: Message) -> None:
        with suppress(AlightError):  # The pilot says why.
            self._map = map_picture(messages.grid_of(message))

    def _hear(self, topic: str, message: Message) -> None:
        super()._hear(topic, message)
        if topic == "odom" and np.isfinite((odom := messages.odometry_of(message)).pose).all():
            self._localiser.add_odometry(odom)

    def _read(self, topic: str, message: Message) -> Any:
        if topic in ("odom", "scan") and self._localiser.odometry is None:
            return None
        match topic:
            case "odom":
                return _listed(self._localiser.pose)
            case "scan":
                points = self._adapter.adapt(scan := messages.scan_of(message)).obstacles(1000.0)
                thinned = points[:: len(points) // _MOST_POINTS + 1]
                return _listed(self._localiser.odometry_at(scan.stamp).to_parent(thinned))
            case "route":
                return _listed(messages.points_of([each.pose.position for each in message.poses]))
            case "battery_state":
                return _listed([messages.charge_of(message) or 0])[0]
        return super()._read(topic, message)


class SwarmSights(Sights):
    def __init__(self, node: Node, room: Room) -> None:
        super().__init__(node, {flight.STATES_TOPIC: flight.STATES})
        self._frame = MAP_FRAME
        prisms = [[_listed(each.outline()), each.bottom, each.top] for each in room.obstacles]
        self.scene = {
            "room": {"bounds": room.bounds, "height": room.height, "prisms": prisms},
            "shapes": list(SHAPES),
        }

    def look(self, watched: Set[str]) -> dict[str, Any]:
        return super().look(watched) | {"frame": self._frame}

    def _read(self, topic: str, message: Message) -> Any:
        """The states are x, y, z and yaw, by name."""
        if topic != flight.STATES_TOPIC:
            return super()._read(topic, message)
        self._frame = message.header.frame_id or MAP_FRAME
        _, names, states = flight.broadcast_of(message)
        yaws = [yaw_of(each) for each in states.orientations.tolist()]
        return dict(zip(names, _listed(np.column_stack([states.positions, yaws])), strict=True))
