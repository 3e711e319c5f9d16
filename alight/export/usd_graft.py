"""A user's USD file inside our stage. The file is only referenced; what must change in it is
overridden from our side."""

from pathlib import Path

from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics

from alight.export.usd_parts import add_frame
from alight.worlds.usd.articulations import prims_of
from alight.worlds.usd.gprims import START
from alight.worlds.usd.stage import metres_from_stage, open_stage

_SHARED = Sdf.Path("/Overrides")


class Graft:
    """`prims` are those of the file opened alone, and every method takes one of them. Overrides
    come first, and `attach` last, so that USD composes the file once."""

    def __init__(self, stage: Usd.Stage, parent: str, file: Path, what: str) -> None:
        self._stage, self._parent, self._file = stage, parent, file.resolve()
        self.name = f"{what} {file}"
        self.source = open_stage(file, what)
        self.prims = prims_of(self.source)
        self.metres = UsdGeom.GetStageMetersPerUnit(self.source)
        self.kilograms = UsdPhysics.GetStageKilogramsPerUnit(self.source)
        self._upright = Gf.Matrix4d(metres_from_stage(self.source).T.tolist())
        self._transforms = UsdGeom.XformCache(START)

    def path(self, prim: Usd.Prim) -> str:
        """Where it lies in our stage."""
        return f"{self._parent}{prim.GetPath()}"

    def transform(self, prim: Usd.Prim) -> Gf.Matrix4d:
        """From its coordinates to metres with z up."""
        return self._transforms.GetLocalToWorldTransform(prim) * self._upright

    def place(self, pose: Gf.Matrix4d) -> None:
        """`pose` takes the file, once it is in metres with z up, to where it belongs."""
        add_frame(self._stage, self._parent, self._upright * pose)

    def override(self, prim: Usd.Prim) -> Usd.Prim:
        """What is written to the result holds for the prim. Nothing can be written inside an
        instance, so there it goes to a class that all its fellow instances inherit too."""
        if not prim.IsInstanceProxy():
            return self._stage.OverridePrim(self.path(prim))
        instance = prim.GetParent()
        while not instance.IsInstance():
            instance = instance.GetParent()
        self._stage.CreateClassPrim(_SHARED)
        prototype = instance.GetPrototype().GetName()
        shared = _SHARED.AppendChild(Sdf.Path(self._parent).name + prototype)
        self.override(instance).GetInherits().AddInherit(shared)
        return self._stage.OverridePrim(prim.GetPath().ReplacePrefix(instance.GetPath(), shared))

    def single_out(self, prim: Usd.Prim) -> Usd.Prim:
        """As `override`, for this prim alone: no instance holds it any more."""
        for path in prim.GetPath().GetPrefixes():
            if (holder := self.source.GetPrimAtPath(path)).IsInstance():
                self._stage.OverridePrim(self.path(holder)).SetInstanceable(False)
        return self._stage.OverridePrim(self.path(prim))

    def attach(self) -> None:
        """Every root prim, since a file may have no default prim, or keep things beside it."""
        for prim in self.prims:
            if prim.IsA(UsdPhysics.Scene):
                self.override(prim).SetActive(False)
            elif not prim.IsInstanceProxy():
                self._keep_relationships(prim)
        for root in self.source.GetPseudoRoot().GetChildren():
            holder = self._stage.DefinePrim(self.path(root))
            holder.GetReferences().AddReference(str(self._file), root.GetPath())

    def _keep_relationships(self, prim: Usd.Prim) -> None:
        """A reference drops those that lead to another root prim, such as /Looks."""
        root = prim.GetPath().GetPrefixes()[0]
        for relationship in prim.GetAuthoredRelationships():
            targets = relationship.GetTargets()
            if all(target.HasPrefix(root) for target in targets):
                continue
            ours = self.override(prim).CreateRelationship(relationship.GetName(), False)
            if not ours.HasAuthoredTargets():
                ours.SetTargets([f"{self._parent}{target}" for target in targets])


def collides(prim: Usd.Prim) -> bool:
    collision = UsdPhysics.CollisionAPI(prim)
    return bool(collision) and collision.GetCollisionEnabledAttr().Get() is not False
