"""Memory does not grow with a recording's length. Each cap that hours would reach is lowered, so
that seconds reach it."""

import gc
import tracemalloc
from contextlib import closing

import pytest

from alight.errors import AlightError
from alight.ground import localisation
from alight.ground.logs import read_drive
from alight.logs import bags
from alight.quadrotor.logs import read_flights
from alight.recording import bag
from alight.recording.inspection import describe_recording
from alight.recording.recorder import Recorder
from alight.tasks.nav.task import NavTask
from alight_cli.report import tallies, tracks
from alight_cli.report.summary import summarise_recording
from alight_policies.finetuning import experience, offline
from long_recordings import record_lap, repeat

LAP_SECONDS, FEW_LAPS, MANY_LAPS = 4, 3, 9
MORE_STEPS = (MANY_LAPS - FEW_LAPS) * LAP_SECONDS * 10


@pytest.fixture(scope="module")
def recordings(tmp_path_factory, turtlebot):
    folder = tmp_path_factory.mktemp("long")
    lap = record_lap(folder / "lap", turtlebot, LAP_SECONDS)
    return [repeat(lap, LAP_SECONDS, folder / str(n), n) for n in (FEW_LAPS, MANY_LAPS)]


@pytest.fixture(autouse=True)
def low_caps(monkeypatch):
    for owner, name, value in [
        (bags, "_LONGEST_SECONDS", 8),
        (tracks, "_MOST_SAMPLES", 10),
        (tallies.Returns, "_BATCH", 4),
        (tallies.Returns, "_MOST_CELLS", 200),
        (localisation, "_HISTORY", 20),
        (experience, "STEPS_AT_A_TIME", 20),
        (offline, "_MOST_STEPS", 10),
    ]:
        monkeypatch.setattr(owner, name, value)


def peak_bytes(read, folder):
    gc.collect()
    tracemalloc.start()
    try:
        read(folder)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def gather_for_cloning(folder):
    with pytest.raises(AlightError, match="cloning needs"):  # As the cap is below the fewest.
        offline.clone([folder], 1, 0, "")


READERS = {
    "inspect": describe_recording,
    "metadata": bag.write_metadata,
    "report": summarise_recording,
    "identify and export": lambda folder: read_drive(folder, {}),
    "identify a flight": lambda folder: read_flights(folder, {}),
    "learner and cloning": gather_for_cloning,
}


@pytest.mark.parametrize("name", READERS)
def test_reading_takes_no_more_memory_for_a_longer_recording(recordings, name):
    READERS[name](recordings[0])  # Fills the caches.
    short, long = (peak_bytes(READERS[name], folder) for folder in recordings)
    assert long - short < 60 * MORE_STEPS


def test_writing_holds_no_more_memory_as_it_goes_on(tmp_path, turtlebot, monkeypatch):
    monkeypatch.setattr(bag, "_LARGEST_INDEX", 900)  # A hundred of these steps.
    held = []
    with closing(Recorder(tmp_path, turtlebot, NavTask(turtlebot))) as recorder:
        tracemalloc.start()
        for second in range(1000):
            recorder.record(second, iter([("status", "std_msgs/msg/String", {})]))
            if second % 50 == 0:
                recorder.catch_up()
                held.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert max(held[-6:]) - max(held[:6]) < 40_000  # Unsplit, the index would grow by 300,000.
