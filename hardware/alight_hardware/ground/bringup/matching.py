"""How a lidar has moved, from its scans alone. Everything is in the scan's own axes."""

from collections.abc import Sequence

from alight.errors import AlightError
from alight.geometry import Pose, wrap_angle
from alight.ground.scan_matching import LEAST_FIT, LEAST_POINTS, Surface, points_of
from alight.readings import Scan

_MOST_SCANS = 40
_FIRST_TURNS = (0.0, -0.25, 0.25)
_LEAST_GRIP = 0.02
NEEDS_WALLS = "Put it in a corner of a room, a metre or two from the walls, with nobody near"


class Matcher:
    """Against a scan that was taken at rest."""

    def __init__(self, reference: Scan, nearest: float) -> None:
        self._nearest, points = nearest, points_of(reference, nearest)
        if len(points) < LEAST_POINTS:
            raise AlightError(f"the lidar sees too little to tell how it moves. {NEEDS_WALLS}")
        self._surface = Surface(points)
        if self._surface.grip < _LEAST_GRIP:
            raise AlightError(f"all walls in sight run one way, as in a corridor. {NEEDS_WALLS}")

    def follow(self, scans: Sequence[Scan]) -> Pose:
        """Where the last was taken. Its yaw counts on beyond half a turn."""
        pose, turned, fit = Pose(), 0.0, 0.0
        for scan in [*scans[:: len(scans) // _MOST_SCANS + 1], *scans[-1:]]:
            points = points_of(scan, self._nearest)
            if len(points) >= LEAST_POINTS:
                guesses = (pose._replace(yaw=pose.yaw + turn) for turn in _FIRST_TURNS)
                fit, found = max(self._surface.match(points, guess)[:2] for guess in guesses)
                pose, turned = found, turned + wrap_angle(found.yaw - pose.yaw)
        if fit < LEAST_FIT:
            raise AlightError(f"its scans do not fit each other. {NEEDS_WALLS}")
        return pose._replace(yaw=turned)
