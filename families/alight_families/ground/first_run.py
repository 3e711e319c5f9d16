"""From `alight check` to a first run: the draft of a robot's file, and the commands that follow."""

import math
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from alight.core.checks import Finding, Outlook
from alight.errors import AlightError
from alight.ground.importing.controller import PARAMETERS
from alight.ground.importing.running import Drafted, Heard, draft_running
from alight.ground.mount import Mount
from alight.robots.ground import Robot
from alight.robots.loading import of_family
from alight.util.files import new_run_folder
from alight.util.outputs import check_outputs, write_outputs
from alight_families.ground.survey import Survey
from alight_hardware.ground.bringup.standing import rate_of
from alight_hardware.ground.bringup.watching import Watched
from alight_policies.runtime.policy import load_policy, shipped_names
from alight_ros.checking import CheckRun
from alight_ros.names import arguments_for, guard_command, words_for

_MOUNT = "lidar's mount"


def look_ahead(
    run: CheckRun, survey: Survey, watched: Watched, exposure: Callable[[Robot], str]
) -> tuple[Robot, Outlook]:
    """The robot, which is drafted if the user has named none."""
    robot, mount, found, figures = run.robot, survey.mount(), [], {}
    if run.draft:
        draft, robot, preset, _ = drafted = _write_draft(
            run.draft, run.force, survey, watched, mount
        )
        found = list(_draft_findings(drafted))
        guessed = [key for key, entry in draft.entries.items() if not entry.is_read]
        figures = {"draft": str(run.draft), "guessed": guessed, "preset": preset}
    found += [_mount_finding(mount, robot)] if mount else []
    return robot, Outlook(found, figures | _commands(run, robot, survey, bool(exposure(robot))))


def _write_draft(
    out: Path, force: bool, survey: Survey, watched: Watched, mount: Mount | None
) -> Drafted:
    scans = [scan for _, scan in watched.scans], rate_of(watched.scans), survey.scan_frame
    placed, controller = mount.values() if mount else {}, survey.controller(PARAMETERS)
    heard = Heard(survey.description(), *scans, placed, controller, survey.base_frame)
    drafted = draft_running(heard)
    check_outputs([out], force)
    write_outputs({out: drafted.draft.text().encode()})
    return drafted


def _draft_findings(drafted: Drafted) -> Iterator[Finding]:
    """The safety filter relies on the footprint and the mount, so a guess at either is a fault."""
    draft, (length, width) = drafted.draft, np.ptp(drafted.robot.footprint.outline(), axis=0)
    size = Finding("size", f"{length:.2f} m long, {width:.2f} m wide")
    if drafted.size_unknown:
        cure = f"{drafted.size_unknown}. Measure the robot, and correct `footprint` in the draft"
        size = size._replace(fault="its size is a guess", advice=cure)
    yield size
    if not draft.entries["lidar.yaw"].is_read:
        cure = "publish the scan's frame in TF, or correct `lidar` in the draft"
        yield Finding(_MOUNT, "not known", "its lidar's mount is a guess", cure)
    notes = [each for each in draft.notes if each != drafted.size_unknown]
    yield from (Finding("description", "read", advice=note) for note in notes)


def _mount_finding(mount: Mount, robot: Robot) -> Finding:
    values = mount.values()
    measured = f"x {values['x']:g} m, y {values['y']:g} m, yaw {math.degrees(values['yaw']):.0f}"
    finding = Finding(_MOUNT, f"{measured} degrees in TF")
    if not (fault := mount.fault(robot.lidar)):
        return finding
    fix = {"lidar": mount.correction(robot.lidar)}
    return finding._replace(fault="TF disagrees", advice=fault, fix=fix)


def _commands(run: CheckRun, robot: Robot, survey: Survey, is_exposed: bool) -> dict[str, Any]:
    """Shell lines: `launch`, and `train` and `guard` if those must come first."""
    policy, train = _shipped_policy(robot), []
    if not policy:
        folder = new_run_folder("nav")
        train = ["alight", "train", "nav", f"--robot={run.robot_name}", f"--out={folder}"]
        policy = str(folder / "policy.onnx")
    given = {"plant": "external", "robot": run.robot_name, "policy": policy, **run.frames}
    given["namespace"] = run.namespace * (run.namespace != "/")
    given["discovery"] = run.discovery * (run.discovery != "auto")
    given["guard"] = "remote" * (is_exposed or survey.has_relay)
    given["use_sim_time"] = "true" * survey.is_on_simulated_time
    names = arguments_for({**survey.remappings(), **run.remappings})
    return {
        "train": shlex.join(train),
        "guard": guard_command(run.namespace, run.remappings) * is_exposed,
        "launch": shlex.join(["alight", "up", "nav", *words_for(given), *names]),
    }


def _shipped_policy(robot: Robot) -> str:
    """Of those that fit, the one whose robot drives most like this one; or empty."""
    unlikeness = {}
    for name in (each for each in shipped_names() if each.startswith("nav-")):
        with suppress(AlightError):
            (policy := load_policy(name)).task_on(robot)
            here, there = (
                (x.limits.speed, x.limits.turn_rate, x.footprint.outer_radius, x.drive.track)
                for x in (robot, of_family(policy.metadata.robot, Robot))
            )
            unlikeness[name] = sum(abs(math.log(a / b)) for a, b in zip(here, there, strict=True))
    return min(unlikeness, key=unlikeness.__getitem__, default="")
