"""System identification of a ground robot, from a log or from a recording as it grows."""

from alight_sim.ground.identification.live import GroundIdentifier
from alight_sim.ground.identification.logged import identify_ground

__all__ = ["GroundIdentifier", "identify_ground"]
