"""What contacts and takeovers tell of a robot's true outline."""

import numpy as np
import pytest

from alight.readings import Command
from alight_policies.runtime.nav.teaching.outline import Outline

AHEAD = Command(0.3)


def wall(x=None, y=None):
    along = np.linspace(-0.5, 0.5, 101)
    return np.column_stack([along, along * 0 + y] if x is None else [along * 0 + x, along])


def sides(footprint):
    """Metres to the front, the back and the left."""
    corners = footprint.outline()
    return corners[:, 0].max(), -corners[:, 0].min(), corners[:, 1].max()


def test_a_contact_on_the_stated_outline_is_bad_braking(jackal):
    outline = Outline(jackal.footprint, 0.01)
    for gap in 0.0, 0.015, -0.01:
        assert outline.explains_contact(wall(x=0.254 + gap), Command(1.0))
        assert outline.estimate() == jackal.footprint


def test_a_load_on_the_nose_is_learned_and_near_misses_keep_the_sides_narrow(jackal):
    outline = Outline(jackal.footprint, 0.01)
    outline.note_near_misses(0.0, wall(y=0.26))
    assert outline.explains_contact(wall(x=0.44), AHEAD)
    front, _, side = sides(outline.estimate())
    assert front == pytest.approx(0.45, abs=0.02)
    assert side < 0.27


def test_a_round_robot_stays_round(turtlebot):
    outline = Outline(turtlebot.footprint, 0.01)
    assert outline.explains_contact(wall(x=0.17), AHEAD)
    assert outline.estimate().radius == pytest.approx(0.18, abs=0.02)


def test_a_wall_that_the_robot_drives_along_explains_no_contact(jackal):
    outline = Outline(jackal.footprint, 0.01)
    assert not outline.explains_contact(wall(y=0.45), AHEAD)
    assert outline.estimate() == jackal.footprint


def test_it_takes_several_takeovers_for_a_pass_that_seemed_safe(jackal):
    sound, loaded = (Outline(jackal.footprint, 0.01) for _ in range(2))
    for gap in np.tile([0.02, -0.05, 0.03, -0.1], 10):
        sound.note_takeover(wall(y=0.216 + gap))
        assert sound.estimate() == jackal.footprint
    loaded.note_takeover(wall(y=0.31))
    assert loaded.estimate() == jackal.footprint
    loaded.note_takeover(wall(y=-0.31))
    assert sides(loaded.estimate())[2] == pytest.approx(0.33, abs=0.035)
