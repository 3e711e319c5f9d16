"""A swarm's flight, seen from above and from the side."""

import numpy as np

from alight.evaluation.episodes import Rollout
from alight.evaluation.video import OUTCOME_COLOURS, ROBOT, TRAIL, WALL, View, blank
from alight.geometry import Array
from alight.tasks.swarm.outcome import Scorer
from alight.worlds.world import Cylinder

_TRAIL_SECONDS, _GOAL_RADIUS, _DRONE_PIXELS = 2.0, 0.12, 9
_DISTANT_WALL = (232, 226, 222)
_FROM_ABOVE, _FROM_THE_SIDE = [0, 1], [0, 2]


class FlightPanel:
    """A drone is red once it has touched anything, and green while it is at its goal."""

    def __init__(self, rollout: Rollout, radius: float) -> None:
        self._flight, moments, _ = rollout
        self._trails = np.array([each.truth.states.positions for each in moments])
        self._trail_steps = round(_TRAIL_SECONDS / moments[0].time)
        room, scorer, self._scores = self._flight.room, Scorer(self._flight, radius), []
        for each in moments:
            scorer.watch(each.time, each.truth, goals := self._flight.goals_at(each.time))
            self._scores.append((goals, scorer.success, scorer.touched.copy()))
        left, near, right, far = room.bounds
        top = min(room.height, self._trails[..., 2].max() + 1)
        plan, elevation = _rectangle(left, near, right, far), _rectangle(left, 0, right, top)
        self._above, self._side = View(plan), View(elevation, column=1)
        self._background = image = blank(views=2)
        for obstacle in room.obstacles:
            outline, heights = obstacle.outline(), np.minimum([obstacle.bottom, obstacle.top], top)
            shadow = _rectangle(outline[:, 0].min(), heights[0], outline[:, 0].max(), heights[1])
            self._side.fill(image, shadow, _DISTANT_WALL)
            self._above.fill(image, outline, WALL)
        self._above.loop(image, plan, WALL)
        self._side.line(image, elevation[[3, 0, 1, 2, 3][: 4 + (top == room.height)]], WALL)

    def frame(self, step: int) -> tuple[Array, str]:
        image, (goals, success, touched) = self._background.copy(), self._scores[step]
        trails = self._trails[max(step - self._trail_steps, 0) : step + 1].swapaxes(0, 1)
        for view, axes in ((self._above, _FROM_ABOVE), (self._side, _FROM_THE_SIDE)):
            for (x, y), trail in zip(goals[:, axes], trails, strict=True):
                view.loop(image, Cylinder(x, y, _GOAL_RADIUS).outline(), WALL, width=1)
                view.line(image, trail[:, axes], TRAIL, width=1)
            positions = self._trails[step][:, axes]
            view.dots(image, positions, ROBOT, _DRONE_PIXELS)
            for outcome, drones in (("success", success), ("collision", touched)):
                view.dots(image, positions[drones], OUTCOME_COLOURS[outcome], _DRONE_PIXELS)
        return image, f"{success.sum()} of {len(success)} at their goals, {touched.sum()} touched"


def _rectangle(left: float, bottom: float, right: float, top: float) -> Array:
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
