"""Two gaps that only a person can teach: a kerb below the lidar, and keeping right in a corridor.

The seed draws the layout. A Jackal is sent to and fro across it, and the imperfect scripted
operator corrects it, for five minutes or until the tenth takeover has ended. No learner runs, since
the pilot learns these by itself. The policy is scored before, and after a restart from its folder,
on other courses in that place and with no operator.
"""

import math
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from incidents import Incidents
from numpy.random import Generator

from alight.errors import exit_on_wrong_input
from alight.geometry import Array, Pose
from alight.loop import drive
from alight.plant import PlantSetup, Simulator, make_simulator
from alight.readings import MAP_FRAME
from alight.robots.ground import Robot
from alight.robots.loading import of_family
from alight.tasks.nav.outcome import SUCCESS_RADIUS, time_limit
from alight.worlds.world import WALL_HEIGHT, Box, Cylinder, World, sides_of
from alight_cli.output import json_option, report
from alight_policies.runtime.lesson_store import lessons_beside
from alight_policies.runtime.pilot import NavPilot, PilotOptions
from alight_policies.runtime.policy import Policy, load_policy
from alight_policies.runtime.promotion_store import PromotionStore
from alight_policies.runtime.versions import POLICY_FILE
from alight_sim.ground.operator import ScriptedOperator
from alight_sim.ground.preference import KeepsRight

POLICY, GOALS = "nav-jackal", 20
_SECONDS, _MOST_TAKEOVERS = 300.0, 10
_KEPT_SHARE = 0.9  # Of a course's steps in the corridor, with the whole robot in the right half.
_WALL, _KERB_HEIGHT = 0.1, 0.18


class Layout(NamedTuple):
    world: World
    middle: Pose
    ends: Array
    """(2, 2): the least and the greatest x and y of starts and goals, as seen from `middle`. Those
    at the other end are opposite."""
    preference: KeepsRight | None = None

    def places(self, rng: Generator) -> Iterator[Array]:
        """At one end and the other in turn."""
        side = rng.choice([-1, 1])
        while True:
            side = -side
            yield self.middle.to_parent(side * rng.uniform(*self.ends))


