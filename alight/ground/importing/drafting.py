"""From a model to the values of a robot file."""

import numpy as np

from alight.core.shapes import placed
from alight.geometry import Array
from alight.ground.importing.draft import Draft, allows
from alight.ground.importing.lidar import draft_lidar
from alight.ground.importing.model import Model, UnfitError
from alight.ground.importing.wheels import Undercarriage

_DENSITY = 200.0  # In kg/m^3 of a robot's bounding box, as the presets have it.
_SKIDDING = {"dynamics.skid": 0.035, "randomise.track": 0.2, "randomise.skid": 0.035}
_GRIP = 3.0  # In m/s^2: what tyres can be relied on for, when casters carry half of the weight.
_SMALLEST_WHEEL = 0.005
_SPEEDS = 0.1, 2.5  # A joint's limit that means another, in m/s, is taken for a placeholder.


def draft_robot(draft: Draft, model: Model, wheels: Undercarriage) -> str | None:
    """Returns the name of the lidar's frame, if it has one."""
    points = draft_body(draft, model, wheels)
    return draft_lidar(draft, model, wheels.base_from_model, float(points[:, 2].max()))


def draft_body(draft: Draft, model: Model, wheels: Undercarriage) -> Array:
    """All but the lidar. Returns the points (n, 3) of its shapes, in base_link."""
    if wheels.radius < _SMALLEST_WHEEL and not wheels.left[0].is_measured:
        meshes = model.links[wheels.left[0].link].meshes
        cause = next((x for x in model.unread if any(name in x for name in meshes)), "")
        way_out = f": {cause}. Put that mesh where the file says" if cause else ". Give them one"
        raise UnfitError(f"its wheels have no shape to measure{way_out}")
    draft.notes += filter(None, [wheels.doubt])
    if wheels.sideways:
        draft.notes.append("It can move sideways, and is drafted as a robot that cannot")
    if unread := list(dict.fromkeys(model.unread)):
        more = f"; and {len(unread) - 5} more" * (len(unread) > 5)
        draft.notes.append(f"Its size lacks these shapes: {'; '.join(unread[:5])}{more}")
    centres = np.array([wheel.centre for wheel in wheels.left + wheels.right])
    centres = placed(centres, wheels.base_from_model)
    shapes = placed(model.points_of(list(model.links)), wheels.base_from_model)
    rims = [] if wheels.left[0].is_measured else [(1, 0, 0), (-1, 0, 0), (0, 0, 1)]
    points = np.vstack([shapes, *(centres + wheels.radius * np.array(each) for each in rims)])
    if (depth := -points[:, 2].min()) > max(0.02, wheels.radius / 2):
        draft.notes.append(f"A shape reaches {depth:.3g} m below the floor. Is z up in the file?")
    is_whole = not unread and not rims
    draft.put("name", model.name[:100], True)
    _draft_mass(draft, model, points)
    draft.put("height", points[:, 2].max(), is_whole)
    draft_footprint(draft, points, is_whole)
    _draft_drive(draft, model, wheels, centres)
    _draft_limits(draft, model, wheels)
    return points


def _draft_mass(draft: Draft, model: Model, points: Array) -> None:
    links = model.links.values()
    total = sum(link.mass for link in links)
    bulks = [(np.ptp(link.points, axis=0).prod(), link.mass) for link in links if len(link.points)]
    unweighed = sum(bulk for bulk, mass in bulks if not mass)
    # A chassis's mass is often kept in a link of its own, which has no shape.
    apart = sum(link.mass for link in links if not len(link.points))
    if total >= 0.05 and (unweighed <= sum(bulk for bulk, _ in bulks) / 2 or apart > total / 2):
        draft.put("mass", total, True, "the sum of its parts")
    else:
        guess = max(_DENSITY * np.ptp(points, axis=0).prod(), total, 0.1)
        draft.put("mass", float(f"{guess:.2g}"), False, "from its size")


