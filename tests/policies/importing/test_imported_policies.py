"""An imported policy is scored, is told what is wrong with it, and runs like any other."""

import re
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from spoilt_models import spoilings, verdict

from alight.core.family import family_of
from alight.errors import AlightError
from alight.geometry import Pose
from alight.loop import run
from alight.piloting import OperatorInput
from alight.plant import Lone
from alight.readings import Command
from alight.tasks.config import TaskConfig, read_config
from alight.tasks.nav.suspects import nav_suspects
from alight.util.yaml_text import parse_yaml
from alight.worlds import Box
from alight.worlds.loading import load_world
from alight_cli.commands.config import command
from alight_cli.practice import Rehearsal
from alight_policies.finetuning.settings import Recipe
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.importing import diagnosis, importer
from alight_policies.importing.importer import import_model
from alight_policies.importing.model import ImportedModel
from alight_policies.importing.network import Network
from alight_policies.importing.settings import ModelSettings
from alight_policies.importing.trials import Score
from alight_policies.runtime.pilot import NavPilot
from alight_policies.runtime.policy import load_policy
from foreign import ACTIONS, RANGES, TERMS, W, parsed, write_seeker
from support import alight, figures, readings_at

SETTINGS = {"observation": TERMS, "action": ACTIONS}
CONFIG = TaskConfig(None, "nav", SETTINGS)
TURNED = [ACTIONS[0], {"term": "turn", "low": 1, "high": -1}]
BARE = "(float[1, 24] x) => (float[1, 2] a) {a = MatMul(x, w)}"


@pytest.fixture
def seeker(tmp_path):
    return write_seeker(tmp_path / "seeker.onnx")


def model_of(path, robot, config=CONFIG):
    return ImportedModel(Network(path, 24), config.task_on(robot), ModelSettings())


def test_it_is_scored_and_keeps_the_ranges_that_it_met(seeker, turtlebot, caplog):
    policy, said = import_model(seeker, CONFIG, turtlebot, count=1, world="empty")
    assert (said["success"], said["likely_cause"], caplog.text) == (1, None, "")
    assert said["inputs"]["h_in"] == "output h_out"
    ranges = policy.metadata.training_ranges
    assert ranges["goal_distance"].low[0] < 0.5 < 2 <= ranges["goal_distance"].high[0]
    assert len(set(ranges["goal_bearing"].low + ranges["goal_bearing"].high)) == 2


def test_a_recurrent_one_is_stopped_at_a_wall_and_taken_over(seeker, turtlebot, simulate):
    pilot = NavPilot(import_model(seeker, CONFIG, turtlebot, count=0)[0], turtlebot)
    room, wall = load_world("empty", turtlebot), Box(x=0.6, y=0, yaw=0, length=0.1, width=0.8)
    simulator = Lone(simulate("fast", turtlebot, replace(room, obstacles=(*room.obstacles, wall))))
    simulator.reset([Pose()], 0)
    pilot.go_to(np.array([2.0, 0.0]), "odom")
    pilot.start()
    moments = list(islice(run(simulator, pilot), 40))
    assert 0.2 < moments[-1].truth.state.position[0] < 0.5
    assert not any(each.truth.touched for each in moments)
    assert pilot.actor._state[0, 0] > 30
    back = {0: OperatorInput(teleop=Command(-0.05, 0.0))}
    *_, last = islice(run(simulator, pilot, lambda *_: back), 10)
    assert (last.decision.driver, last.decision.command.forward < 0) == ("operator", True)
    pilot.stop()
    next(run(simulator, pilot))
    assert not pilot.actor._state.any()


@pytest.mark.parametrize(
    ("outputs", "settings", "taken"),
    [
        ("log_probs mu", {}, "mu"),
        ("scale loc", {}, "loc"),
        ("mean action", {}, "action"),
        ("mean action", {"action": "tanh"}, "mean"),
    ],
)
def test_the_action_is_told_from_an_output_of_its_size(
    turtlebot, tmp_path, outputs, settings, taken
):
    x, y = outputs.split()
    graph = f"(float[1, 24] obs) => (float[1, 2] {x}, float[1, 2] {y})"
    onnx.save(parsed(f"{graph} {{{x} = MatMul(obs, w) {y} = Tanh({x})}}"), path := tmp_path / "m")
    _, said = import_model(path, replace(CONFIG, model=settings), turtlebot, count=0)
    assert said["outputs"] == [taken]


