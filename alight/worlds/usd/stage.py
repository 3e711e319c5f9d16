"""Opening a stage, and finding its geometry. Metres, with z up."""

import logging
import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom, UsdPhysics, UsdUtils

from alight.errors import AlightError
from alight.geometry import Array
from alight.worlds.meshes.mesh import Mesh, MeshError, Piece
from alight.worlds.slicing.scenery import MOST_PIECES
from alight.worlds.usd.faults import all_gaps, harmless_gaps, why_unopened
from alight.worlds.usd.gprims import START, read_gprim, value_of
from alight.worlds.world import some_of

DEEPEST = 200
_Z_FROM_Y_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
# Prototypes often lie below an `over`, where the usual predicate finds nothing.
_CHILDREN = Usd.TraverseInstanceProxies(Usd.PrimIsActive)
_log = logging.getLogger(__name__)


def open_stage(path: Path, what: str, is_strict: bool = True) -> Usd.Stage:
    """With every payload. `what` names its kind in errors. Unless `is_strict`, as Newton is, a
    broken reference that loses nothing gets only a warning."""
    if not path.is_file():
        raise AlightError(f"cannot read {what} {path}: there is no such file. Check the path")
    hushed = UsdUtils.CoalescingDiagnosticDelegate()  # USD would print its own account.
    try:
        stage = Usd.Stage.Open(str(path.absolute()))
    except (Tf.ErrorException, UnicodeError) as error:
        raise AlightError(f"{what} {path} is not USD: {why_unopened(path, error)}") from None
    finally:
        del hushed
    gaps = all_gaps(stage)
    harmless = harmless_gaps(stage) if gaps and not is_strict else []
    if problems := [gap for gap in gaps if gap not in harmless]:
        raise AlightError(
            f"{what} {path} is incomplete: {some_of(problems, 3)}. Nothing is fetched from the "
            "network: collect its assets in a local folder, or remove those references"
        )
    if harmless:
        _log.warning("%s %s has references to nothing: %s", what, path, some_of(harmless, 3))
    for key, usual in (("metersPerUnit", "centimetres"), ("upAxis", "y up")):
        if not stage.HasAuthoredMetadata(key):
            _log.warning("%s %s states no %s, which in USD means %s", what, path, key, usual)
    if not 0 < (unit := UsdGeom.GetStageMetersPerUnit(stage)) < math.inf:
        raise AlightError(f"{what} {path} has metersPerUnit = {unit:g}. Give 1 for metres")
    if (axis := UsdGeom.GetStageUpAxis(stage)) not in ("Y", "Z"):
        raise AlightError(f'{what} {path} has upAxis = "{axis}". Give "Y" or "Z"')
    return stage


def metres_from_stage(stage: Usd.Stage) -> Array:
    """The 4 x 4 transform from the stage's own units and axes."""
    scale = np.diag([*[UsdGeom.GetStageMetersPerUnit(stage)] * 3, 1])
    return _Z_FROM_Y_UP @ scale if UsdGeom.GetStageUpAxis(stage) == "Y" else scale


class _Inherited(NamedTuple):
    placement: Array
    visible: bool = True
    purpose: str = "default"
    collides: bool = False
    approximation: str = "none"


def _is_foreign_collider(prim: Usd.Prim) -> bool:
    """A shape whose type only another program's plugin knows."""
    is_known = not prim.GetTypeName() or prim.IsA(Usd.Typed)
    return not is_known and prim.HasAPI(UsdPhysics.CollisionAPI)


