"""Films of evaluations, seen from above."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from alight.errors import AlightError
from alight.evaluation.courses import Course
from alight.evaluation.episodes import Evaluation, Judge, Result
from alight.files import make_folder
from alight.geometry import Array
from alight.loop import Moment
from alight.progress import progress_bar
from alight.robots import Robot
from alight.scan import ScanAdapter
from alight.worlds import Cylinder

_EPISODES = 6
_SIDE, _CAPTION = 560, 40
_FRAME_RATE, _MOST_FRAMES, _PAUSE_FRAMES = 25, 150, 20
_FRACTION_BITS = 4
# Blue, green, red.
_FLOOR, _WALL, _INK = (250, 248, 246), (150, 135, 125), (60, 50, 45)
_RETURN, _TRAIL, _ROBOT, _WALKER = (90, 90, 235), (210, 150, 60), (30, 150, 245), (190, 120, 170)
_OUTCOME_COLOURS = {"success": (70, 150, 40), "collision": (50, 50, 210), "timeout": (20, 130, 200)}
Colour = tuple[int, int, int]


class _Panel:
    """One policy's drive on one course."""

    def __init__(self, title: str, judge: Judge, index: int, robot: Robot) -> None:
        self.moments: list[Moment] = []
        self._title, self._robot = f"{title}, course {index + 1}", robot
        self._result: Result = judge.run(index, self._watch)
        self._trail = np.array([moment.truth.state.position[:2] for moment in self.moments])
        course = self._course
        shown = np.vstack([course.start.position, course.goal])
        if course.world.map is None:
            shown = np.vstack([shown, np.reshape(course.world.bounds, (2, 2))])
        else:
            shown = np.vstack([shown, self._trail - 2, self._trail + 2])
        self._centre = (shown.min(axis=0) + shown.max(axis=0)) / 2
        self._scale = _SIDE / (1.06 * np.ptp(shown, axis=0).max())
        self._background = self._draw_world(course)

    def _watch(self, course: Course, moment: Moment) -> None:
        self._course = course
        self.moments.append(moment)

    def frame(self, step: int) -> Array:
        step = min(step, len(self.moments) - 1)
        image, moment = self._background.copy(), self.moments[step]
        pose, footprint = moment.truth.state.pose, self._robot.footprint
        self._line(image, self._trail[: step + 1], _TRAIL)
        for walker in moment.truth.walkers.tolist():
            self._fill(image, Cylinder(*walker).outline(), _WALKER)
        scan = next(each.readings.scan for each in self.moments[step::-1] if each.readings.scan)
        returns = self._pixels(pose.to_parent(ScanAdapter(self._robot).adapt(scan).obstacles(3)))
        dots = list(returns[:, None].repeat(2, axis=1))
        cv2.polylines(image, dots, False, _RETURN, 2, cv2.LINE_8, _FRACTION_BITS)
        self._fill(image, pose.to_parent(footprint.outline()), _ROBOT)
        self._line(image, pose.to_parent([(0, 0), (footprint.inner_radius, 0)]), _INK)
        image[:_CAPTION] = _FLOOR
        self._write(image, f"{self._title}   {moment.time:.1f} s", 12, _INK)
        if step == len(self.moments) - 1:
            outcome = self._result.outcome
            self._write(image, outcome, _SIDE - 110, _OUTCOME_COLOURS[outcome])
        return image

    def _draw_world(self, course: Course) -> Array:
        image = np.full((_SIDE + _CAPTION, _SIDE, 3), _FLOOR, np.uint8)
        world = course.world.up_to(self._robot.height)
        for wall in [] if world.map is None else world.map.boundary():
            self._line(image, wall.reshape(2, 2), _WALL)
        for obstacle in world.obstacles:
            self._fill(image, obstacle.outline(), _WALL)
        ring = Cylinder(course.goal[0], course.goal[1], course.success_radius).outline()
        self._line(image, np.vstack([ring, ring[:1]]), _OUTCOME_COLOURS["success"])
        return image

    def _pixels(self, points: Array) -> Array:
        pixels = (points - self._centre) * (self._scale, -self._scale) + _SIDE / 2 + (0, _CAPTION)
        return np.round(pixels * (1 << _FRACTION_BITS)).astype(np.int32)

    def _line(self, image: Array, points: Array, colour: Colour) -> None:
        cv2.polylines(image, [self._pixels(points)], False, colour, 2, cv2.LINE_AA, _FRACTION_BITS)

    def _fill(self, image: Array, corners: Array, colour: Colour) -> None:
        cv2.fillPoly(image, [self._pixels(corners)], colour, cv2.LINE_AA, _FRACTION_BITS)

    @staticmethod
    def _write(image: Array, text: str, x: int, colour: Colour) -> None:
        cv2.putText(image, text, (x, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.65, colour, 1, cv2.LINE_AA)


def film(evaluations: Mapping[str, Evaluation], path: Path) -> None:
    """The first courses of each evaluation, side by side under their titles, and sped up."""
    if path.suffix.lower() != ".mp4":
        raise AlightError(f"video {path} must end in .mp4")
    partial = make_folder(path.parent) / f".{path.stem}.partial.mp4"
    size = _SIDE * len(evaluations), _SIDE + _CAPTION
    writer = cv2.VideoWriter(str(partial), cv2.VideoWriter.fourcc(*"mp4v"), _FRAME_RATE, size)
    if not writer.isOpened():
        raise AlightError(f"OpenCV cannot write {path}. Install opencv-python-headless from PyPI")
    count = min(_EPISODES, *(len(each.courses) for each in evaluations.values()))
    with progress_bar("filming", count) as bar:
        for index in range(count):
            panels = []
            for title, evaluation in evaluations.items():
                with closing(Judge(evaluation)) as judge:
                    panels.append(_Panel(title, judge, index, evaluation.robot))
            steps = max(len(panel.moments) for panel in panels)
            for step in [*range(0, steps, steps // _MOST_FRAMES + 1), *[steps] * _PAUSE_FRAMES]:
                writer.write(np.hstack([panel.frame(step) for panel in panels]))
            bar.update()
    writer.release()
    partial.replace(path)
