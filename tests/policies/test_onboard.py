"""The exported C: built for the host, and for an STM32F405 under QEMU."""

import math
import shutil
import subprocess
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from alight.errors import AlightError
from alight.flight.piloting import fly
from alight.flight.plant import SwarmSetup
from alight.flight.states import ROTORS, Commands, Sight, States
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.onboard import neighbour_packet
from alight.tasks.swarm.inputs import stock_terms
from alight.tasks.swarm.outcome import Scorer
from alight.tasks.swarm.task import SwarmTask
from alight.worlds import Box, Cylinder
from alight.worlds.room import load_room
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.quadrotor.exported import ExportedPolicy
from alight_hardware.emulators.quadrotor.plant import EmulatedSwarm
from alight_policies.onboard.project import export_for_crazyflie
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.swarm.pilot import SwarmPilot
from alight_policies.runtime.swarm.proposals import Proposer
from flying import (
    ROTORS_REARRANGED,
    hall,
    install_own,
    random_flights,
    simulator_with,
    untrained_policy,
)
from support import alight, figures

POLICY = load_policy("swarm-rotor")
ROBOT = POLICY.metadata.robot
FURNITURE = Box(1, 1, 0.5, 2, 1, 0, 0.8), Box(-1, 0, 0, 1, 2, 1.8, 2.2), Cylinder(0, -1, 0.3, 0, 3)
needs_arm = pytest.mark.skipif(
    not (shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm")),
    reason="gcc-arm-none-eabi and qemu-system-arm are not installed",
)


def built(folder, room, count=1):
    export_for_crazyflie(POLICY, ROBOT, room, folder)
    return ExportedPolicy(folder, count)


def cases_in(room, count, policy=POLICY):
    """Any raw state, goal and packet at each tick; and the thrusts that onnxruntime gives."""
    rng, airspace = np.random.default_rng(0), Airspace.of(room)
    proposer = Proposer(policy.task_on(ROBOT))
    for tick in range(count):
        if tick % 8 == 0:
            place = rng.uniform((-3, -3, 0.1), (3, 3, 2.8))
            others, heard = (place + rng.normal(0, 0.6, (rng.integers(5), 3))).round(3), None
            numbers = np.arange(len(others)) + 1 + 4 * (tick // 8 % 2)
        packet = b""
        if tick % 4 == 0:
            moves = rng.normal(0, 0.03, others.shape).round(3) * (heard is not None)
            others, heard, everyone = others + moves, moves / 0.04, np.full((9, 3), math.nan)
            everyone[0], everyone[numbers] = place, others
            packet = neighbour_packet(tick / 100, everyone, 0)
        turned = Rotation.from_euler("xyz", rng.normal(0, (0.3, 0.3, 2))).as_quat()
        own = States(
            *np.float32([place])[None],
            np.float32([turned]),
            *np.float32(rng.normal(0, 0.7, (2, 1, 3))),
        )
        goal = np.float32(place + rng.normal(0, 1.5, 3))
        offsets = np.vstack([others - own.positions, [[1e3] * 3]])[None]
        sight = Sight(
            goal[None],
            np.zeros((1, 3)),
            offsets,
            np.vstack([heard, np.zeros(3)]),
            airspace.around(own.positions.astype(float)),
            room.speed_limit,
        )
        thrusts = proposer.propose(own, sight, policy.act(proposer.observe(own, sight)))
        proposer.note(np.array([ROTORS]), thrusts)
        yield own, goal, packet, thrusts[0]


def test_from_raw_state_to_thrusts_it_matches_onnxruntime(tmp_path):
    exported, seen = built(tmp_path, room := hall(*FURNITURE)), []
    for tick, (own, goal, packet, thrusts) in enumerate(cases_in(room, 2000)):
        exported.hear(0, tick / 100, packet)
        assert exported.step(0, tick / 100, own, goal, tick / 100) == pytest.approx(
            thrusts, abs=1e-4
        )
        seen.append(thrusts)
    assert ((np.array(seen) > 0) & (np.array(seen) < 1)).mean() > 0.2  # Not all are clipped.


def lift(drone):
    return np.hypot(drone.below, 2) ** 2 / 10 - drone.action[1], 1


def timid(drone):
    return 1.0 if drone.below == 0 else 0.0


@pytest.mark.parametrize(
    ("frame_stack", "activation"),
    [
        (2, "elu"),
        *(pytest.param(1, x, marks=pytest.mark.slow) for x in ("tanh", "selu", "leaky_relu")),
    ],
)
def test_it_follows_any_terms_and_actions(tmp_path, monkeypatch, frame_stack, activation):
    install_own(monkeypatch, lift)
    changed = {"term": "velocity", "clip": [-0.5, 0.6], "scale": [1, 2, -3], "offset": 1}
    terms = [changed | {"history": 3}, "lift", *stock_terms(POLICY.task_on(ROBOT).settings)]
    settings = {"observation": terms, "action": ROTORS_REARRANGED, "frame_stack": frame_stack}
    policy, room = untrained_policy(SwarmTask(ROBOT, settings), activation), hall(*FURNITURE)
    export_for_crazyflie(policy, ROBOT, room, tmp_path)
    exported = ExportedPolicy(tmp_path, 1)
    for tick, (own, goal, packet, thrusts) in enumerate(cases_in(room, 100, policy)):
        exported.hear(0, now := tick / 100, packet)
        assert exported.step(0, now, own, goal, now) == pytest.approx(thrusts, abs=1e-4)


def test_what_the_firmware_would_work_out_otherwise_is_refused(tmp_path, monkeypatch):
    install_own(monkeypatch, timid)

    def export(**settings):
        policy = untrained_policy(SwarmTask(ROBOT, {"action": "rotor", **settings}))
        export_for_crazyflie(policy, ROBOT, hall(), tmp_path / "out")

    with pytest.raises(AlightError, match="term timid, which cannot be written as C"):
        export(observation=["goal", "timid"])
    with pytest.raises(AlightError, match="acts at 50 Hz, and the firmware at 100"):
        export(control_rate=50)
    own = type("Own", (SwarmTask,), {"observe": lambda *_: None})
    monkeypatch.setattr("alight_policies.runtime.policy.make_task", lambda _, *rest: own(*rest))
    with pytest.raises(AlightError, match="own `observe` the firmware would not run"):
        export()
    assert not (tmp_path / "out").exists()


@needs_arm
@pytest.mark.parametrize("obstacles", [12, 200])
def test_on_an_stm32f405_it_matches_within_its_time_and_memory(tmp_path, obstacles):
    places = np.random.default_rng(1).uniform(-4, 4, (obstacles - len(FURNITURE), 2)).tolist()
    room = hall(*FURNITURE, *(Cylinder(x, y, 0.05, 0, 3) for x, y in places))
    export_for_crazyflie(POLICY, ROBOT, room, tmp_path)
    cases, harness = list(cases_in(room, 200)), Path(__file__).with_name("stm32")
    rows = (
        [
            *(f"{x:.9e}f" for x in np.hstack([*(part[0] for part in own), goal, 0, 0, 0])),
            len(packet),
            *packet,
        ]
        for own, goal, packet, _ in cases
    )
    (tmp_path / "src/cases.h").write_text("".join(f"{{{', '.join(map(str, x))}}},\n" for x in rows))
    flags = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -O2 -fno-math-errno"
    flags += " -Wall -Wdouble-promotion -Werror -Wno-missing-braces -nostartfiles"
    flags += " --specs=nano.specs -I. -o image alight_policy.c alight_network.c alight_room.c"
    command = [
        "arm-none-eabi-gcc",
        *flags.split(),
        harness / "main.c",
        "-T",
        harness / "f405.ld",
        "-lm",
    ]
    subprocess.run(command, cwd=tmp_path / "src", check=True)
    assert b"malloc" not in subprocess.check_output(["arm-none-eabi-nm", tmp_path / "src/image"])
    qemu = "qemu-system-arm -M netduinoplus2 -nographic -nic none -icount shift=0"
    qemu += " -semihosting -kernel image"
    run = subprocess.run(
        qemu.split(),
        cwd=tmp_path / "src",
        capture_output=True,
        timeout=60,
        stdin=subprocess.DEVNULL,
    )
    ticks_of_a_million, *words, ram = (int(word, 16) for word in run.stderr.split())
    steps = np.array(words, np.uint32).reshape(len(cases), 5)
    error = np.abs(steps[:, 1:].copy().view(np.float32) - [each[3] for each in cases]).max()
    instructions = steps[:, 0].max() * 1e6 / ticks_of_a_million
    print(f"error {error:.1e}, {instructions:.0f} instructions, {ram} bytes of RAM")
    assert error < 1e-4
    assert 20_000 < instructions < 150_000
    assert 2_000 < ram < 16_000


def fly_exported(folder, flight, seed):
    exported = built(folder, flight.room, count := len(flight.starts))
    scorer = Scorer(flight, ROBOT.radius)
    with closing(
        simulator_with("pybullet", flight.starts, flight.room, ROBOT, True, seed)
    ) as plant:
        while plant.time < 15:
            readings, now, goals = plant.advance(0.01), plant.time, flight.goals_at(plant.time)
            for drone in range(count) if (heard := readings.broadcast) else ():
                exported.hear(
                    drone, now, neighbour_packet(heard.stamp, heard.states.positions, drone)
                )
            thrusts = [exported.step(x, now, readings.own, goals[x], now) for x in range(count)]
            plant.send(Commands(np.full(count, ROTORS), np.array(thrusts, float)))
            scorer.watch(now, plant.truth(), goals)
    return scorer.success


@pytest.mark.parametrize("flights", [1, pytest.param(25, marks=pytest.mark.slow)])
def test_built_for_the_host_it_flies_the_published_task_in_pybullet(tmp_path, flights):
    planned = random_flights("10x10x10", None, "own", 8)
    successes = [fly_exported(tmp_path, planned(index), index) for index in range(flights)]
    print(f"{np.sum(successes)} of {np.size(successes)} drones")
    assert np.mean(successes) >= 0.97


def test_stale_news_is_not_flown_by_and_a_value_that_is_not_finite_hands_over(tmp_path):
    exported, own = built(tmp_path, hall(), 2), States.at_rest(2)
    own.positions[:] = here = np.array([0.0, 0.0, 1.0])
    far = here + 2

    def both(now, goals, set_at):
        exported.rest(0), exported.rest(1)
        return [exported.step(x, now, own, goals[x], set_at[x]).tolist() for x in (0, 1)]

    assert np.array_equal(*both(9, (far, here), (8.6, 9)))
    assert not np.allclose(*both(9, (far, here), (8.8, 9)))
    for now, x in (
        (9.0, 0.4),
        (9.04, 0.35),
    ):  # To the first it comes nearer; to the second it stands.
        exported.hear(0, now, neighbour_packet(now, np.array([here, (x, 0, 1)]), 0))
        exported.hear(1, now, neighbour_packet(now, np.array([here, (0.35, 0, 1)]), 0))
    for packet in b"", b"\xa1", b"\xa1\x01\x02", bytes(30), b"\xa1" * 37:
        exported.hear(0, 9.05, packet)
    assert not np.allclose(*both(9.1, (here, here), (9.1, 9.1)))
    assert np.array_equal(*both(9.6, (here, here), (9.6, 9.6)))

    for part in (*own, far[None]):
        before, part[0, 2] = part[0, 2], math.nan
        assert exported.step(0, 9.6, own, far, 9.6) is None
        part[0, 2] = before
        assert exported.step(0, 9.6, own, far, 9.6) is None
        exported.rest(0)
        assert exported.step(0, 9.6, own, far, 9.6) is not None


def test_the_driver_sends_goals_and_neighbours_to_the_policy_on_board(tmp_path):
    room, pads = (
        load_room("4x4x2", 0),
        np.array([(-1, 0, ROBOT.radius, 0), (1, 0, ROBOT.radius, 2)]),
    )
    export_for_crazyflie(POLICY, ROBOT, room, tmp_path)
    with closing(EmulatedSwarm("fast", SwarmSetup(ROBOT, room, 2), Faults(), tmp_path)) as swarm:
        swarm.reset(pads, 0)
        pilot = SwarmPilot(POLICY, ROBOT, room, swarm.names, is_on_board=True)
        pilot.go_to(goals := np.array([(1.0, 0, 1), (-1, 0, 1)]))
        pilot.start()
        moments = list(islice(fly(swarm, pilot), 200))
        assert swarm.bench.drones[0].setpoint.mode == "position"
        assert moments[-1].truth.states.positions == pytest.approx(goals, abs=0.15)
        assert moments[-1].readings.charges.min() > 0.9  # Although no thrust is logged.
        assert min(math.dist(*each.truth.states.positions) for each in moments) > 0.2

        swarm.bench.drones[0].parameters.values["alight.enable"] = 0
        pilot.go_to(goals + np.array([0, 1, 0]))
        positions = list(islice(fly(swarm, pilot), 100))[-1].truth.states.positions
        assert positions[:, 1] == pytest.approx([0, 1], abs=0.2)

        swarm.driver.drones[0]._build = swarm.bench.build._replace(room=1)
        assert "not built for this policy and this world" in swarm.driver.takeoff_refusal(0)


def test_the_command_writes_a_project_and_refuses_what_cannot_fly_on_board(tmp_path):
    arguments = "--to", "crazyflie", "--out", tmp_path / "a", "--world", "10x10x10:3"
    assert figures("export", "swarm-rotor", *arguments, "--density", 0.2)["obstacles"] == 12
    assert "CONFIG_CONTROLLER_OOT=y" in (tmp_path / "a/oot-config").read_text()
    assert "gives velocities" in alight("export", "swarm-velocity", *arguments).stderr
    (tmp_path / "Makefile").write_text("mine")
    with pytest.raises(AlightError, match="another project's"):
        export_for_crazyflie(POLICY, ROBOT, hall(), tmp_path)
    with pytest.raises(AlightError, match="too large to take on board"):
        export_for_crazyflie(POLICY, ROBOT, replace(hall(), bounds=(0, 0, 40, 4)), tmp_path / "b")
