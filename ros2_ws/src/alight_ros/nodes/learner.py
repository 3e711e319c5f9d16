"""The learner's node."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

import torch
from rclpy.node import Node

from alight.messages import STRING
from alight_policies.finetuning.learner import Learner
from alight_policies.runtime.policy import load_policy
from alight_ros.diagnostics import publish_diagnostics
from alight_ros.parameters import LearnerParameters
from alight_ros.running import read_parameters, run_nodes
from alight_ros.topics import Publisher, every

_SPELL = 0.2  # Seconds of work between two looks at ROS.


class LearnerNode(Node):
    def __init__(self, stack: ExitStack) -> None:
        super().__init__("learner")
        parameters = read_parameters(self, LearnerParameters)
        base, recording = load_policy(parameters.policy), Path(parameters.record).expanduser()
        self._learner = Learner(base, recording, seed=parameters.seed)
        stack.callback(self._learner.close)
        self._status, self._logged_at = Publisher(self, STRING, "learner_status"), 0.0
        every(self, _SPELL, self._work)
        publish_diagnostics(self, lambda: (True, "learning", self._learner.status()))

    def _work(self) -> None:
        before = self._learner.latest
        self._learner.work(_SPELL)
        status = self._learner.status()
        self._status.publish_json(status)
        if self._learner.latest is not before and time.monotonic() - self._logged_at > 30:
            self._logged_at = time.monotonic()
            self.get_logger().info(
                "version {policy_version}, from {steps} steps and {takeovers} takeovers".format(
                    **status
                )
            )


def main() -> None:
    # Control comes first, and a second thread only slows torch down beside a running plant.
    os.nice(5)
    torch.set_num_threads(1)
    run_nodes(lambda stack: [LearnerNode(stack)])


if __name__ == "__main__":
    main()
