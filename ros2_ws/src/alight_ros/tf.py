"""Publishing TF, wherever tf2_msgs is installed; elsewhere these do nothing."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from alight.core.messages import Fields, transform_fields
from alight.core.transforms import TF_MESSAGE, Transform
from alight.export.parts import Part
from alight.readings import BASE_FRAME, Odometry, PoseFix
from alight.recording.tf import mount_fields
from alight_ros.topics import Publisher

HAS_TF = find_spec("tf2_msgs") is not None
STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def renamed(fields: Fields, names: Mapping[str, str]) -> Fields:
    """A message's fields, with the frames that are among `names` under their new ones."""
    for holder, key in ((fields.get("header", {}), "frame_id"), (fields, "child_frame_id")):
        if holder.get(key) in names:
            holder[key] = names[holder[key]]
    return fields


class TransformPublisher:
    """The topics are relative, as in Nav2, so that each namespace has a tree of its own. `names`
    has what the robot calls any of map, odom and base_link."""

    def __init__(self, node: Node, names: Mapping[str, str]) -> None:
        self._moving = Publisher(node, TF_MESSAGE, "tf") if HAS_TF else None
        self._names, self._map_from_odom = names, dict[str, Transform]()
        if BASE_FRAME in names:  # The robot's description has base_link for its root.
            _publish_static(
                node, [transform_fields(0, names[BASE_FRAME], BASE_FRAME, *Transform())]
            )

    def publish(self, odometries: Mapping[str, Odometry], fix: PoseFix | None) -> None:
        """By the prefix of each robot's frames. A group shares a map, and so a tree. As with a
        localiser, a lone robot's odom lies in the map where its last `fix` has put it."""
        if self._moving is None or not odometries:
            return
        transforms = []
        for prefix, x in odometries.items():
            if fix is not None:
                self._map_from_odom = {
                    fix.frame: Transform.level(fix.pose.compose(x.pose.inverse()))
                }
            links = [(x.frame, prefix + BASE_FRAME, x.position, x.orientation)]
            links += [(frame, x.frame, *each) for frame, each in self._map_from_odom.items()]
            transforms += [renamed(transform_fields(x.stamp, *each), self._names) for each in links]
        self._moving.publish({"transforms": transforms})


def publish_mounts(node: Node, parts: Sequence[Part], base: str = BASE_FRAME) -> None:
    if parts:
        _publish_static(node, [mount_fields(each, base) for each in parts])


def _publish_static(node: Node, transforms: list[Fields]) -> None:
    if HAS_TF:
        Publisher(node, TF_MESSAGE, "tf_static", STATIC).publish({"transforms": transforms})
