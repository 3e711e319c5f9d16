"""The nav task at run time: from a ground robot's readings to its observation and its command."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor

import numpy as np

from alight.core.outcomes import Signs
from alight.core.status import GoalEvent, Status
from alight.errors import AlightError
from alight.geometry import Array, Place, Pose
from alight.ground.routes.goal import Ending, Progress
from alight.ground.routes.navigator import PLANNING, InlineExecutor, Navigator
from alight.piloting import AWAITS_MARK, AWAITS_SUCCESS, LOW_BATTERY, Judge, OperatorInput
from alight.readings import MAP_FRAME, ODOM_FRAME, Command, Readings
from alight.robots.ground import Robot
from alight.tasks.config import digest_of
from alight.tasks.nav.task import NavTask
from alight.tasks.terms import TermError
from alight_policies.runtime.behaviour import NO_GOAL, NOBODY_DRIVES, Behaviour, Control, PilotSetup
from alight_policies.runtime.nav.alignment import ALIGNING, CLOSING
from alight_policies.runtime.nav.glance import LOOKING, Glance
from alight_policies.runtime.nav.mission import Mission
from alight_policies.runtime.nav.safety_filter import NavSafetyFilter
from alight_policies.runtime.nav.sensors import SensorMonitor
from alight_policies.runtime.nav.teaching.learner import CorrectionLearner
from alight_policies.runtime.nav.teaching.places import Places
from alight_policies.runtime.nav.trust.agreement import turn_on
from alight_policies.runtime.nav.trust.findings import pinned
from alight_policies.runtime.nav.views import Views
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.takeover import CHANGE_BATTERY

_SECONDS_BETWEEN_MAPPED_SCANS = 0.15
_MOST_DRIFT = 0.5
_CANCELLED = "goal cancelled"


class NavBehaviour(Behaviour):
    """`judge` tells when a goal is reached. If there are `stations`, in the map frame, it picks
    its goals among them. Routes are planned on `planner`, or at once without one."""

    task: NavTask
    is_reactive = True
    idle_reasons = Behaviour.idle_reasons.union(
        ["goal reached", _CANCELLED, PLANNING, AWAITS_MARK, AWAITS_SUCCESS]
    )

    def __init__(
        self,
        setup: PilotSetup,
        judge: Judge = "pose",
        stations: tuple[Place, ...] = (),
        planner: Executor | None = None,
    ) -> None:
        super().__init__(setup)
        if not isinstance(self.task, NavTask):
            raise AlightError(f"a policy for task {self.task.name} cannot drive. Give a nav policy")
        robot, self._practice, (self._arbiter,) = setup.robot, setup.practice, self.arbiters
        self.sensors = SensorMonitor(robot, is_practising=self._practice is not None)
        self._inspects_at_once = planner is None
        self.navigator = Navigator(robot, self.sensors.localiser, planner or InlineExecutor())
        self.safety = NavSafetyFilter(robot, self.period, self.sensors, self.navigator.costmap)
        self._glance = Glance(robot, self.sensors)
        self._mission = Mission(setup, self.sensors, self.navigator, judge, stations)
        self._places = places = Places(setup, self.sensors, self.navigator)
        self._corrections = setup.practice and CorrectionLearner(
            setup.practice, self.sensors, places
        )
        self._observer, self._observed_goal = self.task.observer(), 0
        self._views = Views(self.task, self.sensors, self.navigator)
        self._action: Array | None = None
        self._headway: float | None = None
        self._task_digest = digest_of(setup.task) if setup.task else ""
        self._readings, self._calibration = Readings(), (0, False)
        self._look: Command | None = None
        self._mark: str | None = None
        self._event: GoalEvent | None = None
        self.acted_at = self._mapped_at = -math.inf
        self._has_scanned = self._has_jumped = self._has_acted = False
        if setup.policy is not None:
            self.use_policy(setup.policy)
        if self._practice is not None and self._practice.fence:
            self.use_fence(np.array(self._practice.fence), MAP_FRAME)

    @property
    def goal_numbers(self) -> Sequence[int]:
        return [self.navigator.goal_number]

    @property
    def ending(self) -> Ending | None:
        return self.navigator.ending

    @property
    def _policy_drives(self) -> bool:
        is_recovering = self._mission.recovery.command(self.acted_at) is not None
        is_aligning = self._mission.alignment.command is not None
        return not (self._arbiter.is_taken_over or is_recovering or is_aligning)

    @property
    def _needs_charging(self) -> bool:
        """A robot that follows goals from outside leaves that to whoever sends them."""
        return self.sensors.charge < LOW_BATTERY and self._mission.picks_goals

    @property
    def _fault(self) -> str:
        """Why only the operator may drive; empty if the policy may too."""
        sensors = self.sensors
        return sensors.fault or (sensors.fixes.fault if self.navigator.relies_on_pose else "")

    def has_stale_readings(self, now: float) -> bool:
        """Or ones that `catch_up` has found fault with since the last step."""
        return bool(self.sensors.stop_reason(now)) or self.safety.is_outdated

    def start(self, robot: int) -> None:
        super().start(robot)
        self.sensors.look_again()
        if self._mission.recovery.attempts > 1:  # What it remembers out of view may have left.
            self.sensors.scans.hidden.forget()

    def go_to(
        self, goal: Array, frame: str, heading: float | None = None, via: Array | None = None
    ) -> None:
        """`via` are places (n, 2) to pass first, in order. The `heading` is in radians."""
        self.navigator.go_to(goal, frame, heading, via)
        self._mission.picks_goals = False

    def follow(self, route: Array, frame: str, heading: float | None = None) -> None:
        self.navigator.follow(route, frame, heading)
        self._mission.picks_goals = False

    def cancel_goal(self) -> None:
        self.navigator.drop_goal(_CANCELLED, "cancelled")
        self._mission.picks_goals = False
        self._mission.recovery.rest()

    def progress(self) -> Progress:
        navigator = self.navigator
        return Progress(navigator.metres_left, navigator.places_left, self._mission.recoveries)

    def use_fence(self, corners: Array, frame: str) -> None:
        navigator, before = self.navigator, self.navigator.costmap.fence()
        navigator.use_fence(corners, frame)
        if not np.array_equal(before, navigator.costmap.fence()):  # type: ignore[arg-type]
            self.sensors.fixes.reset_drift()
            goal = navigator.goal
            if goal is not None and self._mission.picks_goals:
                navigator.drop_goal(NO_GOAL)
            elif goal is not None and not navigator.costmap.is_fenced_in(goal):
                navigator.drop_goal("the goal lies outside the geofence", "geofence")
        if self._practice is not None:
            self._practice.fence = corners.tolist() if frame.lstrip("/") == MAP_FRAME else []

    def use_model(self, robot: Robot) -> None:
        self.safety.use_model(robot)
        self.sensors.use_model(robot)
        self.navigator.use_model(robot)
        self._mission.recovery.footprint = robot.footprint

    def sense(self, now: float, readings: Readings) -> None:
        self.catch_up()
        sensors, navigator = self.sensors, self.navigator
        changes, scans = sensors.take(now, readings), sensors.scans
        if self._inspects_at_once:
            sensors.inspect()
        if changes.odometry_shift is not None:
            navigator.shift_odometry(changes.odometry_shift)
            self._places.lose_odometry()
            self._arbiter.stop("odom began anew: check where the robot is, then call start")
            if self._practice is not None:
                self._practice.failure_sites[ODOM_FRAME].clear()
        if self._needs_charging:
            # Without a goal, the drive to the charger is not taken for a demonstration.
            self._arbiter.wait_for_help(CHANGE_BATTERY)
            navigator.drop_goal(NO_GOAL)
            if self._practice is not None:
                self._practice.break_off(0)
        calibration, self._calibration = self._calibration, (scans.remounts, bool(sensors.call))
        if changes.jumped or calibration != self._calibration:
            navigator.catch_up()
            navigator.costmap.sensed.clear()
            navigator.replan()
        is_due = changes.scanned and now - self._mapped_at >= _SECONDS_BETWEEN_MAPPED_SCANS
        if scans.beams is not None and (is_due or changes.jumped):
            navigator.add_scan(scans.beams, scans.stamp)
            self._mapped_at = now
        if changes.jumped and self._corrections:
            self._corrections.lose_places()
        self._places.update()
        self._has_jumped |= changes.jumped
        self._readings, self._has_scanned = readings, changes.scanned

    def stop_reasons(self, now: float, operator: Mapping[int, OperatorInput]) -> Sequence[str]:
        self._mark = operator[0].mark if operator else None
        self._mission.arrival.hear(now, self._readings.success, self._mark)
        reason = self.sensors.stop_reason(now)
        if not reason and self.navigator.costmap.fence_awaits_pose:
            reason = "the geofence is in the map frame, and no pose has come"
        return [reason]

    def is_due(self, now: float) -> bool:
        # A new scan may come a little early, so that actions fall into step with the lidar.
        slack = min(self.period, self.sensors.scans.interval) / 2 if self._has_scanned else 1e-6
        return now - self.acted_at >= self.period - slack

    def observe(self, now: float, controls: Sequence[Control]) -> Array | None:
        self.acted_at, self._has_acted, self._headway = now, True, None
        observation = self._observation(now, controls)
        if observation is None or controls[0].mode == "stopped":
            self._observer.forget()
        return observation

    def _observation(self, now: float, controls: Sequence[Control]) -> Array | None:
        if self.sensors.stop_reason(now) or self._needs_charging or self._fault:
            return None
        navigator, is_taken_over = self.navigator, self._arbiter.is_taken_over
        if self._practice is not None:
            navigator.failure_sites = self._practice.places_in(self.sensors.localiser.frame)
        may_move = controls[0].mode != "stopped" and bool(self.setup.policy or is_taken_over)
        self._event = self._mission.advance(now, self.period, may_move, is_taken_over)
        if call := self._mission.call:
            self._arbiter.wait_for_help(call)
        route, beams = navigator.ahead(self.task.lookaheads), self.sensors.scans.beams
        if route is None or beams is None:
            return None
        task, velocity = self.task, self.sensors.velocity
        if not task.tells_headway:
            self._headway = round(task.headway_towards(route[0], velocity.forward), 4)
        if navigator.goal_number != self._observed_goal:
            self._observed_goal = navigator.goal_number
            self._observer.forget()
        view = self._views.of(self._places.seen_in(beams), route, self._observer.sent[0])
        try:
            return self._observer.observe(*view)[None]
        except TermError as error:
            self._arbiter.wait_for_help(f"{error}, then call start")
            return None

    def use_policy(self, policy: Policy) -> None:
        self.sensors.scans.agreement.hint = turn_on(self.sensors.robot, policy.metadata.lidar_turn)
        self._views.use_policy(policy)

    def propose(self, actions: Array | None) -> Command | None:
        self._look = self._action = None
        if actions is None:
            return None
        proposed = self.task.command_of(actions[0], self._observer.sent[0])
        if self._policy_drives and self._arbiter.is_started:
            self._action = actions[0]
            self._look = self._glance.command(proposed, self.period)
        return proposed

    def select(
        self, now: float, controls: Sequence[Control], proposed: Command | None
    ) -> Command | None:
        wanted = self._wanted(now, controls[0], proposed)
        return wanted and self._places.slowed(wanted, controls[0])

    def _wanted(self, now: float, control: Control, proposed: Command | None) -> Command | None:
        if control.mode != "policy":
            return control.teleop
        reason, alignment = (
            self._fault or self._mission.arrival.reason_to_stand,
            self._mission.alignment,
        )
        if not reason:
            if (move := self._mission.recovery.command(now)) is not None:
                control.mode, control.reason = "recovery", "stuck: backing out"
                return move
            if self._look is not None and self.navigator.places_left:
                control.reason, control.is_policys_action = LOOKING, False
                return self._look
            if proposed is not None and self.navigator.places_left:
                if alignment.command is not None:
                    control.reason = CLOSING if self.navigator.goal_pose is None else ALIGNING
                    control.is_policys_action = False
                    return alignment.command
                return self.safety.steadied(alignment.slowed(self._glance.forwards(proposed)))
            reason = self.navigator.problem if self.navigator.route is None else NOBODY_DRIVES
        control.mode, control.reason = "stopped", reason
        return None

    def note_sent(self, now: float, commands: Command) -> None:
        if self._has_acted:
            self._observer.note(commands, self._action)
        self._has_acted = False

    def action_of(self, teleop: Command) -> Array:
        return self.task.action_of(teleop)

    def in_training_range(self, controls: Sequence[Control]) -> Sequence[bool]:
        return [self._policy_drives]

    def report(self, now: float, statuses: Sequence[Status]) -> Sequence[Signs]:
        (status,), sensors, localiser = statuses, self.sensors, self.sensors.localiser
        goal, beams = self.navigator.goal, sensors.scans.beams
        status.goal = None if goal is None else (float(goal[0]), float(goal[1]))
        status.frame, status.event, status.warning = localiser.frame, self._event, self._warning()
        if beams is not None and math.isfinite(beams.clearance):
            status.clearance = round(beams.clearance, 4)
        status.help = CHANGE_BATTERY if self._needs_charging else sensors.call or self._fault
        origin = localiser.from_fixed(ODOM_FRAME) or Pose()
        status.extra = {
            "odom_origin": Pose(*(round(each, 4) for each in origin)),
            "pose_jumped": self._has_jumped,
            "drift": None if sensors.fixes.is_correcting else round(sensors.fixes.drift, 2),
        }
        if self._task_digest:
            status.extra["task_digest"] = self._task_digest
        if self._headway is not None:
            status.extra["headway"] = self._headway
        if self._views.lead:
            status.extra["lead"] = round(self._views.lead, 3)
        if learned := self._places.in_words:
            status.extra["lessons"] = learned
        self._event, self._has_jumped = None, False
        signs = Signs(
            contact=sensors.contact,
            asked=status.command[0] if status.command else 0.0,
            speed=None if self._readings.odom is None else sensors.velocity.forward,
            position=None if localiser.odometry is None else localiser.pose[:2],
            mark=self._mark,
        )
        if self._corrections:
            self._corrections.watch(now, status, signs, self._arbiter)
        return [signs]

    def catch_up(self) -> None:
        """The scan's checks, the costmap and planning. Otherwise the next step begins with them."""
        self.sensors.inspect()
        self.navigator.catch_up()

    def _warning(self) -> str:
        """About readings that do not stop the robot, and are not what they should be."""
        warnings, drift = (
            [self.sensors.warning, self._mission.arrival.warning],
            self.sensors.fixes.drift,
        )
        if self._mission.recovery.attempts > (1 if self.sensors.are_trusted else 0):
            warnings.append(pinned(self.sensors.scans))
        is_unsure = drift > _MOST_DRIFT and not self.sensors.localiser.is_localised
        if is_unsure and self.navigator.costmap.fence() is not None:
            warnings.append(f"without pose, the geofence may be {drift:.1f} m off: draw it anew")
        return "; ".join(filter(None, warnings))
