import click

from alight.errors import AlightError
from alight.util.paths import user_path
from alight_cli.output import json_option, report


@click.command("inspect")
@click.argument("what", metavar="POLICY|RECORDING")
@click.option(
    "--repair", is_flag=True, help="Finish a recording that was cut off, for other tools."
)
@json_option
def command(what: str, repair: bool, as_json: bool) -> None:
    """Say what a policy or a recording's folder holds."""
    from alight.recording.inspection import describe_recording, repair_recording
    from alight_policies.runtime.policy import load_policy

    if user_path(what).is_dir():
        if repair:
            repair_recording(user_path(what))
        report(describe_recording(user_path(what)), as_json)
        return
    if repair or what.lower().endswith(".mcap"):
        raise AlightError(f"{what} is not a folder. Give the folder of a recording")
    policy = load_policy(what)
    metadata = policy.metadata
    identity = {"version": policy.version, "digest": policy.digest}
    if as_json:
        report(identity | metadata.model_dump(mode="json"), as_json)
        return
    settings = {"reward": metadata.task_settings.get("reward")}
    settings |= {"network": metadata.network, "ppo": metadata.ppo}
    figures = {
        "task": metadata.task,
        "robot": metadata.robot.name,
        **identity,
        "control_rate": metadata.control_rate,
        "inputs": {each.name: each.size for each in metadata.inputs},
        **({"state": {x.name: x.size for x in metadata.state}} if metadata.state else {}),
        "outputs": {
            each.name: f"{each.low:g} to {each.high:g} {each.unit}" for each in metadata.outputs
        },
        **({"lidar_turn": metadata.lidar_turn.model_dump()} if metadata.lidar_turn else {}),
        **{key: value for key, value in settings.items() if value},
        "trained_by": metadata.lineage[0].command,
        "fine-tuned_by": sorted({stage.method for stage in metadata.lineage[1:]}),
    }
    report(figures, as_json)
