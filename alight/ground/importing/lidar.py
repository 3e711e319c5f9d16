"""The `lidar` of a draft."""

import math
import re
from collections.abc import Mapping

from alight.geometry import Array
from alight.ground.importing.draft import Draft
from alight.ground.importing.model import Model, Scanner
from alight.robots.ground import Lidar

_NAMED_LIKE_ONE = re.compile(
    "laser|lidar|scan|hokuyo|velodyne|ouster|livox|(?<![a-z])(sick|lms|lds|urg|ust|tim|ld)(?![a-z])"
)
_ONLY_HOLDS_ONE = re.compile("mount|bracket|plate|stand|holder|support|visual|collision|mesh")
NO_LIDAR = "It has no lidar, nor a frame named like one. Measure where yours is"
_USUAL = {key: field.default for key, field in Lidar.model_fields.items()}
_FASTEST = 50.0  # In Hz. The TurtleBot 4's file gives 62 to a lidar that scans at under 10.
_LEVEL = math.cos(math.radians(5))


def draft_lidar(draft: Draft, model: Model, base_from_model: Array, height: float) -> str | None:
    """Returns the name of the frame that it was found at."""
    scanner = draft_mount(draft, model, base_from_model, height)
    draft_scan(draft, scanner.stated if scanner else {}, scanner.angles if scanner else None)
    if (rate := draft.entries["lidar.rate"].value) > _FASTEST:
        draft.put("lidar.rate", _USUAL["rate"], False, f"the file's {rate:g} is only a simulator's")
    return scanner.name if scanner else None


def draft_mount(
    draft: Draft, model: Model, base_from_model: Array, height: float
) -> Scanner | None:
    found = _candidates(model)
    if not found:
        draft.notes.append(NO_LIDAR)
        for key, value in {"x": 0.0, "y": 0.0, "z": height, "yaw": 0.0}.items():
            draft.put(f"lidar.{key}", value, False, "on top" * (key == "z"))
        return None
    scanner, *others = found
    if others:
        names = ", ".join(other.name for other in others[:5])
        draft.notes.append(f"The lidar is taken to be {scanner.name}, and not {names}")
    if not scanner.is_planar:
        draft.notes.append(f"{scanner.name} scans in 3D. Publish its level ring as a LaserScan")
    frame = base_from_model @ scanner.frame
    for key, value in zip("xyz", frame[:3, 3].tolist(), strict=True):
        draft.put(f"lidar.{key}", value, True, scanner.name * (key == "x"))
    is_level = bool(abs(frame[2, 2]) > _LEVEL)
    doubt = "" if is_level else "its frame's z is not upright"
    draft.put("lidar.yaw", math.atan2(frame[1, 0], frame[0, 0]), is_level, doubt)
    draft.put("lidar.upside_down", bool(frame[2, 2] < -0.5), is_level)
    return scanner


def _candidates(model: Model) -> list[Scanner]:
    """The likeliest first. A sensor with few beams or a narrow view looks for cliffs or walls."""
    sensors = [s for s in model.sensors if s.stated.get("beams", 16) >= 16 and _view(s.angles) >= 1]
    if sensors:
        return sorted(sensors, key=lambda s: (not s.is_planar, -round(_view(s.angles), 1)))
    named = {
        name: word
        for name in model.frames
        if _NAMED_LIKE_ONE.search(word := name.rpartition("/")[2].lower())
    }
    # Of a lidar's housing and its optical frame, the one that comes later is the child.
    ranked = list(reversed(named))
    ranked.sort(key=lambda name: bool(_ONLY_HOLDS_ONE.search(named[name])))
    return [Scanner(name, model.frames[name], {}) for name in ranked]


def _view(angles: tuple[float, float] | None) -> float:
    return math.tau if angles is None else angles[1] - angles[0]


def draft_scan(
    draft: Draft,
    stated: dict[str, float],
    angles: tuple[float, float] | None,
    guesses: Mapping[str, float] = _USUAL,
) -> None:
    stated, view = dict(stated), _view(angles)
    if angles and view > math.tau - 0.05:
        stated["field_of_view"] = math.tau
    elif angles:
        # A robot file's field is centred on angle 0, so a lopsided one is widened and masked.
        stated["field_of_view"] = min(2 * max(-angles[0], angles[1]), math.tau)
        if abs(sum(angles)) > 0.02:
            draft.put("lidar.masked", [[round(angles[1], 4), round(angles[0], 4)]], True, "unseen")
            if "beams" in stated:
                stated["beams"] *= stated["field_of_view"] / view
    if "beams" in stated:
        stated["beams"] = round(stated["beams"])
    if not stated.get("noise"):  # Only a simulated lidar has none.
        stated.pop("noise", None)
    for key in ("beams", "field_of_view", "rate", "range_min", "range_max", "noise"):
        draft.read_or_guess(f"lidar.{key}", stated.get(key), "", guesses[key])
