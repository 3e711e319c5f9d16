"""Reading the jointed mechanisms of a USD stage, as they are posed in it. Needs the `usd` extra."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics

from alight.geometry import Array
from alight.ground.importing.model import NO_POINTS, Joint, Link, Model, Scanner, UnfitError
from alight.worlds.usd.articulations import Hinge, body_of, end_of, hinges_of, prims_of
from alight.worlds.usd.gprims import START, value_of
from alight.worlds.usd.stage import Geometry, Piece, metres_from_stage, open_stage

_RTX = "omni:sensor:Core:"


class UsdRobots:
    """Joints and frames are named as a robot file's `asset` takes them."""

    def __init__(self, path: Path) -> None:
        self._name, self._stage = path.stem, open_stage(path, "robot", is_strict=False)
        self._upright = Gf.Matrix4d(metres_from_stage(self._stage).T.tolist())
        self._prims, self._geometry = prims_of(self._stage), Geometry(self._stage)
        self._name_counts = Counter(prim.GetName() for prim in self._prims)
        self._members: dict[Sdf.Path | None, list[Usd.Prim]] = defaultdict(list)
        self._pieces: dict[Sdf.Path | None, list[Piece]] = defaultdict(list)
        for prim in self._prims:
            self._members[body_of(prim)].append(prim)
        for piece in self._geometry.pieces:
            self._pieces[body_of(self._stage.GetPrimAtPath(piece.path))].append(piece)

    def models(self) -> Iterator[Model]:
        """One for each set of bodies that joints hold together."""
        hinges: dict[Sdf.Path, list[Hinge]] = defaultdict(list)
        for hinge in hinges_of(self._prims):
            for body in hinge.bodies if all(hinge.bodies) else ():
                hinges[body].append(hinge)
        if not hinges:
            raise UnfitError(
                "it has no UsdPhysics joints between rigid bodies. Give a robot that is rigged "
                "for physics, or its URDF"
            )
        while hinges:
            # Either end of a joint may be the parent, so the tree grows from the busiest body.
            bodies, joints = [max(hinges, key=lambda body: len(hinges[body]))], {}
            for parent in bodies:
                for hinge in hinges.pop(parent):
                    end = hinge.bodies.index(parent)
                    if (child := hinge.bodies[1 - end]) not in bodies:
                        joints[str(child)] = self._joint(hinge.prim, end, str(parent))
                        bodies.append(child)
            yield self._model(bodies, joints)

    def _model(self, bodies: list[Sdf.Path], joints: dict[str, Joint]) -> Model:
        prims = [prim for body in bodies for prim in self._members[body]]
        frames = (p for p in prims if p.IsA(UsdGeom.Xformable) and not p.IsA(UsdGeom.Gprim))
        inside = tuple(f"{body}{end}" for body in bodies for end in "/ ")
        return Model(
            self._name,
            {str(body): Link(self._points(body), self._mass(body)) for body in bodies},
            joints,
            faces_x=False,
            sensors=[scanner for prim in prims if (scanner := self._scanner(prim))],
            frames={self._name_of(prim): self._frame(prim) for prim in frames},
            unread=[each for each in self._geometry.unreadable if each.startswith(inside)],
        )

    def _name_of(self, prim: Usd.Prim) -> str:
        return str(prim.GetName() if self._name_counts[prim.GetName()] == 1 else prim.GetPath())

    def _transform(self, prim: Usd.Prim) -> Gf.Matrix4d:
        """From its coordinates to metres with z up."""
        world = UsdGeom.XformCache(START).GetLocalToWorldTransform(prim)
        if prim.GetTypeName() and not prim.IsA(UsdGeom.Xformable):
            # Only Isaac Sim knows that its sensors' types have a transform.
            world = UsdGeom.Xformable(prim).GetLocalTransformation(START) * world
        return world * self._upright

    def _frame(self, prim: Usd.Prim) -> Array:
        return np.array(self._transform(prim).RemoveScaleShear()).T

    def _points(self, body: Sdf.Path) -> Array:
        pieces = [piece for piece in self._pieces[body] if piece.collides] or self._pieces[body]
        return np.concatenate([NO_POINTS, *(piece.points() for piece in pieces)])

    def _mass(self, body: Sdf.Path) -> float:
        """The body's own mass overrides those of its colliders."""
        own, *parts = (value_of(prim, "physics:mass", 0.0) for prim in self._members[body])
        return (own or sum(parts)) * UsdPhysics.GetStageKilogramsPerUnit(self._stage)

    def _joint(self, prim: Usd.Prim, end: int, parent: str) -> Joint:
        local = Gf.Matrix4d().SetRotate(Gf.Quatd(value_of(prim, f"physics:localRot{end}")))
        local.SetTranslateOnly(Gf.Vec3d(value_of(prim, f"physics:localPos{end}")))
        holder = self._transform(end_of(prim, end))
        name, centre = self._name_of(prim), np.array((local * holder).ExtractTranslation())
        along = {"Y": 1, "Z": 2}.get(value_of(prim, "physics:axis"), 0)
        axis = np.array((local * holder.RemoveScaleShear()).GetRow3(along).GetNormalized())
        if not prim.IsA(UsdPhysics.RevoluteJoint):
            is_fixed = prim.IsA(UsdPhysics.FixedJoint)
            return Joint(name, parent, "fixed" if is_fixed else "slides", centre, axis)
        sweep = value_of(prim, "physics:upperLimit") - value_of(prim, "physics:lowerLimit")
        speed = math.radians(value_of(prim, "physxJoint:maxJointVelocity", 0.0)) or None
        return Joint(name, parent, "swings" if 0 <= sweep < 355 else "spins", centre, axis, speed)

    def _scanner(self, prim: Usd.Prim) -> Scanner | None:
        """Isaac Sim's PhysX, raycast and RTX lidars."""
        kind, unit = prim.GetTypeName(), UsdGeom.GetStageMetersPerUnit(self._stage)
        if kind not in ("Lidar", "IsaacRaycastSensor", "OmniLidar"):
            return None
        near, far = (unit * value_of(prim, name, 0) for name in ("minRange", "maxRange"))
        view, step = value_of(prim, "horizontalFov"), value_of(prim, "horizontalResolution")
        stated = {
            "range_min": near or value_of(prim, f"{_RTX}nearRangeM"),
            "range_max": far or value_of(prim, f"{_RTX}farRangeM"),
            "beams": view / step if view and step else value_of(prim, "numRays"),
            "rate": value_of(prim, "rotationRate") or value_of(prim, f"{_RTX}scanRateBaseHz"),
        }
        return Scanner(
            self._name_of(self._anchor(prim)),
            self._frame(prim),
            {key: value for key, value in stated.items() if value},
            (-math.radians(view) / 2, math.radians(view) / 2) if view else None,
        )

    def _anchor(self, sensor: Usd.Prim) -> Usd.Prim:
        """Its parent if that lies at the same place, since Newton knows no sensor's type."""
        parent = sensor.GetParent()
        apart = math.dist(self._frame(sensor)[:3, 3], self._frame(parent)[:3, 3])
        return parent if parent.IsA(UsdGeom.Xformable) and apart < 0.001 else sensor
