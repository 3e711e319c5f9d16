"""The Gymnasium and PettingZoo environments."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from pettingzoo.test import parallel_api_test, parallel_seed_test

import alight_sim.gym  # noqa: F401
from alight.errors import AlightError
from alight_policies.runtime.policy import load_policy

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("name", ["Nav", "Swarm"])
def test_gymnasiums_checker_passes(name):
    check_env(gymnasium.make(f"alight/{name}-v0", worlds=4).unwrapped)


def test_pettingzoos_checkers_pass():
    def make():
        return pettingzoo.make("parallel", "alight/Swarm-v0", drones=3, worlds=8)

    parallel_api_test(make(), 600)
    parallel_seed_test(make, 100)


@pytest.mark.parametrize(
    ("name", "policy", "options"),
    [("Nav", "nav-jackal", {"robot": "jackal"}), ("Swarm", "swarm-velocity", {"drones": 4})],
)
def test_a_shipped_policy_earns_more_than_chance_in_a_vector(name, policy, options):
    robots = gymnasium.make_vec(f"alight/{name}-v0", 12, worlds=8, **options)
    robots, earned = RecordEpisodeStatistics(robots), []
    robots.action_space.seed(0)
    for act in (load_policy(policy).act, lambda _: robots.action_space.sample()):
        seen, returns = robots.reset(seed=1)[0], []
        for _ in range(500):
            before, (seen, _, terminated, truncated, info) = seen, robots.step(act(seen))
            assert seen in robots.observation_space
            if (ended := terminated | truncated).any():
                assert (info["final_obs"][ended] == before[ended]).all()
                returns += info["episode"]["r"][ended].tolist()
        earned.append(np.mean(returns))
    assert earned[0] > earned[1] + 2


def test_the_drones_of_a_swarm_share_a_room_and_so_an_episodes_end():
    robots = gymnasium.make_vec("alight/Swarm-v0", 12, drones=4, worlds=8)
    policy, seen, ends = load_policy("swarm-velocity"), robots.reset(seed=0)[0], []
    for _ in range(600):
        seen, _, terminated, truncated, _ = robots.step(policy.act(seen))
        ends += [(terminated | truncated).reshape(3, 4)[x // 4] for x in np.flatnonzero(truncated)]
    assert ends and np.all(ends)
    with pytest.raises(AlightError, match="multiple"):
        gymnasium.make_vec("alight/Swarm-v0", 10, drones=4)


def test_a_settings_file_gives_the_spaces_and_the_rewards(tmp_path):
    (file := tmp_path / "a.yaml").write_text(
        "observation: [{term: speed, history: 3}, route]\nreward: {progress: 0, arrival: 0, "
        "collision: 0, crowding: 0, action_rate: 0}"
    )
    robots = gymnasium.make_vec("alight/Nav-v0", 2, worlds=2, config=file)
    assert robots.reset(seed=0)[0].shape == robots.observation_space.shape == (2, 9)
    assert not robots.step(np.ones((2, 2)))[1].any()
    file.write_text("task: swarm\naction: rotor")
    swarm = pettingzoo.make("parallel", "alight/Swarm-v0", drones=2, worlds=2, config=file)
    assert swarm.action_space("cf0").shape == (4,)
    with pytest.raises(AlightError, match="is for task swarm, not nav"):
        gymnasium.make("alight/Nav-v0", config=file)
