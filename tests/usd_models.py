"""USD files as users have them: in other units and axes, with instances, and on test rigs."""

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdPhysics, UsdShade

from alight.robots import load_robot
from alight.robots.ground import Asset
from support import altered

ROVER_LIDAR = {"x": 0.06, "y": -0.04, "z": 0.3}
_SIDES = (1, 0), (-1, 0), (0, 1), (0, -1)
_CORNERS = [(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)]
_FACES = [0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3]


class Model:
    """Written in centimetres and grams with y up. Methods take metres with z up."""

    def __init__(self, path):
        self.stage = Usd.Stage.CreateNew(str(path))
        UsdGeom.SetStageMetersPerUnit(self.stage, 0.01)
        UsdGeom.SetStageUpAxis(self.stage, "Y")
        UsdPhysics.SetStageKilogramsPerUnit(self.stage, 0.001)

    @staticmethod
    def point(x, y, z):
        return 100.0 * x, 100.0 * z, -100.0 * y

    def add(self, path, kind="Xform", at=(0, 0, 0), degrees=0.0, **attributes):
        prim = self.stage.DefinePrim(path, kind)
        UsdGeom.Xformable(prim).AddTranslateOp().Set(self.point(*at))
        UsdGeom.Xformable(prim).AddRotateYOp().Set(degrees)
        for name, value in attributes.items():
            prim.GetAttribute(name).Set(value)
        return prim

    def solid(self, path, kind, *place, **attributes):
        prim = self.add(path, kind, *place, **attributes)
        UsdPhysics.CollisionAPI.Apply(prim)
        return prim

    def blocks(self, path, *blocks):
        """One mesh of boxes, each a centre and a size."""
        corners = np.concatenate([np.multiply(_CORNERS, size) + at for at, size in blocks])
        return self.solid(
            path,
            "Mesh",
            points=[self.point(*corner) for corner in corners.tolist()],
            faceVertexCounts=[4] * 6 * len(blocks),
            faceVertexIndices=[8 * n + corner for n in range(len(blocks)) for corner in _FACES],
        )

    def sheet(self, path, *corners):
        """One face, counter-clockwise from its front."""
        points, indices = [self.point(*each) for each in corners], list(range(len(corners)))
        return self.solid(
            path, "Mesh", points=points, faceVertexCounts=[len(points)], faceVertexIndices=indices
        )

    def body(self, path, kilograms, *place):
        prim = self.add(path, "Xform", *place)
        UsdPhysics.RigidBodyAPI.Apply(prim)
        UsdPhysics.MassAPI.Apply(prim).CreateMassAttr(1000.0 * kilograms)
        return prim

    def joint(self, schema, path, *ends):
        """Each end is a body's path and a point in it."""
        joint = schema.Define(self.stage, path)
        for end, (body, at) in enumerate(ends):
            joint.GetPrim().GetRelationship(f"physics:body{end}").SetTargets([body] if body else [])
            joint.GetPrim().GetAttribute(f"physics:localPos{end}").Set(self.point(*at))
        return joint

    def instance(self, path, of, *place):
        prim = self.add(path, "Xform", *place)
        prim.GetReferences().AddInternalReference(of)
        prim.SetInstanceable(True)


def write_rover(path, **asset):
    """A robot with that file as its asset. It stands away from the origin, turned, and bolted to
    a rig. One wheel's joint is written backward, and the other's has limits."""
    model, origin = Model(path), (0, 0, 0)
    rover = model.add("/Rover", "Xform", (1.0, 2.0, 0.5), 120.0)
    UsdPhysics.ArticulationRootAPI.Apply(rover)
    model.solid("/Rover/Bench", "Cube", (0, 0, -0.5), size=100.0)
    model.body("/Rover/Hull", 4.0, (-0.05, 0, 0.1))
    model.blocks("/Rover/Hull/Shell", ((0, 0, 0.02), (0.4, 0.24, 0.16)))
    caster = model.solid("/Rover/Hull/Caster", "Sphere", (-0.15, 0, -0.08), radius=2.0)
    ice = UsdShade.Material.Define(model.stage, "/Looks/Ice")
    UsdPhysics.MaterialAPI.Apply(ice.GetPrim()).CreateDynamicFrictionAttr(0.0)
    UsdShade.MaterialBindingAPI.Apply(caster).Bind(ice, materialPurpose="physics")
    model.joint(UsdPhysics.FixedJoint, "/Rover/Bolt", (None, origin), ("/Rover/Hull", origin))
    model.body("/Rover/Mast", 0.1, tuple(ROVER_LIDAR.values()))
    model.solid("/Rover/Mast/Housing", "Sphere", radius=3.0)
    mast = ("/Rover/Hull", (0.11, -0.04, 0.2)), ("/Rover/Mast", origin)
    model.joint(UsdPhysics.FixedJoint, "/Rover/MastJoint", *mast)
    model.stage.CreateClassPrim("/Tyre")
    model.solid("/Tyre/Rubber", "Cylinder", radius=6.0, height=1.0, axis="Z")
    for name, y in (("Port", 0.15), ("Starboard", -0.15)):
        model.body(f"/Rover/{name}", 0.2, (0, y, 0.06))
        model.instance(f"/Rover/{name}/Tyre", "/Tyre")
        ends = [("/Rover/Hull", (0.05, y, -0.04)), (f"/Rover/{name}", origin)]
        joint = model.joint(
            UsdPhysics.RevoluteJoint, f"/Rover/{name}Axle", *ends[:: 1 if y > 0 else -1]
        )
        joint.CreateAxisAttr("Z")
        if y > 0:
            joint.CreateLowerLimitAttr(-90.0)
            joint.CreateUpperLimitAttr(90.0)
            for turn in (joint.CreateLocalRot0Attr, joint.CreateLocalRot1Attr):
                turn(Gf.Quatf(0, 0, 1, 0))
    model.stage.Save()
    named = {"left_wheels": ["PortAxle"], "right_wheels": ["StarboardAxle"], "lidar": "Mast"}
    return altered(
        load_robot("diffbot").model_copy(update={"name": "rover"}),
        mass=4.5,
        height=0.33,
        footprint={"radius": None, "length": 0.4, "width": 0.31, "offset": -0.05},
        drive={"wheel_radius": 0.06, "track": 0.3},
        lidar=ROVER_LIDAR,
    ).model_copy(update={"asset": Asset(usd=path, **named | asset)})


