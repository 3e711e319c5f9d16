"""A ground robot's frames. Inside the pilot they are always map, odom and base_link; this knows
what the robot calls them, and where TF puts any other."""

import math
import posixpath

from alight.core.frames import FrameTree
from alight.core.transforms import Transform
from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.localisation import FOOTPRINT_FRAME
from alight.readings import BASE_FRAME, MAP_FRAME, ODOM_FRAME

_LEVEL = 0.05  # The sine of half of a tilt.


class RobotFrames:
    """A name that is not given is found: two in odometry's messages, and the map's in the first
    fix. That one never changes afterwards, since goals and geofences lie in it."""

    def __init__(self, tree: FrameTree, map_: str = "", odom: str = "", base: str = "") -> None:
        self.tree, self._given = tree, (odom, base)
        self.map, self.has_found_map = map_ or MAP_FRAME, bool(map_)
        self.odom, self.base = odom, base
        """Empty until they are known."""
        self._odometrys = ""

    @property
    def bodies(self) -> list[str]:
        """The base frame, and the two that REP 120 has at the same place on the floor's plane."""
        prefix = posixpath.dirname(self.base)
        return [self.base, *(posixpath.join(prefix, x) for x in (FOOTPRINT_FRAME, BASE_FRAME))]

    def hear_odometry(self, frame: str, child: str) -> None:
        self._odometrys = frame.lstrip("/") or ODOM_FRAME
        self.odom = self._given[0] or self._odometrys
        self.base = self._given[1] or child.lstrip("/") or BASE_FRAME

    def name_of(self, fixed: str) -> str:
        """What the robot calls map or odom."""
        return self.map if fixed == MAP_FRAME else self.odom or ODOM_FRAME

    def may_be_map(self, frame: str) -> bool:
        """By its name alone. One with another robot's prefix may not."""
        if self.has_found_map:
            return frame == self.map
        prefixes = {posixpath.dirname(each) for each in (frame, self.odom)} - {""}
        return frame.endswith(MAP_FRAME) and len(prefixes) < 2

    def find_map(self, of_pose: str = "") -> None:
        """Among the frames above odom: map, or the nearest that is so named. Else the frame of a
        `pose`, if that is so named, or the one from which a localiser sends its transform."""
        if self.has_found_map:
            return
        # Some localisers send the base's pose in the map, and leave odom out of TF.
        lowest = self.odom if self.odom in self.tree.links else self.base
        above = self.tree.ancestors(lowest)[1:]
        maps = sorted((x for x in above if x.endswith(MAP_FRAME)), key=lambda x: x != MAP_FRAME)
        maps += [of_pose] * self.may_be_map(of_pose)
        is_below_base = any(each in self.bodies for each in above)
        if lowest == self.odom and above and not is_below_base and self.tree.moving([lowest]):
            maps.append(above[0])
        if maps:
            self.map, self.has_found_map = maps[0], True

    def linked(self, frame: str, stamp: float = 0.0) -> tuple[str, Transform] | None:
        """The nearest in TF of map, odom and base_link, and the transform from `frame` into it at
        that stamp. So a dock stays in the map, and a camera on the robot."""
        anchors = {self.odom: ODOM_FRAME, self._odometrys: ODOM_FRAME}
        anchors |= dict.fromkeys(self.bodies, BASE_FRAME)
        anchors |= {self.map: MAP_FRAME} if self.has_found_map else {}
        paths = {x: path for x in anchors if x and (path := self.tree.path(x, frame)) is not None}
        # Moving links weigh most, since they are uncertain and may expire.
        weights = {x: (len(self.tree.moving(path)), len(path)) for x, path in paths.items()}
        nearest = min(weights, key=weights.__getitem__, default=None)
        if nearest is None or (transform := self.tree.lookup(nearest, frame, stamp)) is None:
            return None
        return anchors[nearest], transform

    def anchor(self, frame: str, stamp: float = 0.0) -> tuple[str, Transform]:
        """As `linked`. The pilot's own names serve too, unless TF has other frames by them."""
        if (linked := self.linked(frame, stamp)) is not None:
            return linked
        awaited = MAP_FRAME, posixpath.join(posixpath.dirname(self.odom), MAP_FRAME)
        if not self.has_found_map and frame in awaited:
            return MAP_FRAME, Transform()
        is_unclaimed = not (self.odom and self.tree.knows(frame))
        if frame in (MAP_FRAME, ODOM_FRAME, BASE_FRAME, FOOTPRINT_FRAME) and is_unclaimed:
            return BASE_FRAME if frame == FOOTPRINT_FRAME else frame, Transform()
        own = f"{self.map}, {self.odom or ODOM_FRAME} or {self.base or BASE_FRAME}"
        raise AlightError(f"unknown frame '{frame}': use {own}, or one that TF now links to them")

    def map_from(self, frame: str) -> Pose | None:
        """The transform into the map, of a level frame that is the map's or is fixed in it."""
        anchor, transform = self.linked(frame) or ("", Transform())
        is_level = math.hypot(*transform.turned[:2]) < _LEVEL
        return transform.planar if anchor == MAP_FRAME and is_level else None
