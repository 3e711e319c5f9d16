"""A ground robot's part in `alight check`: the plant contract, and the bring-up of a real one."""

import posixpath
import signal
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any

import click

from alight.core.checks import Check, Checks, Finding, Outlook
from alight.core.family import EXTERNAL, HARDWARE
from alight.core.topics import CMD_VEL, ODOM
from alight.errors import AlightError
from alight.ground.contract import check_contract, contract_room
from alight.plant import PlantSetup, make_simulator
from alight.robots.ground import Robot
from alight_families.ground.frame_names import FrameNames
from alight_families.ground.launch import SerialArguments
from alight_families.ground.topics import SCAN
from alight_hardware.fitting import fitted
from alight_hardware.ground.bringup import moving, standing
from alight_hardware.ground.bringup.diagnosis import Witness, diagnose
from alight_hardware.ground.bringup.watching import watch
from alight_ros.checking import CheckRun
from alight_ros.lookalikes import Naming
from alight_ros.parameters import REAL
from alight_ros.systems.processes import RunningSystem
from alight_ros.systems.system import PlacedArguments, System

_DISCOVERY_SECONDS, _STARTING_SECONDS = 6.0, 30.0
_MAY_MOVE = (
    f"The robot{{}} will drive {moving.DISTANCE} m and back, slowly, and then turn left. "
    "Watch it, with a hand near its switch. Move?"
)


class GroundChecks(Checks):
    def in_simulator(self, run: CheckRun) -> list[Check]:
        robot = fitted(run.robot, run.devices)
        setup = PlantSetup(robot, contract_room(robot), isaac_python=run.isaac_python)
        return check_contract(lambda: make_simulator(run.plant, setup), robot)

    def on_robot(self, run: CheckRun) -> Outlook:
        robot = fitted(run.robot, run.devices)
        with ExitStack() as stack:
            probe, plant = _connect(run, robot, stack)
            from alight_families.ground.survey import Survey

            survey = Survey(probe, plant, FrameNames(**run.frames))
            click.echo("listening...", err=True)
            watched = watch(plant, (None, standing.SECONDS))
            topics = list(probe.ends((SCAN, ODOM), [CMD_VEL]))
            named, unnamed = _as_found(run, probe.naming)
            found, figures = Outlook([], {})
            if run.plant == EXTERNAL and watched.scans and watched.odoms:
                from alight_families.ground.first_run import look_ahead

                robot, (found, figures) = look_ahead(named, survey, watched, plant.exposure)
            found = topics + found + standing.static_checks(watched, robot, bool(run.draft))
            if named != run:
                options = " ".join(probe.naming.words("/", as_options=True))
                found.append(Finding("names", f"found by their types: {options}"))
            if not any(each.fault for each in topics) and watched.scans and watched.odoms:
                found += _motion(run, robot, plant, watched.scans[-1][1], unnamed, stack)
        return Outlook(found, figures)


def _as_found(run: CheckRun, naming: Naming) -> tuple[CheckRun, str]:
    """The run with those names, and the topic of commands if the user has not named that."""
    named = run._replace(namespace=naming.namespace, remappings=naming.remappings)
    given, found = (
        posixpath.join(x.namespace, x.remappings.get(CMD_VEL.name, CMD_VEL.name))
        for x in (run, named)
    )
    return named, found * (found != given)


def _motion(
    run: CheckRun, robot: Robot, plant: Any, scan: Any, unnamed: str, stack: ExitStack
) -> list[Finding]:
    """It closes the `stack` before it asks what the user saw."""
    if unnamed and run.move:  # That may be somebody else's robot.
        return [Finding("motion", "not checked", advice=f"to drive {unnamed}, give those options")]
    try:
        moves = _move(plant, robot, scan, run.move, _MAY_MOVE.format(unnamed and f" on {unnamed}"))
    except AlightError as error:
        fault = "motion could not be checked" * (run.move is not False)
        return [Finding("motion", "not checked", fault, str(error))]
    stack.close()
    if moves is None:
        return [Finding("motion", "not checked")]
    return diagnose(moves, robot, partial(_witness, run), run.plant == EXTERNAL)


class _Drivers(FrameNames, SerialArguments, PlacedArguments):
    robot: Robot

    def describe(self) -> System:
        return self.around(self.serial_drivers(self.robot, "auto", is_whole=True), plant_kind=REAL)


def _connect(run: CheckRun, robot: Robot, stack: ExitStack) -> tuple[Any, Any]:
    """The probe, and the robot as a plant, once that has been heard or has had its time."""
    drivers = None
    if run.plant == HARDWARE:
        placed: dict[str, Any] = {
            "namespace": run.namespace,
            "discovery": run.discovery,
            **run.frames,
        }
        system = replace(_Drivers(robot=robot, **placed).describe(), remappings=run.remappings)
        drivers = stack.enter_context(RunningSystem(system, sys.stderr.buffer))
    probe = stack.enter_context(run.probe())
    if run.draft:
        probe.find((SCAN, ODOM), [CMD_VEL])
    from alight_families.ground.remote import RemotePlant

    plant, heard = stack.enter_context(closing(RemotePlant(probe))), set[str]()
    deadline = time.monotonic() + (_STARTING_SECONDS if drivers else _DISCOVERY_SECONDS)
    while len(heard) < 2 and time.monotonic() < deadline:
        if drivers and (ended := drivers.exit_status()) is not None:
            raise SystemExit(ended)  # The drivers have said why.
        (readings,) = plant.advance(0.1)
        heard |= {name for name in ("scan", "odom") if getattr(readings, name)}
    return probe, plant


def _move(
    plant: Any, robot: Robot, scan: Any, may_move: bool | None, question: str
) -> moving.Moves | None:
    """None if the user declines."""
    plant.check_is_free(robot)
    moving.check_room(scan, robot)
    if not (_ask(question) if may_move is None else may_move):
        return None
    for _, newer in watch(plant, (None, 1.5)).scans[-1:]:  # The question may have taken long.
        moving.check_room(newer, robot)
    plant.check_is_free(robot)
    click.echo("moving...", err=True)
    return moving.move(plant, robot)


def _witness(run: CheckRun) -> Witness | None:
    if run.saw is not None:
        return Witness("forward" in run.saw, "left" in run.saw)
    if run.move and not sys.stdin.isatty():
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
