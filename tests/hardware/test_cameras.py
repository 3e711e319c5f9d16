import math
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from alight.core.images import Lens
from alight.errors import AlightError
from alight.flight.plant import SwarmSetup, make_swarm_simulator
from alight.geometry import Pose, wrap_angle
from alight.robots.camera import Camera
from alight.worlds import Cylinder, World
from alight.worlds.room import Room
from alight_hardware.cameras.arena import Arena, load_arena
from alight_hardware.cameras.calibration import lens_for
from alight_hardware.cameras.capture import Capture
from alight_hardware.cameras.tracker import Tracker
from filming import ARENA, CAMERA, Stage, write_video

LENS = Lens.pinhole(CAMERA.width, CAMERA.height, CAMERA.field_of_view)
BARREL = LENS._replace(distortion=np.array([-0.2, 0.05, 0, 0, 0]))
POSE = Pose(1.0, 0.5, 2.0)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with closing(Stage(tmp_path_factory.mktemp("markers"))) as stage:
        yield stage


def tracker(lens=LENS, **changes):
    return Tracker(Arena.model_validate(ARENA | changes), lens)


def through(lens, pixels):
    cells = np.indices((lens.width, lens.height), np.float32).T.reshape(-1, 1, 2)
    sources = cv2.undistortPoints(cells, lens.matrix, lens.distortion, P=lens.matrix)
    return cv2.remap(pixels, sources.reshape(lens.height, lens.width, 2), None, cv2.INTER_LINEAR)


@pytest.mark.parametrize("frames", [4, pytest.param(100, marks=pytest.mark.slow)])
@pytest.mark.parametrize("view", ["from above", "tilted, with a wrong field of view", "barrel"])
def test_the_tracker_is_within_2_cm_and_2_degrees(stage, view, frames):
    rng, errors = np.random.default_rng(0), []
    wrong = Lens.pinhole(CAMERA.width, CAMERA.height, 0.95 * CAMERA.field_of_view)
    tracking = tracker({"from above": LENS, "barrel": BARREL}.get(view, wrong))
    for _ in range(frames):
        pose = Pose(*rng.uniform((0.4, 0.35, -math.pi), (2.0, 1.25, math.pi)).tolist())
        pixels = stage.film(pose, tilt=0.5 * view.startswith("tilted"), rng=rng)
        found = tracking.locate(through(BARREL, pixels) if view == "barrel" else pixels)
        assert found, tracking.problem
        errors.append((math.dist(found[:2], pose[:2]), abs(wrap_angle(found.yaw - pose.yaw))))
    metres, radians = np.max(errors, axis=0)
    print(f"{view}: at most {100 * metres:.2f} cm and {math.degrees(radians):.2f} degrees")
    assert metres < 0.02
    assert radians < math.radians(2)


def test_covered_markers_are_remembered_until_the_camera_moves(stage):
    tracking, covering = tracker(), Pose(0.03, 0.0, 0.3)
    assert tracking.locate(stage.film(covering)) is None
    assert tracking.problem.endswith("not in view: 1")
    assert tracking.locate(stage.film(POSE))
    assert tracking.locate(stage.film(covering)) == pytest.approx(covering, abs=0.02)
    assert tracking.locate(stage.film(covering, tilt=0.05)) is None
    assert tracking.locate(stage.film(POSE, tilt=0.05)) == pytest.approx(POSE, abs=0.02)


@pytest.mark.parametrize("order", [(2, 1, 3, 4), (3, 2, 1, 4)], ids=["folded", "mirrored"])
def test_markers_that_are_mixed_up_give_no_pose(stage, order):
    tracking = tracker(floor=dict(zip(order, ARENA["floor"].values(), strict=True)))
    assert tracking.locate(stage.film(POSE)) is None
    assert "do not lie as" in tracking.problem


def test_a_marker_off_base_link_is_allowed_for(stage):
    tracking = tracker(robot=ARENA["robot"] | {"x": 0.1, "yaw": math.pi / 2})
    marker = POSE.compose(Pose(0.1, 0, math.pi / 2))
    assert tracking.locate(stage.film(marker)) == pytest.approx(POSE, abs=0.02)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("floor: {1: [0, 0], 2: [1, 0], 3: [2, 0], 4: [0, 2]}", "nearly in a line"),
        ("floor: {0: [0, 0], 2: [2, 0], 3: [2, 2], 4: [0, 2]}", "on both"),
        ("floor: {1: [0, 0], 2: [2, 0], 3: [2, 2]}", "at least 4"),
    ],
)
def test_an_arena_that_cannot_work_is_refused(tmp_path, text, cause):
    (path := tmp_path / "arena.yaml").write_text(f"robot: {{height: 0.2}}\n{text}")
    with pytest.raises(AlightError, match=cause):
        load_arena(str(path))


def test_a_calibration_is_read_and_must_be_for_the_frames_size(tmp_path):
    (path := tmp_path / "ost.yaml").write_text(
        "image_width: 640\nimage_height: 480\n"
        "camera_matrix: {rows: 3, cols: 3, data: [500., 0., 320., 0., 501., 240., 0., 0., 1.]}\n"
        "distortion_coefficients: {rows: 1, cols: 5, data: [-0.1, 0, 1e-3, 0, 0]}"
    )
    lens = lens_for(640, 480, str(path), 1.0)
    assert (lens.matrix[1, 1], lens.distortion[2]) == (501, 0.001)
    with pytest.raises(AlightError, match="640 x 480"):
        lens_for(1280, 720, str(path), 1.0)


def test_a_video_plays_in_rgb_over_and_over(tmp_path):
    reds = [np.full((48, 64, 3), (red, 0, 0), np.uint8) for red in (60, 130, 200)]
    seen, deadline = [], time.monotonic() + 20
    with closing(Capture(str(write_video(tmp_path / "my é.avi", reds)), 320, 240)) as capture:
        while len(seen) < 7 and time.monotonic() < deadline:
            time.sleep(0.01)
            seen += [frame[1][0, 0]] if (frame := capture.take()) else []
    assert {round(int(red) / 70) for red, _, _ in seen[3:]} == {1, 2, 3}
    (tmp_path / "text.avi").write_text("no video")
    with pytest.raises(AlightError, match="gives no frame"):
        Capture(str(tmp_path / "text.avi"), 320, 240)


@pytest.mark.parametrize("flies", [False, True])
def test_pybullet_films_as_camera_info_says(simulate, turtlebot, crazyflie, flies):
    camera, post = Camera(x=0.1, z=0.3, yaw=0.3), Cylinder(0.0, 2.0, 0.03)
    if flies:
        robot, room = (
            crazyflie.model_copy(update={"camera": camera}),
            Room("", (-4, -4, 4, 4), 3, (post,)),
        )
        simulator = make_swarm_simulator("pybullet", SwarmSetup(robot, room, 1))
        simulator.reset(np.array([[0, 0, 0.1, math.pi / 2]]), 0)
    else:
        robot = turtlebot.model_copy(update={"camera": camera})
        simulator = simulate("pybullet", robot, World("", (-4, -4, 4, 4), (post,)))
        simulator.reset([Pose(0, 0, math.pi / 2)], 0)
    (columns,) = np.nonzero(simulator.film(0)[60, :, 0] < 250)
    simulator.close()
    matrix = Lens.pinhole(320, 240, camera.field_of_view).matrix
    assert columns.mean() == pytest.approx(matrix[0, 2] + matrix[0, 0] * math.tan(0.3), abs=1.5)
