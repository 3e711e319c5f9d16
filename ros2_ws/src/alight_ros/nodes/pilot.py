"""The pilot's node."""

import math
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from rclpy.node import Node

from alight import images, messages
from alight.errors import AlightError
from alight.messages import BOOL, FLOATS, PATH, POLYGON, READING_TYPES, STRING, Message
from alight.paths import user_path
from alight.piloting import AWAITS_MARK, AWAITS_SUCCESS, Decision
from alight.readings import MAP_FRAME, STOP, Command, PoseFix, Readings
from alight.recording.recorder import Recorder
from alight.recording.steps import ground_step
from alight.robots import Robot, load_robot, of_family
from alight.routes.field import planning_resolution
from alight.routes.planner import warm_up
from alight.tasks.nav.task import NavTask
from alight.workers import LastingWorker
from alight.worlds.ros_map import read_map
from alight_policies.runtime.authority import WAITING
from alight_policies.runtime.gamepad import Gamepad
from alight_policies.runtime.pilot import NOBODY_DRIVES, NavPilot, PilotOptions
from alight_policies.runtime.policy import load_policy
from alight_ros import tf, topics
from alight_ros.diagnostics import Health, publish_diagnostics
from alight_ros.nodes.hands import Hands
from alight_ros.nodes.keeping import begin_recording
from alight_ros.nodes.requests import Requests
from alight_ros.nodes.showing import show
from alight_ros.parameters import GUARDED, NO_POLICY, PilotParameters, places_in
from alight_ros.rivals import SETTLING_SECONDS, RivalWatch
from alight_ros.running import read_parameters, run_nodes
from alight_ros.topics import BEST_EFFORT, NEWEST_ONLY, CommandPublisher, Publisher

_ZEROS_AFTER_STOP = 1.0  # Seconds. Then the pilot falls silent, and leaves cmd_vel to others.
_IDLE_REASONS = {WAITING, "no goal", "goal reached", "planning a route", NOBODY_DRIVES}
_IDLE_REASONS |= {AWAITS_MARK, AWAITS_SUCCESS}
_TF_LIFETIME = 1.5  # Seconds. A localiser that lives sends its transform with every scan.
_AUTOSTART_AFTER = 1.0  # Seconds of readings, in which other senders of cmd_vel are discovered.
_UNGUARDED = (
    "the guard has not found both the pilot and the base yet: check that the base takes cmd_vel"
)
_GUARD_IS_LATE_AFTER = 5.0  # Seconds, within which DDS has usually connected the three.


