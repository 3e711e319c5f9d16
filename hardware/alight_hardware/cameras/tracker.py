"""A robot's pose from ArUco markers in the frames of a fixed camera above it."""

import math
from collections import Counter

import cv2
import numpy as np

from alight.core.images import Lens
from alight.geometry import Array, Pose
from alight_hardware.cameras.arena import Arena, is_spread

DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
_MOVED_PIXELS = 3.0
_WORST_FIT = 0.05  # Metres.


class Tracker:
    """The floor's markers give the perspective, whatever the focal length; that only tells where
    the camera hangs, for the parallax of the robot's height. They are remembered while covered,
    until one that is in view moves."""

    def __init__(self, arena: Arena, lens: Lens) -> None:
        self.problem = "no frame yet"
        """Why the last frame gave no pose; empty if it did."""
        self._arena, self._lens = arena, lens
        self._floor: dict[int, Array] = {}
        options = cv2.aruco.DetectorParameters()
        options.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
        self._detector = cv2.aruco.ArucoDetector(DICTIONARY, options)

    def locate(self, pixels: Array) -> Pose | None:
        """`pixels` (height, width, 3) in RGB."""
        markers, arena, robot = self._markers(pixels), self._arena, self._arena.robot
        self._remember({key: _centre(markers[key]) for key in markers.keys() & arena.floor.keys()})
        seen = np.array(list(self._floor.values()))
        placed = np.array([arena.floor[key] for key in self._floor])
        if not is_spread(placed):
            missing = ", ".join(map(str, sorted(arena.floor.keys() - self._floor.keys())))
            return self._fail(f"these markers on the floor are not in view: {missing}")
        to_floor, camera = cv2.findHomography(seen, placed)[0], self._camera(seen, placed)
        if to_floor is None or camera[2] <= robot.height or self._misfit(to_floor, seen, placed):
            return self._fail("the floor's markers do not lie as the arena's file says")
        if robot.marker not in markers:
            return self._fail(f"marker {robot.marker} is not in view, or is there twice")
        shadows = cv2.perspectiveTransform(markers[robot.marker][None], to_floor)[0]
        corners = shadows + (camera[:2] - shadows) * robot.height / camera[2]
        # Clockwise from the top left. All four edges tell of the heading.
        ahead = corners[0] + corners[1] - corners[2] - corners[3]
        left = corners[0] + corners[3] - corners[1] - corners[2]
        yaw = math.atan2(ahead[1] - left[0], ahead[0] + left[1])
        self.problem = ""
        x, y = corners.mean(axis=0).tolist()
        return Pose(x, y, yaw).compose(Pose(robot.x, robot.y, robot.yaw).inverse())

    def _fail(self, problem: str) -> Pose | None:
        self.problem = problem
        return None

    def _markers(self, pixels: Array) -> dict[int, Array]:
        """The undistorted corners (4, 2) of each that is there once."""
        grey = cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2GRAY)
        found, ids, _ = self._detector.detectMarkers(grey)
        keys = [int(key) for key in np.ravel(ids)] if found else []
        counts, (_, _, matrix, distortion) = Counter(keys), self._lens
        return {
            key: cv2.undistortPoints(each.astype(float), matrix, distortion, P=matrix).reshape(4, 2)
            for key, each in zip(keys, found, strict=True)
            if counts[key] == 1
        }

    def _remember(self, centres: dict[int, Array]) -> None:
        known = centres.keys() & self._floor.keys()
        if any(math.dist(centres[key], self._floor[key]) > _MOVED_PIXELS for key in known):
            self._floor = {}
        self._floor |= centres

    def _camera(self, seen: Array, placed: Array) -> Array:
        """Where it hangs."""
        points = np.column_stack([placed, np.zeros(len(placed))])
        _, turn, shift = cv2.solvePnP(
            points, seen, self._lens.matrix, np.zeros(5), flags=cv2.SOLVEPNP_IPPE
        )
        return np.nan_to_num(np.ravel(-cv2.Rodrigues(turn)[0].T @ shift))

    @staticmethod
    def _misfit(to_floor: Array, seen: Array, placed: Array) -> bool:
        """Four markers always fit, but two that are swapped fold the floor over."""
        mapped = np.column_stack([seen, np.ones(len(seen))]) @ to_floor.T
        is_folded = np.ptp(np.sign(mapped[:, 2])) > 0
        return bool(is_folded or np.abs(mapped[:, :2] / mapped[:, 2:] - placed).max() > _WORST_FIT)


def _centre(corners: Array) -> Array:
    """Where the diagonals cross, which perspective keeps."""
    a, b, c, d = np.column_stack([corners, np.ones(4)])
    crossing = np.cross(np.cross(a, c), np.cross(b, d))
    return np.asarray(crossing[:2] / crossing[2])
