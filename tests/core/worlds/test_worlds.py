import math

import numpy as np
import pytest

from alight.core.grid import Grid
from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground import courses
from alight.ground.courses import Floor
from alight.ground.routes import planner
from alight.worlds import Box, Cylinder, World, load_world
from alight.worlds.gazebo import read_gazebo_world
from alight.worlds.generate import KINDS, TRAINING, generate_world
from alight.worlds.room import load_room
from support import room

BOX = "<box><size>2 1 0.5</size></box>"
POST = "<cylinder><radius>0.1</radius><length>1</length></cylinder>"


def model(geometry, pose="<pose>0 0 0.25 0 0 0</pose>", link_pose=""):
    collision = f"<collision name='c'><geometry>{geometry}</geometry></collision>"
    return f"<model name='thing'>{pose}<link name='l'>{link_pose}{collision}</link></model>"


def read(tmp_path, content):
    path = tmp_path / "test.world"
    path.write_text(f"<?xml version='1.0'?><sdf version='1.9'><world>{content}</world></sdf>")
    return read_gazebo_world(path)


@pytest.mark.parametrize("kind", KINDS)
def test_generated_worlds_repeat_and_hold_a_course(kind, turtlebot, jackal):
    for robot in (turtlebot, jackal):
        world = load_world(f"{kind}:3", robot)
        assert world == load_world(kind, robot, seed=3)
        course = Floor(world, robot).course(np.random.default_rng(0))
        assert course.route_length + 1e-6 >= math.dist(course.start[:2], course.goal) >= 2 - 1e-6


def test_no_seed_gives_training_an_evaluation_world(jackal):
    for seed in range(5):
        trained_on = generate_world("mixed", seed, jackal, stream=TRAINING)
        assert trained_on.obstacles != load_world("mixed", jackal, seed).obstacles


@pytest.mark.parametrize(("number", "count"), [(0, 209), (6, 201)])
def test_barn_worlds_have_all_their_cylinders(barn, number, count):
    obstacles = read_gazebo_world(barn / f"world_{number}.world").obstacles
    assert [each.radius for each in obstacles] == [0.075] * count


def test_poses_compose(tmp_path):
    pose = "<pose degrees='true'>1 2 0 0 0 90</pose>"
    (box,) = read(tmp_path, model(BOX, pose, "<pose>1 0 0.25 0 0 0</pose>")).obstacles
    assert box == pytest.approx(Box(1, 3, math.pi / 2, 2, 1, 0, 0.5))


def test_a_box_on_its_side_is_still_a_box(tmp_path):
    (box,) = read(tmp_path, model(BOX, f"<pose>0 0 0.5 {math.pi / 2} 0 0</pose>")).obstacles
    assert box == pytest.approx(Box(0, 0, 0, 2, 0.5, 0, 1))


def test_a_pose_saved_by_the_editor_wins(tmp_path):
    state = "<state><model name='thing'><pose>4 5 0.5 0 0 0</pose></model></state>"
    (post,) = read(tmp_path, model(POST) + state).obstacles
    assert post == pytest.approx(Cylinder(4, 5, 0.1, 0, 1))


def test_what_gazebo_forgives_is_read(tmp_path):
    plugin = "<plugin><link><Pose/></link></plugin><gz:policies gz:type='x'/>"
    (path := tmp_path / "test.sdf").write_text(
        "<!-- a licence -- and more -->\n<?xml version='1.0'?>\n"
        f"<sdf xmlns='http://sdformat.org'><world>{plugin}{model(BOX)}</world></sdf>"
    )
    assert read_gazebo_world(path).obstacles == (Box(0, 0, 0, 2, 1, 0, 0.5),)


def test_a_model_that_is_only_drawn_is_named(tmp_path, caplog):
    assert not read(tmp_path, model(BOX).replace("collision", "visual")).obstacles
    assert "for want of a <collision>: 'thing'" in caplog.text


