"""`alight up swarm`: separate processes, over real DDS."""

import json
import math
import sys
from contextlib import closing

import numpy as np
import pytest
from rviz import check_rviz_layout

from alight.core import messages
from alight.core.messages import BOOL, FLOATS, READING_TYPES, STRING, TWIST, TWIST_STAMPED
from alight.quadrotor.messages import STATES, broadcast_of
from alight.readings import Command
from alight.recording.inspection import describe_recording
from alight.recording.reader import RecordingReader
from alight.tasks.swarm.formations import formation

ODOMETRY, CLOCK = READING_TYPES["odom"], "rosgraph_msgs/msg/Clock"
GOALS = np.array([(1.0, 1.0, 1.5), (-1.0, 1.0, 1.0), (0.0, -2.0, 2.0)])


def positions(probe):
    if "swarm/states" not in probe.heard:
        probe.listen(STATES, "swarm/states")
    return broadcast_of(probe.last("swarm/states")).states.positions


def until_at(probe, goals):
    probe.until(lambda: np.linalg.norm(positions(probe) - goals, axis=1).max() < 0.2)


def until_all_fly(probe):
    drones = lambda: probe.status["drones"] or {}  # noqa: E731
    probe.until(lambda: {each["driver"] for each in drones().values()} == {"policy"})


def send_goals(probe, goals, frame="map"):
    poses = [{"position": messages.vector_fields(goal)} for goal in goals.tolist()]
    fields = {"header": messages.header(0, frame), "poses": poses}
    probe.publish("geometry_msgs/msg/PoseArray", "swarm/goals", fields)


def ends_cleanly(system, probe):
    assert system.interrupt() == 0
    probe.until(lambda: not system.members(), 5)
    assert "Traceback" not in system.log.read_text()


@pytest.mark.thorough
def test_a_pilot_outlives_a_change_of_teleops_type(up_swarm, probe):
    up_swarm(drones=1)
    until_all_fly(probe)
    for _ in range(100):
        fields = messages.stamped_twist_fields(Command(up=0.2), 0)
        probe.publish(TWIST_STAMPED, "cf0/cmd_vel_teleop", fields)
        probe.spin(0.05)
        if probe.status["driver"] == "operator":
            return
    pytest.fail("the pilot did not hear it")


@pytest.mark.thorough
def test_a_key_cuts_the_motors(up_swarm, probe, press):
    up_swarm(drones=1)
    probe.listen(ODOMETRY, "cf0/ground_truth")
    until_all_fly(probe)
    send_goals(probe, goals := np.array([(0.0, 0.0, 2.5)]))
    until_at(probe, goals)
    probe.last_odometry("cf0/ground_truth")
    press(b"!")
    probe.until(lambda: probe.last_odometry("cf0/ground_truth").position[2] < 0.07)
    truths = map(messages.odometry_of, probe.heard["cf0/ground_truth"])
    assert min(each.linear[2] for each in truths) < -2  # A landing is far slower.


@pytest.mark.slow
def test_goals_formations_and_the_geofence_come_from_outside(up_swarm, probe):
    system = up_swarm(plant="pybullet")
    until_all_fly(probe)
    graph = dict(probe.node.get_topic_names_and_types())
    for topic, type_name in {
        "cf2/odom": ODOMETRY,
        "cf2/ground_truth": ODOMETRY,
        "cf2/battery_state": "sensor_msgs/msg/BatteryState",
        "cf2/contact": BOOL,
        "cf2/cmd_vel": TWIST_STAMPED,
        "cf2/cmd_vel_policy": TWIST_STAMPED,
        "cf2/cmd_rotors": FLOATS,
        "swarm/states": "sensor_msgs/msg/MultiDOFJointState",
    }.items():
        assert graph[f"{probe.namespace}/{topic}"] == [type_name]
    assert probe.node.get_subscriptions_info_by_topic(f"{probe.namespace}/cf0/ground_truth") == []
    assert check_rviz_layout(probe, "swarm").get("name") == "crazyflie"

    send_goals(probe, GOALS)
    until_at(probe, GOALS)
    send_goals(probe, GOALS + 0.5, frame="moon")
    send_goals(probe, GOALS[:2])
    probe.until(lambda: "2 poses for 3 drones" in system.log.read_text())
    assert "frame 'moon' is unknown" in system.log.read_text()

    wanted = {"shape": "line", "centre": [0, 0, 1], "spacing": 1.5}
    probe.publish(STRING, "swarm/formation", {"data": json.dumps(wanted)})
    until_at(probe, places := formation("line", 3, 1.5) + np.array([0, 0, 1]))
    fields = {"header": messages.header(0, "map"), "pose": {"position": {"x": 1.0, "y": 0.0}}}
    probe.publish("geometry_msgs/msg/PoseStamped", "cf1/goal_pose", fields)
    places[1, 0] = 1
    until_at(probe, places)

    corners = [{"x": x, "y": y} for x, y in ((-2.0, -1.0), (2.0, -1.0), (2.0, 2.0), (-2.0, 2.0))]
    fields = {"header": messages.header(0, "map"), "polygon": {"points": corners}}
    probe.publish("geometry_msgs/msg/PolygonStamped", "geofence", fields)
    probe.until(lambda: positions(probe)[0, 1] > -0.9)
    ends_cleanly(system, probe)


