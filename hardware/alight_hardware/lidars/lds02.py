"""TurtleBot3's LDS-02. It has the LD19's frames, but its beam leaves beside the axis, and askew."""

import math

from alight_hardware.lidars.ld19 import Ld19
from alight_hardware.lidars.lidar import Return


class Lds02(Ld19):
    bauds = (115200,)
    reach = (0.16, 8.0)

    @staticmethod
    def corrected(measured: Return) -> Return:
        degrees, distance = measured
        if not distance:  # It has looked along the beam's own direction.
            return degrees + math.degrees(math.atan(0.11923)), 0.0
        ahead, left = distance + 5.9, 0.11923 * distance - 20.14
        return degrees + math.degrees(math.atan2(left, ahead)), math.hypot(ahead, left)
