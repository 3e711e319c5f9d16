import json
import subprocess
import sys
from contextlib import ExitStack, closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pytest

NAMESPACES = {"turtlebot3": "/", "turtlebot4": "/tb4", "ros2_control": "/robot1"}


class StandIn:
    """A stock robot in a process of its own, and a probe in its namespace."""

    def __init__(self, name, probe, process):
        self.name, self.probe, self._process = name, probe, process

    def truth(self, **orders):
        """After the orders, which standins/__main__.py lists. It does not travel over DDS."""
        print(json.dumps(orders), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def until(self, condition, **patience):
        """Returns the first truth that meets the condition."""
        truths = []

        def is_met():
            self.probe.spin(0.05)
            truths[:] = [self.truth()]
            return condition(truths[0])

        self.probe.until(is_met, **patience)
        return truths[0]

    def tell(self):
        """What a failure's report needs: each change in the pilot's status, and the truth."""
        statuses = (json.loads(each.data) for each in self.probe.heard["status"])
        for said, steps in groupby(statuses, itemgetter("driver", "reason", "warning", "help")):
            print(len(list(steps)), *said, sep=" | ")
        print(self.truth())


@pytest.fixture
def stock():
    """Starts a stand-in by its name."""
    pytest.importorskip("tf2_msgs")
    from harness import Probe

    def start(name):
        command, pipes = [sys.executable, "-m", "standins", name], subprocess.PIPE
        process = subprocess.Popen(
            command, stdin=pipes, stdout=pipes, text=True, cwd=Path(__file__).parent
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        robot = StandIn(name, stack.enter_context(closing(Probe(NAMESPACES[name]))), process)
        stack.callback(robot.tell)
        return robot

    with ExitStack() as stack:
        yield start
