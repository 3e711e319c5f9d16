"""The parsers, without a port: on published frames, and on split, damaged and random bytes."""

import json
import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alight.core import registry
from alight.ground.contract import contract_room
from alight.plant import TICK, PlantSetup, make_simulator
from alight_hardware.bases import create2, kobuki, opencr
from alight_hardware.emulators.ground.chassis import Chassis, for_emulation
from alight_hardware.emulators.quadrotor.crazyflie import CrazyflieEmulator
from alight_hardware.lidars import ld19, lds02, rplidar
from emulating import BASES, LIDARS, fitted
from support import shared_data

seeded = settings(derandomize=True, deadline=None, max_examples=25, database=None)
LEAD_IN = 130  # Ticks, in which every device has started.


@pytest.fixture(scope="module")
def frames():
    return json.loads(shared_data("serial-frames.json").read_text())


def driver_of(name):
    robot = fitted(name, "none") if name in BASES else fitted("none", name)
    return registry.load("base" if name in BASES else "lidar", name)(robot, 0.0), robot


@cache
def conversation(name):
    """What the device said in each tick, to a driver that drove an arc."""
    driver, robot = driver_of(name)
    chassis = Chassis(
        make_simulator("fast", for_emulation(PlantSetup(robot, contract_room()))), robot
    )
    firmware, said, driver.wanted = registry.load("emulator", name)(chassis), [b""], (3.0, 4.0)
    for tick in range(LEAD_IN + 60):
        answers = firmware.hear(tick * TICK, driver.exchange(tick * TICK, said[-1]))
        chassis.move((tick + 1) * TICK)
        said.append(answers + firmware.run((tick + 1) * TICK))
    return said[:LEAD_IN], b"".join(said[LEAD_IN:])


def decoded(name, pieces):
    """Returns of a lidar or counts of a base, from these pieces after the start-up."""
    driver, now = driver_of(name)[0], LEAD_IN * TICK
    for tick, received in enumerate(conversation(name)[0]):
        driver.exchange(tick * TICK, received)
    assert driver.take()
    for piece in pieces:
        driver.exchange(now, piece)
    return [getattr(each, "counts", each) for each in driver.take()]