def kerb(rng: Generator) -> Layout:
    """Across the middle of a hall with some posts. Glass is the same to a lidar."""
    middle, length = _drawn_pose(rng), rng.uniform(1.2, 2.4)
    walls = sides_of(middle.to_parent([(5, -4), (5, 4), (-5, 4), (-5, -4)]), _WALL, 0, WALL_HEIGHT)
    spots = rng.uniform((2.0, 2.4), (4.0, 3.2), (4, 2)) * [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    posts = [Cylinder(x, y, 0.15) for x, y in middle.to_parent(spots).tolist()]
    at = middle.compose(Pose(rng.uniform(-0.5, 0.5), 0.0, rng.uniform(-0.4, 0.4)))
    low = Box(*at, rng.uniform(0.05, 0.3), length, 0.0, _KERB_HEIGHT)
    ends = np.array([(2.5, -length / 2), (4.0, length / 2)])
    return Layout(World("kerb", (-8, -8, 8, 8), (*walls, *posts, low)), middle, ends)


def corridor(rng: Generator) -> Layout:
    """Between two rooms."""
    middle, length, width = _drawn_pose(rng), rng.uniform(5.0, 8.0), rng.uniform(2.0, 2.8)
    x, y = length / 2, (width + _WALL) / 2
    room = np.array([(x, -y), (x, -2.5), (x + 4, -2.5), (x + 4, 2.5), (x, 2.5), (x, y)])
    walls = sides_of(middle.to_parent(np.vstack([room, -room])), _WALL, 0, WALL_HEIGHT)
    ends = np.array([(x + 1.5, -1.7), (x + 3.2, 1.7)])
    world = World("corridor", (-10, -10, 10, 10), tuple(walls))
    return Layout(world, middle, ends, KeepsRight(middle, length, width))


def teach(lay_out: Callable[[Generator], Layout], seed: int, plant: str) -> dict[str, Any]:
    """The shares of `goals` that succeed before and after, and what the practice cost."""
    layout, policy = lay_out(np.random.default_rng(seed)), load_policy(POLICY)
    setup = PlantSetup(policy.metadata.robot, layout.world, pose_fixes=True)
    with closing(make_simulator(plant, setup)) as simulator, tempfile.TemporaryDirectory() as name:
        before = score(policy, layout, simulator, seed)
        costs = practise(PromotionStore(Path(name), policy), layout, simulator, seed)
        after = score(load_policy(Path(name, POLICY_FILE)), layout, simulator, seed)
    return {"before": before, "after": after, **costs, "goals": GOALS}


def practise(
    store: PromotionStore, layout: Layout, simulator: Simulator[Any, Any], seed: int
) -> dict[str, int]:
    policy, places = store.practice.promotion.incumbent, layout.places(_random(seed, "practice"))
    robot, incidents = of_family(policy.metadata.robot, Robot), Incidents()
    pilot = NavPilot(policy, robot, PilotOptions(practice=store.practice, seed=seed))
    operator = ScriptedOperator(layout.world, robot, seed, preference=layout.preference)
    simulator.reset([Pose(*next(places).tolist())], seed)
    pilot.start()
    for moment in islice(drive(simulator, pilot, operator), round(_SECONDS / pilot.period)):
        incidents.watch(moment)
        if incidents.counts["takeovers"] >= _MOST_TAKEOVERS and moment.decision.driver == "policy":
            break
        if moment.decision.goal is None:
            pilot.go_to(next(places), MAP_FRAME)
    store.keep_up()
    return {"takeovers": incidents.counts["takeovers"], "contacts": incidents.counts["collisions"]}


def score(policy: Policy, layout: Layout, simulator: Simulator[Any, Any], seed: int) -> float:
    rng, successes = _random(seed, "scoring"), 0
    robot, lessons = of_family(policy.metadata.robot, Robot), lessons_beside(policy)
    for _ in range(GOALS):
        start, goal = islice(layout.places(rng), 2)
        pose = Pose(start[0], start[1], rng.uniform(-math.pi, math.pi))
        simulator.reset([pose], int(rng.integers(1 << 31)))
        pilot = NavPilot(policy, robot, PilotOptions(lessons=lessons))
        successes += _succeeds(pilot, simulator, goal, math.dist(start, goal), layout.preference)
    return successes / GOALS


def _succeeds(
    pilot: NavPilot,
    simulator: Simulator[Any, Any],
    goal: Array,
    metres: float,
    preference: KeepsRight | None,
) -> bool:
    """By the simulator's truth, within the time limit for the straight line."""
    robot, kept = pilot.behaviour.robot, []
    pilot.go_to(goal, MAP_FRAME)
    pilot.start()
    steps = round(time_limit(metres, robot.limits.speed) / pilot.period)
    for moment in islice(drive(simulator, pilot), steps):
        pose = moment.truth.state.pose
        if moment.truth.touched:
            return False
        if preference and preference.metres_right(pose) is not None:
            kept.append(not preference.is_broken(pose, robot.footprint.inner_radius))
        if math.dist(pose[:2], goal) <= SUCCESS_RADIUS:
            return preference is None or sum(kept) >= _KEPT_SHARE * max(len(kept), 1)
    return False


def _drawn_pose(rng: Generator) -> Pose:
    return Pose(*(rng.uniform(-1, 1, 3) * (1, 1, math.pi)).tolist())


def _random(seed: int, purpose: str) -> Generator:
    return np.random.default_rng([seed, *purpose.encode()])


TAUGHT: dict[str, Callable[[int, str], dict[str, Any]]] = {
    "kerb": lambda seed, plant: teach(kerb, seed, plant),
    "keep-right": lambda seed, plant: teach(corridor, seed, plant),
}


@click.command(help=__doc__)
@click.option("--gap", "gaps", type=click.Choice(list(TAUGHT)), multiple=True)
@click.option("--seeds", type=click.IntRange(1), default=10, show_default=True)
@click.option("--first-seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--plant", default="pybullet", show_default=True)
@json_option
def main(gaps: tuple[str, ...], seeds: int, first_seed: int, plant: str, as_json: bool) -> None:
    figures = {}
    for gap in gaps or TAUGHT:
        runs = [TAUGHT[gap](seed, plant) for seed in range(first_seed, first_seed + seeds)]
        means = {key: statistics.fmean(each[key] for each in runs) for key in runs[0]}
        figures[gap] = means | {"by_seed": [each["after"] for each in runs]}
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
