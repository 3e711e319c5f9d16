import click

from alight.errors import AlightError


@click.command("up")
@click.argument("system")
@click.argument("assignments", nargs=-1, metavar="[NAME:=VALUE]...")
@click.option("--show-args", "-s", is_flag=True, help="List the system's arguments.")
def command(system: str, assignments: tuple[str, ...], show_args: bool) -> int:
    """Start SYSTEM, as `ros2 launch alight SYSTEM.launch.py` does.

    SYSTEM is that of a family, such as nav or swarm; or drivers, guard, tracker or learner. Here,
    the console is on by default.
    """
    from alight.util.settings import validate
    from alight_ros.systems.finding import arguments_named
    from alight_ros.systems.processes import run_system

    arguments = arguments_named(system)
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
