"""The ground pilot: readings -> observation -> policy -> takeover -> safety -> command."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array, Place, Pose
from alight.grid import Grid
from alight.outcomes import Referee, Signs
from alight.piloting import LOW_BATTERY, Decision, Driver, GoalEvent, Judge, OperatorInput
from alight.readings import MAP_FRAME, ODOM_FRAME, STOP, Command, Odometry, Readings
from alight.robots import Robot
from alight.routes.navigator import InlineExecutor, Navigator
from alight.tasks.nav.task import REMEMBERED_COMMANDS, NavTask
from alight_policies.runtime.authority import CHANGE_BATTERY, Authority
from alight_policies.runtime.glance import LOOKING, Glance
from alight_policies.runtime.metadata import turn_on
from alight_policies.runtime.mission import Mission
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.ranges import RangeWatch
from alight_policies.runtime.restraint import Restraint
from alight_policies.runtime.senses import Senses
from alight_policies.runtime.stations import Stations
from alight_policies.runtime.trust.findings import pinned

NOBODY_DRIVES = "there is no policy: drive it"
_SECONDS_BETWEEN_CHARTED_SCANS = 0.15
_MOST_DRIFT = 0.5
_SHOWN_POINTS, _NO_POINTS = 32, np.empty((0, 2))


@dataclass(frozen=True)
class PilotOptions:
    picks_goals: bool = False
    """It drives to goals of its own until one comes from outside."""
    practice: Practice | None = None
    """For fine-tuning: it chooses the policy for each goal, and adds noise to its actions."""
    seed: int = 0
    judge: Judge = "pose"
    stations: tuple[Place, ...] = ()
    """In the map frame. If there are any, it picks its goals among them."""


class NavPilot:
    """Call `step` whenever something has arrived, and at least once a period.

    The policy acts once a period; takeover and safety act in every step. Routes are planned on
    `planner`, or at once without one. A refused request raises AlightError and changes nothing.
    Without a policy, only the operator drives: for recording demonstrations.
    """

    def __init__(
        self,
        policy: Policy | None,
        robot: Robot,
        options: PilotOptions = PilotOptions(),
        planner: Executor | None = None,
    ) -> None:
        task = policy.task_on(robot) if policy else NavTask(robot)
        if not isinstance(task, NavTask):
            raise AlightError(f"a policy for task {task.name} cannot drive. Give a nav policy")
        self.policy, self.task, self.period = policy, task, 1 / task.control_rate
        self._robot, self._practice = robot, options.practice
        self._senses, self._authority, self._referee = Senses(robot), Authority(), Referee()
        self._inspects_at_once = planner is None
        self._navigator = Navigator(robot, self._senses.localiser, planner or InlineExecutor())
        self._restraint = Restraint(robot, self.period, self._senses, self._navigator.chart)
        self._glance = Glance(robot, self._senses)
        stations = Stations(options.stations, options.seed) if options.stations else None
        self._mission = Mission(
            robot, self._senses, self._navigator, options.picks_goals, options.judge, stations
        )
        self._random = np.random.default_rng(options.seed)
        self._ranges = RangeWatch(policy.metadata) if policy else None
        self._range_warning = ""
        self._state = policy.first_state(1) if policy else np.zeros((1, 0))
        self._sent = deque([STOP] * REMEMBERED_COMMANDS, REMEMBERED_COMMANDS)
        self._proposed: Command | None = None
        self._look: Command | None = None
        self._calibration = 0.0, False
        self.acted_at = self._charted_at = -math.inf
        self._action_is_sound, self._has_jumped = True, False
        if policy is not None:
            self._use(policy)
        if self._practice is not None and self._practice.fence:
            self.use_fence(np.array(self._practice.fence), MAP_FRAME)

    @property
    def warning(self) -> str:
        """About readings that do not stop the robot, and are not what they should be."""
        warnings, drift = [self._senses.warning, self._range_warning], self._senses.fixes.drift
        warnings.append(self._mission.arrival.warning)
        if self._mission.recovery.attempts and not self._senses.are_trusted:
            warnings.append(pinned(self._senses.scans))
        is_fenced = self._navigator.chart.fence() is not None
        if drift > _MOST_DRIFT and is_fenced and not self._senses.localiser.is_localised:
            warnings.append(f"without pose, the geofence may be {drift:.1f} m off: draw it anew")
        return "; ".join(filter(None, warnings))

    @property
    def is_started(self) -> bool:
        return self._authority.is_started

    @property
    def _policy_drives(self) -> bool:
        is_recovering = self._mission.recovery.command(self.acted_at) is not None
        return not self._authority.is_taken_over and not is_recovering

    @property
    def _needs_charging(self) -> bool:
        """A robot that follows goals from outside leaves that to whoever sends them."""
        return self._senses.charge < LOW_BATTERY and self._mission.picks_goals

    @property
    def _fault(self) -> str:
        """Why only the operator may drive; empty if the policy may too."""
        senses = self._senses
        return senses.fault or (senses.fixes.fault if self._navigator.relies_on_pose else "")

    def route_ahead(self) -> tuple[Array, str]:
        """Points (n, 2) up to the goal, and their frame."""
        route, localiser = self._navigator.route, self._senses.localiser
        if route is None or localiser.odometry is None:
            return _NO_POINTS, localiser.frame
        ahead = self._navigator.ahead(np.linspace(0, route.remaining, _SHOWN_POINTS))
        return _NO_POINTS if ahead is None else localiser.pose.to_parent(ahead), localiser.frame

    def fence_in_use(self) -> tuple[Array, str]:
        """Corners (n, 2), and their frame."""
        corners = self._navigator.chart.fence()
        return _NO_POINTS if corners is None else corners, self._senses.localiser.frame

    def has_stale_readings(self, now: float) -> bool:
        """Or ones that `catch_up` has found fault with since the last step."""
        return bool(self._senses.objection(now)) or self._restraint.is_outdated

    def start(self) -> None:
        self._authority.start()
        self._senses.look_again()
        if self._mission.recovery.attempts > 1:  # What it remembers out of view may have left.
            self._senses.scans.hidden.forget()

    def use_model(self, robot: Robot) -> None:
        """From now on, the safety stage goes by that robot's footprint, limits and dynamics."""
        self._restraint.use_model(robot)
        self._senses.use_model(robot)

    def stop(self, trouble: str = "") -> None:
        """With a `trouble`, it calls for help."""
        self._authority.stop(trouble)

    def use_map(self, grid: Grid) -> None:
        """A large map takes a while, so this alone may be called from another thread."""
        self._navigator.use_map(grid)

    def use_fence(self, corners: Array, frame: str) -> None:
        navigator, before = self._navigator, self._navigator.chart.fence()
        navigator.use_fence(corners, frame)
        if not np.array_equal(before, navigator.chart.fence()):  # type: ignore[arg-type]
            self._senses.fixes.reset_drift()
            goal = navigator.goal
            if goal is not None and self._mission.picks_goals:
                navigator.drop_goal("no goal")
            elif goal is not None and not navigator.chart.is_fenced_in(goal):
                navigator.drop_goal("the goal lies outside the geofence")
        if self._practice is not None:
            self._practice.fence = corners.tolist() if frame.lstrip("/") == MAP_FRAME else []

    def go_to(self, goal: Array, frame: str) -> None:
        self._navigator.go_to(goal, frame)
        self._mission.picks_goals = False

    def follow(self, route: Array, frame: str) -> None:
        self._navigator.follow(route, frame)
        self._mission.picks_goals = False

    def catch_up(self) -> None:
        """The checks, charting and planning that a step has put off, for once its command is on its
        way. Otherwise the next step begins with it."""
        self._senses.inspect()
        self._navigator.catch_up()

    def take_odometry(self, now: float, odometry: Odometry) -> None:
        """Ahead of the step that has it among its readings, which is then quicker."""
        self._perceive(now, Readings(odometry))
        self.catch_up()

    def step(
        self,
        now: float,
        readings: Readings,
        operator: OperatorInput,
        send: Callable[[Command], None] | None = None,
    ) -> Decision:
        """`send` is given the command as soon as that is known."""
        self.catch_up()
        scanned = self._perceive(now, readings)
        self._authority.hear(now, operator)
        self._mission.arrival.hear(now, readings.success, operator.mark)
        objection = self._objection(now)
        event = observation = action = None
        # A new scan may come a little early, so that actions fall into step with the lidar.
        slack = min(self.period, self._senses.scans.interval) / 2 if scanned else 1e-6
        is_due = now - self.acted_at >= self.period - slack
        if is_due:
            event, observation, action = self._act(now, may_move=not objection)

        driver, wanted, reason = self._choose(now, objection)
        command, restraint = self._restraint.apply(now, wanted)
        if send is not None:
            send(command)
        jumped, self._has_jumped = self._has_jumped, False
        if is_due:
            self._watch_ranges(observation)
            self._sent.appendleft(command)
            if observation is None or driver == "stopped":
                self._state[:] = 0
        if driver == "operator" and observation is not None:
            is_idle = wanted == STOP or self._authority.is_repositioning
            action = None if is_idle else self.task.action_of(wanted)
        goal, beams = self._navigator.goal, self._senses.scans.beams
        clearance = math.inf if beams is None else beams.clearance
        signs = Signs(
            driver,
            self._authority.is_started,
            self._navigator.goal_number,
            event,
            round(clearance, 4),
            has_goal=goal is not None,
            mark=operator.mark,
            estop=operator.estop,
            is_repositioning=self._authority.is_repositioning,
            contact=self._senses.contact,
            asked=command.forward,
            speed=None if readings.odom is None else self._senses.velocity.forward,
        )
        self._judge(now, signs)
        return Decision(
            command=command,
            driver=driver,
            reason=reason or restraint,
            started=self._authority.is_started,
            proposed=self._proposed,
            human=self._authority.operator_command(now) if driver == "operator" else None,
            goal=None if goal is None else (float(goal[0]), float(goal[1])),
            frame=self._senses.localiser.frame,
            odom_origin=self._senses.localiser.from_fixed(ODOM_FRAME) or Pose(),
            pose_jumped=jumped,
            goal_number=self._navigator.goal_number,
            event=event,
            clearance=round(clearance, 4) if math.isfinite(clearance) else None,
            drift=None if self._senses.fixes.is_correcting else round(self._senses.fixes.drift, 2),
            counts=self._referee.counts,
            help=CHANGE_BATTERY
            if self._needs_charging
            else self._authority.call or self._senses.call or self._fault,
            warning=self.warning,
            policy_version=self.policy.version if self.policy else 0,
            policy_digest=self.policy.digest if self.policy else "",
            observation=observation,
            action=action if driver in ("policy", "operator") and reason != LOOKING else None,
        )

    def _perceive(self, now: float, readings: Readings) -> bool:
        """Whether a scan has come that is of use."""
        senses, navigator = self._senses, self._navigator
        changes, scans = senses.take(now, readings), senses.scans
        if self._inspects_at_once:
            senses.inspect()
        if changes.odometry_shift is not None:
            navigator.shift_odometry(changes.odometry_shift)
            self._authority.stop("odom began anew: check where the robot is, then call start")
            if self._practice is not None:
                self._practice.troubles[ODOM_FRAME].clear()
        if self._needs_charging:
            # Without a goal, the drive to the charger is not taken for a demonstration.
            self._authority.wait_for_help(CHANGE_BATTERY)
            navigator.drop_goal("no goal")
            if self._practice is not None:
                self._practice.break_off(0)
        calibration, self._calibration = self._calibration, (scans.turn, bool(senses.call))
        if changes.jumped or calibration != self._calibration:
            navigator.catch_up()
            navigator.chart.sensed.clear()
            navigator.replan()
        is_due = changes.scanned and now - self._charted_at >= _SECONDS_BETWEEN_CHARTED_SCANS
        if scans.beams is not None and (is_due or changes.jumped):
            navigator.add_scan(scans.beams, scans.stamp)
            self._charted_at = now
        self._has_jumped |= changes.jumped
        return changes.scanned

    def _objection(self, now: float) -> str:
        """Why the robot must stand, whoever would drive it; empty if it need not."""
        objection = self._authority.objection(now) or self._senses.objection(now)
        if not objection and self._navigator.chart.fence_awaits_pose:
            return "the geofence is in the map frame, and no pose has come"
        return objection

    def _act(
        self, now: float, may_move: bool
    ) -> tuple[GoalEvent | None, Array | None, Array | None]:
        """Once a period: how the goal ended, if it did; the observation; the policy's action."""
        self.acted_at, self._proposed, self._look = now, None, None
        if self._senses.objection(now) or self._needs_charging or self._fault:
            return None, None, None
        navigator, is_taken_over = self._navigator, self._authority.is_taken_over
        if self._practice is not None:
            navigator.troubles = self._practice.places_in(self._senses.localiser.frame)
        may_move &= self.policy is not None or is_taken_over
        event = self._mission.advance(now, self.period, may_move, is_taken_over)
        if call := self._mission.call:
            self._authority.wait_for_help(call)
        if self._practice is not None:
            self._use(self._practice.policy_for(0, navigator.goal_number))
        return event, *self._propose()

    def _use(self, policy: Policy) -> None:
        self.policy = policy
        self._senses.scans.agreement.hint = turn_on(self._robot, policy.metadata.lidar_turn)

    def _propose(self) -> tuple[Array | None, Array | None]:
        """The observation and the policy's action, while there is a route."""
        route, beams = self._navigator.ahead(self.task.lookaheads), self._senses.scans.beams
        if route is None or beams is None:
            return None, None
        nearness = self.task.nearness(beams)
        observation = self.task.observe(nearness, route, self._senses.velocity, self._sent)
        if self.policy is None:
            return observation, None
        action = self.policy.act(observation[None], self._state)[0]
        self._action_is_sound = math.isfinite(sum(action.tolist()))
        if not self._action_is_sound:
            return observation, None
        if self._practice is not None:
            noise = self._practice.exploration.draw(self._random, action.shape)
            action = np.clip(action + noise, -1, 1, dtype=np.float32)
        self._proposed = self.task.command_of(action, self._sent[0])
        if self._policy_drives and self._authority.is_started:
            self._look = self._glance.command(self._proposed, self.period)
        return observation, action

    def _watch_ranges(self, observation: Array | None) -> None:
        self._range_warning = ""
        if self._ranges is not None and observation is not None:
            warnings = self._ranges.warnings(observation[None], self._policy_drives)
            self._range_warning = warnings.get(0, "")

    def _choose(self, now: float, objection: str) -> tuple[Driver, Command, str]:
        if objection:
            return "stopped", STOP, objection
        if (human := self._authority.operator_command(now)) is not None:
            return "operator", human, ""
        if reason := self._fault or self._mission.arrival.reason_to_stand:
            return "stopped", STOP, reason
        if not self._action_is_sound and self._navigator.route is not None:
            return "stopped", STOP, "the policy's action is not finite"
        if (move := self._mission.recovery.command(now)) is not None:
            return "recovery", move, "stuck: backing out"
        if self._look is not None:
            return "policy", self._look, LOOKING
        if self._proposed is not None:
            return "policy", self._restraint.steadied(self._glance.forwards(self._proposed)), ""
        is_routed = self._navigator.route is not None
        return "stopped", STOP, NOBODY_DRIVES if is_routed else self._navigator.problem

    def _judge(self, now: float, signs: Signs) -> None:
        news, localiser = self._referee.watch(now, signs), self._senses.localiser
        if self._practice is not None:
            place = None if localiser.odometry is None else (localiser.frame, localiser.pose[:2])
            if call := self._practice.take(0, signs, news, place):
                self._authority.wait_for_help(call)


def pilot_maker(policy: Policy, robot: Robot) -> Callable[[], NavPilot]:
    """For evaluations, which want a fresh pilot each episode, in any process. Refuses a misfit."""
    policy.task_on(robot)
    return partial(NavPilot, policy, robot)
