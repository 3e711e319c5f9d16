import math
import struct
import unicodedata

import cv2
import numpy as np
import pytest
from scipy import ndimage

from alight.core.grid import Grid
from alight.errors import AlightError
from alight.export.solids import scenery_of
from alight.geometry import Pose
from alight.worlds import World, load_world
from alight.worlds.ros_map import read_map
from support import shared_data, write_map

SOLID = np.array([[1, 0, 0], [0, 0, 0]], bool)


@pytest.fixture
def small_map(tmp_path):
    return write_map(tmp_path, Grid(SOLID, 0.5, Pose(1.0, 2.0, math.pi / 2)))


@pytest.mark.parametrize(
    ("name", "free"),
    [
        ("nav2_depot/depot.yaml", 179481),
        ("tb3_world/map.yaml", 7939),
        ("willow/willow-2010-02-18-0.10.yaml", 109207),
        ("columbia/columbia.yaml", 43024),
        ("mir_maze_virtual_walls/maze_virtual_walls.yaml", 153362),
        ("linorobot_playground/playground.yaml", 279347),
        ("ros1_testmap_negate/testmap2.yaml", 88),
    ],
)
def test_real_maps_have_the_free_cells_that_nav2_loads(name, free):
    assert np.count_nonzero(~read_map(shared_data(f"maps/{name}")).solid) == free


def test_unknown_grey_that_loads_as_free_gets_a_warning(caplog):
    read_map(shared_data("maps/linorobot_playground/playground.yaml"))
    assert "127283 cells of unknown grey" in caplog.text


def test_the_origin_is_the_pose_of_the_lower_left_pixel(small_map):
    grid = read_map(small_map)
    assert grid.centres_of(np.argwhere(grid.solid))[0] == pytest.approx([0.75, 2.25])


@pytest.mark.parametrize("folder", ["/home/robot/maps/", "C:\\Maps\\", "~nouser/", "x" * 300 + "/"])
def test_an_image_path_from_another_machine_is_found_beside_the_map(small_map, folder):
    small_map.write_text(small_map.read_text().replace("map.pgm", f"{folder}Map.PGM"))
    assert (read_map(small_map).solid == SOLID).all()


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("images\\map.pgm", "images/map.pgm"),
        ("/home/robot/site/images/map.pgm", "images/map.pgm"),
        ("büro.pgm", unicodedata.normalize("NFD", "büro.pgm")),
    ],
)
def test_an_image_that_travelled_with_its_folder_or_from_a_mac_is_found(small_map, written, stored):
    (small_map.parent / "images").mkdir()
    small_map.with_suffix(".pgm").rename(small_map.parent / stored)
    small_map.write_text(small_map.read_text().replace("map.pgm", written), encoding="utf-8")
    assert (read_map(small_map).solid == SOLID).all()


def test_other_tools_keys_are_passed_over(small_map):
    small_map.write_text(small_map.read_text() + "frame_id: map\nimage_width: 3\nname: hall\n")
    assert (read_map(small_map).solid == SOLID).all()


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".pgm"])
def test_a_huge_image_is_refused_by_its_header(small_map, suffix, monkeypatch):
    content = cv2.imencode(suffix, np.zeros((123, 234), np.uint8))[1].tobytes()
    size, huge = {
        ".png": (struct.pack(">II", 234, 123), struct.pack(">II", 20_000, 20_000)),
        ".jpg": (struct.pack(">HH", 123, 234), struct.pack(">HH", 20_000, 20_000)),
        ".pgm": (b"234 123", b"20000 20000"),
    }[suffix]
    small_map.with_suffix(".pgm").write_bytes(content.replace(size, huge, 1))
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(AlightError, match="over 100,000,000 pixels"):
        read_map(small_map)


