from typing import Any

import click

from alight_cli.output import PATH, json_option, seed_option

_SECONDS = click.FloatRange(0, 1e9)


@click.command("emulate")
@click.option("--robot", help="A preset or a YAML file.  [default: turtlebot3, or crazyflie]")
@click.option("--base", default="", help="In place of the robot file's; or none.")
@click.option("--lidar", default="", help="Likewise.")
@click.option("--ports", type=PATH, metavar="DIR", help="For the links to the ptys.")
@click.option("--drones", type=click.IntRange(1, 128), help="Crazyflies.  [default: 2]")
@click.option("--udp-port", type=click.IntRange(0, 65535), default=19850, help="Of the first.")
@click.option("--mocap", is_flag=True, help="They need motion capture; publish it on cfN/mocap.")
@click.option("--namespace", default="/", help="Of those topics.")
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
def command(as_json: bool, **options: Any) -> None:
    """Emulate a robot's devices, as their real bytes on ptys or loopback UDP ports.

    It prints the command that runs `plant:=hardware` on them; --json prints its arguments.
    """
    from alight_cli.emulating import Emulation

    Emulation(**options).run(as_json)
