"""Keeping a route to the current goal."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from alight.core.geofence import check_geofence
from alight.core.grid import Grid
from alight.errors import AlightError
from alight.geometry import Array, Pose, distances_along, resample
from alight.ground.localisation import Localiser
from alight.ground.routes.costmap import Costmap
from alight.ground.routes.goal import FARTHEST, Cause, Ending, Goal, check_points, goal_through
from alight.ground.routes.planner import pick_route, plan_route
from alight.ground.routes.route import OFF_ROUTE, Route
from alight.ground.routes.taught import Taught
from alight.ground.scan import Beams
from alight.readings import MAP_FRAME, ODOM_FRAME
from alight.robots.ground import Robot

NO_POSE, NO_ROUTE = "the goal is in the map frame, and no pose has come", "no route to the goal"
_AIM_ON_GIVEN_ROUTE = 1.0  # Metres.
PLANNING = "planning a route"
_SAME_GOAL, _PASSED = 0.3, 0.5
_REPLAN_SECONDS, _REPLAN_METRES = 1.0, 0.4
_LONG_WAY_ROUND = 1.5  # Times the straight line.
_WATCHED_METRES = np.linspace(0.2, 3.0, 20)


class InlineExecutor(Executor):
    """Plans at once, where simulated time can wait: runs then repeat exactly."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


