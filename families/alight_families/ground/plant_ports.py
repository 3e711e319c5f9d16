"""What a ground robot adds to a simulator's node."""

from alight.core.topics import CONTACT
from alight.plant import Lone, PlantSetup
from alight.readings import STOP
from alight_families.ground.parameters import GroundPlantParameters, places_in
from alight_families.ground.topics import BATTERY, IMU, POSE, SUCCESS, THUMBNAIL
from alight_ros.ports.plant import PlantPorts


class GroundPlantPorts(PlantPorts):
    parameters, stop = GroundPlantParameters, STOP

    def stage(self) -> Lone:
        settings, robot = self.settings, self.robot
        world, start = settings.place(robot)
        own = {"window": settings.window, "isaac_python": settings.isaac_python}
        mats = places_in(settings.stations)
        self.setup = PlantSetup(robot, world, settings.pose, mats=mats, **own)
        lacking = [CONTACT] * (not robot.bumper) + [POSE] * (not settings.pose)
        self.unused = {BATTERY, IMU, SUCCESS, THUMBNAIL, *lacking}
        self.frames = settings.renamed_frames()
        self.place = f"{world.name} at {','.join(f'{each:.3g}' for each in start)}"
        return Lone(self.begin([start]))
