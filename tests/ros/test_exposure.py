"""A base with no timeout, at the far end of a network."""

import pytest

from alight.robots import load_robot
from alight_hardware.fitting import stops_on_silence
from support import ALIGHT, alight, altered

EXPOSED = "the base has no timeout and seems to be on another computer"
thorough = pytest.mark.thorough


@pytest.fixture
def guard(launch, probe):
    command = [*ALIGHT, "up", "guard", "discovery:=network", f"namespace:={probe.namespace}"]
    return lambda prefix=(): launch([*prefix, *command])


def check_is_refused(probe, heard):
    probe.until(lambda: EXPOSED in probe.status["warning"])
    probe.send_goal(2.0, 0.0, "odom")
    probe.spin(2)
    probe.until(lambda: EXPOSED in probe.call("start").message)
    assert "move" not in heard()


def check_is_driven(probe, heard):
    probe.until(lambda: probe.call("start").success)
    probe.send_goal(2.0, 0.0, "odom")
    probe.until(lambda: "move" in heard())


def test_what_is_known_of_a_base_holds_unless_the_robot_file_says_otherwise(turtlebot):
    assert stops_on_silence(turtlebot) is False
    assert stops_on_silence(altered(turtlebot, drivers={"base": "create2"})) is False
    assert stops_on_silence(altered(turtlebot, drivers={"times_out": True})) is True
    assert stops_on_silence(load_robot("jackal")) is None


@thorough
@pytest.mark.parametrize("kind", ["local", pytest.param("remote", marks=pytest.mark.slow)])
def test_it_is_driven_only_once_a_guard_runs_beside_it(
    other_host, up, far_node, guard, probe, kind
):
    heard = far_node("base", other_host.prefix)
    misplaced = guard()
    probe.until(lambda: "relay" in probe.node.get_node_names())
    system = up(plant="external", guard=kind, discovery="network", autostart=True)
    check_is_refused(probe, heard)
    assert ("It cannot stop it if the network" in system.log.read_text()) == (kind == "local")
    misplaced.interrupt()
    guard(other_host.prefix)
    check_is_driven(probe, heard)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["local", "remote"])
def test_so_is_a_base_with_another_name_for_cmd_vel(other_host, up, far_node, launch, probe, kind):
    remapping = "sh", "-c", 'exec "$@" --ros-args -r cmd_vel:=diff/cmd_vel', "sh"
    heard = far_node("base", [*other_host.prefix, *remapping])
    cure = "up guard discovery:=network", f"namespace:={probe.namespace}"
    guard = [*ALIGHT, *" ".join(cure).split(), f"cmd_vel_topic:={probe.namespace}/diff/cmd_vel"]
    misplaced = launch(guard)
    probe.until(lambda: "relay" in probe.node.get_node_names())
    up(plant="external", guard=kind, discovery="network", cmd_vel_topic="diff/cmd_vel")
    check_is_refused(probe, heard)
    assert " ".join(guard[len(ALIGHT) :]) in probe.status["warning"]
    misplaced.interrupt()
    launch([*other_host.prefix, *guard])
    check_is_driven(probe, heard)


@thorough
def test_robotis_driver_is_known_by_its_name_under_any_robot_file(other_host, up, far_node, probe):
    heard = far_node("turtlebot3_node", other_host.prefix)
    up(plant="external", robot="jackal", discovery="network", autostart=True)
    check_is_refused(probe, heard)


@thorough
@pytest.mark.parametrize(("robot", "is_far"), [("turtlebot3", False), ("jackal", True)])
def test_a_base_on_this_host_or_of_an_unknown_kind_is_driven(
    other_host, up, far_node, probe, robot, is_far
):
    heard = far_node("base", other_host.prefix * is_far)
    up(plant="external", robot=robot, discovery="network")
    check_is_driven(probe, heard)


@thorough
def test_the_check_does_not_move_it_either(other_host, far_node, probe, tmp_path):
    heard, options = far_node("base", other_host.prefix), ("--discovery", "network", "--move")
    result = alight("check", "--namespace", probe.namespace, *options, cwd=tmp_path)
    assert EXPOSED in result.stdout
    assert f"    alight up guard discovery:=network namespace:={probe.namespace}\n" in result.stdout
    assert " guard:=remote" in result.stdout.splitlines()[-1]
    assert "move" not in heard()


@thorough
def test_a_pilot_behind_a_guard_gives_way_to_another_sender(up, far_node, guard, probe):
    from alight.core import messages
    from alight.readings import Command

    heard = far_node("base", ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    guard()
    up(plant="external", guard="remote")
    check_is_driven(probe, heard)
    fields = messages.stamped_twist_fields(Command(0.1), 0.0)
    probe.publish(messages.TWIST_STAMPED, "cmd_vel", fields)
    probe.node.create_timer(0.1, lambda: probe.publish(messages.TWIST_STAMPED, "cmd_vel", fields))
    probe.until(lambda: "probe also sent" in probe.status["reason"] and not probe.status["started"])
