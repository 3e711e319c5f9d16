from functools import partial
from pathlib import Path
from typing import Any

import click

from alight.errors import AlightError
from alight.util.paths import user_path
from alight_cli.output import PATH, force_option, given_options, json_option, report, seed_option

_FLAGS = {"parent": "from"}
_SWARM_OPTIONS = ("action", "encoder", "replay")


@click.command("train")
@click.argument("task")
@click.option("--robot", help="A preset or a YAML file.  [default: turtlebot3, or crazyflie]")
@click.option(
    "--world",
    help="For nav: a USD stage, a ROS map, a Gazebo world or a generated kind.  "
    "[default: every kind]",
)
@click.option(
    "--from", "parent", metavar="POLICY", help="Continue from it, and by default on its robot."
)
@click.option(
    "--adaptive/--no-adaptive",
    default=None,
    help="Learn to infer the robot's dynamics from recent history.  [default: as --from, or not]",
)
@click.option(
    "--simulator",
    type=click.Choice(["fast", "isaac-lab"]),
    default="fast",
    help="For nav: isaac-lab needs Isaac Lab 3 in this Python.",
)
@click.option("--minutes", type=float, help="Wall time, set-up included.  [default: 3, or 10]")
@click.option("--steps", type=int, help="Instead of minutes: a run that repeats exactly.")
@seed_option
@click.option(
    "--action",
    type=click.Choice(["velocity", "rotor"]),
    default="velocity",
    help="For swarm: setpoints to send over the radio, or thrusts for running on board.",
)
@click.option(
    "--encoder",
    type=click.Choice(["attention", "deep_sets"]),
    default="attention",
    help="For swarm: how neighbours and obstacles are pooled.",
)
@click.option("--replay/--no-replay", default=True, help="For swarm: practise past collisions.")
@click.option("--out", type=PATH, metavar="DIR", help="[default: a new folder in runs/]")
@click.option("--device", default="cpu", help="For the networks and Isaac Lab, such as cuda.")
@click.option("--resume", is_flag=True, help="Carry on with the interrupted run in --out.")
@force_option
@json_option
@click.pass_context
def command(
    context: click.Context,
    task: str,
    robot: str | None,
    world: str | None,
    parent: str | None,
    adaptive: bool | None,
    simulator: str,
    minutes: float | None,
    steps: int | None,
    seed: int,
    action: str,
    encoder: str,
    replay: bool,
    out: Path | None,
    device: str,
    resume: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Train a policy for TASK (nav or swarm), and write DIR/policy.onnx."""
    from alight.core import registry
    from alight.robots import load_robot
    from alight.tasks.swarm.task import SwarmTask
    from alight.tasks.task import make_task
    from alight.util.files import new_run_folder
    from alight.util.settings import validate
    from alight_policies.runtime.policy import load_policy
    from alight_policies.training.settings import (
        ISAAC_LAB_RECIPE,
        SWARM_RECIPES,
        PpoSettings,
        TrainingRun,
        continuing,
    )

    flies = issubclass(registry.load("task", task), SwarmTask)
    given = given_options(context)
    if minutes is None and steps is None:
        minutes = 10.0 if flies else 3.0
    earlier = load_policy(parent).metadata if parent else None
    if earlier and earlier.task != task:
        raise AlightError(f"policy {parent} is for task {earlier.task}. Name that")
    if earlier and "action" in given and action != earlier.task_settings.get("action"):
        raise AlightError(f"policy {parent} has another --action. Leave it out")
    action = earlier.task_settings.get("action", action) if earlier else action
    default_robot = "crazyflie" if flies else "turtlebot3"
    described = (
        earlier.robot_as_found if earlier and not robot else load_robot(robot or default_robot)
    )
    make_task(task, described)
    values: dict[str, Any] = {"robot": described, "seed": seed, "minutes": minutes, "steps": steps}
    values["adaptive"] = bool(earlier and earlier.state) if adaptive is None else adaptive
    if world is not None:
        if flies:
            raise AlightError("--world is for the nav task. Leave it out")
        # A run may be resumed from another folder.
        values["world"] = str(user_path(world).absolute()) if Path(world).suffix else world
    if simulator == "isaac-lab":
        if task != "nav":
            raise AlightError("--simulator isaac-lab is for the nav task. Leave it out")
        values |= {"simulator": simulator, "ppo": ISAAC_LAB_RECIPE}
    if flies:
        values["task_settings"], values["environment"] = {"action": action}, {"replay": replay}
        values["ppo"] = SWARM_RECIPES[action].model_copy(update={"encoder": encoder})
    elif misplaced := given.intersection(_SWARM_OPTIONS):
        raise AlightError(f"--{min(misplaced)} is for the swarm task. Leave it out")
    if earlier and parent:
        values["parent"] = str(user_path(parent).absolute()) if Path(parent).suffix else parent
        values["task_settings"] = earlier.task_settings
        values["ppo"] = continuing(values.get("ppo", PpoSettings()))
    run = validate(TrainingRun, {"task": task, **values}, "alight train")

    from alight_policies.training.run import train
    from alight_policies.training.run_folder import interrupted_run
    from alight_policies.training.team import has_colleagues, local_rank

    if has_colleagues():
        if out is None:
            raise AlightError("under torchrun, a restart must find the run again: give --out")
        if resume:
            raise AlightError(
                "under torchrun, the first command carries on too: leave --resume out"
            )
        device = f"cuda:{local_rank()}" if device == "cuda" else device

    if resume:
        if out is None:
            raise AlightError("--resume needs the run's folder: give --out")
        asked, run = run.options, interrupted_run(out)
        if run.task != task:
            raise AlightError(f"the run in {out} is of task {run.task}. Name that")
        for name in given.intersection(asked):
            if asked[name] != run.options[name]:
                raise AlightError(
                    f"the run in {out} has another --{_FLAGS.get(name, name)}. Leave it out"
                )
    folder = out or new_run_folder(f"train-{task}")
    environment = registry.load("environment", run.task)
    if run.simulator == "isaac-lab":
        from alight_sim.isaac_lab.installation import check_isaac_lab

        check_isaac_lab()
        environment = partial(registry.load("environment", "nav-isaac-lab"), device=device)
    figures = train(run, environment, folder, device, resume, force)
    if local_rank() == 0:
        report(figures, as_json)
