"""A ros2_control base, with names and a clock of its own."""

import math
import time
from types import SimpleNamespace

import pytest

from alight.core import messages
from alight.core.messages import READING_TYPES, TWIST, TWIST_STAMPED
from alight.readings import STOP, Command
from support import ALIGHT, reading_fields, readings_at

NAMES = {"scan_topic": "front/scan", "odom_topic": "diff/odom", "cmd_vel_topic": "diff/cmd_vel"}
WORDS = [f"{name}:={value}" for name, value in NAMES.items()]
CLOCKS = {
    "ahead": lambda: time.time() + 2,
    "behind": lambda: time.time() - 2,
    "simulated": lambda began=time.monotonic(): 5 + (time.monotonic() - began),  # noqa: B008
}
TIMEOUT = 0.5
thorough, slow = pytest.mark.thorough, pytest.mark.slow


class Controller:
    """A standing robot. As diff_drive_controller does, it drops a command whose stamp is older
    than its timeout, and takes one without a stamp for new."""

    def __init__(self, probe, clock=time.time, type_name=TWIST_STAMPED):
        from rclpy.node import Node

        from alight_ros.topics import BEST_EFFORT, Publisher, subscribe

        self.node = node = Node("diff", namespace=probe.namespace, context=probe.context)
        self.clock, self.commands, self.ages = clock, [STOP], []
        subscribe(node, type_name, NAMES["cmd_vel_topic"], self.obey)
        self.publishers = {
            x: Publisher(node, READING_TYPES[x], NAMES[f"{x}_topic"], BEST_EFFORT)
            for x in ("scan", "odom")
        }
        node.create_timer(0.1, self.publish)
        probe.executor.add_node(node)

    def publish(self):
        for topic, fields in reading_fields(readings_at(self.clock())).items():
            self.publishers[topic].publish(fields)

    def obey(self, message):
        stamp = hasattr(message, "header") and messages.stamp_of(message)
        age = self.clock() - stamp if stamp else 0.0
        self.ages += [age] * bool(stamp)
        self.commands += [messages.command_of(message)] * (age < TIMEOUT)

    def is_driven(self):
        return self.commands[-1] != STOP


def drive(probe, base):
    probe.until(lambda: probe.call("start").success)
    probe.send_goal(2.0, 0.0, "odom")
    probe.until(base.is_driven)


def test_the_base_clock_follows_the_newest_stamp_that_tells_the_time(probe):
    from alight_ros.base_clock import BaseClock

    clock, told = BaseClock(), []
    for sec in (0, 0, 700, 700, 701, 3, 3):
        stamp = SimpleNamespace(sec=sec, nanosec=0)
        clock.hear(SimpleNamespace(header=SimpleNamespace(stamp=stamp)))
        told.append(math.floor(clock.now()))
    assert told == [0, 0, 0, 0, 701, 3, 3]


def test_a_base_on_this_computers_clock_gets_the_true_time(probe, monkeypatch):
    from alight_ros import base_clock

    monkeypatch.setattr(base_clock, "time", SimpleNamespace(time=lambda: 9.02, monotonic=float))
    clock = base_clock.BaseClock()
    for sec in (8, 9):
        clock.hear(
            SimpleNamespace(header=SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=0)))
        )
    assert clock.now() == 9.02


@thorough
@pytest.mark.parametrize(
    "clock", ["ahead", pytest.param("behind", marks=slow), pytest.param("simulated", marks=slow)]
)
def test_it_takes_the_pilots_commands_and_then_the_guards_zeros(up, probe, clock):
    base, system = Controller(probe, CLOCKS[clock]), up(plant="external", **NAMES)
    drive(probe, base)
    assert min(base.ages) > -0.01  # A stamp in its future would put off its timeout.
    system.kill("pilot")
    probe.until(lambda: not base.is_driven())


@slow
def test_the_pilot_names_the_arguments_that_it_lacks(up, probe):
    Controller(probe)
    up(plant="external")
    probe.until(lambda: probe.status["warning"].endswith(f"add {' '.join(WORDS)}"))
    assert probe.call("start").message == probe.status["warning"]


