"""A Gymnasium agent drives a simulated robot over real DDS."""

import subprocess
import sys
from contextlib import closing
from unittest.mock import Mock

import gymnasium
import pytest

from alight.core import messages
from alight.core.status import Status
from alight.core.topics import TopicMap
from alight.errors import AlightError
from alight_policies.runtime.policy import load_policy
from support import ROOT, figures

NAME = "alight_ros.gym:alight/LiveNav-v0"


@pytest.mark.thorough
def test_an_agent_reaches_a_goal_and_is_bound_by_the_emergency_stop(up, probe):
    up(policy="none", robot="jackal")
    policy = load_policy("nav-jackal")
    with closing(gymnasium.make(NAME, robot="jackal", namespace=probe.namespace)) as robot:
        seen, earned, is_over = robot.reset()[0], [], False
        while not is_over:
            seen, reward, terminated, truncated, _ = robot.step(policy.act(seen[None])[0])
            earned, is_over = [*earned, reward], terminated or truncated
        assert (terminated, earned[-1], sum(earned[:-1]) > 0.3) == (True, 5, True)

        seen = robot.reset()[0]
        probe.publish(messages.BOOL, "estop", {"data": True})
        probe.until_status(reason="emergency stop")
        *_, truncated, info = robot.step(policy.act(seen[None])[0])
        assert (truncated, info["status"]["command"]) == (True, [0, 0])


def test_without_a_robot_it_says_what_to_start(probe):
    with (
        closing(
            gymnasium.make(NAME, robot="jackal", namespace=probe.namespace, patience=0)
        ) as robot,
        pytest.raises(AlightError, match="alight up nav policy:=none"),
    ):
        robot.reset()


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_policy_of_stable_baselines_is_trained_imported_and_deployed(up, probe, tmp_path):
    model, policy = tmp_path / "model.onnx", tmp_path / "policy.onnx"
    script = ROOT / "examples/stable_baselines.py"
    subprocess.run([sys.executable, script, "1000000", model], check=True)
    figures("import", model, "--task", "nav", "--robot", "jackal", "--out", policy)
    assert figures("eval", policy, "--world", "clutter", "--episodes", 30)["success"] > 0.6
    up(policy=policy, pace="lockstep")
    probe.until(lambda: sum('"reached"' in each.data for each in probe.heard["status"]) > 1)


def test_a_pilot_tells_its_status_before_the_observation_that_an_agent_waits_for(
    probe, monkeypatch
):
    from alight_ros.ports.reporting import Reporter
    from alight_ros.topics import Publisher

    sent = []
    monkeypatch.setattr(Publisher, "is_heard", True)
    monkeypatch.setattr(Publisher, "publish", lambda self, _: sent.append(self.type_name))
    link, ports = Mock(robot=0, status=None), Mock(**{"warning.return_value": ""})
    link.conflicts.stop_reason.return_value = ""
    step = Mock(statuses=[Status("operator", "", started=True)], proposed=None, observations=[0.0])
    step.status.return_value = {}
    reporter = Reporter(probe.node, Mock(topics=TopicMap()), [link], ports, None, Mock(hint=""))
    reporter.report(0.0, 0.0, step)
    assert sent == [messages.STRING, messages.FLOATS]


@pytest.mark.slow
def test_an_agent_observes_and_is_rewarded_by_a_settings_file(up, probe, tmp_path):
    (file := tmp_path / "a.yaml").write_text(
        "observation: [{term: ranges, sectors: 5}, goal_bearing, {term: last_action, history: 2}, "
        "{term: last_command, scale: 10}]\nreward: {progress: 100}"
    )
    up(policy="none", robot="jackal", config=file, world="empty")
    options = {"robot": "jackal", "namespace": probe.namespace}
    with closing(gymnasium.make(NAME, config=file, **options)) as robot:
        assert robot.reset()[0].shape == robot.observation_space.shape == (12,)
        steps = [robot.step([-0.5, turn / 100]) for turn in range(8)]
        seen, *_, info = steps[-1]
        assert seen[6:10] == pytest.approx([-0.5, 0.06, -0.5, 0.07])
        assert seen[10:] / 10 == pytest.approx(info["status"]["command"])
        assert max(abs(each[1]) for each in steps) > 0.2
    file.write_text(file.read_text().replace("10}", "5}"))
    with (
        closing(gymnasium.make(NAME, config=file, **options)) as robot,
        pytest.raises(AlightError, match="the same settings file"),
    ):
        robot.reset()
