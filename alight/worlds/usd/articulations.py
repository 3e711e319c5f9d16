"""The jointed mechanisms of a stage."""

from typing import NamedTuple

from pxr import Sdf, Usd, UsdPhysics

from alight.worlds.usd.gprims import value_of


class Hinge(NamedTuple):
    """A joint of any kind, and the rigid body at each end: None where it holds to the world."""

    prim: Usd.Prim
    bodies: tuple[Sdf.Path | None, Sdf.Path | None]


class Articulation(NamedTuple):
    root: Sdf.Path
    bodies: set[Sdf.Path]
    joints: list[Hinge]

    @property
    def is_anchored(self) -> bool:
        return any(None in joint.bodies for joint in self.joints)


def prims_of(stage: Usd.Stage) -> list[Usd.Prim]:
    return list(stage.Traverse(Usd.TraverseInstanceProxies()))


def body_of(prim: Usd.Prim) -> Sdf.Path | None:
    """The rigid body that a prim moves with."""
    while prim and not prim.HasAPI(UsdPhysics.RigidBodyAPI):
        prim = prim.GetParent()
    return prim.GetPath() if prim else None


def end_of(joint: Usd.Prim, end: int) -> Usd.Prim:
    """The prim, perhaps an invalid one, in which the joint's end 0 or 1 is placed."""
    targets = joint.GetRelationship(f"physics:body{end}").GetTargets()
    return joint.GetStage().GetPrimAtPath(targets[0]) if targets else Usd.Prim()


def hinges_of(prims: list[Usd.Prim]) -> list[Hinge]:
    """The joints among them that are enabled."""
    return [
        Hinge(prim, (body_of(end_of(prim, 0)), body_of(end_of(prim, 1))))
        for prim in prims
        if prim.IsA(UsdPhysics.Joint) and value_of(prim, "physics:jointEnabled")
    ]


def articulations_of(stage: Usd.Stage) -> list[Articulation]:
    """A root may be marked on an ancestor of the bodies, on one of them, or on a joint."""
    prims = prims_of(stage)
    bodies = [prim.GetPath() for prim in prims if prim.HasAPI(UsdPhysics.RigidBodyAPI)]
    joints = hinges_of(prims)
    found: list[Articulation] = []
    for root in (prim.GetPath() for prim in prims if prim.HasAPI(UsdPhysics.ArticulationRootAPI)):
        members = {body for body in bodies if body.HasPrefix(root)}
        own = [joint for joint in joints if joint.prim.GetPath() == root]
        while True:
            members |= {body for joint in own for body in joint.bodies if body}
            reached = [joint for joint in joints if members.intersection(joint.bodies)]
            if len(reached) <= len(own):
                break
            own = reached
        if not any(members & earlier.bodies for earlier in found):
            found.append(Articulation(root, members, own))
    return found