@pytest.mark.thorough
def test_takeover_and_emergency_stop_are_obeyed_and_recorded(up_swarm, probe, tmp_path):
    probe.listen(ODOMETRY, "cf1/ground_truth")
    system = up_swarm(record=tmp_path / "run")
    until_all_fly(probe)
    for _ in range(25):
        probe.publish(TWIST, "cf1/cmd_vel_teleop", messages.twist_fields(Command(up=0.4)))
        probe.spin(0.05)
    drivers = [each["driver"] for each in probe.status["drones"].values()]
    assert drivers == ["policy", "operator", "policy"]
    assert probe.last_odometry("cf1/ground_truth").linear[2] == pytest.approx(0.4, abs=0.1)
    probe.until(lambda: "silent" in probe.status["drones"]["cf1"]["reason"])
    assert probe.call("cf1/start").success
    until_all_fly(probe)

    probe.publish(BOOL, "estop", {"data": True})
    probe.until(lambda: positions(probe)[:, 2].max() < 0.07)
    assert not probe.call("start").success
    probe.publish(BOOL, "estop", {"data": False})
    probe.spin(0.5)
    assert probe.call("start").success
    until_all_fly(probe)
    assert probe.call("cf2/emergency").success
    probe.until(lambda: positions(probe)[2, 2] < 0.07, 2)
    assert positions(probe)[:2, 2].min() > 0.3
    probe.until(lambda: probe.status["drones"]["cf2"]["driver"] == "stopped", 10)

    ends_cleanly(system, probe)
    recorded = describe_recording(tmp_path / "run")
    assert (recorded["takeovers"], recorded["unfinished_files"]) == (1, [])
    assert {"/swarm/states", "/cf0/odom", "/cf1/cmd_vel_teleop"} <= recorded["messages"].keys()
    with closing(RecordingReader(tmp_path / "run")) as reader:
        said = [step.status["drones"]["cf1"]["human"] for step in reader.steps()]
    assert [0, 0, 0.4, 0] in said


@pytest.mark.slow
def test_with_a_pilot_each_one_that_dies_lands_only_its_drone(up_swarm, probe):
    system = up_swarm(pilots="each")
    until_all_fly(probe)
    send_goals(probe, GOALS)
    until_at(probe, GOALS)
    assert probe.call("stop").success
    probe.until(lambda: positions(probe)[:, 2].max() < 0.07)
    assert probe.call("start").success
    until_at(probe, GOALS)

    system.kill("swarm_pilot", having="pilot_cf1")
    probe.spin(1.5)
    assert math.dist(positions(probe)[1], GOALS[1]) < 0.3
    probe.until(lambda: positions(probe)[1, 2] < 0.07)
    assert np.linalg.norm(positions(probe) - GOALS, axis=1)[[0, 2]].max() < 0.2
    assert probe.status["drones"]["cf1"]["reason"] == "its pilot is silent"
    assert probe.call("stop").message == "cf1: its pilot is silent"
    probe.until(lambda: positions(probe)[:, 2].max() < 0.07)


@pytest.mark.parametrize("pilots", ["one", "each"])
@pytest.mark.thorough
def test_a_rotor_policy_flies_in_pybullet_in_lockstep(up_swarm, probe, pilots):
    probe.listen(CLOCK, "/clock")
    probe.listen(FLOATS, "cf0/cmd_rotors")
    system = up_swarm(plant="pybullet", policy="swarm-rotor", pilots=pilots, drones=2)
    probe.until(lambda: probe.heard["cf0/cmd_rotors"])
    send_goals(probe, GOALS[:2])
    until_at(probe, GOALS[:2])
    times = [each.clock.sec + each.clock.nanosec / 1e9 for each in probe.heard["/clock"][-50:]]
    assert np.median(np.diff(times)) == pytest.approx(0.01)
    assert 0.3 < np.mean(probe.last("cf0/cmd_rotors").data) < 0.8
    ends_cleanly(system, probe)


@pytest.mark.thorough
def test_a_swarm_is_fine_tuned_while_the_scripted_operator_corrects_it(up_swarm, probe, tmp_path):
    late = tmp_path / "late.yaml"
    late.write_text("extends: crazyflie\nradio: {delay: 0.4}")
    probe.listen(STRING, "learner_status")
    arguments = {"finetune": True, "record": tmp_path / "run", "operator": "scripted"}
    system = up_swarm(
        world="3x3x2", goals="own", pace="lockstep", simulated_robot=late, **arguments
    )
    learned = probe.heard["learner_status"]
    probe.until(lambda: learned and json.loads(learned[-1].data)["human_steps"], 120)
    ends_cleanly(system, probe)
    assert (tmp_path / "run/policy.onnx").exists()


@pytest.mark.slow
def test_each_emergency_stop_must_be_let_go_by_itself(up_swarm, probe):
    up_swarm(pilots="each", drones=2, autostart=False)
    probe.until(lambda: probe.status["drones"] and probe.status["reason"] == "waiting for start")
    probe.publish(BOOL, "cf1/estop", {"data": True})
    probe.publish(BOOL, "estop", {"data": False})
    positions(probe)
    probe.spin(2)
    assert "cf1: the emergency stop is held" in probe.call("start").message
    probe.spin(2)
    assert (probe.status["started"], positions(probe)[:, 2].max() < 0.1) == (False, True)


@pytest.mark.slow
def test_an_external_plant_is_not_flown_before_start(up_swarm, probe, launch):
    plant = [sys.executable, "-m", "alight_families.quadrotor.nodes.swarm_plant", "--ros-args"]
    for parameter in ("plant:=fast", "drones:=2", "world:=4x4x2", "density:=0"):
        plant += ["-p", parameter]
    launch([*plant, "-r", f"__ns:={probe.namespace}"])
    up_swarm(plant="external", world="4x4x2", density="auto", drones=2)
    probe.until_status(reason="waiting for start")
    positions(probe)
    probe.spin(2)
    assert positions(probe)[:, 2].max() < 0.07
    assert probe.call("start").success
    until_all_fly(probe)
