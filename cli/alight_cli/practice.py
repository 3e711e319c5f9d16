"""Simulated practice with the scripted operator and fine-tuning, in one process."""

import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from alight.core.images import Filming, shrink
from alight.core.outcomes import Touches
from alight.flight.piloting import fly
from alight.flight.plant import SwarmSetup, make_swarm_simulator
from alight.geometry import Place
from alight.ground.courses import Floor
from alight.loop import drive
from alight.piloting import Judge
from alight.plant import PlantSetup, Simulator, make_simulator
from alight.readings import Readings
from alight.recording.recorder import Recorder
from alight.recording.steps import Messages, step_messages
from alight.robots import AnyRobot, Quadrotor, Robot, of_family
from alight.tasks.swarm.places import pads_in
from alight.worlds import load_world
from alight.worlds.room import load_room
from alight_policies.finetuning.learner import Learner
from alight_policies.finetuning.recipes import DEFAULT_RECIPE
from alight_policies.finetuning.settings import Recipe
from alight_policies.runtime.classifier import Classifier
from alight_policies.runtime.pilot import NavPilot, PilotOptions
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.promotion_store import Keeper
from alight_policies.runtime.swarm.pilot import SwarmPilot
from alight_sim.ground.operator import ScriptedOperator
from alight_sim.quadrotor.operator import ScriptedSwarmOperator

_TURN_SECONDS = 10.0
Step = tuple[float, Messages, list[dict[str, Any]], list[bool]]
"""The time, what to record, and each robot's status and whether it truly touched anything."""


def look_through(simulator: Simulator, classifier: Classifier | None, readings: Readings) -> None:
    """Adds what the lookout's node would."""
    assert isinstance(simulator, Filming)
    readings.thumbnail = shrink(simulator.time, simulator.film(0))
    if classifier is not None:
        readings.success = classifier.sees_success(readings.thumbnail)


class Incidents:
    """What practice costs, for benchmarks: each time that the operator has to drive, called or not,
    and the collisions of the simulator's truth, which no pilot knows."""

    def __init__(self) -> None:
        self.counts = Counter(takeovers=0, collisions=0, calls=0)
        self._before: dict[int, dict[str, Any]] = {}
        self._touches: dict[int, Touches] = defaultdict(Touches)

    def watch(self, now: float, statuses: list[dict[str, Any]], touched: list[bool]) -> None:
        for robot, (status, touches) in enumerate(zip(statuses, touched, strict=True)):
            before, self._before[robot] = self._before.get(robot, status), status
            self.counts["takeovers"] += status["driver"] == "operator" != before["driver"]
            self.counts["calls"] += bool(status["help"]) and not before["help"]
            if touches and status["driver"] != "stopped":
                self.counts["collisions"] += self._touches[robot].is_new(now)


@dataclass(frozen=True)
class Rehearsal:
    """The pilot, operator, recording and learner of `alight up`, taking turns. The learner's turn
    lasts no longer than the robot's time that went before it."""

    policy: Policy
    simulated: AnyRobot
    plant: str
    world: str
    seed: int
    recording: Path
    recipe: Recipe | str = DEFAULT_RECIPE
    corrects: bool = True
    """Otherwise the operator only answers calls for help."""
    drones: int = 8
    stations: tuple[Place, ...] = ()
    classifier: Classifier | None = None
    """The judge of a ground robot's goals, through PyBullet's camera."""

    def turns(self, incidents: Incidents) -> Generator[tuple[float, Policy], None, None]:
        """After each: the robot's seconds so far, and the incumbent."""
        robot, policy = self.policy.metadata.robot, self.policy
        torch.set_num_threads(1)
        with ExitStack() as stack:
            task, flies = policy.task_on(robot), isinstance(robot, Quadrotor)
            recorder = stack.enter_context(closing(Recorder(self.recording, robot, task)))
            keeper = Keeper(self.recording, policy, self.drones if flies else 1)
            stack.callback(keeper.keep_up)
            learner = stack.enter_context(closing(Learner(self.recording, self.recipe, self.seed)))
            steps = (self._flight if flies else self._drive)(stack, keeper.practice)
            turn = round(_TURN_SECONDS * task.control_rate)
            while True:
                for now, messages, statuses, touched in islice(steps, turn):
                    recorder.record(now, messages)
                    incidents.watch(now, statuses, touched)
                recorder.catch_up()
                deadline = time.process_time() + _TURN_SECONDS
                while (left := deadline - time.process_time()) > 0 and learner.work(left):
                    pass
                keeper.keep_up()
                yield now, keeper.practice.promotion.incumbent

    def record(self, seconds: float, incidents: Incidents) -> None:
        """The same goals and corrections, with no learner and no exploration."""
        robot = self.policy.metadata.robot
        with ExitStack() as stack:
            task, flies = self.policy.task_on(robot), isinstance(robot, Quadrotor)
            recorder = stack.enter_context(closing(Recorder(self.recording, robot, task)))
            steps = (self._flight if flies else self._drive)(stack, None)
            for now, messages, statuses, touched in islice(
                steps, round(seconds * task.control_rate)
            ):
                recorder.record(now, messages)
                incidents.watch(now, statuses, touched)

    def _drive(self, stack: ExitStack, practice: Practice | None) -> Iterator[Step]:
        robot, simulated = (
            of_family(x, Robot) for x in (self.policy.metadata.robot, self.simulated)
        )
        world = load_world(self.world, simulated, self.seed)
        setup = PlantSetup(simulated, world, True, mats=self.stations)
        simulator = make_simulator(self.plant, setup)
        stack.callback(simulator.close)
        simulator.reset([Floor(world, simulated).central_start()], self.seed)
        judge: Judge = "topic" if self.classifier else "pose"
        options = PilotOptions(True, practice, self.seed, judge, self.stations)
        pilot = NavPilot(self.policy, robot, options)
        pilot.start()
        operator = ScriptedOperator(world, simulated, self.seed, self.corrects)
        look = partial(look_through, simulator, self.classifier) if self.classifier else None
        for each in drive(simulator, pilot, operator, look):
            yield (
                each.time,
                step_messages(*each[:-1]),
                [each.decision.status()],
                [each.truth.touched],
            )

    def _flight(self, stack: ExitStack, practice: Practice | None) -> Iterator[Step]:
        robot = of_family(self.policy.metadata.robot, Quadrotor)
        simulated, room = (
            of_family(self.simulated, Quadrotor),
            load_room(self.world, None, self.seed),
        )
        simulator = make_swarm_simulator(self.plant, SwarmSetup(simulated, room, self.drones, True))
        stack.callback(simulator.close)
        pads = pads_in(room, self.drones, simulated.radius, np.random.default_rng(self.seed))
        # Drones that all faced one way would learn a wind as a bias of their own.
        yaws = np.linspace(-np.pi, np.pi, self.drones, endpoint=False)
        simulator.reset(np.column_stack([pads, yaws]), self.seed)
        names = simulator.names
        pilot = SwarmPilot(self.policy, robot, room, names, True, self.seed, practice=practice)
        pilot.start()
        operator = ScriptedSwarmOperator(room, simulated, self.seed, self.corrects)
        for each in fly(simulator, pilot, operator):
            statuses = list(each.decision.status()["drones"].values())
            yield each.time, step_messages(*each[:-1]), statuses, each.truth.touched.tolist()