class Geometry:
    """The pieces of a stage that collide or are rendered, but for those below `without`."""

    def __init__(self, stage: Usd.Stage, without: Collection[Sdf.Path] = ()) -> None:
        self._stage, self._without, self._top = stage, without, metres_from_stage(stage)
        self._read: dict[tuple[Sdf.Path, str], tuple[Mesh, Array]] = {}
        self._instancers: list[Usd.Prim] = []
        self.unreadable: dict[str, bool] = {}
        """What is wrong with a prim, and whether it collides."""
        self.pieces = list(self._below(stage.GetPseudoRoot(), _Inherited(self._top)))

    def _below(self, prim: Usd.Prim, state: _Inherited) -> Iterator[Piece]:
        if prim.GetPath() in self._without:
            return
        if (path := prim.GetPath()).pathElementCount > DEEPEST:
            # Colliders may lie below it.
            self.unreadable[f"{path.GetPrefixes()[0]} is nested over {DEEPEST} deep"] = True
            return
        state = self._inherit(prim, state)
        try:
            if prim.IsA(UsdGeom.PointInstancer):
                yield from self._instances(prim, state)
                return
            rendered = state.visible and state.purpose in ("default", "render")
            if prim.IsA(UsdGeom.Gprim) and (state.collides or rendered):
                yield self._piece(prim, state)
            elif state.collides and _is_foreign_collider(prim):
                raise MeshError(f"is a {prim.GetTypeName()}")
        except MeshError as error:
            self.unreadable[f"{prim.GetPath()} {error}"] = state.collides
        for child in prim.GetFilteredChildren(_CHILDREN):
            if child.GetSpecifier() == Sdf.SpecifierDef:
                yield from self._below(child, state)

    def _inherit(self, prim: Usd.Prim, state: _Inherited) -> _Inherited:
        placement, visible, purpose, collides, approximation = state
        if frame := UsdGeom.Xformable(prim):
            parent = self._top if frame.GetResetXformStack() else placement
            placement = parent @ np.array(frame.GetLocalTransformation(START)).T
        if (own := prim.GetAttribute("purpose")) and own.HasAuthoredValue():
            purpose = own.Get()
        if prim.HasAPI(UsdPhysics.CollisionAPI):
            collides = value_of(prim, "physics:collisionEnabled")
        visible = visible and value_of(prim, "visibility") != "invisible"
        approximation = value_of(prim, "physics:approximation", approximation)
        return _Inherited(placement, visible, purpose, collides, approximation)

    def _piece(self, prim: Usd.Prim, state: _Inherited) -> Piece:
        source = prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim
        key = source.GetPath(), state.approximation if state.collides else "none"
        if key not in self._read:
            try:
                self._read[key] = read_gprim(prim, key[1])
            except (TypeError, ValueError) as error:
                raise MeshError("has an attribute of the wrong type") from error
        mesh, within = self._read[key]
        if not (np.isfinite(state.placement).all() and np.isfinite(within).all()):
            raise MeshError("has a size or a transform that is not finite")
        return Piece(str(prim.GetPath()), mesh, state.placement @ within, state.collides)

    def _instances(self, prim: Usd.Prim, state: _Inherited) -> Iterator[Piece]:
        instancer = UsdGeom.PointInstancer(prim)
        prototypes = list(map(self._stage.GetPrimAtPath, instancer.GetPrototypesRel().GetTargets()))
        if not all(prototypes) or prim in self._instancers:
            raise MeshError("has a prototype that is missing, or is itself")
        indices = list(value_of(prim, "protoIndices", []))
        if not all(0 <= index < len(prototypes) for index in indices):
            raise MeshError("has protoIndices that do not fit its prototypes")
        options = instancer.ExcludeProtoXform, instancer.IgnoreMask
        frames = np.array(instancer.ComputeInstanceTransformsAtTime(START, START, *options))
        if len(frames) != len(indices) or not np.isfinite(frames).all():
            raise MeshError("has positions that do not fit its protoIndices")
        self._instancers.append(prim)
        local = state._replace(placement=np.eye(4))
        kits = [list(self._below(each, local)) if each.IsActive() else [] for each in prototypes]
        self._instancers.pop()
        if sum(len(kits[index]) for index in indices) > MOST_PIECES:
            raise MeshError(f"makes over {MOST_PIECES:,} shapes")
        shown = instancer.ComputeMaskAtTime(START) or [True] * len(indices)
        for index, frame, is_shown in zip(indices, frames, shown, strict=False):
            for piece in kits[index] if is_shown else ():
                yield piece._replace(placement=state.placement @ frame.T @ piece.placement)
