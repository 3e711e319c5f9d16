"""Gazebo worlds as they ship: includes, search rules, meshes and floors."""

import math
import multiprocessing
import struct

import numpy as np
import pytest
import shapely

from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.courses import Floor
from alight.worlds import Box, load_world
from alight.worlds.gazebo import ForeignGeometryError
from alight.worlds.meshes.files import read_mesh_file
from alight.worlds.meshes.solids import solid
from alight.worlds.patches import worlds_to_train_in
from alight.worlds.room import load_room
from alight_sim.ground.gazebo.staging import staged_world
from support import shared_data

CUBE = solid("Cube")
FUEL = "https://fuel.gazebosim.org/1.0/OpenRobotics/models"
GROUND = "<include><uri>model://ground_plane</uri></include>"


def box(size):
    return f"<box><size>{size}</size></box>"


def model(geometry, pose="0 0 0.5 0 0 0", name="thing", more="<static>1</static>"):
    link = f"<link name='l'><collision name='c'><geometry>{geometry}</geometry></collision></link>"
    return f"<model name='{name}'><pose>{pose}</pose>{more}{link}</model>"


def include(uri, more="", attributes=""):
    return f"<include {attributes}><uri>{uri}</uri>{more}</include>"


def mesh(uri, more=""):
    return f"<mesh><uri>{uri}</uri>{more}</mesh>"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def put_model(folder, content):
    write(folder / "model.config", "<model>R&D<sdf version='1.6'>the.sdf</sdf></model>")
    write(folder / "the.sdf", f"<sdf version='1.6'>{content}</sdf>")


CRATE = model(box("2 1 1"), "7 7 0.5 0 0 0", "crate")


@pytest.fixture
def read(tmp_path, monkeypatch, turtlebot):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    def read(content, robot=turtlebot):
        text = f"<sdf version='1.9'><world name='w'>{content}</world></sdf>"
        path = write(tmp_path / "ws/my lab é/worlds/lab.world", text)
        return load_world(path, robot) if robot else load_room(path)

    read.package = tmp_path / "ws/my lab é"
    return read


def plan(world, at=0.1):
    kept = (each for each in world.obstacles if each.bottom <= at <= each.top)
    return shapely.union_all([shapely.Polygon(each.outline()) for each in kept])


def assert_covers(world, *bounds, at=0.1):
    assert plan(world, at).bounds == pytest.approx(bounds, abs=0.006)


@pytest.mark.parametrize(
    ("uri", "folder", "variable"),
    [
        ("model://crate", "ws/my lab é/worlds/crate", None),
        ("model://crate", "ws/my lab é/worlds/models/crate", None),
        ("model://kit/crate/", "ws/my lab é/models/kit/crate", None),
        ("model://Crate", "ws/my lab é/models/crate", None),
        ("model://crate", "home/.gazebo/models/crate", None),
        ("model://crate", "far/crate", "GZ_SIM_RESOURCE_PATH"),
        ("model://crate", "far/crate", "IGN_GAZEBO_RESOURCE_PATH"),
        ("model://crate", "far/crate", "GAZEBO_MODEL_PATH"),
        ("crate", "far/crate", "SDF_PATH"),
        ("model://crate", "far/share/kit/models/crate", "AMENT_PREFIX_PATH"),
        ("package://kit/things/crate", "far/share/kit/things/crate", "AMENT_PREFIX_PATH"),
        ("../things/crate/the.sdf", "ws/my lab é/things/crate", None),
        ("file://things/a%20crate", "ws/my lab é/things/a crate", None),
        ("file:///home/ann/ws/src/lab/things/crate", "ws/my lab é/things/crate", None),
        (f"{FUEL}/A Crate", "home/.gz/fuel/fuel.gazebosim.org/openrobotics/models/a crate/3", None),
        (
            f"{FUEL}/A%20Crate/2",
            "far/fuel.ignitionrobotics.org/OpenRobotics/models/A Crate/2",
            "GZ_FUEL_CACHE_PATH",
        ),
    ],
)
def test_a_model_is_found_where_gazebo_looks(read, tmp_path, monkeypatch, uri, folder, variable):
    put_model(tmp_path / folder, CRATE)
    if variable:
        monkeypatch.setenv(variable, f":/absent:{tmp_path / 'far'}")
    assert read(include(uri)).obstacles == (Box(7, 7, 0, 2, 1, 0, 1),)


