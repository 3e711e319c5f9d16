"""The four actions. Their error codes are those that Nav2's planner and controller would give."""

from types import MappingProxyType

from alight.core.messages import Fields, Message, stamp_of, time_fields
from alight_families.ground.nav2.action import Action, Outcome, RefusedError

_PENDING, _COMPLETED, _FAILED = 0, 1, 3  # Of WaypointStatus.
_CREEPING, _THERE = 0.01, 0.1  # Below this speed or distance, Nav2 estimates no time.
_MOST_INT16 = 32767


def _navigators_codes(planner: int, navigator: int) -> MappingProxyType[str, int]:
    """From the two servers' codes for UNKNOWN, with which their ranges begin."""
    offsets = {"outside_map": 4, "geofence": 4, "occupied": 6, "no_route": 8, "empty": 9}
    own = {"other": navigator, "no_pose": navigator + 2, "no_progress": 105}
    return MappingProxyType({cause: planner + each for cause, each in offsets.items()} | own)


def _waypoint_status(index: int, pose: Message, status: int) -> Fields:
    return {"waypoint_status": status, "waypoint_index": index, "waypoint_pose": pose}


class NavigateToPose(Action):
    name, error_codes = "navigate_to_pose", _navigators_codes(200, 9000)

    def begin(self) -> None:
        self._go_through([self._request.pose])

    def _feedback(self, pose: Fields, seconds: float) -> Fields:
        (metres, places, recoveries), speed = self._behaviour.progress(), self._speed
        seconds_left = metres / speed if speed > _CREEPING and metres > _THERE else 0.0
        return {
            "current_pose": pose,
            "navigation_time": time_fields(seconds),
            "estimated_time_remaining": time_fields(min(seconds_left, 1e9)),
            "number_of_recoveries": min(recoveries, _MOST_INT16),
            "distance_remaining": metres,
            "number_of_poses_remaining": min(places, _MOST_INT16),
        }


class NavigateThroughPoses(NavigateToPose):
    name, error_codes = "navigate_through_poses", _navigators_codes(300, 9100)
    _passed = 0

    @property
    def _poses(self) -> list[Message]:
        """Before Kilted they are a plain list."""
        return list(getattr(self._request.poses, "goals", self._request.poses))

    def begin(self) -> None:
        header = getattr(self._request.poses, "header", None)
        self._go_through(self._poses, header.frame_id if header else "")

    def advance(self) -> Outcome | None:
        if (outcome := super().advance()) is None:
            self._passed = len(self._poses) - self._behaviour.progress().places_left
        return outcome

    def _feedback(self, pose: Fields, seconds: float) -> Fields:
        return super()._feedback(pose, seconds) | self._statuses(_PENDING)

    def _result(self, outcome: Outcome) -> Fields:
        rest = _COMPLETED if outcome.is_success else _FAILED
        return super()._result(outcome) | self._statuses(rest)

    def _statuses(self, rest: int) -> Fields:
        statuses = [
            _waypoint_status(index, pose, _COMPLETED if index < self._passed else rest)
            for index, pose in enumerate(self._poses)
        ]
        return {"waypoint_statuses": statuses}


class FollowWaypoints(Action):
    """As with Nav2's stock settings, it goes on after a waypoint that it misses."""

    name, error_codes = "follow_waypoints", NavigateToPose.error_codes | {"empty": 602}
    _missed: tuple[tuple[int, Outcome], ...] = ()

    def begin(self) -> None:
        request = self._request  # Humble's has only the poses.
        self._loops_left = getattr(request, "number_of_loops", 0)
        if (first := getattr(request, "goal_index", 0)) >= (count := len(request.poses)):
            raise RefusedError("empty", f"it has {count} poses, and none at index {first}")
        self._head_for(first)

    def advance(self) -> Outcome | None:
        """By one waypoint at most, so that a list of bad ones does not hold up control."""
        outcome = self._refusal or super().advance()
        # The later waypoints are as doubtful as one that was dropped with its odom.
        if outcome is None or outcome.cause in ("cancelled", "new_odom"):
            return outcome
        if not outcome.is_success:
            self._missed += ((self._index, outcome),)
        if self._index + 1 < len(self._request.poses):
            self._head_for(self._index + 1)
        elif self._loops_left:
            self._loops_left -= 1
            self._head_for(0)
        else:
            return Outcome("reached")
        return None

    def _head_for(self, index: int) -> None:
        self._index = index
        self._refusal: Outcome | None = None
        try:
            self._go_through([self._request.poses[index]], is_now=True)  # As in Nav2.
        except RefusedError as error:
            self._refusal = error.outcome
            self._behaviour.cancel_goal()

    def _feedback(self, pose: Fields, seconds: float) -> Fields:
        return {"current_waypoint": self._index}

    def _result(self, outcome: Outcome) -> Fields:
        missed = [self._missed_waypoint(*each) for each in self._missed]
        return super()._result(outcome) | {"missed_waypoints": missed}

    def _missed_waypoint(self, index: int, outcome: Outcome) -> Fields | int:
        kind = self._interface.Result.get_fields_and_field_types()["missed_waypoints"]
        pose, error = self._request.poses[index], super()._result(outcome)
        if "WaypointStatus" in kind:  # From Kilted on.
            return _waypoint_status(index, pose, _FAILED) | error
        if "MissedWaypoint" in kind:  # Jazzy.
            return {"index": index, "goal": pose, "error_code": error["error_code"]}
        return index


class FollowPath(Action):
    """A path that ends where the last one did is no new goal to the pilot, so it drives on."""

    name = "follow_path"
    error_codes = MappingProxyType(
        {"other": 100, "no_pose": 102, "no_progress": 105, "occupied": 105}
        | dict.fromkeys(["empty", "outside_map", "geofence", "no_route"], 103)
    )

    def begin(self) -> None:
        path = self._request.path
        poses = [each.pose for each in path.poses]
        placed, frame = self._placed(poses, path.header.frame_id, stamp_of(path))
        self._give(self._behaviour.follow, placed[:, :2], frame, placed[-1, 2])

    def _feedback(self, pose: Fields, seconds: float) -> Fields:
        metres = self._behaviour.progress().metres_left
        fields = {"distance_to_goal": metres, "speed": self._speed}
        tracking = {"header": pose["header"], "robot_pose": pose, "remaining_path_length": metres}
        return fields | {"tracking_feedback": fields | tracking}  # The last is Lyrical's.


ACTIONS = NavigateToPose, NavigateThroughPoses, FollowWaypoints, FollowPath
"""Each has the name of its class in nav2_msgs."""
