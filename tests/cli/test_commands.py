import subprocess
import sys

import cv2
import pytest

from alight_policies.runtime.policy import load_policy
from alight_ros.discovery import has_rclpy
from support import alight, figures, room, write_map


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evl", "No such command 'evl'"),
        ("eval nav-jackl", "did you mean 'nav-jackal'"),
        ("eval bad.onnx", "bad.onnx is not a sound ONNX file"),
        ("eval nav-jackal --robot turtlebot3", "does not fit turtlebot3"),
        ("eval nav-jackal --robot bad.yaml", "bad.yaml: unknown key 'mas'"),
        ("eval nav-jackal --world bad.yaml", "map bad.yaml: 'image' is missing"),
        ("eval nav-jackal --world gone.world", "gone.world: No such file"),
        ("eval nav-jackal --world room", "did you mean 'rooms'"),
        ("eval nav-jackal --plant bullet", "did you mean 'pybullet'"),
        ("eval nav-jackal --plant fast,gazbo", "did you mean 'gazebo'"),
        ("eval nav-jackal --plant fast,pybullet --video a.mp4", "films one plant"),
        ("eval swarm-rotor --plant fast,gazebo", "gazebo is for ground robots"),
        ("export jackal --out jackal.obj --to usd --world gone.world", "gone.world: No such file"),
        ("export jackal --out jackal.urdf --to sdf", "no name for --to sdf"),
        ("export jackal --out somewhere", "Add --to urdf, sdf, usd or map"),
        ("export --out a.sdf", "nothing to export"),
        ("export jackal --out bad.onnx/a.sdf", "cannot make folder"),
        ("up nav start:=here", "give x,y,yaw"),
        ("up nav world:=empty start:=1,2 plant:=external", "start"),
        ("eval nav-jackal --episodes 0", "--episodes"),
        ("eval nav-jackal --barn .", "holds no world_N.world"),
        ("eval nav-jackal --window", "no window"),
        ("eval nav-jackal --drones 3", "--drones is for the swarm task"),
        ("eval swarm-rotor --barn .", "--barn is for the nav task"),
        ("eval swarm-rotor --robot jackal", "jackal"),
        ("eval classical --drones 0", "1 to 128 drones"),
        ("eval classical --density dense", "such as 0.2 or 20%"),
        ("eval classical --scenario swop", "did you mean 'swap'"),
        ("eval classical --world clutter", "give a size in metres"),
        ("eval classical --world 2x2x1 --drones 99", "has room for about"),
        ("train nav --action rotor", "--action is for the swarm task"),
        ("train swarm --robot jackal", "jackal"),
        ("up swarm policy:=swarm-rotor pace:=realtime", "needs a simulator in lockstep"),
        ("up swarm plant:=external", "needs the real room"),
        ("up swarm policy:=nav-jackal", "jackal"),
        ("up nav robot:=crazyflie", "crazyflie"),
        ("train navi", "did you mean 'nav'"),
        ("train nav --minutes nan", "'minutes' is nan"),
        ("train nav --minutes 1 --steps 5", "either minutes or steps"),
        ("train nav --device gpu", "device 'gpu' cannot be used"),
        ("train nav --out bad.onnx/run", "cannot make folder"),
        ("train nav --out . --resume", "missing or damaged"),
        ("up nav robto:=jackal", "did you mean 'robot'"),
        ("up nav robot=jackal", "not of the form name:=value"),
        ("up nav pace:=fast", "'realtime' or 'lockstep'"),
        ("up nav robot:=diffbot", "no shipped policy is for robot diffbot"),
        ("up nav map:=bad.yaml", "'image' is missing"),
        ("up nav namespace:=my-robot", "no ROS name"),
        ("up nav plant:=external pace:=lockstep", "needs a simulator"),
        ("teleop --gamepad gone", "cannot read gamepad gone"),
        ("up nav gamepad:=ps5", "playstation"),
        ("up nav camera:=7", "cannot read camera /dev/video7"),
        ("up nav camera:=bad.onnx calibration:=bad.yaml", "needs image_width"),
        ("up tracker arena:=bad.yaml", "unknown key 'extends'"),
        ("up nav console_port:=99999", "console_port"),
        ("up nav finetune:=true recipe:=rlfi", "did you mean 'rlif'"),
        ("up nav recipe:=rlif", "Add finetune:=true"),
        ("up nav finetune:=true policy:=none", "only a learned policy"),
        ("up swarm finetune:=true policy:=swarm-rotor", "no operator can correct"),
        ("up learner prior:=.", "holds no .mcap file"),
        ("finetune nav-jackal", "--from"),
        ("finetune none --from . --out new", "holds no .mcap file"),
        ("versions .", "holds no versions"),
        ("inspect .", "is no bag"),
    ],
)
def test_a_wrong_input_gets_status_2_and_one_message(tmp_path, arguments, cause):
    (tmp_path / "bad.onnx").write_bytes(b"not a policy")
    (tmp_path / "bad.yaml").write_text("extends: jackal\nmas: 3")
    result = alight(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_eval_on_a_map_gives_its_figures_and_a_video(tmp_path):
    path, video = write_map(tmp_path, room().grid(0.05), "my map"), tmp_path / "drive.mp4"
    result = figures("eval", "nav-jackal", "--world", path, "--episodes", 3, "--video", video)
    assert [result[key] for key in ("episodes", "success", "collision", "timeout")] == [3, 1, 0, 0]
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) > 100


