"""How soon training gives a working policy, and PPO's speed beside Stable-Baselines3.

\b
ppo     Samples a CPU-second on one core, of the same environment, networks and epochs; and the
        share of this machine's rate on large float32 matrix products that the networks reach.
nav     `alight train nav --robot jackal`, scored on BARN's 50 test worlds in fast.
swarm   `alight train swarm --action rotor`, scored on 200 published flights in fast.

Runs have a fixed number of steps and two cores, and are timed from outside, from the command's
start to its end. One that misses its score counts as endless.
"""

import math
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import click
import numba
import numpy as np
from measuring import alight, barn_folder, barn_option, median_rates, on_cores, peer, peers_option
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from threadpoolctl import threadpool_limits

from alight.environment import BatchStep
from alight.errors import exit_on_wrong_input
from alight.geometry import Array
from alight.robots import Robot, load_robot, of_family
from alight.tasks.learning import NetworkSettings, PpoSettings
from alight.tasks.nav.task import NavTask
from alight.util.progress import progress_bar
from alight.util.workers import usable_cores
from alight_cli.output import json_option, report
from alight_policies.training.compiled import CompiledBackend
from alight_policies.training.layout import Networks, UpdateParams
from alight_policies.training.ppo import Ppo
from alight_sim.nav.environment import NavEnvironment

_UPDATES = 3


class Race(NamedTuple):
    task: str
    options: tuple[str, ...]
    steps: int
    """Chosen beforehand, on generated worlds and with another seed."""
    seeds: int
    score: str
    aim: float


NAV = Race("nav", ("--robot", "jackal"), 12_000_000, 5, "success", 0.95)
SWARM = Race("swarm", ("--action", "rotor"), 30_000_000, 3, "published_success", 0.97)


class _TimedEnvironment(NavEnvironment):
    seconds = 0.0

    def step(self, actions: Array) -> BatchStep:
        began, step = time.process_time(), super().step(actions)
        self.seconds += time.process_time() - began
        return step


def _product_rate() -> float:
    """GFLOPS."""
    factor, began = np.ones((2048, 2048), np.float32), time.process_time()
    with threadpool_limits(1):
        factor @ factor
    return 2e-9 * len(factor) ** 3 / (time.process_time() - began)


def ppo_rates(stack: ExitStack, peers: bool, repeats: int) -> dict[str, float]:
    robot, settings = of_family(load_robot("jackal"), Robot), PpoSettings()
    task, rng = NavTask(robot), np.random.default_rng(0)
    environment = _TimedEnvironment(task, robot, settings.n_envs, 0)
    sizes = environment.current.privileged.shape[1], len(task.outputs)
    networks = Networks(task.inputs, *sizes, NetworkSettings(), rng)
    ppo = Ppo(environment, networks, backend := CompiledBackend(networks), settings, 0)
    layers = np.concatenate([networks.actor.trunk, networks.critic.trunk])
    weights = layers["inputs"] * layers["outputs"]
    forwards, backwards = int(weights.sum()), int(weights @ (1 + layers["passes_back"]))
    samples = rng.standard_normal((ppo.steps_per_update, networks.columns), np.float32)

    def whole() -> float:
        environment.state()["level"][:] = 0.1  # As the peer's, which learns too slowly to advance.
        began, environment.seconds = time.process_time(), 0.0
        for _ in range(_UPDATES):
            ppo.update(0.0)
        return _UPDATES * len(samples) / (time.process_time() - began)

    def learning() -> float:
        minibatches = np.split(rng.permutation(len(samples)), settings.num_mini_batches) * _UPDATES
        began = time.process_time()
        backend.learn(samples, minibatches, UpdateParams(0.0, 1.0, settings.clip_range, 0.0))
        return (
            2e-9 * (forwards + backwards) * _UPDATES * len(samples) / (time.process_time() - began)
        )

    rounds = {
        "ppo_samples": whole,
        "environment_samples": lambda: _UPDATES * len(samples) / environment.seconds,
        "learning_gflops": learning,
        "matmul_gflops": _product_rate,
    }
    if peers:
        rounds["sb3_samples"] = peer(
            stack, "train_sb3.py", {"robot": "jackal", "updates": _UPDATES}
        )
    rates = median_rates("ppo", rounds, repeats)
    a_sample = 2e-9 * (forwards + settings.n_epochs * (forwards + backwards))
    rates["learning_matmul_share"] = rates["learning_gflops"] / rates["matmul_gflops"]
    rates["ppo_matmul_share"] = a_sample * rates["ppo_samples"] / rates["matmul_gflops"]
    return rates | ({"ppo_vs_sb3": rates["ppo_samples"] / rates["sb3_samples"]} if peers else {})


