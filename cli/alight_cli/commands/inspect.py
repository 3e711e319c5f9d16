from typing import Any

import click

from alight.errors import AlightError
from alight.util.paths import user_path
from alight_cli.output import json_option, print_rows, report


@click.command("inspect")
@click.argument("what", metavar="POLICY|RECORDING|BAG")
@click.option(
    "--repair", is_flag=True, help="Finish a recording that was cut off, for other tools."
)
@json_option
def command(what: str, repair: bool, as_json: bool) -> None:
    """Say what a policy, a recording's folder or anyone's bag holds."""
    from alight.logs.bags import one_bag_at
    from alight.logs.files import SUFFIXES, kind_of
    from alight.logs.inspection import describe_bag
    from alight.recording.bag import METADATA_FILE, is_recording
    from alight.recording.inspection import describe_recording, repair_recording

    path = user_path(what)
    if repair:
        if not path.is_dir():
            raise AlightError(f"{what} is not a folder. Give the folder of a recording")
        repair_recording(path)
    if path.is_dir() and is_recording(path):
        report(describe_recording(path), as_json)
    elif path.is_dir() or kind_of(path) in SUFFIXES or path.name == METADATA_FILE:
        _report_bag(describe_bag(one_bag_at(path)), as_json)
    else:
        _report_policy(what, as_json)


def _report_bag(figures: dict[str, Any], as_json: bool) -> None:
    topics = {} if as_json else figures.pop("topics")
    report(figures, as_json)
    if topics:
        click.echo()
        rows = [[x, y["type"], f"{y['messages']:,}", y["rate"]] for x, y in topics.items()]
        print_rows([["topic", "type", "messages", "rate, Hz"], *rows])


def _report_policy(what: str, as_json: bool) -> None:
    from alight_policies.runtime.policy import load_policy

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
