"""Finding a model's driven wheels by their geometry, and from them its base_link."""

import re
from itertools import combinations
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.ground.importing.model import Joint, Model, UnfitError

_LEVEL, _ALIGNED = 0.2, 0.97  # The sine and the cosine of about 12 degrees.
_ALIKE = 0.1  # As a share of a wheel's radius.


class Wheel(NamedTuple):
    joint: Joint
    centre: Array
    """Of the tyre, which may lie beside the joint."""
    radius: float
    is_measured: bool


class Undercarriage(NamedTuple):
    left: list[Wheel]
    right: list[Wheel]
    base_from_model: Array
    """4 x 4."""
    doubt: str
    """About which way it faces, if there is any."""

    @property
    def radius(self) -> float:
        return float(np.mean([wheel.radius for wheel in self.left + self.right]))


def undercarriage_of(model: Model) -> Undercarriage:
    """The largest wheels that stand on the floor in pairs, one axle a pair, and do not swivel."""
    rolling = {link: _wheel(model, link) for link, joint in model.joints.items() if _rolls(joint)}
    swivels = {link: _swivel_above(model, link) for link in rolling}
    fixed = [wheel for link, wheel in rolling.items() if swivels[link] is None]
    pairs = [pair for pair in combinations(fixed, 2) if _share_an_axle(*pair)]
    if not pairs:
        turning = [j.name for j in model.joints.values() if j.kind in ("spins", "swings")]
        raise UnfitError(
            "no two of its joints spin about one level axle, as a differential drive's do. "
            f"The joints that turn are: {', '.join(turning[:8]) or 'none'}. Make the wheels' "
            "joints continuous, with z up, or write the robot file by hand"
        )
    floor = min(_bottom(wheel) for wheel, _ in pairs)
    pairs = [pair for pair in pairs if _bottom(pair[0]) - floor <= _ALIKE * pair[0].radius]
    largest = max(wheel.radius for wheel, _ in pairs)
    pairs = [pair for pair in pairs if pair[0].radius >= (1 - _ALIKE) * largest]
    for link, swivel in swivels.items():
        if swivel and swivel.kind == "swings" and rolling[link].radius > 0.8 * largest:
            raise UnfitError(
                f"joint '{swivel.name}' steers a wheel, as a car's does. Only robots that turn by "
                "their wheels' speeds can be driven; if it is a caster, make it continuous"
            )
    return _oriented(list({w.joint.name: w for pair in pairs for w in pair}.values()), model)


def _rolls(joint: Joint) -> bool:
    """Exporters give wheels' joints limits that nobody meant."""
    turns = joint.kind == "spins" or (joint.kind == "swings" and "wheel" in joint.name.lower())
    return turns and abs(joint.axis[2]) < _LEVEL


def _swivel_above(model: Model, link: str) -> Joint | None:
    """A caster's fork, a steering knuckle or an omniwheel's hub. A joint that turns most of the
    robot is none of those."""
    for above in model.lineage(link)[1:-1]:
        joint = model.joints[above]
        turns = joint.kind == "spins" or (joint.kind == "swings" and abs(joint.axis[2]) > 0.7)
        if turns and len(model.carried_by(above)) <= len(model.links) / 2:
            return joint
    return None


def _wheel(model: Model, link: str) -> Wheel:
    joint = model.joints[link]
    offsets = model.points_of(model.carried_by(link)) - joint.centre
    if not len(offsets):  # Failing all else, the model's origin is taken to be on the floor.
        radius = model.controller.get("wheel_radius", float(joint.centre[2]))
        return Wheel(joint, joint.centre, max(radius, 0.0), False)
    along = offsets @ joint.axis
    radius = np.linalg.norm(offsets - np.outer(along, joint.axis), axis=1).max()
    centre = joint.centre + joint.axis * (along.min() + along.max()) / 2
    return Wheel(joint, centre, float(radius), True)


def _share_an_axle(one: Wheel, other: Wheel) -> bool:
    axle = one.centre - other.centre
    least = _ALIGNED * np.linalg.norm(axle)
    is_aligned = all(abs(axle @ wheel.joint.axis) > least for wheel in (one, other))
    return is_aligned and abs(one.radius - other.radius) <= _ALIKE * one.radius


def _bottom(wheel: Wheel) -> float:
    return float(wheel.centre[2]) - wheel.radius


def _oriented(wheels: list[Wheel], model: Model) -> Undercarriage:
    """Left is the format's +y if the axles lie along that, or else where the names say."""
    middle = np.mean([wheel.centre for wheel in wheels], axis=0)
    leftward = wheels[0].joint.axis * (1, 1, 0)
    leftward /= np.linalg.norm(leftward)
    is_usual = abs(leftward[1]) > _ALIGNED
    leftward *= np.sign(leftward[int(abs(leftward[1]) > _LEVEL)])
    named = sum(_side(wheel.joint.name) * (wheel.centre - middle) @ leftward for wheel in wheels)
    doubt = ""
    if is_usual and model.faces_x:
        if named < 0:
            doubt = "The wheels that are named left lie on the right. The front is taken to be +x"
    elif named:
        leftward *= np.sign(named)
    else:
        x, y = leftward[1] + 0.0, 0.0 - leftward[0]
        doubt = f"No wheel is named left or right, so the front is taken to be x {x:.2g}, y {y:.2g}"
    base_from_model = np.eye(4)
    base_from_model[:2, :3] = np.cross(leftward, (0, 0, 1)), leftward
    origin = (*middle[:2], np.mean([_bottom(wheel) for wheel in wheels]))
    base_from_model[:3, 3] = -base_from_model[:3, :3] @ origin
    left = [wheel for wheel in wheels if (wheel.centre - middle) @ leftward > 0]
    right = [wheel for wheel in wheels if (wheel.centre - middle) @ leftward <= 0]
    return Undercarriage(left, right, base_from_model, doubt)


def _side(name: str) -> int:
    """1 for left, -1 for right, and 0 if the name does not say. `rl` is rear left."""
    name = name.rpartition("/")[2].lower()
    words = set(re.findall("[a-z]+", name))
    left = "left" in name or bool(words & {"l", "fl", "rl", "bl", "lf", "lb"})
    right = "right" in name or bool(words & {"r", "fr", "rr", "br", "rf", "rb"})
    return left - right
