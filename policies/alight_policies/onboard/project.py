"""A policy and its room as an out-of-tree project for the Crazyflie's firmware."""

from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from alight.errors import AlightError
from alight.quadrotor import controller
from alight.quadrotor.airspace import WALLS, Airspace
from alight.quadrotor.onboard import NEIGHBOURS_IN_A_PACKET, Build
from alight.robots.quadrotor import Quadrotor
from alight.tasks.swarm.observing import SLOWEST_LIMIT
from alight.tasks.swarm.task import SwarmTask
from alight.tasks.swarm.terms import NO_NEIGHBOUR, NO_OBSTACLE, UNSEEN
from alight.util.outputs import check_outputs, sealed, write_outputs
from alight.worlds.room import Room
from alight_policies.onboard.network import Network, c_floats
from alight_policies.onboard.observation import observation_in_c
from alight_policies.runtime.policy import Policy

_TEMPLATE = Path(__file__).with_name("template")
_AT_THE_TOP = "Makefile", "Kbuild", "oot-config"
"""All other files go into src/, and lose a `src.` before their names."""
# These keep a step under 150,000 instructions, and the RAM under 16 KB.
_MOST_OBSTACLES, _MOST_MULTIPLICATIONS, _MOST_SCRATCH_BYTES = 200, 16_000, 14_300
_FARTHEST = 32.0  # Metres: the radio carries millimetres in 16 bits.


class _Template(Template):
    delimiter = "@"


def export_for_crazyflie(
    policy: Policy, robot: Quadrotor, room: Room, out: Path, force: bool = False
) -> dict[str, Any]:
    """Writes the project, and returns its figures. An earlier export there is replaced, unless it
    was edited."""
    task = policy.task_on(robot)
    if not isinstance(task, SwarmTask) or not task.is_rotor:
        raise policy.refusal(
            "gives velocities, which go by radio: run it with `alight up swarm plant:=hardware`, "
            "or export one that gives thrusts, such as swarm-rotor"
        )
    network, prisms = Network(policy), Airspace.of(room).prisms
    build = Build.of(policy.digest, room)
    _check_fits(policy, task, network, room)
    values = {
        "declarations": "\n".join(network.declarations),
        "statements": "\n".join(network.statements),
        "observation": observation_in_c(policy, task),
        **_numbers(task, room),
        "prisms": "\n".join(f"  {{{' '.join(c_floats(row).split())}}}," for row in prisms),
        "prism_count": len(prisms),
        "policy_digest": f"{build.policy:#010x}u",
        "room_digest": f"{build.room:#010x}u",
    }
    _write(out, values, force)
    return {
        "folder": str(out),
        "policy_digest": policy.digest,
        "obstacles": len(prisms) - WALLS,
        "weights": network.weights,
    }


def _numbers(task: SwarmTask, room: Room) -> dict[str, Any]:
    speed_limit = min(room.speed_limit, task.robot.limits.speed, task.settings.speed)
    floats: dict[str, Any] = {
        "ceiling": [room.height],
        "speed_limit": [max(speed_limit, SLOWEST_LIMIT)],
        "radius": [task.robot.radius],
        "resting_efforts": task.resting_efforts,
        "effort_blends": task.effort_blends,
        "middles": task.middles,
        "halves": task.halves,
        "unseen": [UNSEEN],
        "no_neighbour": NO_NEIGHBOUR,
        "no_obstacle": NO_OBSTACLE,
    }
    return {name: c_floats(each, "").removesuffix(",") for name, each in floats.items()} | {
        "motors": ", ".join(map(str, task.parts)),
        "inputs": task.layout.size,
        "neighbours": task.settings.neighbours,
        "obstacles": task.settings.obstacles,
    }


def _check_fits(policy: Policy, task: SwarmTask, network: Network, room: Room) -> None:
    if len(room.obstacles) > _MOST_OBSTACLES or np.abs(room.bounds).max() > _FARTHEST:
        raise AlightError(
            f"world {room.name} is too large to take on board: keep to {_MOST_OBSTACLES} "
            f"obstacles, within {_FARTHEST:g} m of the origin"
        )
    if task.control_rate != controller.RATE:
        raise policy.refusal(
            f"acts at {task.control_rate:g} Hz, and the firmware at {controller.RATE}. Train one "
            "without `control_rate`"
        )
    is_small = network.multiplications <= _MOST_MULTIPLICATIONS
    if not is_small or network.scratch_bytes + 4 * task.layout.size > _MOST_SCRATCH_BYTES:
        raise policy.refusal("is too large for a Crazyflie. Train a smaller one")
    if task.settings.neighbours > NEIGHBOURS_IN_A_PACKET:
        raise policy.refusal(
            f"watches {task.settings.neighbours} neighbours, and the radio tells of "
            f"{NEIGHBOURS_IN_A_PACKET}. Train one that watches no more"
        )


def _write(out: Path, values: dict[str, Any], force: bool) -> None:
    files = {}
    for source in filter(Path.is_file, sorted(_TEMPLATE.iterdir())):
        folder = out if source.name in _AT_THE_TOP else out / "src"
        path = folder / source.name.removeprefix("src.")
        text = _Template(source.read_text(encoding="utf-8")).substitute(values)
        files[path] = sealed(path, text.encode())
    check_outputs(files, force)
    write_outputs(files)