class Navigator:
    """Never waits for the executor: the last route serves until the next one is ready. So what
    only the next route needs is put off until `catch_up`, unless the executor plans at once."""

    def __init__(self, robot: Robot, localiser: Localiser, executor: Executor) -> None:
        self.costmap = Costmap(robot, localiser)
        self.goal_number = 0
        self.problem = "no goal"
        """Why there is no route, while there is none."""
        self.ending: Ending | None = None
        """Of the last goal that ended. One that another replaces has none."""
        self.failure_sites = np.empty((0, 2))
        """Places, in the localiser's frame, that picked routes are to pass more often."""
        self._localiser, self._executor = localiser, executor
        self._goal: Goal | None = None
        self.planned: Route | None = None
        self._job: Future[Array | None] | None = None
        self._last_plan: tuple[float, Pose] = (-math.inf, Pose())
        self._is_outdated = False
        self._chores: deque[Callable[[], None]] = deque()

    @property
    def goal(self) -> Array | None:
        """In the localiser's frame."""
        return self._place(-1)

    @property
    def goal_pose(self) -> Pose | None:
        """In base_link, for a goal that has a heading."""
        return None if self._goal is None else self._goal.from_robot(self._localiser)

    @property
    def places_left(self) -> int:
        """The goal itself counts."""
        return 0 if self._goal is None else len(self._goal.places)

    @property
    def metres_left(self) -> float:
        """Along the route to the next place, and in straight lines from there on."""
        if self._goal is None or (place := self._place(0)) is None:
            return 0.0
        straight = math.dist(place, self._localiser.pose[:2])
        first = straight if self.route is None else max(self.route.remaining, straight)
        return first + float(distances_along(self._goal.places)[-1])

    @property
    def route(self) -> Route | None:
        """A given one counts only once the robot knows where that lies."""
        if self._goal is None or self._goal.given_route is None:
            return self.planned
        return self._localiser.from_fixed(self._goal.frame) and self._goal.given_route

    @property
    def relies_on_pose(self) -> bool:
        """Whether the goal or the geofence lies in the map frame."""
        return MAP_FRAME in (self._goal and self._goal.frame, self.costmap.fence_frame)

    def go_to(
        self, point: Array, frame: str, heading: float | None = None, via: Array | None = None
    ) -> None:
        """`via` are places (n, 2) to pass on the way, in order."""
        points = point[None] if via is None else np.vstack([via, point])
        goal = goal_through(points, frame, heading, self._localiser)
        for index in range(-1, len(points) - 1):
            self._check_fenced_in(goal, index)
        self._begin(goal)

    def follow(self, points: Array, frame: str, heading: float | None = None) -> None:
        """A route from outside. One that ends at the current goal only replaces its route."""
        goal = goal_through(points, frame, heading, self._localiser)
        self._check_fenced_in(goal, -1)
        goal.given_route = Route(resample(goal.places, self.costmap.resolution))
        before, wanted, goal.places = self.goal, self.goal_pose, goal.places[-1:]
        self._goal = goal
        if before is None or (after := self.goal) is None or math.dist(before, after) > _SAME_GOAL:
            self._begin(goal)
        elif heading is None and wanted is not None:
            goal.heading = self._pose_by_route().compose(wanted).yaw

    def use_fence(self, corners: Array, frame: str) -> None:
        if len(corners):
            check_geofence(corners)
            check_points(corners)
            frame, transform = self._localiser.anchor(frame)
            corners = transform.to_parent(corners)
        self.costmap.use_fence(corners, frame)
        self.replan()

    def use_map(self, walls: Grid, occupied: Grid | None = None) -> None:
        """The route in use serves until one on the new map is ready: SLAM sends maps often."""
        self.costmap.use_map(walls, occupied)
        self._is_outdated = True

    def use_model(self, robot: Robot) -> None:
        self._is_outdated |= robot.footprint != self.costmap.footprint
        self.costmap.footprint, self.costmap.sensed.lidar = robot.footprint, robot.lidar

    def use_taught(self, taught: Taught) -> None:
        self.costmap.taught, self._is_outdated = taught, True

    def shift_odometry(self, new_from_old: Pose) -> None:
        """Odometry has begun anew. A goal in its frame is too doubtful to keep."""
        self.costmap.shift_odometry(new_from_old)
        if self._goal is not None and self._goal.frame == ODOM_FRAME:
            self.drop_goal("goal dropped: odom began anew", "new_odom")

    def drop_goal(self, why: str, cause: Cause = "other") -> None:
        if self._goal is not None:
            self.ending = Ending(self.goal_number, cause, why)
        self._goal, self.problem = None, why
        self.replan()

    def replan(self) -> None:
        """Discards the planned route, and one that is on its way."""
        if self._job is not None:
            self._job.cancel()
        self.planned = self._job = None
        self._last_plan = (-math.inf, Pose())

    def add_scan(self, beams: Beams, stamp: float) -> None:
        self._put_off(partial(self.costmap.sensed.add, beams, self._localiser.pose_at(stamp)))

    def catch_up(self) -> None:
        while self._chores:
            self._chores.popleft()()

    def update(self, now: float, returns: Callable[[], Array], may_pick: bool) -> None:
        """Once a control period. `returns` gives the lidar's (n, 2), in base_link."""
        pose, goal = self._localiser.pose, self.goal
        if self._goal is not None and goal is None:
            self.problem = NO_POSE
        elif self._goal is not None and self._goal.given_route is not None:
            self._goal.given_route.keep_to(self._pose_by_route().position)
        elif goal is not None or may_pick:
            self._pass_places()
            if self._job is None:
                self._put_off(partial(self._plan_if_due, now, returns, self._goal))
            if self._job is not None and self._job.done():
                self._adopt(self._job)
            if self.planned is not None:
                self.planned.keep_to(pose.position)
                self.planned.points[-1] = self._place(0)  # A goal in odom drifts on the map.

    def ahead(self, distances: Array) -> Array | None:
        """Points (k, 2) that far along the route, in base_link."""
        if self.route is None or self.goal is None:
            return None
        return self._pose_by_route().to_child(self.route.ahead(distances))

    def aim(self, lookahead: float | None) -> Array:
        """Where a policy that reads no route is to head (2,), in base_link, while there is a route:
        that far along it, or else its end. A route that the user gave is kept to."""
        assert self.route is not None and self._goal is not None
        usual = math.inf if self._goal.given_route is None else _AIM_ON_GIVEN_ROUTE
        ahead = self.route.ahead(np.array([lookahead or usual]))
        return self._pose_by_route().to_child(ahead)[0]  # type: ignore[no-any-return]

    def hindrance(self) -> tuple[Cause, str]:
        """Why there is no route to the next place."""
        if (place := self._place(0)) is None:
            return "no_pose", NO_POSE
        return self.costmap.hindrance(place) or ("no_route", self.problem)

    def _place(self, index: int) -> Array | None:
        return None if self._goal is None else self._goal.place(index, self._localiser)

    def _pass_places(self) -> None:
        """The route to one that is passed serves until the next is ready."""
        position = self._localiser.pose[:2]
        while self._goal and self.places_left > 1 and (place := self._place(0)) is not None:
            route_left = 0.0 if self.planned is None else self.planned.remaining
            if math.dist(place, position) > _PASSED or route_left > 2 * _PASSED:
                return
            self._goal.places, in_use = self._goal.places[1:], self.planned
            self._goal.metres_before_search = None
            self.replan()
            self.planned, self._is_outdated = in_use, True

    def _put_off(self, chore: Callable[[], None]) -> None:
        self._chores.append(chore)
        if isinstance(self._executor, InlineExecutor):
            self.catch_up()

    def _plan_if_due(self, now: float, returns: Callable[[], Array], goal: Goal | None) -> None:
        pose = self._localiser.pose
        if goal is self._goal and self._wants_plan(now, pose, returns):
            self._submit(now, pose, self._place(0))

    def _pose_by_route(self) -> Pose:
        """The robot's pose in the frame of its route."""
        given = self._goal is not None and self._goal.given_route is not None
        transform = self._localiser.from_fixed(self._goal.frame) if self._goal and given else None
        return (transform or Pose()).inverse().compose(self._localiser.pose)

    def _check_fenced_in(self, goal: Goal, index: int) -> None:
        place = goal.place(index, self._localiser)
        if place is not None and not self.costmap.is_fenced_in(place):
            raise AlightError(f"it {'ends' if index == -1 else 'leads'} outside the geofence")

    def _begin(self, goal: Goal) -> None:
        self._goal, self.problem = goal, PLANNING
        self.goal_number += 1
        self.replan()

    def _wants_plan(self, now: float, pose: Pose, returns: Callable[[], Array]) -> bool:
        planned_at, planned_from = self._last_plan
        moved = math.dist(pose[:2], planned_from[:2]) > _REPLAN_METRES
        if not moved and now - planned_at < _REPLAN_SECONDS:
            return False
        # Each scan tells more of an unmapped place; a route on a map stays good until it is not.
        if self.planned is None or not self.costmap.has_map or self._is_outdated:
            return True
        unmapped = self.costmap.unmapped(pose.to_parent(returns()))
        gaps = np.linalg.norm(self.planned.ahead(_WATCHED_METRES)[:, None] - unmapped, axis=2)
        blocked = int((gaps.min(axis=0) < self.costmap.footprint.outer_radius).sum()) >= 2
        is_inside = self.costmap.is_fenced_in
        has_come_in = is_inside(pose.position) and not is_inside(planned_from.position)
        return blocked or has_come_in or self.planned.follow(pose.position) > OFF_ROUTE

    def _submit(self, now: float, pose: Pose, goal: Array | None) -> None:
        is_searching = goal is not None and self._is_searching(pose, goal)
        self._last_plan, self._is_outdated, start = (now, pose), False, pose.position
        if goal is None:
            seed = hash((self.goal_number, *start.tolist())) % (1 << 32)
            terrain = self.costmap.terrain(start[None])
            self._job = self._executor.submit(pick_route, terrain, start, seed, self.failure_sites)
        elif math.dist(start, goal) > FARTHEST:
            self.problem = f"the goal is over {FARTHEST:g} m away"
        else:
            ends = np.array([start, goal])
            terrain = replace(self.costmap.terrain(ends), is_searching=is_searching)
            in_use = None if self.planned is None else self.planned.points
            self._job = self._executor.submit(plan_route, terrain, start, goal, in_use)

    def _is_searching(self, pose: Pose, place: Array) -> bool:
        """Once for each plan to the next `place`."""
        goal, (planned_at, planned_from) = self._goal, self._last_plan
        assert goal is not None
        if goal.metres_before_search is None:
            goal.metres_before_search = _LONG_WAY_ROUND * math.dist(pose[:2], place)
        elif math.isfinite(planned_at):
            goal.metres_before_search -= math.dist(pose[:2], planned_from[:2])
        return goal.metres_before_search < 0

    def _adopt(self, job: Future[Array | None]) -> None:
        self._job = None
        if (error := job.exception()) is not None:
            self.planned, self.problem = None, f"the planner failed: {error!r}"
        elif (points := job.result()) is None:
            self.planned = None
            self.problem = NO_ROUTE if self._goal else "no room for a goal"
        else:
            if self._goal is None:
                self._goal = Goal(self._localiser.frame, points[-1:].copy())
                self.goal_number += 1
            self.planned = Route(points)
