import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from alight.core import messages
from alight.core.frames import FrameTree
from alight.core.transforms import Transform
from alight.errors import AlightError
from alight.recording import bag
from alight.recording.inspection import describe_recording, repair_recording
from alight.recording.mirror import Mirror
from alight.recording.reader import RecordingReader
from alight.recording.recorder import Recorder
from alight.recording.spool import Spool
from alight.recording.steps import step_messages
from alight.tasks.nav.task import NavTask
from support import ROOT, Drive, record_drive, room

RECORD_FOR_EVER = """
import sys, time
from pathlib import Path
from alight.piloting import OperatorInput
from alight.recording import bag
from alight.recording.recorder import Recorder
from alight.recording.steps import step_messages
from support import record_drive, NavPilot, load_policy, readings_at

bag._LARGEST_INDEX = int(sys.argv[2])
policy = load_policy("nav-turtlebot3")
robot = policy.metadata.robot
pilot = NavPilot(policy, robot)
recorder = Recorder(Path(sys.argv[1]), robot, policy.task_on(robot))
print(flush=True)
for _ in range(3000):
    now, said = time.time(), OperatorInput()
    decision = pilot.step(now, readings_at(now), said)
    recorder.record(now, step_messages(now, readings_at(now), said, decision))
    time.sleep(0.02)
"""


@pytest.fixture(scope="module")
def moments(turtlebot):
    return Drive(room(), turtlebot, picks_goals=True).run(6)


def steps_of(folder):
    with closing(RecordingReader(folder)) as reader:
        return list(reader.steps())


def read_by_rosbags(folder, topic):
    with AnyReader([folder]) as reader:
        entries = reader.messages([each for each in reader.connections if each.topic == topic])
        return [reader.deserialize(data, each.msgtype) for each, _, data in entries]


def test_steps_read_back_as_they_were(tmp_path, turtlebot, moments):
    record_drive(tmp_path, turtlebot, moments)
    for step, moment in zip(steps_of(tmp_path), moments, strict=True):
        assert messages.odometry_of(step.message("odom")).pose == moment.readings.odom.pose
        assert messages.command_of(step.message("cmd_vel")) == moment.decision.command
        assert messages.command_of(step.message("cmd_vel_policy")) == moment.decision.proposed
        assert (step.message("observation").data == moment.decision.observation).all()
        assert (step.status["driver"], step.status["policy_version"]) == ("policy", 0)


def test_it_is_a_rosbag_and_a_second_run_adds_to_it(tmp_path, turtlebot, moments):
    record_drive(tmp_path, turtlebot, moments[:20])
    record_drive(tmp_path, turtlebot, moments[20:])
    scans = [moment.readings.scan for moment in moments if moment.readings.scan]
    for message, scan in zip(read_by_rosbags(tmp_path, "/scan"), scans, strict=True):
        np.testing.assert_array_equal(message.ranges, scan.ranges)


def test_its_transforms_put_each_scan_on_the_walls_of_the_map(tmp_path, turtlebot):
    robot, tree = turtlebot.with_lidar_yaw(0.5), FrameTree()
    record_drive(
        tmp_path, robot, Drive(room(half=2), robot, (0.5, -0.4, 2), picks_goals=True).run(3)
    )
    for topic in ("/tf_static", "/tf"):
        for each in (x for told in read_by_rosbags(tmp_path, topic) for x in told.transforms):
            parent, given = each.header.frame_id, each.transform
            link = Transform(messages.xyz_of(given.translation), messages.xyzw_of(given.rotation))
            stamp, child = messages.stamp_of(each), each.child_frame_id
            tree.set(parent, child, stamp, link, is_static=topic == "/tf_static")
    for message in read_by_rosbags(tmp_path, "/scan")[2:]:
        scan = messages.scan_of(message)
        points = scan.ranges * np.exp(1j * (scan.angle_min + scan.angle_increment * np.arange(360)))
        points = points[np.isfinite(points)]
        lidar = tree.lookup("map", message.header.frame_id, scan.stamp).planar
        walls = np.abs(lidar.to_parent(np.column_stack([points.real, points.imag]))).max(axis=1)
        assert np.median(np.abs(walls - 1.95)) < 0.08
    with AnyReader([tmp_path]) as reader:
        (static,) = (each for each in reader.connections if each.topic == "/tf_static")
        assert static.ext.offered_qos_profiles[0].durability.name == "TRANSIENT_LOCAL"


