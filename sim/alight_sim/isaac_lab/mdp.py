"""The nav task's side of a step: all but the physics and the rays. It needs no Isaac Lab."""

from collections.abc import Sequence

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.plant import TICK
from alight.robots.ground import Robot
from alight.tasks.nav.task import NavTask
from alight.worlds.world import World
from alight_sim.episode_stats import COLLISION, SUCCESS, TIMEOUT
from alight_sim.nav import driven
from alight_sim.nav.environment import NavBatch


class NavMdp(NavBatch):
    """A step is `send`, `drive` and `follow` for each of `ticks`, `score`, `reset` for the episodes
    that ended, and `observe`. Arrays have a row a robot, and poses are x, y and yaw in the frame of
    that robot's world. There are no walkers."""

    def __init__(
        self, task: NavTask, robot: Robot, size: int, seed: int, worlds: Sequence[World] = ()
    ) -> None:
        super().__init__(task, robot, size, seed, worlds)
        self._make_layouts(1.0)  # The engine builds all worlds at once.
        self._scene.arenas["walker_count"] = 0
        self._robots = driven.Robots(self._bodies, self._episodes, np.zeros(size, driven.PERIOD))
        self._rims = np.zeros((size, 2))
        self.ticks, self.longest_episode = int(self._config.ticks), self._config.longest_episode
        if self.ticks != self._config.ticks:
            raise AlightError(
                f"Isaac Lab cannot act {task.control_rate:g} times a second, since its periods are "
                f"whole ticks of {TICK:g} s. Give a `control_rate` of 5, 10, 25 or 50"
            )
        self.beams = self._config.rays.shape[2]

    @property
    def arenas(self) -> Array:
        """Each robot's index into `worlds`."""
        return self._bodies["arena"]

    @property
    def poses(self) -> Array:
        return np.column_stack([self._bodies[axis] for axis in ("x", "y", "yaw")])

    def reset(self, chosen: Array) -> None:
        """New episodes for the robots of these indices, which the engine then puts at `poses`."""
        course = self._scene, self._curriculum, self._config, self._stats.level[0]
        driven.reset(*course, self._robots, chosen.astype(np.int64))

    def send(self, actions: Array) -> None:
        driven.send(self._config, self._robots, self._checked(actions))

    def drive(self) -> Array:
        """(robots, 2): the m/s that the left and the right rims are to have in the next tick."""
        driven.drive(self._config, self._bodies, self._episodes, self._rims)
        return self._rims

    def follow(self, poses: Array, rims: Array) -> None:
        """Where that tick has left the robots, and how fast their rims do move."""
        moved = (np.ascontiguousarray(each, np.float64) for each in (poses, rims))
        driven.follow(self._scene, self._config, self._robots, *moved)

    def score(self) -> None:
        """Fills the reward and the ends of `current`."""
        step, outcomes = self.current, self._episodes["outcome"]
        course = self._scene, self._curriculum, self._config
        driven.conclude(*course, self._robots, self._signals.transitions)
        self._terms.reward(step.reward)
        step.terminated[:] = np.isin(outcomes, (SUCCESS, COLLISION))
        step.truncated[:] = outcomes == TIMEOUT
        self._count_outcomes()

    def rays(self) -> tuple[Array, Array]:
        """Where the lidar was when its newest scan fell due (robots, 2), and the bearings of its
        beams (robots, beams), both in base_link as it is now."""
        bodies, config = self._bodies, self._config
        robot_params, fans = config.robot_params[self._episodes["params"]], self._episodes["fan"]
        turn = bodies["scan_yaw"] - bodies["yaw"]
        moved = bodies["scan_x"] - bodies["x"] + 1j * (bodies["scan_y"] - bodies["y"])
        mount = robot_params["lidar_x"] + 1j * robot_params["lidar_y"]
        starts = moved * np.exp(-1j * bodies["yaw"]) + mount * np.exp(1j * turn)
        first = turn + robot_params["lidar_yaw_error"] + config.fans["first"][fans]
        bearings = first[:, None] + config.fans["increment"][fans, None] * np.arange(self.beams)
        return np.column_stack([starts.real, starts.imag]), bearings

    def observe(self, ranges: Array) -> None:
        """Fills the observations of `current`, from exact metres along `rays`; a miss is +inf."""
        spoilt = np.array(ranges, np.float32, order="C")
        seen = spoilt, self._signals, self.current.privileged
        driven.observe(self._curriculum, self._config, self._robots, *seen)
        self._observe()
