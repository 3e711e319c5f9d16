"""How near `alight identify` comes to a simulated robot's hidden values.

Each robot has every value 15 to 30% off its preset, its wheels 15 to 20%, its delay longer by 0.02
to 0.2 s, and its lidar turned by 0.15 to 0.5 rad and moved by up to 4 cm. A scripted hand, which
holds a key for about a second at a time, drives it for two minutes in a cluttered room. If that
hand asks for the preset's top speed, the true one is 15 to 30% lower.

The figures are the worst errors over the seeds. `track` is held against the hidden robot file, and
`turning_track` against the track on which the simulated robot is measured to turn on the spot,
which is wider where tyres skid. `covered` is the share of all values with a stated error whose
truth lies within it.
"""

import math
import tempfile
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import click
import numpy as np

from alight.errors import exit_on_wrong_input
from alight.ground.courses import Floor
from alight.ground.logs import read_drive
from alight.loop import drive
from alight.piloting import OperatorInput
from alight.plant import TICK, PlantSetup, make_simulator
from alight.readings import Command, Truth
from alight.recording.recorder import Recorder
from alight.recording.steps import step_messages
from alight.robots import Robot, load_robot, of_family
from alight.robots.loading import changed
from alight.util.workers import map_on_cores, usable_cores
from alight.worlds import load_world
from alight.worlds.world import Cylinder, World
from alight_cli.output import json_option, report_table, seed_option
from alight_policies.runtime.pilot import NavPilot
from alight_sim.ground.identification import identify_ground

_ABSOLUTE = {"delay": ("s", 1.0), "lidar_yaw": ("degrees", 180 / math.pi)}
_ABSOLUTE |= dict.fromkeys(("lidar_x", "lidar_y"), ("cm", 100.0))
_FASTEST_HAND, _SPIN_SECONDS = 0.8, 20


class Hand:
    def __init__(self, robot: Robot, seed: int) -> None:
        self._random, self._until, self._command = np.random.default_rng(seed), 0.0, Command()
        self._greatest = min(robot.limits.speed, _FASTEST_HAND), min(robot.limits.turn_rate, 1.5)

    def react(self, truth: Truth, status: dict[str, Any]) -> OperatorInput:
        if (now := truth.state.stamp) >= self._until:
            keys = self._random.choice([1, 1, 1, 0, -0.5]), self._random.choice([-1, 0, 0, 1])
            self._command = Command(*np.multiply(keys, self._greatest).tolist())
            self._until = now + self._random.uniform(0.5, 1.8)
        return OperatorInput(teleop=self._command)


def hide_values(preset: Robot, rng: np.random.Generator) -> Robot:
    def off(value: float, most: float = 0.3) -> float:
        return float(value * (1 + rng.choice([-1, 1]) * rng.uniform(0.15, most)))

    values, size = preset.model_dump(), off(1, 0.17)
    for section, keys in {
        "dynamics": ["lag", "track_scale"],
        "limits": ["acceleration", "turn_acceleration"],
        "lidar": ["noise", "dropout"],
    }.items():
        values[section] |= {key: off(values[section][key]) for key in keys}
    values["dynamics"]["wheel_scale"] = rng.permutation(
        [size, size + 0.03 * np.sign(size - 1)]
    ).tolist()
    values["dynamics"]["delay"] += TICK * int(rng.integers(1, 11))
    values["lidar"]["yaw"] += float(rng.choice([-1, 1]) * rng.uniform(0.15, 0.5))
    for axis in "xy":
        values["lidar"][axis] += float(rng.uniform(-0.028, 0.028))
    if preset.limits.speed <= _FASTEST_HAND:
        values["limits"]["speed"] *= float(rng.uniform(0.7, 0.85))
    return Robot.model_validate(values)


def turning_track(true: Robot, plant: str) -> float:
    """By the simulator's truth, in a steady turn on the spot at 1 rad/s."""
    blind = changed(true, {"lidar": {"beams": 16, "rate": 2}})
    floor, yaws = World("floor", (-9, -9, 9, 9), (Cylinder(8, 8, 0.1),)), []
    with closing(make_simulator(plant, PlantSetup(blind, floor))) as simulator:
        for _ in range(10 * (2 + _SPIN_SECONDS) + 1):
            simulator.send(Command(turn=1.0))
            simulator.advance(0.1)
            yaws.append(simulator.truth()[0].state.pose.yaw)
    turned = np.ptp(np.unwrap(yaws[20:]))
    return float(true.drive.track * np.mean(true.dynamics.wheel_scale) * _SPIN_SECONDS / turned)


def record_drive(folder: Path, preset: Robot, true: Robot, plant: str, seed: int) -> None:
    world, pilot = load_world("clutter", true, seed), NavPilot(None, preset)
    with (
        closing(make_simulator(plant, PlantSetup(true, world))) as simulator,
        closing(Recorder(folder, preset, pilot.task)) as recorder,
    ):
        simulator.reset([Floor(world, true).central_start()], seed)
        pilot.start()
        for moment in islice(
            drive(simulator, pilot, Hand(preset, seed)), round(120 / pilot.period)
        ):
            recorder.record(moment.time, step_messages(*moment[:-1]))


def errors_of(name: str, plant: str, first_seed: int, index: int) -> dict[str, float]:
    preset, seed = of_family(load_robot(name), Robot), first_seed + index
    true = hide_values(preset, np.random.default_rng(seed))
    with tempfile.TemporaryDirectory() as folder:
        record_drive(Path(folder), preset, true, plant, seed)
        found = identify_ground(read_drive(Path(folder), {}), preset)
    hidden = {
        "wheel_radius_left": true.drive.wheel_radius * true.dynamics.wheel_scale[0],
        "wheel_radius_right": true.drive.wheel_radius * true.dynamics.wheel_scale[1],
        "track": true.drive.track * true.dynamics.track_scale,
        **true.dynamics.model_dump(include={"delay", "lag"}),
        **true.limits.model_dump(include={"speed", "acceleration", "turn_acceleration"}),
        **{
            f"lidar_{key}": getattr(true.lidar, key)
            for key in ("x", "y", "yaw", "noise", "dropout")
        },
    }
    errors = {}
    for key, value in hidden.items():
        unit, factor = _ABSOLUTE.get(key) or ("%", 100 / abs(value))
        errors[f"{key} ({unit})"] = (found.parameters[key] - value) * factor
    hidden["track"] = turning_track(true, plant)
    errors["turning_track (%)"] = 100 * (found.parameters["track"] / hidden["track"] - 1)
    told = hidden.keys() & found.errors.keys()
    errors["covered"] = fmean(abs(found.parameters[x] - hidden[x]) <= found.errors[x] for x in told)
    return errors | {"error_after_over_before": found.error_after / found.error_before}


@click.command(help=__doc__)
@click.option("--robot", "robots", multiple=True, default=("turtlebot3", "diffbot", "jackal"))
@click.option("--plant", default="pybullet", show_default=True)
@click.option("--seeds", type=click.IntRange(1), default=5, show_default=True)
@seed_option
@json_option
def main(robots: tuple[str, ...], plant: str, seeds: int, seed: int, as_json: bool) -> None:
    table = {}
    for name in robots:
        work = partial(errors_of, name, plant, seed)
        runs = map_on_cores(name, work, seeds, min(usable_cores(), seeds))
        table[name] = {key: max(abs(run[key]) for run in runs) for key in runs[0]}
        table[name]["covered"] = fmean(run["covered"] for run in runs)
    report_table("robot", table, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
