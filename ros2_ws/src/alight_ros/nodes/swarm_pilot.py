"""The node of a swarm's pilot: for all drones, or for one."""

import math
import time
from contextlib import ExitStack
from functools import partial

import numpy as np
from rclpy.node import Node

from alight.errors import AlightError
from alight.flight import messages as flight
from alight.flight.piloting import INCUMBENT, SwarmDecision
from alight.flight.plant import drone_names
from alight.flight.states import ROTORS, SILENT, VELOCITY, Broadcast, States, SwarmReadings
from alight.messages import POLYGON, STRING, Message
from alight.piloting import OperatorInput
from alight.readings import MAP_FRAME
from alight.recording.recorder import Recorder
from alight.recording.steps import swarm_step
from alight.robots import Quadrotor, of_family
from alight.worlds.room import load_room
from alight_policies.runtime.authority import WAITING
from alight_policies.runtime.gamepad import Gamepad
from alight_policies.runtime.swarm.flyers import Flyer, load_swarm_policy
from alight_policies.runtime.swarm.pilot import SwarmPilot
from alight_ros import tf, topics
from alight_ros.diagnostics import Health, publish_diagnostics
from alight_ros.nodes.drone_link import DroneLink
from alight_ros.nodes.hands import Hands, listen_for_estops
from alight_ros.nodes.keeping import begin_recording
from alight_ros.nodes.showing import show
from alight_ros.nodes.swarm_requests import SwarmRequests
from alight_ros.parameters import SwarmPilotParameters, robot_named
from alight_ros.rivals import SETTLING_SECONDS
from alight_ros.running import read_parameters, run_nodes
from alight_ros.topics import NEWEST_ONLY, Publisher

_STATUS_SECONDS = 0.1
_AWAITED_SECONDS = 0.2  # A step waits for the odom of each drone that was heard so recently.
_AUTOSTART_AFTER = 1.0  # Seconds of readings, in which other senders of cmd_vel are discovered.
_NOTHING = OperatorInput()
_IDLE_REASONS = ("", WAITING, "taking off")


