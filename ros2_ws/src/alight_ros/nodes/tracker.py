"""The node of the overhead tracker."""

from contextlib import ExitStack, closing

from rclpy.node import Node

from alight.core import messages
from alight.core.messages import READING_TYPES
from alight.readings import PoseFix
from alight_hardware.cameras.arena import load_arena
from alight_hardware.cameras.calibration import lens_for
from alight_hardware.cameras.capture import Capture
from alight_hardware.cameras.tracker import Tracker
from alight_ros.diagnostics import publish_problems
from alight_ros.parameters import TrackerParameters
from alight_ros.running import read_parameters, run_nodes
from alight_ros.topics import Publisher, every, stamp_now

_SECONDS = 0.1
_POSITION_SIGMA, _YAW_SIGMA = 0.02, 0.03


def _build(stack: ExitStack) -> list[Node]:
    node = Node("tracker")
    arena = load_arena(read_parameters(node, TrackerParameters).arena)
    capture = stack.enter_context(closing(Capture(arena.camera, arena.width, arena.height)))
    lens = lens_for(capture.width, capture.height, arena.calibration, arena.field_of_view)
    tracker, poses = Tracker(arena, lens), Publisher(node, READING_TYPES["pose"], "pose")

    def track() -> None:
        now, frame = stamp_now(node), capture.take()
        if frame is not None and (pose := tracker.locate(frame[1])) is not None:
            fix = PoseFix(now - frame[0], pose, _POSITION_SIGMA, _YAW_SIGMA)
            poses.publish(messages.fix_fields(fix))

    every(node, _SECONDS, track)
    publish_problems(node, lambda: [capture.problem or tracker.problem], "tracking")
    return [node]


def main() -> None:
    run_nodes(_build)


if __name__ == "__main__":
    main()
