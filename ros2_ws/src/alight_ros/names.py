"""What a robot calls its topics, where that differs from alight's names. This needs no ROS."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from itertools import combinations, product

from alight.errors import AlightError
from alight_ros.parameters import CONSOLE_TELEOP, GAMEPAD_NEWS, GUARDED, OBJECTION, RELAYED

ARGUMENTS = {
    "scan": "scan_topic",
    "odom": "odom_topic",
    "cmd_vel": "cmd_vel_topic",
    "map": "map_topic",
    "pose": "pose_topic",
    "joy": "joy_topic",
    "battery_state": "battery_topic",
}
"""By a topic's usual name. `remap` renames any other."""
TELEOP = "cmd_vel_teleop"
FIXED = "cmd_vel_policy", CONSOLE_TELEOP, RELAYED, GUARDED, OBJECTION, GAMEPAD_NEWS
"""Under another name, these would pass by the safety filter or the gate, or miss a guard."""
_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_LONGEST_NAME = 200


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and len(text) <= _LONGEST_NAME


def check_topic(name: str) -> str:
    if name.startswith("~"):
        raise ValueError(f"'{name}' is private to a node: write the node's name in place of ~")
    if name and not is_name(name):
        raise ValueError(f"'{name}' is no topic's name: use letters, digits, _ and /")
    return name


def rules_in(remap: str) -> list[tuple[str, str]]:
    """Of "from:=to,from:=to"."""
    rules = [each.partition(":=") for each in remap.split(",") if each.strip()]
    if not all(old.strip() and new.strip() for old, _, new in rules):
        raise ValueError(f"'{remap}' is not of the form from:=to,from:=to")
    return [(check_topic(old.strip()), check_topic(new.strip())) for old, _, new in rules]


def check_rules(remap: str) -> str:
    rules_in(remap)
    return remap


def within(namespace: str, name: str) -> str:
    """The name relative to that namespace if it lies there, and else in full."""
    return posixpath.join(namespace, name).removeprefix(namespace.rstrip("/") + "/")


def remappings_of(rules: Sequence[tuple[str, str]], namespace: str) -> dict[str, str]:
    """Each name is `within` the namespace. It refuses rules that would make a robot unsafe."""
    remappings: dict[str, str] = {}
    for old, new in ((within(namespace, a), within(namespace, b)) for a, b in rules):
        if remappings.setdefault(old, new) != new:
            raise AlightError(f"{old} is renamed both {remappings[old]} and {new}. Keep one")
        for name in (old, new):
            if (last := posixpath.basename(name)) in FIXED or last.startswith("_"):
                way_out = "Give guard:=remote instead" if last == RELAYED else "Leave it out"
                raise AlightError(f"{name} is alight's own, and cannot be remapped. {way_out}")
    _refuse_merged(remappings)
    return {old: new for old, new in remappings.items() if old != new}


def _refuse_merged(remappings: Mapping[str, str]) -> None:
    """A pilot would take its own commands for an operator's, or one robot's for another's."""
    robots = {"", *map(posixpath.dirname, remappings)}
    usual = {posixpath.join(*each) for each in product(robots, (*ARGUMENTS, TELEOP))}
    for one, other in combinations(sorted(usual | remappings.keys()), 2):
        if (name := remappings.get(one, one)) == remappings.get(other, other):
            raise AlightError(f"{one} and {other} would both be {name}. Give them different names")


def arguments_for(remappings: Mapping[str, str], as_options: bool = False) -> list[str]:
    """The words that give those remappings to `alight up`, or `as_options` to `alight check`."""
    given = {ARGUMENTS[old]: new for old, new in remappings.items() if old in ARGUMENTS}
    others = ",".join(f"{old}:={new}" for old, new in remappings.items() if old not in ARGUMENTS)
    return words_for(given | {"remap": others}, as_options)


def words_for(arguments: Mapping[str, str], as_options: bool = False) -> list[str]:
    """Those without a value are left out."""
    given = {name: value for name, value in arguments.items() if value}
    if as_options:
        return [x for name in given for x in (f"--{name.replace('_', '-')}", given[name])]
    return [f"{name}:={value}" for name, value in given.items()]


def guard_command(namespace: str, remappings: Mapping[str, str]) -> str:
    """What starts the guard on the computer of a robot that has those names."""
    own = {old: remappings[old] for old in ("odom", "cmd_vel") if old in remappings}
    placed = words_for({"namespace": namespace * (namespace != "/")})
    return " ".join(["alight up guard discovery:=network", *placed, *arguments_for(own)])
