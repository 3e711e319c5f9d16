"""Goals, plans, geofences and maps of any frame, in a frame that the pilot knows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from alight.core import messages
from alight.core.messages import Message
from alight.core.transforms import Transform
from alight.errors import AlightError
from alight.geometry import Array, Pose
from alight.ground.frames import RobotFrames
from alight.ground.localisation import Localiser
from alight.ground.routes.occupancy import Occupancy, occupancy_of
from alight.readings import BASE_FRAME, ODOM_FRAME

_OLDEST_STAMP = 10.0  # Seconds, as long as TF remembers.


def placed_poses(poses: Sequence[Message], transform: Transform) -> Array:
    """(n, 3) x, y and yaw on the floor, from Pose messages."""
    given = (Transform(messages.xyz_of(x.position), messages.xyzw_of(x.orientation)) for x in poses)
    return np.reshape([transform.compose(each.normalised()).planar for each in given], (-1, 3))


def placed_points(points: Sequence[Message], transform: Transform) -> Array:
    """(n, 2) on the floor, from Point or Point32 messages."""
    return transform.to_parent(np.reshape([*map(messages.xyz_of, points)], (-1, 3)))[:, :2]


def placed_map(message: Message, map_from_own: Pose) -> Occupancy:
    grids = occupancy_of(message)
    return Occupancy(*(replace(x, origin=map_from_own.compose(x.origin)) for x in grids))


def into_fixed(
    frames: RobotFrames, localiser: Localiser, frame: str, stamp: float
) -> tuple[Transform, str]:
    """The transform from `frame` into map or odom, and which of the two. What is given in a frame
    on the robot stays where it was at that stamp."""
    frames.find_map()  # Or what is given in a map that TF has just brought would stay in odom.
    anchor, transform = frames.anchor(frame.lstrip("/"), stamp)
    if anchor != BASE_FRAME:
        return transform, anchor
    if localiser.odometry is None:
        raise AlightError(f"frame '{frame}' moves with the robot, and no odom has come")
    pose = localiser.odometry_at(stamp, _OLDEST_STAMP if stamp else 0.0)
    return Transform.level(pose).compose(transform), ODOM_FRAME
