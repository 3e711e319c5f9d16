"""Parts as UsdPhysics prims."""

import math
from collections.abc import Sequence

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

from alight.core.shapes import box_points
from alight.export.parts import Part, Shape
from alight.geometry import Array, Vector3

_MOST_BOXES = 200
"""More than this, as in a map, become one mesh: engines are slow to load a prim for each."""
_CORNERS = box_points(1)
_FACES = np.ravel(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)
_FULL_TORQUE_AT = 0.05
"""The error of a wheel's speed, in rad/s, at which its motor gives all it has."""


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
    if part.visuals:
        kind = Sdf.ValueTypeNames.Color3fArray
        UsdGeom.PrimvarsAPI(frame).CreatePrimvar("displayColor", kind).Set([part.colour])
    is_drawn = part.visuals == part.collisions
    for shape in _add_shapes(frame, "shape" if is_drawn else "collision", part.collisions):
        make_solid(shape, part.friction)
        if not is_drawn:
            UsdGeom.Imageable(shape).CreatePurposeAttr(UsdGeom.Tokens.guide)
    _add_shapes(frame, "visual", () if is_drawn else part.visuals)
    return frame


def make_solid(shape: Usd.Prim, friction: float) -> None:
    """The shapes below one parent share their material."""
    UsdPhysics.CollisionAPI.Apply(shape)
    material = UsdShade.Material.Define(shape.GetStage(), shape.GetPath().ReplaceName("surface"))
    surface = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
    surface.CreateStaticFrictionAttr(friction)
    surface.CreateDynamicFrictionAttr(friction)
    # UsdPhysics leaves open how two frictions combine. PhysX's mean would make a caster drag.
    material.GetPrim().AddAppliedSchema("PhysxMaterialAPI")
    material.GetPrim().CreateAttribute(
        "physxMaterial:frictionCombineMode", Sdf.ValueTypeNames.Token, False, Sdf.VariabilityUniform
    ).Set("min")
    UsdShade.MaterialBindingAPI.Apply(shape).Bind(material, materialPurpose="physics")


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
    stage, path = parent.GetStage(), f"{parent.GetPath()}/{name}"
    boxes = [shape for shape in shapes if shape.kind == "box" and not any(shape.rpy[:2])]
    if len(boxes) > _MOST_BOXES:
        merged = set(boxes)
        rest = [shape for shape in shapes if shape not in merged]
        return [add_mesh(stage, path, *_merge(boxes)), *_add_shapes(parent, name, rest)]
    return [_add_shape(stage, f"{path}_{number}", shape) for number, shape in enumerate(shapes)]


def add_mesh(stage: Usd.Stage, path: str, points: Array, faces: Array) -> Usd.Prim:
    """`faces` (m, corners) index `points` (n, 3), counter-clockwise from outside."""
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreatePointsAttr(points)
    mesh.CreateExtentAttr(np.array([points.min(axis=0), points.max(axis=0)]))
    mesh.CreateFaceVertexCountsAttr([faces.shape[1]] * len(faces))
    mesh.CreateFaceVertexIndicesAttr(faces.ravel().tolist())
    mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    return mesh.GetPrim()


def _merge(boxes: Sequence[Shape]) -> tuple[Array, Array]:
    """The points and faces of upright boxes."""
    size, at, rpy = np.array([box[1:] for box in boxes]).transpose(1, 2, 0)[..., None]
    x, y, z = _CORNERS.T[:, None] * size
    cos, sin = np.cos(rpy[2]), np.sin(rpy[2])
    points = (np.array([cos * x - sin * y, sin * x + cos * y, z]) + at).reshape(3, -1).T
    return points, (len(_CORNERS) * np.arange(len(boxes))[:, None] + _FACES).reshape(-1, 4)


def _add_shape(stage: Usd.Stage, path: str, shape: Shape) -> Usd.Prim:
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
