"""What `alight check` does, for each kind of plant."""

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import click

from alight.core.family import HARDWARE
from alight.errors import AlightError
from alight.ground.contract import check_contract, contract_room
from alight.plant import PlantSetup, make_simulator
from alight.quadrotor.contract import check_swarm_contract, contract_simulator
from alight.robots import AnyRobot, Quadrotor, Robot
from alight.util.settings import validate
from alight_families.drivers import DriverArguments
from alight_hardware.ground.bringup import moving, standing
from alight_hardware.ground.bringup.diagnosis import Witness, diagnose
from alight_hardware.ground.bringup.findings import Finding, lines_of
from alight_hardware.ground.bringup.watching import watch
from alight_ros.discovery import process_environment, settled
from alight_ros.parameters import REAL
from alight_ros.systems.processes import RunningSystem

_DISCOVERY_SECONDS, _STARTING_SECONDS, _CONVERGING_SECONDS = 6.0, 30.0, 6.0


def contract_problems(plant: str, robot: AnyRobot, isaac_python: str = "") -> dict[str, str]:
    if isinstance(robot, Quadrotor):
        return dict(check_swarm_contract(lambda: contract_simulator(plant, robot), robot))
    setup = PlantSetup(robot, contract_room(), isaac_python=isaac_python)
    return dict(check_contract(lambda: make_simulator(plant, setup), robot))


def preflight_problems(plant: str, robot: Quadrotor) -> dict[str, str]:
    """Nothing is armed."""
    if plant != HARDWARE or robot.drivers.mocap:
        raise AlightError(
            "drones are checked with --plant hardware and --uris, or in a simulator. With motion "
            "capture, `alight up drivers` logs the same checks"
        )
    from alight_hardware.crazyflies.plant import CrazyfliePlant

    with closing(CrazyfliePlant(robot)) as drones:
        deadline = time.monotonic() + _CONVERGING_SECONDS
        while drones.problems and time.monotonic() < deadline:
            drones.advance(0.1)
        return {name: drones.takeoff_refusal(drone) for drone, name in enumerate(drones.names)}


@dataclass(frozen=True)
class Dialogue:
    """Each answer is asked for at the terminal, unless it was given."""

    move: bool | None
    saw: str | None

    def may_move(self) -> bool:
        question = (
            f"The robot will drive {moving.DISTANCE} m and back, slowly, and then turn left. "
            "Watch it, with a hand near its switch. Move?"
        )
        return bool(_ask(question)) if self.move is None else self.move

    def witness(self) -> Witness | None:
        if self.saw is not None:
            return Witness("forward" in self.saw, "left" in self.saw)
        if self.move and not sys.stdin.isatty():
            return None
        if (forward := _ask("Did it first drive forward?", None)) is None:
            return None
        left = _ask("Did it then turn left, counter-clockwise?", None)
        return None if left is None else Witness(forward, left)


def _ask(question: str, default: bool | None = False) -> bool | None:
    """None where nobody answers."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return click.confirm(question, default, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        return None
    finally:
        signal.signal(signal.SIGINT, handler)


def bring_up(
    robot: Robot, starts_drivers: bool, namespace: str, discovery: str, dialogue: Dialogue
) -> list[Finding]:
    given = {"robot": robot.name, "namespace": namespace, "discovery": discovery}
    arguments = validate(DriverArguments, given, "alight check")
    with _connected(robot, starts_drivers, arguments) as plant:
        _say("listening")
        watched = watch(plant, (None, standing.SECONDS))
        findings = plant.topics() + standing.static_checks(watched, robot)
        if any(x.fault for x in findings[:3]) or not (watched.scans and watched.odoms):
            return findings
        try:
            plant.check_is_free()
            moving.check_room(watched.scans[-1][1], robot)
            if not dialogue.may_move():
                return [*findings, Finding("motion", "not checked")]
            for _, scan in watch(plant, (None, 1.5)).scans[
                -1:
            ]:  # The question may have taken long.
                moving.check_room(scan, robot)
            plant.check_is_free()
            _say("moving")
            moves = moving.move(plant, robot)
        except AlightError as error:
            fault = "motion could not be checked" * (dialogue.move is not False)
            return [*findings, Finding("motion", "not checked", fault, str(error))]
    return findings + diagnose(moves, robot, dialogue.witness, has_own_drivers=not starts_drivers)


@contextmanager
def _connected(robot: Robot, starts_drivers: bool, arguments: DriverArguments) -> Iterator[Any]:
    os.environ.update(process_environment(os.environ, settled(arguments.discovery, starts_drivers)))
    from alight_families.ground.remote import RemotePlant
    from alight_ros.running import ros_session

    with ExitStack() as stack:
        status: Callable[[], int | None] = lambda: None  # noqa: E731
        if starts_drivers:
            drivers = arguments.serial_drivers(robot, "auto", is_whole=True)
            system = arguments.around(drivers, plant_kind=REAL)
            status = stack.enter_context(RunningSystem(system, sys.stderr.buffer)).exit_status
        stopping = stack.enter_context(ros_session(False, ["check"]))
        plant = stack.enter_context(closing(RemotePlant(robot, arguments.namespace, stopping)))
        deadline = time.monotonic() + (_STARTING_SECONDS if starts_drivers else _DISCOVERY_SECONDS)
        heard = set[str]()
        while len(heard) < 2 and time.monotonic() < deadline:
            if (ended := status()) is not None:
                raise SystemExit(ended)  # The drivers have said why.
            (readings,) = plant.advance(0.1)
            heard |= {name for name in ("scan", "odom") if getattr(readings, name)}
        yield plant


def _say(stage: str) -> None:
    click.echo(f"{stage}...", err=True)


def show(findings: list[Finding], as_json: bool) -> int:
    """Returns the exit status."""
    faults, lines = [each.fault for each in findings if each.fault], lines_of(findings)
    if as_json:
        document = {"passed": not faults, "faults": faults, "robot_file": lines}
        click.echo(json.dumps(document | {"findings": [each._asdict() for each in findings]}))
        return int(bool(faults))
    width = max(len(each.name) for each in findings) + 2
    for name, measured, fault, advice, _ in findings:
        click.echo(f"{'FAULT' if fault else 'ok':7}{name:{width}}{measured}")
        if fault or advice:
            click.echo(f"{'':{7 + width}}{': '.join(filter(None, (fault, advice)))}")
    if lines:
        click.echo("\nMerge these into the robot file:\n\n" + "\n".join(lines))
    return int(bool(faults))
