import math

import numpy as np
import pytest

from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.courses import Floor
from alight.plant import PlantSetup, make_simulator
from alight.worlds import Box, Cylinder, World, load_world
from alight.worlds.room import load_room
from support import needs

pytest.importorskip("pxr")
import shapely
from pxr import Sdf, UsdUtils

from alight.export.usd import write_stage

METRES = 'metersPerUnit = 1\nupAxis = "Z"'
COLLIDES = 'apiSchemas = ["PhysicsCollisionAPI"]'
SQUARE = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
ELL = [(3, 1), (1, 1), (1, 3), (0, 3), (0, 0), (3, 0)]


def prim(kind, name, body="", at=(0, 0, 0), turn=(0, 0, 0), scale=(1, 1, 1), about=COLLIDES):
    return f"""def {kind} "{name}" ({about}) {{
        double3 xformOp:translate = {at}
        double3 xformOp:rotateXYZ = {turn}
        double3 xformOp:scale = {scale}
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateXYZ", "xformOp:scale"]
        {body}
    }}
    """


def cube(name, at, size=(1, 1, 1), body="", **more):
    return prim("Cube", name, f"double size = 1\n{body}", at, scale=size, **more)


def mesh(name, faces, body="", **more):
    """No two faces share a point, as when an exporter splits them for their normals."""
    points = [tuple(point) for face in faces for point in face]
    body += f"""
        point3f[] points = {points}
        int[] faceVertexCounts = {[len(face) for face in faces]}
        int[] faceVertexIndices = {list(range(len(points)))}"""
    return prim("Mesh", name, body, **more)


def sides(ring, top=2):
    pairs = zip(ring, [*ring[1:], ring[0]], strict=True)
    return [[(*a, 0), (*b, 0), (*b, top), (*a, top)] for a, b in pairs]


def block(ring, top=2):
    return [*sides(ring, top), [(*p, top) for p in ring], [(*p, 0) for p in ring[::-1]]]


def grown(ring, factor):
    return [(x * factor, y * factor) for x, y in ring]


@pytest.fixture
def read(tmp_path, jackal):
    def read(*prims, header=METRES):
        (tmp_path / "scene.usda").write_text(f"#usda 1.0\n(\n{header}\n)\n{''.join(prims)}")
        return load_world(tmp_path / "scene.usda", jackal)

    return read


def plan(world, at=None):
    """All that is solid, or only what a lidar at that height sees."""
    kept = (each for each in world.obstacles if at is None or each.bottom <= at <= each.top)
    return shapely.union_all([shapely.Polygon(each.outline()) for each in kept])


def assert_same(region, expected, within=0.005):
    assert region.buffer(within).covers(expected) and expected.buffer(within).covers(region)


@pytest.mark.parametrize("suffix", [".usd", ".usda", ".usdc", ".usdz"])
def test_an_exported_world_reads_back_without_its_robot(tmp_path, jackal, suffix):
    world, path = load_world("rooms:3", jackal), tmp_path / f"rooms{suffix}"
    write_stage(jackal, world, tmp_path / "rooms.usdc" if suffix == ".usdz" else path)
    if suffix == ".usdz":
        UsdUtils.CreateNewUsdzPackage(Sdf.AssetPath(str(tmp_path / "rooms.usdc")), str(path))
    back = load_world(path, jackal)
    assert back.source == path
    assert [type(each) for each in back.obstacles] == [type(each) for each in world.obstacles]
    assert back.walls() == pytest.approx(world.walls(), abs=1e-5)
    assert back.bounds == pytest.approx(plan(world).bounds, abs=0.011)


def test_units_and_a_y_up_axis_are_honoured_and_their_defaults_named(read, caplog):
    post = 'double radius = 10\ndouble height = 80\nuniform token axis = "Y"'
    (read_post,) = read(prim("Cylinder", "Post", post, (100, 40, 200)), header="").obstacles
    assert read_post == pytest.approx(Cylinder(1, -2, 0.1, 0, 0.8))
    assert "no metersPerUnit" in caplog.text and "no upAxis" in caplog.text


