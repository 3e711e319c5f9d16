"""A camera's topics, for a simulator and for a real one alike."""

import math
from collections.abc import Callable
from functools import partial

from rclpy.node import Node

from alight.core import images
from alight.core.images import CAMERA_FRAME, CAMERA_INFO, IMAGE, IMAGE_TOPIC, Filming, Lens
from alight.geometry import Array
from alight.robots.camera import Camera
from alight_ros.topics import Publisher


class CameraTopics:
    """`prefix` is that of the robot's topics and frames."""

    def __init__(self, node: Node, lens: Lens, prefix: str = "") -> None:
        self._lens, self._frame = lens, prefix + CAMERA_FRAME
        self._images = Publisher(node, IMAGE, prefix + IMAGE_TOPIC, 2)
        self._infos = Publisher(node, CAMERA_INFO, f"{prefix}camera/camera_info")

    def publish(self, stamp: float, film: Callable[[], Array]) -> None:
        """`film` is called only if somebody listens."""
        self._infos.publish(images.lens_fields(self._lens, stamp, self._frame))
        if self._images.is_heard:
            self._images.publish(images.image_fields(film(), stamp, self._frame))


class SimulatedCameras:
    """There are none if the robot has none, or if the simulator cannot film."""

    def __init__(
        self, node: Node, simulator: object, camera: Camera | None, prefixes: list[str]
    ) -> None:
        self._topics: list[CameraTopics] = []
        self._filmed = -1
        if camera is not None and isinstance(simulator, Filming):
            lens = Lens.pinhole(camera.width, camera.height, camera.field_of_view)
            self._topics = [CameraTopics(node, lens, prefix) for prefix in prefixes]
            self._film, self._rate = simulator.film, camera.rate

    def keep_up(self, now: float) -> None:
        if self._topics and (due := math.floor(now * self._rate + 1e-6)) != self._filmed:
            self._filmed = due
            for robot, topics in enumerate(self._topics):
                topics.publish(now, partial(self._film, robot))
