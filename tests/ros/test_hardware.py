"""`plant:=hardware` on `alight emulate`, as users start them."""

import json
import math
import os
import signal

import numpy as np
import pytest

from alight.core import messages
from alight.core.messages import READING_TYPES, TWIST
from alight.readings import Command
from support import ALIGHT, alight

HEAVY = ("torch", "numba", "pybullet", "onnx", "alight_sim")


@pytest.fixture
def emulate(launch, probe):
    """Returns the launch arguments for the devices."""

    def start(*arguments):
        emulator = launch([*ALIGHT, "emulate", "--json", *arguments])
        probe.until(lambda: emulator.log.read_text().endswith("}\n"))
        return json.loads(emulator.log.read_text().splitlines()[-1])

    return start


@pytest.fixture
def on_board(launch, probe, tmp_path):
    """`alight up`, where nothing but the base install can be imported."""
    (blocked := tmp_path / "blocked").mkdir()
    for name in HEAVY:
        (blocked / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")

    def start(system, arguments):
        given = (f"{name}:={value}" for name, value in arguments.items())
        return launch(
            [
                "env",
                f"PYTHONPATH={blocked}:{os.environ.get('PYTHONPATH', blocked)}",
                *ALIGHT,
                "up",
                system,
                f"namespace:={probe.namespace}",
                *given,
            ]
        )

    return start


def test_the_base_install_drives_a_turtlebot_to_its_goal_only_after_start(emulate, on_board, probe):
    for topic, name in (
        ("odom", READING_TYPES["odom"]),
        ("imu", messages.IMU),
        ("battery_state", messages.BATTERY),
    ):
        probe.listen(name, topic)
    system = on_board("nav", emulate("--world", "empty"))
    probe.until_status(reason="waiting for start")
    probe.send_goal(0.8, 0.3, "odom")
    probe.until(
        lambda: probe.status["goal"] and probe.heard["battery_state"] and probe.heard["imu"]
    )
    assert probe.last_odometry().pose == pytest.approx((0, 0, 0), abs=0.001)
    assert probe.last("battery_state").voltage == pytest.approx(12.2, abs=0.1)
    assert probe.call("start").success
    probe.until_status(reason="goal reached")
    assert math.dist(probe.last_odometry().pose[:2], (0.8, 0.3)) < 0.2
    assert system.interrupt() == 0


@pytest.mark.thorough
def test_a_base_alone_stops_on_sigterm(emulate, on_board, probe):
    import serial

    from alight_hardware.bases import kobuki

    arguments = emulate("--base", "kobuki", "--lidar", "none", "--world", "empty")
    system = on_board("drivers", {"base": "kobuki", "base_port": arguments["base_port"]})
    probe.listen(READING_TYPES["odom"], "odom")
    fields = messages.twist_fields(Command(0.2))
    probe.publish(TWIST, "cmd_vel", fields)
    probe.node.create_timer(0.05, lambda: probe.publish(TWIST, "cmd_vel", fields))
    probe.until(lambda: probe.last_odometry().velocity.forward == pytest.approx(0.2, abs=0.01))
    system.kill("drivers", signal.SIGTERM)
    assert system.process.wait(20) == 0
    probe.spin(0.6)
    with serial.Serial(arguments["base_port"], 115200, timeout=5) as port:
        frames = kobuki.packet_framer().feed(port.read(1500))
    assert len(frames) > 10
    assert len({dict(kobuki.parts_of(frame))[1][5:9] for frame in frames}) == 1  # The encoders.


@pytest.mark.thorough
def test_a_missing_port_ends_the_system_with_its_cure(probe, tmp_path):
    result = alight("up", "drivers", "lidar:=ld19", f"lidar_port:={tmp_path}/x")
    assert result.returncode == 2
    assert f"lidar ld19 on {tmp_path}/x: there is no such port" in result.stderr
    for arguments, message in (
        ("nav plant:=hardware lidar:=none", "needs a base and a lidar"),
        ("nav base:=kobuki", "base:=kobuki needs plant:=hardware"),
        ("swarm plant:=hardware uris:=usb://0", "needs the real room"),
    ):
        assert message in alight("up", *arguments.split()).stderr


@pytest.mark.slow
@pytest.mark.parametrize("plant", ["hardware", "external"])
def test_check_prints_the_lines_that_mend_a_robot(emulate, on_board, probe, tmp_path, plant):
    (truth := tmp_path / "truth.yaml").write_text("extends: diffbot\nlidar: {yaw: 3.1416}")
    ports = emulate("--robot", truth, "--world", "empty:1", "--fault", "swapped")
    ports = {name: ports[name] for name in ("base_port", "lidar_port")}
    options = [f"--{name.replace('_', '-')}={port}" for name, port in ports.items()]
    if plant == "external":
        options, _ = [], on_board("drivers", {"robot": "diffbot"} | ports)
        probe.listen(READING_TYPES["odom"], "odom")
        probe.last_odometry()
    options += f"--robot diffbot --plant {plant} --move --saw forward,right --json".split()
    result = alight("check", "--namespace", probe.namespace, *options)
    assert result.returncode == 1, result.stderr
    report = json.loads(result.stdout)
    assert report["faults"] == ["swapped wheels", "rotated lidar"]
    assert report["robot_file"][0] == "drivers: {swap_wheels: true}"
    assert report["findings"][0]["measured"] == "sensor_msgs/msg/LaserScan (reliable, volatile)"


@pytest.mark.slow
def test_check_names_a_topic_that_nobody_has_and_moves_nothing_unasked(probe):
    probe.advertise(READING_TYPES["scan"], "front/scan")
    probe.listen(TWIST, "cmd_vel")
    result = alight("check", "--robot", "turtlebot3", "--namespace", probe.namespace)
    probe.spin(0.2)
    assert (result.returncode, probe.heard["cmd_vel"]) == (1, [])
    assert "no LaserScan: add --scan-topic front/scan" in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("way", ["radio", "on board"])
def test_crazyflies_fly_to_their_goals_and_land_when_the_system_ends(
    emulate, on_board, probe, tmp_path, way
):
    options, policy = ["--mocap", "--namespace", probe.namespace], "swarm-velocity"
    if way == "on board":
        policy = "swarm-rotor"
        assert alight("export", policy, "--out", tmp_path / "c").returncode == 0
        options += ["--firmware", tmp_path / "c"]
    from alight_ros.conversion import message_class
    from alight_ros.topics import NEWEST_ONLY

    truth = []
    probe.node.create_subscription(
        message_class(messages.POSE), "cf1/mocap", truth.append, NEWEST_ONLY
    )
    system = on_board(
        "swarm", emulate("--drones", 2, "--udp-port", 0, *options) | {"policy": policy}
    )
    probe.until(lambda: "all drones are ready" in system.log.read_text() and probe.status["drones"])
    assert not probe.status["started"]

    def all_fly():
        """On a busy machine, a gap in motion capture may have a take-off refused."""
        drones = probe.status["drones"].values()
        if not all(each["started"] for each in drones):
            probe.call("start")
        return all(each["driver"] == "policy" for each in drones)

    probe.until(all_fly)
    goal = {
        "header": messages.header(0, "map"),
        "pose": {"position": {"x": 0.5, "y": -0.5, "z": 1.2}},
    }
    probe.publish(messages.POSE, "cf1/goal_pose", goal)

    def position():
        return np.array(messages.xyz_of(truth[-1].pose.position))

    probe.until(lambda: math.dist(position(), (0.5, -0.5, 1.2)) < 0.15)
    probe.spin(1)
    del truth[:-1]
    system.process.send_signal(signal.SIGINT)
    heights = []
    probe.until(lambda: heights.append(position()[2]) or system.process.poll() is not None)
    assert (system.process.returncode, heights[-1]) == (0, pytest.approx(0.046, abs=0.01))
    stamps, heights = np.array([(messages.stamp_of(x), x.pose.position.z) for x in truth[::10]]).T
    assert (np.diff(heights) / np.diff(stamps)).min() > -0.9  # It was flown down.
