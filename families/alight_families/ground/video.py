"""A ground robot's drive, seen from above."""

import numpy as np

from alight.evaluation.episodes import Rollout
from alight.evaluation.video import INK, OUTCOME_COLOURS, ROBOT, TRAIL, WALL, View, blank
from alight.geometry import Array
from alight.ground.scan import ScanAdapter
from alight.robots.ground import Robot
from alight.worlds.world import Cylinder

_RETURN, _WALKER = (90, 90, 235), (190, 120, 170)


class DrivePanel:
    def __init__(self, rollout: Rollout, robot: Robot) -> None:
        course, self._moments, result = rollout
        self._robot, (self._outcome,) = robot, result.outcomes
        self._trail = np.array([moment.truth.state.position[:2] for moment in self._moments])
        world = course.world.up_to(robot.height)
        shown = [np.reshape(world.bounds, (2, 2))]
        if world.map is not None:
            shown = [self._trail - 2, self._trail + 2]
        self._view = view = View(np.vstack([course.start.position, course.goal, *shown]))
        self._background = image = blank()
        for wall in [] if world.map is None else world.map.boundary():
            view.line(image, wall.reshape(2, 2), WALL)
        for obstacle in world.obstacles:
            view.fill(image, obstacle.outline(), WALL)
        ring = Cylinder(course.goal[0], course.goal[1], course.success_radius).outline()
        view.loop(image, ring, OUTCOME_COLOURS["success"])

    def frame(self, step: int) -> tuple[Array, str]:
        image, moment, view = self._background.copy(), self._moments[step], self._view
        pose, footprint = moment.truth.state.pose, self._robot.footprint
        view.line(image, self._trail[: step + 1], TRAIL)
        for walker in moment.truth.walkers.tolist():
            view.fill(image, Cylinder(*walker).outline(), _WALKER)
        scan = next(each.readings.scan for each in self._moments[step::-1] if each.readings.scan)
        view.dots(image, pose.to_parent(ScanAdapter(self._robot).adapt(scan).obstacles(3)), _RETURN)
        view.fill(image, pose.to_parent(footprint.outline()), ROBOT)
        view.line(image, pose.to_parent([(0, 0), (footprint.inner_radius, 0)]), INK)
        return image, self._outcome if moment is self._moments[-1] else ""
