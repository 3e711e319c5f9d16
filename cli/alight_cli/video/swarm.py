"""A swarm's flight, seen from above and from the side."""

import numpy as np

from alight.evaluation.flights import SwarmEvaluation
from alight.geometry import Array
from alight.loop import Moment
from alight.tasks.swarm.outcome import Scorer
from alight.worlds import Cylinder
from alight_cli.video import drawing
from alight_cli.video.drawing import CAPTION, FLOOR, OUTCOME_COLOURS, ROBOT, SIDE, TRAIL, WALL

_FRAME_SECONDS, _TRAIL_FRAMES = 0.08, 25
_GOAL_RADIUS, _DRONE_PIXELS = 0.12, 9
_DISTANT_WALL = (232, 226, 222)
_FROM_ABOVE, _FROM_THE_SIDE = [0, 1], [0, 2]


class FlightPanel:
    """A drone is red once it has touched anything, and green while it is at its goal."""

    def __init__(self, title: str, evaluation: SwarmEvaluation, index: int) -> None:
        self._title, self._flight = f"{title}, flight {index + 1}", evaluation.flights[index]
        self._moments: list[tuple[float, Array, Array, Array]] = []
        evaluation.run(index, self._watch)
        self._trails = np.array([positions for _, positions, *_ in self._moments])
        room = self._flight.room
        left, near, right, far = room.bounds
        top = min(room.height, self._trails[..., 2].max() + 1)
        plan, elevation = _rectangle(left, near, right, far), _rectangle(left, 0, right, top)
        self._above, self._side = drawing.View(plan), drawing.View(elevation, column=1)
        self._background = image = drawing.blank(views=2)
        for obstacle in room.obstacles:
            outline, heights = obstacle.outline(), np.minimum([obstacle.bottom, obstacle.top], top)
            shadow = _rectangle(outline[:, 0].min(), heights[0], outline[:, 0].max(), heights[1])
            self._side.fill(image, shadow, _DISTANT_WALL)
            self._above.fill(image, outline, WALL)
        self._above.loop(image, plan, WALL)
        self._side.line(image, elevation[[3, 0, 1, 2, 3][: 4 + (top == room.height)]], WALL)

    def __len__(self) -> int:
        return len(self._moments)

    def _watch(self, moment: Moment, scorer: Scorer) -> None:
        seen = moment.time, moment.truth.states.positions, scorer.touched.copy(), scorer.success
        if moment.time < _FRAME_SECONDS * len(self._moments):
            self._moments.pop()  # So that the film ends on the flight's last moment.
        self._moments.append(seen)

    def frame(self, step: int) -> Array:
        image, (seconds, positions, touched, success) = self._background.copy(), self._moments[step]
        trails = self._trails[max(step - _TRAIL_FRAMES, 0) : step + 1].swapaxes(0, 1)
        for view, axes in ((self._above, _FROM_ABOVE), (self._side, _FROM_THE_SIDE)):
            for (x, y), trail in zip(self._flight.goals_at(seconds)[:, axes], trails, strict=True):
                view.loop(image, Cylinder(x, y, _GOAL_RADIUS).outline(), WALL, width=1)
                view.line(image, trail[:, axes], TRAIL, width=1)
            view.dots(image, positions[:, axes], ROBOT, _DRONE_PIXELS)
            for outcome, drones in (("success", success), ("collision", touched)):
                view.dots(
                    image, positions[drones][:, axes], OUTCOME_COLOURS[outcome], _DRONE_PIXELS
                )
        image[:CAPTION] = FLOOR
        drawing.write(image, f"{self._title}   {seconds:.1f} s", 12)
        score = f"{success.sum()} of {len(success)} at their goals, {touched.sum()} touched"
        drawing.write(image, score, SIDE + 12)
        return image


def _rectangle(left: float, bottom: float, right: float, top: float) -> Array:
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
