"""Where TF has a ground robot's lidar, and whether its robot file agrees."""

import math
import posixpath
import re
from statistics import fmean
from typing import NamedTuple

from alight.core.transforms import Transform
from alight.geometry import wrap_angle
from alight.ground.frames import RobotFrames
from alight.robots.ground import Lidar

_METRES, _RADIANS = 0.03, math.radians(4)
STEEPEST = math.radians(20)
_WHEEL = re.compile("(?!.*cast[eo]r).*wheel", re.IGNORECASE)
_NO_WHEELS = ". If base_link is not midway between the wheels, publish their frames in TF instead"


class Mount(NamedTuple):
    frame: str
    """The scan's."""
    base_from_lidar: Transform
    axle: float | None = None
    """As `wheels_ahead`. A robot file counts from there, and a robot's base_link need not."""

    @property
    def _upness(self) -> float:
        """The cosine of the angle between the lidar's z and the robot's."""
        x, y, _, _ = self.base_from_lidar.turned
        return min(max(1 - 2 * (x * x + y * y), -1.0), 1.0)

    @property
    def tilt(self) -> float:
        """Radians from level, either way up."""
        return math.acos(abs(self._upness))

    def values(self) -> dict[str, float | bool]:
        """For the robot file's `lidar`."""
        numbers = *self.base_from_lidar.at, self.base_from_lidar.planar.yaw
        rounded = (round(each, 3) + 0.0 for each in numbers)
        values = dict(zip(("x", "y", "z", "yaw"), rounded, strict=True))
        return values | {"upside_down": self._upness < 0}

    def correction(self, lidar: Lidar) -> dict[str, float | bool]:
        """The `values` to write in that robot file, but for the height."""
        values = {key: value for key, value in self.values().items() if key != "z"}
        # Idle wheels may mislead, so an x that counts from the base's frame stands.
        if self.axle and abs(values["x"] - lidar.x) > _METRES:
            values["x"] = round(values["x"] - self.axle, 3) + 0.0
        return values

    def moved(self, lidar: Lidar) -> Lidar:
        """That lidar, on this mount."""
        return lidar.model_copy(update=self.correction(lidar))

    def needs_axle(self, lidar: Lidar) -> bool:
        """Whether only x differs, as it would if the wheels were not at the base's frame."""
        if self.axle is not None or not self._differs(lidar):
            return False
        return not self._differs(lidar.model_copy(update={"x": self.values()["x"]}))

    def _differs(self, lidar: Lidar) -> bool:
        found = self.correction(lidar)
        is_near = math.hypot(found["x"] - lidar.x, found["y"] - lidar.y) <= _METRES
        is_aligned = abs(wrap_angle(found["yaw"] - lidar.yaw)) <= _RADIANS
        return not (is_near and is_aligned and lidar.upside_down == found["upside_down"])

    def fault(self, lidar: Lidar) -> str:
        """Empty if they agree. The height does not count: base_link need not be on the floor."""
        if (tilt := self.tilt) > STEEPEST:
            return (
                f"TF has the scan's frame {self.frame} tilted by {math.degrees(tilt):.0f} degrees, "
                "and the pilot needs a level scan: level the lidar, or correct its transform"
            )
        if not self._differs(lidar):
            return ""
        found = self.correction(lidar)
        stated = {key: getattr(lidar, key) for key in found}
        wrong, right = (
            ", ".join(f"{k}: {v}".lower() for k, v in x.items()) for x in (stated, found)
        )
        return (
            f"the robot file has the lidar at {{{wrong}}}, and TF has {self.frame} elsewhere: "
            f"write lidar: {{{right}}} in the robot file, or correct TF"
        ) + _NO_WHEELS * self.needs_axle(lidar)


def lidar_mount(frames: RobotFrames, scan_frame: str) -> Mount | None:
    """None while TF does not link the scan's frame to the base. A scan that is labelled with the
    base's own frame says nothing of where its lidar is."""
    frame = scan_frame.lstrip("/")
    if not frames.base or frame in frames.bodies:
        return None
    tree = frames.tree
    # Where the bodies are siblings, the way through odom joins two poses of different moments.
    paths = {x: path for x in frames.bodies if (path := tree.path(x, frame)) is not None}
    body = min(paths, key=lambda each: len(tree.moving(paths[each])), default=None)
    transform = None if body is None else tree.lookup(body, frame)
    return transform and Mount(frame, transform)


def wheels_ahead(frames: RobotFrames) -> float | None:
    """Metres from the base's frame to midway between the wheels; None unless TF has both sides."""
    tree, bodies = frames.tree, frames.bodies
    places = [
        found.at
        for name in tree.links
        if _WHEEL.match(posixpath.basename(name))
        and (body := next((x for x in tree.ancestors(name) if x in bodies), None))
        and (found := tree.lookup(body, name))
    ]
    sides = [[x for x, y, _ in places if side * y > _METRES] for side in (1, -1)]
    return fmean(map(fmean, sides)) if all(sides) else None
