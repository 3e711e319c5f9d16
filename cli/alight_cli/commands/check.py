import click

from alight_cli.output import json_option, report

SAW = ("forward,left", "forward,right", "backward,left", "backward,right")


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
@click.option("--namespace", default="/")
@click.option("--discovery", type=click.Choice(["auto", "localhost", "network"]), default="auto")
@click.option("--move/--no-move", "--yes", default=None, help="[default: ask]")
@click.option("--saw", type=click.Choice(SAW), help="How it drove and turned.  [default: ask]")
@json_option
def command(
    robot: str,
    plant: str,
    isaac_python: str,
    namespace: str,
    discovery: str,
    move: bool | None,
    saw: str | None,
    as_json: bool,
    **devices: str,
) -> int:
    """Find what is wrong with a new robot, and print the lines of its file that fix it.

    It checks topics, rates, clocks and the lidar's view. Once you confirm, it drives 0.3 m and
    back, and turns left, to check the wheels, the lidar's mount, the delay and stopping on silence.
    Crazyflies get their checks before take-off, and a simulator those of the plant contract. The
    exit status is 1 if there is a fault.
    """
    from alight.core.family import HARDWARE
    from alight.errors import AlightError
    from alight.robots import Quadrotor, load_robot
    from alight_cli import checking
    from alight_hardware.fitting import fitted

    described = load_robot(robot)
    if any(devices.values()) and plant != HARDWARE and not plant.startswith("emulated-"):
        raise AlightError("devices and ports are for --plant hardware. Add that")
    if isaac_python and plant != "isaac":
        raise AlightError("--isaac-python is for --plant isaac. Add that")
    described = fitted(described, devices)
    if plant not in ("external", HARDWARE):
        problems = checking.contract_problems(plant, described, isaac_python)
    elif isinstance(described, Quadrotor):
        problems = checking.preflight_problems(plant, described)
    else:
        dialogue = checking.Dialogue(move, saw)
        findings = checking.bring_up(described, plant == HARDWARE, namespace, discovery, dialogue)
        return checking.show(findings, as_json)
    passed = not any(problems.values())
    report({name: each or "ok" for name, each in problems.items()} | {"passed": passed}, as_json)
    return 0 if passed else 1
