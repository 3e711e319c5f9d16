"""The Crazyflie driver, through unmodified cflib, on emulated drones."""

import math
import threading
from contextlib import closing

import numpy as np
import pytest

from alight.errors import AlightError
from alight.flight.plant import SwarmSetup
from alight.flight.states import VELOCITY, Commands
from alight.quadrotor.contract import check_swarm_contract, contract_simulator
from alight.worlds.room import load_room
from alight_hardware.crazyflies.fleet import Member, check_radio_budget, fleet_of
from alight_hardware.crazyflies.plant import CrazyfliePlant
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.quadrotor.crazyflie import CrazyflieEmulator
from alight_hardware.emulators.quadrotor.plant import EmulatedSwarm
from support import altered, figures

CRAZYSWARM = """\
fileversion: 3
robots:
  cf231: {enabled: true, uri: "radio://0/80/2M/E7E7E7E7E7", initial_position: [0, 1, 0], type: cf21}
  cf5: {enabled: false, uri: "radio://0/80/2M/E7E7E7E705", type: cf21}
  cf6: {enabled: true, uri: "usb://0"}
robot_types: {cf21: {big_quad: false}}
"""


def on_pads(robot, apart=1.0, **faults):
    swarm = EmulatedSwarm("fast", SwarmSetup(robot, load_room("8x8x4", 0), 2), Faults(**faults))
    swarm.reset(np.array([(0, 0, robot.radius, 0), (apart, 0, robot.radius, 2)]), 0)
    return closing(swarm)


def hover(swarm, seconds, climb=0.0):
    """The true states at each step."""
    states = []
    for _ in range(round(seconds / 0.04)):
        swarm.send(Commands(np.full(2, VELOCITY), np.array([(0, 0, climb, 0)] * 2, float)))
        swarm.advance(0.04)
        states.append(swarm.truth().states)
    return states


def refusal(act, *arguments):
    with pytest.raises(AlightError) as raised:
        act(*arguments)
    return str(raised.value)


def test_the_driver_keeps_the_contract(crazyflie):
    checks = check_swarm_contract(lambda: contract_simulator("emulated-fast", crazyflie), crazyflie)
    assert [each for each in checks if each.problem] == []


def test_a_fleet_is_named_by_uris_or_by_a_crazyswarm_file(tmp_path):
    (path := tmp_path / "crazyflies.yaml").write_text(CRAZYSWARM)
    assert fleet_of(str(path)) == [("radio://0/80/2M/E7E7E7E7E7", (0, 1, 0)), ("usb://0", None)]
    assert fleet_of("['usb://0', udp://127.0.0.1:1]")[1].uri == "udp://127.0.0.1:1"
    assert "twice" in refusal(fleet_of, "usb://0,usb://0")
    for other in ("radio://0/80/2M/e7e7e7e7e7", "radio://1/080/2M", "radio://0/80?safelink=0"):
        assert "twice, once as" in refusal(fleet_of, f"radio://0/80/2M/E7E7E7E7E7,{other}")
    assert len(fleet_of("radio://0/80/2M/E7,radio://0/81/2M/E7,radio://0/80/1M/E7")) == 3
    assert "has channel 126" in refusal(fleet_of, "radio://0/126/2M/E7")
    assert "'radio://0/80/3M/E7' is no URI" in refusal(fleet_of, "radio://0/80/3M/E7")
    assert "names 0 drones" in refusal(fleet_of, "")
    path.write_text(CRAZYSWARM.replace("[0, 1, 0]", "[0, 1]"))
    assert "robot cf231: 'initial_position.2' is missing" in refusal(fleet_of, str(path))


def test_a_radio_is_not_given_more_than_it_can_carry(crazyflie):
    fleet = [Member(f"radio://{number // 9}/80/2M/E7E7E7E7{number:02}") for number in range(12)]
    check_radio_budget(fleet, crazyflie, False)
    tracked = altered(crazyflie, drivers={"mocap": True})
    assert "radio 0 would carry 450 packets a second" in refusal(
        check_radio_budget, fleet, tracked, False
    )


def test_a_drone_that_does_not_answer_is_named(crazyflie):
    with on_pads(crazyflie) as swarm:
        uri = swarm.bench.antennas[0].uri
    robot = altered(crazyflie, drivers={"uris": uri})
    assert f"cf0 at {uri}: it does not answer" in refusal(CrazyfliePlant, robot)


def test_take_off_is_refused_until_every_check_passes(crazyflie):
    with on_pads(crazyflie, apart=0.2) as swarm:
        assert "m from cf1: move them apart" in refusal(swarm.takeoff, 0)
    with on_pads(crazyflie) as swarm:
        firmware, driver = swarm.bench.drones[0], swarm.driver
        assert firmware.parameters.values["stabilizer.controller"] == 1  # It began as Mellinger.
        firmware.sees_base_stations = False
        swarm.advance(1.0)
        assert "it has no position" in refusal(swarm.takeoff, 0)
        firmware.sees_base_stations = True
        swarm.advance(0.7)
        assert "has not converged" in refusal(swarm.takeoff, 0)
        swarm.advance(2.0)
        assert driver.problems == []

        swarm._simulator._lane["charge"][1] = 0.1
        swarm.advance(4.0)
        assert "its battery has 3.57 V" in refusal(swarm.takeoff, 1)
        swarm.emergency(0)
        swarm.advance(0.2)
        assert "switch it off and on" in refusal(swarm.takeoff, 0)


