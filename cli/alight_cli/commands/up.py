import importlib

import click

from alight.errors import AlightError, suggest

_SYSTEMS = {
    "nav": ("alight_ros.systems.nav", "NavArguments"),
    "swarm": ("alight_ros.systems.swarm", "SwarmArguments"),
    "drivers": ("alight_ros.systems.drivers", "DriverArguments"),
    "guard": ("alight_ros.systems.guard", "GuardArguments"),
    "tracker": ("alight_ros.systems.tracker", "TrackerArguments"),
    "learner": ("alight_ros.systems.learner", "LearnerArguments"),
}


@click.command("up")
@click.argument("system")
@click.argument("assignments", nargs=-1, metavar="[NAME:=VALUE]...")
@click.option("--show-args", "-s", is_flag=True, help="List the system's arguments.")
def command(system: str, assignments: tuple[str, ...], show_args: bool) -> int:
    """Start SYSTEM, as `ros2 launch alight SYSTEM.launch.py` does.

    SYSTEM is nav, swarm, drivers, guard, tracker or learner. Here, the console is on by default.
    """
    from alight.settings import validate
    from alight_ros.systems.processes import run_system

    if system not in _SYSTEMS:
        raise AlightError(f"unknown system '{system}': {suggest(system, _SYSTEMS)}")
    module, name = _SYSTEMS[system]
    arguments = getattr(importlib.import_module(module), name)
    given = {"console": "true"} if "console" in arguments.model_fields else {}
    if show_args:
        for name, default, description in arguments.listing():
            click.echo(f"{f'{name}:={given.get(name, default)}':26}{description}")
        return 0
    for assignment in assignments:
        name, separator, given[name] = assignment.partition(":=")
        if not separator:
            raise AlightError(f"'{assignment}' is not of the form name:=value")
    return run_system(validate(arguments, given, f"alight up {system}").describe())
