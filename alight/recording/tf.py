"""The transforms in a recording, by which a viewer places its scans. They are the pilot's own: the
mounts of its robot file, its odometry, and where it believed odom to lie in the map."""

from collections.abc import Iterable, Iterator
from typing import Any

from alight.core.family import family_of
from alight.core.messages import Fields, transform_fields
from alight.core.topics import ODOM, Item
from alight.core.transforms import Transform
from alight.export.parts import Part
from alight.geometry import Pose
from alight.piloting import Step
from alight.readings import BASE_FRAME, MAP_FRAME


def moving_transforms(readings: Iterable[Item], step: Step[Any]) -> Iterator[Fields]:
    for _, robot, odometry in (each for each in readings if each.topic is ODOM):
        stamp, frame, status = odometry.stamp, odometry.frame, step.statuses[robot]
        base = step.topics.prefixes[robot] + BASE_FRAME
        yield transform_fields(stamp, frame, base, odometry.position, odometry.orientation)
        if status.frame == MAP_FRAME != frame and (origin := status.extra.get("odom_origin")):
            yield transform_fields(stamp, MAP_FRAME, frame, *Transform.level(Pose(*origin)))


def mount_fields(part: Part, base: str = BASE_FRAME) -> Fields:
    """Where it lies in the frame `base`. A wheel is shown at rest."""
    return transform_fields(0, base, part.name, *Transform.of_rpy(part.at, part.rpy))


def static_transforms(robot: Any) -> list[Fields]:
    links = family_of(robot).tools().links(robot)
    return [mount_fields(each) for each in (*links.parts[1:], *links.frames)] if links else []