@pytest.mark.parametrize(
    "content",
    [
        b"P2\n# comment\n3 2\n255\n254 254 254\n0 254 254",
        b"P2 3 2 15 15 15 15 0 15 15",
        b"P5 3 2 15\n" + bytes([15, 15, 15, 0, 15, 15]),
        cv2.imencode(".png", np.where(SOLID, 100, 65000).astype(np.uint16)[::-1])[1].tobytes(),
    ],
)
def test_every_kind_of_image_gives_the_same_map(small_map, content):
    small_map.with_suffix(".pgm").write_bytes(content)
    assert (read_map(small_map).solid == SOLID).all()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("resolution: 0.5", "resolution: -1", "'resolution' is -1"),
        ("resolution: 0.5", "resolutoin: 0.5", "did you mean 'resolution'"),
        ("negate: 0", "negat: 1", "did you mean 'negate'"),
        ("resolution: 0.5", "resolution: 0,5", "with a point"),
        ("map.pgm", r'"C:\Users\map.pgm"', "with / between"),
        ("map.pgm", "other.pgm", "other.pgm does not exist"),
        ("map.pgm", "map.yaml", "damaged or no image"),
        ("free_thresh: 0.196", "free_thresh: 0", "no free cell"),
    ],
)
def test_a_bad_map_is_refused(small_map, old, new, cause):
    small_map.write_text(small_map.read_text().replace(old, new))
    with pytest.raises(AlightError, match=cause):
        read_map(small_map)


def test_coarsening_loses_no_wall():
    solid = np.zeros((8, 8), bool)
    solid[5, 1] = True
    coarse = Grid(solid, 0.01, Pose()).rescaled(0.04)
    assert coarse.solid.tolist() == [[False, False], [True, False]]


def test_the_boundary_encloses_exactly_the_free_cells():
    solid = np.random.default_rng(0).random((20, 30)) < 0.4
    x0, y0, x1, y1 = Grid(solid, 0.1, Pose(3, -1, 0.7)).boundary().T
    clockwise_area = (x1 * y0 - x0 * y1).sum() / 2
    assert clockwise_area == pytest.approx(np.count_nonzero(~solid) * 0.01)


def test_clearances_are_the_same_to_the_last_bit_every_time():
    grid = Grid(np.random.default_rng(0).random((100, 103)) < 0.003, 1.0, Pose())
    exact = ndimage.distance_transform_edt(np.pad(~grid.solid, 1))[1:-1, 1:-1].astype(np.float32)
    for clearances in [grid.clearances() for _ in range(20)]:
        assert np.array_equal(clearances, np.maximum(exact - 0.5, 0))


def test_a_map_of_coarse_cells_is_refused_before_they_are_split(tmp_path):
    vast = Grid(np.zeros((2000, 2000), bool), 2.0, Pose())
    with pytest.raises(
        AlightError, match=r"map\.yaml, at `resolution` 2, measures 4,000 x 4,000 m"
    ):
        read_map(write_map(tmp_path, vast))
    with pytest.raises(AlightError, match="the map measures 4,000"):  # As from the `map` topic.
        vast.rescaled(0.05)


def test_a_map_is_vast_only_for_a_robot_that_splits_its_cells(
    tmp_path, monkeypatch, jackal, turtlebot
):
    monkeypatch.setattr("alight.core.grid.MOST_CELLS", 30_000)
    path = write_map(tmp_path, Grid(np.zeros((100, 100), bool), 0.1, Pose()))
    assert load_world(path, jackal).grid(0.075).solid.shape == (100, 100)
    with pytest.raises(AlightError, match=r"map\.yaml, at `resolution` 0\.1, measures 10 x 10 m"):
        load_world(path, turtlebot)


def test_a_map_of_speckles_is_not_exported_as_millions_of_boxes():
    speckles = Grid(np.indices((700, 700)).sum(axis=0) % 2 == 0, 0.05, Pose())
    with pytest.raises(AlightError, match="walls of map hall take over 200,000 boxes"):
        scenery_of(World("hall", (0, 0, 35, 35), map=speckles))


def test_an_origin_in_degrees_is_refused(tmp_path):
    with pytest.raises(AlightError, match=r"'origin\.2' is 90"):
        read_map(write_map(tmp_path, Grid(SOLID, 0.5, Pose(0, 0, 90))))
