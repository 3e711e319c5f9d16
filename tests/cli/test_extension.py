"""examples/extension, installed as a package of its own."""

import os
import pty
import threading
import tty
from contextlib import closing

import numpy as np
import pytest

from alight.robots import load_robot
from alight_hardware.ground.plant import HardwarePlant
from alight_policies.runtime.policy import load_policy
from support import ROOT, altered, figures, forget_entry_points, installed


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return installed("extension", tmp_path_factory.mktemp("extension"))


@pytest.fixture(autouse=True)
def _installed(site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.syspath_prepend(site)
    forget_entry_points()
    yield
    monkeypatch.undo()
    forget_entry_points()


@pytest.mark.thorough
def test_its_task_is_trained_and_scored_on_its_plant(tmp_path):
    arguments = "--robot", "jackal", "--world", "empty", "--steps", 1_200_000, "--out", tmp_path
    path = figures("train", "stroll", *arguments)["policy"]
    metadata = load_policy(path).metadata
    assert (metadata.task, metadata.outputs[0].high) == ("stroll", 0.6)
    scored = figures("eval", path, "--plant", "dusty", "--world", "empty", "--episodes", 5)
    assert scored["success"] > 0.5


def test_its_driver_reads_a_pty():
    device, port = pty.openpty()
    drivers = {"base": "none", "lidar": "text", "lidar_port": os.ttyname(port)}
    done, scans = threading.Event(), []

    def spin():
        while not done.wait(0.1):
            os.write(device, b"".join(b"%d 1500\r\n" % angle for angle in range(0, 360, 2)))

    tty.setraw(port)
    (spinning := threading.Thread(target=spin, daemon=True)).start()
    with closing(HardwarePlant(altered(load_robot("diffbot"), drivers=drivers))) as plant:
        for _ in range(10):
            scans += filter(None, [plant.advance(0.1)[0].scan])
        done.set()
        spinning.join()
    os.close(device)
    os.close(port)
    assert np.nanmedian(scans[-1].ranges) == pytest.approx(1.5)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_its_convolution_learns_to_drive(tmp_path):
    file = ROOT / "examples/extension/scan_net.yaml"
    arguments = "--robot", "jackal", "--steps", 2_000_000, "--out", tmp_path
    path = figures("train", "--config", file, *arguments)["policy"]
    assert figures("eval", path, "--plant", "fast", "--episodes", 30)["success"] > 0.8
