"""Transforms, and a TF tree on each history that is installed."""

from importlib.util import find_spec

import pytest
from scipy.spatial.transform import Rotation

from alight.core.frames import FrameTree
from alight.core.transforms import Transform
from alight.geometry import Pose


def level(*pose):
    return Transform.level(Pose(*map(float, pose)))


def turned(roll=0.0, pitch=0.0, yaw=0.0, at=(0, 0, 0)):
    quaternion = Rotation.from_euler("xyz", [roll, pitch, yaw]).as_quat().tolist()
    return Transform(tuple(map(float, at)), tuple(quaternion))


@pytest.fixture(name="tree", params=["own"] + ["tf2_ros"] * bool(find_spec("tf2_ros")))
def trees(request):
    if request.param == "own":
        return FrameTree()
    from alight_ros.tf_buffer import BufferHistory

    return FrameTree(BufferHistory())
