"""Which Crazyflies there are, and whether the radios can carry them. This needs no cflib."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import ConfigDict

from alight.errors import AlightError
from alight.flight.plant import MOST_DRONES
from alight.geometry import Vector3
from alight.robots.quadrotor import Quadrotor
from alight.robots.values import Number
from alight.util.files import read_yaml
from alight.util.paths import user_path
from alight.util.settings import Settings, validate

HEALTH_RATE = 5.0
_PACKETS_A_RADIO = 400.0
_LAST_CHANNEL = 125
_RADIO = re.compile(
    r"radio://(?P<radio>\w+)/(?P<channel>\d{1,3})"
    r"(/(?P<rate>250K|1M|2M)(/(?P<address>[0-9A-Fa-f]{1,10}))?)?(\?\S+)?"
)
_WIRED = re.compile(r"(usb://|(?:udp|tcp)://\S+:)(\d{1,9})")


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
    seen: dict[tuple[str | int, ...], str] = {}
    for uri, _ in fleet:
        if (drone := _drone_at(uri, source)) in seen:
            spelling = "" if seen[drone] == uri else f", once as {seen[drone]}"
            raise AlightError(
                f"{source} names {uri} twice{spelling}. Give each drone its own address"
            )
        seen[drone] = uri
    return fleet


def _drone_at(uri: str, source: str) -> tuple[str | int, ...]:
    """What tells a drone from the others, however it is spelt and whichever radio calls it. The
    defaults are cflib's."""
    if wired := _WIRED.fullmatch(uri):
        return wired[1].lower(), int(wired[2])
    if not (parts := _RADIO.fullmatch(uri)):
        raise AlightError(f"{source}: '{uri}' is no URI such as radio://0/80/2M/E7E7E7E7E7")
    if (channel := int(parts["channel"])) > _LAST_CHANNEL:
        raise AlightError(f"{source}: {uri} has channel {channel}. Give 0 to {_LAST_CHANNEL}")
    return channel, parts["rate"] or "2M", int(parts["address"] or "E7E7E7E7E7", 16)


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
    names = (parts["radio"] for x in fleet if (parts := _RADIO.fullmatch(x.uri)))
    radios = Counter(name.upper().lstrip("0") or "0" for name in names)
    for radio, drones in radios.items():
        if drones * each > _PACKETS_A_RADIO:
            raise AlightError(
                f"radio {radio} would carry {drones * each:.0f} packets a second, and manages "
                f"{_PACKETS_A_RADIO:.0f}. Give it at most {_PACKETS_A_RADIO // each:.0f} drones, "
                "or lower radio.rate in the robot file"
            )
