"""The life of a goal: picked or given, pursued, and reached or abandoned."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from alight.core.failure_sites import favour_failure_sites
from alight.core.status import GoalEvent
from alight.geometry import Place, Pose
from alight.ground.routes.goal import Cause
from alight.ground.routes.navigator import PLANNING, Navigator
from alight.piloting import Judge
from alight.readings import MAP_FRAME
from alight.tasks.nav.outcome import time_limit
from alight_policies.runtime.behaviour import PilotSetup
from alight_policies.runtime.nav.alignment import Alignment
from alight_policies.runtime.nav.arrival import Arrival
from alight_policies.runtime.nav.groping import SEES_NOTHING, Groping
from alight_policies.runtime.nav.headway import Headway
from alight_policies.runtime.nav.recovery import Recovery
from alight_policies.runtime.nav.sensors import SensorMonitor

NO_ROOM = "it finds no room for a goal: drive it out, or call start"
_JUDGED = "it was judged a failure"
_RECOVERIES_BEFORE_FORGETTING, _MOST_RECOVERIES, _BEST_MOVES = 2, 8, 3
_SECONDS_WITHOUT_ROUTE = 3.0
# After a loop closure, slam_toolbox's next map may take 5 s. AMCL waits for a person's first guess.
_WAITS_FOR_A_ROUTE, _WAITS_FOR_A_POSE = 5, 20
_WATCHED_METRES = 3.0
_NEAREST_STATION = 1.0  # Metres: any nearer, and the robot may be at that station still.


class Mission:
    def __init__(
        self,
        setup: PilotSetup,
        sensors: SensorMonitor,
        navigator: Navigator,
        judge: Judge,
        stations: Sequence[Place],
    ) -> None:
        """`stations` are fixed places in the map frame, where success can be seen."""
        self.picks_goals, self._random = setup.picks_goals, np.random.default_rng(setup.seed)
        self.recovery, self.arrival = Recovery(setup.robot), Arrival(judge)
        origin = setup.policy and setup.policy.metadata.lineage[0].method
        self._is_imported = origin == "imported"
        self.alignment, self.recoveries = Alignment(sensors, self._is_imported), 0
        self._robot, self._sensors, self._navigator = setup.robot, sensors, navigator
        self._stations = np.array(stations, float)
        self._goal_number = self._judged_number = 0
        self._time_left = math.inf
        self._seconds_without_route, self._waits, self._begun_at = 0.0, 0, self._stage
        self._headway = Headway(setup.robot.limits.speed)
        self._groping = Groping(setup.robot.lidar, sensors, navigator.costmap)
        self._sees_nothing = False
        self._searches = 0
        """Moves in a row that were to bring a goal in sight."""

    @property
    def call(self) -> str:
        """For help; empty if it needs none."""
        if self._sees_nothing:
            return SEES_NOTHING
        return NO_ROOM if self._searches > _MOST_RECOVERIES else ""

    @property
    def _stage(self) -> tuple[int, bool]:
        """Patience begins anew at each place that is passed, and with the first pose."""
        return self._navigator.places_left, self._sensors.localiser.is_localised

    def advance(
        self, now: float, period: float, may_move: bool, is_taken_over: bool
    ) -> GoalEvent | None:
        """Once a control period. Time only counts against a goal while somebody may drive."""
        navigator, is_stuck = self._navigator, self.recovery.command(now) is not None
        is_on_its_own = may_move and not is_taken_over
        self._sees_nothing = is_on_its_own and self._groping.has_ended(now, period, is_stuck)
        if self.picks_goals and len(self._stations) and navigator.goal is None:
            self.arrival.forget()
            self._head_for_a_station()
            if navigator.goal is None:
                return None
        returns = partial(self._sensors.obstacles, _WATCHED_METRES)
        navigator.update(now, returns, may_pick=self.picks_goals)
        route = navigator.route
        if navigator.goal_number != self._goal_number and route is not None:
            self._goal_number, self.recovery.attempts = navigator.goal_number, 0
            self._time_left = time_limit(route.remaining, self._robot.limits.speed)
            self.recovery.rest()

        if event := self._judge(now, period, is_on_its_own):
            return self._end("reached") if event == "reached" else self._end("other", _JUDGED)
        may_move &= not self.arrival.reason_to_stand
        if not may_move or is_taken_over or self.alignment.command is not None:
            self.recovery.rest()
        if not may_move or is_taken_over or self._stage != self._begun_at:
            self._begin_anew()
        if route is not None:
            self._searches = self._waits = 0
        if not may_move:
            return None
        if route is None:
            return None if is_taken_over else self._wait_for_route(now, period)
        self._seconds_without_route = 0.0
        self._time_left -= period * self._sensors.pace
        if self.picks_goals and self._time_left < 0:
            return self._end("no_progress", "its time ran out")
        return None if is_taken_over else self._press_on(now, period, route.remaining)

    def _begin_anew(self) -> None:
        self._searches, self._waits, self._begun_at = 0, 0, self._stage
        self._headway = Headway(self._robot.limits.speed)

    def _press_on(self, now: float, period: float, route_left: float) -> GoalEvent | None:
        pose = self._sensors.localiser.pose
        if self.alignment.has_failed:
            how = "" if self._navigator.goal_pose is None else " at that heading"
            return self._end("no_progress", f"there is no room to stand there{how}")
        if self.alignment.command is not None:
            return None
        if self._headway.has_ended(pose, route_left, period):
            return self._give_up("the robot has searched, and found no way there")
        is_stuck = self.recovery.is_needed(now, pose, self._sensors.contact)
        return self._recover(now) if is_stuck else None

    def _head_for_a_station(self) -> None:
        """Or says why not."""
        navigator, localiser = self._navigator, self._sensors.localiser
        position = localiser.pose.position
        away = self._stations[np.hypot(*(self._stations - position).T) > _NEAREST_STATION]
        if not localiser.is_localised:
            navigator.drop_goal("the stations are in the map frame, and no pose has come")
        elif choices := list(filter(navigator.costmap.is_fenced_in, away)):
            ways = [np.linspace(position, each, 20) for each in choices]
            chosen = favour_failure_sites(ways, navigator.failure_sites, self._random)
            navigator.go_to(choices[chosen], MAP_FRAME)
        else:
            navigator.drop_goal(f"no station inside the geofence is {_NEAREST_STATION:g} m away")

    def _judge(self, now: float, period: float, is_on_its_own: bool) -> GoalEvent | None:
        navigator, position = self._navigator, self._sensors.localiser.pose[:2]
        goal, route = navigator.goal, navigator.route
        if navigator.goal_number != self._judged_number:
            self._judged_number, self.recoveries = navigator.goal_number, 0
            self._begin_anew()
            self.alignment.forget()
            self.arrival.forget()
        if goal is None:
            self.arrival.forget()
        distance = math.inf if goal is None else math.dist(goal, position)
        route_left = 0.0 if route is None else route.remaining
        route_left = math.inf if navigator.places_left > 1 else route_left
        wanted = with_heading = navigator.goal_pose
        if wanted is None and goal is not None and self._is_imported:
            # It may have been trained to a wider circle, and stand off or circle for ever.
            wanted = Pose(*self._sensors.localiser.pose.to_child(goal[None])[0].tolist())
        if wanted is None:
            self.alignment.forget()
        elif is_on_its_own and (self._sensors.contact or self.recovery.command(now) is not None):
            self.alignment.give_way()
        else:
            self.alignment.update(wanted, route_left, period, is_on_its_own)
        is_aligned = with_heading is None or self.alignment.is_done
        return self.arrival.verdict(now, distance, route_left, is_on_its_own, is_aligned)

    def _recover(self, now: float) -> GoalEvent | None:
        if self.recovery.attempts >= _MOST_RECOVERIES:
            return self._give_up(f"the robot is stuck, and has backed out {_MOST_RECOVERIES} times")
        if self.recovery.attempts == _RECOVERIES_BEFORE_FORGETTING:
            self._navigator.costmap.sensed.clear()
        self.recoveries += 1
        self._make_move(now, self.recovery.attempts % _BEST_MOVES)
        return None

    def _make_move(self, now: float, rank: int) -> None:
        self.recovery.begin(now, self._sensors.localiser.pose, self._sensors.obstacles(1.0), rank)

    def _wait_for_route(self, now: float, period: float) -> GoalEvent | None:
        """What blocks every way may have left since it was seen, so that is forgotten in time."""
        self._seconds_without_route += period
        if self._seconds_without_route < _SECONDS_WITHOUT_ROUTE:
            return None
        self._seconds_without_route = 0.0
        self._navigator.costmap.sensed.clear()
        if self._navigator.places_left:
            return self._lose_patience()
        if not self.picks_goals:
            return None
        # No goal is in sight from here, so try from somewhere else. Worse moves get a turn too,
        # since the best ones may all lead into something that the lidar cannot see.
        if self._searches < _MOST_RECOVERIES:
            self._make_move(now, self._searches)
        self._searches += 1
        return None

    def _lose_patience(self) -> GoalEvent | None:
        """A goal of its own is given up at once, since any other will do."""
        cause, why = self._navigator.hindrance()
        self._waits += self._navigator.problem != PLANNING
        most = _WAITS_FOR_A_POSE if cause == "no_pose" else _WAITS_FOR_A_ROUTE
        return self._end(cause, why) if self.picks_goals or self._waits >= most else None

    def _give_up(self, why: str) -> GoalEvent:
        """With a route that led nowhere. A fault of the goal's own place says more."""
        cause, reason = self._navigator.hindrance()
        return self._end(cause, reason) if cause == "occupied" else self._end("no_progress", why)

    def _end(self, cause: Cause, why: str = "") -> GoalEvent:
        event: GoalEvent = "reached" if cause == "reached" else "abandoned"
        self._navigator.drop_goal(f"goal {event}: {why}" if why else f"goal {event}", cause)
        self.recovery.rest()
        self.alignment.forget()
        self.arrival.forget()
        return event
