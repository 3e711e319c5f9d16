"""Tables and bags, as people really save them."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from rosbags import rosbag2

from alight.core.messages import STRING
from alight.errors import AlightError
from alight.logs.bags import Bag
from alight.quadrotor.logs import read_flights
from alight.recording import cdr

ROWS = [f"{20 * n + 900},0.5,0,{n / 8},0,0,-0.6,0.8" for n in range(20)]
TABLE = "\n".join(["t,x,y,z,qx,qy,qz,qw", *ROWS])
WORDS = [f"word {n}" for n in range(5)]


def flight(folder, text):
    (path := folder / "flight.csv").write_text(text, encoding="utf-8")
    return read_flights(path, {})[0]


@pytest.mark.parametrize(
    "text",
    [
        "# " + TABLE.replace(",", "   "),
        TABLE.replace(",", "\t").replace(".", ","),
        TABLE.replace(",", ";").replace(".", ",") + "\n\nEnde\nGeprüft\nSeite 1",
        TABLE + "\n" + "\0" * 200,
    ],
    ids=["savetxt", "tabs", "footer", "power cut"],
)
def test_a_table_reads_alike(tmp_path, text):
    log = flight(tmp_path, text)
    assert log.times == pytest.approx(np.arange(20) * 0.02)
    assert log.heights == pytest.approx(np.arange(20) / 8)
    assert log.orientations[-1] == pytest.approx([0, 0, -0.6, 0.8])


def test_decimal_commas_between_commas_are_refused(tmp_path):
    with pytest.raises(AlightError, match="line 2: it has 12 cells below 8 headings"):
        flight(tmp_path, TABLE.replace(".", ","))


def test_a_separator_of_thousands_is_not_taken_for_a_decimal_mark(tmp_path):
    text = TABLE.replace(",", ";").replace(".", ",").replace("\n1", "\n1.")
    with pytest.raises(AlightError, match=r"line 7 has '1\.000' in column t"):
        flight(tmp_path, text)


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("960,0.5,0,#N/A,0,0,0,1", "no plain number: line 5 has '#N/A' in column z"),
        ("960,0.5,0,1,0,0,0,0", "the attitude is zero: line 5"),
        ("940,0.5,0,1,0,0,0,1", "does not advance: line 5 has '940' in column t"),
    ],
)
def test_a_row_that_is_left_out_is_named(tmp_path, caplog, row, said):
    assert len(flight(tmp_path, TABLE.replace(ROWS[3], row)).times) == 19
    assert "1 of 20 rows" in caplog.text
    assert said in caplog.text


def bag_without_metadata(folder, storage="SQLITE3", compression=None):
    writer = rosbag2.Writer(
        folder / "new", version=8, storage_plugin=rosbag2.StoragePlugin[storage]
    )
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/said", STRING, typestore=cdr.typestore())
        for time, word in enumerate(WORDS):
            writer.write(connection, time, cdr.serialise(STRING, {"data": word}))
    (folder / "new" / "metadata.yaml").unlink()
    return (folder / "new").rename(folder / "run #2 é [50%25]?")


def words_in(path):
    return [each.read().data for each in Bag(path).messages(["/said"])]


@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_a_bag_needs_no_metadata_and_no_plain_name(tmp_path, storage, compression):
    assert words_in(bag_without_metadata(tmp_path, storage, compression)) == WORDS
    assert len(list(tmp_path.iterdir())) == 1


def test_what_a_killed_recorder_left_in_the_journal_is_read(tmp_path):
    folder = bag_without_metadata(tmp_path)
    with closing(sqlite3.connect(folder / "new.db3", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        last = cdr.serialise(STRING, {"data": "last"})
        database.execute(
            "INSERT INTO messages (topic_id, timestamp, data) VALUES (1, 9, ?)", [last]
        )
        shutil.copytree(folder, tmp_path / "killed")
    assert words_in(tmp_path / "killed") == [*WORDS, "last"]


@pytest.mark.parametrize(
    ("name", "way_out"),
    [("one/a.db3", "such as .*one"), ("a.xlsx", "a .csv file")],
)
def test_what_is_nearly_a_bag_gets_the_way_to_one(tmp_path, name, way_out):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    with pytest.raises(AlightError, match=way_out):
        Bag(tmp_path)
