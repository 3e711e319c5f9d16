"""Running the episodes of any family on all cores, and keeping their scores."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from alight.evaluation import results
from alight.evaluation.episodes import Episodes, Result, Rollout
from alight.evaluation.figures import paired_interval, shares_of
from alight.evaluation.results import Episode, Scene
from alight.evaluation.tracing import DECIMALS, MOST_TRACES, traces_of
from alight.geometry import Array
from alight.loop import Moment, Pilot, run
from alight.util.workers import map_on_cores


class Scores(NamedTuple):
    figures: dict[str, Any]
    episodes: list[Episode]
    scenes: dict[str, Scene]

    @property
    def successes(self) -> Array:
        """(episodes, robots) bool."""
        return np.asarray(np.array([each.outcomes for each in self.episodes]) == "success")


class Runner:
    """Runs episodes in this process."""

    def __init__(self, episodes: Episodes, is_traced: bool = False) -> None:
        self._episodes, self._most_traces = episodes, MOST_TRACES * is_traced
        self._drawn_world, self._scene_key = None, ""
        self._simulator: Any = None
        self._world: Any = None

    def rollout(
        self, index: int, keeps_moments: bool = False, watch: Callable[[Moment], None] | None = None
    ) -> Rollout:
        """`watch` is shown each moment, with its decision."""
        episodes, moments = self._episodes, []
        seed = int(np.random.SeedSequence([episodes.seed, index]).generate_state(1)[0])

        def begin(setup: Any, starts: Any, pilot: Pilot, world: Any = None) -> Iterator[Moment]:
            if world is None or world is not self._world:
                self.close()
                self._simulator, self._world = episodes.simulator(setup), world
            self._simulator.reset(starts, seed)
            pilot.start()
            for moment in run(self._simulator, pilot):
                if keeps_moments:
                    moments.append(moment._replace(decision=None))
                if watch is not None:
                    watch(moment)
                yield moment

        result = episodes.play(scenario := episodes.draw(index), begin)
        if self._world is None:
            self.close()
        return Rollout(scenario, moments, result)

    def score(self, index: int) -> tuple[Result, Episode, dict[str, Scene]]:
        """With what is kept of the episode, and its scene if that is new."""
        is_traced = index * len(self._episodes.names) < self._most_traces
        *_, result = rollout = self.rollout(index, is_traced)
        episode = Episode(outcomes=result.outcomes, seconds=round(result.seconds, DECIMALS))
        if not is_traced or (paths := self._episodes.paths(rollout)) is None:
            return result, episode, {}
        scenes = {}
        if paths.world is not self._drawn_world:  # A large map leaves a worker only once.
            shapes = (scene := paths.scene()).model_dump_json(exclude={"name"}).encode()
            self._scene_key = hashlib.sha256(shapes).hexdigest()[:12]
            self._drawn_world, scenes = paths.world, {self._scene_key: scene}
        traced = {"scene": self._scene_key, "traces": traces_of(paths)}
        return result, episode.model_copy(update=traced), scenes

    def close(self) -> None:
        if self._simulator is not None:
            self._simulator.close()
        self._simulator = self._world = None


def evaluate(episodes: Episodes, is_traced: bool = False, workers: int | None = None) -> Scores:
    # Each Isaac Sim takes gigabytes of the one GPU's memory.
    workers = 1 if episodes.window or episodes.plant == "isaac" else workers
    with closing(Runner(episodes, is_traced)) as runner:
        doing = f"evaluating in {episodes.plant}"
        rows = map_on_cores(doing, runner.score, episodes.count, workers)
    judged, kept, scenes = zip(*rows, strict=True)
    figures = episodes.figures(judged, shares_of(np.array([each.outcomes for each in judged])))
    return Scores(figures, list(kept), {key: x for each in scenes for key, x in each.items()})


def compare(by_plant: Mapping[str, Scores]) -> dict[str, dict[str, Any]]:
    """Each plant's figures, with how its success differs from the first one's."""
    (name, first), *others = by_plant.items()
    compared = {name: first.figures}
    for name, other in others:
        compared[name] = other.figures | {
            "difference": round(other.figures["success"] - first.figures["success"], 4),
            "difference_interval": paired_interval(first.successes, other.successes),
        }
    return compared


def keep(folder: Path, episodes: Episodes, by_plant: Mapping[str, Scores]) -> None:
    scored = results.ScoredPolicy(name=episodes.family.no_policy)
    if (policy := episodes.policy) is not None:
        scored = results.ScoredPolicy(
            name=policy.source,
            digest=policy.digest,
            version=policy.version,
            methods=list(dict.fromkeys(stage.method for stage in policy.metadata.lineage)),
            command=policy.metadata.lineage[0].command,
        )
    kept = results.KeptEvaluation(
        task=episodes.family.system,
        policy=scored,
        robot=episodes.simulated.name,
        courses=episodes.title,
        seed=episodes.seed,
        plants={
            name: results.PlantScores(figures=figures, episodes=by_plant[name].episodes)
            for name, figures in compare(by_plant).items()
        },
        scenes={key: scene for each in by_plant.values() for key, scene in each.scenes.items()},
    )
    results.write_evaluation(folder, kept)