def _train(race: Race, seed: int, out: Path, cores: int = 2) -> tuple[float, float]:
    """Seconds to the end of the first update, and of the command."""
    began, length = time.time(), ("--steps", race.steps, "--seed", seed)
    with on_cores(cores):
        seconds = alight("train", race.task, *race.options, *length, "--out", out).seconds
    (log,) = (out / "tensorboard").iterdir()
    updates = (each for each in EventFileLoader(str(log)).Load() if each.HasField("summary"))
    return next(updates).wall_time - began, seconds


def run_race(race: Race, scoring: tuple[object, ...], folder: Path) -> dict[str, Any]:
    starts, seconds, scores = [], [], []
    with progress_bar(race.task, race.seeds) as bar:
        for seed in range(race.seeds):
            start, whole = _train(race, seed, out := folder / f"{race.task}-{seed}")
            figures = alight("eval", out / "policy.onnx", "--plant", "fast", *scoring).figures
            starts.append(start), seconds.append(whole), scores.append(figures[race.score])
            bar.update()
    median = statistics.median(np.where(np.array(scores) >= race.aim, seconds, math.inf))
    figures = {
        "seconds": median if math.isfinite(median) else None,
        "training_steps": race.steps,
        "seconds_by_seed": seconds,
        "scores": scores,
        "start_s": statistics.median(starts),
    }
    return {f"{race.task}_{name}": value for name, value in figures.items()}


@click.command(help=__doc__)
@click.option("--part", "parts", type=click.Choice(["ppo", "nav", "swarm"]), multiple=True)
@click.option("--seeds", type=click.IntRange(1), help="[default: 5 for nav, 3 for swarm]")
@click.option("--steps", type=click.IntRange(1), help="Of each run, in place of the fixed ones.")
@click.option("--flights", type=click.IntRange(1), default=200, show_default=True, help="To score.")
@click.option("--repeats", type=click.IntRange(1), default=9, show_default=True, help="For ppo.")
@barn_option
@peers_option
@json_option
def main(
    parts: tuple[str, ...],
    seeds: int | None,
    steps: int | None,
    flights: int,
    repeats: int,
    barn: Path | None,
    peers: bool,
    as_json: bool,
) -> None:
    nav, swarm = (x._replace(seeds=seeds or x.seeds, steps=steps or x.steps) for x in (NAV, SWARM))
    figures: dict[str, Any] = {}
    if not parts or "ppo" in parts:
        numba.set_num_threads(1)
        with on_cores(1), ExitStack() as stack:
            figures |= ppo_rates(stack, peers, repeats)
    with tempfile.TemporaryDirectory() as folder:
        if not parts or "nav" in parts:
            with barn_folder(barn) as worlds:
                figures |= run_race(nav, ("--barn", worlds, "--trials", 4), Path(folder))
            figures["one_core_seconds"] = alone = _train(nav, 0, Path(folder, "alone"), 1)[1]
            together = statistics.median(figures["nav_seconds_by_seed"])
            figures["two_core_speedup"] = alone / together if usable_cores() > 1 else None
        if not parts or "swarm" in parts:
            figures |= run_race(swarm, ("--episodes", flights), Path(folder))
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
