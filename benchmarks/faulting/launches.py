"""Faults of `alight up` as a whole: a bad policy at its start, and Ctrl-C at any moment."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from faulting.injections import write_damaged

SHIPPED = {"nav": "nav-turtlebot3", "swarm": "swarm-velocity"}
_PATIENCE = 60.0


def _up(system: str, *arguments: str) -> list[str]:
    few = ["drones:=2", "robot:=crazyflie"] if system == "swarm" else ["robot:=turtlebot3"]
    return [sys.executable, "-m", "alight_cli", "up", system, "plant:=fast", *few, *arguments]


def start_with(damage: str, system: str, folder: Path) -> str:
    """What was wrong with the refusal; empty if nothing was."""
    write_damaged(policy := folder / "policy.onnx", damage, SHIPPED[system])
    try:
        command = _up(system, f"policy:={policy}")
        result = subprocess.run(command, capture_output=True, text=True, timeout=_PATIENCE)
    except subprocess.TimeoutExpired:
        return "it ran"
    lines = result.stderr.splitlines()
    is_refused = result.returncode == 2 and len(lines) == 1 and str(policy) in lines[0]
    return "" if is_refused else f"status {result.returncode}: {result.stderr[-300:]}"


def interrupt_after(seconds: float, system: str, folder: Path) -> str:
    """Counted from its first child. Returns what was left behind; empty if nothing was."""
    with (folder / "log.txt").open("w+") as log:
        command = _up(system, "finetune:=true", f"record:={folder / system}")
        launched = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        while launched.poll() is None and not psutil.Process(launched.pid).children():
            time.sleep(0.01)
        time.sleep(seconds)
        with suppress(ProcessLookupError):
            os.killpg(launched.pid, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            launched.wait(_PATIENCE)
        _, left = psutil.wait_procs(_session(launched.pid), 1.0)
        left = [each for each in left if each.status() != psutil.STATUS_ZOMBIE]
        for each in left:
            each.kill()
        log.seek(0)
        text = log.read()
    if left or launched.returncode:
        return f"{len(left)} processes, and status {launched.returncode}: {text[-300:]}"
    return text[text.find("Traceback") :][:2000] if "Traceback" in text else ""


def _session(leader: int) -> list[psutil.Process]:
    members = []
    for each in psutil.process_iter():
        with suppress(OSError):
            members += [each] * (os.getsid(each.pid) == leader)
    return members
