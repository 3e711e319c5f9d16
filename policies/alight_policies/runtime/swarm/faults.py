"""Why a drone's readings are not to be trusted, and what to do about it."""

from typing import NamedTuple


class Fault(NamedTuple):
    cause: str
    cure: str


STALE = Fault("odom is stale", "check its radio, its driver and its positioning")
UNHEARD = Fault("it is not in swarm/states", "check the node that publishes that")
LEAPT = Fault(
    "its estimate has leapt",
    "check its base stations, anchors or markers, and sensors.position_noise in its file",
)
TURNED = Fault("its heading has leapt", "check its base stations or markers, and their order")
ADRIFT = Fault(
    "its estimate disagrees with its velocity",
    "check that its positioning still sees it, and restart its estimator",
)
OUTSIDE = Fault(
    "its estimate lies outside the room", "check its positioning's origin, and the world file"
)
MISPLACED = Fault(
    "swarm/states and odom disagree on its place",
    "give both one source, one origin and the same names",
)
LATE = Fault(
    "it answers too late, or not at all",
    "clear whatever holds up its odom, and check its positioning and its robot file",
)
LATE_FOR_THRUSTS = Fault(
    "odom is too late for thrusts", "clear what delays it, or fly a policy that gives velocities"
)
LATE_STATES = Fault("swarm/states is too late", "clear whatever queues it")
STRAYS = Fault(
    "it does not move as it is told",
    "check its positioning, its heading and its robot file, and shelter it from wind",
)
BLINDING = STALE, TURNED, OUTSIDE, LATE, STRAYS
"""With these, no reading says where a command would take the drone."""
