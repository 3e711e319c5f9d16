"""The node of a USB camera or a video file."""

from contextlib import ExitStack, closing

from rclpy.node import Node

from alight.robots.camera import Camera
from alight_hardware.cameras.calibration import lens_for
from alight_hardware.cameras.capture import Capture
from alight_ros.cameras import CameraTopics
from alight_ros.diagnostics import publish_problems
from alight_ros.parameters import CameraParameters, robot_named
from alight_ros.running import read_parameters, run_nodes
from alight_ros.topics import every, stamp_now


def _build(stack: ExitStack) -> list[Node]:
    node = Node("camera")
    parameters = read_parameters(node, CameraParameters)
    camera = (robot_named(parameters.robot).camera if parameters.robot else None) or Camera()
    capture = stack.enter_context(closing(Capture(parameters.source, camera.width, camera.height)))
    lens = lens_for(capture.width, capture.height, parameters.calibration, camera.field_of_view)
    topics = CameraTopics(node, lens)

    def publish() -> None:
        if (frame := capture.take()) is not None:
            age, pixels = frame
            topics.publish(max(stamp_now(node) - age, 0), lambda: pixels)

    every(node, 1 / camera.rate, publish)
    publish_problems(node, lambda: [capture.problem], "filming")
    return [node]


def main() -> None:
    run_nodes(_build)


if __name__ == "__main__":
    main()
