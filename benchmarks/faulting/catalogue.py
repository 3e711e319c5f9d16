"""Each fault, the system that it strikes, and what must follow."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from alight.core import registry
from alight.core.messages import Message
from alight.quadrotor.messages import STATES_TOPIC
from alight_ros.parameters import RELAYED
from faulting import ground, swarm
from faulting.injections import (
    DAMAGES,
    Injection,
    bad_update,
    disk_full,
    frozen,
    gamepad_lost,
    killed,
    lost,
    markers_swapped,
    not_finite,
    restarted,
    second_publisher,
    second_publisher_at_goal,
    spoiled,
    stamped_anew,
    suspended,
    time_jump,
    unplugged,
)
from faulting.rig import Rig

Due = Literal["stops", "hovers", "goes on", "firmware", "waits"]
"""A drone that stops also lands. `firmware`: nothing of alight is left to act. `waits`: the robot
is gone with its simulator, and the pilot must need `start` again."""
_SPOILERS: dict[str, Callable[[Message, Message], Message | None]] = {
    "lost": lost,
    "frozen": frozen,
    "frozen, stamped anew": stamped_anew,
    "not finite": not_finite,
}


class Fault(NamedTuple):
    name: str
    injection: Injection
    due: Due


def _of_nodes(**dues: Due) -> list[Fault]:
    return [
        Fault(f"{name} {fate}", partial(injection, name), due)
        for name, due in dues.items()
        for fate, injection in (("killed", killed), ("suspended", suspended))
    ]


def _of_readings(*topics: str) -> list[Fault]:
    return [
        Fault(f"{topic} {how}", spoiled(spoiler, topic), "stops")
        for topic in topics
        for how, spoiler in _SPOILERS.items()
    ]


def _of_time(what: str, *topics: str) -> list[Fault]:
    ways = {"ahead": 1, "back": -1}
    return [Fault(f"{what} jumps {x}", time_jump(ways[x], *topics), "goes on") for x in ways]


_OF_FILES = [
    Fault("disk full", disk_full, "goes on"),
    *(Fault(f"update {each}", partial(bad_update, each), "goes on") for each in DAMAGES),
]
_RIVAL = Fault("second publisher", second_publisher, "stops")
_PORT_HOLDER = _of_nodes(plant="stops")

CATALOGUE: dict[str, tuple[type[Rig], list[Fault]]] = {
    "devices": (
        ground.Devices,
        [
            *_of_nodes(pilot="stops", learner="goes on", console="goes on"),
            *_of_readings("scan", "odom"),
            *_of_time("the sensors' time", "scan", "odom"),
            *_of_time("the lidar's time", "scan"),
            Fault("gamepad lost", gamepad_lost, "stops"),
            _RIVAL,
            Fault("second publisher at a goal", second_publisher_at_goal, "stops"),
            *_OF_FILES,
        ],
    ),
    "simulator": (
        ground.Simulated,
        [
            *_of_nodes(plant="stops"),
            Fault("plant restarted", partial(restarted, "plant"), "waits"),
            *_of_time("time", "/clock", "scan", "odom"),
        ],
    ),
    "external": (
        ground.External,
        _of_nodes(
            pilot="stops", **dict.fromkeys(("guard", "camera", "lookout", "courier"), "goes on")
        ),
    ),
    "remote": (
        ground.Remote,
        [
            *_of_nodes(pilot="stops", relay="stops", backstop="goes on"),
            Fault("radio lost", spoiled(lost, RELAYED), "stops"),
        ],
    ),
    **{base: (ground.alone(base), _PORT_HOLDER) for base in registry.names("base")},
    "swarm": (
        swarm.SimulatedSwarm,
        [
            *_of_nodes(pilot="stops", plant="waits", learner="goes on", console="goes on"),
            Fault("plant restarted", partial(restarted, "plant"), "waits"),
            *_of_readings("cf0/odom", STATES_TOPIC),
            Fault("radio lost", spoiled(lost, "cf0/odom", "cf0/cmd_vel", STATES_TOPIC), "stops"),
            *_of_time("time", "/clock", "cf0/odom", STATES_TOPIC),
            Fault("gamepad lost", gamepad_lost, "hovers"),
            _RIVAL,
            *_OF_FILES,
        ],
    ),
    "pilots": (swarm.PilotEach, _of_nodes(pilot_cf0="stops", pilot_cf1="goes on", hub="goes on")),
    "crazyflies": (
        swarm.Crazyflies,
        [
            *_of_nodes(pilot="stops"),
            *_of_readings("cf0/mocap"),
            Fault("markers swapped", markers_swapped, "stops"),
            Fault("radio lost", unplugged, "firmware"),
            *_PORT_HOLDER,
        ],
    ),
}