def write_hall(path):
    """6 x 6 m, with its floor and walls in one mesh, and a wall 1.5 m ahead of the origin."""
    model = Model(path)
    walls = [((3 * x, 3 * y, 1), (6.1 - 6 * abs(x), 6.1 - 6 * abs(y), 2)) for x, y in _SIDES]
    screen, floor = ((1.55, 0, 0.5), (0.1, 1, 1)), ((0, 0, -0.05), (6.1, 6.1, 0.1))
    model.blocks("/Hall/Shell", floor, screen, *walls)
    model.stage.CreateClassPrim("/Crate")
    model.blocks("/Crate/Wood", ((0, 0, 0.3), (0.6, 0.3, 0.6)))
    model.instance("/Hall/Crate", "/Crate", (-1, 1, 0), 30.0)
    model.instance("/Hall/OtherCrate", "/Crate", (1, -2, 0), -50.0)
    UsdPhysics.RigidBodyAPI.Apply(model.solid("/Hall/Box", "Cube", (0, 2, 0.3), 20.0, size=60.0))
    model.solid("/Hall/Post", "Cylinder", (-2, -1, 0.5), radius=20.0, height=100.0, axis="Y")
    model.solid("/Hall/Cone", "Cone", (2, 2, 0.5), radius=40.0, height=100.0, axis="Y")
    model.solid("/Hall/Ball", "Sphere", (-2, 2.2, 0.35), radius=35.0)
    gate = model.blocks("/Hall/Gate", *(((x, -2, 0.5), (0.1, 0.1, 1)) for x in (-1.5, -0.5)))
    UsdPhysics.MeshCollisionAPI.Apply(gate).CreateApproximationAttr("convexHull")
    rack = model.blocks("/Hall/Rack", *(((2.4, y, 0.5), (0.3, 0.1, 1)) for y in (-2.2, -1.2)))
    UsdPhysics.MeshCollisionAPI.Apply(rack).CreateApproximationAttr("convexDecomposition")
    model.add("/Hall/Ghost", "Cube", (-1.5, 0, 0.3), size=60.0)
    bollards = UsdGeom.PointInstancer.Define(model.stage, "/Hall/Bollards")
    bollard = model.blocks("/Hall/Bollards/Kit/Bollard", ((0, 0, 0.4), (0.2, 0.2, 0.8)))
    bollards.CreatePrototypesRel().SetTargets([bollard.GetPath()])
    bollards.CreateProtoIndicesAttr([0, 0])
    bollards.CreatePositionsAttr([model.point(0.3, -1, 0), model.point(0.8, 1.2, 0)])
    UsdPhysics.Scene.Define(model.stage, "/Physics").CreateGravityMagnitudeAttr(1.0)
    model.stage.Save()
    return path


AWKWARD = "sheet facing away", "floor facing down", "mirrored mesh", "oval", "egg"


def write_awkward(path, shape):
    """One of AWKWARD, which stands 1 m ahead of the origin. The floor is 8 x 8 m."""
    model = Model(path)
    if shape == "sheet facing away":
        model.sheet("/Sheet", (1, -1, 0), (1, 1, 0), (1, 1, 1), (1, -1, 1))
    elif shape == "floor facing down":
        model.sheet("/Floor", (-4, -4, 0), (-4, 4, 0), (4, 4, 0), (4, -4, 0))
        model.blocks("/Block", ((1.5, 0, 0.5), (1, 1, 1)))
    elif shape == "mirrored mesh":
        _scale(model.blocks("/Block", ((-1.5, 0, 0.5), (1, 1, 1))), -1, 1, 1)
    elif shape == "oval":
        post = model.solid("/Post", "Cylinder", (1.2, 0, 0.5), radius=20.0, height=100.0, axis="Y")
        _scale(post, 1, 1, 3)
    else:
        _scale(model.solid("/Egg", "Sphere", (1.2, 0, 0.1), radius=20.0), 1, 3, 3)
    model.stage.Save()
    return path


def _scale(prim, *factors):
    UsdGeom.Xformable(prim).AddScaleOp().Set(factors)
