"""Other people's clients, on `alight emulate`: a driver and its emulator cannot share a mistake."""

import json
import math
import struct
import subprocess
import time
from contextlib import closing, contextmanager
from itertools import islice

import numpy as np
import pytest

from alight.core.grid import Grid
from alight.geometry import Pose
from alight_hardware.crazyflies.plant import CrazyfliePlant
from support import ALIGHT, altered, figures, write_map

WALLS = {0: 2.5, 90: 1.0, 180: 1.5, 270: 2.0}
"""From the robot's centre, by degrees clockwise."""


@contextmanager
def emulating(*arguments):
    command = [*ALIGHT, "emulate", "--json", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture(scope="module")
def lopsided(tmp_path_factory):
    solid = np.pad(np.zeros((60, 80), bool), 2, constant_values=True)
    return write_map(tmp_path_factory.mktemp("map"), Grid(solid, 0.05, Pose(-1.6, -1.1, 0)))


@pytest.mark.parametrize(
    ("model", "lidar"), [("RPLIDAR-A1", "rplidar"), ("LD19", "ld19"), ("LDS-01", "lds01")]
)
def test_lds2d_sees_the_room(model, lidar, lopsided):
    from lds2d import Lidar

    arguments = "--robot", "diffbot", "--base", "none", "--lidar", lidar, "--world", lopsided
    with emulating(*arguments) as ports, Lidar.open(model, ports["lidar_port"]) as client:
        if lidar == "lds01":
            client.start()
        points = [x for x in list(islice(client.scans(), 3))[-1] if x.valid]
    for degrees, metres in WALLS.items():
        near = [x.dist_mm for x in points if abs((x.angle_deg - degrees + 180) % 360 - 180) < 5]
        assert np.median(near) / 1000 == pytest.approx(metres, abs=0.06)


@pytest.mark.thorough
def test_the_dynamixel_sdk_drives_an_opencr_until_its_heartbeat_stops():
    import dynamixel_sdk as sdk

    with emulating("--lidar", "none", "--world", "empty") as ports:
        port, client = sdk.PortHandler(ports["base_port"]), sdk.PacketHandler(2.0)
        assert port.setBaudRate(1000000)
        port.setPacketTimeout = lambda length: port.setPacketTimeoutMillis(1000)

        def wheel_speeds():
            data, result, error = client.readTxRx(port, 200, 128, 8)
            assert (result, error) == (sdk.COMM_SUCCESS, 0)
            return [
                each * 0.229 * math.tau / 60 * 0.033 for each in struct.unpack("<2i", bytes(data))
            ]

        assert client.ping(port, 200) == (0x5000, sdk.COMM_SUCCESS, 0)
        assert client.write4ByteTxRx(port, 200, 136, 0) == (sdk.COMM_SUCCESS, sdk.ERRNUM_ACCESS)
        for beat in range(1, 11):
            client.write1ByteTxRx(port, 200, 19, beat)
            if beat == 1:
                client.writeTxRx(port, 200, 150, 24, list(struct.pack("<6i", 10, 0, 0, 0, 0, 50)))
            time.sleep(0.1)
        assert wheel_speeds() == pytest.approx([0.06, 0.14], abs=0.005)
        time.sleep(1.2)
        assert wheel_speeds() == pytest.approx([0, 0], abs=0.005)
        port.closePort()


@pytest.mark.thorough
def test_pycreate2_drives_a_create_and_reads_its_sensors():
    from pycreate2 import Create2

    with emulating("--base", "create2", "--lidar", "none", "--world", "empty") as ports:
        client = Create2(ports["base_port"])
        client.sleep_timer = 0.1
        client.start(), client.safe()
        client.drive_direct(171, 57)  # Right, then left.
        time.sleep(0.7)
        first = client.get_sensors()
        time.sleep(1)
        second = client.get_sensors()
        del client
    left = (second.encoder_counts_left - first.encoder_counts_left) % 65536
    right = (second.encoder_counts_right - first.encoder_counts_right) % 65536
    assert right * 0.4446 == pytest.approx(171, rel=0.2)
    assert right / left == pytest.approx(3, rel=0.05)
    assert (second.open_interface_mode, second.battery_capacity) == (2, 2696)
    assert 16000 < second.voltage < 16500


@pytest.mark.thorough
def test_cflibs_own_helpers_fly_a_crazyflie_which_locks_when_setpoints_lapse():
    import cflib.crtp
    from cflib.crazyflie.log import LogConfig
    from cflib.crazyflie.syncCrazyflie import SyncCrazyflie
    from cflib.utils.encoding import decompress_quaternion

    cflib.crtp.init_drivers()
    with (
        emulating("--drones", 1, "--udp-port", 0, "--world", "8x8x4") as ports,
        SyncCrazyflie(ports["uris"]) as link,
    ):
        link.wait_for_params()
        drone, config, seen = link.cf, LogConfig("state", 50), {}
        for name in ("stateEstimate.vx", "stateEstimateZ.z", "stateEstimateZ.quat"):
            config.add_variable(name)
        drone.log.add_config(config)
        config.data_received_cb.add_callback(lambda _, values, __: seen.update(values))
        config.start()

        def fly(seconds):
            for _ in range(round(20 * seconds)):
                drone.commander.send_velocity_world_setpoint(0.3, 0, 0.5, 30)
                time.sleep(0.05)

        drone.supervisor.send_arming_request(True)
        drone.param.set_value("stabilizer.controller", 1)
        fly(2)
        assert seen["stateEstimate.vx"] == pytest.approx(0.3, abs=0.1)
        assert 500 < seen["stateEstimateZ.z"] < 1200
        *_, z, w = decompress_quaternion(seen["stateEstimateZ.quat"])
        assert 35 < math.degrees(2 * math.atan(z / w)) < 70
        assert drone.supervisor.is_flying
        time.sleep(2.5)
        assert drone.supervisor.is_locked


@pytest.mark.slow
def test_a_driver_that_ends_in_flight_lands_its_drones_and_leaves_them_unlocked(crazyflie):
    with emulating("--drones", 2, "--udp-port", 0) as ports:
        with closing(CrazyfliePlant(altered(crazyflie, drivers={"uris": ports["uris"]}))) as plant:
            for _ in range(100):
                plant.advance(0.1 * bool(plant.problems))
            plant.takeoff(0)
            time.sleep(3)  # Nobody calls it, for longer than the firmware waits.
            assert plant.advance(0).own.positions[0, 2] > 0.4
        time.sleep(2)
        arguments = "--robot", "crazyflie", "--plant", "hardware", "--uris", ports["uris"]
        assert figures("check", *arguments) == {"cf0": "ok", "cf1": "ok", "passed": True}
