"""The node that carries a recording to a learner on another host, and new versions back. One runs
on each host, in a process of its own, so that neither control nor learning waits for the link."""

import json
import math
import os
import sys
import time

import numpy as np
from rclpy.node import Node

from alight.core.messages import STRING, Message
from alight.errors import AlightError
from alight.recording.mirror import Holding, Mirror, Piece
from alight.util.paths import user_path
from alight_ros import topics
from alight_ros.diagnostics import Health, publish_diagnostics
from alight_ros.parameters import RecordingSyncParameters
from alight_ros.running import read_parameters, run_nodes

_BYTES = "std_msgs/msg/UInt8MultiArray"
_ACKNOWLEDGE_SECONDS, _SETTLING_SECONDS, _LOST_AFTER = 0.5, 0.02, 3.0
_RESTART_AFTER = 20.0
_WINDOW = 8  # Pieces for one acknowledgement.


class _LinkLostError(Exception):
    pass


class RecordingSyncNode(Node):
    """Best effort, since it repeats what is lost by itself: reliable delivery would block on a cut
    link, and deliver a backlog of stale pieces after it."""

    def __init__(self) -> None:
        super().__init__("courier")
        settings = read_parameters(self, RecordingSyncParameters)
        self._mirror = Mirror(user_path(settings.record), settings.side == "learner")
        own, self._other = settings.side, "robot" if settings.side == "learner" else "learner"
        self._heard_at = self._acknowledged_at = -math.inf
        self._began_at = time.monotonic()
        self._took_at, self._problem = math.inf, ""
        qos = topics.BEST_EFFORT
        self._holdings = topics.Publisher(self, STRING, f"mirror/{own}/holdings", qos)
        self._pieces = topics.Publisher(self, _BYTES, f"mirror/{own}/pieces", qos)
        topics.subscribe(self, _BYTES, f"mirror/{self._other}/pieces", self._on_piece, qos)
        holdings = f"mirror/{self._other}/holdings"
        topics.subscribe(self, STRING, holdings, self._on_holdings, topics.NEWEST_ONLY)
        topics.every(self, _SETTLING_SECONDS, self._acknowledge)
        publish_diagnostics(self, self._diagnose)

    def _acknowledge(self) -> None:
        """Soon after a burst of pieces, and now and then in any case."""
        now = time.monotonic()
        if now - max(self._heard_at, self._began_at) > _RESTART_AFTER:
            raise _LinkLostError
        has_settled = now >= self._took_at + _SETTLING_SECONDS
        if has_settled or now >= self._acknowledged_at + _ACKNOWLEDGE_SECONDS:
            self._acknowledged_at, self._took_at = now, math.inf
            try:
                self._holdings.publish_json(self._mirror.holdings())
            except OSError as error:
                self._complain(str(error))

    def _on_holdings(self, message: Message) -> None:
        try:
            theirs = {name: Holding(*map(int, x)) for name, x in json.loads(message.data).items()}
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            return
        self._heard_at = time.monotonic()
        try:
            for piece in self._mirror.missing(theirs, _WINDOW):
                self._pieces.publish({"data": np.frombuffer(piece.encode(), np.uint8)})
            self._problem = ""
        except (AlightError, OSError) as error:
            self._complain(str(error))

    def _on_piece(self, message: Message) -> None:
        try:
            if (piece := Piece.decode(bytes(message.data))) and self._mirror.take(piece):
                self._took_at = time.monotonic()
        except (AlightError, OSError) as error:
            self._complain(f"cannot keep a piece: {error}")

    def _complain(self, problem: str) -> None:
        self._problem = problem
        self.get_logger().warning(problem, throttle_duration_sec=30)

    def _diagnose(self) -> Health:
        is_lost = time.monotonic() - self._heard_at > _LOST_AFTER
        problem = f"no link to the {self._other}" if is_lost else self._problem
        return not problem, problem or f"linked to the {self._other}", {}


def main() -> None:
    try:
        run_nodes(lambda stack: [RecordingSyncNode()])
    except _LinkLostError:
        # DDS keeps to the interfaces and addresses that the process found at its start, so after
        # booting without Wi-Fi, or with a new address, it would never find the other host.
        os.execv(sys.executable, sys.orig_argv)


if __name__ == "__main__":
    main()
