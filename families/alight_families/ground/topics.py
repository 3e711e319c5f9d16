"""A ground robot's topics. Its readings are a Readings, and its command is a Command."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from alight.core import images, messages
from alight.core.topics import CMD_VEL, CONTACT, GROUND_TRUTH, ODOM, Item, Topic, TopicMap
from alight.readings import Command, Readings, Truth

SCAN = Topic(
    "scan", messages.READING_TYPES["scan"], lambda x, _: messages.scan_fields(x), messages.scan_of
)
POSE = Topic(
    "pose",
    messages.READING_TYPES["pose"],
    lambda x, _: messages.fix_fields(x),
    messages.fix_of,
    is_latched=True,
)
IMU = Topic("imu", messages.IMU, lambda x, stamp: messages.imu_fields(stamp, x))
BATTERY = Topic(
    "battery_state",
    messages.BATTERY,
    lambda x, stamp: messages.battery_fields(stamp, *x),
    messages.charge_of,
    period=1.0,
)
THUMBNAIL = Topic(
    images.THUMBNAIL_TOPIC,
    images.COMPRESSED_IMAGE,
    lambda x, _: images.thumbnail_fields(x),
    images.thumbnail_of,
)
SUCCESS = Topic("success", CONTACT.type, CONTACT.encode, CONTACT.decode, is_event=True)
_FIELDS = {
    IMU: "imu",
    BATTERY: "charge",
    THUMBNAIL: "thumbnail",
    SUCCESS: "success",
    SCAN: "scan",
    CONTACT: "contact",
    POSE: "pose",
    ODOM: "odom",
}
"""Of Readings."""


class GroundTopics(TopicMap):
    readings, commands, truths = tuple(_FIELDS), (CMD_VEL,), (GROUND_TRUTH,)
    goals = (
        Topic("goal_pose", messages.POSE),
        Topic("plan", messages.PATH),
        Topic("geofence", messages.POLYGON, is_latched=True),
        Topic("map", "nav_msgs/msg/OccupancyGrid", is_latched=True),
    )

    def split_readings(self, readings: Readings) -> Iterable[Item]:
        for topic, field in _FIELDS.items():
            if (value := getattr(readings, field)) is not None:
                volts = readings.volts or math.nan
                yield Item(topic, 0, (value, volts) if topic is BATTERY else value)

    def join_readings(self, news: Mapping[tuple[Topic, int], Any], stamp: float) -> Readings:
        return Readings(**{_FIELDS[topic]: value for (topic, _), value in news.items()})

    def split_truth(self, truth: Truth, stamp: float) -> Iterable[Item]:
        return [Item(GROUND_TRUTH, 0, truth.state)]

    def command_values(self, commands: Command) -> Sequence[Sequence[float]]:
        return [commands[:2]]
