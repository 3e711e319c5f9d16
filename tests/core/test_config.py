"""The settings file: reading it, laying it over the defaults, and printing it."""

import json
import re

import pytest
from click.testing import CliRunner

from alight.errors import AlightError
from alight.tasks.config import read_config, spelt_out
from alight.tasks.task import robot_for_task
from alight.util.settings import Settings
from alight_cli.main import alight
from alight_policies.runtime.policy import load_policy
from alight_policies.training.planning import check_resumes, plan_run

EXAMPLE = """\
task: nav
control_rate: 20
observation:
  - {term: ranges, sectors: 20, from: -1.571, to: 1.571, clip: [0, 10]}
  - {term: goal_distance}
action:
  - {term: forward, low: 0, high: 0.22}
  - {term: turn, low: -1, high: 1}
reward: {collision: -3}
network: {hidden: [32, 16], activation: tanh}
ppo: {learning_rate: 0.001}
"""


@pytest.fixture
def written(tmp_path):
    def write(text, encoding="utf-8"):
        (path := tmp_path / "my tâsk.yaml").write_bytes(text.encode(encoding))
        return read_config(path)

    return write


def planned(config, task="nav", typed=None, parent=None, **values):
    return plan_run(task, robot_for_task(task), typed or {}, parent, config, **values)


def printed(*arguments):
    return CliRunner().invoke(alight, ["config", *arguments], catch_exceptions=False).stdout


def test_it_is_laid_over_the_defaults(written, turtlebot):
    task = (config := written(EXAMPLE)).task_on(turtlebot)
    assert [(x.name, x.size) for x in task.inputs] == [("ranges", 20), ("goal_distance", 1)]
    assert [(x.low, x.high) for x in task.outputs] == [(0, 0.22), (-1, 1)]
    assert (task.settings.reward["collision"], task.settings.reward["arrival"]) == (-3, 5)
    run = planned(config)
    assert (run.network.hidden, run.network.critic_hidden) == ((32, 16), (64, 64))
    assert (run.ppo.learning_rate, run.ppo.gamma) == (1e-3, 0.98)
    assert run.command.startswith("alight train nav --robot turtlebot3 --config 'my tâsk.yaml'")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (EXAMPLE.replace("\n", "\r\n"), "utf-8-sig"),
        (EXAMPLE, "utf-16"),
        (EXAMPLE.upper(), "utf-8"),
        (EXAMPLE.replace(": ", ":\t").replace("0.001", "1e-3"), "utf-8"),
        (EXAMPLE.replace("{term: goal_distance}", "goal_distance"), "utf-8"),
        (EXAMPLE.replace("tanh", "nn.Tanh").replace("0.001", "'0.001'") + "model:\n", "utf-8"),
        (lambda values: json.dumps(values), "utf-8"),
        (lambda values: json.dumps(values, indent="\t"), "utf-8"),
    ],
)
def test_it_reads_alike_however_it_is_saved(written, text, encoding):
    expected = planned(config := written(EXAMPLE))
    if callable(text):
        text = text(
            {"task": "nav", **config.settings, "network": config.network, "ppo": config.ppo}
        )
    assert planned(written(text, encoding)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("format: 2", "upgrade alight"),
        ("task: swarm", "is for task swarm, not nav"),
        ("task: navv", "did you mean 'nav'"),
        ("rewards: {}", "did you mean 'reward'"),
        ("robot: jackal", "as --robot"),
        ("gamma: 0.9", "belongs under ppo"),
        ("ppo: {gamma: 0.9, Gamma: 0.8}", "given twice"),
        ("ppo: {gamma: 0,9}", "with a point"),
        ("ppo:\n  gamma: 0,9", "with a point"),
        ("ppo: {gamma: 99}", "'ppo.gamma' is 99"),
        ("ppo: {gamma: .nan}", "'ppo.gamma' is nan"),
        ("ppo: {n_epochs: true}", "'ppo.n_epochs' is 'true'"),
        ("reward: {collision: true}", "'reward.collision' is 'true'"),
        ("reward: {collision: -0,5}", "with a point"),
        ("ppo: {gamma:0.9}", "put a space after the colon"),
        ("observation: nearness", "it should be a list"),
        ("observation: [{term: ranges, beams: 4, from: -1,571, to: 1,571}]", "with a point"),
        ("observation: [{term: ranges, beams: 4, form: 1}]", "did you mean 'from'"),
        ("observation: [{term: ranges, beams: 4, clip: [-5, -1]}]", "End it above 0"),
        ("action: [forward, {term: turn, low: -90, high: 90}]", "in rad/s"),
        ("turn_rate: 1\naction: [forward, {term: turn, high: 2}]", "override 'turn_rate'"),
        ("action: [{term: forward, low: -22}, turn]", "would not fit turtlebot3"),
        ("ppo: {lam: 0.9}", "write gae_lambda"),
        ("ppo: {batch_size: 64}", "write num_mini_batches"),
        ("ppo: {vf_coef: 0.5}", "Remove it"),
        ("ppo: {n_envs: 1, n_steps: 8}", "num_mini_batches is 16, and this run has room for 8"),
        ("ppo: {n_steps: 16000}", "n_envs * n_steps is 16,384,000"),
        ("network: {net_arch: [8]}", "write hidden"),
        ("network: {hidden: 64}", "as in [64, 64]"),
        ("network: {hidden: [0]}", "'network.hidden.0' is 0"),
        ("network: {encoder: deep_sets}", "'network.encoder' has no effect"),
        ("network: {options: {a: 1}}", "'network.options' has no effect"),
        ("network: {module: 'a:B', hidden: []}", "no effect beside a module"),
        ("network: {module: nets.py}", "as in my_package.nets:Net"),
        ("observation: [{term: ranges, sectors: 9, from: -90, to: 90}]", "radians"),
        ("action: [{term: forward, low: 0, high: 2}, turn]", "would not fit turtlebot3"),
    ],
)
def test_a_fault_is_named(written, text, cause):
    with pytest.raises(AlightError, match=f"my tâsk.yaml.*{re.escape(cause)}"):
        planned(written(text))


