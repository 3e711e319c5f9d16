"""How often `alight import` names the mistake in a spoilt copy of a nav policy.

Each policy's network is wrapped in one mistake, and diagnosed with the policy's own settings. A
cell says whether the right cause was named, how success rose without it, and the processor's time.
"""

import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import onnx
from onnx import TensorProto, compose, helper

from alight.core.family import family_of
from alight.errors import exit_on_wrong_input
from alight.evaluation.running import Runner
from alight.geometry import Array
from alight.tasks.config import TaskConfig
from alight.tasks.nav.task import NavTask
from alight.tasks.task import input_slices
from alight.util.progress import tracked
from alight_cli.output import json_option, report_table
from alight_policies.graph import PlainGraph
from alight_policies.importing.diagnosis import diagnose
from alight_policies.importing.model import ImportedModel
from alight_policies.importing.network import Network
from alight_policies.importing.settings import ModelSettings
from alight_policies.runtime.policy import ACTION, OBSERVATION, Policy, load_policy

_SIDEWAYS: dict[str, Any] = {
    "goal_bearing": 0,
    "goal_sin": 0,
    "goal_y": 0,
    "route": slice(1, None, 2),
}


class Spoiling(NamedTuple):
    """The network is given `observation @ before + shift`, and gives `action @ after`."""

    word: str
    """One that the right cause holds."""
    before: Array
    shift: Array | float = 0.0
    after: Array = np.eye(2)


def spoilings(policy: Policy) -> Iterator[tuple[str, Spoiling]]:
    task: Any = NavTask(policy.metadata.robot, policy.metadata.task_settings)
    parts, size = input_slices(task.inputs), sum(each.size for each in task.inputs)
    scan = parts.get("ranges") or parts["nearness"]
    arc = next((each for each in task.settings.observation if each.term == "ranges"), None)
    same, columns, gains = np.eye(size), np.arange(size), np.ones(size)

    def rearranged(order: Array) -> Array:
        return same[:, np.r_[columns[: scan.start], order, columns[scan.stop :]]]

    yield "sound", Spoiling("", same)
    yield "mirrored scan", Spoiling("mirrored", rearranged(columns[scan][::-1]))
    if arc is None or abs(arc.last - arc.first) > math.tau - 0.2:
        for word, share in (("half", 2), ("quarter", 4)):
            turned = np.roll(columns[scan], len(columns[scan]) // share)
            yield f"scan turned by a {word}", Spoiling(word, rearranged(turned))
    for name in _SIDEWAYS.keys() & parts.keys():
        gains[parts[name]][_SIDEWAYS[name]] = -1
    yield "bearing's sign", Spoiling("bearing is", same * gains)
    yield "swapped actions", Spoiling("actions are swapped", same, after=np.eye(2)[::-1])
    yield "turn's sign", Spoiling("turn is", same, after=np.diag([1, -1]))
    if arc is not None and arc.scale == (1.0,):
        gains[:], gains[scan] = 1, arc.clip[1]
        yield "ranges not scaled", Spoiling("should be scaled", same * gains)
    seen = _seen_by(policy)
    yield "lost normaliser", Spoiling("normaliser", same * seen.std(axis=0), seen.mean(axis=0))


def _seen_by(policy: Policy) -> Array:
    """As a trainer's running statistics would have met it."""
    robot, seen = policy.metadata.robot, []
    with closing(Runner(family_of(robot).episodes()(policy, robot, robot))) as runner:
        for index in range(5):
            runner.rollout(index, watch=lambda moment: seen.append(moment.decision.observations))
    return np.vstack([each for each in seen if each is not None])


def write_spoilt(policy: Policy, spoiling: Spoiling, path: Path) -> Path:
    graph = PlainGraph()
    seen = graph.apply("Add", graph.apply("MatMul", "x", spoiling.before), spoiling.shift)
    network = compose.add_prefix(onnx.load_from_string(policy.content), "sound/")
    graph.adopt(network, {f"sound/{OBSERVATION}": seen})
    graph.apply("MatMul", f"sound/{ACTION}", spoiling.after)
    source, sink = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, len(matrix)])
        for name, matrix in (("x", spoiling.before), ("a", spoiling.after))
    )
    path.write_bytes(graph.serialised([source], [sink], {}))
    return path


def verdict(policy: Policy, spoiling: Spoiling) -> str:
    robot, start = policy.metadata.robot, time.process_time()
    config = TaskConfig(task=policy.metadata.task, settings=policy.metadata.task_settings)
    with tempfile.TemporaryDirectory() as folder:
        path = write_spoilt(policy, spoiling, Path(folder, "spoilt.onnx"))
        network = Network(path, len(spoiling.before))
    model = ImportedModel(network, config.task_on(robot), ModelSettings())
    found = diagnose(model, config, family_of(robot).episodes()(policy, robot, robot))
    seconds = f"{time.process_time() - start:.0f} s"
    if found is None:
        return f"none, {seconds}"
    is_right = spoiling.word and spoiling.word in found.suspect.cause
    named = "right" if is_right else found.suspect.cause
    return f"{named}, {found.before:.0%} to {found.after:.0%}, {seconds}"


@click.command(help=__doc__)
@click.argument("names", metavar="POLICY...", nargs=-1, required=True)
@click.option("--only", default="", help="Only the mistakes whose names hold one of these words.")
@json_option
def main(names: tuple[str, ...], only: str, as_json: bool) -> None:
    table = {}
    for name in names:
        policy, words = load_policy(name), only.split(",")
        cases = {x: y for x, y in spoilings(policy) if any(word in x for word in words)}
        table[name] = {x: verdict(policy, cases[x]) for x in tracked(name, list(cases))}
    report_table("policy", table, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
