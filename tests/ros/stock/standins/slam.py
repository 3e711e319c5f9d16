"""SLAM as a robot's other nodes see it: `map` to `odom` on TF, no `pose`, and a map that grows.

It matches no scans, but knows the truth. Until `close_loop` it has the robot and all that it draws
0.4 m and 0.08 rad off, as after a long way round. From then on `map` is the world's frame: the
transform jumps at once, and the map when it is next published.
"""

import array
import math

import numpy as np
from nav_msgs.msg import OccupancyGrid

from .computer import LATCHED
from .world import compose, inverse

RESOLUTION = 0.05
_ERRORS = (0.32, 0.24, 0.08), (0.0, 0.0, 0.0)
_CELLS, _CORNER = 200, -5.0
_BEAMS, _TF_PERIOD = 360, 0.02


class Slam:
    """A subclass has `layers` of numbers for each cell. It draws scans into them, and gives their
    values. A map is drawn for each of the two errors all along, so that closing takes no time."""

    layers: int
    padding: int
    reach: float

    def __init__(self, node, base, lidar, map_period):
        self._base, self._lidar, self._computer = base, lidar, base.computer
        self._drafts = [(each, np.zeros((self.layers, _CELLS**2))) for each in _ERRORS]
        self._taken, self._correction, self._published = None, None, None
        self._send = base.computer.broadcaster(node)
        self._map = node.create_publisher(OccupancyGrid, "map", LATCHED)
        base.computer.every(_TF_PERIOD, self._localise)
        base.computer.every(map_period, self._publish)

    def takes(self, pose):
        """Whether a scan from there is matched and drawn."""
        return True

    def draw(self, layers, hit, passed):
        """For each cell, how many of a scan's beams ended in it, and how many went through."""
        raise NotImplementedError

    def values(self, layers):
        raise NotImplementedError

    def stamp(self, now):
        return now

    def close_loop(self):
        del self._drafts[:-1]
        self._correct()

    def truth(self):
        """The map last published: its origin, size and set of values."""
        if self._published is None:
            return {"map": None}
        origin, cells = self._published
        values = np.unique(cells).tolist()
        return {"map": {"origin": origin, "size": cells.shape[::-1], "values": values}}

    def value_at(self, x, y):
        """In the map last published, or None beyond its edge."""
        origin, cells = self._published
        column, row = (int(each // RESOLUTION) for each in np.subtract((x, y), origin))
        is_inside = 0 <= row < cells.shape[0] and 0 <= column < cells.shape[1]
        return int(cells[row, column]) if is_inside else None

    def _correct(self):
        believed = compose(self._drafts[0][0], self._base.body.pose)
        self._correction = compose(believed, inverse(self._base.odometry))

    def _localise(self, now):
        if self._lidar.latest is not self._taken:
            self._taken = self._lidar.latest
            if self.takes(self._base.body.pose):
                self._correct()
                for error, layers in self._drafts:
                    self.draw(layers, *self._traced(error))
        if self._correction:
            self._send(self._computer.planar(self.stamp(now), "map", "odom", self._correction))

    def _traced(self, error):
        _, beams, ranges = self._taken
        used = np.flatnonzero(ranges < self.reach)[:: len(ranges) // _BEAMS]
        (x, y, yaw), ranges = compose(error, [each[used] for each in beams]), ranges[used]
        along = np.minimum(np.arange(0, ranges.max() + RESOLUTION, RESOLUTION)[:, None], ranges)
        columns = ((x + along * np.cos(yaw) - _CORNER) / RESOLUTION).astype(int)
        cells = columns + _CELLS * ((y + along * np.sin(yaw) - _CORNER) / RESOLUTION).astype(int)
        ends, before = cells[-1], cells[cells != cells[-1]]
        return (np.bincount(each, minlength=_CELLS**2) for each in (ends, before))

    def _publish(self, now):
        cells = self.values(self._drafts[0][1]).astype(np.int8).reshape(_CELLS, _CELLS)
        if not len(seen := np.argwhere(cells >= 0)):
            return
        (south, west), (north, east) = seen.min(0) - self.padding, seen.max(0) + self.padding + 1
        cells, grid = cells[south:north, west:east], OccupancyGrid()
        origin = [_CORNER + int(each) * RESOLUTION for each in (west, south)]
        grid.data, grid.info.resolution = array.array("b", cells.tobytes()), RESOLUTION
        grid.info.height, grid.info.width = cells.shape
        grid.info.origin.position.x, grid.info.origin.position.y = origin
        self._map.publish(self._computer.headed(grid, now, "map"))
        self._published = origin, cells


class Cartographer(Slam):
    """With ROBOTIS's turtlebot3_cartographer (config/turtlebot3_lds_2d.lua, and
    launch/occupancy_grid.launch.py): 3.5 m of each scan, and a map each second. The transform comes
    at 50 Hz, and not at its 200, to spare the processor.

    In cartographer-project/cartographer, a scan changes a cell's odds once, as a hit of 0.55 or a
    miss of 0.49 (configuration_files/trajectory_builder_2d.lua), between 0.1 and 0.9
    (mapping/probability_values.h). mapping/2d/probability_grid.cc and io/submap_painter.cc paint
    that on grey, with a border of five cells, and cartographer_ros's msg_conversion.cc turns the
    shade into a value. So floor starts at 49 and falls to 0, and a single submap's walls start at
    52 and rise no higher than 75."""

    layers, padding, reach = 2, 5, 3.5
    _HIT, _MISS, _MOST = (math.log(each / (1 - each)) for each in (0.55, 0.49, 0.9))

    def __init__(self, base, lidar):
        super().__init__(base.computer.node("cartographer_node"), base, lidar, map_period=1.0)

    def draw(self, layers, hit, passed):
        change = np.where(hit > 0, self._HIT, self._MISS * (passed > 0))
        layers[0] = np.clip(layers[0] + change, -self._MOST, self._MOST)
        layers[1] += change != 0

    def values(self, layers):
        odds, sightings = layers[0] / self._MOST, layers[1]
        return np.where(sightings > 0, np.round(50 + np.where(odds > 0, 25, 50) * odds), -1)


class SlamToolbox(Slam):
    """SteveMacenski/slam_toolbox. In lib/karto_sdk's Karto.h, a cell is unknown until three beams
    have met it, and then occupied if over a tenth of them ended there. A beam with no return draws
    nothing. src/slam_toolbox_common.cpp stamps the transform 0.2 s after the last scan, and repeats
    it at 50 Hz. `stride` is `minimum_travel_distance`, for which the transform stands still."""

    layers, padding, reach = 2, 0, 12.0

    def __init__(self, base, lidar, map_period, stride):
        super().__init__(base.computer.node("slam_toolbox"), base, lidar, map_period)
        self._stride, self._matched = stride, (math.inf, math.inf)

    def takes(self, pose):
        if math.dist(pose[:2], self._matched) < self._stride:
            return False
        self._matched = pose[:2]
        return True

    def draw(self, layers, hit, passed):
        layers += hit, hit + passed

    def values(self, layers):
        hits, beams = layers
        return np.where(beams > 2, 100 * (hits > 0.1 * beams), -1)

    def stamp(self, now):
        return self._taken[0] + 0.2