def test_the_settings_that_it_prints_import_the_model_alike(seeker, turtlebot, tmp_path):
    normaliser = {"mean": [1] * 24, "var": [2] * 24}
    model = {"action": "tanh", "reverse": "ranges", "normaliser": normaliser}
    model |= {"inputs": {"obs": ["ranges", *TERMS[1:]]}, "state": {"h_in": "h_out"}}
    first = import_model(seeker, replace(CONFIG, model=model), turtlebot, count=0)[0]
    (path := tmp_path / "ours.onnx").write_bytes(first.content)
    (file := tmp_path / "task.yaml").write_text(CliRunner().invoke(command, [str(path)]).stdout)
    again = import_model(seeker, read_config(file), turtlebot, count=0)[0]
    assert again.metadata.samples == first.metadata.samples


def test_a_last_action_that_a_term_gives_is_no_recurrent_state(turtlebot, tmp_path):
    graph = """(float[1, 22] obs, float[1, 2] prev_action, float[1, 3] h_in)
        => (float[1, 2] action, float[1, 3] h_out) {
        x = Concat<axis = 1>(obs, prev_action) action = MatMul(x, w) h_out = Tanh(h_in)}"""
    onnx.save(parsed(graph), path := tmp_path / "theirs.onnx")
    fed = import_model(path, CONFIG, turtlebot, count=0)[1]["inputs"]
    assert (fed["prev_action"], fed["h_in"]) == ("last_command", "output h_out")


def test_the_pilot_outlives_a_model_that_fails_on_an_observation(turtlebot, tmp_path):
    graph = """(float[1, 24] x) => (float[1, 2] a) {
        range = Gather<axis = 1>(x, first) row = Cast<to = 7>(range) a = Gather(table, row)}"""
    onnx.save(parsed(graph, first=[0], table=np.ones((3, 2))), path := tmp_path / "theirs.onnx")
    pilot = NavPilot(import_model(path, CONFIG, turtlebot, count=0)[0], turtlebot)
    pilot.go_to(np.array([2.0, 0.0]), "odom")
    pilot.start()
    *_, last = (pilot.step(k / 10, readings_at(k / 10), OperatorInput()) for k in range(5))
    assert last.command == Command() and "not finite" in last.reason


def test_one_that_runs_row_by_row_is_fine_tuned_like_any_other(turtlebot, tmp_path):
    graph = """(float[1, 84] x, float[1, 2] h) => (float[1, 2] a, float[1, 2] h_out) {
        y = Reshape(x, one) a = Gemm(y, w, h) h_out = Tanh(a)}"""
    weights = np.random.default_rng(0).normal(0, 0.1, (84, 2))
    onnx.save(parsed(graph, one=[1, 84], w=weights), path := tmp_path / "theirs.onnx")
    base = policy = import_model(path, TaskConfig(), turtlebot, count=0)[0]
    for _ in range(2):
        trainer = ResidualTrainer(policy, Recipe(capacity=1000), 0)
        assert trainer.replay.perturbed.size
        policy = trainer.export(policy)
    seen = np.random.default_rng(1).random((5, 84), np.float32)
    assert policy.states_before(seen) == pytest.approx(base.states_before(seen))
    assert policy.act(seen) == pytest.approx(base.act(seen), abs=0.1)


@pytest.mark.parametrize(
    ("cause", "line"),
    [
        ("scan is mirrored", {"from": 1.571, "to": -1.571}),
        ("by half", {"from": 1.5706, "to": 4.7126}),
        ("from 0 to 1", {"term": "ranges", "scale": 0.28571}),
        ("bearing is reversed", {"term": "goal_bearing", "scale": -1}),
        ("turn is reversed", {"term": "turn", "low": 1, "high": -1}),
    ],
)
def test_a_remedy_is_the_one_line_to_change(seeker, turtlebot, cause, line):
    model = model_of(seeker, turtlebot)
    suspect = next(each for each in nav_suspects(model.task) if cause in each.cause)
    (written,) = re.findall("`(- .*?)`", diagnosis.remedy(suspect, model, CONFIG))
    assert parse_yaml(written, "")[0].items() >= line.items()


def test_history_is_tried_in_the_other_order(turtlebot):
    config = TaskConfig(settings={"observation": [RANGES | {"history": 3}]})
    *_, suspect = nav_suspects(config.task_on(turtlebot))
    *_, back = nav_suspects(TaskConfig(settings=suspect.changes).task_on(turtlebot))
    assert (suspect.changes["frame_stack"], back.changes["observation"][0]["history"]) == (3, 3)


@pytest.mark.parametrize(
    ("shares", "episodes", "is_named"),
    [((0.9, 0.9, 0.9), 100, True), ((0.9, 0.9, 0.4), 100, False), ((0.9, 0.9, 0.6), 5, False)],
)
def test_only_a_clear_gain_in_fresh_episodes_names_a_cause(
    seeker, turtlebot, monkeypatch, shares, episodes, is_named
):
    def score(robot, model, round_):
        return Score(shares[round_] if model.task.outputs[1].low > 0 else 0.3, episodes, W.T)

    monkeypatch.setattr(diagnosis, "in_training", score)
    where = family_of(turtlebot).episodes()(None, turtlebot, turtlebot)
    found = diagnosis.diagnose(model_of(seeker, turtlebot), CONFIG, where)
    assert (found and found.suspect.changes) == ({"action": TURNED} if is_named else None)


