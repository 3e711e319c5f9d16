from pathlib import Path

import click

from alight_cli.output import PATH, json_option, printable, report


@click.command("versions")
@click.argument("recording", type=PATH)
@click.option("--use", type=int, metavar="VERSION", help="Go back to that one, even while it runs.")
@json_option
def command(recording: Path, use: int | None, as_json: bool) -> None:
    """List the versions of the policy that was fine-tuned in RECORDING, and how each fared."""
    from alight_policies.runtime.versions import Versions, account_of

    versions = Versions(recording)
    if use is not None:
        versions.choose(use)
    rows = versions.describe()
    if as_json:
        in_use = next((row["version"] for row in rows if row["verdict"] == "in use"), None)
        report({"in_use": in_use, "findings": versions.findings(), "versions": rows}, as_json)
        return
    line = "{verdict:12}{unassisted:3} of {goals:3} goals unassisted   {method}, {steps:,} steps"
    lines, width = versions.findings(), len(str(rows[-1]["version"])) + 2
    for row in rows:
        lines.append(f"{row['version']:<{width}}{line.format(**row)}")
        lines += [" " * width + each for each in account_of(row)]
    click.echo("\n".join(map(printable, lines)))
