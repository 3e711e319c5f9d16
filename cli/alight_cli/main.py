"""The `alight` command."""

import io
import sys
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules

import click

from alight.errors import AlightError, exit_on_wrong_input
from alight_cli import commands

_INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="alight")
def alight() -> None:
    """Train a robot's policy in minutes, run it over ROS 2, correct it, and fine-tune it."""


for module in iter_modules(commands.__path__, f"{commands.__name__}."):
    alight.add_command(import_module(module.name).command)


def main() -> None:
    # A name must not crash a terminal that lacks its letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with exit_on_wrong_input():
        try:
            sys.exit(alight.main(prog_name="alight", standalone_mode=False))
        except click.UsageError as error:
            if len(sys.argv) == 1:
                error.show()
                sys.exit(error.exit_code)
            command = error.ctx.command_path if error.ctx else "alight"
            raise AlightError(f"{error.format_message()} See `{command} --help`") from error
        except click.Abort:
            sys.exit(_INTERRUPTED)
        except OSError:
            # If the figures went to a full disk, Python would try again as it ends, and complain.
            with suppress(OSError):
                sys.stdout.close()
            raise
