"""Finding a model's driven wheels by their geometry, and from them its base_link."""

import re
from itertools import combinations
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.ground.importing import kinds
from alight.ground.importing.model import Joint, Model

_LEVEL, _ALIGNED = 0.2, 0.97  # The sine and the cosine of about 12 degrees.
_ALIKE = 0.1  # As a share of a wheel's radius.


class Wheel(NamedTuple):
    link: str
    joint: Joint
    centre: Array
    """Of the tyre, which may lie beside the joint."""
    radius: float
    is_measured: bool

    @property
    def bottom(self) -> float:
        return float(self.centre[2]) - self.radius


class Undercarriage(NamedTuple):
    left: list[Wheel]
    right: list[Wheel]
    base_from_model: Array
    """4 x 4."""
    doubt: str
    """About which way it faces, if there is any."""
    sideways: str
    """Why it seems to move sideways too; empty if it does not."""

    @property
    def radius(self) -> float:
        return float(np.mean([wheel.radius for wheel in self.left + self.right]))


def undercarriage_of(model: Model) -> Undercarriage:
    """The largest wheels that stand on the floor in pairs, one axle a pair, and do not swivel."""
    kinds.check_plugins(model)
    rolling = [wheel for link in model.joints if (wheel := _wheel(model, link))]
    driven = _in_pairs(model, [x for x in rolling if not _swivel_above(model, x.link)])
    _check_kind(model, _standing(model, rolling, driven), driven)
    if not driven:
        raise kinds.wheelless(model)
    return _oriented(driven, model)


def _in_pairs(model: Model, wheels: list[Wheel]) -> list[Wheel]:
    pairs = [pair for pair in combinations(wheels, 2) if _share_an_axle(*pair)]
    pairs = [pair for pair in pairs if not _is_a_caster(model, pair[0].link)] or pairs
    floor = min((wheel.bottom for wheel, _ in pairs), default=0.0)
    pairs = [pair for pair in pairs if pair[0].bottom - floor <= _ALIKE * pair[0].radius]
    largest = max((wheel.radius for wheel, _ in pairs), default=0.0)
    pairs = [pair for pair in pairs if pair[0].radius >= (1 - _ALIKE) * largest]
    return list({wheel.link: wheel for pair in pairs for wheel in pair}.values())


def _standing(model: Model, rolling: list[Wheel], driven: list[Wheel]) -> list[Wheel]:
    """Those that carry the robot: an arm's wrist rolls too."""
    if not driven:
        named = [each for each in rolling if _is_named(model, each.link)]
        return named or (rolling if rolling[2:] else [])
    axle = driven[0].centre[2] + 0.01
    return [x for x in rolling if (x.bottom if x.is_measured else x.centre[2]) < axle]


def _check_kind(model: Model, standing: list[Wheel], driven: list[Wheel]) -> None:
    swivels = {each.link: _swivel_above(model, each.link) for each in standing}
    radius = driven[0].radius if driven else 0.0
    wheels = [x for x in standing if not _is_a_caster(model, x.link) and x.radius >= radius / 2]
    kinds.check_legs(model, [each.link for each in wheels])
    kinds.check_steering(model, radius)
    for wheel in wheels:
        if (swivel := swivels[wheel.link]) and _steers(swivel, wheel, radius):
            raise kinds.lacking(kinds.CAR, f"joint '{swivel.name}' steers a wheel")
    axles = [x.joint.axis for x in wheels if not swivels[x.link] and x.radius >= 0.8 * radius]
    if axles[2:] and min(abs(each @ axles[0]) for each in axles) < 0.9:
        raise kinds.lacking(kinds.OMNI, "its wheels roll in several directions")
    named = [link for link in model.joints if kinds.WHEEL.search(link)]
    if not driven and named[2:] and all(_swivel_above(model, link) for link in named):
        raise kinds.lacking(kinds.OMNI, "all of its wheels swivel")


def _steers(swivel: Joint, wheel: Wheel, radius: float) -> bool:
    """A caster swivels freely, and its wheel trails, or is below the driven ones' `radius`."""
    trail = abs((wheel.centre - swivel.centre) @ np.cross(wheel.joint.axis, swivel.axis))
    is_like_a_caster = trail > _ALIKE * wheel.radius or wheel.radius < 0.8 * radius
    return swivel.kind == "swings" or not is_like_a_caster


