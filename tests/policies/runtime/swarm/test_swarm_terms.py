"""The swarm's settings file, and the pilot on observations and actions other than the usual."""

import copy
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import flying
from alight.core.status import read_status
from alight.errors import AlightError
from alight.flight.states import Sight, States
from alight.piloting import OperatorInput
from alight.quadrotor.airspace import Airspace
from alight.readings import Command
from alight.tasks.config import TaskConfig
from alight.tasks.swarm.inputs import stock_terms
from alight.tasks.swarm.settings import USUAL_TERMS
from alight.tasks.swarm.task import SwarmTask
from alight.tasks.task import input_slices
from alight_policies.runtime.policy import load_policy
from alight_policies.training.planning import plan_run
from flying import Swarm, hall, install_own
from support import ROOT

STARTS, GOALS = [(-1, 0, 1), (1, 0.1, 1)], [(1, 0, 1.2), (-1, 0, 1)]


def test_raw_terms_follow_the_usual_conventions(crazyflie):
    turned, v, w = Rotation.from_euler("xyz", angles := [0.3, -0.2, 2.5]), [1, 2, 3], [0.1, 0.5, -1]
    (x, y, z, real), at, to_goal = turned.as_quat(), np.array([[1.0, 0, 2]]), np.array([0, 3, -4])
    own = States(at, -turned.as_quat()[None], np.array([v], float), np.array([w]))
    others = np.array([[(1e3, 1e3, 1e3), (0, 7, 0), (1, 0, 0)]]), np.diag([0.0, 1, 2])
    sight = Sight(at + to_goal, 0 * at, *others, Airspace.of(hall()).around(at), 1.0)
    expected = {
        "position": at[0],
        "goal_offset_world": to_goal,
        "goal_offset_body": turned.inv().apply(to_goal),
        "goal_distance": [5],
        "quaternion": [x, y, z, real],
        "quaternion_wxyz": [real, x, y, z],
        "euler": angles,
        "rotation_matrix": turned.as_matrix().ravel(),
        "projected_gravity": turned.inv().apply([0, 0, -1]),
        "velocity_world": v,
        "velocity_body": turned.inv().apply(v),
        "rates_world": turned.apply(w),
        "last_action": [0, 0, 0],
        "neighbour_offsets": [1, 0, 0, 0, 7, 0, 0, 0, 5, 0, 0, 5],
        "neighbour_velocities": [-1, -2, -1, -1, -1, -3, *[0] * 6],
    }
    task = SwarmTask(crazyflie, {"observation": list(expected)})
    (seen,) = task.observe(own, np.zeros((1, 3)), sight)
    for name, part in input_slices(task.inputs).items():
        assert seen[part] == pytest.approx(expected[name], abs=1e-5), name


@pytest.mark.parametrize("action", ["velocity", "rotor"])
def test_its_defaults_spelt_out_are_the_same_task(crazyflie, action):
    task = SwarmTask(crazyflie, {"action": action})
    again = SwarmTask(crazyflie, task.settings.spelt_out())
    assert task.settings.model_dump()["action"] == action
    assert again.settings.spelt_out() == task.settings.spelt_out()
    load_policy(f"swarm-{action}").check_layout(again)


def test_the_manual_names_every_term_and_reward(crazyflie):
    settings, page = SwarmTask(crazyflie).settings, (ROOT / "docs/swarm-training.md").read_text()
    assert [x for x in [*stock_terms(settings), *settings.weights] if f"`{x}`" not in page] == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"control_rate": 10}, "safety filter needs a command 25 times"),
        ({"control_rate": 30}, "whole number of the controller's ticks"),
        ({"action": "rotors"}, "did you mean 'rotor'"),
        ({"action": []}, "make no command"),
        ({"action": ["forward", "left", "left"]}, "make no command"),
        ({"action": ["forward", "left", "upp"]}, "unknown term 'upp'"),
        ({"action": ["forward", "left", {"term": "up", "low": 1, "high": 1}]}, "Give it a range"),
        ({"action": [*flying.ROTORS_REARRANGED[:3], {"term": "rear_right", "low": -1}]}, "0 to 1"),
        ({"observation": ["eulr"]}, "did you mean 'euler'"),
        ({"observation": [{"term": "neighbours", "history": 2}]}, "is a set"),
    ],
)
def test_settings_that_cannot_be_flown_are_refused(crazyflie, settings, cause):
    with pytest.raises(AlightError, match=cause):
        SwarmTask(crazyflie, settings)


