"""How far a robot may go on its own by a lidar that shows nothing, as if on open floor."""

from alight.ground.routes.costmap import Costmap
from alight.robots.ground import Lidar
from alight_policies.runtime.nav.sensors import SensorMonitor
from alight_policies.runtime.nav.trust.coverage import SURE_RANGE
from alight_policies.runtime.nav.trust.findings import shows_too_little

SEES_NOTHING = (
    "the lidar sees nothing ahead: see that it turns and is not covered, then call start. If the "
    "floor is that open, start lets the robot creep on"
)
_AT_FIRST, _AFTER_A_CALL = 0.2, 5.0  # Metres.


class Groping:
    """No scan tells a blind lidar from an empty hall. A map does, or a person who has been called
    and starts the robot again. It goes by commands, since a robot that pushes gets nowhere."""

    def __init__(self, lidar: Lidar, sensors: SensorMonitor, costmap: Costmap) -> None:
        self._sensors, self._costmap, self._sight = sensors, costmap, SURE_RANGE * lidar.range_max
        self._metres_left = _AT_FIRST

    def has_ended(self, now: float, period: float, is_stuck: bool) -> bool:
        """Once a control period in which the robot is on its own."""
        scans = self._sensors.scans
        if not (scans.coverage.is_blind_ahead and shows_too_little(scans)):
            self._metres_left = _AT_FIRST
            return False
        if not self._costmap.is_mapped_free(self._sight):
            held = self._sensors.sent.between(now - period, now)
            self._metres_left -= sum(seconds * abs(each.forward) for seconds, each in held)
        if has_ended := is_stuck or self._metres_left < 0:
            self._metres_left = _AFTER_A_CALL
        return has_ended
