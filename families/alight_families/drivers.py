"""The system of alight's hardware drivers alone, for a robot of either built-in family."""

from alight.errors import AlightError
from alight.flight.plant import drone_names
from alight.robots.drivers import NO_DEVICE
from alight.robots.loading import load_robot
from alight.robots.quadrotor import Quadrotor
from alight_families.ground.frame_names import FrameNames
from alight_families.ground.launch import SensorArguments, SerialArguments
from alight_families.quadrotor.launch import RadioArguments
from alight_hardware.crazyflies.fleet import fleet_of
from alight_hardware.fitting import fitted
from alight_ros.parameters import REAL
from alight_ros.systems.system import CommandingArguments, System, argument


class DriverArguments(
    FrameNames, SensorArguments, RadioArguments, SerialArguments, CommandingArguments
):
    robot: str = argument("", "a preset or a YAML file; or name only devices")

    def describe(self) -> System:
        if not (self.robot or self.uris or self.base or self.lidar):
            raise AlightError("nothing to start. Give robot, or base, lidar or uris")
        robot = load_robot(self.robot or ("crazyflie" if self.uris else "diffbot"))
        fitted(robot, self.model_dump(include={"base", "lidar", "uris", "mocap"}))
        if isinstance(robot, Quadrotor):
            node = self.radio_drivers(robot, self.stamped)
            drones = drone_names(len(fleet_of(self.with_radio(robot).drivers.uris)))
            return self.around(node, plant_kind=REAL, robots=drones)
        unnamed = {name: NO_DEVICE for name in ("base", "lidar") if not getattr(self, name)}
        chosen = self if self.robot else self.model_copy(update=unnamed)
        node = chosen.serial_drivers(robot, self.stamped, is_whole=False)
        return self.around(node, plant_kind=REAL)
