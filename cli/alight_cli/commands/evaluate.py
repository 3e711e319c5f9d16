from pathlib import Path

import click

from alight.errors import AlightError
from alight_cli.output import json_option, report, seed_option


@click.command("eval")
@click.argument("policy")
@click.option("--plant", default="fast", help="The simulator: fast or pybullet.")
@click.option("--robot", help="A preset or a YAML file.  [default: the policy's]")
@click.option("--simulated-robot", help="The simulator's robot, if it is to differ from --robot.")
@click.option(
    "--world", help="A generated kind, KIND:SEED, a ROS map or a Gazebo world.  [default: mixed]"
)
@click.option("--episodes", type=click.IntRange(1, 10**6), help="[default: 200]")
@click.option("--barn", type=Path, metavar="DIR", help="Instead: the BARN rules on DIR's worlds.")
@click.option("--trials", type=click.IntRange(1, 10**4), help="Of each BARN world.  [default: 10]")
@seed_option
@click.option("--video", type=Path, metavar="FILE.mp4", help="Also film the first episodes.")
@click.option("--window", is_flag=True, help="Show PyBullet's window.")
@json_option
def command(
    policy: str,
    plant: str,
    robot: str | None,
    simulated_robot: str | None,
    world: str | None,
    episodes: int | None,
    barn: Path | None,
    trials: int | None,
    seed: int,
    video: Path | None,
    window: bool,
    as_json: bool,
) -> None:
    """Score POLICY (a shipped name or an ONNX file) as deployed, by the simulator's truth."""
    from alight import registry
    from alight.evaluation.barn import BarnCourses
    from alight.evaluation.courses import Courses, RandomCourses
    from alight.evaluation.episodes import Evaluation, evaluate
    from alight.evaluation.figures import summarise
    from alight.robots import load_robot
    from alight_cli.video import film
    from alight_policies.runtime.pilot import pilot_maker
    from alight_policies.runtime.policy import load_policy

    if barn is None and trials is not None:
        raise AlightError("--trials is for --barn: use --episodes")
    if barn is not None and (world or episodes):
        raise AlightError("--barn brings its own worlds: leave out --world, and use --trials")
    loaded = load_policy(policy)
    believed = load_robot(robot) if robot else loaded.metadata.robot
    make_pilot = pilot_maker(loaded, believed)
    simulated = load_robot(simulated_robot) if simulated_robot else believed
    courses: Courses
    if barn is None:
        courses = RandomCourses(world or "mixed", simulated, episodes or 200, seed)
    else:
        courses = BarnCourses(barn, trials or 10)
    registry.load("plant", plant)
    evaluation = Evaluation(courses, plant, simulated, make_pilot, seed, window)
    if video is not None:
        film({Path(policy).name: evaluation}, video)
    report(summarise(evaluate(evaluation), barn_rules=barn is not None), as_json)
