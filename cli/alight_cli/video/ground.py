"""A ground robot's drive, seen from above."""

from contextlib import closing

import numpy as np

from alight.evaluation.episodes import Evaluation, Judge
from alight.geometry import Array
from alight.ground.courses import Course
from alight.ground.scan import ScanAdapter
from alight.loop import Moment
from alight.worlds import Cylinder
from alight_cli.video import drawing
from alight_cli.video.drawing import CAPTION, FLOOR, INK, OUTCOME_COLOURS, ROBOT, SIDE, TRAIL, WALL

_RETURN, _WALKER = (90, 90, 235), (190, 120, 170)


class DrivePanel:
    def __init__(self, title: str, evaluation: Evaluation, index: int) -> None:
        self._moments: list[Moment] = []
        self._title, self._robot = f"{title}, course {index + 1}", evaluation.robot
        with closing(Judge(evaluation)) as judge:
            self._outcome = judge.run(index, self._watch).outcome
        self._trail = np.array([moment.truth.state.position[:2] for moment in self._moments])
        course = self._course
        shown = np.vstack([course.start.position, course.goal])
        if course.world.map is None:
            shown = np.vstack([shown, np.reshape(course.world.bounds, (2, 2))])
        else:
            shown = np.vstack([shown, self._trail - 2, self._trail + 2])
        self._view = drawing.View(shown)
        self._background = self._draw_world(course)

    def __len__(self) -> int:
        return len(self._moments)

    def _watch(self, course: Course, moment: Moment) -> None:
        self._course = course
        self._moments.append(moment)

    def frame(self, step: int) -> Array:
        image, moment, view = self._background.copy(), self._moments[step], self._view
        pose, footprint = moment.truth.state.pose, self._robot.footprint
        view.line(image, self._trail[: step + 1], TRAIL)
        for walker in moment.truth.walkers.tolist():
            view.fill(image, Cylinder(*walker).outline(), _WALKER)
        scan = next(each.readings.scan for each in self._moments[step::-1] if each.readings.scan)
        view.dots(image, pose.to_parent(ScanAdapter(self._robot).adapt(scan).obstacles(3)), _RETURN)
        view.fill(image, pose.to_parent(footprint.outline()), ROBOT)
        view.line(image, pose.to_parent([(0, 0), (footprint.inner_radius, 0)]), INK)
        image[:CAPTION] = FLOOR
        drawing.write(image, f"{self._title}   {moment.time:.1f} s", 12)
        if step == len(self) - 1:
            drawing.write(image, self._outcome, SIDE - 110, OUTCOME_COLOURS[self._outcome])
        return image

    def _draw_world(self, course: Course) -> Array:
        image, world = drawing.blank(), course.world.up_to(self._robot.height)
        for wall in [] if world.map is None else world.map.boundary():
            self._view.line(image, wall.reshape(2, 2), WALL)
        for obstacle in world.obstacles:
            self._view.fill(image, obstacle.outline(), WALL)
        ring = Cylinder(course.goal[0], course.goal[1], course.success_radius).outline()
        self._view.loop(image, ring, OUTCOME_COLOURS["success"])
        return image
