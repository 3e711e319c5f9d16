"""How well a success classifier judges in PyBullet, and how far it alone can reward fine-tuning.

A Jackal with a camera on a mast drives between stations, of which every second has its mat out of
place by up to a metre. The scripted operator marks whether it stands on a mat. The classifier
learns in some worlds, and is scored in others. Then it judges the practice of the gap `late`, with
the recipe `sparse`, and the policy is scored on fresh goals by the truth. A control has the same
penalties and corrections, and no reward for success. It takes about 40 minutes of one core.
"""

import math
import tempfile
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
from incidents import Incidents

from alight.core.images import shrink
from alight.errors import exit_on_wrong_input
from alight.evaluation.running import evaluate
from alight.geometry import Place
from alight.ground.courses import Floor
from alight.loop import drive
from alight.plant import Lone, PlantSetup, make_simulator
from alight.readings import Readings
from alight.recording.recorder import Recorder
from alight.recording.steps import step_messages
from alight.robots import Robot, load_robot, of_family
from alight.robots.camera import Camera
from alight.util.workers import map_on_cores, usable_cores
from alight.worlds import load_world
from alight_cli.output import json_option, report, seed_option
from alight_cli.practice import Rehearsal
from alight_families.ground.episodes import GroundEpisodes
from alight_policies.classifying import DEFAULT_BACKBONE, DEFAULT_MARGIN
from alight_policies.classifying.backbone import load_weights
from alight_policies.classifying.examples import examples_in
from alight_policies.classifying.training import score, train_classifier
from alight_policies.finetuning.settings import recipe_for
from alight_policies.runtime.classifier import Classifier
from alight_policies.runtime.pilot import NavPilot, PilotOptions
from alight_policies.runtime.policy import Policy, load_policy
from alight_sim.ground.operator import ScriptedOperator

_MAST = Camera(x=-0.1, z=1.0, pitch=1.3, width=128, height=96, field_of_view=1.6)
_LATE = Path(__file__).with_name("gaps") / "late.yaml"
_POLICY, _PLANT, _WORLD = "nav-jackal", "pybullet", "clutter"
_STATIONS, _STATIONS_APART, _MARKS_A_WORLD, _SECONDS_A_WORLD = 8, 2.0, 8, 300.0
_MARKED_SEED, _SCORING_SEED = 2000, 1000  # Practice has seeds from 0.
_RUNS = {
    "corrected": (True, True),
    "corrected, control": (True, False),
    "alone": (False, True),
    "alone, control": (False, False),
}
"""Whether the operator corrects, and whether success is rewarded."""


def _filming(name: str | Path) -> Robot:
    return of_family(load_robot(name), Robot).model_copy(update={"camera": _MAST})


def _stations(floor: Floor, rng: np.random.Generator) -> tuple[Place, ...]:
    places: list[Place] = []
    for _ in range(5 * _STATIONS):
        x, y = floor.course(rng).goal.tolist()
        if len(places) < _STATIONS and all(math.dist((x, y), p) > _STATIONS_APART for p in places):
            places.append((x, y))
    return tuple(places)


def look_through(simulator: Any, classifier: Classifier | None, readings: Readings) -> None:
    """Adds what the success detector's node would."""
    readings.thumbnail = shrink(simulator.time, simulator.film(0))
    if classifier is not None:
        readings.success = classifier.sees_success(readings.thumbnail)


@dataclass
class JudgedPractice(GroundEpisodes):
    """Between stations, of which the classifier judges each through PyBullet's camera."""

    classifier: Classifier | None = None

    def simulator(self, setup: PlantSetup[Robot]) -> Lone:
        simulator = make_simulator(self.plant, setup)
        return Lone(simulator, partial(look_through, simulator, self.classifier))

    def practice(self) -> tuple[Any, Any, dict[str, Any]]:
        setup, starts, _ = super().practice()
        stations = _stations(Floor(setup.world, setup.robot), np.random.default_rng(self.seed))
        return replace(setup, mats=stations), starts, {"judge": "topic", "stations": stations}


