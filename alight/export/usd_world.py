"""A world in the stage: generated scenery, or a user's file, on a floor."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics

from alight.export.solids import scenery_of, walker_parts
from alight.export.usd_graft import Graft, collides
from alight.export.usd_parts import add_body, add_mesh, add_part, make_solid
from alight.export.usd_prims import Prims
from alight.worlds.meshes.mesh import Piece, boxes_of
from alight.worlds.slicing.floors import Floors
from alight.worlds.usd.articulations import articulations_of
from alight.worlds.usd.stage import Geometry
from alight.worlds.world import RUG, USD_SUFFIXES, WALL_HEIGHT, World

_SCENERY, _BAKED, _FLOOR = "/World/Scenery", "/World/Baked", "/World/Floor"
_DISTORTION = 1e-3


def add_world(stage: Usd.Stage, world: World, prims: Prims, reach: float | None) -> Prims:
    """`reach` is as in Links."""
    floors: tuple[str, ...] = ()
    if file := world.source_among(USD_SUFFIXES):
        floors = _graft_scenery(stage, file, reach or WALL_HEIGHT)
    else:
        add_part(stage, _SCENERY, scenery_of(world))
    walkers = []
    for part in walker_parts(world.walkers):
        walkers.append(f"/World/{part.name}")
        UsdPhysics.RigidBodyAPI(add_body(stage, walkers[-1], part)).CreateKinematicEnabledAttr(True)
    floors = floors or (_add_floor(stage, world),)
    return replace(prims, scenery=_SCENERY, floors=floors, walkers=tuple(walkers))


def _add_floor(stage: Usd.Stage, world: World) -> str:
    """To physics a plane has no edges. Its size is what is drawn."""
    stage.DefinePrim(_FLOOR, "Xform")
    plane, half = UsdGeom.Plane.Define(stage, f"{_FLOOR}/plane"), max(map(abs, world.bounds)) + 1
    plane.CreateWidthAttr(2 * half)
    plane.CreateLengthAttr(2 * half)
    plane.CreateExtentAttr([(-half, -half, 0), (half, half, 0)])
    make_solid(plane.GetPrim(), 1.0)
    return str(plane.GetPath())


def _graft_scenery(stage: Usd.Stage, file: Path, reach: float) -> tuple[str, ...]:
    """What collides is what `read_usd_world` slices. Returns the file's own floors."""
    graft = Graft(stage, _SCENERY, file, "world")
    graft.place(Gf.Matrix4d())
    pieces = Geometry(graft.source, _hold_still(graft)).pieces
    boxes = boxes_of(pieces)
    solid, standing = np.array([piece.collides for piece in pieces], bool), boxes[:, 1, 2] > RUG
    in_the_way = standing & (boxes[:, 0, 2] <= reach)
    if not (solid & in_the_way).any():
        solid |= in_the_way
    chosen = [pieces[index] for index in np.flatnonzero(solid)]
    paths = np.array(_make_colliders(stage, graft, chosen), str)
    graft.attach()
    if Floors(chosen, boxes[solid], reach).highest(boxes[solid & in_the_way]) is None:
        return ()
    return tuple(dict.fromkeys(paths[np.abs(boxes[solid, 1, 2]) <= RUG].tolist()))


def _hold_still(graft: Graft) -> set[Sdf.Path]:
    """Courses are planned through scenery that stays put. Returns the file's own robots' prims,
    which are left out."""
    robots = [each for each in articulations_of(graft.source) if not each.is_anchored]
    left_out = {body for robot in robots for body in robot.bodies or [robot.root]}
    for prim in graft.prims:
        if prim.GetPath() in left_out or prim.IsA(UsdPhysics.Joint):
            graft.override(prim).SetActive(False)
        for schema in (UsdPhysics.RigidBodyAPI, UsdPhysics.ArticulationRootAPI):
            if prim.HasAPI(schema):
                graft.override(prim).RemoveAPI(schema)
    return left_out


def _make_colliders(stage: Usd.Stage, graft: Graft, pieces: list[Piece]) -> list[str]:
    """The path of each piece's collider. Physics ignores point instancers and has no oval or
    sheared primitives, so all of those become one mesh."""
    instancers = filter(None, map(UsdGeom.PointInstancer, graft.prims))
    prototypes = {path for each in instancers for path in each.GetPrototypesRel().GetTargets()}
    paths, baked = [], []
    for piece in pieces:
        prim = graft.source.GetPrimAtPath(piece.path)
        is_scattered = not prototypes.isdisjoint(prim.GetPath().GetPrefixes())
        if is_scattered or _is_distorted(prim, graft.transform(prim)):
            baked.append(piece.mesh.corners(piece.placement))
            paths.append(_BAKED)
            _enable_collision((graft.override if is_scattered else graft.single_out)(prim), False)
            continue
        paths.append(graft.path(prim))
        if not collides(prim):
            _enable_collision(graft.override(prim), True)
        if _is_approximated_by_engine(prim):
            approximation = UsdPhysics.MeshCollisionAPI(graft.override(prim))
            approximation.CreateApproximationAttr(UsdPhysics.Tokens.none)
    if baked:
        points = np.concatenate(baked).reshape(-1, 3)
        mesh = add_mesh(stage, _BAKED, points, np.arange(len(points)).reshape(-1, 3))
        UsdPhysics.CollisionAPI.Apply(mesh)
        UsdGeom.Imageable(mesh).CreatePurposeAttr(UsdGeom.Tokens.guide)
    return paths


def _enable_collision(prim: Usd.Prim, is_enabled: bool) -> None:
    UsdPhysics.CollisionAPI.Apply(prim).CreateCollisionEnabledAttr(is_enabled)


def _is_distorted(prim: Usd.Prim, transform: Gf.Matrix4d) -> bool:
    """Whether the transform does what a collider's rotation and dimensions cannot express."""
    axes = np.array(transform)[:3, :3]
    scales = np.linalg.norm(axes, axis=1)
    if (np.abs(np.triu(axes @ axes.T, 1)) > _DISTORTION * np.outer(scales, scales)).any():
        return True
    if prim.IsA(UsdGeom.Cylinder) or prim.IsA(UsdGeom.Cone):
        scales = np.delete(scales, "XYZ".index(prim.GetAttribute("axis").Get()))
    elif not (prim.IsA(UsdGeom.Sphere) or prim.IsA(UsdGeom.Capsule)):
        return False
    return bool(np.ptp(scales) > _DISTORTION * scales.max())


def _is_approximated_by_engine(prim: Usd.Prim) -> bool:
    """Each engine decomposes or simplifies a mesh in its own way, and one that cannot takes the
    hull, which closes doors. What stands still can collide as its triangles."""
    collision = UsdPhysics.MeshCollisionAPI(prim)
    exact = "none", "convexHull", "boundingCube", "boundingSphere"
    return bool(collision) and collision.GetApproximationAttr().Get() not in exact
