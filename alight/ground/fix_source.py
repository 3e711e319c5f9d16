"""Where a ground robot's fixes come from: the topic `pose`, or TF."""

import math
from dataclasses import replace

from alight.core.transforms import Transform
from alight.errors import AlightError
from alight.ground.frames import RobotFrames
from alight.ground.localisation import JUMP_METRES, Localiser
from alight.readings import MAP_FRAME, Odometry, PoseFix

_POSE_SECONDS = 1.0


class FixSource:
    """`pose` goes first. TF fills its silences if the two agree, as they do under slam_toolbox,
    which sends a pose only every half metre."""

    def __init__(self, frames: RobotFrames, localiser: Localiser) -> None:
        self._frames, self._localiser = frames, localiser
        self._early: PoseFix | None = None
        self._posed_at: float | None = None
        """By odometry's clock. None while TF is followed."""
        self._heard_at = -math.inf

    def from_pose(self, fix: PoseFix) -> PoseFix | None:
        """In the frame map if it can be put there, and else as it is. One in a frame that cannot
        be judged without odometry comes from `between_steps`."""
        frames, odometry = self._frames, self._localiser.odometry
        if not frames.odom and fix.frame != frames.map:
            self._early = fix
            return None
        self._early = None
        frames.find_map(fix.frame)
        if (transform := frames.map_from(fix.frame)) is not None:
            self._posed_at = odometry.stamp if odometry else fix.stamp
            return replace(fix, pose=transform.compose(fix.pose), frame=MAP_FRAME)
        if fix.frame == MAP_FRAME:
            raise AlightError(f"its frame is map, and this robot's is {frames.map}: give map_frame")
        return fix

    def between_steps(self, has_pose_sender: bool) -> PoseFix | None:
        """For the next step, if there is news."""
        if (odometry := self._localiser.odometry) is None:
            return None
        if self._early is not None:
            return self.from_pose(self._early)
        if self._posed_at is None:
            return self._from_tf(odometry)
        if abs(odometry.stamp - self._posed_at) < _POSE_SECONDS or self._is_pinned():
            return None
        if (fix := self._from_tf(odometry)) is None:
            return None
        believed = self._localiser.pose_at(fix.stamp)
        if has_pose_sender and math.dist(fix.pose[:2], believed[:2]) > JUMP_METRES / 2:
            return None
        self._posed_at = None
        return fix

    def _is_pinned(self) -> bool:
        """Whether a static transform puts odom in the map, and so no localiser."""
        frames = self._frames
        path = frames.tree.path(frames.map, frames.odom)
        return path is not None and not frames.tree.moving(path)

    def _from_tf(self, odometry: Odometry) -> PoseFix | None:
        """As with `pose`, there is a fix only if the localiser has spoken since the last one."""
        frames, tree = self._frames, self._frames.tree
        frames.find_map()
        # TF's odom may be a filter's, and part from that of the topic by the wheels' drift.
        to_base = tree.path(frames.map, frames.base)
        if not frames.has_found_map or not (path := to_base or tree.path(frames.map, frames.odom)):
            return None
        heard_at = min(tree.links[each].heard_at for each in path)
        if heard_at == self._heard_at < math.inf:
            return None
        self._heard_at = heard_at
        above, stamp, pose = frames.odom, odometry.stamp, Transform.level(odometry.pose)
        if to_base and (moving := tree.moving(to_base)):
            above, stamp = moving[0].parent, min(stamp, moving[0].stamp) or stamp
            pose = tree.lookup(above, frames.base, stamp) or pose
        # The newest: localisers post-date theirs, so that at the stamp it would be a belief of a
        # second ago, and a loop closure would be smeared into a run of leaps.
        newest = tree.lookup(frames.map, above)
        return newest and PoseFix(stamp, newest.compose(pose).planar, 0.0, 0.0)