def record_marks(folder: Path, first_seed: int, index: int) -> Path:
    robot, seed = _filming("jackal"), first_seed + index
    world, rng = load_world(_WORLD, robot, seed), np.random.default_rng(seed)
    stations = _stations(floor := Floor(world, robot), rng)
    slips = rng.uniform(0.4, 1.0, len(stations)) * (np.arange(len(stations)) % 2)
    slips = slips * np.exp(2j * math.pi * rng.random(len(stations)))
    mats = tuple((x + z.real, y + z.imag) for (x, y), z in zip(stations, slips, strict=True))
    pilot = NavPilot(
        load_policy(_POLICY), robot, PilotOptions(True, None, seed, "operator", stations)
    )
    operator, marks = ScriptedOperator(world, robot, seed, False, mats), 0
    with (
        closing(make_simulator(_PLANT, PlantSetup(robot, world, True, mats=mats))) as simulator,
        closing(Recorder(folder / str(seed), robot, pilot.task)) as recorder,
    ):
        simulator.reset([floor.central_start()], seed)
        pilot.start()
        for moment in drive(simulator, pilot, operator, partial(look_through, simulator, None)):
            recorder.record(moment.time, step_messages(*moment[:-1]))
            marks += moment.operator.mark is not None
            if marks == _MARKS_A_WORLD or moment.time > _SECONDS_A_WORLD:
                break
    return recorder.folder


@dataclass(frozen=True)
class Practices:
    classifier: bytes
    names: tuple[str, ...]
    minutes: float
    goals: int
    seed: int

    def figures(self, index: int) -> dict[str, Any]:
        policy, incidents = load_policy(_POLICY), Incidents()
        if self.names[index] == "shipped":
            return self._score(policy)
        robot, (corrects, is_rewarded) = _filming(_LATE), _RUNS[self.names[index]]
        recipe = recipe_for("sparse")
        recipe = recipe if is_rewarded else recipe.model_copy(update={"success_reward": 0.0})
        episodes = JudgedPractice(
            *(policy, policy.metadata.robot, robot, _PLANT),
            seed=self.seed,
            world=_WORLD,
            classifier=Classifier(self.classifier, "classifier"),
        )
        with tempfile.TemporaryDirectory() as folder:
            rehearsal = Rehearsal(episodes, Path(folder), recipe, corrects, incidents.watch)
            with closing(rehearsal.turns()) as turns:
                policy = next(each for seconds, each in turns if seconds > 60 * self.minutes - 1e-6)
        return self._score(policy) | {"version": policy.version, **incidents.counts}

    def _score(self, policy: Policy) -> dict[str, Any]:
        robots, seed = (policy.metadata.robot, load_robot(_LATE)), _SCORING_SEED + self.seed
        episodes = GroundEpisodes(policy, *robots, _PLANT, self.goals, seed, world=_WORLD)
        figures = evaluate(episodes, workers=1).figures
        return {
            "success": figures["success"],
            "interval": figures["success_interval"],
            "seconds": figures["seconds_to_goal"],
        }


@click.command(help=__doc__)
@click.option("--learned", type=click.IntRange(2), default=40, help="Worlds to learn in.")
@click.option("--held-out", type=click.IntRange(1), default=25, help="Worlds to be scored in.")
@click.option("--run", "runs", type=click.Choice(list(_RUNS)), multiple=True, help="[default: all]")
@click.option("--minutes", type=click.FloatRange(0), default=10.0, help="Of practice; 0 for none.")
@click.option("--goals", type=click.IntRange(1), default=200)
@seed_option
@json_option
def main(
    learned: int,
    held_out: int,
    runs: tuple[str, ...],
    minutes: float,
    goals: int,
    seed: int,
    as_json: bool,
) -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        record = partial(record_marks, Path(folder), _MARKED_SEED + 100 * seed)
        recordings = map_on_cores("marking", record, learned + held_out, usable_cores())
        examples, unseen = (
            examples_in(each, DEFAULT_MARGIN)
            for each in (recordings[:learned], recordings[learned:])
        )
    classifier = train_classifier(
        examples, load_weights(DEFAULT_BACKBONE), seed, DEFAULT_BACKBONE, "", mirror=True
    )
    figures = {
        "learned_marks": len({x.mark for x in examples} - {None}),
        **score(classifier, unseen),
    }
    if minutes:
        names = ("shipped", *(runs or _RUNS))
        practices = Practices(classifier.content, names, minutes, goals, seed)
        rows = map_on_cores("practising", practices.figures, len(names), usable_cores())
        figures |= zip(names, rows, strict=True)
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
