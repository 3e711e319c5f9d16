"""Practice between fixed places, where success can be seen."""

from collections.abc import Sequence

import numpy as np

from alight.core.failure_sites import favour_failure_sites
from alight.geometry import Array, Place
from alight.ground.routes.navigator import Navigator
from alight.readings import MAP_FRAME

_NEAREST = 1.0  # Metres: any nearer, and the robot may be at that station still.


class Stations:
    """Places in the map frame."""

    def __init__(self, places: Sequence[Place], seed: int) -> None:
        self._places, self._random = np.array(places, float), np.random.default_rng(seed)

    def send_to_next(self, navigator: Navigator, position: Array | None) -> None:
        """Or says why not. `position` is in the map frame, once there is one."""
        if position is None:
            navigator.drop_goal("the stations are in the map frame, and no pose has come")
            return
        away = self._places[np.hypot(*(self._places - position).T) > _NEAREST]
        choices = list(filter(navigator.costmap.is_fenced_in, away))
        if not choices:
            navigator.drop_goal(f"no station inside the geofence is {_NEAREST:g} m away")
            return
        ways = [np.linspace(position, each, 20) for each in choices]
        navigator.go_to(
            choices[favour_failure_sites(ways, navigator.failure_sites, self._random)], MAP_FRAME
        )
