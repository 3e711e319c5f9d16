"""Where TF has a ground robot's lidar, and whether its robot file agrees."""

import math
from typing import NamedTuple

from alight.core.transforms import Transform
from alight.geometry import wrap_angle
from alight.ground.frames import RobotFrames
from alight.robots.ground import Lidar

_METRES, _RADIANS = 0.03, math.radians(4)
_STEEPEST = math.radians(20)


class Mount(NamedTuple):
    frame: str
    """The scan's."""
    base_from_lidar: Transform

    @property
    def _upness(self) -> float:
        """The cosine of the angle between the lidar's z and the robot's."""
        x, y, _, _ = self.base_from_lidar.turned
        return min(max(1 - 2 * (x * x + y * y), -1.0), 1.0)

    def values(self) -> dict[str, float | bool]:
        """For the robot file's `lidar`."""
        numbers = *self.base_from_lidar.at, self.base_from_lidar.planar.yaw
        rounded = (round(each, 3) + 0.0 for each in numbers)
        values = dict(zip(("x", "y", "z", "yaw"), rounded, strict=True))
        return values | {"upside_down": self._upness < 0}

    def fault(self, lidar: Lidar) -> str:
        """Empty if they agree. The height does not count: base_link need not be on the floor."""
        if (tilt := math.acos(abs(self._upness))) > _STEEPEST:
            return (
                f"TF has the scan's frame {self.frame} tilted by {math.degrees(tilt):.0f} degrees, "
                "and the pilot needs a level scan: level the lidar, or correct its transform"
            )
        x, y, yaw = self.base_from_lidar.planar
        is_near = math.hypot(x - lidar.x, y - lidar.y) <= _METRES
        is_aligned = abs(wrap_angle(yaw - lidar.yaw)) <= _RADIANS
        if is_near and is_aligned and lidar.upside_down == (self._upness < 0):
            return ""
        found = {key: value for key, value in self.values().items() if key != "z"}
        stated = {key: getattr(lidar, key) for key in found}
        wrong, right = (
            ", ".join(f"{k}: {v}".lower() for k, v in x.items()) for x in (stated, found)
        )
        return (
            f"the robot file has the lidar at {{{wrong}}}, and TF has {self.frame} elsewhere: "
            f"write lidar: {{{right}}} in the robot file, or correct TF"
        )


def lidar_mount(frames: RobotFrames, scan_frame: str) -> Mount | None:
    """None while TF does not link the scan's frame to the base. A scan that is labelled with the
    base's own frame says nothing of where its lidar is."""
    frame = scan_frame.lstrip("/")
    if not frames.base or frame in frames.bodies:
        return None
    transforms = (frames.tree.lookup(body, frame) for body in frames.bodies)
    return next((Mount(frame, each) for each in transforms if each is not None), None)
