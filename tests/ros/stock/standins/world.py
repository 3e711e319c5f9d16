"""Two rooms, and the true motion of a robot in them. Metres and radians; a pose is x, y and yaw.

+-------   -------+    A robot starts at S, the origin, and faces north. Beyond the door
| []     S        |    there, nothing is in a lidar's range. The southern room is hidden
|     ------------+    by the partition, but for a glimpse through the gap at its western
|                 |    end.
+-----------------+
"""

import math
from collections import deque

import numpy as np

START = 0.0, 0.0, math.pi / 2
SOLIDS = np.array(
    [  # west, south, east, north
        [-2.0, 1.2, -0.45, 1.3],
        [0.45, 1.2, 1.3, 1.3],
        [-2.0, -3.3, -1.9, 1.3],
        [1.2, -3.3, 1.3, 1.3],
        [-2.0, -3.3, 1.3, -3.2],
        [-0.9, -1.0, 1.3, -0.95],
        [-1.6, 0.5, -1.2, 0.9],
    ]
)


def wrapped(angle):
    return (angle + math.pi) % math.tau - math.pi


def compose(frame, pose):
    """The pose, given in `frame`, in that frame's parent. Its members may be arrays."""
    cos, sin, (x, y, yaw) = np.cos(frame[2]), np.sin(frame[2]), pose
    return frame[0] + cos * x - sin * y, frame[1] + sin * x + cos * y, frame[2] + yaw


def inverse(pose):
    return compose((0.0, 0.0, -pose[2]), (-pose[0], -pose[1], 0.0))


def moved(pose, distance, turn):
    """After a short arc."""
    return compose(pose, (distance * math.cos(turn / 2), distance * math.sin(turn / 2), turn))


def cast(x, y, yaw):
    """(n,) distances along n rays to the nearest solid, or inf."""
    origins = np.stack([x, y, x, y], axis=1)[:, None]
    steps = np.tile(np.stack([np.cos(yaw), np.sin(yaw)], axis=1), 2)[:, None]
    crossings = ((SOLIDS - origins) / np.where(steps == 0, 1e-12, steps)).reshape(len(x), -1, 2, 2)
    enters, leaves = crossings.min(axis=2).max(axis=2), crossings.max(axis=2).min(axis=2)
    return np.where((enters > 0) & (enters <= leaves), enters, np.inf).min(axis=1)


def circle(radius):
    """(2, n) points of an outline, under 2 cm apart."""
    angles = np.linspace(0, math.tau, 90)
    return radius * np.stack([np.cos(angles), np.sin(angles)])


def rectangle(back, front, half_width):
    """Likewise."""
    corners, along = np.arange(5), np.linspace(0, 4, 81)
    xs, ys = [back, front, front, back, back], half_width * np.array([-1, -1, 1, 1, -1])
    return np.stack([np.interp(along, corners, xs), np.interp(along, corners, ys)])


class Body:
    """A solid stops it, while its wheels go on turning."""

    def __init__(self, outline):
        self.outline, self.pose, self.past = outline, START, deque(maxlen=200)
        self.contacts, self.is_touching = 0, False
        self.travelled = self.turned = 0.0
        self.least_clearance = self.clearance(START)

    def clearance(self, pose):
        points = np.stack(compose(pose, (*self.outline, 0.0))[:2], axis=1)[:, None]
        outside = np.maximum(np.maximum(SOLIDS[:, :2] - points, points - SOLIDS[:, 2:]), 0)
        return math.sqrt(np.square(outside).sum(axis=2).min())

    def move(self, now, distance, turn):
        if distance or turn:
            pose = moved(self.pose, distance, turn)
            clearance = self.clearance(pose)
            self.least_clearance = min(self.least_clearance, clearance)
            self.contacts += not clearance and not self.is_touching
            self.is_touching = not clearance
            if clearance:
                self.pose = pose
                self.travelled += abs(distance)
                self.turned += abs(turn)
        self.past.append((now, *self.pose))

    def poses_at(self, times):
        stamps, *members = np.array(self.past).T
        return tuple(np.interp(times, stamps, each) for each in members)