def test_a_controller_that_cannot_be_set_is_refused(crazyflie):
    with on_pads(crazyflie) as swarm:
        parameters = swarm.bench.drones[0].parameters
        parameters.values["stabilizer.controller"] = 2
        parameters.stuck.add("stabilizer.controller")
        swarm.driver.drones[0].connection.reconnect()
        for _ in range(100):
            swarm.advance(0.2)
            if "stabilizer.controller is 2" in swarm.driver.takeoff_refusal(0):
                break
        assert "stabilizer.controller is 2" in refusal(swarm.takeoff, 0)


@pytest.mark.parametrize("loses", ["mocap", "base stations"])
def test_a_drone_that_loses_its_position_descends_level_and_can_fly_again(crazyflie, loses):
    with on_pads(altered(crazyflie, drivers={"mocap": loses == "mocap"})) as swarm:
        swarm.takeoff(0), swarm.takeoff(1)
        hover(swarm, 2.5), hover(swarm, 2, climb=0.5), hover(swarm, 2)
        firmware = swarm.bench.drones[1]
        sighted = firmware.sees_base_stations, swarm.is_tracked[1]
        firmware.sees_base_stations = swarm.is_tracked[1] = False
        states = hover(swarm, 5)
        aloft = [each for each in states if each.positions[1, 2] > 0.1]
        assert aloft[0].positions[1, 2] > 1.3
        assert max(math.hypot(*each.orientations[1, :2]) for each in aloft) < 0.02
        assert -1.5 < aloft[-1].velocities[1, 2] < 0
        assert states[-1].positions[:, 2] == pytest.approx([1.5, crazyflie.radius], abs=0.15)
        assert firmware.setpoint.mode == "stop"
        assert swarm.advance(0.04).broadcast.names == ("cf0",)

        firmware.sees_base_stations, swarm.is_tracked[1] = sighted
        assert hover(swarm, 3)[-1].positions[1, 2] < 0.06
        swarm.takeoff(1)
        assert hover(swarm, 3)[-1].positions[1, 2] > 0.4


def test_a_blind_descent_reaches_the_floor_although_hovering_takes_less_than_it_did(crazyflie):
    with on_pads(altered(crazyflie, drivers={"mocap": True})) as swarm:
        swarm.takeoff(1)
        hover(swarm, 2.5), hover(swarm, 1, climb=0.5), hover(swarm, 1)
        swarm.is_tracked[1] = False
        hover(swarm, 0.64)
        swarm.driver.drones[1].telemetry.hover_thrust *= 1 + crazyflie.battery.sag  # A new battery.
        states = hover(swarm, 4)
        assert states[-1].positions[1, 2] < 0.06
        assert min(each.velocities[1, 2] for each in states) > -1.5


def test_a_single_marker_gives_a_position_without_an_orientation(crazyflie):
    with on_pads(altered(crazyflie, drivers={"mocap": True})) as swarm:
        swarm.is_tracked[:] = False
        for _ in range(50):
            swarm.driver.locate(0, (0, 0, 0.05), [math.nan] * 4)
            swarm.driver.locate(1, [math.nan] * 3, (0, 0, 0, 1))
            swarm.advance(0.04)
        assert swarm.driver.problems == ["cf1: no pose comes from motion capture"]


def test_it_flies_on_through_lost_packets_and_lands_unlocked_after_an_outage(crazyflie):
    with on_pads(crazyflie, noise=0.2) as swarm:
        swarm.takeoff(0), swarm.takeoff(1)
        assert hover(swarm, 6)[-1].positions[:, 2] == pytest.approx(0.55, abs=0.1)
        swarm.bench.faults = Faults(unplug_every=0.001, unplug_for=1e6)
        hover(swarm, 1.2)
        swarm.bench.faults = Faults()
        assert hover(swarm, 4)[-1].positions[:, 2] == pytest.approx(crazyflie.radius, abs=0.01)
        assert swarm.driver.problems == []


def test_a_link_that_hangs_holds_up_no_other_drone(crazyflie):
    with on_pads(crazyflie) as swarm:
        swarm.takeoff(0), swarm.takeoff(1)
        hover(swarm, 2)
        connection, released = swarm.driver.drones[0].connection, threading.Event()
        connection.crazyflie.link.send_packet = lambda packet: released.wait(60)
        connection.wait_until_sent = lambda seconds: None
        states = hover(swarm, 4)
        assert states[-1].positions[0, 2] < 0.06
        assert min(each.positions[1, 2] for each in states) > 0.4
        released.set()


def test_a_take_off_that_the_firmware_refuses_does_not_happen_later(crazyflie):
    with on_pads(crazyflie) as swarm:
        swarm.bench.drones[0].refuses_arming = True
        swarm.takeoff(0)
        hover(swarm, 3.5)
        swarm.bench.drones[0].refuses_arming = False
        assert hover(swarm, 2)[-1].positions[0, 2] < 0.06


@pytest.mark.slow
def test_the_estimate_is_reset_after_a_reboot_and_not_after_a_lost_link(crazyflie):
    with on_pads(crazyflie) as swarm:
        before = swarm.bench.drones[0]
        swarm.driver.drones[0].connection.reconnect()
        swarm.advance(4)
        swarm.bench.drones[1] = rebooted = CrazyflieEmulator(False, None, swarm.bench.time)
        swarm.advance(1)
        for _ in range(100):
            swarm.advance(0.2 * bool(swarm.driver.problems))
        assert (swarm.driver.problems, before.resets, rebooted.resets) == ([], 1, 1)


@pytest.mark.slow
def test_a_shipped_policy_flies_through_the_driver():
    arguments = "--plant emulated-fast --world 4x4x2 --drones 4 --episodes 1"
    assert figures("eval", "swarm-velocity", *arguments.split())["success"] == 1
