from pathlib import Path

import click

from alight.errors import AlightError
from alight_cli.output import json_option, report, seed_option


@click.command("export")
@click.argument("policy")
@click.option("--to", "target", type=click.Choice(["crazyflie"]), default="crazyflie")
@click.option("--out", type=Path, metavar="DIR", required=True)
@click.option("--robot", help="A preset or a YAML file.  [default: the policy's]")
@click.option("--world", default="4x4x2", help="A room file, a Gazebo world, or a size in metres.")
@click.option("--density", default="0", help="For a size: the share of cells with a pillar.")
@seed_option
@json_option
def command(
    policy: str,
    target: str,
    out: Path,
    robot: str | None,
    world: str,
    density: str,
    seed: int,
    as_json: bool,
) -> None:
    """Write POLICY, which gives thrusts, as a controller in C for the Crazyflie's firmware."""
    from alight.worlds.room import is_generated_room, load_room, parse_density
    from alight_policies.onboard.project import export_for_crazyflie
    from alight_policies.runtime.policy import load_policy
    from alight_policies.runtime.swarm.flyers import robot_for

    loaded = load_policy(policy)
    try:
        share = parse_density(density)
    except ValueError as error:
        raise AlightError(f"--density: {error}") from error
    room = load_room(world, share if share or is_generated_room(world) else None, seed)
    if loaded.metadata.task != "swarm":
        raise AlightError(f"policy {policy} is for a ground robot, whose computer runs it as it is")
    report(export_for_crazyflie(loaded, robot_for(loaded, robot), room, out), as_json)
