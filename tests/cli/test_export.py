"""`alight export` of robots and worlds, read back by the programs that the files are for."""

import subprocess

import numpy as np
import pybullet
import pytest
from pybullet_utils.bullet_client import BulletClient

from alight.robots import load_robot
from alight.worlds import load_world
from alight.worlds.room import load_room
from alight_sim.ground.gazebo.installation import environment_of, find_gazebo
from support import figures, needs


@pytest.fixture
def bullet():
    client = BulletClient(pybullet.DIRECT)
    yield client
    client.disconnect()


def test_a_urdf_has_the_robots_mass_wheels_and_lidar(tmp_path, bullet, jackal):
    (path,) = figures("export", "jackal", "--out", tmp_path / "my robots/a.urdf")["files"]
    body = bullet.loadURDF(path)
    links = range(bullet.getNumJoints(body))
    places = {
        bullet.getJointInfo(body, i)[12].decode(): bullet.getLinkState(body, i)[4] for i in links
    }
    assert places.pop("laser") == pytest.approx((0.055, 0, 0.3))
    assert np.abs(list(places.values())) == pytest.approx(np.tile([0.131, 0.188, 0.098], (4, 1)))
    mass = sum(bullet.getDynamicsInfo(body, i)[0] for i in (-1, *links))
    assert mass == pytest.approx(jackal.mass, rel=0.01)


def test_a_policys_robot_and_a_world_become_two_urdfs(tmp_path, bullet, turtlebot):
    arguments = "nav-turtlebot3 --world clutter:3 --to urdf --out"
    robot, scenery = figures("export", *arguments.split(), tmp_path)["files"]
    assert robot == str(tmp_path / "turtlebot3.urdf")
    bullet.loadURDF(scenery, useFixedBase=True)
    for each in load_world("clutter:3", turtlebot).obstacles:
        hit = bullet.rayTest((each.x, each.y, 9), (each.x, each.y, 0))[0]
        assert hit[3][2] >= each.top - 0.01


def test_an_sdf_world_reads_back_as_it_was(tmp_path, turtlebot):
    figures("export", "--world", "rooms:5", "--out", path := tmp_path / "rooms.sdf")
    written, read = (load_world(name, turtlebot).obstacles for name in ("rooms:5", path))
    assert len(read) == len(written)
    for before, after in zip(written, read, strict=True):
        assert after.outline() == pytest.approx(before.outline(), abs=1e-4)


def test_a_swarms_room_reads_back_with_its_pillars(tmp_path):
    path = tmp_path / "room.world"
    figures("export", "--world", "6x6x3", "--density", "20%", "--seed", 4, "--out", path)
    pillars = load_room("6x6x3", 0.2, 4).obstacles
    assert pillars
    assert {(x.x, x.y) for x in pillars} <= {(x.x, x.y) for x in load_room(str(path)).obstacles}


@needs("gazebo")
@pytest.mark.parametrize(
    "arguments",
    [
        "jackal --world moving:1",
        *(pytest.param(x, marks=pytest.mark.slow) for x in ("diffbot", "crazyflie --world 4x4x2")),
    ],
)
def test_gazebos_own_checker_accepts_the_sdf(tmp_path, arguments):
    figures("export", *arguments.split(), "--out", path := tmp_path / "scene.sdf")
    checked = subprocess.run(
        ["gz", "sdf", "--check", path],
        env=environment_of(find_gazebo(), None),
        capture_output=True,
        text=True,
    )
    assert (checked.stdout.strip(), checked.stderr) == ("Valid.", "")


def test_a_stage_holds_the_robot_and_slices_back_to_its_world(tmp_path):
    usd = pytest.importorskip("pxr.Usd")
    figures("export", "diffbot", "--world", "clutter:2", "--out", path := tmp_path / "scene.usda")
    stage, robot = usd.Stage.Open(str(path)), load_robot("diffbot")
    assert stage.GetPrimAtPath("/World/Robot/base_link")
    written, read = (
        np.sort([(x.x, x.y) for x in load_world(name, robot).obstacles], axis=0)
        for name in ("clutter:2", path)
    )
    assert read == pytest.approx(written, abs=1e-4)
