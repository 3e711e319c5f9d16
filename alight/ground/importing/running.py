"""Drafting the file of a running robot, from its description, its TF and its scans."""

import math
import posixpath
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alight.errors import AlightError
from alight.ground.importing import presets
from alight.ground.importing.controller import TIMEOUT, limits_in
from alight.ground.importing.draft import Draft, allows
from alight.ground.importing.drafting import draft_body, draft_footprint
from alight.ground.importing.files import check_draft
from alight.ground.importing.lidar import NO_LIDAR, draft_mount, draft_scan
from alight.ground.importing.model import Model, Scanner, UnfitError
from alight.ground.importing.urdf import read_description
from alight.ground.importing.wheels import Undercarriage, undercarriage_of
from alight.ground.scan_matching import view_of
from alight.readings import BASE_FRAME, Scan
from alight.robots.ground import Limits, Robot
from alight.robots.loading import load_robot

_ORIGIN = "`alight check` from the running robot"
_UNKNOWN = {"extends": "diffbot", "footprint.radius": 0.3, "drivers.times_out": False}
"""Of a robot that says nothing of itself. They err on the safe side."""
_LONGEST_TIMEOUT = 1.0  # Seconds. A base that drives on for longer needs a guard.


class Heard(NamedTuple):
    description: str | None
    """None if nobody publishes one."""
    scans: Sequence[Scan]
    scan_rate: float
    scan_frame: str
    mount: Mapping[str, float]
    """From TF, by the keys of `lidar`; empty if TF does not have it."""
    controller: Mapping[str, float]
    """The ROS parameters of the base's node."""
    base_frame: str = BASE_FRAME
    """`mount` counts from there."""


class Drafted(NamedTuple):
    draft: Draft
    robot: Robot
    preset: str
    """One that could be used in place of the draft, or empty."""
    size_unknown: str
    """Why the footprint cannot be relied on; empty if it can."""


def draft_running(heard: Heard) -> Drafted:
    try:
        return _described(heard)
    except (UnfitError, AlightError) as error:
        draft = Draft(_ORIGIN)
        draft.notes.append(cause := f"robot_description is of no use: {error}")
        for key, value in _UNKNOWN.items():
            draft.put(key, value, False)
        draft_mount(draft, Model("", {}, {}, True), np.eye(4), 0.2)
        return Drafted(draft, _completed(draft, heard, {}), "", cause)


def _described(heard: Heard) -> Drafted:
    if heard.description is None:
        raise UnfitError("nobody publishes it. Start robot_state_publisher")
    model, draft = read_description(heard.description), Draft(_ORIGIN)
    model.name = "".join(filter(str.isprintable, model.name)) or "robot"  # Nodes log it.
    stated = model.drive.stated
    limits = {key: stated.pop(key) for key in Limits.model_fields if key in stated}
    points = draft_body(draft, model, wheels := undercarriage_of(model))
    if preset := presets.preset_on_its_wheels(draft, points):
        draft.entries.clear()
        draft.put("extends", preset.name, True, "it has that preset's wheels")
        draft.put("name", model.name[:100], True)
        if not presets.covers(preset, points):
            outline = np.vstack([points[:, :2], preset.footprint.outline()])
            draft_footprint(draft, outline, not model.unread)
    # robot_state_publisher may put a prefix before the description's names.
    names = heard.scan_frame, posixpath.basename(heard.scan_frame)
    named = [Scanner(x, model.frames[x], {}) for x in names if x in model.frames]
    model.sensors = named[:1] or model.sensors
    draft_mount(draft, model, wheels.base_from_model, float(points[:, 2].max()))
    if not preset:
        check_draft(draft, "its robot")
    heard = _from_the_wheels(heard, model, wheels)
    robot, size = _completed(draft, heard, limits), draft.entries.get("footprint.offset")
    fitting = preset.name if preset and presets.could_stand_for(preset, robot) else ""
    is_known = size is None or size.is_read
    return Drafted(draft, robot, fitting, "" if is_known else "some of its shapes are missing")


def _from_the_wheels(heard: Heard, model: Model, wheels: Undercarriage) -> Heard:
    """With the mount counted from midway between them, as the footprint is."""
    names = heard.base_frame, posixpath.basename(heard.base_frame), BASE_FRAME
    base = next((model.frames[x] for x in names if x in model.frames), None)
    if base is None or not heard.mount:
        return heard
    ahead = float((wheels.base_from_model @ base)[0, 3])
    return heard._replace(mount={**heard.mount, "x": heard.mount["x"] + ahead})


def _completed(draft: Draft, heard: Heard, limits: Mapping[str, float]) -> Robot:
    """With what the robot itself says, which counts for more than its description."""
    _take_tf(draft, heard)
    before = _loaded(draft)
    _draft_pattern(draft, heard, before)
    # A limit only ever lowers a value: a Jackal's controller allows 20 m/s^2, and its tyres do not.
    for key, limit in {**limits, **limits_in(heard.controller)}.items():
        if limit <= getattr(before.limits, key) and allows(f"limits.{key}", limit):
            draft.put(f"limits.{key}", limit, True, "its controller's")
    if (seconds := heard.controller.get(TIMEOUT)) is not None:
        draft.put("drivers.times_out", 0 < seconds <= _LONGEST_TIMEOUT, True, TIMEOUT)
    return _loaded(draft)


def _take_tf(draft: Draft, heard: Heard) -> None:
    """TF gives the height above the base's frame, and a description that above the floor."""
    for key, value in heard.mount.items():
        if key != "z":
            draft.put(f"lidar.{key}", value, True, "TF" * (key == "x"))
        elif not draft.entries["lidar.z"].is_read and allows("lidar.z", value):
            draft.put("lidar.z", value, False, "above the base's frame in TF")
    if heard.mount:
        draft.notes = [note for note in draft.notes if note != NO_LIDAR]


def _draft_pattern(draft: Draft, heard: Heard, before: Robot) -> None:
    scans = [
        x for x in heard.scans if math.isfinite(x.angle_min) and 0 < abs(x.angle_increment) < 1
    ]
    if not scans:
        return
    scan, (first, last) = scans[-1], view_of(scans)
    step = abs(scan.angle_increment)
    stated = {"beams": min(last - first + step, math.tau) / step, "rate": round(heard.scan_rate, 1)}
    # Drivers claim ranges such as 0 to 100 m, so those only narrow what was assumed.
    if scan.range_min >= before.lidar.range_min:
        stated["range_min"] = scan.range_min
    if scan.range_max <= before.lidar.range_max:
        stated["range_max"] = scan.range_max
    draft_scan(draft, stated, (first, last), before.lidar.model_dump())


def _loaded(draft: Draft) -> Robot:
    """From its very text."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "robot.yaml")).write_bytes(draft.text().encode())
        try:
            return load_robot(path)  # type: ignore[no-any-return]
        except AlightError as error:
            raise AlightError(str(error).replace(f"robot file {path}", "its draft")) from error
