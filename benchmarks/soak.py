"""Whether a ground robot can practise for long: memory, and steps that are lost.

It runs in real time over DDS, with fine-tuning, the scripted operator and the console's node, on a
robot that differs from the policy's. Memory is resident, with each node's workers; its growth is a
line fitted to the last three quarters of the run. The learner's replay buffer is meant to grow, by
about 1 kB a step, until it is full.
"""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np
from faulting.ground import Simulated

from alight.errors import AlightError, exit_on_wrong_input
from alight.util.files import MEBIBYTE
from alight.util.progress import progress_bar
from alight.util.signals import interruptible
from alight_cli.output import json_option, report, seed_option
from alight_families.ground.launch import NavArguments
from alight_policies.runtime.versions import Versions
from alight_ros.running import ros_session

_SAMPLES = 60


class Practising(Simulated):
    def assemble(self) -> None:
        gap = str(Path(__file__).with_name("gaps") / "late.yaml")
        given = self.nav(plant="fast", robot="jackal", simulated_robot=gap, seed=self.seed)
        given |= {"finetune": True, "operator": "scripted", "console": True}
        self.add(self.described(NavArguments, **given))


@click.command(help=__doc__)
@click.option("--minutes", type=click.FloatRange(0.1), default=60.0, show_default=True)
@seed_option
@json_option
def main(minutes: float, seed: int, as_json: bool) -> None:
    hours, sizes, lost = [], [], 0.0
    with ExitStack() as stack:
        (folder := Path(stack.enter_context(tempfile.TemporaryDirectory()), "soak")).mkdir()
        stack.enter_context(ros_session(True, ["soak"]))
        stack.enter_context(interruptible(130))
        (rig := Practising(stack, folder, seed)).set_off(needs_learner=True)
        began, bar = time.monotonic(), stack.enter_context(progress_bar("practising", _SAMPLES))
        for sample in range(1, _SAMPLES + 1):
            rig.watcher.spin(began + 60 * minutes * sample / _SAMPLES - time.monotonic())
            if rig.dead:
                raise AlightError(f"{rig.dead[0]} died. The log ends in:\n{rig.log_tail()}")
            lost += rig.lost_seconds()
            hours.append((time.monotonic() - began) / 3600)
            sizes.append(rig.resident_bytes())
            bar.update()
        versions = len(Versions(rig.recording).numbers()) - 1
    megabytes = {node: np.array([each[node] for each in sizes]) / MEBIBYTE for node in sizes[0]}
    late = slice(_SAMPLES // 4, None)
    figures = {
        "steps": rig.steps,
        "lost_steps": round(lost / rig.period),
        "versions": versions,
        "memory_mb": {node: each[-1] for node, each in megabytes.items()},
        "growth_mb_an_hour": {
            node: np.polyfit(hours[late], each[late], 1)[0] for node, each in megabytes.items()
        },
    }
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
