from typing import Any

import click

from alight.errors import AlightError
from alight_cli.output import (
    PATH,
    force_option,
    given_options,
    json_option,
    report,
    report_table,
    seed_option,
)

_OPTIONS_OF = {"nav": {"barn", "trials"}, "swarm": {"drones", "density", "scenario"}}
_SWEPT_EPISODES = 50


@click.command("eval")
@click.argument("policy")
@click.option(
    "--plant",
    "plants",
    default="fast",
    help="fast, pybullet, newton, gazebo or isaac; emulated-fast or emulated-pybullet, through the "
    "drivers. Several, with commas, drive the same courses and give one table.",
)
@click.option("--robot", help="A preset or a YAML file.  [default: the policy's]")
@click.option("--simulated-robot", help="The simulator's robot, if it is to differ from --robot.")
@click.option(
    "--world",
    help="For nav: a generated kind, KIND:SEED, a ROS map, a Gazebo world or a USD stage. For "
    "swarm: a size such as 4x4x2, a room file or a Gazebo world.  "
    "[default: mixed, or 10x10x10]",
)
@click.option("--episodes", type=click.IntRange(1, 10**6), default=200)
@click.option("--barn", type=PATH, metavar="DIR", help="For nav: the BARN rules on DIR's worlds.")
@click.option("--trials", type=click.IntRange(1, 10**4), default=10, help="Of each BARN world.")
@click.option("--drones", type=int, default=8, help="For swarm: how many.")
@click.option("--density", help="For swarm: the share of cells with a pillar.  [default: 0.2]")
@click.option(
    "--scenario",
    default="own",
    help="For swarm: own, shared, moving, formation, swap, versus, lissajous or bezier.",
)
@click.option(
    "--sweep", is_flag=True, help="Score against more and more delay, noise, mass and the like."
)
@click.option("--vary", default="", metavar="NAME,...", help="Sweep only these.")
@seed_option
@click.option(
    "--out", type=PATH, metavar="DIR", help="Keep the results there, for `alight report`."
)
@click.option("--video", type=PATH, metavar="FILE.mp4", help="Also film the first episodes.")
@click.option("--window", is_flag=True, help="Show the simulator's window.")
@force_option
@json_option
@click.pass_context
def command(
    context: click.Context,
    /,
    plants: str,
    sweep: bool,
    vary: str,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score POLICY as deployed, by the simulator's truth.

    POLICY is a shipped name, an ONNX file, or `classical` for the swarm's baseline.
    """
    from alight.core.family import family_named
    from alight.evaluation.results import prepare_folder
    from alight_cli.scoring import Scoring, compare, keep
    from alight_cli.video import check_video
    from alight_families.quadrotor.policies import load_swarm_policy

    given, sweep = given_options(context), sweep or bool(vary)
    if sweep and "episodes" not in given:
        options["episodes"] = _SWEPT_EPISODES
    scoring = Scoring(**options)
    policy = load_swarm_policy(scoring.policy)
    task = "nav" if policy and policy.metadata.robot.family == "ground" else "swarm"
    for other, own in _OPTIONS_OF.items():
        if other != task and (misplaced := given & own):
            raise AlightError(
                f"--{min(misplaced)} is for the {other} task, and {scoring.policy} is for {task}. "
                "Leave it out"
            )
    if scoring.barn is None and "trials" in given:
        raise AlightError("--trials is for --barn: use --episodes")
    if scoring.barn is not None and given & {"world", "episodes"}:
        raise AlightError("--barn brings its own worlds: leave out --world, and use --trials")
    names = list(dict.fromkeys(name.strip() for name in plants.split(",")))
    if names[1:] and scoring.video:
        raise AlightError("--video films one plant. Give --plant one name")
    for name in names:  # The last must not fail when the first has taken minutes.
        family_named("ground" if task == "nav" else "quadrotor").simulator(name)
    if sweep:
        if names[1:] or given & {"out", "video", "window"}:
            raise AlightError("--sweep takes one plant, and no --out, --video or --window")
        factors = list(dict.fromkeys(vary.lower().replace(",", " ").split()))
        _report_sweep(scoring.sweep(policy, names[0], factors), as_json)
        return
    if scoring.video is not None:
        check_video(scoring.video, force)
    if scoring.out is not None:
        prepare_folder(scoring.out, force)
    scored = {name: scoring.score(policy, name) for name in names}
    try:
        if scoring.out is not None:
            keep(scoring.out, policy, scoring.seed, scored)
    finally:  # A full disk must not cost the figures, nor a closed pipe the file.
        if names[1:]:
            report_table("plant", compare(scored), as_json)
        else:
            report(scored[names[0]].figures, as_json)


def _report_sweep(figures: dict[str, Any], as_json: bool) -> None:
    if not as_json:
        lines = {"as it is": f"{figures['success']:.0%} of {figures['episodes']} episodes"}
        for name, swept in figures["sweep"].items():
            cells = "".join(f"{row['level']:>6g}: {row['success']:4.0%}" for row in swept["levels"])
            borne = "less than the first" if swept["tolerates"] is None else swept["tolerates"]
            lines[f"{name} ({swept['unit']})"] = f"{cells}   tolerates {borne}"
        figures = lines
    report(figures, as_json)