def split(data, rng):
    cuts = np.sort(rng.integers(len(data), size=rng.integers(len(data) // 3)))
    return [data[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]


@pytest.mark.parametrize("name", BASES + LIDARS)
@seeded
@given(seed=st.integers(0, 2**32))
def test_how_the_bytes_are_split_makes_no_difference(name, seed):
    stream = conversation(name)[1]
    assert len(whole := decoded(name, [stream])) >= 50
    assert decoded(name, split(stream, np.random.default_rng(seed))) == whole


@pytest.mark.parametrize("name", BASES + LIDARS)
@seeded
@given(seed=st.integers(0, 2**32), garbage=st.binary(max_size=300), repeats=st.integers(1, 20))
def test_sync_returns_after_damage_and_garbage(name, seed, garbage, repeats):
    rng, stream = np.random.default_rng(seed), conversation(name)[1]
    damaged = bytearray(stream[: len(stream) // 2])
    for at in rng.integers(len(damaged) // 2, size=rng.integers(100)):
        damaged[at : at + rng.integers(3)] = rng.bytes(rng.integers(3))
    head = stream[: rng.integers(1, 8)]  # Beginnings of frames, without their ends.
    noise = damaged + rng.bytes(rng.integers(3000)) + (garbage + head) * repeats
    whole, sound = decoded(name, [stream]), stream[len(stream) // 2 + rng.integers(20) :]
    tail = len(whole) // 3
    assert decoded(name, split(bytes(noise) + sound, rng))[-tail:] == whole[-tail:]


@pytest.mark.parametrize("name", BASES + LIDARS)
def test_noise_is_not_taken_for_readings_by_a_driver_and_does_not_crash_an_emulator(name):
    rng = np.random.default_rng(0)
    assert len(decoded(name, [rng.bytes(1000) for _ in range(100)])) < 13
    driver, robot = driver_of(name)
    chassis = Chassis(make_simulator("fast", PlantSetup(robot, contract_room())), robot)
    firmware = registry.load("emulator", name)(chassis)
    for tick in range(200):
        driver.exchange(tick * TICK, noise := rng.bytes(200))
        firmware.hear(tick * TICK, noise), firmware.run(tick * TICK)
    assert not driver.is_ready


@seeded
@given(st.lists(st.tuples(st.integers(0, 255), st.binary(max_size=30)), min_size=30))
def test_an_emulated_crazyflie_still_answers_after_any_packets(packets):
    drone = CrazyflieEmulator(False, None)
    for header, data in packets:
        drone.hear(bytes([header]) + data)
    assert drone.hear(b"\xfd\0").startswith(b"\xfdBitcraze Crazyflie")


def test_the_ld19s_manual(frames):
    driver = driver_of("ld19")[0]
    driver.exchange(0, frame := bytes.fromhex(frames["ld19_manual"]["hex"]))
    returns = driver.take()
    assert (returns[0], returns[-1]) == ((-324.27, 224), (pytest.approx(-334.7), 192))
    assert ld19.crc8(frame[:-1]) == frame[-1]


def test_the_lds02s_beam_leaves_askew():
    assert lds02.Lds02.corrected((-90, 1000)) == pytest.approx((-84.374, 1010.77), abs=0.01)


def test_a_kobukis_frames(frames):
    dump = frames["kobuki_truncated_feedback"]
    report = driver_of("kobuki")[0].decode(dict(kobuki.parts_of(bytes.fromhex(dump["hex"]))))
    assert (report.time, report.counts, report.volts) == (16.792, (72, 1037), 16.3)
    assert math.degrees(report.heading) == pytest.approx(27.28)
    assert kobuki.packet((4, b"\0")) == bytes.fromhex(frames["kobuki_sound_on"]["hex"])


@pytest.mark.parametrize(
    ("rims", "speed", "radius"),
    [((200, 200), 200, 0), ((-115, 115), 115, 1), ((85, 315), 315, 200), ((315, 85), 315, -200),
     ((-85, -315), -315, 200), ((300, 301), 300, 0)],
)  # fmt: skip
def test_a_kobuki_is_told_its_outer_wheels_speed(rims, speed, radius):
    frame = kobuki.drive(*(each / 35 for each in rims))
    assert np.frombuffer(frame[5:9], "<i2").tolist() == pytest.approx([speed, radius], abs=1)


def test_the_open_interfaces_example(frames):
    frame = bytes.fromhex(frames["create2_stream"]["hex"])
    assert create2.values_of(frame, {29: 2, 13: 1}) == {29: 537, 13: 0}
    assert not create2.values_of(frame[:-1] + b"\0", {29: 2, 13: 1})


def test_dynamixels_examples_and_stuffing(frames):
    examples = [
        bytes.fromhex(text) for key, text in frames["dynamixel2"].items() if key != "origin"
    ]
    assert opencr.packet_framer().feed(b"".join(examples)) == examples
    assert [opencr.packet(*opencr.contents_of(each)) for each in examples] == examples
    stuffed = opencr.packet(200, 3, data := b"\xff\xff\xfd\x00\xff\xff\xfd\xfd")
    assert stuffed.count(b"\xff\xff\xfd\xfd") == 2
    assert opencr.contents_of(stuffed) == (200, 3, data)


def test_a_real_rplidars_answers_start_the_scan(frames):
    answers = {
        bytes.fromhex(a): bytes.fromhex(b) for a, b in frames["rplidar_a1_exchange"]["exchanges"]
    }
    driver, sent = driver_of("rplidar")[0], [b""]
    for tick in range(20):
        sent.append(driver.exchange(tick * TICK, answers.get(sent[-1], b"")))
    assert b"".join(sent).hex(" ") == "a5 25 a5 50 a5 52 a5 20"
    assert not driver.dtr
    assert rplidar.request(0x82, b"\3\0\0\0\0") in answers


def test_an_opencrs_last_percentage_is_not_believed_once_the_battery_is_flat():
    driver, robot = driver_of("opencr")
    simulator = make_simulator("fast", for_emulation(PlantSetup(robot, contract_room())))
    firmware, said, charges = (
        registry.load("emulator", "opencr")(Chassis(simulator, robot)),
        b"",
        [],
    )
    for tick in range(40):
        firmware.chassis.charge = 0.3 if tick < 20 else -0.1
        said = firmware.hear(tick * TICK, driver.exchange(tick * TICK, said))
        said += firmware.run((tick + 1) * TICK)
        charges += [report.charge for report in driver.take()]
    assert set(charges) >= {0.3, 0.0}
    assert charges[-1] == 0
