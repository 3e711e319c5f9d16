"""Training in Isaac Lab. The slow tests run in a Python that has it, as docs/isaac.md shows."""

from contextlib import closing
from dataclasses import replace
from importlib.metadata import requires

import numpy as np
import pytest
from packaging.requirements import Requirement

from alight.errors import AlightError
from alight.geometry import Pose
from alight.tasks.nav.task import NavTask
from alight.worlds.generate import generate_world
from alight_policies.runtime.policy import load_policy
from alight_sim.isaac_lab.batch import IsaacLabEnvironment
from alight_sim.isaac_lab.installation import check_isaac_lab
from alight_sim.isaac_lab.mdp import NavMdp
from alight_sim.nav.environment import NavEnvironment
from support import ROOT, alight, figures, room

try:
    check_isaac_lab()
    ABSENCE = ""
except AlightError as error:
    ABSENCE = str(error)


def in_isaac_lab(test):
    marks = (
        pytest.mark.slow,
        pytest.mark.timeout(1200),
        pytest.mark.skipif(ABSENCE != "", reason=ABSENCE),
    )
    for mark in marks:
        test = mark(test)
    return test


def worlds_for(robot):
    kinds = "clutter", "rooms", "passages", "moving"
    return [replace(generate_world(kind, 1, robot), walkers=()) for kind in kinds]


def test_the_documented_set_up_names_all_that_training_needs():
    needed = {
        requirement.name
        for requirement in map(Requirement, requires("alight"))
        if requirement.marker and requirement.marker.evaluate({"extra": "train"})
    }
    page = (ROOT / "docs/isaac.md").read_text()
    commands = page[page.index("micromamba create") : page.index("alight train nav --simulator")]
    # alight is its own extras, torch is conda's, and the other two are the success classifier's.
    assert needed - set(commands.split()) == {"alight", "torch", "huggingface-hub", "safetensors"}


@pytest.mark.skipif(not ABSENCE, reason="this Python has Isaac Lab")
def test_without_isaac_lab_training_says_so_and_writes_nothing(tmp_path):
    result = alight("train", "nav", "--simulator", "isaac-lab", cwd=tmp_path)
    assert result.returncode == 2
    assert "needs Isaac Lab 3" in result.stderr
    assert not list(tmp_path.iterdir())


def test_isaac_lab_is_refused_for_the_swarm():
    result = alight("train", "swarm", "--simulator", "isaac-lab")
    assert result.returncode == 2
    assert "is for the nav task" in result.stderr


def test_with_ideal_wheels_and_rays_the_mdp_repeats_the_fast_environment(turtlebot):
    task, rng, size = NavTask(turtlebot), np.random.default_rng(0), 32
    worlds = [replace(room(half=0.8), map=room(half=0.8).grid(0.05), obstacles=())]
    fast, mdp = (kind(task, turtlebot, size, 0, worlds) for kind in (NavEnvironment, NavMdp))
    walls = worlds[0].walls()[:, :4] @ [[1, 0], [1j, 0], [0, 1], [0, 1j]]

    def observe():
        (starts, bearings), (x, y, yaw) = mdp.rays(), mdp.poses.T
        origins = (x + 1j * y + starts @ [1, 1j] * np.exp(1j * yaw))[:, None, None, None]
        ends = (walls - origins) * np.exp(-1j * (bearings + yaw[:, None]))[..., None, None]
        first, last = ends[..., 0], ends[..., 1]
        hits = (first * last.conj()).imag / (first.imag - last.imag)
        is_hit = (first.imag * last.imag <= 0) & (hits > 0)
        mdp.observe(np.where(is_hit, hits, np.inf).min(axis=2))

    mdp.reset(np.arange(size))
    observe()
    ends = 0
    for _ in range(60):
        actions = rng.normal((0.8, 0), 0.5, (size, 2)).astype(np.float32)
        mdp.send(actions)
        for _ in range(mdp.ticks):
            rims = mdp.drive()
            ahead, turn = rims.mean(axis=1) * 0.02, rims @ [-1, 1] / turtlebot.drive.track * 0.02
            moves = zip(mdp.poses, ahead * np.exp(0.5j * turn), turn, strict=True)
            poses = [Pose(*pose).compose(Pose(by.real, by.imag, yaw)) for pose, by, yaw in moves]
            mdp.follow(np.array(poses), rims)
        mdp.score()
        mdp.reset(np.flatnonzero(mdp.current.terminated | mdp.current.truncated))
        observe()
        for ours, theirs in zip(mdp.current, fast.step(actions), strict=True):
            # In fast, a robot may creep on for the rest of the period in which it crashed.
            np.testing.assert_allclose(ours, theirs, rtol=0.01, atol=2e-3)
        ends += mdp.current.terminated.sum()
    assert ends > 20
    assert mdp.statistics() == fast.statistics()


