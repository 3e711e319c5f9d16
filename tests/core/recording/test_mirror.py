"""A recording's replica, over a link that loses, repeats and reorders."""

import numpy as np
import pytest

from alight.errors import AlightError
from alight.recording.mirror import Mirror, Piece


def contents(folder):
    paths = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def append(path, rng, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(rng.bytes(size))


@pytest.mark.parametrize("seed", range(3))
def test_both_sides_end_up_alike_whatever_the_link_does(tmp_path, seed):
    rng, robot, learner = np.random.default_rng(seed), tmp_path / "robot", tmp_path / "learner"
    append(robot / "policies/v00000.onnx", rng, 100_000)
    late = []
    for turn in range(150):
        if turn < 30:
            append(robot / f"part_{turn // 10}.mcap", rng, rng.integers(40_000))
        if turn == 25:
            append(learner / "policies/v00001.onnx", rng, 200_000)
        sides = Mirror(robot, False), Mirror(learner, True)  # As after a restart of each.
        for to, (sender, receiver) in enumerate((sides, sides[::-1])):
            late += [
                (1 - to, piece.encode()) for piece in sender.missing(receiver.holdings(), 4)
            ] * 2
        order = rng.permutation(len(late))
        for index in order[: len(late) // 3]:
            sides[late[index][0]].take(Piece.decode(late[index][1]))
        late = [late[index] for index in order[len(late) * 2 // 3 :]]
        replica, original = contents(learner), contents(robot)
        parts = sorted(name for name in replica if name.endswith(".mcap"))
        assert all(replica[name] == original[name] for name in parts[:-1])
    assert replica == original
    assert len(replica) == 5


@pytest.mark.parametrize("size", [1000, 9000])
def test_nothing_passes_between_two_recordings(tmp_path, size):
    rng, robot, learner = np.random.default_rng(0), tmp_path / "robot", tmp_path / "learner"
    append(learner / "part_0.mcap", rng, 5000)
    append(learner / "policies/v00001.onnx", rng, 5000)
    sides = Mirror(robot, False), Mirror(learner, True)
    assert list(sides[1].missing(sides[0].holdings(), 4)) == []
    append(robot / "part_0.mcap", rng, size)
    for sender, receiver in (sides, sides[::-1]):
        with pytest.raises(AlightError, match="two recordings"):
            list(sender.missing(receiver.holdings(), 4))


def test_a_version_that_had_come_whole_when_the_courier_was_killed_gets_its_name(tmp_path):
    robot, learner = tmp_path / "robot", tmp_path / "learner"
    for path in (robot / "policies/v00000.onnx", learner / "policies/v00000.onnx.coming"):
        append(path, np.random.default_rng(0), 5000)
    replica = Mirror(learner, True)
    for piece in Mirror(robot, False).missing(replica.holdings(), 4):
        replica.take(piece)
    assert contents(learner) == contents(robot)


@pytest.mark.parametrize("name", ["../part_0.mcap", "policy.onnx", "part_0.mcap", "policies/x"])
def test_the_robot_takes_nothing_but_new_versions(tmp_path, name):
    assert not Mirror(tmp_path / "robot", False).take(Piece(name, 0, 4, b"data"))
    assert contents(tmp_path) == {}


def test_a_damaged_piece_is_dropped():
    content = Piece("part_0.mcap", 0, 4, b"data").encode()
    assert [Piece.decode(each) for each in (content[:-1], content[3:], b"")] == [None] * 3


def test_only_the_newest_fit_reaches_the_robot(tmp_path):
    rng, robot, learner = np.random.default_rng(0), tmp_path / "robot", tmp_path / "learner"
    append(robot / "policies/fit00001.json", rng, 300)
    for number in (99_999, 100_000):
        append(learner / f"policies/fit{number}.json", rng, 300)
    sides = Mirror(robot, False), Mirror(learner, True)
    for sender, receiver in (sides, sides[::-1]) * 2:
        for piece in list(sender.missing(receiver.holdings(), 4)):
            assert receiver.take(piece)
    assert contents(robot).keys() == {"policies/fit00001.json", "policies/fit100000.json"}
    assert contents(learner).keys() == {"policies/fit99999.json", "policies/fit100000.json"}