@pytest.mark.usefixtures("with_reacher")
@pytest.mark.parametrize(
    ("task", "typed"),
    [("nav", {}), ("swarm", {}), ("swarm", {"action": "rotor"}), ("reach", {})],
)
def test_the_printed_defaults_ask_for_the_very_same_run(written, task, typed):
    options = [f"--{name}={value}" for name, value in typed.items()]
    usual = planned(read_config(None), task, typed)
    assert planned(written(printed(task, *options)), task) == usual
    assert planned(written(printed(task, *options, "--json")), task) == usual


@pytest.mark.parametrize("name", ["nav-jackal", "swarm-rotor"])
def test_a_policys_file_gives_its_task(written, name):
    robot, config = (policy := load_policy(name)).metadata.robot, written(printed(name))
    policy.check_layout(config.task_on(robot))
    assert spelt_out(config.task_on(robot)) == spelt_out(policy.task_on(robot))


def test_a_conflict_with_an_option_is_named(written):
    assert planned(written("action: rotor"), "swarm", {"action": "rotor"}).ppo.gamma == 0.99
    with pytest.raises(AlightError, match="`action: rotor`, and the option action is velocity"):
        planned(written("action: rotor"), "swarm", {"action": "velocity"})
    with pytest.raises(AlightError, match="multiple of 32"):
        planned(written("ppo: {n_envs: 100}"), "swarm")


def test_from_a_policy_only_what_it_does_not_see_may_change(written):
    parent = load_policy("nav-turtlebot3")
    text = "reward: {time: -1}\nppo: {n_envs: 256, init_noise_std: 0.4}"
    run = planned(written(text), parent=parent)
    assert (run.task_settings["reward"]["time"], run.imitation_rollouts) == (-1, 96)
    assert (run.ppo.init_noise_std, run.ppo.learning_rate) == (0.4, 1e-3)
    with pytest.raises(AlightError, match="differ in sight"):
        planned(written("sight: 1"), parent=parent)


def test_a_run_is_resumed_only_with_its_own_file(written):
    check_resumes(run := planned(written(EXAMPLE)), written(EXAMPLE), "the run")
    with pytest.raises(AlightError, match=r"differ in reward, network\.hidden\."):
        check_resumes(run, written(EXAMPLE.replace("-3", "-4").replace("16", "8")), "the run")


@pytest.mark.usefixtures("with_reacher")
def test_a_third_familys_task_honours_a_key_or_refuses_it(written, monkeypatch):
    class Passed(Settings):
        tolerance: float = 0.02

    with pytest.raises(AlightError, match="runs only at 10 Hz"):
        planned(written("control_rate: 5"), "reach")
    with pytest.raises(AlightError, match="unknown key 'reward'"):
        planned(written("reward: {time: 1}"), "reach")
    monkeypatch.setattr("alight_reacher.task.ReachTask.settings", Passed())
    with pytest.raises(AlightError, match="passes over the settings"):
        planned(written("tolerance: 0.1"), "reach")