def test_a_guess_that_a_model_cannot_take_does_not_end_the_import(turtlebot, tmp_path, monkeypatch):
    def score(robot, model, round_):
        model.policy(robot)
        return Score(0.3, 100, np.full((2, 24), 9.0))

    monkeypatch.setattr(diagnosis, "in_training", score)
    graph = "(float[1, 24] x) => (float[1, 2] a) {y = Log(x) a = MatMul(y, w)}"
    onnx.save(parsed(graph), path := tmp_path / "theirs.onnx")
    where = family_of(turtlebot).episodes()(None, turtlebot, turtlebot)
    assert diagnosis.diagnose(model_of(path, turtlebot), CONFIG, where) is None


@pytest.mark.parametrize(
    ("weights", "symptom"), [(W * 100, "lost its normaliser"), (W * 0, "hardly depends")]
)
def test_where_no_change_helps_the_network_is_probed(
    turtlebot, tmp_path, monkeypatch, caplog, weights, symptom
):
    monkeypatch.setattr(importer, "diagnose", lambda *_: None)
    onnx.save(parsed(BARE, w=weights), path := tmp_path / "theirs.onnx")
    assert import_model(path, CONFIG, turtlebot, count=1)[1]["success"] == 0
    assert re.search(f"reaches 0% of its goals.*{symptom}.*It is fed ranges", caplog.text)


@pytest.mark.slow
def test_a_task_with_no_training_environment_is_diagnosed_in_the_pilot(
    seeker, turtlebot, monkeypatch
):
    def lacking(*_):
        raise AlightError("unknown environment")

    monkeypatch.setattr(diagnosis, "in_training", lacking)
    config = TaskConfig(None, "nav", SETTINGS | {"action": TURNED})
    _, said = import_model(seeker, config, turtlebot, count=2, world="empty")
    assert re.search("(turn|bearing) is reversed", said["likely_cause"])  # It reads no scan.


@pytest.mark.slow
def test_the_mistake_in_a_spoilt_policy_is_named():
    cases = dict(spoilings(policy := load_policy("nav-jackal")))
    assert verdict(policy, cases["sound"]).startswith("none")
    for name in ("mirrored scan", "swapped actions", "lost normaliser"):
        assert verdict(policy, cases[name]).startswith("right")


@pytest.mark.slow
def test_a_swarms_model_with_a_baked_batch_flies_its_drones(tmp_path):
    model = onnx.load_from_string(load_policy("swarm-velocity").content)
    del model.metadata_props[:]
    model.graph.node[0].input[0] = "one_row"
    model.graph.node.insert(0, onnx.helper.make_node("Reshape", ["observation", "1"], ["one_row"]))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([1, -1]), "1"))
    onnx.save(model, path := tmp_path / "theirs.onnx")
    arguments = "--task", "swarm", "--robot", "crazyflie", "--out", tmp_path / "ours.onnx"
    assert figures("import", path, *arguments)["success"] > 0.8


@pytest.mark.thorough
def test_the_command_reads_a_settings_file_and_says_what_is_missing(seeker, tmp_path):
    config, out = tmp_path / "task.yaml", tmp_path / "ours.onnx"
    config.write_text(f"{SETTINGS | {'network': {'hidden': [8]}, 'model': {'output': 'a'}}}")
    assert "needs --task and --robot" in alight("import", seeker, "--out", out).stderr
    arguments = "--config", config, "--robot", "turtlebot3", "--world", "empty", "--episodes", 1
    assert figures("import", seeker, *arguments, "--out", out)["success"] == 1
    metadata = load_policy(out).metadata
    assert metadata.lineage[0].command.endswith("--config task.yaml --robot turtlebot3")
    assert [each.name for each in metadata.inputs[1:]] == TERMS[1:]
    assert tuple(metadata.network["hidden"]) == read_config(config).network["hidden"]


@pytest.mark.slow
def test_a_recurrent_one_is_recorded_and_learned_from(seeker, turtlebot, tmp_path):
    policy, _ = import_model(seeker, CONFIG, turtlebot, count=0)
    episodes = family_of(turtlebot).episodes()(policy, turtlebot, turtlebot, world="clutter")
    with closing(Rehearsal(episodes, tmp_path / "recording").record(20.0, None)) as turns:
        next(turns)
    trainer = ResidualTrainer(policy, Recipe(capacity=1000), 0, [tmp_path / "recording"])
    assert trainer.replay.added > 100
    trainer.update()
    assert trainer.export(policy).metadata.state == policy.metadata.state