def test_a_robot_drives_under_a_shelf(tmp_path):
    ground = "<include><uri>model://ground_plane</uri></include>"
    world = read(tmp_path, ground + model(BOX, "<pose>0 0 1 0 0 0</pose>"))
    assert (len(world.up_to(0.5).obstacles), len(world.up_to(1.0).obstacles)) == (0, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (model("<mesh><uri>a.dae</uri></mesh>"), "not on this computer: a.dae"),
        (model(BOX, "<pose>0,5 0 0 0 0 0</pose>"), "<pose> must hold 6"),
        (model(BOX, "<pose relative_to='door'>0 0 0 0 0 0</pose>"), "relative to 'door'"),
        ("<include><uri>model://cafe</uri></include>", "not on this computer: model://cafe"),
        (model(BOX).replace("collision", "colision"), "<colision>: did you mean <collision>"),
        (model(BOX, "<Pose>1 0 0 0 0 0</Pose>"), "line 1: unknown element <Pose>"),
        (f"<state><insertions>{model(BOX)}</insertions></state>", "inserts a model"),
        (f"</world><world>{model(BOX)}", "several <world>"),
        ("<model>", "not valid XML"),
    ],
)
def test_geometry_that_cannot_be_read_is_named(tmp_path, content, cause):
    with pytest.raises(AlightError, match=cause):
        read(tmp_path, content)


def frame(name, pose="", attributes=""):
    return f"<frame name='{name}' {attributes}>{pose}</frame>"


CORNER = frame("corner", "<pose degrees='true'>3 2 0.25 0 0 90</pose>")
TURNED = "<pose rotation_format='quat_xyzw'>3 2 0.25 0 0 1 1</pose>"
AHEAD = "<pose relative_to='{}'>1 0 0 0 0 0</pose>"


@pytest.mark.parametrize(
    "content",
    [
        CORNER + model(BOX, AHEAD.format("corner")),
        CORNER + model(BOX, "<pose relative_to='corner'/>", "<pose>1 0 0 0 0 0</pose>"),
        model(BOX, "<pose frame='b'/>") + frame("b", AHEAD.format("a")) + frame("a", TURNED),
        CORNER + frame("a", "", "attached_to='corner'") + model(BOX, AHEAD.format("a")),
        model(BOX, CORNER, AHEAD.format("corner")),
        model(BOX, CORNER).replace("<geometry>", AHEAD.format("corner") + "<geometry>"),
        model(BOX, TURNED, "<pose>7 7 7 0 0 1</pose>").replace(
            "<geometry>", AHEAD.format("__model__") + "<geometry>"
        ),
        f"<model name='m'>{TURNED}{model(BOX, AHEAD.format('__model__'))}</model>",
        f"<model name='m'>{CORNER}</model>" + model(BOX, AHEAD.format("m::corner")),
        model(
            BOX,
            f"<link name='post'>{TURNED}</link><joint name='j'><child>post</child></joint>",
            AHEAD.format("j"),
        ),
    ],
    ids=range(10),
)
def test_a_pose_is_relative_to_the_frame_that_it_names(tmp_path, content):
    (box,) = read(tmp_path, content).obstacles
    assert box == pytest.approx(Box(3, 3, math.pi / 2, 2, 1, 0, 0.5))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (model(BOX, "<pose relative_to='thing'/>"), "'thing' rests on itself"),
        (
            "".join(frame(n, AHEAD.format(n + 1)) for n in range(1500))
            + model(BOX, AHEAD.format(0)),
            "over 100 frames",
        ),
        (2 * CORNER + model(BOX, AHEAD.format("corner")), "2 frames there have that name"),
        (CORNER + model(BOX, "<pose relative-to='corner'/>"), "did you mean 'relative_to'"),
        (model(BOX, "<pose degrees='yes'>0 0 0 0 0 90</pose>"), "degrees='yes'"),
        (model(BOX, "<pose><x>3</x></pose>"), "holds <x>"),
        (model(BOX, 2 * TURNED), "has 2 <pose> elements"),
        (model(BOX + POST), "several shapes"),
        ("<state><deletions><name>thing</name></deletions></state>", "deletes a model"),
        (
            f"<model name='m'><collision><geometry>{BOX}</geometry></collision></model>",
            "lies in <sdf><world><model>. Put it in a <link>",
        ),
        (f"<group>{model(BOX)}</group>", "lies in <sdf><world><group><model><link>"),
    ],
    ids=range(11),
)
def test_a_pose_or_a_shape_in_doubt_is_refused(tmp_path, content, cause):
    with pytest.raises(AlightError, match=cause):
        read(tmp_path, content)


