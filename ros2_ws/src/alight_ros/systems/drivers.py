"""The system of the hardware drivers alone; and their arguments and nodes, for any system."""

from importlib.util import find_spec

from pydantic import Field

from alight.errors import AlightError, missing_extra
from alight.flight.onboard import Build
from alight.robots import Quadrotor, Robot, load_robot
from alight.robots.drivers import NO_DEVICE
from alight_hardware.crazyflies.fleet import check_radio_budget, fleet_of
from alight_hardware.fitting import fitted
from alight_ros.parameters import REAL, DriverParameters, Parameters, Stamped, SwarmDriverParameters
from alight_ros.systems.system import CommandingArguments, NodeDescription, System


class SerialArguments(Parameters):
    base: str = Field(default="", description="arduino, opencr, create2, kobuki or none")
    base_port: str = Field(default="", description="by default these four are the robot file's")
    lidar: str = Field(default="", description="rplidar, ld19, ld06, lds01, lds02 or none")
    lidar_port: str = Field(default="", description="such as /dev/ttyUSB0")

    def serial_drivers(self, robot: Robot, stamped: Stamped, is_whole: bool) -> NodeDescription:
        robot = fitted(robot, self.model_dump(include=set(SerialArguments.model_fields)))
        robot.drivers.check_complete(robot.name)
        if is_whole and not (robot.drivers.base and robot.drivers.lidar):
            raise AlightError(
                "a pilot needs a base and a lidar. For one alone: `alight up drivers`"
            )
        parameters = DriverParameters(robot=robot.model_dump_json(), stamped=stamped)
        return NodeDescription("plant", parameters, program="drivers")


class RadioArguments(Parameters):
    uris: str = Field(default="", description="cflib's, with commas; or a crazyflies.yaml")
    mocap: bool = Field(default=False, description="positions come on cfN/mocap")

    def with_radio(self, robot: Quadrotor) -> Quadrotor:
        return fitted(robot, self.model_dump(include=set(RadioArguments.model_fields)))

    def radio_drivers(
        self, robot: Quadrotor, stamped: Stamped, build: Build | None = None
    ) -> NodeDescription:
        robot = self.with_radio(robot)
        check_radio_budget(fleet_of(robot.drivers.uris), robot, build is not None)
        if find_spec("cflib") is None:
            raise missing_extra("cflib")
        parameters = SwarmDriverParameters(
            robot=robot.model_dump_json(), stamped=stamped, build=" ".join(map(str, build or ()))
        )
        return NodeDescription("plant", parameters, program="swarm_drivers")


class DriverArguments(RadioArguments, SerialArguments, CommandingArguments):
    robot: str = Field(default="", description="a preset or a YAML file; or name only devices")

    def describe(self) -> System:
        return self.around(self._node(), plant_kind=REAL)

    def _node(self) -> NodeDescription:
        if not (self.robot or self.uris or self.base or self.lidar):
            raise AlightError("nothing to start. Give robot, or base, lidar or uris")
        robot = load_robot(self.robot or ("crazyflie" if self.uris else "diffbot"))
        fitted(robot, self.model_dump(include={"base", "lidar", "uris", "mocap"}))
        if isinstance(robot, Quadrotor):
            return self.radio_drivers(robot, self.stamped)
        unnamed = {name: NO_DEVICE for name in ("base", "lidar") if not getattr(self, name)}
        chosen = self if self.robot else self.model_copy(update=unnamed)
        return chosen.serial_drivers(robot, self.stamped, is_whole=False)