def test_the_path_comes_before_the_folder_beside_and_the_newest_version_is_read(read, monkeypatch):
    put_model(read.package / "models/crate", model(box("5 5 1")))
    put_model(far := read.package / "far/crate", CRATE)
    versions = [("1.4", "old"), ("1.10", "the"), ("1.9", "old")]
    write(far / "model.config", "".join(f"<sdf version='{x}'>{y}.sdf</sdf>" for x, y in versions))
    monkeypatch.setenv("GZ_SIM_RESOURCE_PATH", str(far.parent))
    assert read(include("model://crate")).obstacles[0].length == 2


def test_every_missing_model_is_named_but_the_sun_and_the_ground(read):
    uris = f"{FUEL}/Sun", f"{FUEL}/Ground Plane", f"{FUEL}/Depot", "model://shelf"
    with pytest.raises(AlightError, match=r"computer: \S+Depot, model://shelf\. .* fuel download"):
        read("".join(map(include, uris)))


TURNED = "<pose degrees='true'>3 2 0.5 0 0 90</pose>"
BY_CORNER = "<placement_frame>end</placement_frame><pose degrees='1'>3 3 0 0 0 90</pose>"
MOVED = "<link element_id='l'><pose action='add'>0 0 0 0 0 1.5707963</pose></link>"


@pytest.mark.parametrize(
    "content",
    [
        include("model://crate", TURNED),
        include("model://crate", BY_CORNER),
        f"<frame name='f'>{TURNED}</frame>" + include("model://crate", "<pose relative_to='f'/>"),
        f"<model name='m'>{TURNED}{include('model://crate', '<pose/>')}</model>",
        "<model name='m'>" + include("model://crate", TURNED, "merge='true'") + "</model>",
        "<model name='m'>" + include("model://crate", BY_CORNER, "merge='true'") + "</model>",
        include("model://crate", "<name>a</name>")
        + f"<state><model name='a'>{TURNED}</model></state>",
        include(
            "model://crate",
            f"<pose>3 2 0.5 0 0 0</pose><experimental:params>{MOVED}</experimental:params>",
        ),
        "<xacro:property name='x' value='3'/>"
        + include("model://crate", TURNED.replace("3", "${x}")),
    ],
    ids=range(9),
)
def test_an_include_places_its_model(read, content):
    end = "<frame name='end'><pose>1 0 -0.5 0 0 0</pose></frame>"
    put_model(read.package / "models/crate", CRATE.replace("<link", f"{end}<link"))
    assert_covers(read(content), 2.5, 1, 3.5, 3)


def test_includes_without_end_are_refused(read, monkeypatch):
    monkeypatch.setattr("alight.worlds.sdf.document.MOST_ELEMENTS", 10_000)
    put_model(read.package / "a", f"<model name='a'>{include('model://b')}</model>")
    put_model(read.package / "b", f"<model name='b'>{include('model://a')}</model>")
    with pytest.raises(AlightError, match=r"in a circle: .*a/the.sdf includes .*b/the.sdf"):
        read(include("model://a"))
    put_model(read.package / "m0", CRATE)
    for n in range(9):
        put_model(read.package / f"m{n + 1}", f"<model>{10 * include(f'model://m{n}')}</model>")
    with pytest.raises(AlightError, match="includes over 10,000 elements"):
        read(include("model://m9"))


