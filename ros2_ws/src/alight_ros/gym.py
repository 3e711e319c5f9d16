"""A running ground robot as a Gymnasium environment. Importing this registers it."""

import json
import time
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor

from alight.core.messages import BOOL, FLOATS, STRING, Message
from alight.core.spaces import action_space_of, observation_space_of
from alight.errors import AlightError
from alight.geometry import Array
from alight.readings import STOP, Command
from alight.robots.loading import load_robot
from alight.tasks.config import digest_of, read_config
from alight.tasks.nav.observer import Extras
from alight.tasks.nav.task import NavTask
from alight_ros.discovery import Discovery
from alight_ros.running import configure_dds
from alight_ros.topics import NEWEST_ONLY, CommandPublisher, subscribe

_OF_COMMANDS = ("sent_speeds", "sent_turn_rates", "last_command", "last_action")
_SILENT_SECONDS = 1.0
_OBSERVES_OTHERWISE = (
    "the pilot observes otherwise than this environment. Give both the same robot, and the same "
    "settings file: to the pilot as config:=FILE"
)
Info = dict[str, Any]


class _CommandTerms:
    """The pilot notes its commands just before the agent's answer, and so is one behind. Nor does
    it know the agent's actions. So the terms of those two are kept here."""

    def __init__(self, task: NavTask) -> None:
        self._task, self._layout = task, task.selection.layout
        self._sent = task.observer().sent
        self._history = np.zeros((1, self._layout.size), np.float32)
        is_ours = [x.name.startswith(_OF_COMMANDS) for x in task.inputs for _ in range(x.size)]
        self._columns = np.flatnonzero(is_ours)
        self.forget()

    def forget(self) -> None:
        self.action: Array = np.zeros(2)
        self._is_first = True

    def mend(self, observation: Array, last: Command) -> None:
        """In place, once a period."""
        task = self._task
        self._sent.appendleft(last)
        blank = np.zeros(task.settings.sectors), np.ones((len(task.lookaheads), 2)), Command()
        extras = Extras(task.selection.arcs.tops, np.ones(2), self.action)
        frame = task.observe(*blank, self._sent, extras)
        self._layout.advance(self._history, frame[None], np.array([self._is_first]))
        observation[self._columns], self._is_first = self._history[0, self._columns], False


class LiveNavEnv(gymnasium.Env[Array, Array]):
    """The agent is the operator of a pilot without a policy. So the pilot's limits, safety filter,
    geofence and emergency stop all hold, and the robot stands whenever the agent is late."""

    def __init__(
        self,
        robot: str | Path,
        namespace: str = "/",
        discovery: Discovery = "auto",
        patience: float = 60.0,
        render_mode: None = None,
        config: str | Path | None = None,
    ) -> None:
        """`robot` and the settings file `config` must be the pilot's. `patience` is the
        seconds that `reset` waits for a started robot with a goal."""
        self.task = cast(NavTask, read_config(config).for_task("nav").task_on(load_robot(robot)))
        self._patience, self._commands = patience, _CommandTerms(self.task)
        self.observation_space = observation_space_of(self.task)
        self.action_space = action_space_of(self.task)
        configure_dds(False, discovery)
        self._context = rclpy.Context()
        self._context.init()
        self._node = node = rclpy.create_node("agent", namespace=namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(node)
        self._teleop = CommandPublisher(node, "cmd_vel_teleop", False)
        subscribe(node, BOOL, "contact", self._on_contact, NEWEST_ONLY)
        subscribe(node, STRING, "status", self._on_status)
        subscribe(node, FLOATS, "observation", self._on_observation, NEWEST_ONLY)
        self._status: Info = {}
        self._observation = np.zeros(self.observation_space.shape or (), np.float32)
        self._is_new, self._ending, self._goal_number = False, "", 0

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """Nothing teleports: the robot stops, and the episode is its next goal, or the same."""
        super().reset(seed=seed)
        self._teleop.publish(STOP, 0.0)
        deadline = time.monotonic() + self._patience
        self._spin(2 / self.task.control_rate)
        self._commands.forget()
        while not (self._wait() and self._status.get("started") and self._teleop.is_heard):
            if time.monotonic() > deadline:
                raise AlightError(
                    f"no started robot with a goal is in {self._node.get_namespace()}: "
                    f"{self._status.get('reason') or 'nothing is heard'}. Run `alight up nav "
                    "policy:=none goals:=own`, and start it"
                )
        if self._status["policy_digest"]:
            raise AlightError("that pilot runs a policy of its own. Give it policy:=none")
        theirs = self._status.get("task_digest") or digest_of(NavTask(self.task.robot))
        if theirs != digest_of(self.task):
            raise AlightError(_OBSERVES_OTHERWISE)
        self._ending, self._goal_number = "", self._status["goal_number"]
        return self._observation.copy(), {"status": self._status}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        if np.shape(action) != self.action_space.shape or not np.isfinite(action).all():
            raise ValueError(f"an action must be two finite numbers, not {action}")
        self._spin(0.0)
        self._commands.action = np.clip(action, -1, 1)
        self._teleop.publish(self.task.command_of(action, Command(*self._status["command"])), 0.0)
        is_heard = self._wait()
        task, weights = self.task, self.task.settings.reward
        rewards = {"reached": weights["arrival"], "collision": weights["collision"]}
        told = self._status.get("headway", 0.0)
        headway = task.headway(self._observation) if task.tells_headway else told
        terminated = self._ending in rewards
        truncated = not terminated and bool(self._ending or not is_heard)
        reward = rewards.get(self._ending, weights["progress"] * headway * is_heard)
        return self._observation.copy(), reward, terminated, truncated, {"status": self._status}

    def close(self) -> None:
        if self._context.ok():
            self._teleop.send_last_stop()
            self._executor.shutdown()
            self._node.destroy_node()
            self._context.shutdown()

    def _spin(self, seconds: float) -> None:
        """Also takes what has piled up while the agent was thinking."""
        deadline = time.monotonic() + seconds
        for _ in range(12):
            self._executor.spin_once(timeout_sec=0)
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def _wait(self) -> bool:
        """For the next observation, or the episode's end. Returns whether an observation came."""
        deadline, before, self._is_new = time.monotonic() + _SILENT_SECONDS, self._ending, False
        while not self._is_new and self._ending == before and time.monotonic() < deadline:
            self._executor.spin_once(timeout_sec=0.05)
        return self._is_new

    def _on_status(self, message: Message) -> None:
        self._status = status = json.loads(message.data)
        is_cut = not status["started"] or status["goal_number"] != self._goal_number
        ending = "collision" if status["clearance"] == 0 else status["event"] or "cut" * is_cut
        self._ending = self._ending or ending

    def _on_contact(self, message: Message) -> None:
        self._ending = self._ending or "collision" * message.data

    def _on_observation(self, message: Message) -> None:
        if len(message.data) != len(self._observation):
            raise AlightError(_OBSERVES_OTHERWISE)
        seen = np.array(message.data, np.float32)
        self._commands.mend(seen, Command(*self._status.get("command") or ()))
        self._observation, self._is_new = seen, True


gymnasium.register("alight/LiveNav-v0", "alight_ros.gym:LiveNavEnv", nondeterministic=True)
