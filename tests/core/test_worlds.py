import math

import numpy as np
import pytest

from alight.errors import AlightError
from alight.evaluation.courses import Floor
from alight.worlds import Box, Cylinder, load_world
from alight.worlds.gazebo import read_gazebo_world
from alight.worlds.generate import KINDS, TRAINING, generate_world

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
        (model("<mesh><uri>a.dae</uri></mesh>"), "model 'thing': its <mesh> cannot be read"),
        (model(POST, "<pose>0 0 0 0.5 0 0</pose>"), "cylinder is tilted"),
        (model(BOX, "<pose>0,5 0 0 0 0 0</pose>"), "<pose> must hold 6"),
        (model(BOX, "<pose relative_to='door'>0 0 0 0 0 0</pose>"), "relative to 'door'"),
        ("<include><uri>model://cafe</uri></include>", "includes model://cafe"),
        (model(BOX).replace("collision", "colision"), "<colision>: did you mean <collision>"),
        (model(BOX, "<Pose>1 0 0 0 0 0</Pose>"), "line 1: unknown element <Pose>"),
        (model("<plane/>"), "<plane> lies at a height of 0.25"),
        (model(BOX).replace("'thing'", "'thing' placement_frame='l'"), "by its frame 'l'"),
        (f"<state><insertions>{model(BOX)}</insertions></state>", "inserts a model"),
        (f"</world><world>{model(BOX)}", "several <world>"),
        ("<model>", "not valid XML"),
    ],
)
def test_geometry_that_cannot_be_read_is_named(tmp_path, content, cause):
    with pytest.raises(AlightError, match=cause):
        read(tmp_path, content)