def test_nested_and_mirrored_transforms_keep_solids_solid(read):
    inner = mesh("Ell", block(ELL), at=(1, 0, 0))
    world = read(prim("Xform", "Outer", inner, (0, 5, 0), (0, 0, 90), (-1, 1, 1), about=""))
    assert_same(plan(world), shapely.Polygon([(-y, 4 - x) for x, y in ELL]))
    assert all(shapely.LinearRing(each.outline()).is_ccw for each in world.obstacles)


def test_references_payloads_and_both_kinds_of_instance_are_placed(read, tmp_path):
    shelf = prim("Xform", "Shelf", mesh("Ell", block(ELL)), about="")
    (tmp_path / "shelf.usda").write_text(f'#usda 1.0\n(defaultPrim = "Shelf")\n{shelf}')
    instance = "references = @shelf.usda@\ninstanceable = true"
    post = prim("Xform", "Post", cube("C", (0, 0, 0), (0.2, 0.2, 1)), (0, 0, 0.5))
    scatter = f"""rel prototypes = [</Posts/Kit/Post>]
        int[] protoIndices = [0, 0, 0]
        point3f[] positions = [(0, 0, 0), (1, 0, 0), (2, 0, 0)]
        float3[] scales = [(1, 1, 1), (1, 1, 1), (2, 2, 1)]
        int64[] invisibleIds = [1]
        over "Kit" {{\n{post}}}"""
    world = read(
        prim("Xform", "A", about=instance),
        prim("Xform", "B", at=(-1, 0, 0), turn=(0, 0, 180), about=instance),
        prim("Xform", "C", at=(5, 0, 0), about="payload = @shelf.usda@"),
        prim("PointInstancer", "Posts", scatter, (0, 9, 0), about=""),
    )
    ells = [ELL, [(-1 - x, -y) for x, y in ELL], [(x + 5, y) for x, y in ELL]]
    posts = [shapely.box(-0.1, 8.9, 0.1, 9.1), shapely.box(1.8, 8.8, 2.2, 9.2)]
    assert_same(plan(world), shapely.union_all([*map(shapely.Polygon, ells), *posts]))


@pytest.mark.parametrize(
    ("kind", "body", "z", "seen", "hit"),
    [
        ("Sphere", "double radius = 0.5", 0.0, 0.4, 0.5),
        ("Sphere", "double radius = 0.5", 0.7, 0.3, math.sqrt(0.5**2 - 0.37**2)),
        ("Cone", "double radius = 0.5\ndouble height = 1", 0.5, 0.35, 0.495),
        ("Capsule", "double radius = 0.5\ndouble height = 1", 0.0, 0.5, 0.5),
    ],
)
def test_the_lidar_sees_a_slice_and_the_body_meets_all(read, jackal, kind, body, z, seen, hit):
    world = read(prim(kind, "Shape", body, (1, 2, z))).up_to(jackal.height)
    assert_same(plan(world, jackal.lidar.z), shapely.Point(1, 2).buffer(seen), 0.008)
    assert_same(plan(world), shapely.Point(1, 2).buffer(hit), 0.008)


def test_a_lying_pipe_and_a_low_beam_are_hit_unseen_and_a_high_one_is_passed(read, jackal):
    pipe = 'double radius = 0.1\ndouble height = 2\nuniform token axis = "X"'
    beams = (mesh(f"B{y}", block(SQUARE, 1), at=(0, y, z)) for y, z in ((5, 0.31), (9, 0.34)))
    world = read(prim("Cylinder", "Pipe", pipe, (0, 0, 0.1)), *beams).up_to(jackal.height)
    assert plan(world, jackal.lidar.z).is_empty
    assert_same(plan(world), shapely.box(-1, -0.1, 1, 0.1) | shapely.box(-1, 4, 1, 6))