def test_a_link_that_is_only_drawn_is_named_and_so_is_what_is_buried(tmp_path, caplog):
    table = model(BOX).replace("</model>", "<link name='top'><visual/></link></model>")
    cellar = model(POST, "<pose>0 0 -2 0 0 0</pose>").replace("thing", "cellar")
    assert len(read(tmp_path, table + cellar).obstacles) == 1
    assert "<collision>: 'thing::top'" in caplog.text
    assert "below the floor: 'cellar'" in caplog.text


@pytest.mark.parametrize(
    ("obstacle", "fault"),
    [
        ("x: 100, y: 50, radius: 20", "lies outside"),
        ("x: 2.5, y: 2.5, radius: 0.6", "lies outside"),
        ("x: 0, y: 0, radius: 0.2, bottom: 75", "lies outside"),
        ("x: 1, y: 0, length: 80, width: 40", "fills"),
        ("x: 2.1, y: 0, length: 0.4, width: 9", None),
        ("x: 0, y: 0, radius: 0.001", None),
        ("x: 0, y: 0, length: 4, width: 4, top: 0.2", None),
    ],
)
def test_a_rooms_obstacles_must_be_in_it(tmp_path, obstacle, fault):
    path = tmp_path / "lab.yaml"
    path.write_text(f"x: [-2, 2]\ny: [-2, 2]\nheight: 2\nobstacles: [{{{obstacle}}}]")
    if fault is None:
        assert len(load_room(path).obstacles) == 1
        return
    with pytest.raises(AlightError, match=rf"lab\.yaml: obstacle 1, .* {fault} the room"):
        load_room(path)


def test_a_vast_world_is_refused_before_its_grid_is_made(tmp_path, turtlebot):
    world = read(tmp_path, model(BOX) + model(BOX, "<pose>900 900 0.25 0 0 0</pose>"))
    with pytest.raises(AlightError, match=r"test\.world measures 904 x 903 m"):
        Floor(world, turtlebot)


def test_a_course_on_one_of_two_floors_has_its_length(turtlebot):
    solid = np.ones((200, 300), bool)
    solid[20:30, 30:130] = solid[150:160, 180:280] = False  # Two straight corridors.
    floor = Floor(World("two", (0, 0, 15, 10), map=Grid(solid, 0.05, Pose())), turtlebot)
    drawn = [floor.course(np.random.default_rng(seed)) for seed in range(8)]
    assert {each.start.y > 5 for each in drawn} == {False, True}
    for each in drawn:
        assert each.route_length == pytest.approx(math.dist(each.start[:2], each.goal), abs=0.06)


def test_a_vast_floor_gives_a_start_and_routes_but_no_courses(monkeypatch, turtlebot):
    for module in (courses, planner):
        monkeypatch.setattr(module, "MOST_FIELD_CELLS", 5000)
    floor = Floor(room(), turtlebot)
    assert floor.central_start() == Pose()
    with pytest.raises(AlightError, match="over 13 square metres of open floor"):
        floor.course(np.random.default_rng(0))
    terrain = planner.Terrain(turtlebot.footprint, room().grid(0.05), None, np.empty((0, 2)), None)
    route = planner.plan_route(terrain, np.array([-2.0, 0]), np.array([2.0, 0]), None)
    assert np.median(np.diff(route[:, 0])) == pytest.approx(0.1)
