"""The safety filter of training must stay near the pilot's."""

import numpy as np
import pytest

from alight.geometry import Pose
from alight.plant import TICK
from alight.readings import Command
from alight.robots import load_robot
from alight.tasks.nav.task import NavTask
from alight.worlds import Cylinder
from alight_policies.runtime.nav.braking import Braking, Surroundings
from alight_policies.runtime.nav.motion import CommandLog, Motion
from alight_sim.nav import safety
from alight_sim.nav.environment import NavEnvironment
from support import altered, room

JACKAL = load_robot("jackal")
ROBOTS = {
    "turtlebot3": load_robot("turtlebot3"),
    "late": altered(JACKAL, dynamics={"delay": 0.3}),
    "loaded": altered(JACKAL, limits={"acceleration": 0.6, "turn_acceleration": 2.0}),
}
POSTS = [Cylinder(x, y, 0.15) for x, y in [(1, 1), (-1.2, 0.6), (0.3, -1.1), (-0.9, -1.5)]]
WORLD = room(*POSTS, half=2.5)


def driven_blindly(robot, steps, safety_filter):
    """Yields the environment and the next actions, which ignore every obstacle."""
    environment = NavEnvironment(NavTask(robot), robot, 32, 0, [WORLD] * 2, safety_filter)
    rng = np.random.default_rng(0)
    for step in range(steps):
        if step % 10 == 0:
            actions = np.float32(rng.uniform((0.2, -0.6), (1, 0.6), (32, 2)))
        yield environment, actions
        environment.step(actions)


def the_pilots_command(robot, world, body, asked):
    sent, now, late = CommandLog(), body["tick"] * TICK, robot.dynamics.delay
    for tick in range(max(body["tick"] - 40, 0), body["tick"]):
        sent.add(tick * TICK, Command(*body["queue"][tick % len(body["queue"])].tolist()))
    delays = max(late - robot.randomise.delay, 0), late + robot.randomise.delay
    motion = Motion(Command(body["odom_speed"], body["odom_turn_rate"]), now, delays)
    walls = world.walls()
    sides = [np.linspace(x[:2], x[2:4], 2 + int(np.hypot(*(x[2:4] - x[:2])) / 0.05)) for x in walls]
    returns = Pose(body["x"], body["y"], body["yaw"]).to_child(np.vstack(sides))
    braking = Braking(robot, 0.1, sent)
    asked = braking.steadied(Command(*asked), motion)
    returns = returns[robot.footprint.clearance(*returns.T) < braking.reach(now, asked, motion)]
    return braking.restrain(now, asked, motion, Surroundings(returns))[0][:2]


@pytest.mark.parametrize("name", ROBOTS)
def test_it_passes_and_corrects_about_what_the_pilots_does(name):
    robot, rng, rows = ROBOTS[name], np.random.default_rng(1), []
    task, model = NavTask(robot), safety.model_of(robot, 0.1)
    for environment, actions in driven_blindly(robot, 60, True):
        for i in rng.integers(32, size=2):
            body, episode = (environment.state()[key][i] for key in ("bodies", "episodes"))
            asked = np.array(task.command_of(actions[i], Command(*episode["sent"][0]))[:2])
            params = environment._config.robot_params[episode["params"]]
            twins = safety.restrain(environment._scene, model, params, body, asked)
            world = environment.worlds[body["arena"]]
            rows.append((asked, twins, the_pilots_command(robot, world, body, asked)))
    asked, twins, pilots = np.swapaxes(rows, 0, 1)[..., 0] / robot.limits.speed
    is_corrected = np.abs([twins - asked, pilots - asked]) > 0.05
    assert 0.1 < is_corrected[1].mean() < 0.95
    assert (is_corrected[0] == is_corrected[1]).mean() > 0.85
    assert np.abs(twins - pilots).mean() < 0.04


def test_it_keeps_a_blind_driver_from_colliding_and_charges_for_that():
    def outcome(safety_filter):
        collisions = 0
        for environment, _ in driven_blindly(ROBOTS["late"], 100, safety_filter):
            collisions += environment._signals.transitions["collided"].sum()
        unpaid = environment.current.reward.copy()
        environment._terms.reward(unpaid)
        return collisions, (unpaid - environment.current.reward).max()

    (without, no_cost), (filtered, cost) = outcome(False), outcome(True)
    assert without > 50
    assert filtered <= without / 25
    assert no_cost == 0 < cost
