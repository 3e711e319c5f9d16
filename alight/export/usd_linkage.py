"""The joints and bodies of a user's robot: finding them, and making them fit to drive."""

import math
from typing import NamedTuple

from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics

from alight.errors import AlightError, suggest
from alight.export.usd_graft import Graft, collides
from alight.worlds.usd.articulations import body_of, end_of

_POWERS = {
    "physics:mass": (1, 0),
    "physics:density": (1, -3),
    "physics:diagonalInertia": (1, 2),
    **{f"drive:angular:physics:{name}": (1, 2) for name in ("stiffness", "damping", "maxForce")},
    **{f"drive:linear:physics:{name}": (1, 0) for name in ("stiffness", "damping")},
    "drive:linear:physics:maxForce": (1, 1),
    "drive:linear:physics:targetPosition": (0, 1),
    "drive:linear:physics:targetVelocity": (0, 1),
}
"""Of mass and of length, in what a transform's scale does not reach."""
_LIMITS = "physics:lowerLimit", "physics:upperLimit"


class Axle(NamedTuple):
    """In metres, with z up. The wheel's positive turn is right-handed about `axis`."""

    joint: Usd.Prim
    carrier: Sdf.Path
    centre: Gf.Vec3d
    axis: Gf.Vec3d


def find(graft: Graft, name: str, schema: type, kind: str) -> Usd.Prim:
    """By its name, its path, or the end of its path."""
    candidates = [prim for prim in graft.prims if prim.IsA(schema)]
    found = [prim for prim in candidates if f"/{prim.GetPath()}".endswith(f"/{name}")]
    if not candidates:
        raise AlightError(f"{graft.name} has no {kind} at all. Give a robot with UsdPhysics joints")
    if not found:
        names = {str(prim.GetPath()) if "/" in name else prim.GetName() for prim in candidates}
        raise AlightError(f"{graft.name} has no {kind} '{name}': {suggest(name, names)}")
    if len(found) > 1:
        paths = ", ".join(str(prim.GetPath()) for prim in found)
        raise AlightError(f"{graft.name} has more than one {kind} '{name}'. Choose from: {paths}")
    return found[0]


def take_axle(graft: Graft, name: str) -> Axle:
    """The joint loses its limits, and leads from the robot to the wheel."""
    joint, joints = find(graft, name, UsdPhysics.RevoluteJoint, "revolute joint"), _joints(graft)
    bodies = joints[joint]
    if not all(bodies):
        raise AlightError(f"{graft.name}: joint '{name}' must join two rigid bodies. Set both")
    counts = [sum(body in ends for ends in joints.values()) for body in bodies]
    end = int(counts[1] > counts[0])  # A wheel has fewer joints than what carries it.
    if end:
        _swap_ends(graft, joint)
    for limit, value in zip(_LIMITS, (-math.inf, math.inf), strict=True):
        _write(graft.single_out(joint), joint.GetAttribute(limit), value)
    local = Gf.Matrix4d().SetRotate(Gf.Quatd(joint.GetAttribute(f"physics:localRot{end}").Get()))
    local.SetTranslateOnly(Gf.Vec3d(joint.GetAttribute(f"physics:localPos{end}").Get()))
    holder = graft.transform(end_of(joint, end))
    axis = Gf.Vec3d.Axis("XYZ".index(joint.GetAttribute("physics:axis").Get()))
    axis = (local * holder.RemoveScaleShear()).TransformDir(axis).GetNormalized()
    return Axle(joint, bodies[end], (local * holder).ExtractTranslation(), axis)


def set_free(graft: Graft, axles: list[Axle]) -> Usd.Prim:
    """Makes one articulation that nothing holds to the world, and returns its root body."""
    joints, driven = _joints(graft), {axle.joint for axle in axles}
    parents = {
        ends[1]: ends[0] for joint, ends in joints.items() if all(ends) and joint not in driven
    }
    path = axles[0].carrier
    while path in parents:
        path = parents.pop(path)
    root = graft.source.GetPrimAtPath(path)
    for prim in graft.prims:
        if prim.HasAPI(UsdPhysics.ArticulationRootAPI) and prim != root:
            graft.single_out(prim).RemoveAPI(UsdPhysics.ArticulationRootAPI)
        if (prim in joints and not all(joints[prim])) or (collides(prim) and not body_of(prim)):
            graft.override(prim).SetActive(False)  # A test rig's anchor, or its floor.
        elif collides(prim) and prim.IsA(UsdGeom.Mesh) and not _is_approximated(prim):
            # Engines do not move a bare triangle mesh.
            hull = UsdPhysics.MeshCollisionAPI.Apply(graft.override(prim))
            hull.CreateApproximationAttr(UsdPhysics.Tokens.convexHull)
    UsdPhysics.ArticulationRootAPI.Apply(graft.single_out(root))
    return root


def convert_units(graft: Graft) -> None:
    if graft.metres == graft.kilograms == 1:
        return
    for prim in graft.prims:
        limits = dict.fromkeys(_LIMITS, (0, 1)) if prim.IsA(UsdPhysics.PrismaticJoint) else {}
        for name, (mass, length) in (_POWERS | limits).items():
            if (attribute := prim.GetAttribute(name)) and attribute.HasAuthoredValue():
                factor = graft.kilograms**mass * graft.metres**length
                _write(graft.override(prim), attribute, attribute.Get() * factor)


def _write(ours: Usd.Prim, attribute: Usd.Attribute, value: object) -> None:
    ours.CreateAttribute(attribute.GetName(), attribute.GetTypeName(), False).Set(value)


def _is_approximated(mesh: Usd.Prim) -> bool:
    collision = UsdPhysics.MeshCollisionAPI(mesh)
    return bool(collision) and collision.GetApproximationAttr().Get() != UsdPhysics.Tokens.none


def _joints(graft: Graft) -> dict[Usd.Prim, list[Sdf.Path | None]]:
    """Each with its two rigid bodies."""
    joints = (prim for prim in graft.prims if prim.IsA(UsdPhysics.Joint))
    return {joint: [body_of(end_of(joint, end)) for end in (0, 1)] for joint in joints}


def _swap_ends(graft: Graft, joint: Usd.Prim) -> None:
    ours = graft.single_out(joint)
    for end in (0, 1):
        body = graft.path(end_of(joint, 1 - end))
        ours.CreateRelationship(f"physics:body{end}", False).SetTargets([body])
        for name in ("physics:localPos", "physics:localRot"):
            other = joint.GetAttribute(f"{name}{1 - end}").Get()
            _write(ours, joint.GetAttribute(f"{name}{end}"), other)