def draft_footprint(draft: Draft, points: Array, is_read: bool) -> None:
    """The smaller of the circle and the rectangle around everything, centred left and right."""
    x, y = points[:, 0], points[:, 1]
    offset, length, width = (x.min() + x.max()) / 2, np.ptp(x), 2 * np.abs(y).max()
    radius = np.hypot(x - offset, y).max()
    is_round = np.pi * radius**2 < length * width and abs(offset) < radius
    sizes = {"radius": radius} if is_round else {"length": length, "width": width}
    for key, value in (sizes | {"offset": offset}).items():
        draft.put(f"footprint.{key}", value, is_read)


def _draft_drive(draft: Draft, model: Model, wheels: Undercarriage, centres: Array) -> None:
    left, right = np.split(centres, [len(wheels.left)])
    wheelbase = np.ptp(left[:, 0])
    skids = wheelbase > wheels.radius  # Twin tyres on one axle do not.
    names = ", ".join(wheel.joint.name for wheel in wheels.left + wheels.right)
    draft.put("drive.kind", "skid_steer" if skids else "two_wheel", True, names)
    measured = {"wheel_radius": wheels.radius, "track": left[:, 1].mean() - right[:, 1].mean()}
    for key, value in measured.items():
        is_stated = key == "track" or wheels.left[0].is_measured or key in model.drive.stated
        draft.put(f"drive.{key}", value, is_stated, "" if is_stated else "the axle's height")
        if abs(model.drive.stated.get(key, value) - value) > 0.03 * value:
            draft.notes.append(
                f"Its drive plugin has a {key} of {model.drive.stated[key]:g}, and its shapes one "
                f"of {value:.4g}"
            )
    if skids:
        draft.put("drive.wheelbase", wheelbase, True)
        factor = _track_factor(wheelbase, measured["track"])
        draft.put("drive.track_factor", factor, False, "from its wheelbase and track")
        for key, value in _SKIDDING.items():
            draft.put(key, value, False, "a Jackal's")
    if skids and len(left) > 2:
        draft.notes.append(f"It has {len(centres)} wheels, and is drafted with the outer four")


def _track_factor(wheelbase: float, track: float) -> float:
    """Coulomb friction on four wheels balances at 1 + (wheelbase / track)^2. Clearpath's figures
    for the Jackal and the Husky have up to a tenth more of that square, and PyBullet a third."""
    return round(min(1 + 1.2 * (wheelbase / max(track, 0.01)) ** 2, 10.0), 2)


def _draft_limits(draft: Draft, model: Model, wheels: Undercarriage) -> None:
    stated, plugin = model.drive.stated, "its drive plugin"
    speeds = [wheel.joint.top_speed for wheel in wheels.left + wheels.right]
    rim = min(speed * wheels.radius for speed in speeds if speed) if any(speeds) else None
    if "speed" not in stated and rim and _SPEEDS[0] <= rim <= _SPEEDS[1]:
        draft.put("limits.speed", rim, False, "the limit of the wheels' joints")
    else:
        draft.read_or_guess("limits.speed", stated.get("speed"), plugin, 0.5)
    speed, track = (draft.entries[key].value for key in ("limits.speed", "drive.track"))
    if factor := draft.entries.get("drive.track_factor"):
        track *= factor.value
    # The safety filter relies on these, and a Jackal's controller allows 20 m/s^2.
    grip = {"acceleration": _GRIP, "turn_acceleration": 2 * _GRIP / max(track, 0.01)}
    guesses = {
        "reverse_speed": min(speed, 0.3),
        "turn_rate": round(min(max(2 * speed / max(track, 0.01), 0.1), 2.0), 2),
        "acceleration": 1.0,
        "turn_acceleration": round(min(grip["turn_acceleration"], 4.0), 2),
    }
    for key, guess in guesses.items():
        name, value = f"limits.{key}", stated.get(key)
        if value and allows(name, value) and value > grip.get(key, value):
            draft.put(name, guess, False, f"the file's {value:.4g} is more than tyres give")
        else:
            draft.read_or_guess(name, value, plugin, guess)
