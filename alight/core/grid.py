"""Occupancy grids."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike

from alight.errors import AlightError
from alight.geometry import Array, Pose

MOST_CELLS = 100_000_000


def check_cells(what: str, shape: tuple[int, ...], resolution: float) -> None:
    """Refuses a grid of `shape` (rows, columns) before memory is asked for it."""
    rows, columns = shape
    if rows * columns > MOST_CELLS:
        raise AlightError(
            f"{what} measures {columns * resolution:,.0f} x {rows * resolution:,.0f} m, and routes "
            f"are planned on at most {MOST_CELLS * resolution**2:,.0f} square metres. Check that "
            "its scale is in metres, or crop it"
        )


@dataclass(frozen=True)
class Grid:
    """Square cells; row 0 is the lowest, and columns run along the origin's x."""

    solid: Array
    """(rows, columns) bool."""
    resolution: float
    origin: Pose
    """The outer corner of cell (0, 0)."""

    def cells_of(self, points: ArrayLike) -> Array:
        """Row and column (..., 2) of points (..., 2); they may lie beyond the grid."""
        return np.floor(self.origin.to_child(points) / self.resolution).astype(np.int64)[..., ::-1]

    def centres_of(self, cells: Array) -> Array:
        return self.origin.to_parent((cells[..., ::-1] + 0.5) * self.resolution)

    def holds(self, cells: Array) -> Array:
        return np.asarray(((cells >= 0) & (cells < self.solid.shape)).all(axis=-1))

    def corners(self) -> Array:
        rows, columns = self.solid.shape
        corners = np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]])
        return self.origin.to_parent(corners * self.resolution)

    def around(self, points: Array, margin: float) -> "Grid":
        """The part that lies within `margin` of the points' bounding box; at least one cell."""
        cells, border = self.cells_of(points), round(margin / self.resolution)
        low = np.clip(cells.min(axis=0) - border, 0, np.array(self.solid.shape) - 1)
        high = np.clip(cells.max(axis=0) + border + 1, low + 1, self.solid.shape)
        origin = self.origin.compose(Pose(low[1] * self.resolution, low[0] * self.resolution))
        return Grid(self.solid[low[0] : high[0], low[1] : high[1]], self.resolution, origin)

    def widened(self, points: Array, margin: float, most: float) -> "Grid":
        """With free cells added, to `margin` past itself and the points (n, 2), but at `most` that
        many metres on each side."""
        cells, border = self.cells_of(points), round(margin / self.resolution)
        past = np.array([-cells.min(axis=0), cells.max(axis=0) + 1 - self.solid.shape])
        low, high = np.clip(past + border, border, round(most / self.resolution))
        origin = self.origin.compose(Pose(*(-low[::-1] * self.resolution).tolist()))
        return Grid(np.pad(self.solid, np.transpose([low, high])), self.resolution, origin)

    def solid_under(self, other: "Grid") -> Array:
        """Whether this grid is solid, or has ended, at each cell of one with parallel sides."""
        x, y = self.origin.to_child(other.origin.position)
        indices = (
            np.clip(
                (start + (np.arange(cells) + 0.5) * other.resolution) // self.resolution, -1, own
            )
            for start, cells, own in zip((y, x), other.solid.shape, self.solid.shape, strict=True)
        )
        edged = np.pad(self.solid, (0, 1), constant_values=True)
        return edged[np.ix_(*(each.astype(int) for each in indices))]

    def check_splits(self, what: str, resolution: float) -> int:
        """Into how many a side is split to come near `resolution`. Refuses a vast result."""
        parts = max(round(self.resolution / resolution), 1)
        check_cells(what, tuple(parts * x for x in self.solid.shape), self.resolution / parts)
        return parts

    def rescaled(self, resolution: float, beyond: bool = True) -> "Grid":
        """With cells split or merged by a whole factor, to near `resolution`. No wall is lost.
        `beyond` is whether what lies past the edge is solid."""
        if resolution < self.resolution:
            parts = self.check_splits("the map", resolution)
            solid = self.solid.repeat(parts, axis=0).repeat(parts, axis=1)
            return Grid(solid, self.resolution / parts, self.origin)
        group = int(resolution / self.resolution + 1e-6)
        padding = [(0, -size % group) for size in self.solid.shape]
        padded = np.pad(self.solid, padding, constant_values=beyond)
        blocks = padded.reshape(len(padded) // group, group, -1, group)
        return Grid(np.asarray(blocks.any(axis=(1, 3))), self.resolution * group, self.origin)

    def clearances(self) -> Array:
        """Metres from each cell's centre to the nearest solid cell or to the grid's edge."""
        free = np.pad(~self.solid, 1).astype(np.uint8)
        rough = cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
        # OpenCV's last bits depend on its threads and on where the array lies in memory, and
        # they break ties between routes. The squares are whole numbers.
        cells: Array = np.square(rough)
        np.sqrt(np.rint(cells, out=cells), out=cells)  # In place, since a map may be vast.
        cells -= 0.5
        np.maximum(cells, 0.0, out=cells)
        cells *= self.resolution
        return cells

    def fill(self, *polygons: Array) -> None:
        """Makes solid the cells that polygons (n, 2) cover, and those that their edges cross."""
        fraction_bits, points = 8, np.concatenate([np.empty((0, 2)), *polygons])
        pixels = (self.origin.to_child(points) / self.resolution - 0.5) * (1 << fraction_bits)
        corners, image = np.round(pixels).astype(np.int32), self.solid.view(np.uint8)
        # One by one: together, they would cancel where they overlap.
        for first, last in pairwise(accumulate(map(len, polygons), initial=0)):
            cv2.fillPoly(image, [corners[first:last]], (1,), shift=fraction_bits)

    def boundary(self) -> Array:
        """Segments (n, 4) of x0, y0, x1, y1 between free and solid cells, solid on their left.
        What lies beyond the grid counts as solid."""
        solid = np.pad(self.solid, 1, constant_values=True)
        below, above = solid[:-1, 1:-1], solid[1:, 1:-1]
        left, right = solid[1:-1, :-1].T, solid[1:-1, 1:].T
        ends = [
            _runs(above & ~below)[:, [1, 0, 2, 0]],
            _runs(below & ~above)[:, [2, 0, 1, 0]],
            _runs(left & ~right)[:, [0, 1, 0, 2]],
            _runs(right & ~left)[:, [0, 2, 0, 1]],
        ]
        points = np.concatenate(ends).reshape(-1, 2) * self.resolution
        return self.origin.to_parent(points).reshape(-1, 4)


def _runs(flags: Array) -> Array:
    """(n, 3): the line, first column and one past the last of each unbroken run."""
    changes = np.diff(np.pad(flags, ((0, 0), (1, 1))).astype(np.int8), axis=1)
    lines, starts = np.nonzero(changes == 1)
    return np.column_stack([lines, starts, np.nonzero(changes == -1)[1]])
