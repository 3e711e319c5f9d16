"""The learner's node."""

import os
import time
from contextlib import ExitStack

import torch
from rclpy.node import Node

from alight.core.messages import STRING
from alight.util.paths import user_path
from alight_policies.finetuning.learner import Learner
from alight_policies.runtime.versions import Versions
from alight_ros.diagnostics import Health, publish_diagnostics
from alight_ros.parameters import LearnerParameters
from alight_ros.running import read_parameters, run_nodes
from alight_ros.topics import Publisher, every

_WORK_SECONDS = 0.2  # Between two looks at ROS.


class LearnerNode(Node):
    """It begins once the pilot, or the sync node, has put the first version into the folder."""

    def __init__(self, stack: ExitStack) -> None:
        super().__init__("learner")
        self._settings, self._stack = read_parameters(self, LearnerParameters), stack
        self._learner: Learner | None = None
        self._status, self._logged_at = Publisher(self, STRING, "learner_status"), 0.0
        every(self, _WORK_SECONDS, self._work)
        publish_diagnostics(self, self._diagnose)

    def _begin(self) -> Learner | None:
        settings, recording = self._settings, user_path(self._settings.record)
        # Versions reach a replica before the recording does, so by then it has them all.
        if not (Versions(recording).numbers() and any(recording.glob("part_*.mcap"))):
            return None
        prior = [user_path(settings.prior)] if settings.prior else []
        learner = Learner(recording, settings.recipe, settings.seed, prior)
        self._stack.callback(learner.close)
        return learner

    def _work(self) -> None:
        self._learner = learner = self._learner or self._begin()
        if learner is None:
            return
        before = learner.latest
        learner.work(_WORK_SECONDS)
        self._status.publish_json(status := learner.status())
        if learner.latest is not before and time.monotonic() - self._logged_at > 30:
            self._logged_at = time.monotonic()
            text = "version {policy_version}, from {steps} steps and {takeovers} takeovers"
            self.get_logger().info(text.format(**status))

    def _diagnose(self) -> Health:
        if self._learner is None:
            return True, "waiting for the robot's recording", {}
        problem = self._learner.problem
        return not problem, problem or "learning", self._learner.status()


def main() -> None:
    # Control comes first. A process that is merely nice may still keep its core for milliseconds.
    try:
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    except (AttributeError, OSError):
        os.nice(5)
    torch.set_num_threads(1)  # A second one only slows it down beside a running plant.
    run_nodes(lambda stack: [LearnerNode(stack)])


if __name__ == "__main__":
    main()
