"""System identification of quadrotors: from a log, and live during practice."""

from alight_sim.quadrotor.identification.live import SwarmIdentifier
from alight_sim.quadrotor.identification.offline import identify_flight

__all__ = ["SwarmIdentifier", "identify_flight"]
