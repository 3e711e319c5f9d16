"""Copies of the repository, and colcon workspaces built from them."""

import shutil
import subprocess

from support import ROOT

LEFT_OUT = (".*", "__pycache__", "*.egg-info", "runs", "build", "dist", "install", "log")


def copy_repository(folder):
    return shutil.copytree(ROOT, folder / "alight", ignore=shutil.ignore_patterns(*LEFT_OUT))


def colcon_build(python, workspace, *options, environment=None):
    """Returns the environment that sourcing the workspace gives."""
    where = {"cwd": workspace, "env": environment}
    subprocess.run([python, "-m", "colcon", "build", *options], check=True, **where)
    listing = subprocess.check_output(["bash", "-c", ". install/setup.bash && env -0"], **where)
    return environment_in(listing.decode())


def environment_in(listing):
    """Of what `env -0` prints."""
    return dict(line.split("=", 1) for line in listing.split("\0") if line)
