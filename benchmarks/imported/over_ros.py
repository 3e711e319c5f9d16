"""A policy in PyBullet under `alight up nav`, in lockstep: scored by the truth, or fine-tuned."""

import json
import math
import signal
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from faulting.watching import Watcher

from alight.core import messages
from alight.core.messages import POSE, STRING, Message
from alight.core.topics import CONTACT, GROUND_TRUTH
from alight.errors import AlightError
from alight.evaluation.episodes import Result
from alight.evaluation.results import Outcome
from alight.export.markup import document
from alight.export.sdf import sdf_of, world_element
from alight.geometry import Array, Pose
from alight.ground.courses import Course, Floor
from alight.readings import MAP_FRAME
from alight.tasks.nav.outcome import SHORTEST_COURSE, SUCCESS_RADIUS, time_limit
from alight.util.progress import tracked
from alight.util.settings import validate
from alight_families.ground.launch import NavArguments
from alight_policies.runtime.policy import Policy
from alight_ros.systems.processes import RunningSystem
from alight_ros.topics import Publisher, subscribe

_PATIENCE, _TURN_SECONDS, _MOST_DRAWS = 600.0, 20, 200


class Session:
    """What a node outside the system hears of it."""

    def __init__(self, watcher: Watcher, system: RunningSystem, log: Path) -> None:
        self.system, self._watcher, self._log = system, watcher, log
        self.status: dict[str, Any] = {}
        self.learned: list[str] = []
        self.time, self.pose = 0.0, Pose()
        self._goal: Array | None = None
        self._verdict: tuple[Outcome, float] | None = None
        self._goals = Publisher(watcher, POSE, "goal_pose")
        subscribe(watcher, GROUND_TRUTH.type, GROUND_TRUTH.name, self._on_truth)
        contact = subscribe(watcher, CONTACT.type, CONTACT.name, self._on_contact)
        self.hears_contacts = lambda: bool(watcher.count_publishers(contact.topic_name))
        subscribe(watcher, STRING, "status", lambda x: self.status.update(json.loads(x.data)))
        subscribe(watcher, STRING, "learner_status", lambda x: self.learned.append(x.data))
        self.wait(lambda: self.time and self.status.get("started") and self._goals.is_heard)

    def wait(self, until: Callable[[], object]) -> None:
        self._watcher.spin(_PATIENCE, lambda: until() or self.system.exit_status() is not None)
        if not until():
            tail = self._log.read_text(errors="replace")[-2000:]
            raise AlightError(f"the system is stuck at {self.status}. Its log ends in:\n{tail}")

    def drive_to(self, goal: Array, top_speed: float) -> Result:
        """Its `extra` is whether the pilot also reported the goal reached, in time."""
        limit = time_limit(math.dist(self.pose[:2], goal), top_speed)
        if self.status["help"] or not self.status["started"]:
            self._watcher.call("start")
        self._goal, self._verdict, number = goal, None, self.status["goal_number"]
        place = {"position": messages.vector_fields(goal), "orientation": {"w": 1.0}}
        self._goals.publish({"header": messages.header(0, MAP_FRAME), "pose": place})
        self.wait(lambda: self.status["goal_number"] > number)
        began = self.time
        self.wait(lambda: self.time > began + limit or self.status["goal"] is None)
        outcome, at = self._verdict or ("timeout", began + limit)
        return Result([outcome], at - began, self.status["reason"] == "goal reached")

    def _on_truth(self, message: Message) -> None:
        truth = messages.odometry_of(message)
        self.time, self.pose = truth.stamp, truth.pose
        if self._goal is not None and math.dist(self.pose[:2], self._goal) <= SUCCESS_RADIUS:
            self._verdict = self._verdict or ("success", self.time)

    def _on_contact(self, message: Message) -> None:
        if message.data:
            self._verdict = self._verdict or ("collision", self.time)


@contextmanager
def _session(policy: Policy, scratch: Path, name: str, **given: object) -> Iterator[Session]:
    given |= {"policy": policy.source, "plant": "pybullet", "pace": "lockstep"}
    given |= {"namespace": f"/{name}", "discovery": "localhost"}
    described, log = validate(NavArguments, given, "the arguments").describe(), scratch / "log.txt"
    with (
        closing(Watcher(f"/{name}")) as watcher,
        log.open("wb") as output,
        RunningSystem(described, output) as system,
    ):
        yield Session(watcher, system, log)


def tour(
    policy: Policy, course: Course, goals: int, room: float, scratch: Path, seed: int
) -> list[Result]:
    """From the course's start, one goal after another, each `room` metres from any obstacle.
    The simulated robot has a bumper, since nothing else tells of a contact."""
    robot, world, bumpered = policy.metadata.robot, scratch / "tour.world", scratch / "robot.yaml"
    world.write_text(document(sdf_of(world_element(course.world))))
    bumpered.write_text(f"extends: {robot.name}\nbumper: true\n")
    floor, grid = Floor(course.world, robot), course.world.grid(0.02)
    random, clearances = np.random.default_rng(seed), grid.clearances()

    def goal_from(pose: Pose) -> Array:
        for goal in (floor.course(random).goal for _ in range(_MOST_DRAWS)):
            is_roomy = clearances[tuple(grid.cells_of(goal))] >= room
            if is_roomy and math.dist(pose[:2], goal) >= SHORTEST_COURSE:
                return goal
        raise AlightError(f"{course.world.name} has no goal that is far enough from {pose}")

    given = {"world": str(world), "start": ",".join(map(str, course.start)), "goals": "given"}
    given |= {"simulated_robot": str(bumpered), "seed": str(seed)}
    with _session(policy, scratch, f"tour{seed}", **given) as session:
        session.wait(session.hears_contacts)
        return [session.drive_to(goal_from(session.pose), robot.limits.speed) for _ in range(goals)]


def practise(policy: Policy, minutes: float, recording: Path, **given: object) -> dict[str, Any]:
    """With the scripted operator. Returns the learner's last status."""
    given |= {"finetune": True, "operator": "scripted", "record": str(recording)}
    given |= {"recipe": "residual"}  # The robot is sound, so there is nothing to repair.
    with _session(policy, recording.parent, "practice", **given) as session:
        plant, learned = session.system.processes["plant"], session.learned
        for turn in tracked("practising", range(math.ceil(60 * minutes / _TURN_SECONDS))):
            plant.send_signal(signal.SIGCONT)
            session.wait(lambda turn=turn: session.time >= (turn + 1) * _TURN_SECONDS)
            # A learner keeps up with a robot in real time, but lockstep would outrun it.
            plant.send_signal(signal.SIGSTOP)
            learned.clear()
            session.wait(lambda: len(learned) >= 3 and len(set(learned[-3:])) == 1)
        return dict(json.loads(learned[-1]))
