import os
from typing import Any

import click

from alight.errors import AlightError
from alight.util.paths import user_path
from alight_cli.output import discovery_option, namespace_option


@click.command("teleop", context_settings={"ignore_unknown_options": True})
@namespace_option(help="The robot's, such as cf3 for one of a group.")
@click.option("--speed", type=click.FloatRange(0.01, 5), default=0.2, help="In m/s.")
@click.option("--turn-rate", type=click.FloatRange(0.01, 12), default=1.0, help="In rad/s.")
@click.option(
    "--gamepad",
    is_flag=False,
    flag_value="/dev/input/js0",
    metavar="[DEVICE]",
    help="Publish a gamepad on joy instead.  [default: /dev/input/js0]",
)
@discovery_option(help="localhost keeps it to the robots and simulations of this host.")
@click.argument("ros_arguments", nargs=-1, type=click.UNPROCESSED, metavar="[--ros-args ...]")
def command(
    namespace: str,
    speed: float,
    turn_rate: float,
    gamepad: str | None,
    discovery: Any,
    ros_arguments: tuple[str, ...],
) -> None:
    """Take over a running robot by keyboard or gamepad."""
    from alight_ros.discovery import process_environment

    os.environ.update(process_environment(os.environ, discovery))
    from alight_ros.nodes.joystick import publish_joystick
    from alight_ros.nodes.teleop import teleoperate

    if ros_arguments and ros_arguments[0] != "--ros-args":
        raise AlightError(f"unknown argument '{ros_arguments[0]}'. See `alight teleop --help`")
    if gamepad is None:
        teleoperate(namespace, speed, turn_rate, ros_arguments)
    else:
        publish_joystick(user_path(gamepad), namespace, ros_arguments)
