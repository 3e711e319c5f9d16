"""PyBullet's camera, by its software renderer."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from alight.export.parts import camera_part
from alight.geometry import Array
from alight.robots.camera import Camera
from alight_sim.bullet.client import Client, pybullet

_NEAR, _FAR = 0.02, 50.0


def render(client: Client, camera: Camera, eye: Array, axes: Array) -> Array:
    """(height, width, 3) in RGB. The columns of `axes` are right, down and ahead."""
    aspect = camera.width / camera.height
    upright = math.degrees(2 * math.atan(math.tan(camera.field_of_view / 2) / aspect))
    pixels = client.getCameraImage(
        camera.width,
        camera.height,
        pybullet.computeViewMatrix(eye, eye + axes[:, 2], -axes[:, 1]),
        pybullet.computeProjectionMatrixFOV(upright, aspect, _NEAR, _FAR),
        flags=pybullet.ER_NO_SEGMENTATION_MASK,
        renderer=pybullet.ER_TINY_RENDERER,
    )[2]
    return np.asarray(pixels, np.uint8).reshape(camera.height, camera.width, 4)[..., :3]


def film(client: Client, camera: Camera | None, top: float, at: Array, rotation: Array) -> Array:
    """What a robot's camera sees when base_link is there. `top` is as for `camera_part`."""
    mount = camera_part(camera := camera or Camera(), top)
    axes = rotation @ Rotation.from_euler("xyz", mount.rpy).as_matrix()
    return render(client, camera, at + rotation @ mount.at, axes)
