"""What the panels of a film are drawn with."""

import cv2
import numpy as np

from alight.geometry import Array

SIDE, CAPTION = 560, 40
"""In pixels: of a square view, and the height of the line of text above it."""
Colour = tuple[int, int, int]
"""Blue, green, red."""
FLOOR, WALL, INK = (250, 248, 246), (150, 135, 125), (60, 50, 45)
TRAIL, ROBOT = (210, 150, 60), (30, 150, 245)
OUTCOME_COLOURS = {"success": (70, 150, 40), "collision": (50, 50, 210), "timeout": (20, 130, 200)}
_FRACTION_BITS = 4


def blank(views: int = 1) -> Array:
    return np.full((SIDE + CAPTION, views * SIDE, 3), FLOOR, np.uint8)


def caption(image: Array, text: str, x: int, colour: Colour = INK) -> None:
    """Clears the line of text, and writes from pixel `x` on. Call it last."""
    image[:CAPTION] = FLOOR
    write(image, text, x, colour)


def write(image: Array, text: str, x: int, colour: Colour = INK) -> None:
    cv2.putText(image, text, (x, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.65, colour, 1, cv2.LINE_AA)


class View:
    """Fits the points `shown` (n, 2) into the square in that column of an image. All points are
    in metres, with the second axis upwards."""

    def __init__(self, shown: Array, column: int = 0) -> None:
        self._centre = (shown.min(axis=0) + shown.max(axis=0)) / 2
        self._scale = SIDE / (1.06 * np.ptp(shown, axis=0).max())
        self._middle = (column + 0.5) * SIDE, SIDE / 2 + CAPTION

    def line(self, image: Array, points: Array, colour: Colour, width: int = 2) -> None:
        pixels = [self._pixels(points)]
        cv2.polylines(image, pixels, False, colour, width, cv2.LINE_AA, _FRACTION_BITS)

    def loop(self, image: Array, corners: Array, colour: Colour, width: int = 2) -> None:
        self.line(image, np.vstack([corners, corners[:1]]), colour, width)

    def fill(self, image: Array, corners: Array, colour: Colour) -> None:
        cv2.fillPoly(image, [self._pixels(corners)], colour, cv2.LINE_AA, _FRACTION_BITS)

    def dots(self, image: Array, points: Array, colour: Colour, width: int = 2) -> None:
        dots = list(self._pixels(points)[:, None].repeat(2, axis=1))
        cv2.polylines(image, dots, False, colour, width, cv2.LINE_AA, _FRACTION_BITS)

    def _pixels(self, points: Array) -> Array:
        pixels = (points - self._centre) * (self._scale, -self._scale) + self._middle
        return np.round(pixels * (1 << _FRACTION_BITS)).astype(np.int32)