@thorough
@pytest.mark.parametrize("type_name", [TWIST_STAMPED, pytest.param(TWIST, marks=slow)])
def test_the_guard_on_the_robot_relays_objects_and_stops(up, launch, probe, type_name):
    base = Controller(probe, CLOCKS["behind"], type_name)
    launch([*ALIGHT, "up", "guard", f"namespace:={probe.namespace}", *WORDS[1:]])
    up(plant="external", guard="remote", **NAMES)
    drive(probe, base)
    assert min(base.ages, default=0) > -0.01
    fields = messages.twist_fields(Command(0.1))
    fields = fields if type_name == TWIST else {"twist": fields}
    probe.publish(type_name, "diff/cmd_vel", fields)
    rival = probe.node.create_timer(0.1, lambda: probe.publish(type_name, "diff/cmd_vel", fields))
    probe.until(lambda: "probe also sent" in probe.status["reason"] and not probe.status["started"])
    rival.cancel()
    probe.until(lambda: not base.is_driven())


@slow
def test_the_guard_on_the_robot_names_the_argument_that_it_lacks(up, launch, probe):
    Controller(probe)
    launch([*ALIGHT, "up", "guard", f"namespace:={probe.namespace}"])
    up(plant="external", guard="remote", **NAMES)
    probe.until(lambda: f"add {WORDS[2]} to `alight up guard`" in probe.status["warning"])


@slow
def test_teleop_may_take_the_usual_name_and_a_rival_on_the_new_one_is_seen(up, probe):
    base = Controller(probe, type_name=TWIST)
    up(plant="external", remap="cmd_vel_teleop:=cmd_vel", **NAMES)
    drive(probe, base)
    turn = messages.twist_fields(Command(0.0, 0.3))
    probe.publish(TWIST_STAMPED, "cmd_vel", {"twist": turn})
    probe.node.create_timer(0.1, lambda: probe.publish(TWIST_STAMPED, "cmd_vel", {"twist": turn}))
    probe.until_status(driver="operator")
    probe.publish(TWIST, "diff/cmd_vel", rival := messages.twist_fields(Command(0.123)))
    probe.node.create_timer(0.1, lambda: probe.publish(TWIST, "diff/cmd_vel", rival))
    probe.until(lambda: "probe also sent" in probe.status["reason"] and not probe.status["started"])


@thorough
def test_a_simulation_with_the_bases_name_for_cmd_vel_does_not_drive_it(up, probe):
    from alight_ros.topics import subscribe

    base = Controller(probe)
    subscribe(base.node, READING_TYPES["scan"], "scan", print)  # As a collision monitor does.
    probe.listen(READING_TYPES["odom"], "ground_truth")
    simulation = up(cmd_vel_topic="diff/cmd_vel", scan_topic="made_up")
    probe.until(lambda: "diff listens to" in simulation.log.read_text())
    probe.until(lambda: probe.last_odometry("ground_truth").velocity.forward > 0.1)
    assert set(base.commands) == {STOP}


@slow
def test_a_simulation_elsewhere_that_is_remapped_onto_a_robot_ends(up, probe):
    base = Controller(probe)
    absolute = {name: f"{probe.namespace}/{value}" for name, value in NAMES.items()}
    simulation = up(namespace="sim", **absolute)
    probe.until(lambda: simulation.process.poll() is not None)
    assert "a simulation and a real robot share" in simulation.log.read_text()
    assert set(base.commands) == {STOP}


@slow
def test_a_remapped_simulation_runs_in_lockstep_and_shows_in_the_console(up, visit, probe):
    from browsing import address_of

    system = up(pace="lockstep", console=True, **NAMES)
    probe.listen(READING_TYPES["odom"], "diff/odom")
    probe.until(lambda: probe.last_odometry("diff/odom").velocity.forward > 0.1)
    visit(address_of(system, probe))
    listeners_of = probe.node.get_subscriptions_info_by_topic
    probe.until(lambda: "console" in [each.node_name for each in listeners_of("front/scan")])
