"""A spell of simulated practice with the scripted operator and fine-tuning."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import torch

from alight.evaluation.courses import Floor
from alight.files import make_folder
from alight.loop import drive
from alight.plant import PlantSetup, make_simulator
from alight.progress import progress_bar
from alight.recording.recorder import Recorder
from alight.recording.steps import ground_step
from alight.robots import Robot, load_robot, of_family
from alight.worlds import load_world
from alight_policies.finetuning.learner import Learner
from alight_policies.runtime.pilot import NavPilot, PilotOptions
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.updates import EXPLORATION, UpdateWatcher, newest_version
from alight_ros.systems.nav import NavArguments
from alight_ros.systems.processes import RunningSystem
from alight_sim.scripted_operator import ScriptedOperator

_STEPS_BETWEEN_LESSONS = 200


@dataclass(frozen=True)
class Practice:
    policy: str
    simulated_robot: Path
    plant: str
    world: str
    seed: int
    recording: Path

    def over_ros(self, seconds: float) -> None:
        """The system of `alight up nav`, in a namespace of its own."""
        arguments = NavArguments(
            plant=self.plant,
            policy=self.policy,
            simulated_robot=str(self.simulated_robot),
            world=self.world,
            seed=self.seed,
            pace="lockstep",
            operator="scripted",
            record=str(self.recording),
            finetune=True,
            namespace="demo",
        )
        log_path = make_folder(self.recording.parent) / "nodes.log"
        with log_path.open("wb") as log, RunningSystem(arguments.describe(), log) as system:
            for _ in self._for(seconds):
                if any(process.poll() is not None for process in system.processes.values()):
                    raise RuntimeError(f"a node ended early: see {log_path}")
                time.sleep(0.2)

    def in_process(self, seconds: float) -> None:
        """The same pilot, operator, recording and learner, taking turns in this process."""
        policy = load_policy(self.policy)
        robot = of_family(policy.metadata.robot, Robot)
        simulated = of_family(load_robot(self.simulated_robot), Robot)
        world = load_world(self.world, simulated, self.seed)
        pilot = NavPilot(policy, robot, PilotOptions(True, EXPLORATION, self.seed))
        watcher = UpdateWatcher(self.recording, policy)
        torch.set_num_threads(1)
        with (
            closing(make_simulator(self.plant, PlantSetup(simulated, world, True))) as simulator,
            closing(Recorder(self.recording, robot, policy.task_on(robot))) as recorder,
            closing(Learner(policy, self.recording, seed=self.seed)) as learner,
        ):
            simulator.reset([Floor(world, simulated).central_start()], self.seed)
            pilot.start()
            moments = drive(simulator, pilot, ScriptedOperator(world, simulated))
            for _ in self._for(seconds):
                if not learner.work(1.0):
                    for moment in islice(moments, _STEPS_BETWEEN_LESSONS):
                        recorder.record(moment.time, ground_step(*moment[:-1]))
                if (update := watcher.poll()) is not None:
                    pilot.offer(update)

    def _for(self, seconds: float) -> Iterator[None]:
        began = time.monotonic()
        with progress_bar("practising", seconds) as bar:
            while (elapsed := time.monotonic() - began) < seconds:
                if (newest := newest_version(self.recording)) is not None:
                    bar.set_postfix_str(f"policy version {int(newest.stem[1:])}", refresh=False)
                bar.update(elapsed - bar.n)
                yield
            bar.update(seconds - bar.n)