def _is_named(model: Model, link: str) -> bool:
    joint = model.joints[link].name
    return joint in model.drive.sides or bool(kinds.WHEEL.search(f"{joint} {link}"))


def _is_a_caster(model: Model, link: str) -> bool:
    names = (f"{each} {model.joints[each].name}" for each in [link, *model.turning_above(link)])
    return any(map(kinds.CASTER.search, names))


def _swivel_above(model: Model, link: str) -> Joint | None:
    """A caster's fork or a steering knuckle. A joint that turns most of the robot is neither."""
    for above in model.turning_above(link):
        if model.joints[above].is_a_swivel and len(model.carried_by(above)) <= len(model.links) / 2:
            return model.joints[above]
    return None


def _wheel(model: Model, link: str) -> Wheel | None:
    """None if it is no wheel. Exporters give wheels' joints limits that nobody meant."""
    joint, is_named, carried = model.joints[link], _is_named(model, link), model.carried_by(link)
    if not (joint.kind == "spins" or (joint.turns and is_named)) or abs(joint.axis[2]) > _LEVEL:
        return None
    is_a_limb = any(model.joints[x].turns for x in carried[1:]) and not model.has_rollers(link)
    if is_a_limb or any(map(model.has_rollers, model.turning_above(link)[:1])):
        return None
    if not len(offsets := model.points_of(carried) - joint.centre):
        # Failing all else, the model's origin is taken to be on the floor.
        radius = model.drive.stated.get("wheel_radius", float(joint.centre[2]))
        return Wheel(link, joint, joint.centre, max(radius, 0.0), False)
    ahead = np.cross(joint.axis, (0, 0, 1)) / np.linalg.norm(joint.axis[:2])
    axes = np.array([joint.axis, ahead, np.cross(ahead, joint.axis)])
    points = offsets @ axes.T
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    if np.hypot(*middle[1:]) < _ALIKE * np.ptp(points[:, 1:], axis=0).max():
        middle[1:] = 0
    elif not is_named:  # It is not round about its joint.
        return None
    radius = np.hypot(*(points - middle)[:, 1:].T).max()
    return Wheel(link, joint, joint.centre + middle @ axes, float(radius), True)


def _share_an_axle(one: Wheel, other: Wheel) -> bool:
    axle = one.centre - other.centre
    least = _ALIGNED * np.linalg.norm(axle)
    is_aligned = all(abs(axle @ wheel.joint.axis) > least for wheel in (one, other))
    return is_aligned and abs(one.radius - other.radius) <= _ALIKE * one.radius


def _oriented(wheels: list[Wheel], model: Model) -> Undercarriage:
    """Left is the format's +y if the axles lie along that, or else where the names say."""
    middle = np.mean([wheel.centre for wheel in wheels], axis=0)
    leftward = wheels[0].joint.axis * (1, 1, 0)
    leftward /= np.linalg.norm(leftward)
    is_usual = abs(leftward[1]) > _ALIGNED
    leftward *= np.sign(leftward[int(abs(leftward[1]) > _LEVEL)])
    named = sum(_side(model, x.joint.name) * (x.centre - middle) @ leftward for x in wheels)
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
    origin = (*middle[:2], np.mean([wheel.bottom for wheel in wheels]))
    base_from_model[:3, 3] = -base_from_model[:3, :3] @ origin
    left = [wheel for wheel in wheels if (wheel.centre - middle) @ leftward > 0]
    right = [wheel for wheel in wheels if (wheel.centre - middle) @ leftward <= 0]
    sideways = kinds.sign_of_sideways(model, [wheel.link for wheel in wheels])
    return Undercarriage(left, right, base_from_model, doubt, sideways)


def _side(model: Model, name: str) -> int:
    """1 for left, -1 for right, and 0 if the name does not say. `rl` is rear left."""
    if name in model.drive.sides:
        return model.drive.sides[name]
    name = name.rpartition("/")[2].lower()
    words = set(re.findall("[a-z]+", name))
    left = "left" in name or bool(words & {"l", "fl", "rl", "bl", "lf", "lb"})
    right = "right" in name or bool(words & {"r", "fr", "rr", "br", "rf", "rb"})
    return left - right
