import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from alight.core.messages import transform_fields
from alight.core.transforms import TF_MESSAGE, Transform, transforms_in
from alight.recording import cdr
from transforming import level, trees, turned  # noqa: F401

triples = st.tuples(*[st.floats(-3, 3)] * 3)
transforms = st.builds(lambda at, rpy: turned(*rpy, at=at), triples, triples)


@settings(deadline=None)
@given(transforms, transforms, triples)
def test_transforms_move_points_as_scipy_does(first, second, point):
    inner = Rotation.from_quat(second.turned).apply(point) + second.at
    outer = Rotation.from_quat(first.turned).apply(inner) + first.at
    assert first.compose(second).to_parent(np.array([point]))[0] == pytest.approx(outer, abs=1e-9)
    assert first.inverse().to_parent(outer[None])[0] == pytest.approx(inner, abs=1e-9)


@settings(deadline=None)
@given(triples)
def test_roll_pitch_and_yaw_are_as_in_urdf(rpy):
    assert Transform.of_rpy((0, 0, 0), rpy).turned == pytest.approx(turned(*rpy).turned, abs=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_turn_is_interpolated_the_short_way(sign):
    first, second = turned(0.3, -1, 3), turned(1, 0.2, -2.5)
    expected = Slerp([0, 1], Rotation.from_quat([first.turned, second.turned]))(0.3)
    between = first.towards(Transform(turned=tuple(sign * x for x in second.turned)), 0.3)
    assert (Rotation.from_quat(between.turned) * expected.inv()).magnitude() < 1e-9


@settings(deadline=None)
@given(st.lists(st.tuples(st.text("aé_1", max_size=9), st.text("b", max_size=9), transforms)))
def test_a_serialised_message_is_read_whatever_its_names_lengths(links):
    fields = [transform_fields(7.25, f"/{a}", b, *each) for a, b, each in links]
    data = cdr.serialise(TF_MESSAGE, {"transforms": fields})
    assert list(transforms_in(data)) == [(a, b, 7.25, each) for a, b, each in links]


def test_frames_are_connected_through_their_common_parent(tree):
    tree.set("map", "odom", 1.0, level(1, 0, math.pi / 2))
    tree.set("map", "dock", 0.0, level(1, 2), is_static=True)
    tree.set("dock", "plug", 0.0, turned(math.pi, at=(0, 1, 0.5)), is_static=True)
    assert tree.lookup("odom", "dock").planar == pytest.approx((2, 0, -math.pi / 2))
    assert tree.lookup("plug", "odom").at == pytest.approx((0, 3, 0.5))
    assert tree.lookup("odom", "moon") is None


@pytest.mark.parametrize(("stamp", "x"), [(100.25, 0.5), (0, 2), (100, 0), (3600, 2), (50, 2)])
def test_a_stamp_is_interpolated_and_one_from_another_clock_gets_the_newest(tree, stamp, x):
    tree.set("odom", "base", 100.0, level(0))
    tree.set("odom", "base", 101.0, level(2, 0, 1))
    assert tree.lookup("odom", "base", stamp).planar == pytest.approx((x, 0, x / 2))


def test_a_transform_expires_unless_it_is_static_and_a_repeated_stamp_is_no_news(tree):
    tree.set("map", "world", 0.0, level(1), is_static=True)
    for tree.now in (10.0, 12.0):
        tree.set("world", "odom", 5000.0, level(2))
        assert tree.lookup("map", "odom").at[0] == 3
    tree.now = 13.5
    assert tree.lookup("map", "odom") is None
    assert tree.lookup("map", "world").at[0] == 1


def test_a_late_transform_is_dropped_and_a_clock_that_steps_back_is_followed(tree):
    tree.set("odom", "base", 500.0, level(1))
    tree.set("odom", "base", 499.9, level(9))
    assert tree.lookup("odom", "base").at[0] == 1
    tree.set("odom", "base", 3.0, level(2))
    tree.set("odom", "base", 4.0, level(4))
    assert tree.lookup("odom", "base", 3.5).at[0] == pytest.approx(3)


@pytest.mark.parametrize(
    "wrong", [level(math.nan), level(math.inf), Transform(turned=(0.0, 0.0, 0.0, 0.0))]
)
def test_what_is_no_rigid_transform_is_ignored(tree, wrong):
    tree.set("map", "odom", 1.0, level(1))
    tree.set("map", "odom", 2.0, wrong)
    assert tree.lookup("map", "odom").at[0] == 1


def test_a_loop_of_frames_ends(tree):
    tree.set("a", "b", 1.0, level(1))
    tree.set("b", "a", 1.0, level(-1))
    assert tree.lookup("c", "a") is None
