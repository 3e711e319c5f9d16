"""The serial drivers, through pyserial and ptys, on emulators of their devices."""

import math
import os
import time
from contextlib import closing

import numpy as np
import pytest
import serial

from alight.errors import AlightError
from alight.ground.contract import check_contract
from alight.ground.scan import ScanAdapter
from alight.plant import PlantSetup, make_simulator
from alight.readings import Command
from alight_hardware import fitting
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.ground.bench import GroundBench
from alight_hardware.emulators.ground.rplidar import RplidarEmulator
from alight_hardware.ground.plant import HardwarePlant
from emulating import BASES, LIDARS, PAIRS, emulated, fitted, last, run
from support import altered, figures, room

ODD_MOUNT = {"x": 0.04, "y": -0.03, "yaw": 2.0, "upside_down": True}
AHEAD = Command(0.15)


def true_speed(plant):
    return plant.truth()[0].state.velocity.forward


def distances_from_walls(plant, robot, scan):
    points = ScanAdapter(robot).adapt(scan).obstacles(100)
    x, y = plant.truth()[0].state.pose.to_parent(points).T
    return np.abs([x - 2.8, x + 2.0, y - 2.2, y + 1.6]).min(axis=0)


@pytest.mark.parametrize(("base", "lidar"), PAIRS)
def test_every_driver_keeps_the_contract(base, lidar):
    robot = fitted(base, lidar)
    assert [each for each in check_contract(lambda: emulated(robot), robot) if each.problem] == []


@pytest.mark.parametrize("baud", [256000, 460800])
def test_an_a2_or_a_c1_is_found_at_its_own_baud_rate(baud):
    robot = fitted("none", "rplidar")
    with closing(emulated(fitted("none", "rplidar", lidar_baud=baud), robot)) as plant:
        scan = last(run(plant, 1), "scan")
        assert np.median(distances_from_walls(plant, robot, scan)) < 0.02
        assert scan.range_min == pytest.approx(0.05 if baud == 460800 else 0.15)


@pytest.mark.parametrize("mount", [{}, ODD_MOUNT])
def test_a_scan_is_not_bent_by_the_robots_turning(mount):
    robot = altered(fitted("kobuki", "lds01"), lidar={"rate": 5} | mount)
    with closing(emulated(robot)) as plant:
        run(plant, 1, turning := Command(0.2, 1.5))
        while (scan := run(plant, 0.02, turning)[0].scan) is None:
            pass
        # Left as measured, the oldest returns would be 0.3 rad out: half a metre at these walls.
        assert np.quantile(distances_from_walls(plant, robot, scan), 0.95) < 0.1
        assert np.isnan(scan.ranges).mean() < 0.15


@pytest.mark.parametrize(("base", "lidar"), PAIRS)
def test_a_noisy_line_costs_some_readings_and_no_accuracy(base, lidar):
    with closing(emulated(robot := fitted(base, lidar))) as plant:
        plant.bench.faults = Faults(noise=0.002)
        readings = run(plant, 8, Command(0.15, 0.3)) + run(plant, 1)
        odom, truth = last(readings, "odom").pose, plant.truth()[0].state.pose
        assert math.dist(odom[:2], truth[:2]) < 0.03
        assert sum(each.scan is not None for each in readings) > 8 * robot.lidar.rate
        assert np.quantile(distances_from_walls(plant, robot, last(readings, "scan")), 0.9) < 0.04


@pytest.mark.parametrize(("base", "lidar"), PAIRS)
def test_it_reconnects_after_unplugging_and_its_odometry_carries_on(base, lidar):
    with closing(emulated(fitted(base, lidar))) as plant:
        before = last(run(plant, 2, AHEAD) + run(plant, 1), "odom").pose
        plant.bench.faults = Faults(unplug_every=0.001, unplug_for=1e6)
        gone = run(plant, 1)[5:]
        assert not any(each.odom or each.scan for each in gone)
        assert len(plant.drivers.problems) == 2
        plant.bench.faults = Faults()
        back = run(plant, 4)
        assert last(back, "scan").stamp > plant.time - 0.3
        assert last(back, "odom").pose == pytest.approx(before, abs=0.002)
        assert plant.drivers.problems == []
        run(plant, 1, AHEAD)
        assert true_speed(plant) == pytest.approx(0.15, abs=0.02)


@pytest.mark.parametrize("base", BASES)
def test_closing_stops_the_wheels_at_once(base):
    with closing(emulated(fitted(base, "none"))) as plant:
        run(plant, 1, AHEAD)
        plant.drivers.close()
        for _ in range(2):  # A busy kernel may hand a pty's last bytes over in two reads.
            plant.bench.step()
        assert not plant.bench.chassis.wanted.any()


def test_an_arduinos_counters_may_wrap_or_be_reset():
    with closing(emulated(fitted("arduino", "none"))) as plant:
        plant.bench.firmware["base"].zero -= 2**31 - 3000
        poses = [each.odom.pose for each in run(plant, 4, AHEAD) if each.odom]
        assert poses[-1].x == pytest.approx(plant.truth()[0].state.pose.x, abs=0.01)
        assert np.abs(np.diff(poses, axis=0)).max() < 0.01


