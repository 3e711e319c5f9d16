from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from alight.core.training import Option
from alight.errors import AlightError
from alight_cli.family_options import FamilyCommand, given_options, own_options
from alight_cli.output import PATH, force_option, json_option, report, report_table, seed_option

_SWEPT_EPISODES = 50


class _Command(FamilyCommand):
    def options_of(self, family: Any) -> list[Option]:
        with suppress(AlightError):
            own = (each for each in fields(family.episodes()) if each.metadata)
            return [Option(x.name, "run", x.default, x.metadata["help"]) for x in own]
        return []


@click.command("eval", cls=_Command)
@click.argument("policy")
@click.option(
    "--plant",
    "plants",
    default="fast",
    help="fast, pybullet, newton, gazebo or isaac; emulated-fast or emulated-pybullet, through the "
    "drivers. Several, with commas, run the same episodes and give one table.",
)
@click.option("--robot", help="A preset or a YAML file.  [default: the policy's]")
@click.option("--simulated-robot", help="The simulator's robot, if it is to differ from --robot.")
@click.option("--episodes", type=click.IntRange(1, 10**6), default=200)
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
def command(
    plants: str,
    sweep: bool,
    vary: str,
    out: Path | None,
    video: Path | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score POLICY as deployed, by the simulator's truth.

    POLICY is a shipped name, an ONNX file, or a family's baseline, such as `classical`.
    """
    from alight.evaluation import sweeps
    from alight.evaluation.results import prepare_folder
    from alight.evaluation.running import compare, evaluate, keep
    from alight.evaluation.video import check_video, film

    given, sweep = given_options(), sweep or bool(vary)
    names = list(dict.fromkeys(name.strip() for name in plants.split(",")))
    if names[1:] and video:
        raise AlightError("--video films one plant. Give --plant one name")
    if sweep and (names[1:] or given & {"out", "video", "window"}):
        raise AlightError("--sweep takes one plant, and no --out, --video or --window")
    if sweep and "episodes" not in given:
        options["episodes"] = _SWEPT_EPISODES
    if video is not None:
        check_video(video, force)
    if out is not None:
        prepare_folder(out, force)
    episodes = _episodes(given, names, dict(options))
    if sweep:
        factors = list(dict.fromkeys(vary.lower().replace(",", " ").split()))
        _report_sweep(sweeps.sweep(episodes, factors), as_json)
        return
    if video is not None:
        film({Path(options["policy"]).name: episodes}, video)
    scores = {name: evaluate(episodes.varied(plant=name), out is not None) for name in names}
    try:
        if out is not None:
            keep(out, episodes, scores)
    finally:  # A full disk must not cost the figures, nor a closed pipe the file.
        if names[1:]:
            report_table("plant", compare(scores), as_json)
        else:
            report(scores[names[0]].figures, as_json)


def _episodes(given: set[str], plants: list[str], options: dict[str, Any]) -> Any:
    from alight.core.family import Family, families, family_of
    from alight.robots.loading import load_robot, of_family
    from alight_ros.parameters import policy_and_robot

    name, named, other = map(options.pop, ("policy", "robot", "simulated_robot"))
    common = [options.pop(key) for key in ("episodes", "seed", "window")]
    if name.lower() == Family.no_policy:
        raise AlightError(f"policy {name} leaves the robot standing. Give a policy to score")
    with_baseline = next((each for each in families() if each.no_policy == name.lower()), None)
    policy, robot = policy_and_robot(name, named, with_baseline)
    own = own_options(family := family_of(robot), options)
    (kind := family.episodes()).check_options(given)
    for plant in plants:  # The last must not fail when the first has taken minutes.
        family.check_simulator(plant)
    simulated = robot if named or policy is None else policy.calibrated_robot
    simulated = of_family(load_robot(other), family.robot_model) if other else simulated
    return kind(policy, robot, simulated, plants[0], *common, **own)


def _report_sweep(figures: dict[str, Any], as_json: bool) -> None:
    if not as_json:
        lines = {"as it is": f"{figures['success']:.0%} of {figures['episodes']} episodes"}
        for name, swept in figures["sweep"].items():
            cells = "".join(f"{row['level']:>6g}: {row['success']:4.0%}" for row in swept["levels"])
            borne = "less than the first" if swept["tolerates"] is None else swept["tolerates"]
            lines[f"{name} ({swept['unit']})"] = f"{cells}   tolerates {borne}"
        figures = lines
    report(figures, as_json)
