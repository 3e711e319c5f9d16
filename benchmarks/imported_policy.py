"""How a policy from another simulator fares in alight. MODEL is what examples/ir_sim/train.py
wrote, and this needs what that needs: `pip install ir-sim stable-baselines3`.

home: in ir-sim, on unseen courses, with a robot of a TurtleBot3's radius.

plants: imported with the example's settings, in `fast` and PyBullet, on those same courses and in
`clutter`.

ros: in PyBullet over ROS 2, on ten goals in a row in each of the first of those worlds. The time
that a goal is allowed goes by the straight line to it, as at home.

finetuning: over ROS 2 in one world of `clutter`, with the scripted operator. The first version and
the one in use at the end are then scored as the import was.
"""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from imported.home import EXAMPLE, GivenCourses, at_home
from imported.over_ros import practise, tour
from measuring import alight

from alight.errors import AlightError, exit_on_wrong_input
from alight.evaluation.episodes import Result
from alight.evaluation.figures import paired_interval, shares_of
from alight.evaluation.running import Scores, evaluate
from alight.robots import Robot, load_robot, of_family
from alight.util.progress import tracked
from alight_cli.output import json_option, report, seed_option
from alight_families.ground.episodes import GroundEpisodes
from alight_policies.runtime.policy import Policy, load_policy
from alight_policies.runtime.versions import POLICY_FILE, Versions
from alight_ros.running import ros_session

_PARTS = "plants", "ros", "finetuning"
_GOALS_A_WORLD, _SCORING_SEED = 10, 1000
_ROOM = {"home": 0.3, "clutter": 0.0}  # Metres around a goal, if more than a course has anyway.


class Trials:
    def __init__(self, model: Path, count: int, scratch: Path) -> None:
        self._scratch, robot = scratch, of_family(load_robot("turtlebot3"), Robot)
        courses, self.home = at_home(model, robot.footprint.outer_radius, count, scratch)
        settings, out = EXAMPLE / "settings.yaml", scratch / "imported.onnx"
        alight("import", model, "--config", settings, "--robot", robot.name, "--out", out)
        self.policy = policy = load_policy(out)
        given: dict[str, Any] = {"count": count, "seed": _SCORING_SEED}
        self._worlds = {
            "home": GivenCourses(policy, robot, robot, courses=courses, **given),
            "clutter": GroundEpisodes(policy, robot, robot, world="clutter", **given),
        }

    def in_process(self, policy: Policy, plant: str) -> dict[str, Scores]:
        varied = {name: x.varied(policy=policy, plant=plant) for name, x in self._worlds.items()}
        return {name: evaluate(episodes) for name, episodes in varied.items()}

    def over_ros(self, policy: Policy) -> dict[str, dict[str, Any]]:
        figures = {}
        for name, episodes in self._worlds.items():
            results, goals = [], min(_GOALS_A_WORLD, episodes.count)
            for index in tracked(f"{name} over ROS 2", range(math.ceil(episodes.count / goals))):
                course = episodes.draw(index)
                results += tour(policy, course, goals, _ROOM[name], self._scratch, index)
            reported = float(np.mean([each.extra for each in results]))
            figures[name] = self.figures(results, goals) | {"reported_reached": reported}
        return figures

    def figures(self, results: Sequence[Result], in_a_row: int = 1) -> dict[str, Any]:
        """Goals in a row share a world, which the interval allows for."""
        shares = shares_of(np.reshape([each.outcomes for each in results], (-1, in_a_row)))
        return self._worlds["clutter"].figures(results, shares | {"episodes": len(results)})

    def fine_tuned(self, minutes: float, seed: int, is_over_ros: bool) -> dict[str, Any]:
        recording = self._scratch / "practice"
        figures = {
            "practice": practise(self.policy, minutes, recording, world="clutter", seed=seed)
        }
        if len((versions := Versions(recording)).numbers()) < 2:
            raise AlightError(f"no version was learned in {minutes:g} minutes. Give more --minutes")
        first, last = versions.load(1), load_policy(recording / POLICY_FILE)
        figures["practice"]["in_use"] = last.version
        before = self.in_process(self.policy, "pybullet")
        for which, policy in {"first version": first, "fine-tuned": last}.items():
            for name, after in self.in_process(policy, "pybullet").items():
                gain = paired_interval(before[name].successes, after.successes)
                figures[f"{which}, {name}, pybullet"] = after.figures | {"gain_interval": gain}
        over_ros = self.over_ros(last) if is_over_ros else {}
        return figures | {f"fine-tuned, {name}, ROS 2": each for name, each in over_ros.items()}


@click.command(help=__doc__)
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option("--goals", type=click.IntRange(1), default=200, show_default=True)
@click.option("--minutes", type=click.FloatRange(0.1), default=20.0, help="Of practice.")
@seed_option
@json_option
def main(
    model: Path, parts: Sequence[str], goals: int, minutes: float, seed: int, as_json: bool
) -> None:
    parts = parts or _PARTS
    with tempfile.TemporaryDirectory() as scratch, ros_session(True, ["imported_policy"]):
        trials = Trials(model, goals, Path(scratch))
        figures = {"home, ir-sim": trials.figures(trials.home)}
        for plant in ("fast", "pybullet") * ("plants" in parts):
            for name, scores in trials.in_process(trials.policy, plant).items():
                figures[f"{name}, {plant}"] = scores.figures
        if "ros" in parts:
            figures |= {f"{name}, ROS 2": x for name, x in trials.over_ros(trials.policy).items()}
        if "finetuning" in parts:
            figures |= trials.fine_tuned(minutes, seed, "ros" in parts)
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
