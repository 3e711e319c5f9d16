"""Which Crazyflies there are, and whether the radios can carry them. This needs no cflib."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import ConfigDict

from alight.errors import AlightError
from alight.files import read_yaml
from alight.flight.plant import MOST_DRONES
from alight.geometry import Vector3
from alight.paths import user_path
from alight.robots import Quadrotor
from alight.robots.values import Number
from alight.settings import Settings, validate

HEALTH_RATE = 5.0
_PACKETS_A_RADIO = 400.0
_URI = re.compile(
    r"radio://\w+/\d{1,3}(/(250K|1M|2M)(/[0-9A-Fa-f]{1,10})?)?(\?\S+)?|usb://\d+|(udp|tcp)://\S+:\d+"
)


class Member(NamedTuple):
    uri: str
    pad: Vector3 | None = None
    """Where it starts, for a deck that only measures how far it has moved."""


class _Entry(Settings):
    model_config = ConfigDict(extra="ignore")
    enabled: bool = True
    uri: str = ""
    initial_position: tuple[Number, Number, Number] | None = None


def fleet_of(uris: str) -> list[Member]:
    """From URIs with commas between, or from the path of a Crazyswarm2 crazyflies.yaml."""
    if "://" in uris or not uris.strip():
        source, fleet = "uris", [Member(each) for each in re.findall(r"[^\s,\[\]'\"]+", uris)]
    else:
        source, fleet = uris, _read(user_path(uris))
    if not 1 <= len(fleet) <= MOST_DRONES:
        raise AlightError(
            f"{source} names {len(fleet)} drones. Give 1 to {MOST_DRONES}, as in "
            "uris:=radio://0/80/2M/E7E7E7E701,radio://0/80/2M/E7E7E7E702, or a crazyflies.yaml"
        )
    for uri, count in Counter(each.uri for each in fleet).items():
        if not _URI.fullmatch(uri):
            raise AlightError(f"{source}: '{uri}' is no URI such as radio://0/80/2M/E7E7E7E7E7")
        if count > 1:
            raise AlightError(f"{source} names {uri} twice. Give each drone its own address")
    return fleet


def _read(path: Path) -> list[Member]:
    robots = read_yaml(path, "Crazyswarm2 file").get("robots")
    if not isinstance(robots, dict):
        raise AlightError(f"{path} has no `robots`. Give a Crazyswarm2 crazyflies.yaml")
    entries = (validate(_Entry, each, f"{path}, robot {name}") for name, each in robots.items())
    return [Member(each.uri.strip(), each.initial_position) for each in entries if each.enabled]


def period_of(robot: Quadrotor) -> float:
    """Of setpoints and of states: the firmware logs at multiples of 10 ms."""
    return round(1 / robot.radio.rate, 2)


def check_radio_budget(fleet: Sequence[Member], robot: Quadrotor, is_on_board: bool) -> None:
    """Each packet to a drone brings one back, so the busier direction counts."""
    rate = 1 / period_of(robot)
    each = max(rate * (1 + robot.drivers.mocap + is_on_board), rate + HEALTH_RATE)
    radios = Counter(x.uri.split("/")[2] for x in fleet if x.uri.startswith("radio://"))
    for radio, drones in radios.items():
        if drones * each > _PACKETS_A_RADIO:
            raise AlightError(
                f"radio {radio} would carry {drones * each:.0f} packets a second, and manages "
                f"{_PACKETS_A_RADIO:.0f}. Give it at most {_PACKETS_A_RADIO // each:.0f} drones, "
                "or lower radio.rate in the robot file"
            )