def test_a_run_follows_the_files_action_and_the_length_of_its_steps(crazyflie):
    def planned(typed, **settings):
        config = TaskConfig(Path("own.yaml"), "swarm", settings)
        return plan_run("swarm", crazyflie, typed, None, config)

    run = planned({}, action=flying.ROTORS_REARRANGED)
    assert (run.ppo.gamma, "--action" in run.command) == (0.99, False)
    assert planned({}, frame_stack=2).ppo.gamma == pytest.approx(0.97**0.5, abs=1e-4)
    with pytest.raises(AlightError, match="--action"):
        planned({"action": "velocity"}, action=flying.ROTORS_REARRANGED)


def flown_by(monkeypatch, settings, act):
    """A swarm whose policy has those settings, and acts by `act(by_name, shipped)`."""
    policy = copy.copy(shipped := load_policy("swarm-velocity"))
    task = SwarmTask(shipped.metadata.robot, shipped.metadata.task_settings | settings)
    described = {name: getattr(task, name) for name in ("inputs", "outputs", "control_rate")}
    described |= {"task_settings": task.settings.model_dump(), "training_ranges": {}}
    policy.metadata, parts = policy.metadata.model_copy(update=described), input_slices(task.inputs)
    policy.act = lambda seen, _: act({name: seen[:, x] for name, x in parts.items()}, shipped)
    with monkeypatch.context() as patch:
        patch.setattr(flying, "load_swarm_policy", lambda _: policy)
        return Swarm("own", STARTS)


def test_a_policy_that_is_wired_otherwise_flies_the_same(monkeypatch):
    def act(seen, shipped):
        seen["goal"] = (seen["goal"][:, -3:] - 1) / 2
        seen["efforts"] = seen["efforts"][:, [1, 2, 0]] * np.float32([1, -1, 1])
        usual = shipped.act(np.hstack([seen[name] for name in USUAL_TERMS]))
        return usual[:, [2, 0, 1]] * np.float32([1, 1, -1])

    usual, goal = Swarm("swarm-velocity", STARTS), {"scale": 2, "offset": 1, "history": 3}
    top, terms = usual.pilot.task.settings.speed, [*USUAL_TERMS[:0:-1], goal | {"term": "goal"}]
    action = ["up", "forward", {"term": "left", "low": top, "high": -top}]
    other = flown_by(monkeypatch, {"observation": [*terms, "last_action"], "action": action}, act)
    for swarm in (usual, other):
        swarm.pilot.go_to(GOALS)
    assert other.run(2) == pytest.approx(usual.run(2), abs=1e-3)
    before, last = other.decisions[-2:]
    assert np.array_equal(last.observations[:, -12:-6], before.observations[:, -9:-3])
    assert np.array_equal(last.observations[:, -3:], before.actions)
    recorded = [each.extra["headway"] for each in read_status(last.status()).values()]
    told = [usual.pilot.task.headway(each) for each in usual.last.observations]
    assert recorded == pytest.approx(told, abs=2e-3)

    other.run(0.2, {0: OperatorInput(teleop=Command(left=0.2 * top))})
    assert other.last.actions[0] == pytest.approx([0, 0, -0.2])


@pytest.mark.parametrize("rate", [25, 50, pytest.param(100, marks=pytest.mark.slow)])
def test_a_blind_policy_is_kept_off_the_wall_at_any_rate(monkeypatch, rate):
    settings = {"observation": ["euler"], "control_rate": rate}
    swarm = flown_by(monkeypatch, settings, lambda *_: np.float32([[0, 1, 0]] * 2))
    assert swarm.pilot.period == 1 / rate
    assert swarm.run(4.5)[..., 1].max() > 3.4
    assert not swarm.touched.any()
    assert "stopped" not in swarm.last.drivers


def fragile(drone):
    return math.sqrt(drone.position[0])


def test_a_users_term_that_fails_stops_only_that_drone(monkeypatch):
    install_own(monkeypatch, fragile)
    swarm = flown_by(monkeypatch, {"observation": ["fragile"]}, lambda *_: np.zeros((2, 3), "f4"))
    swarm.run(0.5)
    assert list(swarm.last.drivers) == ["stopped", "policy"]
    assert "term fragile fails" in swarm.last.reasons[0]
    assert swarm.last.observations[:, 0] == pytest.approx([0, 1], abs=0.05)
