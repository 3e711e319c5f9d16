"""Practice in one process, for each family."""

from contextlib import closing

import pytest

from alight.core.family import family_of
from alight.recording.inspection import describe_recording
from alight_cli import practice
from alight_policies.runtime.policy import load_policy


@pytest.mark.parametrize(
    ("name", "options"),
    [("nav-jackal", {"world": "clutter"}), ("swarm-velocity", {"world": "4x4x2", "drones": 2})],
)
def test_the_robot_and_the_learner_take_turns(tmp_path, name, options):
    robot, moments = (policy := load_policy(name)).metadata.robot, []
    episodes = family_of(robot).episodes()(policy, robot, robot, **options)
    rehearsal = practice.Rehearsal(episodes, tmp_path / "recording", watch=moments.append)
    with closing(rehearsal.turns()) as turns:
        assert [next(turns)[0] for _ in range(3)] == pytest.approx([2, 4, 6])
    assert {each.driver for each in moments[-1].decision.statuses} & {"policy", "operator"}
    assert describe_recording(rehearsal.recording)["seconds"] == pytest.approx(6, abs=0.2)
