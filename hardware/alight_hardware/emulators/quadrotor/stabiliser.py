"""The controllers of emulated Crazyflies: from their setpoints to their motors."""

from collections.abc import Sequence

import numpy as np

from alight.flight.states import States
from alight.geometry import GRAVITY, Array
from alight.quadrotor import controller
from alight.quadrotor.rotations import from_heading, heading_of
from alight.quadrotor.vectors import components
from alight.robots.quadrotor import Quadrotor
from alight_hardware.emulators.quadrotor.crazyflie import Setpoint

_POSITION_GAIN, _TOP_SPEED = 2.0, 1.0


class Stabiliser:
    """The simulators' own controller stands in for the firmware's PID."""

    def __init__(self, robot: Quadrotor, count: int) -> None:
        self._model = controller.model_of(robot)
        self._trims, self._last_rates = np.zeros((count, 3)), np.zeros((count, 3))

    def thrusts(self, setpoints: Sequence[Setpoint], own: States) -> Array:
        """(n, 4) shares of full thrust, for one tick."""
        model, modes = self._model, np.array([each.mode for each in setpoints])
        values = np.nan_to_num([each.values for each in setpoints]).astype(float)
        towards = (_POSITION_GAIN * (values - own.positions)).clip(-_TOP_SPEED, _TOP_SPEED)
        wanted = np.where((modes == "position")[:, None], towards, values)
        inputs = map(components, (wanted, own.velocities, self._trims))
        forces, trims = (np.array(each).T for each in controller.track_velocity(model, *inputs))
        is_tracking = (modes != "stop") & (modes != "attitude")
        self._trims = trims * is_tracking[:, None]
        forces[modes == "level", :2] = 0
        orientations = components(own.orientations)
        if not is_tracking.all():
            roll, pitch, share = values.T
            lift = np.maximum(share / model.share_per_lift, 0.01 * GRAVITY)
            tilted = from_heading(heading_of(orientations), (pitch * lift, -roll * lift, lift))
            forces[~is_tracking] = np.array(tilted).T[~is_tracking]
        shares = controller.track_thrust(
            model,
            components(forces),
            np.nan_to_num([each.turn_rate for each in setpoints]),
            orientations,
            components(own.rates),
            components(self._last_rates),
        )
        self._last_rates = own.rates
        return np.asarray(np.array(shares).T * (is_tracking | (values[:, 2] > 0))[:, None])
