"""A quadrotor's part in `alight check`: the plant contract, and the checks before take-off."""

import time
from contextlib import closing

from alight.core.checks import Check, Checks
from alight.core.family import HARDWARE
from alight.errors import AlightError
from alight.quadrotor.contract import check_swarm_contract, contract_simulator
from alight_hardware.fitting import fitted
from alight_ros.checking import CheckRun

_CONVERGING_SECONDS = 6.0


class QuadrotorChecks(Checks):
    def in_simulator(self, run: CheckRun) -> list[Check]:
        robot = fitted(run.robot, run.devices)
        return check_swarm_contract(lambda: contract_simulator(run.plant, robot), robot)

    def on_robot(self, run: CheckRun) -> list[Check]:
        """Nothing is armed."""
        robot = fitted(run.robot, run.devices)
        if run.plant != HARDWARE or robot.drivers.mocap:
            raise AlightError(
                "drones are checked with --plant hardware and --uris, or in a simulator. With "
                "motion capture, `alight up drivers` logs the same checks"
            )
        from alight_hardware.crazyflies.plant import CrazyfliePlant

        with closing(CrazyfliePlant(robot)) as drones:
            deadline = time.monotonic() + _CONVERGING_SECONDS
            while drones.problems and time.monotonic() < deadline:
                drones.advance(0.1)
            return [Check(name, drones.takeoff_refusal(n)) for n, name in enumerate(drones.names)]
