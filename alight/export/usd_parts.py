"""Parts as UsdPhysics prims."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

from alight.export.parts import Part, Shape
from alight.geometry import Vector3

_FULL_TORQUE_AT = 0.05
"""The error of a wheel's speed, in rad/s, at which its motor gives all it has."""


class Wheel(NamedTuple):
    joint: str
    sign: int = 1
    """-1 where the joint's positive turn drives the robot backward."""


def rigid(at: Vector3, rpy: Vector3 = (0.0, 0.0, 0.0)) -> Gf.Matrix4d:
    turn = Gf.Rotation(Gf.Vec3d.XAxis(), 0)
    for axis, angle in enumerate(rpy):
        turn *= Gf.Rotation(Gf.Vec3d.Axis(axis), math.degrees(angle))
    return Gf.Matrix4d(turn, Gf.Vec3d(*at))


def place(prim: Usd.Prim, matrix: Gf.Matrix4d) -> Usd.Prim:
    """As translate, orient and scale: the three operations that Isaac Sim moves a prim by."""
    xform, parts = UsdGeom.Xformable(prim), Gf.Transform(matrix)
    double = UsdGeom.XformOp.PrecisionDouble
    xform.AddTranslateOp(double).Set(parts.GetTranslation())
    xform.AddOrientOp(double).Set(parts.GetRotation().GetQuat())
    xform.AddScaleOp(double).Set(parts.GetScale())
    return prim


def add_frame(stage: Usd.Stage, path: str, matrix: Gf.Matrix4d) -> Usd.Prim:
    return place(stage.DefinePrim(path, "Xform"), matrix)


def add_body(stage: Usd.Stage, path: str, part: Part) -> Usd.Prim:
    body = add_part(stage, path, part)
    UsdPhysics.RigidBodyAPI.Apply(body)
    mass = UsdPhysics.MassAPI.Apply(body)
    mass.CreateMassAttr(part.mass)
    mass.CreateCenterOfMassAttr(part.centre_of_mass)
    mass.CreateDiagonalInertiaAttr(part.inertia)
    mass.CreatePrincipalAxesAttr(Gf.Quatf(1))
    return body


def add_part(stage: Usd.Stage, path: str, part: Part) -> Usd.Prim:
    """Its frame and its shapes, which move with whatever body lies above `path`."""
    frame = add_frame(stage, path, rigid(part.at, part.rpy))
    if part.collisions:
        set_friction(frame, part.friction)
    if part.visuals:
        colour = UsdGeom.PrimvarsAPI(frame).CreatePrimvar(
            "displayColor", Sdf.ValueTypeNames.Color3fArray
        )
        colour.Set([part.colour])
    is_drawn = part.visuals == part.collisions
    for shape in _add_shapes(frame, "shape" if is_drawn else "collision", part.collisions):
        UsdPhysics.CollisionAPI.Apply(shape)
        if not is_drawn:
            UsdGeom.Imageable(shape).CreatePurposeAttr(UsdGeom.Tokens.guide)
    _add_shapes(frame, "visual", () if is_drawn else part.visuals)
    return frame


def set_friction(prim: Usd.Prim, friction: float) -> None:
    """Of every collider at or below the prim."""
    material = UsdShade.Material.Define(prim.GetStage(), prim.GetPath().AppendChild("surface"))
    surface = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
    surface.CreateStaticFrictionAttr(friction)
    surface.CreateDynamicFrictionAttr(friction)
    # UsdPhysics leaves open how two frictions combine. PhysX's mean would make a caster drag.
    material.GetPrim().AddAppliedSchema("PhysxMaterialAPI")
    material.GetPrim().CreateAttribute(
        "physxMaterial:frictionCombineMode", Sdf.ValueTypeNames.Token, False, Sdf.VariabilityUniform
    ).Set("min")
    UsdShade.MaterialBindingAPI.Apply(prim).Bind(material, materialPurpose="physics")


def add_axle(path: str, base: Usd.Prim, wheel: Usd.Prim, at: Vector3) -> Usd.Prim:
    joint = UsdPhysics.RevoluteJoint.Define(base.GetStage(), path)
    joint.CreateAxisAttr(UsdPhysics.Tokens.y)
    joint.CreateBody0Rel().SetTargets([base.GetPath()])
    joint.CreateBody1Rel().SetTargets([wheel.GetPath()])
    joint.CreateLocalPos0Attr(at)
    return joint.GetPrim()


def add_motor(joint: Usd.Prim, torque: float) -> None:
    """A velocity drive of at most `torque`, in place of any that the joint has."""
    drive = UsdPhysics.DriveAPI.Apply(joint, UsdPhysics.Tokens.angular)
    drive.CreateTypeAttr(UsdPhysics.Tokens.force)
    drive.CreateStiffnessAttr(0.0)
    drive.CreateDampingAttr(torque / math.degrees(_FULL_TORQUE_AT))  # USD's is per degree.
    drive.CreateMaxForceAttr(torque)
    drive.CreateTargetVelocityAttr(0.0)


def _add_shapes(parent: Usd.Prim, name: str, shapes: Sequence[Shape]) -> list[Usd.Prim]:
    stage, path = parent.GetStage(), parent.GetPath()
    return [
        _add_shape(stage, path.AppendChild(f"{name}_{number}"), shape)
        for number, shape in enumerate(shapes)
    ]


def _add_shape(stage: Usd.Stage, path: Sdf.Path, shape: Shape) -> Usd.Prim:
    matrix, half = rigid(shape.at, shape.rpy), Gf.Vec3d(*shape.size) / 2
    if shape.kind == "box":
        # A cube's side is 2 unless it says otherwise.
        return place(stage.DefinePrim(path, "Cube"), Gf.Matrix4d().SetScale(half) * matrix)
    solid = (UsdGeom.Sphere if shape.kind == "sphere" else UsdGeom.Cylinder).Define(stage, path)
    solid.CreateRadiusAttr(half[0])
    solid.CreateExtentAttr([-half, half])
    if shape.kind == "cylinder":
        solid.CreateHeightAttr(shape.size[2])
    return place(solid.GetPrim(), matrix)