def collada(unit=1.0, transform="", inside=None, up="Z_UP"):
    inside = inside or "<instance_geometry url='#g'/>"
    corners = " ".join(f"0 {each}" for each in CUBE.triangles.ravel())
    return f"""<COLLADA xmlns='http://www.collada.org/2005/11/COLLADASchema' version='1.4.1'>
    <asset><unit meter='{unit}'/><up_axis>{up}</up_axis></asset>
    <library_geometries><geometry id='g'><mesh>
    <source id='s'><float_array>{" ".join(map(str, CUBE.points.ravel()))}</float_array></source>
    <vertices id='v'><input semantic='POSITION' source='#s'/></vertices>
    <triangles count='12'><input semantic='NORMAL' offset='0'/>
    <input semantic='VERTEX' source='#v' offset='1'/><p>{corners}</p></triangles>
    </mesh></geometry></library_geometries>
    <library_visual_scenes><visual_scene id='all'><node id='n' name='n'>{transform}{inside}</node>
    </visual_scene></library_visual_scenes><scene><instance_visual_scene url='#all'/></scene>
    </COLLADA>"""


CORNERS = CUBE.points[CUBE.triangles] * (2, 1, 1) + (1, 0, 0)
BINARY_STL = b"solid".ljust(80) + struct.pack("<I", 12)
BINARY_STL += b"".join(struct.pack("<12fH", 0, 0, 0, *each.ravel(), 0) for each in CORNERS)
TEXT_STL = "".join(f"vertex {x} {y} {z}\n" for x, y, z in CORNERS.reshape(-1, 3)) + "endsolid"
OBJ = "".join(f"v {x} {y} {z} 1 1 1\r\n" for x, y, z in CUBE.points * (2, 1, 1) + (1, 0, 0))
OBJ += "".join(f"f {a + 1}/1/1 {b + 1}//1 {c - 8} # a face\r\n" for a, b, c in CUBE.triangles)
NODE = "<translate>10 0 0</translate><rotate>0 0 1 90</rotate><scale>10 20 10</scale>"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.stl", BINARY_STL),
        ("a.STL", f"solid a\n{TEXT_STL}"),
        ("a.obj", OBJ.encode("utf-8-sig")),
        ("a.obj", OBJ.replace("\n", "")),
        ("a.dae", collada(0.1, NODE)),
        ("a.DAE", collada(0.1, NODE, up="Y_UP").encode("utf-16")),
        ("a.dae", collada(1, "<matrix>2 0 0 1  0 -1 0 0  0 0 1 0  0 0 0 1</matrix>")),
    ],
    ids=range(7),
)
def test_a_mesh_is_scaled_and_solid(read, name, content):
    write(read.package / "models/kit/meshes" / name, content)
    world = read(model(mesh(f"model://kit/meshes/{name}", "<scale>2 3 1</scale>")))
    assert_covers(world, 0, -1.5, 4, 1.5)
    assert plan(world).area == pytest.approx(12, abs=0.05)


@pytest.mark.parametrize(("centre", "left"), [("false", 4.5), ("true", -0.5)])
def test_a_submesh_is_read_alone(read, centre, left):
    far = "<node name='far'><translate>5 0 0</translate><instance_geometry url='#g'/></node>"
    write(read.package / "a.dae", collada(inside=f"<instance_geometry url='#g'/>{far}"))
    part = f"<submesh><name>far</name><center>{centre}</center></submesh>"
    assert_covers(read(model(mesh("../a.dae", part))), left, -0.5, left + 1, 0.5)
    with pytest.raises(AlightError, match=r"no submesh 'near'\. Choose from: 'n', 'far'"):
        read(model(mesh("../a.dae", part.replace("far", "near"))))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.stl", BINARY_STL[:300], "a.stl"),
        ("a.stl", f"solid a\n{TEXT_STL[:200]}", "ends early"),
        ("a.obj", f"{OBJ}f 1 2 9", "faces that do not fit"),
        ("a.obj", OBJ.replace("v 0.0", "v nan"), "not finite"),
        ("a.dae", collada(inside="<instance_node url='#n'/>"), "hold themselves"),
        ("a.dae", collada().replace("'12'", "'9000000'"), "9,000,000 triangles"),
        ("a.dae", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.fbx", "", "COLLADA, STL or OBJ"),
    ],
    ids=range(8),
)
def test_a_mesh_that_cannot_be_read_is_named(read, name, content, cause):
    write(read.package / name, content)
    with pytest.raises(AlightError, match=cause):
        read(model(mesh(f"../{name}")))


