"""The place that retraining drives in is mapped from the recording."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from alight.recording.reader import RecordingReader
from alight.robots import load_robot
from alight.worlds import Box, Cylinder
from alight.worlds.patches import patches_of
from alight_families.ground import surveyor
from alight_families.ground.training import GroundTraining
from support import Drive, record_drive, room

JACKAL = load_robot("jackal")
ASKEW = JACKAL.with_lidar_yaw(0.2)
HALL = room(Box(2, 1.5, 0.4, 0.6, 0.6), Cylinder(-2, -1, 0.3), half=4)


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive")
    moments = Drive(HALL, JACKAL, simulated=ASKEW, picks_goals=True).run(25, until_event=False)
    record_drive(folder, JACKAL, moments)
    with closing(RecordingReader(folder)) as reader:
        return list(reader.steps())


def surveying(steps):
    made = GroundTraining().surveyor(JACKAL)
    made.use_robot(ASKEW)
    for step in steps:
        made.add(step)
    return made


def test_the_map_has_the_obstacles_and_the_floor_of_the_place(steps):
    made = surveying(steps)
    grid, truth = (world := made.world()).map, HALL.grid(0.05)
    cells = truth.cells_of(grid.centres_of(np.argwhere(~grid.solid)))
    assert truth.holds(cells).mean() > 0.99
    assert truth.solid[tuple(cells[truth.holds(cells)].T)].mean() < 0.02
    assert len(cells) > 0.8 * (~truth.solid).sum()
    assert grid.solid[tuple(grid.cells_of([(2, 1.5), (-2, -1)]).T)].all()
    assert made.world() is world
    assert patches_of(world, JACKAL, 1, np.random.default_rng(0))


def test_it_keeps_a_bounded_stretch_of_one_run(steps, monkeypatch):
    assert surveying(steps[:20]).world() is None
    assert surveying([*steps, replace(steps[-1], part=1)]).world() is None
    monkeypatch.setattr(surveyor, "_MOST_VIEWS", 5)
    assert len(surveying(steps)._kept) == 5
