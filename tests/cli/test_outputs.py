"""No command replaces what is the user's, and a full disk costs nothing that was there."""

import errno
import json
import os
import resource
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from alight.errors import AlightError, exit_on_wrong_input
from alight.ground.logs import read_drive
from alight.util.files import partial_name
from alight.util.outputs import check_outputs, sealed, write_outputs
from alight_cli.main import alight
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.versions import Versions
from support import ROOT

SAMPLES = ROOT / "tests/samples"
REPEATABLE = [
    ("export jackal --out a.urdf", "a.urdf"),
    ("export jackal --world rooms:7 --out a.urdf", "a_world.urdf"),
    ("export --world rooms:7 --to sdf --out worlds", "worlds/rooms_7.sdf"),
    ("export jackal --out a.usda", "a.usda"),
    ("export jackal --out a.usdc", "a.usdc"),
    ("export swarm-rotor --out onboard", "onboard/oot-config"),
    ("export swarm-rotor --out onboard", "onboard/src/alight_room.c"),
]
UNDISTURBED = [
    ("export gone.bag --to map --out a.yaml", "a.pgm"),
    ("import gone.urdf", "robot.yaml"),
    ("identify gone.bag --robot jackal --out fit.yaml", "fit.png"),
    ("finetune nav-jackal --from gone --out tuned", "tuned/policy.onnx"),
    ("classifier gone --out seen", "seen/classifier.onnx"),
    ("train nav --steps 1 --out run", "run/policy.onnx"),
    ("train nav --steps 1 --out run", "run/checkpoint.npz"),
    ("eval nav-jackal --world gone.yaml --out scored", "scored/evaluation.json"),
    ("eval nav-jackal --world gone.yaml --video a.mp4", "a.mp4"),
    (f"report {SAMPLES}/evaluation/1/nav --out index.html", "index.html"),
]
"""Most name an input that is not there: the refusal must come before the work."""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(words, *more):
    arguments = [*words.split(), *more, "--json"]
    return json.loads(CliRunner().invoke(alight, arguments, catch_exceptions=False).stdout)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@contextmanager
def files_of_at_most(size):
    """To the program, a full disk. It needs no mount."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(("words", "name"), REPEATABLE + UNDISTURBED)
def test_a_file_of_the_users_stops_the_command_before_it_writes(words, name):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text("mine")
    with pytest.raises(AlightError, match=r"already .* --force"):
        run(words)
    assert contents() == {path: b"mine"}


@pytest.mark.parametrize(("words", "name"), REPEATABLE)
def test_an_export_replaces_itself_until_it_is_edited(words, name):
    if ".usd" in name:
        pytest.importorskip("pxr")
    run(words)
    run(words)
    written, path = contents(), Path(name)
    path.write_bytes(written[path][:40] + b"!" + written[path][41:])
    edited = contents()
    with pytest.raises(AlightError, match=name):
        run(words)
    assert contents() == edited
    run(words, "--force")
    assert contents() == written


def test_a_film_replaces_itself_and_still_plays():
    words = "eval nav-jackal --world empty --episodes 1 --video a.mp4"
    run(words)
    check_outputs([Path("a.mp4")], force=False)
    assert cv2.VideoCapture("a.mp4").read()[0]


def test_a_seal_moves_with_its_file_and_covers_neither_additions_nor_links():
    first, moved, link = map(Path, ("a.html", "b.html", "c.html"))
    write_outputs({first: sealed(first, b"<p>")})
    check_outputs([first.rename(moved)], force=False)
    link.symlink_to(moved)
    first.write_bytes(moved.read_bytes() + b"a note")
    for path in (first, link):
        with pytest.raises(AlightError, match="already exists"):
            check_outputs([path], force=False)
    os.mkfifo("pipe")
    with pytest.raises(AlightError, match="is no file"):
        check_outputs([Path("pipe")], force=True)


@pytest.mark.parametrize("robot", ["jackal", "crazyflie"])
def test_not_even_force_writes_over_the_world_that_is_read(robot):
    run("export --world 4x4x2 --density 0.2 --out lab.sdf")
    with pytest.raises(AlightError, match="is the world itself"):
        run(f"export {robot} --world lab.sdf --out lab.sdf --force")


def test_a_disk_that_fills_within_a_set_leaves_the_old_set():
    run("export swarm-rotor --out onboard")
    before = contents()
    with files_of_at_most(30_000), pytest.raises(AlightError, match=r"network\.c.*Make room"):
        run("export swarm-rotor --world 6x6x3 --out onboard")
    assert contents() == before


@pytest.mark.parametrize("words", dict(REPEATABLE + UNDISTURBED))
def test_a_full_disk_is_found_before_the_work(words):
    with files_of_at_most(0), pytest.raises(AlightError, match="Make room on that disk"):
        run(words)
    assert not contents()


def test_going_back_to_a_version_is_whole_and_spares_another_policy(capsys):
    versions = Versions(shutil.copytree(SAMPLES / "fine-tuning/1", Path("tuned")))
    before, in_use = contents(), Path("tuned/policy.onnx")
    partial_name(in_use).symlink_to("/dev/full")
    with pytest.raises(SystemExit, match="2"), exit_on_wrong_input():
        versions.choose(1)
    assert "tuned/policy.onnx: No space left on device. Make room" in capsys.readouterr().err
    assert contents() == before
    in_use.write_bytes(load_policy("nav-jackal").content)
    for replace in (lambda: versions.choose(1), lambda: versions.begin_with(versions.load(0))):
        with pytest.raises(AlightError, match="would be lost"):
            replace()


def test_a_disk_with_no_room_for_temporary_files_is_not_blamed_on_the_bag(monkeypatch, capsys):
    Path("bag.db3.zstd").write_bytes(b"SQLite format 3\0")
    monkeypatch.setattr(tempfile, "tempdir", None)
    with files_of_at_most(0):
        with pytest.raises(
            AlightError, match=r"cannot unpack bag bag\.db3\.zstd: there is no room"
        ):
            read_drive(Path("bag.db3.zstd"), {})
        with pytest.raises(SystemExit, match="2"), exit_on_wrong_input():
            tempfile.TemporaryDirectory()
    assert "cannot write a temporary file. Make room" in capsys.readouterr().err


def test_a_film_needs_room_for_its_draft_before_the_episodes():
    with files_of_at_most(8192), pytest.raises(AlightError, match=r"a draft of a\.mp4.*Make room"):
        run("eval nav-jackal --world gone.yaml --video a.mp4")


def test_memory_that_runs_out_gets_one_message(capsys):
    with pytest.raises(SystemExit, match="2"), exit_on_wrong_input():
        np.zeros(1 << 60, bool)
    assert "memory ran out. Unable to allocate 1.00 EiB" in capsys.readouterr().err


def test_any_other_full_disk_gets_one_message(capsys):
    with pytest.raises(SystemExit, match="2"), exit_on_wrong_input():
        raise OSError(errno.EDQUOT, "Disk quota exceeded")
    assert "Disk quota exceeded. Make room" in capsys.readouterr().err