class SwarmPilotNode(Node):
    """It steps when each drone's `odom` has come: in real time at most once a period, and by a
    timer if some are missing; in lockstep always, answering with one command a drone."""

    def __init__(self, stack: ExitStack) -> None:
        super().__init__("pilot")
        self._settings = settings = read_parameters(self, SwarmPilotParameters)
        self._is_lockstep, swarm = settings.pace == "lockstep", drone_names(settings.drones)
        self._pilot, self._recorder = self._assemble(stack, swarm)
        self._broadcast: Broadcast | None = None
        self._decision: SwarmDecision | None = None
        self._stepped_at = self._reported_at = -math.inf
        self._stamps = np.full(len(self._pilot.names), math.nan)
        self._lockstep_time, self._autostart_at = 0.0, math.inf
        self._awaits_autostart = settings.autostart

        listen_for_estops(self, "", self._on_estop)
        topics.subscribe(self, flight.STATES, flight.STATES_TOPIC, self._on_states, NEWEST_ONLY)
        self._links = [self._link_to(drone, name) for drone, name in enumerate(self._pilot.names)]
        for link in self._links if settings.on_board else ():
            link.advertise_goals()
        self._requests = SwarmRequests(self, self._pilot, swarm, tf.listen(self))
        # One node alone may speak for the whole swarm.
        self._status = None if settings.drone else Publisher(self, STRING, "status")
        everyone = {} if settings.drone else {"": None}
        for prefix, drone in (
            everyone | {f"{x}/": i for i, x in enumerate(self._pilot.names)}
        ).items():
            topics.serve(self, f"{prefix}start", partial(self._start, drone), "started")
            topics.serve(self, f"{prefix}stop", partial(self._stop, drone), "landing")
        if not self._is_lockstep:
            topics.every(self, self._pilot.period / 4, self._on_timer)
        if self._pilot.names[0] == swarm[0]:
            fence = self._pilot.fence_in_use
            show(self, POLYGON, "geofence_in_use", lambda: (fence(), self._requests.frame))
        publish_diagnostics(self, self._diagnose)
        stack.callback(self._leave_landing)
        self.get_logger().info(f"flying {settings.drone or 'all drones'} by {settings.policy}")

    def _assemble(
        self, stack: ExitStack, swarm: tuple[str, ...]
    ) -> tuple[SwarmPilot, Recorder | None]:
        settings = self._settings
        if settings.drone and settings.drone not in swarm:
            raise AlightError(f"drone '{settings.drone}' is none of cf0 to {swarm[-1]}")
        policy, robot = (
            load_swarm_policy(settings.policy),
            of_family(robot_named(settings.robot), Quadrotor),
        )
        self._robot = robot
        room = load_room(settings.world, settings.share_of_pillars, settings.seed)
        names = (settings.drone,) if settings.drone else swarm
        flyer = Flyer(policy, robot, is_on_board=settings.on_board)
        if flyer.kind == ROTORS and not self._is_lockstep:
            raise AlightError(f"policy {settings.policy} gives thrusts, so it needs pace lockstep")
        recorder, practice = begin_recording(
            self, stack, settings, robot, flyer.task, policy, len(names)
        )
        aims = settings.picks_goals, settings.seed
        options = {"is_recorded": bool(recorder), "is_on_board": settings.on_board}
        return SwarmPilot(policy, robot, room, names, *aims, practice=practice, **options), recorder

    def _link_to(self, drone: int, name: str) -> DroneLink:
        settings, patience = self._settings, topics.patience_for(len(self._pilot.names))
        gamepad = None if settings.gamepad == "none" else Gamepad(settings.gamepad, self._robot)
        requests = {"start": partial(self._start, drone), "stop": partial(self._stop, drone)}
        hands = Hands(self, f"{name}/", gamepad, requests, patience)
        return DroneLink(self, name, settings.stamped, patience, self._on_odom, hands)

    def _on_estop(self, topic: str, message: Message) -> None:
        for link in self._links:
            link.hands.hear_estop(topic, message)

    def _on_states(self, message: Message) -> None:
        self._broadcast = flight.broadcast_of(message)
        self._requests.frame = message.header.frame_id.lstrip("/") or MAP_FRAME

    def _on_odom(self) -> None:
        now = time.monotonic()
        if self._is_lockstep:
            stamps = {link.odom.stamp if link.odom else None for link in self._links}
            if len(stamps) == 1 and (stamp := stamps.pop()) is not None:
                self._answer(stamp)
        elif now - self._stepped_at >= 0.75 * self._pilot.period and all(
            link.odom or now - link.odom_at > _AWAITED_SECONDS for link in self._links
        ):
            self._step(now, self.get_clock().now().nanoseconds / 1e9)

    def _answer(self, stamp: float) -> None:
        if stamp == self._stamps[0] and self._decision is not None:  # The plant missed the answer.
            self._send(self._decision, stamp)
            for link in self._links:
                link.odom = None
        else:
            self._lockstep_time += self._pilot.period
            self._step(self._lockstep_time, stamp)

    def _on_timer(self) -> None:
        if (now := time.monotonic()) - self._stepped_at >= 1.5 * self._pilot.period:
            self._step(now, self.get_clock().now().nanoseconds / 1e9)

    def _start(self, drone: int | None) -> None:
        links = self._links if drone is None else [self._links[drone]]
        for link in links:
            link.check_start()
        self._pilot.start(drone)
        self._awaits_autostart = False
        for link in links:
            link.hands.forget_teleop()

    def _stop(self, drone: int | None) -> None:
        self._awaits_autostart = False
        self._pilot.stop(drone)

    def _autostart(self) -> None:
        now = time.monotonic()
        if math.isinf(self._autostart_at) and all(link.is_connected for link in self._links):
            self._autostart_at = now + _AUTOSTART_AFTER
        if now >= self._autostart_at:
            try:
                self._start(None)
            except AlightError as error:
                if now > self._autostart_at + SETTLING_SECONDS:
                    self._awaits_autostart = False
                    self.get_logger().warning(f"autostart refused: {error}, then call start")

    def _take_readings(self, stamp: float) -> SwarmReadings:
        count, frame = len(self._links), self._requests.frame
        own, fresh, charges = States.at_rest(count), np.zeros(count, bool), np.zeros(count)
        for drone, link in enumerate(self._links):
            if link.odom is not None and link.odom.frame.lstrip("/") not in ("", frame):
                problem = f"odom is ignored: its frame is '{link.odom.frame}', and not {frame}"
                self._requests.refusal = f"{self._pilot.names[drone]}/{problem}"
            # A driver that repeats its last message has frozen.
            elif link.odom is not None and link.odom.stamp != self._stamps[drone]:
                own.put(drone, link.odom)
                fresh[drone], self._stamps[drone], stamp = True, link.odom.stamp, link.odom.stamp
            charges[drone], link.charge, link.odom = link.charge, math.nan, None
        broadcast, self._broadcast = self._broadcast, None
        return SwarmReadings(stamp, own, fresh, broadcast, charges, stamps=self._stamps.copy())

    def _step(self, now: float, stamp: float) -> None:
        self._stepped_at, readings, before = now, self._take_readings(stamp), self._decision
        taken = enumerate(link.hands.take() for link in self._links)
        said = {drone: each for drone, each in taken if each != _NOTHING}
        self._awaits_autostart &= not any(each.estop for each in said.values())
        if self._awaits_autostart:
            self._autostart()
        for drone, link in enumerate(self._links):
            if before and before.started[drone] and (intrusion := link.rivals.intrusion()):
                self._pilot.stop(drone, intrusion)
        self._decision = decision = self._pilot.step(now, readings, said)
        for drone, request in decision.requests.items():
            self._links[drone].ask(request)
        self._send(decision, stamp)
        for link, kind, values in zip(self._links, *decision.proposed, strict=True):
            if kind == VELOCITY:
                link.propose(values, stamp)
        is_news = before is None or (before.drivers, before.reasons) != (
            decision.drivers,
            decision.reasons,
        )
        if is_news or decision.events or now - self._reported_at >= _STATUS_SECONDS:
            self._reported_at = now
            self._report(decision)
        for drone, warning in decision.warnings.items():
            self.get_logger().warning(
                f"{decision.names[drone]}: {warning}", throttle_duration_sec=30
            )
        if self._recorder is not None:
            self._recorder.record(stamp, swarm_step(stamp, readings, said, decision))

    def _send(self, decision: SwarmDecision, stamp: float) -> None:
        for link, kind, values in zip(self._links, *decision.commands, strict=True):
            if kind != SILENT or self._is_lockstep:
                link.send(kind, values, stamp)

    def _report(self, decision: SwarmDecision) -> None:
        if self._status is not None and self._status.is_heard:
            self._status.publish_json(decision.status())
        for drone, link in enumerate(self._links):
            if link.status.is_heard:
                link.status.publish_json(
                    decision.status_of(drone) | {INCUMBENT: decision.policy_status}
                )

    def _diagnose(self) -> Health:
        if (decision := self._decision) is None:
            return False, "no readings yet", {}
        reasons = dict(zip(decision.names, decision.reasons, strict=True))
        troubles = (f"{name}: {why}" for name, why in reasons.items() if why not in _IDLE_REASONS)
        problem = (self._recorder and self._recorder.problem) or self._requests.refusal
        problem = problem or next(troubles, "") or decision.status()["warning"]
        drivers = dict(zip(decision.names, decision.drivers, strict=True))
        flying = sum(driver != "stopped" for driver in decision.drivers)
        return not problem, problem or f"{flying} of {len(drivers)} drones fly", drivers

    def _leave_landing(self) -> None:
        if self._decision is not None and any(self._decision.started):
            for link in self._links:
                link.send(VELOCITY, np.zeros(4), self.get_clock().now().nanoseconds / 1e9)
                link.ask("land")
            time.sleep(0.1)  # For DDS to deliver them before the process ends.


def main() -> None:
    run_nodes(lambda stack: [SwarmPilotNode(stack)], many_topics=True)


if __name__ == "__main__":
    main()