@in_isaac_lab
@pytest.mark.parametrize(
    ("name", "metres", "radians"), [("turtlebot", 0.003, 0.015), ("jackal", 0.06, 0.06)]
)
def test_isaac_lab_observes_what_fast_does(request, name, metres, radians):
    """A seed gives both the same robots, episodes and noise."""
    robot, rng, size = request.getfixturevalue(name), np.random.default_rng(0), 48
    task, worlds = NavTask(robot), worlds_for(robot)
    fast, going = NavEnvironment(task, robot, size, 0, worlds), np.ones(size, bool)
    with closing(IsaacLabEnvironment(task, robot, size, 0, worlds)) as lab:
        at_rest = np.abs(lab.current.observation - fast.current.observation)
        starts, rewards = fast.state()["bodies"].copy(), np.zeros((2, size))
        for actions in rng.normal((0, 0), 0.4, (2, size, 2)).astype(np.float32).repeat(6, axis=0):
            for total, step in zip(rewards, (lab.step(actions), fast.step(actions)), strict=True):
                going &= ~(step.terminated | step.truncated)
                total += step.reward
        moving = np.abs(lab.current.observation - fast.current.observation)[going]
        ours, theirs = (each.state()["bodies"][going] for each in (lab, fast))

    def distance(one, other):
        return np.hypot(one["x"] - other["x"], one["y"] - other["y"]).mean()

    apart, turned = distance(ours, theirs), np.abs(ours["yaw"] - theirs["yaw"]).mean()
    print(
        f"{name}: at rest {at_rest.mean():.5f}, moving {moving.mean():.4f}, {going.sum()} robots "
        f"{apart:.4f} m and {turned:.4f} rad apart after {distance(ours, starts[going]):.2f} m"
    )
    assert at_rest.mean() < 0.002
    assert going.sum() > size / 3
    assert distance(ours, starts[going]) > 5 * apart
    assert apart < metres
    assert turned < radians
    assert moving.mean() < radians / 3
    assert np.corrcoef(rewards[:, going])[0, 1] > 0.9


@in_isaac_lab
def test_a_restored_environment_goes_on_from_where_it_was_saved(turtlebot):
    task, forward = NavTask(turtlebot), np.tile(np.float32([1, 0]), (8, 1))
    with closing(IsaacLabEnvironment(task, turtlebot, 8, 0, worlds_for(turtlebot))) as lab:
        saved = {name: live.copy() for name, live in lab.state().items()}
        first = [lab.step(forward).observation.copy() for _ in range(8)]
        for name, live in lab.state().items():
            live[...] = saved[name]
        again = [lab.step(forward).observation.copy() for _ in range(8)]
    assert np.abs(np.subtract(first, again)).mean() < 0.002 < np.abs(first[-1] - first[0]).mean()


@in_isaac_lab
def test_training_in_isaac_lab_improves_a_policy(tmp_path):
    def success_after(steps):
        out = tmp_path / str(steps)
        arguments = "--simulator", "isaac-lab", "--steps", steps, "--out", out
        trained = figures("train", "nav", *arguments, timeout=1000)
        scored = figures("eval", out / "policy.onnx", "--world", "clutter", "--episodes", 20)
        print(trained, scored)
        assert "isaac-lab" in load_policy(out / "policy.onnx").metadata.lineage[0].command
        return scored["success"]

    assert success_after(80_000) > success_after(1) + 0.4