def test_a_binary_stl_that_was_cut_off_is_said_to_be(read):
    write(read.package / "a.stl", bytes(80) + struct.pack("<I12f", 2, *range(12)))
    with pytest.raises(AlightError, match="ends early"):
        read(model(mesh("../a.stl")))


def test_collada_is_read_as_trimesh_reads_it():
    trimesh = pytest.importorskip("trimesh")
    path = shared_data("turtlebot3-worlds/models/turtlebot3_house/mailbox/meshes/mailbox.dae")
    theirs = trimesh.load_scene(path).convert_units("meters").bounds
    ours = np.concatenate([part.points for _, part in read_mesh_file(path)])
    assert np.array([ours.min(axis=0), ours.max(axis=0)]) == pytest.approx(theirs, abs=1e-5)


ROUND = "<radius>0.5</radius><length>2</length>"
LYING = f"0 {math.pi / 2} 0"
SQUARES = "".join(
    "<polyline>"
    + "".join(
        f"<point>{x * half} {y * half}</point>" for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))
    )
    + "<height>1</height></polyline>"
    for half in (2, 1)
)


@pytest.mark.parametrize(
    ("geometry", "angles", "x", "y", "area"),
    [
        (box("1 1 1"), f"0 {math.pi / 4} 0", 0.5**0.5, 0.5, 2**0.5),
        (f"<cylinder>{ROUND}</cylinder>", LYING, 1, 0.5, 2),
        (f"<capsule>{ROUND}</capsule>", LYING, 1.5, 0.5, 2 + math.pi / 4),
        (f"<cone>{ROUND}</cone>", LYING, 1, 0.5, 1),
        ("<sphere><radius>0.5</radius></sphere>", "1 2 3", 0.5, 0.5, math.pi / 4),
        ("<ellipsoid><radii>0.2 0.5 1</radii></ellipsoid>", LYING, 1, 0.5, math.pi / 2),
        (SQUARES, "0 0 0", 2, 2, 12),
    ],
    ids=range(7),
)
def test_the_lidar_sees_a_slice_of_every_shape(read, turtlebot, geometry, angles, x, y, area):
    height = turtlebot.lidar.z
    world = read(GROUND + model(geometry, f"0 0 {height * (geometry != SQUARES)} {angles}"))
    assert_covers(world, -x, -y, x, y, at=height)
    assert plan(world, height).area == pytest.approx(area, rel=0.015)


def walls(z=0.5, door=0):
    sides = [("6 0.1", 0, 3), ("0.1 6", 3, 0), ("0.1 6", -3, 0), (f"{6 - door} 0.1", door / 2, -3)]
    return "".join(
        model(box(f"{size} 1"), f"{x} {y} {z} 0 0 0", f"wall{n}")
        for n, (size, x, y) in enumerate(sides)
    )


@pytest.mark.parametrize(
    ("floor", "height"),
    [
        (GROUND + model(box("7 7 0.2"), "0 0 0.1 0 0 0"), 0.2),
        (model(box("7 7 0.2"), "0 0 -1.1 0 0 0"), -1),
        (include("model://ground_plane", "<pose>0 0 -0.1 0 0 0</pose>"), -0.1),
        (GROUND + model(box("7 7 0.1"), "0 0 1.05 0 0 0"), 0),
    ],
    ids=["slab", "cellar", "plane", "roof"],
)
def test_the_floor_is_where_things_stand(read, turtlebot, floor, height):
    world = read(floor + walls(height + 0.5))
    assert world.floor_height == height
    heights = [each[-2:] for each in world.up_to(turtlebot.height).obstacles]
    assert np.array(heights) == pytest.approx(np.tile((0, 1), (4, 1)))


