"""The node that shrinks camera frames for the recording, and runs a success classifier on them.
It is apart from the pilot so that control waits for neither."""

import math
import time

from rclpy.node import Node

from alight.core import images
from alight.core.images import COMPRESSED_IMAGE, IMAGE, IMAGE_TOPIC, THUMBNAIL_TOPIC
from alight.core.messages import BOOL, Message, stamp_of
from alight_policies.runtime.classifier import load_classifier
from alight_ros.diagnostics import publish_problems
from alight_ros.parameters import SuccessDetectorParameters
from alight_ros.running import read_parameters, run_nodes
from alight_ros.topics import NEWEST_ONLY, Publisher, subscribe

_LEAST_INTERVAL, _SILENT_SECONDS = 0.08, 3.0


class SuccessDetectorNode(Node):
    def __init__(self) -> None:
        super().__init__("lookout")
        name = read_parameters(self, SuccessDetectorParameters).classifier
        self._classifier = load_classifier(name) if name else None
        self._thumbnails = Publisher(self, COMPRESSED_IMAGE, THUMBNAIL_TOPIC)
        self._successes = Publisher(self, BOOL, "success") if name else None
        self._stamp, self._heard_at, self._problem = -math.inf, time.monotonic(), ""
        subscribe(self, IMAGE, IMAGE_TOPIC, self._on_image, NEWEST_ONLY)
        publish_problems(self, self._problems, "looking")

    def _on_image(self, message: Message) -> None:
        now, stamp = time.monotonic(), stamp_of(message)
        self._heard_at = now
        if 0 < stamp - self._stamp < _LEAST_INTERVAL:
            return
        self._stamp, self._problem = stamp, ""
        if (pixels := images.pixels_of(message)) is None:
            self._problem = f"{IMAGE_TOPIC} must be whole frames of rgb8, bgr8 or mono8"
            return
        thumbnail = images.shrink(stamp, pixels)
        if self._classifier is not None and self._successes is not None:
            self._successes.publish({"data": self._classifier.sees_success(thumbnail)})
        self._thumbnails.publish(images.thumbnail_fields(thumbnail))

    def _problems(self) -> list[str]:
        if time.monotonic() - self._heard_at > _SILENT_SECONDS:
            return [f"nothing comes on {IMAGE_TOPIC}"]
        return [self._problem]


def main() -> None:
    run_nodes(lambda stack: [SuccessDetectorNode()])


if __name__ == "__main__":
    main()
