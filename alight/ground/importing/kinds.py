"""Telling a robot that the ground family cannot drive what it is."""

import re

import numpy as np

from alight.ground.importing.model import Model, UnfitError

CAR = "a car, or another vehicle that steers its wheels"
OMNI = "a mecanum or omni base, which also moves sideways"
LEGGED, _ARM, _DRONE, _TRACKED = "a legged robot", "an arm", "a drone", "a tracked vehicle"
_OWN_FAMILY = "write a family of your own for it, as docs/families.md shows"
_GROUND = "alight's ground robots turn on the spot, on two wheels or by skidding"
_BY_HAND = "as `skid_steer`, write its file by hand, as docs/robots.md shows"
_WAYS_OUT = {
    OMNI: f"{_GROUND}, so {_OWN_FAMILY}. To drive it only forward and round, {_BY_HAND}",
    _TRACKED: f"alight measures only wheels. To drive it {_BY_HAND}",
    _DRONE: "alight flies quadrotors, but drafts no file for one. Write one that extends "
    f"`crazyflie`, as docs/quadrotors.md shows, or {_OWN_FAMILY}",
}
_STEERS = "(?<!skid.)(?<!skid)steer"
_BY_PLUGIN = {
    "thruster|usv|uuv": "a boat or a submarine",
    "multicopter|motor.?model|quadrotor|lift.?drag": _DRONE,
    f"ackerman|tricycle|bicycle|swerve|{_STEERS}": CAR,
    "tracked.?vehicle|track.?controller": _TRACKED,
}
_SIDEWAYS = re.compile("mecanum|omni|planar.?move|(?<!non)(?<!non.)holonomic|swedish", re.I)
_OF_A_LEG = re.compile(r"(?<![a-z])(hip|leg|shin)|thigh|knee|calf|ankle|coxa|femur|tibia", re.I)
_OF_A_ROTOR = re.compile("rotor|(?<![a-z])prop", re.IGNORECASE)
_OF_A_DRONE = re.compile("drone|copter|quadrotor|uav|crazyflie|^cf2", re.IGNORECASE)
CASTER = re.compile("cast[eo]r|swivel", re.IGNORECASE)
WHEEL = re.compile("wheel|(?<![a-z])t[iy]re", re.IGNORECASE)


def lacking(kind: str, evidence: str) -> UnfitError:
    way_out = _WAYS_OUT.get(kind, f"{_GROUND}, so {_OWN_FAMILY}")
    return UnfitError(f"it is {kind} ({evidence}). {way_out}")


def check_plugins(model: Model) -> None:
    """What drives it in a simulator says more than its shape does."""
    for pattern, kind in {} if model.drive.is_differential else _BY_PLUGIN.items():
        for plugin in model.drive.plugins:
            if re.search(pattern, plugin, re.IGNORECASE):
                raise lacking(kind, f"it is driven by {plugin}")


def check_steering(model: Model, radius: float) -> None:
    """A file for show may steer wheels that do not roll. `radius` is that of the driven ones."""
    for link, joint in model.joints.items():
        if not joint.turns or CASTER.search(names := f"{joint.name} {link}".lower()):
            continue
        has_a_wheel = any(map(WHEEL.search, [names, *(carried := model.carried_by(link))]))
        is_named = re.search(_STEERS, names) and (joint.is_a_swivel or has_a_wheel)
        heights = model.points_of(carried)[:, 2] if joint.is_a_swivel and has_a_wheel else ()
        is_large = len(heights) > 0 and 0 < 1.6 * radius < np.ptp(heights) < 2.4 * radius
        if is_named or (joint.kind == "swings" and is_large):
            raise lacking(CAR, f"joint '{joint.name}' steers a wheel")


def check_legs(model: Model, wheels: list[str]) -> None:
    """A rocker and its bogie put two joints above a wheel, and a leg has more, or says so."""
    for link in wheels:
        above = [model.joints[each].name for each in model.turning_above(link)]
        if len(above) > 2 or (len(above) == 2 and any(map(_OF_A_LEG.search, above))):
            raise lacking(LEGGED, f"a wheel hangs from the joints {', '.join(above[:4])}")


def sign_of_sideways(model: Model, wheels: list[str]) -> str:
    """Why it seems to move sideways on these links; empty if it does not."""
    if model.drive.is_differential or 0 < len(wheels) < 3:
        return ""
    for link in wheels:
        if model.has_rollers(link):
            return f"{link} has rollers"
    parts = [each for link in wheels for each in model.carried_by(link)]
    names = [y for x in parts for y in (x, model.joints[x].name, *model.links[x].meshes)]
    said = next(filter(_SIDEWAYS.search, [*model.drive.plugins, *names, model.name]), None)
    return f"its file says '{said}'" if said else ""


def wheelless(model: Model) -> UnfitError:
    """What is wrong with a model that has no pair of driven wheels."""
    turning = [link for link, joint in model.joints.items() if joint.turns]
    names = ", ".join(model.joints[link].name for link in turning[:8]) or "none"
    if sign := sign_of_sideways(model, []):
        return lacking(OMNI, sign)
    if not any(WHEEL.search(link) for link in model.links) and (kind := _by_shape(model, turning)):
        return lacking(kind, f"it has no wheels, and the joints that turn are: {names}")
    return UnfitError(
        "no two of its joints spin about one level axle, as a differential drive's do. "
        f"The joints that turn are: {names}. If it has such wheels, make their joints continuous, "
        f"with z up, or write the robot file by hand. If it has not, {_OWN_FAMILY}"
    )


def _by_shape(model: Model, turning: list[str]) -> str | None:
    limbs = [link for link in turning if not model.turning_above(link)]
    words = [*turning, *(model.joints[link].name for link in turning)]
    if _OF_A_DRONE.search(model.name):
        return _DRONE
    if any(map(_OF_A_LEG.search, words)) or sum(_is_a_leg(model, x) for x in limbs) >= 2:
        return LEGGED
    # The rotors of an arm's motors may be links too.
    rotors = sum(bool(_OF_A_ROTOR.search(x)) or _is_a_propeller(model, x) for x in model.links)
    if rotors >= 3 and len(limbs) >= len(turning) / 2:
        return _DRONE
    slides = sum(joint.kind == "slides" for joint in model.joints.values())
    return _ARM if len(limbs) < len(turning) or (len(limbs) < 2 <= len(limbs) + slides) else None


def _is_a_propeller(model: Model, link: str) -> bool:
    joint, points = model.joints.get(link), model.links[link].points
    if not joint or joint.kind != "spins" or abs(joint.axis[2]) < 0.9 or not len(points):
        return False
    return bool(4 * np.ptp(points[:, 2]) < np.ptp(points, axis=0).max())


def _is_a_leg(model: Model, limb: str) -> bool:
    """Whether it hangs from its joint, as no wheel does, and ends below the body."""
    carried, hip = model.carried_by(limb), model.joints[limb].centre[2]
    heights = [*model.points_of(carried)[:, 2], *(model.joints[x].centre[2] for x in carried)]
    body = model.points_of([x for x in model.links if model.is_of_the_body(x)])[:, 2]
    foot, top = min(heights), max(heights)
    return bool(foot < body.min(initial=hip) and top - hip < (hip - foot) / 2)