def test_a_run_that_is_split_is_one_part_also_of_a_growing_replica(
    tmp_path, turtlebot, moments, monkeypatch
):
    monkeypatch.setattr(bag, "_LARGEST_INDEX", 40)
    folder, copy, followed = tmp_path / "robot", tmp_path / "learner", []
    robot, learner = Mirror(folder, False), Mirror(copy, True)
    with closing(RecordingReader(copy)) as reader:
        for run in (moments[:40], moments[40:]):
            record_drive(folder, turtlebot, run)
            while pieces := list(robot.missing(learner.holdings(), 1)):
                assert learner.take(*pieces)
                followed += reader.steps()
    assert len(bag.bag_files(folder)) > 3
    assert followed == steps_of(folder)
    assert [step.part for step in followed] == [0] * 40 + [1] * len(moments[40:])
    assert len(read_by_rosbags(folder, "/status")) == len(moments)
    assert len(read_by_rosbags(folder, "/tf_static")) == len(bag.bag_files(folder))
    (first := folder / "part_0.mcap").write_bytes(first.read_bytes()[:-20])
    assert steps_of(folder)[-1].part == 2


def test_a_split_waits_while_the_disk_is_full(tmp_path):
    spool = Spool(tmp_path / "first")
    descriptor = spool._file.fileno()
    with os.fdopen(os.dup(descriptor), "wb") as real, Path("/dev/full").open("wb") as full:
        os.dup2(full.fileno(), descriptor)
        spool.write(b"end")
        spool.go_on_in(tmp_path / "second")
        spool.write(b"start")
        spool.sync()
        assert spool.is_held_up and contents(tmp_path) == {"first": b""}
        os.dup2(real.fileno(), descriptor)
    spool.close()
    assert contents(tmp_path) == {"first": b"end", "second": b"start"}


