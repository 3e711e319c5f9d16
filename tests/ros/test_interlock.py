"""A simulation beside a real robot on one host, and a driver that dies."""

import pytest

from alight.core import messages
from alight.core.messages import BOOL, READING_TYPES, STRING, TWIST, TWIST_STAMPED
from alight.readings import STOP, Command
from benches import ROOM, assignments, ground_bench, swarm_bench
from support import ALIGHT

CONFLICT = "a simulation and a real robot share"
thorough = pytest.mark.thorough


@pytest.fixture
def drivers(launch, probe):
    def start(bench, robot="turtlebot3"):
        given = bench.arguments | {"robot": robot, "namespace": probe.namespace}
        return launch([*ALIGHT, "up", "drivers", *assignments(given)])

    return start


def until_logged(probe, system, text):
    probe.until(lambda: text in system.log.read_text())


def check_gives_way(probe, simulation):
    probe.until(lambda: simulation.process.poll() is not None)
    assert simulation.process.returncode == 2
    assert CONFLICT in simulation.log.read_text()


def keep_sending(probe, command):
    fields = messages.twist_fields(command)
    probe.publish(TWIST, "cmd_vel", fields)
    probe.node.create_timer(0.05, lambda: probe.publish(TWIST, "cmd_vel", fields))


@pytest.mark.parametrize("first", ["drivers", pytest.param("simulation", marks=thorough)])
def test_a_simulation_ends_beside_a_ground_robots_drivers(up, drivers, probe, tmp_path, first):
    with ground_bench(tmp_path, "opencr") as bench:
        if first == "drivers":
            until_logged(probe, real := drivers(bench), "connected to")
            simulation = up()
        else:
            simulation = up()
            probe.until_status(driver="policy")
            until_logged(probe, real := drivers(bench), "connected to")
        check_gives_way(probe, simulation)
        probe.spin(0.5)
        assert not bench.was_driven
        assert real.process.poll() is None


@thorough
@pytest.mark.parametrize("first", ["drivers", pytest.param("simulation", marks=pytest.mark.slow)])
def test_a_simulation_ends_beside_the_crazyflies_driver(up_swarm, drivers, probe, first):
    with swarm_bench() as bench:
        if first == "drivers":
            until_logged(probe, drivers(bench, "crazyflie"), "all drones are ready")
            simulation = up_swarm(world=ROOM, goals="own")
        else:
            simulation = up_swarm(world=ROOM, goals="own")
            probe.until_status(driver="policy")
            until_logged(probe, drivers(bench, "crazyflie"), "all drones are ready")
        check_gives_way(probe, simulation)
        probe.spin(1)
        assert not bench.was_driven


@thorough
def test_a_simulation_runs_beside_drivers_in_another_namespace(up, launch, probe, tmp_path):
    with ground_bench(tmp_path, "opencr") as bench:
        real = launch(
            [*ALIGHT, "up", "drivers", "robot:=turtlebot3", *assignments(bench.arguments)]
        )
        until_logged(probe, real, "connected to")
        up()
        probe.until_status(driver="policy")
        probe.spin(2)
        assert probe.status["started"]
        assert not bench.was_driven


@thorough
def test_a_simulation_ends_beside_a_robots_own_drivers(up, far_node, probe):
    heard = far_node("base", ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    check_gives_way(probe, up())
    assert "move" not in heard()


@pytest.mark.parametrize("first", ["base", pytest.param("simulation", marks=pytest.mark.slow)])
def test_a_base_that_shows_only_its_subscription_gets_no_command(up, probe, first):
    from rclpy.node import Node

    from alight_ros.topics import subscribe

    probe.listen(READING_TYPES["odom"], "ground_truth")
    simulation, commands = up() if first == "simulation" else None, []
    if simulation:
        probe.until_status(driver="policy")
    base = Node("motors", namespace=probe.namespace, context=probe.context)
    subscribe(base, STRING, "platform/mcu/status", print)  # It is not the pilot's `status`.
    subscribe(base, TWIST_STAMPED, "cmd_vel", lambda x: commands.append(messages.command_of(x)))
    probe.executor.add_node(base)
    until_logged(probe, simulation or up(), "motors listens to")
    probe.spin(1)
    probe.until(lambda: probe.last_odometry("ground_truth").velocity.forward > 0.1)
    assert set(commands) <= {STOP}

    probe.executor.remove_node(base)
    base.destroy_node()
    probe.listen(TWIST_STAMPED, "cmd_vel")
    probe.until(lambda: any(messages.command_of(x) != STOP for x in probe.heard["cmd_vel"]))


@thorough
@pytest.mark.parametrize("system", ["drivers", "nav"])
def test_a_create_2_is_stopped_when_its_driver_is_killed(up, drivers, probe, tmp_path, system):
    with ground_bench(tmp_path, "create2") as bench:
        real = drivers(bench) if system == "drivers" else up(plant="hardware", **bench.arguments)
        until_logged(probe, real, "connected to")
        if system == "drivers":
            keep_sending(probe, Command(0.0, 1.0))
        else:
            probe.until(lambda: probe.call("start").success)
            probe.send_goal(2.0, 0.0, "odom")
        probe.until(bench.is_driven)
        real.kill("drivers")
        until_logged(probe, real, "it was told to stop")
        probe.spin(0.2)
        assert not bench.is_driven()


@thorough
def test_the_drivers_hold_the_wheels_against_any_sender_during_an_estop(drivers, probe, tmp_path):
    with ground_bench(tmp_path, "kobuki", "none") as bench:
        until_logged(probe, real := drivers(bench), "connected to")
        keep_sending(probe, Command(0.0, 1.0))
        probe.until(bench.is_driven)
        probe.publish(BOOL, "estop", {"data": True})
        until_logged(probe, real, "estop is true, so the wheels are held")
        probe.until(lambda: not bench.is_driven())
        bench.was_driven = False
        probe.spin(0.5)
        assert not bench.was_driven
        probe.publish(BOOL, "estop", {"data": False})
        probe.until(bench.is_driven)


def test_an_operators_node_knows_when_a_simulation_and_a_robot_both_listen(probe):
    from alight_ros.interlock import ambiguity, announce_simulator

    announce_simulator(probe.node, [""])
    odom = probe.advertise(READING_TYPES["odom"], "odom")
    assert not ambiguity(probe.node)
    probe.node.create_publisher(odom.msg_type, "odom", 1)
    assert "a simulation and another robot both listen" in ambiguity(probe.node)
