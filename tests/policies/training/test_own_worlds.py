import numpy as np
import pytest

from alight.core.grid import Grid
from alight.errors import AlightError
from alight.geometry import Pose
from alight.tasks.learning import PpoSettings
from alight.worlds import load_world
from alight.worlds.patches import worlds_to_train_in
from alight_policies.runtime.policy import load_policy
from alight_policies.training.run import train
from alight_policies.training.run_folder import interrupted_run
from alight_policies.training.settings import TrainingRun
from alight_sim.nav.environment import NavEnvironment
from support import Interrupting, alight, write_map


class InterruptedEnvironment(Interrupting, NavEnvironment):
    pass


def corridor(folder, width):
    """60 m long, in a map that is otherwise solid. Cells are 0.1 m."""
    solid = np.ones((300, 600), bool)
    solid[200 : 200 + round(width * 10)] = False
    return str(write_map(folder, Grid(solid, 0.1, Pose())))


def test_patches_of_a_large_map_are_small_and_spread_over_its_free_space(tmp_path, turtlebot):
    patches = worlds_to_train_in(corridor(tmp_path, 2), turtlebot, 40, seed=0)
    assert all(max(each.map.solid.shape) <= 81 and not each.map.solid.all() for each in patches)
    assert np.ptp([each.bounds[0] for each in patches]) > 40


def test_a_world_too_narrow_to_turn_in_is_refused(tmp_path, jackal):
    with pytest.raises(AlightError, match="no room for jackal"):
        worlds_to_train_in(corridor(tmp_path, 0.6), jackal, 8, seed=0)


def test_a_kind_gives_worlds_that_evaluation_never_sees(jackal):
    worlds = worlds_to_train_in("Rooms", jackal, 4, seed=0)
    assert len({world.obstacles for world in worlds}) == 4
    assert all(world.obstacles != load_world(world.name, jackal).obstacles for world in worlds)


@pytest.mark.slow
def test_a_run_in_a_stage_meets_its_obstacles_and_resumes_to_the_same_file(tmp_path, turtlebot):
    pytest.importorskip("pxr")
    from usd_models import write_hall

    def environment(*arguments, worlds):
        assert {world.obstacles for world in worlds} == {load_world(hall, turtlebot).obstacles}
        return NavEnvironment(*arguments, worlds)

    hall, ppo = (
        str(write_hall(tmp_path / "my hall.usd")),
        PpoSettings(n_envs=32, num_mini_batches=4),
    )
    run = TrainingRun(
        task="nav", robot=turtlebot, world=hall, steps=4096, ppo=ppo, checkpoint_seconds=0
    )
    train(run, environment, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(run, InterruptedEnvironment, tmp_path / "parts")
    train(interrupted_run(tmp_path / "parts"), environment, tmp_path / "parts", resume=True)
    whole, parts = (load_policy(tmp_path / name / "policy.onnx") for name in ("whole", "parts"))
    assert whole.content == parts.content
    assert "--world 'my hall.usd'" in whole.metadata.lineage[0].command


def test_a_swarm_is_refused_a_world_to_train_in():
    result = alight("train", "swarm", "--world", "rooms")
    assert result.returncode == 2 and "--world is for the nav task" in result.stderr
