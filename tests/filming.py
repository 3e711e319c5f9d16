"""An arena's markers as PyBullet renders them, with a webcam's blur, noise and compression."""

import math

import cv2
import numpy as np

from alight.geometry import quaternion_of
from alight.robots.camera import Camera
from alight_hardware.cameras.tracker import DICTIONARY
from alight_sim.bullet.camera import render
from alight_sim.bullet.client import Client, pybullet

CAMERA = Camera(width=1280, height=720, field_of_view=1.3)
ARENA = {
    "floor": {1: [0, 0], 2: [2.4, 0], 3: [2.4, 1.6], 4: [0, 1.6]},
    "robot": {"marker": 0, "height": 0.2},
    "field_of_view": CAMERA.field_of_view,
}
_MIDDLE, _DISTANCE, _CELL = np.array([1.2, 0.8, 0.0]), 2.6, 0.02
_SHEET = "v {0} {0} 0\nv {0} -{0} 0\nv -{0} -{0} 0\nv -{0} {0} 0\nvn 0 0 1\n"
_SHEET += "vt 0 1\nvt 1 1\nvt 1 0\nvt 0 0\nf 1/1/1 3/3/1 2/2/1\nf 1/1/1 4/4/1 3/3/1\n"


class Stage:
    """Markers are 12 cm wide, and the camera is 2.6 m from the floor's middle."""

    def __init__(self, folder):
        self._client, self._folder = Client(window=False), folder
        self._carried = self._add(0, border=3)
        for marker, (x, y) in ARENA["floor"].items():
            self._put(self._add(marker, border=1), (x, y, 0), yaw=marker)

    def close(self):
        self._client.close()

    def film(self, pose, tilt=0.0, rng=None):
        self._put(self._carried, (pose.x, pose.y, ARENA["robot"]["height"]), pose.yaw)
        cos, sin = math.cos(tilt), math.sin(tilt)
        axes = np.array([(1, 0, 0), (0, -cos, -sin), (0, sin, -cos)]).T
        pixels = render(self._client, CAMERA, _MIDDLE - _DISTANCE * axes[:, 2], axes)
        noise = (rng or np.random.default_rng(0)).normal(0, 5, (*pixels.shape[:2], 1))
        pixels = np.clip(cv2.GaussianBlur(pixels, (0, 0), 0.8) * 0.8 + noise, 0, 255)
        jpeg = cv2.imencode(".jpg", pixels.astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
        return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)

    def _add(self, marker, border):
        picture, sheet = (self._folder / f"{marker}.{suffix}" for suffix in ("png", "obj"))
        cells = np.pad(
            DICTIONARY.generateImageMarker(marker, 240), 40 * border, constant_values=255
        )
        cv2.imwrite(str(picture), cv2.cvtColor(cells, cv2.COLOR_GRAY2BGR))
        sheet.write_text(_SHEET.format((3 + border) * _CELL))
        client = self._client
        body = client.createMultiBody(
            0, -1, client.createVisualShape(pybullet.GEOM_MESH, fileName=str(sheet))
        )
        client.changeVisualShape(body, -1, textureUniqueId=client.loadTexture(str(picture)))
        return body

    def _put(self, body, position, yaw):
        self._client.resetBasePositionAndOrientation(body, position, quaternion_of(yaw))


def write_video(path, frames):
    height, width, _ = frames[0].shape
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (width, height))
    for pixels in frames:
        video.write(np.ascontiguousarray(pixels[..., ::-1]))
    video.release()
    return path
