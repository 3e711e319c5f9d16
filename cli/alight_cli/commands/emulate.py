import json
import math
import shlex
import time
from contextlib import ExitStack
from typing import Any

import click

from alight_cli.output import PATH, json_option, namespace_option, seed_option

_SECONDS = click.FloatRange(0, 1e9)
_MOST_SECONDS_BEHIND = 0.2


@click.command("emulate")
@click.option("--robot", help="A preset or a YAML file.  [default: turtlebot3, or crazyflie]")
@click.option("--base", default="", help="In place of the robot file's; or none.")
@click.option("--lidar", default="", help="Likewise.")
@click.option("--ports", type=PATH, metavar="DIR", help="For the links to the ptys.")
@click.option("--drones", type=click.IntRange(1, 128), help="Crazyflies.  [default: 2]")
@click.option("--udp-port", type=click.IntRange(0, 65535), default=19850, help="Of the first.")
@click.option("--mocap", is_flag=True, help="They need motion capture; publish it on cfN/mocap.")
@namespace_option(help="Of topics.")
@click.option("--firmware", type=PATH, metavar="DIR", help="They run what `alight export` wrote.")
@click.option("--plant", default="fast", help="The simulator behind them: fast or pybullet.")
@click.option("--world", help="[default: clutter, or an empty 4x4x2]")
@click.option(
    "--noise", type=click.FloatRange(0, 1), default=0.0, help="Share of bytes or packets."
)
@click.option("--delay", type=click.FloatRange(0, 10), default=0.0, help="Seconds, each way.")
@click.option("--unplug-every", type=_SECONDS, default=0.0, help="Seconds; 0 for never.")
@click.option("--unplug-for", type=_SECONDS, default=2.0, help="Seconds.")
@click.option(
    "--fault",
    "miswired",
    type=click.Choice(["reversed-left", "reversed-right", "swapped", "posts"]),
    multiple=True,
    help="Of the wheels' wiring; or posts in the lidar's view.",
)
@click.option("--seconds", type=_SECONDS, help="[default: until Ctrl-C]")
@click.option("--window", is_flag=True, help="Show PyBullet's window.")
@seed_option
@json_option
def command(robot: str | None, seconds: float | None, as_json: bool, **options: Any) -> None:
    """Emulate a robot's devices, as their real bytes on ptys or loopback UDP ports.

    It prints the command that runs `plant:=hardware` on them; --json prints its arguments.
    """
    from alight.core.family import HARDWARE, family_of
    from alight.core.tools import EmulateOptions, implied_robot
    from alight.robots.loading import load_robot
    from alight.util.signals import stop_event
    from alight_hardware.emulators.faults import Faults

    name = robot or implied_robot(options)
    family = family_of(model := load_robot(name))
    devices = {key: value for key in ("base", "lidar", "mocap") if (value := options.pop(key))}
    of_cables = {x: options.pop(x) for x in ("noise", "delay", "unplug_every", "unplug_for")}
    faults = Faults(**of_cables, miswired=frozenset(options.pop("miswired")))
    with ExitStack() as stack:
        emulated = family.tools().emulate(model, EmulateOptions(devices, faults, **options), stack)
        step, tick, system, own = emulated
        plant = {"plant": HARDWARE} if system == family.system else {}
        arguments, stopping = {**plant, "robot": name, **devices, **own}, stop_event()
        words = shlex.join(f"{key}:={value}" for key, value in arguments.items())
        click.echo(json.dumps(arguments) if as_json else f"alight up {system} {words}")
        due = time.monotonic()
        ends = due + (math.inf if seconds is None else seconds)
        while not stopping.wait(max(due - time.monotonic(), 0)) and due < ends:
            step()
            due = max(due + tick, time.monotonic() - _MOST_SECONDS_BEHIND)
