"""What `alight check` asks of a running ground robot, beside its readings."""

from collections.abc import Mapping

from alight.core.messages import STRING
from alight.core.topics import CMD_VEL, LONE, ODOM, Topic
from alight.ground.frames import RobotFrames
from alight.ground.mount import Mount, lidar_mount, wheels_ahead
from alight_families.ground.frame_names import FrameNames
from alight_families.ground.remote import RemotePlant
from alight_families.ground.topics import BATTERY, SCAN, GroundTopics
from alight_ros import graph
from alight_ros.lookalikes import further
from alight_ros.parameters import RELAYED
from alight_ros.probe import DISCOVERY_SECONDS, Probe
from alight_ros.tf_listener import TransformListener

_DESCRIPTION = Topic("robot_description", STRING)
_MAP = next(each for each in GroundTopics(LONE).goals if each.name == "map")
_FINDING_TF = 1.5  # Seconds that a robot in a namespace takes to be found on /tf.
_FIRST_REAL_STAMP = 1e9  # In 2001. Simulators count from zero.


class Survey:
    """Make it early, so that DDS has connected it to TF by the time that it is asked."""

    def __init__(self, probe: Probe, plant: RemotePlant, names: FrameNames) -> None:
        self._probe, self._node, self._plant = probe, probe.node, plant
        self._tf = TransformListener(probe.node)
        self._frames = RobotFrames(
            self._tf.tree, names.map_frame, names.odom_frame, names.base_frame
        )

    @property
    def scan_frame(self) -> str:
        return str(self._plant.newest[SCAN].header.frame_id.lstrip("/"))

    @property
    def base_frame(self) -> str:
        """Once `mount` has been asked for."""
        return self._frames.base

    def mount(self) -> Mount | None:
        frames, odom = self._frames, self._plant.newest[ODOM]
        frames.hear_odometry(odom.header.frame_id, odom.child_frame_id)

        def found() -> Mount | None:
            self._tf.catch_up(frames.odom)
            return lidar_mount(frames, self.scan_frame)

        mount = self._probe.wait_for(found, _FINDING_TF)
        mount = mount or self._probe.wait_for(found, DISCOVERY_SECONDS * self._tf.has_senders)
        return mount and mount._replace(axle=wheels_ahead(frames))

    def description(self) -> str | None:
        name = self._further().get(_DESCRIPTION.name, _DESCRIPTION.name)
        message = self._probe.latched(STRING, name)
        return message and message.data

    def controller(self, names: frozenset[str]) -> Mapping[str, float]:
        """Those parameters of the nodes that give odometry or take commands."""
        node, own = self._node, graph.identity(self._node)
        ends = graph.publishers_of(node, ODOM.name) + node.get_subscriptions_info_by_topic(
            CMD_VEL.name
        )
        owners = sorted(set(map(graph.owner, ends)) - {own})
        return {x: y for each in owners for x, y in self._probe.numbers_of(each, names).items()}

    def remappings(self) -> dict[str, str]:
        """Of the topics that a pilot can do without."""
        return {x: name for x, name in self._further().items() if x != _DESCRIPTION.name}

    @property
    def has_relay(self) -> bool:
        return bool(self._node.count_subscribers(RELAYED))

    @property
    def is_on_simulated_time(self) -> bool:
        is_early = self._plant.newest[ODOM].header.stamp.sec < _FIRST_REAL_STAMP
        return bool(is_early and self._node.count_publishers("/clock"))

    def _further(self) -> dict[str, str]:
        """Robots may share a map, if TF puts this one in it. All else must be in its namespace."""
        node, namespace = self._node, self._node.get_namespace()
        self._frames.find_map()
        offers = graph.offers(node, (_DESCRIPTION, _MAP, BATTERY))
        for usual, names in offers.items():
            home = (
                "" if usual == _MAP.name and self._frames.has_found_map else namespace.rstrip("/")
            )
            ending = "" if usual == BATTERY.name else f"/{usual}"
            offers[usual] = [x for x in names if x.startswith(f"{home}/") and x.endswith(ending)]
        in_use = {usual: node.resolve_topic_name(usual) for usual in offers}
        return further(offers, in_use, namespace, graph.offers(node, (SCAN, ODOM), [CMD_VEL]))
