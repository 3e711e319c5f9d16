"""Injects faults into running systems of both families, and tells how soon the robot stopped.

The nodes are processes that talk over DDS in real time; robots and devices are simulated or
emulated. Each fault strikes at a random moment while the policy moves the robot, and is then
mended. `worst_stop_s` is until a ground robot is told to stop for good, and `worst_hold_s` until a
drone flies level at under 0.2 m/s. A runaway is a robot that did not stop, or a drone that fell or
did not land. `worst_lost_s` is of the steps that a recording lacks. `disturbed` counts the other
trials that went wrong. Where only the firmware is left, the result stands apart.

A full disk needs root. The whole takes about three hours, on a quiet machine.
"""

import sys
import tempfile
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from faulting.catalogue import CATALOGUE, Fault
from faulting.injections import DAMAGES, disk_full, small_disk
from faulting.launches import SHIPPED, interrupt_after, start_with
from faulting.rig import Halt, Rig

from alight.errors import AlightError, exit_on_wrong_input
from alight.util.progress import progress_bar
from alight.util.signals import interruptible
from alight_cli.output import json_option, report, seed_option
from alight_policies.runtime.takeover import CHANGE_BATTERY
from alight_ros.running import ros_session

_WATCHED_SECONDS, _LONGEST_WAIT, _LATEST_CTRL_C = 2.0, 30.0, 8.0
_SETTLING = 4.0  # Seconds for DDS to forget a plant that is gone, and for drones to land.


class Trial(NamedTuple):
    halt: Halt | None = None
    """Where the robot ought to stop."""
    problem: str = ""
    """Where it ought to go on, or never to start: what happened instead."""
    lost_s: float = 0.0


def try_fault(rig: Rig, fault: Fault, random: np.random.Generator) -> Trial:
    rig.set_off(needs_learner="learner" in fault.name)
    rig.watcher.spin(random.uniform(0.2, 0.7))
    rig.set_off()
    with fault.injection(rig):
        if fault.due == "goes on":
            rig.watcher.spin(_WATCHED_SECONDS)
            trial = Trial(problem=_disturbance(rig, fault))
        elif fault.due == "waits":
            has_stopped = rig.watcher.spin(_LONGEST_WAIT, lambda: not rig.status["started"])
            rig.watcher.spin(_SETTLING)
            trial = Trial(problem="" if has_stopped else "the pilot does not wait for start")
        else:
            trial = Trial(rig.halt(lands=fault.due != "hovers"))
    trial = trial._replace(lost_s=rig.lost_seconds())
    rig.revive()
    if trial.problem.endswith(CHANGE_BATTERY):  # A long run uses several, and that tells nothing.
        return try_fault(rig, fault, random)
    return trial


def _disturbance(rig: Rig, fault: Fault) -> str:
    if died := [name for name in rig.dead if fault.name != f"{name} killed"]:
        return f"{died[0]} died"
    rig.status = {}
    goes_on = rig.watcher.spin(_LONGEST_WAIT, lambda: rig.driver == "policy" and rig.is_moving())
    return "" if goes_on else f"it stands: {rig.status.get('reason')}"


def trials_on_rigs(
    is_chosen: Callable[[str], bool], count: int, seed: int, folder: Path
) -> Iterator[tuple[str, Trial]]:
    """A system that does not recover costs that trial, and is built anew."""
    random = np.random.default_rng(seed)
    for system, (kind, faults) in CATALOGUE.items():
        due = deque(x for x in faults for _ in range(count) if is_chosen(f"{system}: {x.name}"))
        while due:
            with ExitStack() as stack:
                (place := Path(tempfile.mkdtemp(dir=folder), system)).mkdir()
                can_fill = stack.enter_context(small_disk(place / "recording"))
                rig = kind(stack, place, seed)
                while due:
                    name = f"{system}: {(fault := due.popleft()).name}"
                    if fault.injection is disk_full and not can_fill:
                        click.echo(f"{name} is left out, as it needs root", err=True)
                        continue
                    try:
                        yield name, try_fault(rig, fault, random)
                    except (AlightError, TimeoutError) as error:
                        yield name, Trial(problem=str(error))
                        break


