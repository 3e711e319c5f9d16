"""The demo: the whole loop on one machine."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from alight.core import registry
from alight.core.family import family_of
from alight.errors import AlightError
from alight.evaluation.running import evaluate, keep
from alight.evaluation.video import film
from alight.recording.inspection import describe_recording
from alight.robots.loading import load_robot
from alight.util.files import write_whole
from alight.util.progress import progress_bar
from alight_cli.practice import Rehearsal
from alight_cli.report.writing import write_report
from alight_policies.runtime.policy import Policy, load_policy
from alight_policies.runtime.versions import POLICY_FILE, Versions
from alight_policies.training import compiled
from alight_policies.training.run import train
from alight_policies.training.settings import TrainingRun
from alight_ros.discovery import has_rclpy
from alight_ros.systems.processes import RunningSystem

_ROBOT, _WORLD, _PLANT = "jackal", "clutter", "pybullet"
_LOADED_ROBOT = Path(__file__).with_name("loaded_jackal.yaml")
_say = partial(click.echo, err=True)


def _practise(turns: Generator[Any, None, None], recording: Path, seconds: float) -> None:
    """For that long. Until a new version is in use, it goes on for up to as long again."""
    began, versions = time.monotonic(), Versions(recording)
    with closing(turns), progress_bar("practising", seconds) as bar:
        while (elapsed := time.monotonic() - began) < 2 * seconds:
            if elapsed >= seconds and (state := versions.read_state()) and state.incumbent:
                break
            bar.set_postfix_str(f"policy version {max(versions.numbers(), default=0)}", False)
            bar.update(min(elapsed, seconds) - bar.n)
            next(turns)
        bar.update(seconds - bar.n)


class Demo:
    def __init__(self, folder: Path, seed: int, episodes: int) -> None:
        if folder.is_dir() and any(folder.iterdir()):
            raise AlightError(f"{folder} is not empty. Choose another --out")
        self._folder, self._seed, self._robot = folder, seed, load_robot(_ROBOT)
        self._family = family_of(self._robot)
        kind: Any = self._family.episodes()
        # Another seed than practice has, so that no scored world has been practised in.
        self._episodes = kind(
            None, self._robot, load_robot(_LOADED_ROBOT), _PLANT, episodes, seed + 1, world=_WORLD
        )

    def run(
        self, training_minutes: float, practice_minutes: float, in_process: bool
    ) -> dict[str, Any]:
        began, folder = time.monotonic(), self._folder
        # pip compiles nothing, and compiling would use up the minutes that are meant for training.
        _say("Loading the simulator. The first time, compiling it takes a minute or two")
        self._family.precompile()
        compiled.main()
        _say(f"1/5 Training a {_ROBOT} policy from nothing, for {training_minutes:g} minutes")
        run = TrainingRun(task="nav", robot=self._robot, seed=self._seed, minutes=training_minutes)
        train(run, registry.load("environment", "nav"), folder / "training")
        trained = load_policy(folder / "training" / POLICY_FILE)

        _say("2/5 Scoring it in PyBullet, on a robot with a heavy load that overhangs it")
        before = self._score(trained, "before")

        over_ros = has_rclpy() and not in_process
        how = "over ROS 2, in lockstep" if over_ros else "in process, without ROS 2"
        _say(f"3/5 Practising {how}: a scripted operator corrects, and the learner repairs")
        if not has_rclpy():
            _say("    (rclpy is not installed on this machine)")
        recording = folder / "recording"
        rehearsal = Rehearsal(replace(self._episodes, policy=trained, seed=self._seed), recording)
        turns = self._over_ros(trained, recording) if over_ros else rehearsal.turns()
        _practise(turns, recording, 60 * practice_minutes)
        tuned = load_policy(recording / POLICY_FILE)
        for finding in (findings := list(tuned.metadata.findings)):
            _say(f"    Found: {finding}")
        if not tuned.version:
            _say("    Practice was too short for a new version to pass its trial")
        write_whole(folder / POLICY_FILE, tuned.content)

        _say(f"4/5 Scoring version {tuned.version} on the same courses")
        after = self._score(tuned, "after")
        _say("5/5 Filming the first courses, and writing the report")
        video, varied = folder / "before-and-after.mp4", self._episodes.varied
        film({"before": varied(policy=trained), "after": varied(policy=tuned)}, video)
        recorded, report = describe_recording(recording), write_report([folder])["report"]
        return {
            **before,
            **after,
            "episodes": self._episodes.count,
            "practised": how,
            "robot_minutes": round(recorded["seconds"] / 60, 1),
            "takeovers": recorded["takeovers"],
            "findings": findings,
            "policy": str(folder / POLICY_FILE),
            "recording": str(recording),
            "video": str(video),
            "seconds": round(time.monotonic() - began),
            "report": report,
        }

    def _over_ros(self, policy: Policy, recording: Path) -> Generator[None, None, None]:
        """The system of `alight up nav`, in a namespace of its own."""
        kind: Any = self._family.launch_arguments()
        arguments = kind(
            plant=_PLANT,
            policy=policy.source,
            simulated_robot=str(_LOADED_ROBOT),
            world=_WORLD,
            seed=self._seed,
            pace="lockstep",
            operator="scripted",
            record=str(recording),
            finetune=True,
            namespace="demo",
        )
        log_path = self._folder / "nodes.log"
        with log_path.open("wb") as log, RunningSystem(arguments.describe(), log) as system:
            while all(process.poll() is None for process in system.processes.values()):
                time.sleep(0.2)
                yield
            raise RuntimeError(f"a node ended early: see {log_path}")

    def _score(self, policy: Policy, when: str) -> dict[str, Any]:
        episodes = self._episodes.varied(policy=policy)
        scores = evaluate(episodes, is_traced=True)
        keep(self._folder / when, episodes, {_PLANT: scores})
        share, (low, high) = scores.figures["success"], scores.figures["success_interval"]
        _say(f"    Unassisted success {when}: {share:.0%} ({low:.0%} to {high:.0%})")
        return {f"success_{when}": share, f"success_{when}_interval": (low, high)}
