"""Which of a bag's topics play the parts of a ground robot's drive."""

import re
from collections.abc import Collection, Mapping

from alight.core.messages import POSE, READING_TYPES, TWIST, TWIST_STAMPED
from alight.core.transforms import TF_MESSAGE
from alight.errors import AlightError, suggest
from alight.logs.bags import Bag

TYPES = {name: [READING_TYPES[name]] for name in ("scan", "odom", "pose")}
TYPES |= {"cmd_vel": [TWIST, TWIST_STAMPED], "goal_pose": [POSE]}
TYPES |= {"tf": [TF_MESSAGE], "tf_static": [TF_MESSAGE]}
# Other topics have these types too. RViz's initialpose is one guess by hand.
_NAMES = {
    "pose": "(?!.*/initialpose$)",
    "goal_pose": ".*/(goal_pose|move_base_simple/goal|goal)$",
    "tf": "(?!.*static$)",
    "tf_static": ".*static$",
}


def parts_in(bag: Bag, given: Mapping[str, str], needs: Collection[str]) -> dict[str, str]:
    """The topic of each part that has one. All are of the robot whose scan it is."""
    if unknown := sorted(given.keys() - TYPES.keys()):
        raise AlightError(f"--use {unknown[0]} is no part of a drive: {suggest(unknown[0], TYPES)}")
    every, parts = bag.topics(), dict[str, str]()
    lidars = {_namespace_of(topic) for topic, kind in every.items() if kind in TYPES["scan"]}
    for name, types in TYPES.items():
        scan = parts.get("scan", "")
        others = lidars - {_namespace_of(scan), ""} if _namespace_of(scan) else set()
        topics = {
            topic: kind
            for topic, kind in every.items()
            if name in given
            or (re.match(_NAMES.get(name, ""), topic) and _namespace_of(topic) not in others)
        }
        beside = scan or next((f"/{each.lstrip('/')}" for each in given.values()), "/")
        if chosen := bag.choose(topics, name, types, given, beside, may_guess=name not in needs):
            parts[name] = chosen
    return parts


def _namespace_of(topic: str) -> str:
    """The outermost."""
    return topic.rpartition("/")[0].lstrip("/").partition("/")[0]