ROOMS = {
    "thick walls": [*sides(grown(SQUARE, 3.2)), *sides(grown(SQUARE, 3)[::-1])],
    "one skin, no ceiling": sides(grown(SQUARE, 3)),
    "closed, facing in": [face[::-1] for face in block(grown(SQUARE, 3))],
    "closed, facing out": block(grown(SQUARE, 3)),
}


@pytest.mark.parametrize("walls", ROOMS)
def test_courses_lie_inside_a_room_and_outside_its_solids(read, jackal, walls):
    bottomless = block(grown(SQUARE, 1.5))[:-1]
    world = read(mesh("Room", ROOMS[walls]), mesh("Machine", bottomless, at=(0, 1, 0)))
    floor, rng = Floor(world, jackal), np.random.default_rng(0)
    free = shapely.box(-3, -3, 3, 3) - shapely.box(-1.5, -0.5, 1.5, 2.5)
    assert plan(world).covers(shapely.Point(0, 1))
    for course in (floor.course(rng) for _ in range(10)):
        assert free.covers(shapely.MultiPoint([course.start[:2], course.goal]))


def test_a_doorway_in_one_concave_face_stays_open(read):
    wall = [(-2, 0), (-0.5, 0), (-0.5, 2), (0.5, 2), (0.5, 0), (2, 0), (2, 3), (-2, 3)]
    world = read(mesh("Wall", [[(x, 0, z) for x, z in wall]]))
    assert_same(plan(world), shapely.MultiLineString([[(-2, 0), (-0.5, 0)], [(0.5, 0), (2, 0)]]))


def test_a_collider_is_what_physics_makes_of_it(read):
    hull = 'uniform token physics:approximation = "convexHull"'
    assert_same(plan(read(mesh("Ell", block(ELL), hull))), shapely.Polygon(ELL).convex_hull)


def test_colliders_win_and_what_has_none_is_named(read, caplog):
    world = read(
        cube("Hidden", (0, 0, 0.5), body='token visibility = "invisible"'),
        cube("Skin", (0, 0, 0.5), (1.1, 1.1, 1), about=""),
        cube("Ghost", (3, 0, 0.5), body="bool physics:collisionEnabled = false"),
        cube("Off", (6, 0, 0.5), about=f"{COLLIDES}\nactive = false"),
    )
    assert world.obstacles == (Box(0, 0, 0, 1, 1, 0, 1),)
    assert caplog.text.endswith("having no collider: /Ghost\n")


def test_without_colliders_what_is_rendered_stands_in(read, caplog):
    hidden = f'token visibility = "invisible"\n{cube("Child", (6, 0, 0.5), about="")}'
    world = read(
        prim("Plane", "Ground"),
        cube("Drawn", (0, 0, 0.5), about=""),
        cube("Guide", (3, 0, 0.5), body='uniform token purpose = "guide"', about=""),
        prim("Xform", "Hidden", hidden, about=""),
        prim("BasisCurves", "Cable", about=""),
    )
    assert world.obstacles == (Box(0, 0, 0, 1, 1, 0, 1),)
    assert "no colliders" in caplog.text and "/Cable is a BasisCurves" in caplog.text


def test_courses_stay_on_the_floor_that_there_is(read, jackal):
    slab = mesh("Floor", block(grown(ELL, 3), 0.2), at=(0, 0, -0.2))
    posts = (cube(f"Post{n}", (*at, 0.5)) for n, at in enumerate([(0.5, 8.5), (8.5, 0.5)]))
    world = read(slab, *posts, cube("Ceiling", (4, 4, 3), (10, 10, 0.1)))
    assert world.bounds == pytest.approx((0, 0, 9, 9))
    assert plan(world).covers(shapely.box(3.1, 3.1, 8.9, 8.9))
    assert plan(world, jackal.lidar.z).area == pytest.approx(2)


def test_an_anchored_mechanism_is_scenery(read):
    body = 'apiSchemas = ["PhysicsCollisionAPI", "PhysicsRigidBodyAPI"]'
    bolt = 'def PhysicsFixedJoint "Bolt" (apiSchemas = ["PhysicsArticulationRootAPI"]) {\n'
    world = read(
        cube("Cabinet", (0, 0, 0.5), about=body), bolt, "rel physics:body1 = </Cabinet>\n}"
    )
    assert len(world.obstacles) == 1