@pytest.mark.parametrize(("base", "mode_error"), [("create2", 0), ("create2", 1), ("kobuki", 0)])
def test_it_stands_at_a_cliff_or_when_lifted_and_then_drives_again(base, mode_error):
    with closing(emulated(fitted(base, "none"))) as plant:
        plant.drivers.close()
        plant.bench.firmware["base"].mode_error, chassis = mode_error, plant.bench.chassis
        run(plant, 1)
        for hazard in ("is_at_cliff", "is_lifted"):
            run(plant, 1.5, AHEAD)
            assert true_speed(plant) > 0.1
            setattr(chassis, hazard, True)
            assert last(run(plant, 1, AHEAD), "contact") == (hazard == "is_at_cliff")
            assert true_speed(plant) < 0.01
            run(plant, 1.5, Command(-0.1))
            assert (true_speed(plant) < -0.05) == (hazard == "is_at_cliff")
            setattr(chassis, hazard, False)


def test_the_battery_and_the_imu_are_reported():
    with closing(emulated(fitted("opencr", "none"))) as plant:
        readings = run(plant, 1, Command(turn=1.0))
        assert plant.drivers.topics == {"odom", "imu", "battery_state"}
    assert (last(readings, "charge"), last(readings, "volts")) == pytest.approx((0.95, 12.2), 0.01)
    assert last(readings, "imu").rates[2] == pytest.approx(1.0, abs=0.1)
    assert last(readings, "imu").acceleration[2] == pytest.approx(9.81)


def refusal(make):
    with pytest.raises(AlightError) as raised:
        make()
    return str(raised.value)


def test_each_wrong_port_gets_its_cure(tmp_path):
    def at(port):
        return refusal(lambda: HardwarePlant(fitted("kobuki", "none", base_port=str(port))))

    assert f"base kobuki on {tmp_path}/x: there is no such port. Plug it in" in at(tmp_path / "x")
    (tmp_path / "file").touch()
    assert "not a serial port" in at(tmp_path / "file")
    far_end, port = os.openpty()
    assert "it is silent at 115200 baud. Check that it is switched on" in at(os.ttyname(port))
    with serial.Serial(os.ttyname(port), exclusive=True):
        assert "the port is busy" in at(os.ttyname(port))
    user = os.geteuid()
    os.chmod(os.ttyname(port), 0)  # noqa: PTH101
    os.seteuid(user or 65534)  # Root may open anything.
    try:
        assert "usermod -aG dialout" in at(os.ttyname(port))
    finally:
        os.seteuid(user)
    os.close(far_end)
    os.close(port)


def test_a_wrong_baud_rate_or_device_is_named():
    robot = fitted("none", "ld19")
    for believed in (fitted("none", "ld19", lidar_baud=115200), fitted("none", "lds02")):
        message = refusal(lambda believed=believed: emulated(robot, believed))
        assert "at 115200 baud makes no sense. Check drivers.lidar_baud" in message
    assert "did you mean 'rplidar'" in refusal(lambda: emulated(fitted("none", "rplidr")))
    assert "both /dev/ttyUSB0" in refusal(
        lambda: HardwarePlant(fitted("kobuki", "ld19", base_port="/dev/ttyUSB0"))
    )


def test_an_rplidar_that_does_not_spin_is_not_blamed_on_its_baud_rate(monkeypatch):
    monkeypatch.setattr(RplidarEmulator, "run", lambda self, now: b"")
    assert "it answers, but does not scan" in refusal(lambda: emulated(fitted("none", "rplidar")))


def test_a_base_brings_its_own_wheels_only_in_the_place_of_another(turtlebot):
    own = altered(turtlebot, name="mine", drive={"track": 0.3}, drivers={"base": "none"})
    assert fitting.fitted(own, {"base": "kobuki"}).drive.track == 0.3
    assert fitting.fitted(turtlebot, {"base": "kobuki"}).drive.track == 0.23


def test_an_rplidar_that_reports_a_fault_says_so():
    with closing(emulated(fitted("none", "rplidar"))) as plant:
        plant.bench.firmware["lidar"].health = 2
        plant.drivers.close()
        run(plant, 3)
        assert "reports fault 0x8002" in plant.drivers.problems[0]


@pytest.mark.slow  # A timing, which needs a quiet machine.
@pytest.mark.parametrize("lidar", LIDARS)
def test_a_lidar_costs_under_a_twentieth_of_a_core(lidar):
    baud = 460800 if lidar == "rplidar" else None
    with closing(emulated(fitted("none", lidar, lidar_baud=baud))) as plant:
        spent = [0.0] * 10
        for tick in range(500):
            plant.bench.step()
            began = time.thread_time()
            plant.drivers.advance(0)
            spent[tick // 50] += time.thread_time() - began
    # The best second, since a virtual machine's neighbours can double the time of any one.
    assert 0 < min(spent) < 0.05


@pytest.mark.slow
def test_a_shipped_policy_drives_through_the_drivers():
    arguments = "--plant emulated-fast --world clutter --episodes 2"
    assert figures("eval", "nav-turtlebot3", *arguments.split())["success"] == 1


def test_an_emulator_leaves_a_link_to_an_unplugged_device(tmp_path, turtlebot):
    (tmp_path / "base").symlink_to(device := tmp_path / "unplugged")
    simulator = make_simulator("fast", PlantSetup(turtlebot, room()))
    with pytest.raises(AlightError, match="in use"):
        GroundBench(simulator, turtlebot, tmp_path, Faults())
    assert (tmp_path / "base").readlink() == device