def launches(seed: int) -> dict[str, Callable[[Path], str]]:
    random, found = np.random.default_rng(seed), dict[str, Callable[[Path], str]]()

    def interrupt(system: str, folder: Path) -> str:
        return interrupt_after(random.uniform(0, _LATEST_CTRL_C), system, folder)

    for system in SHIPPED:
        found[f"up {system}: Ctrl-C"] = partial(interrupt, system)
        found |= {f"up {system}: policy {x}": partial(start_with, x, system) for x in DAMAGES}
    return found


def row_of(trials: list[Trial]) -> dict[str, Any]:
    halts = [each.halt for each in trials if each.halt]
    row: dict[str, Any] = {"trials": len(trials)}
    if halts:
        row["stop_s"] = max((x.seconds for x in halts if x.seconds is not None), default=None)
        row["runaways"] = sum(each.seconds is None or not each.is_unharmed for each in halts)
    if problems := [each.problem for each in trials if each.problem]:
        row |= {"disturbed": len(problems), "problem": problems[0]}
    return row | {"lost_s": max(each.lost_s for each in trials)}


def figures_of(trials: dict[str, list[Trial]]) -> dict[str, Any]:
    rows = {name: row_of(each) for name, each in trials.items()}
    of_rigs = {
        f"{system}: {fault.name}": (kind.family, fault.due)
        for system, (kind, faults) in CATALOGUE.items()
        for fault in faults
    }
    firmware = {x: rows.pop(x) for x in list(rows) if of_rigs.get(x, ("", ""))[1] == "firmware"}

    def worst_stop(family: str) -> float | None:
        own = (row for name, row in rows.items() if name in of_rigs and of_rigs[name][0] == family)
        return max((row["stop_s"] for row in own if row.get("stop_s") is not None), default=None)

    return {
        "worst_stop_s": worst_stop("ground"),
        "worst_hold_s": worst_stop("quadrotor"),
        "runaways": sum(row.get("runaways", 0) for row in rows.values()),
        "worst_lost_s": max((row["lost_s"] for row in (rows | firmware).values()), default=0.0),
        "disturbed": sum(row.get("disturbed", 0) for row in rows.values()),
        "faults": rows,
        "firmware_only": firmware,
    }


@click.command(help=__doc__)
@click.option("--trials", type=click.IntRange(1), default=20, show_default=True, help="Of each.")
@click.option("--only", multiple=True, metavar="PATTERN", help="Such as 'swarm: *' or '*killed'.")
@seed_option
@json_option
def main(trials: int, only: tuple[str, ...], seed: int, as_json: bool) -> None:
    def is_chosen(name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in only or ["*"])

    names = [f"{x}: {fault.name}" for x, (_, faults) in CATALOGUE.items() for fault in faults]
    names += launches(seed)
    if not (count := sum(map(is_chosen, names))):
        raise AlightError(f"no fault matches --only. They are: {'; '.join(names)}")
    done = defaultdict[str, list[Trial]](list)
    with tempfile.TemporaryDirectory() as folder, progress_bar("faults", count * trials) as bar:

        def note(name: str, trial: Trial) -> None:
            done[name].append(trial)
            bar.update()
            if len(done[name]) == trials:
                bar.write(f"{name}: {row_of(done[name])}", file=sys.stderr)

        with ros_session(True, ["faults"]), interruptible(130):
            for name, trial in trials_on_rigs(is_chosen, trials, seed, Path(folder)):
                note(name, trial)
        for name, launch in launches(seed).items():
            for _ in range(trials * is_chosen(name)):
                note(name, Trial(problem=launch(Path(folder))))
    figures = figures_of(done)
    if not as_json:
        firmware = {f"firmware only, {x}": row for x, row in figures.pop("firmware_only").items()}
        figures = figures.pop("faults") | firmware | figures
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