@pytest.mark.parametrize("plant", ["fast", pytest.param("pybullet", marks=needs("pybullet"))])
def test_simulators_range_a_sliced_mesh_and_miss_what_is_low(read, jackal, plant):
    kerb = mesh("Kerb", block(ELL, 0.1), at=(1, -1.5, 0), scale=(0.2, 1, 1))
    world = read(kerb, mesh("Wall", block(ELL), at=(2, -1.5, 0)))
    simulator = make_simulator(plant, PlantSetup(jackal, world))
    simulator.reset([Pose()], 0)
    ranges = simulator.advance(0.1)[0].scan.ranges
    simulator.close()
    assert np.nanmedian(ranges[350:370]) == pytest.approx(2 - jackal.lidar.x, abs=0.02)


def test_a_sliced_mesh_can_be_exported(read, tmp_path, jackal):
    world = read(mesh("Ell", block(ELL)))
    write_stage(None, World("ell", world.bounds, world.obstacles), tmp_path / "again.usda")
    again = plan(load_world(tmp_path / "again.usda", jackal))
    assert_same(again, shapely.LinearRing(ELL))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("def Cube {", "is not USD"),
        ("", "holds no scenery"),
        (prim("Xform", "A", about="references = @gone.usd@"), "incomplete.*gone.usd"),
        (prim("Xform", "A", about="payload = @gone.usd@"), "incomplete.*gone.usd"),
        (prim("NurbsPatch", "Hood"), "/Hood is a NurbsPatch"),
        (prim("Mesh", "M", "int[] faceVertexCounts = [3]"), "/M has faces that do not fit"),
        (prim("PointInstancer", "P", "rel prototypes = [</Gone>]"), "/P has a prototype"),
        (prim("Gadget", "G"), "/G is a Gadget"),
        (prim("Mesh", "M", "float[] points = [1]"), "/M has an attribute of the wrong type"),
        (prim("PointInstancer", "P", "int[] protoIndices = [3]"), "/P has protoIndices"),
        pytest.param('def "A" {\n' * 300 + "}\n" * 300, "/A is nested over 200", id="deep"),
        (cube("A", (0, 0, 0)) + cube("Far", (900, 0, 0)), "901 m across, out to /Far"),
        (cube("Slab", (0, 0, 0), (9, 9, 0.1)), "/Slab, at a height of 0.05 m.*down"),
        (prim("Plane", "Ground", at=(0, 0, -1)) + cube("A", (0, 0, -0.5)), "-1 m.*up"),
    ],
)
def test_a_wrong_stage_is_refused_by_name(read, capfd, content, message):
    with pytest.raises(AlightError, match=message):
        read(content)
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"#usda 1.0\n# caf\xe9\n", "not UTF-8"),
        (b"\xef\xbb\xbf#usda 1.0\n", "is not USD"),
        (b'#usda 1.0\n(upAxis = "y")\n', 'upAxis = "y"'),
    ],
)
def test_a_badly_saved_stage_is_refused_by_its_cause(tmp_path, jackal, content, message):
    (tmp_path / "scene.usda").write_bytes(content)
    with pytest.raises(AlightError, match=message):
        load_world(tmp_path / "scene.usda", jackal)


def test_a_broken_reference_that_loses_nothing_is_only_named(read, caplog):
    world = read(
        cube("Crate", (0, 0, 0.5)),
        prim("Xform", "Off", about="references = @gone.usd@\nactive = false"),
        prim("Xform", "Bare", about="references = </visuals/bare>"),
    )
    assert len(world.obstacles) == 1
    assert "gone.usd" in caplog.text and "/visuals/bare" in caplog.text


def test_a_swarm_refuses_a_stage():
    with pytest.raises(AlightError, match="only ground robots"):
        load_room("hall.usd")
