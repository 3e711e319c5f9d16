"""Cameras and the tracker, over real DDS."""

import json
from contextlib import closing

import numpy as np
import pytest
import yaml

from alight.core import messages
from alight.core.images import CAMERA_INFO, IMAGE, pixels_of
from alight.geometry import Pose
from filming import ARENA, Stage, write_video
from support import ALIGHT, alight, figures


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["pybullet", "video"])
def test_a_simulated_camera_and_a_video_have_the_same_topics(up, probe, tmp_path, kind):
    (robot := tmp_path / "filming.yaml").write_text("extends: turtlebot3\ncamera: {rate: 5}")
    video = write_video(tmp_path / "red.avi", [np.full((240, 320, 3), (200, 0, 0), np.uint8)] * 5)
    probe.listen(IMAGE, "camera/image_raw")
    probe.listen(CAMERA_INFO, "camera/camera_info")
    system = up(
        policy="nav-turtlebot3",
        robot=robot,
        **({"camera": video} if kind == "video" else {"plant": kind}),
    )
    probe.until(lambda: len(probe.heard["camera/image_raw"]) > 8 and probe.status["started"])
    images, info = probe.heard["camera/image_raw"], probe.last("camera/camera_info")
    assert pixels_of(images[-1]).shape == (info.height, info.width, 3) == (240, 320, 3)
    assert images[-1].header.frame_id == info.header.frame_id == "camera_optical"
    assert info.k[0] == pytest.approx(160 / np.tan(0.55))
    if kind == "video":
        assert pixels_of(images[-1])[0, 0] == pytest.approx((200, 0, 0), abs=8)
    else:
        assert np.median(np.diff(list(map(messages.stamp_of, images)))) == pytest.approx(0.2, 0.2)
    assert system.interrupt() == 0
    assert "Traceback" not in system.log.read_text()


def test_the_tracker_publishes_pose(launch, probe, tmp_path):
    with closing(Stage(tmp_path)) as stage:
        write_video(tmp_path / "floor.avi", [stage.film(Pose(1.5, 0.6, -1.0))] * 3)
    (arena := tmp_path / "arena.yaml").write_text(yaml.dump(ARENA | {"camera": "floor.avi"}))
    probe.listen(messages.READING_TYPES["pose"], "pose")
    launch([*ALIGHT, "up", "tracker", f"arena:={arena}", f"namespace:={probe.namespace}"])
    probe.until(lambda: len(probe.heard["pose"]) > 5)
    fix = messages.fix_of(probe.last("pose"))
    assert fix.frame == "map"
    assert fix.pose == pytest.approx((1.5, 0.6, -1.0), abs=0.02)


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_classifier_learns_from_marks_and_then_judges(up, probe, tmp_path, backbone):
    camera = "{x: -0.1, z: 1.0, pitch: 1.3, field_of_view: 1.6, width: 128, height: 96}"
    (robot := tmp_path / "mast.yaml").write_text(f"extends: jackal\ncamera: {camera}")
    same = {"plant": "pybullet", "policy": "nav-jackal", "robot": robot}
    same["stations"] = "-1.5,0; 1.5,1; 1, -1.5"

    def events():
        return [x for each in probe.heard["status"] if (x := json.loads(each.data)["event"])]

    system = up(**same, judge="operator", operator="scripted", record=tmp_path / "marked")
    probe.until(lambda: events().count("reached") >= 10, 200)
    assert system.interrupt() == 0
    assert figures("classifier", tmp_path / "marked", "--out", tmp_path)["accuracy"] == 1

    probe.spin(0.5)
    probe.heard["status"].clear()
    system = up(**same, judge=tmp_path / "classifier.onnx", record=tmp_path / "judged")
    probe.until(lambda: events()[-3:] == ["reached"] * 3)
    probe.send_goal(-1.5, 1.8)  # There is no mat.
    probe.until(lambda: events()[-1] == "abandoned")
    assert system.interrupt() == 0
    assert "Traceback" not in system.log.read_text()
    report = alight("report", tmp_path / "judged", "--out", tmp_path / "report.html")
    assert report.returncode == 0, report.stderr
