"""What practice costs."""

from collections import Counter, defaultdict

import numpy as np

from alight.core.outcomes import Touches
from alight.core.status import Status
from alight.loop import Moment


class Incidents:
    """Each time that the operator has to drive, called or not, and the collisions of the
    simulator's truth, which no pilot knows."""

    def __init__(self) -> None:
        self.counts = Counter(takeovers=0, collisions=0, calls=0)
        self._before: dict[int, Status] = {}
        self._touches: dict[int, Touches] = defaultdict(Touches)

    def watch(self, moment: Moment) -> None:
        touched = np.atleast_1d(moment.truth.touched)
        for robot, status in enumerate(moment.decision.statuses):
            before, self._before[robot] = self._before.get(robot, status), status
            self.counts["takeovers"] += status.driver == "operator" != before.driver
            self.counts["calls"] += bool(status.help) and not before.help
            if touched[robot] and status.driver != "stopped":
                self.counts["collisions"] += self._touches[robot].is_new(moment.time)
