"""The shipped policies still do what docs/results.md says. `make test` takes a small sample."""

import pytest

from support import figures, shared_data

MAPS = ["tb3_world/map.yaml", "willow/willow-2010-02-18-0.10.yaml"]


@pytest.mark.parametrize("policy", ["nav-turtlebot3", "nav-jackal"])
@pytest.mark.thorough
def test_generated_worlds_in_pybullet(policy):
    assert figures("eval", policy, "--plant", "pybullet", "--episodes", 20)["success"] >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["nav-turtlebot3_waffle", "nav-turtlebot4"])
def test_the_other_turtlebots_in_pybullet(policy):
    assert figures("eval", policy, "--plant", "pybullet", "--episodes", 20)["success"] >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("plant", ["fast", "pybullet"])
def test_barn(barn, plant):
    result = figures("eval", "nav-jackal", "--plant", plant, "--barn", barn, "--trials", 1)
    assert result["episodes"] == 50
    assert result["success"] >= 0.95
    assert 0.45 < result["score"] <= 0.5


@pytest.mark.slow
@pytest.mark.parametrize("name", MAPS)
def test_real_maps_in_pybullet(name):
    world = shared_data(f"maps/{name}")
    arguments = "eval nav-turtlebot3 --plant pybullet --episodes 20 --world"
    assert figures(*arguments.split(), world)["success"] >= 0.95


@pytest.mark.parametrize("policy", ["swarm-velocity", "swarm-rotor", "classical"])
@pytest.mark.thorough
def test_a_swarm_in_pybullet(policy):
    result = figures("eval", policy, "--plant", "pybullet", "--episodes", 4)
    assert (result["episodes"], result["drones"]) == (4, 8)
    assert result["published_success"] >= result["success"] >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["swarm-velocity", "swarm-rotor"])
@pytest.mark.parametrize(
    ("arguments", "least"),
    [("--world 4x4x2 --episodes 20", 0.95), ("--drones 32 --density 0.8 --episodes 6", 0.85)],
)
def test_crowded_swarms_in_pybullet(policy, arguments, least):
    assert figures("eval", policy, "--plant", "pybullet", *arguments.split())["success"] >= least
