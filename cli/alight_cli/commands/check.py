import json
from typing import Any

import click

from alight.errors import AlightError
from alight_cli.output import discovery_option, json_option, namespace_option, report

_DEVICES = "base", "base_port", "lidar", "lidar_port", "uris"
_TOPICS = "scan", "odom", "cmd_vel", "map", "pose", "joy", "battery"
_FRAMES = "map", "odom", "base"
SAW = ("forward,left", "forward,right", "backward,left", "backward,right")


def _names(command: Any) -> Any:
    """The options that are the launch arguments of the same names."""
    for names, kind in ((_FRAMES, "frame"), (_TOPICS, "topic")):
        for name in reversed(names):
            flag, text = f"--{name.replace('_', '-')}-{kind}", f"The robot's name for that {kind}."
            command = click.option(flag, default="", metavar="NAME", help=text)(command)
    return command


@click.command("check")
@click.option("--robot", default="turtlebot3", help="A preset or a YAML file.")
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
@json_option
def command(robot: str, plant: str, as_json: bool, **options: Any) -> int:
    """Find what is wrong with a new robot, and print the lines of its file that fix it.

    It checks the types and rates of the topics. Of a ground robot it also checks the clocks and the
    lidar's view and, once you confirm, drives 0.3 m and back and turns left, to check the wheels,
    the lidar's mount, the delay and stopping on silence. Crazyflies get their checks before
    take-off, and a simulator those of the plant contract. The exit status is 1 if there is a fault.
    """
    from alight.core.checks import Check
    from alight.core.family import EXTERNAL, HARDWARE, family_of
    from alight.robots.loading import load_robot
    from alight_ros.checking import CheckRun

    devices = {name: value for name in _DEVICES if (value := options.pop(name))}
    options["frames"] = {f"{name}_frame": options.pop(f"{name}_frame") for name in _FRAMES}
    options["remappings"] = _remappings(options)
    run = CheckRun(load_robot(robot), plant, devices, **options)
    if devices and plant != HARDWARE and not plant.startswith("emulated-"):
        raise AlightError("devices and ports are for --plant hardware. Add that")
    if run.isaac_python and plant != "isaac":
        raise AlightError("--isaac-python is for --plant isaac. Add that")
    checks = family_of(run.robot).checks()
    results: Any = (checks.on_robot if plant in (EXTERNAL, HARDWARE) else checks.in_simulator)(run)
    if not all(isinstance(each, Check) for each in results):
        _show_findings(results, as_json)
        return int(any(each.fault for each in results))
    passed = not any(problem for _, problem in results)
    report({name: problem or "ok" for name, problem in results} | {"passed": passed}, as_json)
    return int(not passed)


def _remappings(options: dict[str, Any]) -> dict[str, str]:
    """It takes the options that name topics out of `options`."""
    from alight_ros.names import ARGUMENTS, check_topic, remappings_of, rules_in

    try:
        given = {usual: check_topic(options.pop(name)) for usual, name in ARGUMENTS.items()}
        rules = [each for each in given.items() if each[1]] + rules_in(options.pop("remap"))
    except ValueError as error:
        raise AlightError(f"{error}. See `alight check --help`") from error
    return remappings_of(rules, options["namespace"])


def _show_findings(findings: list[Any], as_json: bool) -> None:
    from alight.core.checks import lines_of

    faults, lines = [each.fault for each in findings if each.fault], lines_of(findings)
    if as_json:
        document = {"passed": not faults, "faults": faults, "robot_file": lines}
        click.echo(json.dumps(document | {"findings": [each._asdict() for each in findings]}))
        return
    width = max(len(each.name) for each in findings) + 2
    for name, measured, fault, advice, _ in findings:
        click.echo(f"{'FAULT' if fault else 'ok':7}{name:{width}}{measured}")
        if fault or advice:
            click.echo(f"{'':{7 + width}}{': '.join(filter(None, (fault, advice)))}")
    if lines:
        click.echo("\nMerge these into the robot file:\n\n" + "\n".join(lines))