def loaded_pallets():
    places = [(n, n % 3 * 1.25 - 1, n // 3 * 0.85) for n in range(6)]
    return "".join(
        model(box("1.2 0.8 0.15"), f"{x} {y} 0.075 0 0 0", f"pallet{n}")
        + model(box("0.5 0.5 0.5"), f"{x} {y} 0.4 0 0 0", f"load{n}")
        for n, x, y in places
    )


STAGE = model(box("5 4 0.3"), "0 0 0.15 0 0 0") + "".join(
    model(box("0.3 0.3 1"), f"{n / 2 - 2} 0 0.8 0 0 0", f"chair{n}") for n in range(8)
)


@pytest.mark.parametrize(
    "content",
    [
        GROUND + walls() + loaded_pallets(),
        GROUND + loaded_pallets(),
        walls() + loaded_pallets(),
        GROUND + walls() + STAGE,
        GROUND + model(box("3 3 0.08"), "0 0 0.04 0 0 0"),
    ],
    ids=["hall", "yard", "no ground", "stage", "kerb"],
)
def test_what_only_bears_many_things_is_no_floor(read, content):
    world = read(content)
    assert world.floor_height == 0
    assert len(world.obstacles) == content.count("<box>")


def test_a_small_slab_that_has_walls_is_a_floor(read):
    wall = model(box("3 0.1 1"), "0 1.45 0.6 0 0 0", "wall")
    assert read(GROUND + model(box("3 3 0.1"), "0 0 0.05 0 0 0") + wall).floor_height == 0.1


def test_a_floor_of_tiles_is_found_and_named(read, caplog):
    places = [f"{x} {y} 0.05 0 0 0" for x in (-2, 0, 2) for y in (-2, 0, 2)]
    tiles = "".join(model(box("2 2 0.1"), each, each) for each in places)
    assert read(GROUND + tiles + walls(0.6)).floor_height == 0.1
    assert "the level at 0.1 m" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GROUND + walls() + model("<plane/>", "0 0 2.5 0 0 0"), "below a floor at 2.5 m"),
        (model(box("1 1 1"), "5e5 4e6 0.5 0 0 0"), "4,000,000.5 m from its origin"),
        (model(box("1 1 1"), "1e300 0 0.5 0 0 0"), "1e.300 m from its origin"),
    ],
    ids=["ceiling", "UTM", "vast"],
)
def test_a_world_that_would_be_simulated_wrongly_is_refused(read, content, cause):
    with pytest.raises(AlightError, match=cause):
        read(content)


def test_only_what_drives_about_is_left_out(read, turtlebot):
    bolt = "<joint name='j' type='fixed'><parent>world</parent><child>l</child></joint>"
    arm = model(box("1 1 1"), name="arm", more=f"{bolt}<plugin filename='gz_ros2_control'/>")
    rover = model(box("1 1 1"), "5 0 0.5 0 0 0", "rover", "<plugin filename='diff_drive'/>")
    world = read(f"{arm}<model name='all'>{rover}{model(box('1 1 1'), '2 0 0.5 0 0 0')}</model>")
    assert [each.x for each in world.obstacles] == [0, 2]
    text, _ = staged_world(turtlebot, world, False)
    assert [x in text for x in ("arm", "thing", "rover", "ros2_control")] == [1, 1, 0, 0]


def test_a_plain_world_runs_no_macros_and_a_worker_can_expand_one_that_has_them(read):
    macros = "<xacro:property name='side' value='2'/>"
    put_model(read.package / "crate", model(box("${side} 1 1"), more=macros))
    with pytest.raises(AlightError, match=r"the\.sdf has xacro's macros"):
        read(include("model://crate"))
    content = macros + include("model://crate")
    assert_covers(read(content), -1, -0.5, 1, 0.5)
    worker = multiprocessing.get_context("fork").Process(target=read, args=[content], daemon=True)
    worker.start()
    worker.join()
    assert worker.exitcode == 0


def test_hills_are_left_to_gazebo(read):
    write(read.package / "a.obj", "v -9 -9 -1\nv 9 -9 1\nv 9 9 1\nv -9 9 -1\nf 1 2 3 4")
    with pytest.raises(ForeignGeometryError, match="ground, 'thing', is not level"):
        read(model(mesh("../a.obj"), "0 0 0 0 0 0"))