@pytest.mark.parametrize("largest_index", [10**9, 40])
def test_kill_9_loses_at_most_the_last_second(tmp_path, largest_index):
    environment = {**os.environ, "PYTHONPATH": f"{ROOT / 'tests'}:{os.getenv('PYTHONPATH', '')}"}
    command = [sys.executable, "-c", RECORD_FOR_EVER, tmp_path, str(largest_index)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as writer:
        writer.stdout.readline()
        time.sleep(2.5)
        with pytest.raises(AlightError, match="being recorded into"):
            repair_recording(tmp_path)
        writer.kill()
        killed_at = time.time()
    steps = steps_of(tmp_path)
    assert killed_at - steps[-1].time < 1
    assert {step.part for step in steps} == {0}
    assert describe_recording(tmp_path)["unfinished_files"] in (
        [bag.bag_files(tmp_path)[-1].name],
        [] if largest_index == 40 else None,  # It may be killed between two files.
    )
    repair_recording(tmp_path)
    assert len(read_by_rosbags(tmp_path, "/status")) == len(steps) > 50


@pytest.fixture
def in_chunks(tmp_path, turtlebot, moments):
    """The content of a file that was flushed several times."""
    with closing(Recorder(tmp_path, turtlebot, NavTask(turtlebot))) as recorder:
        for index, moment in enumerate(moments):
            recorder.record(moment.time, step_messages(*moment[:-1]))
            time.sleep(0.4 * (index % 20 == 19))
    return (tmp_path / "part_0.mcap").read_bytes()


def test_a_file_that_grows_by_any_bytes_gives_each_step_once(tmp_path, in_chunks, moments):
    times = []
    with (
        (tmp_path / "part_0.mcap").open("wb", 0) as file,
        closing(RecordingReader(tmp_path)) as reader,
    ):
        for first in range(0, len(in_chunks), 61):
            times += [step.time for step in reader.steps()]
            file.write(in_chunks[first : first + 61])
    assert times == pytest.approx([moment.time for moment in moments])


@pytest.mark.parametrize("filling", [b"", b"\0"])
def test_a_file_cut_anywhere_has_all_but_its_last_second(tmp_path, turtlebot, moments, filling):
    """It is recorded far faster than real time. A power cut may leave zeros for what was lost."""
    record_drive(tmp_path, turtlebot, moments[:30])
    whole = (path := tmp_path / "part_0.mcap").read_bytes()
    with path.open("rb") as file:
        chunks = make_reader(file).get_summary().chunk_indexes
    for size in (*range(12), *range(12, len(whole), len(whole) // 25), len(whole) - 1):
        path.write_bytes(whole[:size] + filling * 4096)
        begun = [x.message_end_time / 1e9 for x in chunks if x.chunk_start_offset < size]
        read = [moments[0].time, *(step.time for step in steps_of(tmp_path))]
        assert max(begun, default=0) - read[-1] < 1
        assert describe_recording(tmp_path)["unfinished_files"] == ["part_0.mcap"]
    repair_recording(tmp_path)
    assert len(read_by_rosbags(tmp_path, "/status")) == 30
    assert "message_count: 30" in (tmp_path / "metadata.yaml").read_text()


def test_repair_keeps_a_damaged_file_beside_what_it_saved(tmp_path, in_chunks, moments):
    damaged = bytearray(in_chunks)
    middle = len(damaged) * 2 // 3
    damaged[middle : middle + 2000] = b"\xff" * 2000
    (tmp_path / "part_0.mcap").write_bytes(damaged)
    repair_recording(tmp_path)
    assert 20 <= len(steps_of(tmp_path)) < len(moments)
    assert (tmp_path / "part_0.damaged").read_bytes() == damaged


def test_a_failing_disk_is_reported_and_never_blocks(tmp_path, turtlebot, moments, monkeypatch):
    def fail(*_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(bag.BagFileWriter, "write", fail)
    assert "Input/output error" in record_drive(tmp_path, turtlebot, moments).problem


@pytest.mark.parametrize("is_cleared", [True, False])
def test_steps_wait_while_the_disk_is_full(tmp_path, turtlebot, moments, is_cleared):
    with closing(Recorder(tmp_path, turtlebot, NavTask(turtlebot))) as recorder:
        descriptor = recorder._file._file._file.fileno()
        with os.fdopen(os.dup(descriptor), "wb") as real, Path("/dev/full").open("wb") as full:
            os.dup2(full.fileno(), descriptor)
            for moment in moments:
                recorder.record(moment.time, step_messages(*moment[:-1]))
            recorder.catch_up()
            assert "is full: make room" in recorder.problem
            if is_cleared:
                os.dup2(real.fileno(), descriptor)
    assert len(steps_of(tmp_path)) == len(moments) * is_cleared
    assert (recorder.problem == "") if is_cleared else ("No space left" in recorder.problem)


def test_a_later_format_is_refused(tmp_path, turtlebot, moments, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(bag, "FORMAT", 2)
        record_drive(tmp_path, turtlebot, moments)
    with pytest.raises(AlightError, match="Upgrade alight"):
        steps_of(tmp_path)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["theirs", "part"])
def test_another_tools_bag_is_neither_repaired_nor_added_to(tmp_path, turtlebot, name):
    store, kind = get_typestore(Stores.ROS2_HUMBLE), "std_msgs/msg/Bool"
    with Writer(folder := tmp_path / name, version=9, storage_plugin=StoragePlugin.MCAP) as theirs:
        theirs.write(theirs.add_connection("/flag", kind, typestore=store), 1, b"\0\1\0\0\1")
    path = next(folder.glob("*.mcap")).rename(folder / f"{name}_0.mcap")
    before = contents(folder)
    repair_recording(folder)
    with pytest.raises(AlightError, match="another tool's bag"):
        Recorder(folder, turtlebot, NavTask(turtlebot))
    assert contents(folder) == before
    path.write_bytes(before[path.name][:-20])
    with pytest.raises(AlightError, match="not recorded by alight"):
        repair_recording(folder)


def test_what_was_added_to_a_recordings_metadata_stays(tmp_path, turtlebot, moments):
    record_drive(tmp_path, turtlebot, moments[:5])
    with (tmp_path / "metadata.yaml").open("a") as file:
        file.write("  custom_data: {Site: barn}  # The second day.\n")
    before = contents(tmp_path)
    repair_recording(tmp_path)
    assert contents(tmp_path) == before
    record_drive(tmp_path, turtlebot, moments[5:9])
    assert all(x in (tmp_path / "metadata.yaml").read_text() for x in ("Site: barn", "part_1"))


@pytest.mark.parametrize("head", [bytes(9), b"\x06\0\0\0\1\0\0\0\0"])
def test_damage_that_looks_like_a_cut_loses_no_original(tmp_path, turtlebot, moments, head):
    """A record's head is zeros, or gives a length beyond the file's end."""
    record_drive(tmp_path, turtlebot, moments[:30])
    with (path := tmp_path / "part_0.mcap").open("r+b") as file:
        file.seek(make_reader(file).get_summary().chunk_indexes[1].chunk_start_offset)
        file.write(head)
    damaged = path.read_bytes()
    (tmp_path / "part_0.damaged").write_text("from an earlier repair")
    repair_recording(tmp_path)
    assert (tmp_path / "part_0.1.damaged").read_bytes() == damaged
    assert (tmp_path / "part_0.damaged").read_text() == "from an earlier repair"