def test_eval_compares_simulators_on_the_same_courses():
    arguments = ["eval", "nav-jackal", "--world", "empty", "--episodes", "2", "--plant"]
    table = figures(*arguments, "fast, pybullet")["plants"]
    assert list(table) == ["fast", "pybullet"]
    alone = figures(*arguments, "pybullet")
    assert {key: table["pybullet"][key] for key in alone} == alone
    assert table["pybullet"]["difference"] == alone["success"] - table["fast"]["success"]


def test_without_gazebo_the_error_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("ALIGHT_GAZEBO", str(tmp_path))
    result = alight("up", "nav", "plant:=gazebo")
    assert result.returncode == 2
    assert "make gazebo" in result.stderr


@pytest.mark.thorough
def test_eval_of_a_swarm_in_a_room_file_gives_its_figures_and_a_video(tmp_path):
    path, video = tmp_path / "my lab.yaml", tmp_path / "flight.mp4"
    path.write_text("x: [0, 4]\ny: [0, 3]\nheight: 2\nobstacles: [{x: 2, y: 1, radius: 0.2}]")
    options = "--drones 3 --scenario swap --episodes 2 --video"
    result = figures("eval", "swarm-velocity", "--world", path, *options.split(), video)
    keys = "episodes", "drones", "success", "published_success", "collision", "timeout"
    assert [result[key] for key in keys] == [2, 3, 1, 1, 0, 0]
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) > 300


def test_inspect_and_check_report():
    assert (
        figures("check", "--robot", "crazyflie", "--plant", "fast")["falls in an emergency"] == "ok"
    )
    assert figures("inspect", "nav-jackal")["robot"]["name"] == "jackal"
    assert "alight train nav --robot jackal" in alight("inspect", "nav-jackal").stdout
    assert figures("check", "--plant", "pybullet")["passed"]


@pytest.mark.slow
def test_the_demo_runs_in_process_and_says_so(tmp_path):
    lengths = "--training-minutes 0.5 --practice-minutes 0.6 --episodes 2 --in-process"
    result = figures("demo", "--out", tmp_path, *lengths.split())
    assert result["practised"] == "in process, without ROS 2"
    assert result["takeovers"] > 0
    assert load_policy(result["policy"]).metadata.robot.name == "jackal"
    assert figures("inspect", result["recording"])["seconds_by_driver"]["operator"] > 0
    assert cv2.VideoCapture(result["video"]).isOpened()
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(part in page for part in ("points gained", "Where it happened", "Reward a step"))


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_the_whole_demo_improves_the_policy_within_eight_minutes(tmp_path):
    result = figures("demo", "--out", tmp_path, timeout=480)
    assert ("over ROS 2" in result["practised"]) == has_rclpy()
    assert result["success_after"] > result["success_before"]


def test_the_help_waits_for_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "alight_cli", "--help"]
    timings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pydantic", "yaml", "torch", "numba", "rclpy"}
