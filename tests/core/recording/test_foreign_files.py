"""The files of other tools' bags, whole and as crashes leave them."""

import json
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest
from click.testing import CliRunner
from foreign_bags import write_bag
from mcap.writer import Writer
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore

from alight.core.messages import STRING
from alight.errors import AlightError
from alight.logs import indices
from alight.logs.bags import Bag, bags_at, one_bag_at
from alight.logs.inspection import describe_bag
from alight_cli.commands import inspect

WORDS = [f"{n} {'word ' * 60}" for n in range(400)]
ROWS = [(n / 10, "/said", STRING, {"data": word}) for n, word in enumerate(WORDS)]


def as_ros1(word):
    return struct.pack("<I", len(word)) + word.encode()


@pytest.fixture(scope="module")
def ros1():
    store = get_typestore(Stores.ROS1_NOETIC)

    def write(path, rows=ROWS, compression=None):
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 20_000
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
        with writer:
            odd = writer.add_connection("odd", "my/msg/Odd", msgdef="no ( type", md5sum="0")
            writer.write(odd, round(rows[0][0] * 1e9), b"?")
            topics = {
                x: writer.add_connection(x, STRING, typestore=store) for x in {x[1] for x in rows}
            }
            for time, topic, _, fields in rows:
                writer.write(topics[topic], round(time * 1e9), as_ros1(fields["data"]))
        return path

    return write


def words_in(path):
    return [each.read().data for each in one_bag_at(path).messages(["/said"])]


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_a_type_that_nobody_knows_is_listed_and_spoils_nothing(tmp_path, ros1, compression):
    path = ros1(tmp_path / "Run é.BAG", compression=compression)
    assert words_in(path) == WORDS
    assert json.loads(CliRunner().invoke(inspect.command, [str(path), "--json"]).output) == {
        "seconds": 39.9,
        "files": 1,
        "unfinished_files": [],
        "topics": {
            "/odd": {"type": "my/msg/Odd", "messages": 1, "rate": None},
            "/said": {"type": STRING, "messages": 400, "rate": 10.03},
        },
    }


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP", "ROS 1"])
def test_a_file_that_was_cut_off_is_read_up_to_there(tmp_path, ros1, storage, caplog):
    if storage == "ROS 1":
        path = ros1(tmp_path / "a.bag").rename(tmp_path / "a.bag.active")
    elif storage == "MCAP":
        with (path := tmp_path / "a.mcap").open("wb") as file:  # As `mcap convert` writes them.
            (writer := Writer(file, chunk_size=9000)).start("ros1")
            schema = writer.register_schema("std_msgs/String", "ros1msg", b"string data")
            channel = writer.register_channel("said", "ros1", schema)
            for time, word in enumerate(WORDS):
                writer.add_message(channel, time, as_ros1(word), time)
            writer.finish()
    else:
        path = next(write_bag(tmp_path / "a", ROWS).glob("*.db3"))
    path.write_bytes(cut := path.read_bytes()[: path.stat().st_size * 2 // 3])
    words, described = words_in(path), describe_bag(Bag(path))
    assert len(words) > 200
    assert words == WORDS[: len(words)]
    assert described["topics"]["/said"]["messages"] == len(words)
    assert described["unfinished_files"] == [path.name]
    assert "cut off" in caplog.text
    assert path.read_bytes() == cut


def test_the_chunk_that_ros_1_had_open_at_a_crash_is_read(tmp_path, ros1):
    data = bytearray(ros1(tmp_path / "a.bag", ROWS[:20]).read_bytes())
    start, index = data.index(b"size=") + 9, data.index(b"index_pos=") + 10
    length = int.from_bytes(data[start : start + 4], "little")
    data[start : start + 4], data[index : index + 8] = bytes(4), bytes(8)
    (tmp_path / "a.bag").write_bytes(data[: start + length - 50])
    assert words_in(tmp_path / "a.bag") == WORDS[:19]


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP", "ROS 1"])
def test_a_bag_that_was_written_topic_by_topic_is_read_by_time(tmp_path, ros1, storage):
    rows = [*ROWS, *((time + 0.05, "/later", *rest) for time, _, *rest in ROWS)]
    is_old = storage == "ROS 1"
    path = ros1(tmp_path / "a.bag", rows) if is_old else write_bag(tmp_path / "a", rows, storage)
    times = [each.time for each in Bag(path).messages(["/said", "/later"])]
    assert times == pytest.approx([n / 20 for n in range(800)], abs=1e-5)


def test_a_ros_1_bag_whose_index_is_damaged_is_read_without_it(tmp_path, ros1):
    path = ros1(tmp_path / "a.bag")
    path.write_bytes(path.read_bytes()[:-8] + struct.pack("<II", 77, 1))
    assert describe_bag(Bag(path))["topics"]["/said"]["messages"] == len(WORDS)


def test_damage_within_a_chunk_of_ros_1_is_told(tmp_path, ros1, caplog):
    content = (path := ros1(tmp_path / "a.bag")).read_bytes()
    end = content.index(as_ros1(WORDS[9])) + len(as_ros1(WORDS[9]))
    path.write_bytes(content[:end] + bytes(4) + content[end + 4 :])
    assert words_in(path) == WORDS[:10]
    assert "damaged" in caplog.text


def test_a_time_in_sqlite_that_is_no_number_is_damage(tmp_path):
    (path,) = write_bag(tmp_path / "bag", ROWS).glob("*.db3")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE messages SET timestamp = 'x' WHERE id = 400")
    assert describe_bag(Bag(path))["unfinished_files"] == [path.name]
    assert words_in(path) == WORDS[:-1]


def test_split_files_are_one_bag_and_other_runs_are_not(tmp_path, ros1):
    ros1(tmp_path / "run_9.bag", ROWS[:200])
    ros1(tmp_path / "run_10.bag", ROWS[200:])
    (tmp_path / "run_11.bag.active").touch()
    assert words_in(tmp_path) == WORDS
    ros1(tmp_path / "tomorrow.bag", [(time + 86400, *rest) for time, *rest in ROWS])
    assert [len(each.files) for each in bags_at(tmp_path)] == [2, 1]
    with pytest.raises(AlightError, match="holds 2 bags"):
        words_in(tmp_path)


def test_a_large_bag_is_described_by_its_metadata_unless_that_is_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(indices, "_QUICKLY_READ", 0)
    folder = write_bag(tmp_path / "a", ROWS)
    with monkeypatch.context() as patch:
        patch.delattr(indices, "opened")
        assert describe_bag(Bag(folder))["topics"]["/said"]["rate"] == 10.03
    shutil.copy(folder / "a.db3", folder / "a_1.db3")
    assert Bag(folder).counts == {"/said": 800}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"#ROSRECORD V1.2\n", "rosbag fix"),
        (b"", "cannot read bag"),
    ],
)
def test_a_file_that_is_no_bag_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "a.bag").write_bytes(content)
    with pytest.raises(AlightError, match=cause):
        words_in(tmp_path / "a.bag")
