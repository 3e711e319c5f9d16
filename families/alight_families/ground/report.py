"""A ground robot in `alight report`: where it believed it was, and what its lidar saw there."""

from collections.abc import Mapping

from alight.core import messages
from alight.core.report_view import Locator, LoggedRun, ReportView
from alight.core.status import Status
from alight.geometry import Array, Pose, Vector3
from alight.ground.localisation import Localiser
from alight.ground.scan import ScanAdapter
from alight.logs.bags import Bag
from alight.readings import MAP_FRAME, ODOM_FRAME, is_plausible
from alight.recording.reader import RecordedStep
from alight.robots.ground import Robot

_SIGHT = 6.0  # Metres. Beyond it, a small error of heading smears the walls.


class GroundLocator(Locator):
    def __init__(self, robot: Robot) -> None:
        self._localiser, self._origin, self._adapter = Localiser(), Pose(), ScanAdapter(robot)

    def follow(self, step: RecordedStep, statuses: Mapping[str, Status]) -> None:
        localiser, (status,) = self._localiser, statuses.values()
        origin = status.extra.get("odom_origin")
        odometry = (message := step.message("odom")) and messages.odometry_of(message)
        if odometry and is_plausible(*odometry.pose):
            localiser.add_odometry(odometry)
        # Without the pilot's own word, its correction is worked out again from the same fixes.
        if not origin and localiser.odometry and (message := step.message("pose")):
            fix = messages.fix_of(message)
            if fix.frame == MAP_FRAME and is_plausible(*fix.pose):
                localiser.add_fix(fix)
        self._origin = Pose(*origin) if origin else localiser.from_fixed(ODOM_FRAME) or Pose()
        self.frame = status.frame if localiser.odometry else ""
        self.has_jumped = bool(status.extra.get("pose_jumped"))

    def position(self, name: str) -> Vector3 | None:
        odometry = self._localiser.odometry
        return (*self._origin.compose(odometry.pose)[:2], 0.0) if odometry else None

    def obstacles(self, step: RecordedStep) -> Array | None:
        if (message := step.message("scan")) is None:
            return None
        scan = messages.scan_of(message)
        pose = self._origin.compose(self._localiser.odometry_at(scan.stamp))
        return pose.to_parent(self._adapter.adapt(scan).obstacles(_SIGHT))


class GroundReportView(ReportView):
    locator, obstacles_legend = GroundLocator, "seen by the lidar"
    figures = {"score": ("BARN score", "{:.3f}")}  # noqa: RUF012

    def logged_run(self, bag: Bag, given: Mapping[str, str], robot: str | None) -> LoggedRun | None:
        from alight_families.ground.bag_report import logged_run

        return logged_run(bag, given, robot)
