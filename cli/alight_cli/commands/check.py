import json
import os
from itertools import count
from pathlib import Path
from typing import Any

import click

from alight.errors import AlightError
from alight_cli.output import (
    PATH,
    discovery_option,
    force_option,
    json_option,
    namespace_option,
    printable,
    report,
)

_DEVICES = "base", "base_port", "lidar", "lidar_port", "uris"
_TOPICS = "scan", "odom", "cmd_vel", "map", "pose", "joy", "battery"
_FRAMES = "map", "odom", "base"
_NO_FIGURES = {"draft": "", "guessed": [], "preset": "", "train": "", "guard": "", "launch": ""}
_NEXT = {
    "draft": "The robot's file is drafted in {}.",
    "guessed": "Check its guesses against the robot: {}.",
    "preset": "The preset {} fits this robot.",
    "train": "\nNo shipped policy fits it, so train one first:\n\n    {}",
    "guard": "\nIts base needs a guard. On the robot's own computer, run:\n\n    {}",
    "launch": "\nTo run it:\n\n    {}",
}
SAW = ("forward,left", "forward,right", "backward,left", "backward,right")


def _names(command: Any) -> Any:
    """The options that are the launch arguments of the same names."""
    for names, kind in ((_FRAMES, "frame"), (_TOPICS, "topic")):
        for name in reversed(names):
            flag, text = f"--{name.replace('_', '-')}-{kind}", f"The robot's name for that {kind}."
            command = click.option(flag, default="", metavar="NAME", help=text)(command)
    return command


@click.command("check")
@click.option("--robot", help="A preset or a YAML file.  [default: drafted, or turtlebot3]")
@click.option(
    "--plant",
    default="external",
    help="external: whatever runs on the topics. hardware: start the drivers. Or a simulator.",
)
@click.option("--base", default="", help="For hardware, in place of the robot file's.")
@click.option("--base-port", default="")
@click.option("--lidar", default="", help="Likewise.")
@click.option("--lidar-port", default="")
@click.option("--uris", default="", help="For Crazyflies: cflib's, or a crazyflies.yaml.")
@click.option("--isaac-python", default="", help="For isaac, in place of ISAAC_PYTHON.")
@namespace_option(help="Of topics.")
@_names
@click.option("--remap", default="", metavar="FROM:=TO,...", help="Names of other topics.")
@discovery_option()
@click.option("--move/--no-move", "--yes", default=None, help="[default: ask]")
@click.option("--saw", type=click.Choice(SAW), help="How it drove and turned.  [default: ask]")
@click.option(
    "--out", type=PATH, metavar="FILE", help="For the draft.  [default: a new robot.yaml]"
)
@force_option
@json_option
def command(robot: str | None, plant: str, out: Path | None, as_json: bool, **options: Any) -> int:
    """Find what is wrong with a new robot, and print the lines of its file that fix it.

    Without --robot, it finds a running ground robot's topics, drafts its file, and prints the
    command that runs it.

    It checks the types and rates of the topics. Of a ground robot it also checks the clocks and the
    lidar's view and, once you confirm, drives 0.3 m and back and turns left, to check the wheels,
    the lidar's mount, the delay and stopping on silence. Crazyflies get their checks before
    take-off, and a simulator those of the plant contract. The exit status is 1 if there is a fault.
    """
    from alight.core.checks import Check, Outlook
    from alight.core.family import EXTERNAL, HARDWARE, family_of
    from alight.robots.loading import DEFAULT_ROBOT, load_robot
    from alight_ros.checking import CheckRun

    devices = {name: value for name in _DEVICES if (value := options.pop(name))}
    options["frames"] = {f"{name}_frame": options.pop(f"{name}_frame") for name in _FRAMES}
    options["remappings"] = _remappings(options)
    if robot is None and plant == EXTERNAL:
        options["draft"] = _draft_path(out, options["force"])
    elif out:
        raise AlightError("--out is for a draft, which needs --plant external and no --robot")
    options["robot_name"] = robot or str(options.get("draft", DEFAULT_ROBOT))
    run = CheckRun(load_robot(DEFAULT_ROBOT if robot is None else robot), plant, devices, **options)
    if devices and plant != HARDWARE and not plant.startswith("emulated-"):
        raise AlightError("devices and ports are for --plant hardware. Add that")
    if run.isaac_python and plant != "isaac":
        raise AlightError("--isaac-python is for --plant isaac. Add that")
    checks = family_of(run.robot).checks()
    results: Any = (checks.on_robot if plant in (EXTERNAL, HARDWARE) else checks.in_simulator)(run)
    results, figures = results if isinstance(results, Outlook) else (results, {})
    if not all(isinstance(each, Check) for each in results):
        _show_findings(results, _NO_FIGURES | figures, as_json)
        return int(any(each.fault for each in results))
    passed = not any(problem for _, problem in results)
    report({name: problem or "ok" for name, problem in results} | {"passed": passed}, as_json)
    return int(not passed)


def _draft_path(out: Path | None, force: bool) -> Path:
    """By default the first of robot.yaml, robot-2.yaml and so on that is free. Even
    `force` replaces no file that the user has not named: that may hold their corrections."""
    from alight.util.outputs import check_outputs

    paths = (Path(f"robot-{number}.yaml" if number > 1 else "robot.yaml") for number in count(1))
    out = out or next(each for each in paths if not os.path.lexists(each))
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise AlightError(f"--out {out} is no robot file. Give a name such as robot.yaml")
    check_outputs([out], force)
    return out


def _remappings(options: dict[str, Any]) -> dict[str, str]:
    """It takes the options that name topics out of `options`."""
    from alight_ros.names import ARGUMENTS, check_topic, remappings_of, rules_in

    try:
        given = {usual: check_topic(options.pop(name)) for usual, name in ARGUMENTS.items()}
        rules = [each for each in given.items() if each[1]] + rules_in(options.pop("remap"))
    except ValueError as error:
        raise AlightError(f"{error}. See `alight check --help`") from error
    return remappings_of(rules, options["namespace"])


def _show_findings(findings: list[Any], figures: dict[str, Any], as_json: bool) -> None:
    from alight.core.checks import lines_of

    faults, lines = [each.fault for each in findings if each.fault], lines_of(findings)
    if as_json:
        document = {"passed": not faults, "faults": faults, "robot_file": lines} | figures
        click.echo(json.dumps(document | {"findings": [each._asdict() for each in findings]}))
        return
    width = max(len(each.name) for each in findings) + 2
    for name, measured, fault, advice, _ in findings:
        click.echo(f"{'FAULT' if fault else 'ok':7}{name:{width}}{printable(measured)}")
        if fault or advice:
            click.echo(f"{'':{7 + width}}{printable(': '.join(filter(None, (fault, advice))))}")
    if lines:
        click.echo("\nMerge these into the robot file:\n\n" + "\n".join(lines))
    figures = figures | {"guessed": ", ".join(figures["guessed"])}
    if said := [words.format(figures[key]) for key, words in _NEXT.items() if figures[key]]:
        click.echo("\n" + "\n".join(said).lstrip())
