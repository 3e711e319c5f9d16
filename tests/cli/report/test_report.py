"""alight report, and the evaluations that it reads."""

import json
import math
import re
import shutil
import sys
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from alight.core import messages
from alight.errors import AlightError, exit_on_wrong_input
from alight.evaluation import tracing
from alight.evaluation.results import read_evaluation
from alight.evaluation.running import evaluate
from alight.flight.piloting import fly
from alight.geometry import Pose
from alight.piloting import OperatorInput
from alight.readings import Command, Odometry
from alight.recording.inspection import describe_recording
from alight.recording.recorder import Recorder
from alight.recording.steps import step_messages
from alight.tasks.nav.task import NavTask
from alight.worlds import Cylinder
from alight_cli.main import alight
from alight_cli.report import evaluations, recordings, trails, training
from alight_cli.report.finding import find_runs
from alight_cli.report.page import render
from alight_cli.report.summary import summarise_recording
from alight_cli.report.writing import write_report
from alight_families.ground.episodes import GroundEpisodes
from alight_policies.runtime.policy import load_policy
from flying import Swarm
from pages import Page
from support import Drive, room, write_map

AWKWARD = "<b>Zoë's & $x_{$ 地图"


def run(*arguments):
    result = CliRunner().invoke(alight, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def page_of(*folders):
    path = folders[0] / "page.html"
    written = run("report", *folders, "--out", path)
    return Page(path.read_text("utf-8")), written


@pytest.fixture
def undrawn(monkeypatch):
    """For tests of figures: drawing takes most of a report's time."""
    for module in (evaluations, recordings, training):
        monkeypatch.setattr(module, "curves_plot", lambda *_, **__: "")
    monkeypatch.setattr(evaluations, "course_blocks", lambda *_, **__: [])
    monkeypatch.setattr(trails, "map_plot", lambda *_, **__: "")


def log(folder, values, first_step=1, name="1"):
    """A TensorBoard log of `success` at each million steps, as a run that began or resumed."""
    events = [Event(file_version="brain.Event:2")]
    events += [Event(step=first_step * 10**6, session_log=SessionLog(status=SessionLog.START))]
    for step, value in enumerate(values, first_step):
        summary = Summary(value=[Summary.Value(tag="success", simple_value=value)])
        events.append(Event(step=step * 10**6, summary=summary))
    (folder / "tensorboard").mkdir(parents=True, exist_ok=True)
    path = folder / "tensorboard" / f"events.out.tfevents.{name}"
    with path.open("wb") as file:
        for event in events:
            RecordWriter(file).write(event.SerializeToString())
    (folder / "policy.onnx").write_bytes(load_policy("nav-jackal").content)
    return path


def test_training_seeds_are_aggregated_and_another_robot_is_not(tmp_path):
    folders = [tmp_path / f"seed [{seed}]" for seed in range(5)]
    for folder, last in zip(folders, (0.0, 0.5, 0.75, 1.0, 0.1), strict=True):
        log(folder, [0.0, last])
    (folders[4] / "policy.onnx").write_bytes(load_policy("nav-turtlebot3").content)
    page, written = page_of(*folders, folders[0])
    (seeds,) = written["over_seeds"]
    assert (seeds["seeds"], seeds["success"], seeds["success_interval"]) == (4, 0.625, [0, 1])
    assert page.rows[0]["success"] == "62.5% (0.0% to 100.0%)"
    assert written["runs"] == {"training": 5}
    assert page.tags.count("svg") == 1


def test_a_training_log_that_was_resumed_and_cut_off_shows_what_stands(tmp_path, undrawn):
    log(tmp_path, [0.1, 0.2, 0.3, 0.4, 0.9])
    resumed = log(tmp_path, [0.5, 0.6], first_step=3, name="2")
    resumed.write_bytes(resumed.read_bytes()[:-5])
    row = page_of(tmp_path)[0].rows[0]
    assert (row["success"], row["steps"]) == ("50.0%", "3,000,000")


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """The folder of an evaluation on a map, its arguments, and what it printed."""
    folder = tmp_path_factory.mktemp("scored") / AWKWARD
    world = write_map(folder.parent, room(Cylinder(0, 0, 0.5)).grid(0.1), "$x_{$ <i>")
    arguments = ["eval", "nav-jackal", "--world", world, "--episodes", 2]
    return folder, arguments, run(*arguments, "--plant", "fast,pybullet", "--out", folder)


def test_an_evaluation_keeps_its_figures_trails_and_map(scored, monkeypatch):
    folder, arguments, printed = scored
    kept = read_evaluation(folder)
    document = json.loads((folder / "evaluation.json").read_text())
    assert {name: each["figures"] for name, each in document["plants"].items()} == printed["plants"]
    monkeypatch.delattr(tracing, "thinned")  # Without --out, nothing is traced.
    assert run(*arguments) == printed["plants"]["fast"]
    (scene,) = kept.scenes.values()
    assert np.hypot(*np.reshape(scene.walls, (-1, 2)).T).min() == pytest.approx(0.5, abs=0.1)
    for episode in kept.plants["pybullet"].episodes:
        (trace,) = episode.traces
        assert (episode.outcomes, trace.collision) == (["success"], None)
        assert (
            math.dist(trace.trail[-1], trace.goal) <= 0.301 < math.dist(trace.trail[0], trace.goal)
        )
    with pytest.raises(AlightError, match="already holds an evaluation"):
        run(*arguments, "--out", folder)


@pytest.mark.slow
def test_several_workers_trace_what_one_does(jackal):
    episodes = GroundEpisodes(load_policy("nav-jackal"), jackal, jackal, count=4, world="clutter:3")
    one, two = (evaluate(episodes, True, workers) for workers in (1, 2))
    assert (one.episodes, one.scenes) == (two.episodes, two.scenes)
    assert len(one.scenes) == 1


def test_a_long_trail_is_thinned_and_keeps_its_ends():
    trail = np.linspace((0, 0), (100, 0), 5001)
    kept = tracing.thinned(trail)
    assert len(kept) == 201
    assert kept[[0, -1]].tolist() == [[0, 0], [100, 0]]
    assert len(tracing.thinned(np.zeros((50, 3)))) == 2


def test_a_page_stands_alone_and_shows_names_as_text(scored):
    page, _ = page_of(scored[0])
    assert [(row["name"], row["plant"]) for row in page.rows] == [
        (AWKWARD, "fast"),
        (AWKWARD, "pybullet"),
    ]
    assert "jackal in $x_{$ <i>.yaml" in page.text
    assert page.tags.count("svg") == 6  # Two curves, two plants' maps and two courses.
    assert page.tags.count("b") == 2  # The marks of the two intervals, and not the name's.
    assert not {"script", "link"} & set(page.tags)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert "a\N{REPLACEMENT CHARACTER}b" in render("a\udce9b", [])


def with_outcomes(scored, folder, successes, version=0):
    """An evaluation of ten episodes, of which so many succeed."""
    document = json.loads((scored[0] / "evaluation.json").read_text())
    episode = document["plants"]["fast"]["episodes"][0]
    outcomes = ["success"] * successes + ["collision"] * (10 - successes)
    episodes = [episode | {"outcomes": [outcome]} for outcome in outcomes]
    document["plants"] = {"fast": {"figures": {}, "episodes": episodes}}
    document["policy"] |= {"version": version, "methods": ["ppo", "residual"][: 1 + bool(version)]}
    folder.mkdir(parents=True)
    (folder / "evaluation.json").write_text(json.dumps(document))


def test_before_and_after_are_paired_and_never_averaged(scored, tmp_path, undrawn):
    for seed, (before, after, version) in enumerate([(2, 8, 3), (4, 10, 5), (6, 6, 0)]):
        with_outcomes(scored, tmp_path / str(seed) / "before", before)
        with_outcomes(scored, tmp_path / str(seed) / "after", after, version)
    first, second = page_of(tmp_path / "0")[0].rows
    assert (first["name"], first["success"]) == ("before", "20.0% (5.7% to 51.0%)")
    assert second["points gained"] == "+60.0 (+17.3 to +82.7)"  # 6 / 12 ± 1.96 √(1 / 36).
    written = page_of(*(tmp_path / seed for seed in "012"))[1]
    assert [(each["runs"], each["seeds"], each["success"]) for each in written["over_seeds"]] == [
        ("before, fast", 3, 0.4),
        ("after, fast", 3, 0.8),
    ]


def test_a_swarm_keeps_where_each_drone_first_touched(tmp_path, monkeypatch):
    heavy = tmp_path / "heavy.yaml"
    heavy.write_text("extends: crazyflie\nradius: 0.45")
    monkeypatch.setattr("alight.evaluation.running.MOST_TRACES", 4)
    options = "--world 3x3x2 --density 0.5 --drones 4 --scenario swap --episodes 2"
    arguments = ["eval", "swarm-velocity", "--simulated-robot", heavy, *options.split()]
    printed = run(*arguments, "--out", tmp_path)
    first, second = read_evaluation(tmp_path).plants["fast"].episodes
    assert (first.outcomes + second.outcomes).count("collision") == 8 * printed["collision"] > 0
    assert [bool(x.collision) for x in first.traces] == [x == "collision" for x in first.outcomes]
    assert (second.scene, second.traces) == (None, [])
    assert f"{first.outcomes.count('collision')} collided" in page_of(tmp_path)[0].text


def record(folder, robot, steps, task=None):
    with closing(Recorder(folder, robot, task or NavTask(robot))) as recorder:
        for stamp, step in steps:
            recorder.record(stamp, step)


def told(second, mark=None, **status):
    """A step of a robot that drives along odom's x at 1 m/s."""
    odometry = messages.odometry_fields(Odometry.planar(second, Pose(second), 1.0, 0.0))
    usual = {"driver": "policy", "frame": "map", "odom_origin": [10, 0, math.pi / 2], "help": ""}
    usual |= {"goal_number": second // 3 + 1, "event": "reached" if second % 3 == 2 else None}
    usual |= {"goal": [10, 30], "clearance": 1, "command": [1, 0], "policy_version": second // 9}
    step = [("odom", messages.READING_TYPES["odom"], odometry)]
    step += [("mark", messages.STRING, {"data": mark})] * bool(mark)
    return second, [*step, ("status", messages.STRING, {"data": json.dumps(usual | status)})]


def test_incidents_are_counted_by_version_and_placed_in_the_status_frame(tmp_path, jackal):
    changes = {
        4: {"driver": "operator", "mark": AWKWARD},
        7: {"mark": "collision"},
        13: {"mark": "failure"},
        15: {"driver": "stopped", "mark": "repositioning"},
        16: {"driver": "operator"},
    }
    record(tmp_path, jackal, [told(second, **changes.get(second, {})) for second in range(21)])
    (sheet,) = summarise_recording(tmp_path).tracks.sheets.values()
    assert sheet.places["takeovers"].items == [pytest.approx((10, 4, 0))]
    assert sheet.places["collisions"].items == [pytest.approx((10, 7, 0))]
    page, _ = page_of(tmp_path)
    rows = {row["name"]: row for row in page.rows}
    columns = "goals", "goals reached unassisted", "takeovers", "collisions"
    assert [rows["version 0"][key] for key in columns] == ["3", "33.3% (6.2% to 79.2%)", "1", "1"]
    assert [rows["version 1"][key] for key in columns] == ["2", "50.0% (9.4% to 90.5%)", "0", "0"]
    assert rows[tmp_path.name]["operator drove"] == "10.0%"
    assert rows[AWKWARD]["steps"] == "1"


def test_odometry_that_begins_anew_gets_a_map_of_its_own(tmp_path, jackal, undrawn):
    steps = [told(x, frame="odom", odom_origin=None, pose_jumped=x % 3 == 0) for x in range(21)]
    record(tmp_path, jackal, steps)
    text = page_of(tmp_path)[0].text
    assert text.count("By odometry") == 4
    assert "the 3 shortest stretches are left out" in text


def test_recordings_are_aggregated_as_seeds(tmp_path, jackal, undrawn, monkeypatch):
    drawn = []
    monkeypatch.setattr(recordings, "curves_plot", lambda curves, *_, **__: drawn.append(curves))
    for takeovers in (1, 3):
        drivers = ["policy", "operator"] * takeovers + ["policy"] * (121 - 2 * takeovers)
        steps = [told(second, driver=driver) for second, driver in enumerate(drivers)]
        record(tmp_path / str(takeovers), jackal, steps)
    (seeds,) = page_of(tmp_path / "1", tmp_path / "3")[1]["over_seeds"]
    assert (seeds["takeovers_a_minute"], seeds["takeovers_a_minute_interval"]) == (1, [0.5, 1.5])
    assert [rates for _, rates in drawn[1][0]] == [pytest.approx([n, 0], 0.02) for n in (1, 3)]


class TakesOverOnce:
    def react(self, truth, status):
        if 1 < truth.state.stamp < 2:
            return OperatorInput(teleop=Command(0.2, 0.5))
        return OperatorInput(release=True)


@pytest.mark.parametrize("has_origin", [True, False])
def test_a_drive_that_was_cut_off_is_drawn_where_it_was(tmp_path, jackal, has_origin):
    drive = Drive(room(), jackal, start=(1, -1, 2))
    drive.pilot.go_to(np.array([-2, 2]), "map")
    moments = drive.run(6, TakesOverOnce(), until_event=False)

    def step_of(moment):
        *others, (topic, kind, fields) = step_messages(*moment[:-1])
        status = json.loads(fields["data"])
        status = {key: each for key, each in status.items() if has_origin or key != "odom_origin"}
        return moment.time, [*others, (topic, kind, {"data": json.dumps(status)})]

    for part in (moments[:50], moments[50:]):
        record(tmp_path, jackal, map(step_of, part))
    (tmp_path / "metadata.yaml").unlink()
    (tmp_path / "part_1.mcap").write_bytes((tmp_path / "part_1.mcap").read_bytes()[:3000])
    summary = summarise_recording(tmp_path)
    assert summary.seconds == pytest.approx(4.9)
    assert summary.totals["takeovers"] == describe_recording(tmp_path)["takeovers"] == 1
    sheet = summary.tracks.sheets["map", 0]
    truth = next(each.truth for each in moments if each.decision.driver == "operator")
    assert math.dist(sheet.places["takeovers"].items[0][:2], truth.state.position[:2]) < 0.1
    assert np.median(np.abs(sheet.returns.points()).max(axis=1)) == pytest.approx(2.95, abs=0.05)


def test_a_flight_is_drawn_from_above_and_from_the_side(tmp_path, crazyflie):
    class TakesOneOver:
        def react(self, now, truth, status):
            return {1: OperatorInput(teleop=Command(0.3, 0))} if now > 0.5 else {}

    swarm = Swarm("swarm-velocity", [(0, 0, 1), (2, -1, 1.5)])
    moments = zip(range(40), fly(swarm.simulator, swarm.pilot, TakesOneOver()), strict=False)
    steps = [(each.time, list(step_messages(*each[:-1]))) for _, each in moments]
    record(tmp_path, crazyflie, steps, load_policy("swarm-velocity").task_on(crazyflie))
    (sheet,) = summarise_recording(tmp_path).tracks.sheets.values()
    assert sheet.places["takeovers"].items == [pytest.approx((2, -1, 1.5), abs=0.15)]
    page, _ = page_of(tmp_path)
    assert (page.rows[0]["robot"], page.rows[0]["takeovers"]) == ("crazyflie, 2 drones", "1")
    assert "From the side" in page.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.txt", "", "holds no training run, evaluation or recording"),
        ("evaluation.json", '{"format": 1', "is not a JSON object"),
        ("evaluation.json", '{"accuracy": 1}', "was not written by alight"),
        ("evaluation.json", '{"format": 2}', "upgrade alight"),
        ("evaluation.json", '{"format": 1}', "'task' is missing"),
        ("part_0.mcap", "", "holds no step of alight's pilot"),
        ("part_0.mcap", "some text", "is not an MCAP file"),
        ("tensorboard/events.out.tfevents.1", "some text that is no log", "holds no figures"),
    ],
)
def test_a_wrong_folder_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(content)
    with pytest.raises(AlightError, match=re.escape(cause)):
        write_report([tmp_path])
    assert not (tmp_path / "report.html").exists()


def test_wrong_paths_are_refused_with_the_way_out(scored, tmp_path, undrawn):
    file = shutil.copy(scored[0] / "evaluation.json", tmp_path)
    with pytest.raises(AlightError, match="No such file"):
        find_runs([tmp_path / "gone"])
    with pytest.raises(AlightError, match="Give its folder"):
        run("report", file)
    with pytest.raises(AlightError, match=r"ends in \.html"):
        run("report", tmp_path, "--out", file)
    with pytest.raises(AlightError, match="Give another --out"):
        run("report", tmp_path, "--out", f"{file}/page.html")


def test_without_matplotlib_the_error_names_the_extra(tmp_path, monkeypatch, capsys):
    class Absent:
        def find_spec(self, name, *_):
            if name == "matplotlib":
                raise ModuleNotFoundError(name=name)

    for name in [x for x in sys.modules if x.startswith(("matplotlib", "alight_cli.report."))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(sys, "meta_path", [Absent(), *sys.meta_path])
    with pytest.raises(SystemExit, match="2"), exit_on_wrong_input():
        run("report", tmp_path)
    assert "pip install '.[report]'" in capsys.readouterr().err
