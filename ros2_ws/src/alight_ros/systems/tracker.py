"""The overhead tracker's system, for the computer that its camera is plugged into."""

from pathlib import Path

from alight.errors import AlightError
from alight_hardware.cameras.arena import load_arena
from alight_hardware.cameras.calibration import read_calibration
from alight_hardware.cameras.capture import source_path
from alight_ros.parameters import TrackerParameters
from alight_ros.systems.system import (
    NodeDescription,
    PlacedArguments,
    PoseArguments,
    System,
    argument,
)


class TrackerArguments(PoseArguments, PlacedArguments):
    arena: str = argument("", "a YAML file of the camera and the markers")

    def describe(self) -> System:
        if not self.arena:
            raise AlightError("give arena:=FILE.yaml, which says where the markers lie")
        arena = load_arena(self.arena)
        source_path(arena.camera)
        if arena.calibration:
            read_calibration(Path(arena.calibration))
        return self.around(NodeDescription("tracker", TrackerParameters(arena=self.arena)))