def test_what_is_loose_falls_onto_what_is_below(read):
    loose = "<static>false</static>"
    world = read(
        model(box("1 1 1"), "0 0 4 0 0 0", "upper", loose)
        + model(box("1 1 1"), "0 0 2 0 0 0", "lower", loose)
        + model(box("1 1 1"), "3 0 0 0 0 0", "sunk", loose)
        + model(box("1 1 1"), "6 0 2 0 0 0", "lamp")
    )
    assert sorted((x.x, x.bottom) for x in world.obstacles) == [(0, 0), (0, 1), (3, 0), (6, 1.5)]


def test_robots_and_actors_are_named_and_left_out(read, caplog):
    robot = model(
        box("1 1 1"), name="burger", more="<plugin filename='libgazebo_ros_diff_drive.so'/>"
    )
    assert not read(f"{robot}<actor name='ann'/>").obstacles
    assert "no scenery: 'burger'" in caplog.text
    assert "'ann'" in caplog.text


def test_drawn_meshes_are_solid_where_nothing_else_is(read):
    write(read.package / "a.dae", collada())
    assert_covers(
        read(GROUND + model(mesh("../a.dae")).replace("collision", "visual")), -0.5, -0.5, 0.5, 0.5
    )


@pytest.mark.parametrize("door", [0, 1])
def test_courses_lie_inside_the_walls_and_outside_what_is_hollow(read, turtlebot, door):
    tank = "".join(f"v {x} {y} {z}\n" for z in (0, 1) for x, y in ((0, 0), (2, 0), (2, 2), (0, 2)))
    write(read.package / "a.obj", tank + "f 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8")
    turned = f"<model name='m'><pose>0 0 0 0 0 0.4</pose>{walls(door=door)}</model>"
    world = read(turned + model(mesh("../a.obj"), "-1 -1 0 0 0 0"))
    inside = shapely.Polygon(Box(0, 0, 0.4, 6.1, 6.1).outline()) - shapely.box(-1, -1, 1, 1)
    floor, rng = Floor(world, turtlebot), np.random.default_rng(0)
    for course in (floor.course(rng) for _ in range(20)):
        assert inside.covers(shapely.MultiPoint([course.start[:2], course.goal]))
    assert floor.has_room_at(Pose(3.4, 3.4))
    assert worlds_to_train_in(str(world.source), turtlebot, 1, 0)[0].out_of_bounds


def test_drones_get_boxes_that_cover_a_leaning_pole(read):
    pole = "<cylinder><radius>0.1</radius><length>3</length></cylinder>"
    room = read(model(pole, f"0 0 1.2 0 {math.pi / 4} 0"), None)
    for along in np.linspace(-1, 1, 9):
        there = plan(room, 1.2 + along)
        assert there.covers(shapely.Point(along, 0).buffer(0.09))
        assert there.area < 0.4


def test_gazebo_is_given_nothing_to_download_or_to_refuse(read, turtlebot):
    drawn = f"<visual name='v'><geometry>{mesh(f'{FUEL}/A/1/files/a.obj')}</geometry></visual>"
    massless = "<inertial><mass>0</mass></inertial>"
    put_model(read.package / "crate", CRATE.replace("</link>", f"{drawn}{massless}</link>"))
    ground = include(f"{FUEL}/Ground Plane", "<pose>0 0 -1 0 0 0</pose>")
    text, _ = staged_world(turtlebot, read(ground + 2 * include("model://crate")), False)
    assert "http" not in text
    assert "<mass>0<" not in text
    assert (text.count('name="crate"'), text.count("<pose>7.0 7.0 1.5 ")) == (1, 2)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("world", 18),
        ("house", 111),
        *((f"dqn_stage{n}", x) for n, x in enumerate((4, 8, 8, 13), 1)),
    ],
)
def test_the_turtlebots_worlds_load_as_they_ship(turtlebot, name, count):
    world = load_world(shared_data(f"turtlebot3-worlds/worlds/turtlebot3_{name}.world"), turtlebot)
    assert len(world.obstacles) == count
