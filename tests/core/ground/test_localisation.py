import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.localisation import Localiser
from alight.readings import Odometry, PoseFix

poses = st.builds(Pose, st.floats(-50, 50), st.floats(-50, 50), st.floats(-3, 3))


@given(poses, poses)
def test_poses_compose_and_invert(first, second):
    assert first.inverse().compose(first.compose(second)) == pytest.approx(second, abs=1e-9)
    assert first.to_parent(second.position) == pytest.approx(first.compose(second)[:2], abs=1e-9)


def moved_to(localiser, stamp, *pose):
    localiser.add_odometry(Odometry.planar(stamp, Pose(*pose), 0.0, 0.0))
    return localiser


def test_odometry_carries_a_sparse_fix_on():
    localiser = moved_to(Localiser(), 1.0, 1.0)
    assert localiser.add_fix(PoseFix(1.0, Pose(5, 5, math.pi / 2), 0.03, 0.02))
    assert moved_to(localiser, 60.0, 2.0).pose == pytest.approx((5, 6, math.pi / 2))


def test_a_late_fix_applies_to_where_the_robot_was():
    localiser = moved_to(moved_to(Localiser(), 1.0, 0.0), 1.2, 0.2)
    localiser.add_fix(PoseFix(1.1, Pose(10.1), 0.03, 0.02))
    assert localiser.pose.x == pytest.approx(10.2)


def test_fixes_and_drifting_odometry_are_better_together_than_either():
    localiser, rng, errors = Localiser(), np.random.default_rng(0), []
    for step in range(500):
        moved_to(localiser, step / 5, step * 0.042)
        x, y = rng.normal((step * 0.04, 0), 0.03)
        localiser.add_fix(PoseFix(step / 5, Pose(x, y), 0.03, 0.02))
        errors.append(math.dist(localiser.pose[:2], (step * 0.04, 0)))
    assert np.mean(errors) < 0.02


@pytest.mark.parametrize("frame", ["", "kitchen"])
def test_an_unknown_frame_is_refused(frame):
    with pytest.raises(AlightError, match="unknown frame"):
        moved_to(Localiser(), 0.0).anchor(frame)