class PilotNode(Node):
    """In real time it steps on each scan and each operator's message, and by a timer in between.
    In lockstep it steps on each `odom`, and answers it with exactly one command."""

    def __init__(self, stack: ExitStack) -> None:
        super().__init__("pilot")
        self._settings = settings = read_parameters(self, PilotParameters)
        self._is_lockstep = settings.pace == "lockstep"
        self._background = stack.enter_context(ThreadPoolExecutor(1))
        self._pilot, self._recorder = self._assemble(stack)
        self._readings, self._contact = Readings(), False
        self._decision: Decision | None = None
        self._scanned_at = self._driven_at = -math.inf
        self._scan_interval = self._autostart_at = math.inf
        self._odom_stamp, self._lockstep_time = math.nan, 0.0
        self._awaits_autostart, self._has_pose_topic = settings.autostart, False
        self._awaits_guard = settings.needs_guard
        self._guard_is_late_at = time.monotonic() + _GUARD_IS_LATE_AFTER

        self._cmd_vel = CommandPublisher(self, "cmd_vel", settings.stamped)
        self._proposals = CommandPublisher(self, "cmd_vel_policy", settings.stamped)
        self._status = Publisher(self, STRING, "status")
        self._observations = Publisher(self, FLOATS, "observation")
        self._rivals = RivalWatch(self, self._cmd_vel, robot=self._robot)
        self._frames = tf.listen(self)
        self._requests = Requests(self, self._pilot, self._frames, self._background)
        self._listen()
        show(self, PATH, "route", self._pilot.route_ahead)
        show(self, POLYGON, "geofence_in_use", self._pilot.fence_in_use)
        publish_diagnostics(self, self._diagnose)
        stack.callback(self._leave_stopped)
        self.get_logger().info(f"running policy {settings.policy}")

    def _assemble(self, stack: ExitStack) -> tuple[NavPilot, Recorder | None]:
        settings = self._settings
        # SciPy's Dijkstra holds the interpreter's lock, so a thread would not spare control.
        planner = None if self._is_lockstep else stack.enter_context(LastingWorker())
        warming = None if planner is None else planner.submit(warm_up)
        policy = None if settings.policy.lower() == NO_POLICY else load_policy(settings.policy)
        named = (
            policy.metadata.robot if policy and not settings.robot else load_robot(settings.robot)
        )
        self._robot = robot = of_family(named, Robot)
        self._gamepad = None if settings.gamepad == "none" else Gamepad(settings.gamepad, robot)
        recorder, practice = begin_recording(
            self,
            stack,
            settings,
            robot,
            policy.task_on(robot) if policy else NavTask(robot),
            policy,
        )
        stations = places_in(settings.stations)
        options = PilotOptions(
            settings.picks_goals, practice, settings.seed, settings.judge, stations
        )
        pilot = NavPilot(policy, robot, options, planner)
        if settings.map:
            pilot.use_map(read_map(user_path(settings.map), planning_resolution(robot.footprint)))
        if warming is not None:
            warming.result()
        return pilot, recorder

    def _listen(self) -> None:
        self._hands = Hands(self, "", self._gamepad, {"start": self._start, "stop": self._stop})
        self._hands.on_news = self._on_hands
        topics.subscribe(self, BOOL, "contact", self._on_contact, BEST_EFFORT)
        topics.subscribe_with_history(
            self, READING_TYPES["pose"], "pose", self._on_pose, NEWEST_ONLY
        )
        topics.subscribe(self, messages.BATTERY, "battery_state", self._on_battery, NEWEST_ONLY)
        if self._settings.judge == "topic":
            topics.subscribe(self, BOOL, "success", self._on_success, NEWEST_ONLY)
        if self._awaits_guard:
            topics.subscribe(self, BOOL, GUARDED, self._on_guarded, NEWEST_ONLY)
        if self._recorder is not None:
            kind, topic = images.COMPRESSED_IMAGE, images.THUMBNAIL_TOPIC
            topics.subscribe(self, kind, topic, self._on_thumbnail, NEWEST_ONLY)
        sensors = [("scan", self._on_scan), ("odom", self._on_odom)]
        for topic, callback in sensors if self._is_lockstep else reversed(sensors):
            topics.subscribe(self, READING_TYPES[topic], topic, callback, NEWEST_ONLY)
        topics.serve(self, "start", self._start, "started")
        topics.serve(self, "stop", self._stop, "stopped")
        if not self._is_lockstep:
            topics.every(self, self._pilot.period / 8, self._on_timer)

    def _on_scan(self, message: Message) -> None:
        now = time.monotonic()
        self._scan_interval, self._scanned_at = now - self._scanned_at, now
        self._readings.scan = messages.scan_of(message)
        self._step_in_real_time()

    def _on_odom(self, message: Message) -> None:
        self._readings.odom = odom = messages.odometry_of(message)
        since = time.monotonic() - _TF_LIFETIME
        if not self._has_pose_topic and (
            map_from_odom := self._frames.lookup(MAP_FRAME, odom.frame, since)
        ):
            self._readings.pose = PoseFix(odom.stamp, map_from_odom.compose(odom.pose), 0.0, 0.0)
        if self._is_lockstep and odom.stamp == self._odom_stamp and self._decision is not None:
            self._send(self._decision.command, odom.stamp)  # The plant missed the answer.
        elif self._is_lockstep:
            self._odom_stamp = odom.stamp
            self._lockstep_time += self._pilot.period
            self._step(self._lockstep_time, odom.stamp)
        elif self._scan_is_near(now := time.monotonic()):
            self._pilot.take_odometry(now, odom)

    def _on_pose(self, message: Message) -> None:
        if self._cmd_vel.gate is not None and self._cmd_vel.gate.conflict:
            return  # It may be the simulator's, and would be believed after that has gone.
        self._readings.pose = fix = messages.fix_of(message)
        self._has_pose_topic |= fix.frame == MAP_FRAME

    def _on_contact(self, message: Message) -> None:
        self._contact = message.data
        self._readings.contact = bool(self._readings.contact or message.data)

    def _on_battery(self, message: Message) -> None:
        self._readings.charge = messages.charge_of(message)

    def _on_success(self, message: Message) -> None:
        self._readings.success = bool(self._readings.success or message.data)

    def _on_guarded(self, message: Message) -> None:
        self._awaits_guard &= not message.data

    def _on_thumbnail(self, message: Message) -> None:
        self._readings.thumbnail = images.thumbnail_of(message)

    def _on_hands(self, is_idle: bool) -> None:
        if not is_idle or (self._decision and self._decision.driver == "operator"):
            self._step_in_real_time()

    def _scan_is_near(self, now: float) -> bool:
        return abs(self._scanned_at + self._scan_interval - now) < self._pilot.period / 4

    def _on_timer(self) -> None:
        now, period = time.monotonic(), self._pilot.period
        is_due = now - self._pilot.acted_at >= period and not self._scan_is_near(now)
        is_moving = self._decision is not None and self._decision.command != STOP
        must_stop = is_moving and (self._pilot.has_stale_readings(now) or self._rivals.intrusion())
        if is_due or must_stop:
            self._step_in_real_time()

    def _stop(self) -> None:
        self._awaits_autostart = False
        self._pilot.stop()
        self._step_in_real_time()

    def _start(self) -> None:
        if rivals := self._rivals.rivals():
            raise AlightError(f"{', '.join(rivals)} also sends cmd_vel: stop it or remap it")
        if self._awaits_guard:
            raise AlightError(f"{_UNGUARDED}, and call start again")
        self._pilot.start()
        self._awaits_autostart = False
        self._hands.forget_teleop()

    def _autostart(self, now: float) -> None:
        if self._readings.odom is not None:
            self._autostart_at = min(self._autostart_at, now + _AUTOSTART_AFTER)
        if now >= self._autostart_at or self._is_lockstep:
            try:
                self._start()
            except AlightError as error:
                if now > self._autostart_at + SETTLING_SECONDS:
                    self._awaits_autostart = False
                    self.get_logger().warning(f"autostart refused: {error}, then call start")

    def _step_in_real_time(self) -> None:
        if not self._is_lockstep:
            self._step(time.monotonic(), self.get_clock().now().nanoseconds / 1e9)

    def _step(self, now: float, stamp: float) -> None:
        readings, operator, before = self._readings, self._hands.take(), self._decision
        self._awaits_autostart &= not operator.estop
        if self._awaits_autostart and not self._awaits_guard:
            self._autostart(now)
        if before and before.started and (intrusion := self._rivals.intrusion()):
            self._pilot.stop(intrusion)
        # A bump that has already ended is reported first, and its end in the next step.
        ended = None if readings.contact in (None, self._contact) else self._contact
        self._readings = Readings(contact=ended)

        def send(command: Command) -> None:
            if self._pilot.is_started or operator.estop:
                self._driven_at = now
            if self._is_lockstep or now - self._driven_at < _ZEROS_AFTER_STOP:
                self._send(command, stamp)

        decision = self._pilot.step(now, readings, operator, send)
        if objection := self._rivals.objection():
            decision = replace(decision, warning=objection)
        elif self._awaits_guard and time.monotonic() > self._guard_is_late_at:
            decision = replace(decision, warning=_UNGUARDED)
        self._decision = decision
        if decision.proposed is not None and decision.observation is not None:
            self._proposals.publish(decision.proposed, stamp)
        is_news = (
            before is None or before.driver != decision.driver or before.reason != decision.reason
        )
        if is_news or now == self._pilot.acted_at:
            self._status.publish_json(decision.status())
        if decision.observation is not None and self._observations.is_heard:
            self._observations.publish({"data": decision.observation})
        if decision.warning:
            self.get_logger().warning(decision.warning, throttle_duration_sec=30)
        if decision.help and decision.help != (before and before.help):
            self.get_logger().error(f"help: {decision.help}")
        self._pilot.catch_up()
        if self._recorder is not None:
            self._recorder.record(stamp, ground_step(stamp, readings, operator, decision))

    def _send(self, command: Command, stamp: float) -> None:
        self._cmd_vel.publish(command, stamp)
        self._rivals.note_sent(command)
        os.sched_yield()  # A receiver that is woken on this core must not wait for the checks.

    def _diagnose(self) -> Health:
        decision = self._decision
        if decision is None:
            return False, "no readings yet", {}
        problem = (self._recorder and self._recorder.problem) or self._requests.refusal
        problem = problem or decision.help or decision.warning
        summary = problem or decision.reason or f"{decision.driver} drives"
        is_well = decision.driver != "stopped" or decision.reason in _IDLE_REASONS
        return is_well and not problem, summary, decision.status()

    def _leave_stopped(self) -> None:
        if self._decision is not None and self._decision.started:
            self._cmd_vel.send_last_stop()


def main() -> None:
    run_nodes(lambda stack: [PilotNode(stack)])


if __name__ == "__main__":
    main()
