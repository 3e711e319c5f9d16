"""The nav task as a DirectRLEnv. Isaac Lab's quaternions are xyzw."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from isaaclab.envs import DirectRLEnv, DirectRLEnvCfg
from torch import Tensor

from alight.errors import AlightError
from alight.geometry import Array
from alight.plant import TICK
from alight.tasks.nav.task import NavTask
from alight.worlds.world import World
from alight_sim.ground.newton.model import rotor_inertia
from alight_sim.isaac_lab.mdp import NavMdp
from alight_sim.isaac_lab.scene import scene_cfg, simulation_cfg, write_robot
from alight_sim.isaac_lab.terrain import write_terrain

_log = logging.getLogger(__name__)


class NavEnv(DirectRLEnv):
    """Isaac Lab rolls the robots on their wheels and casts their rays; `mdp` does the rest.

    Actions are (robots, 2) in [-1, 1]. The observation has `policy`, and `critic`, which is that
    followed by the privileged state. A process can have one such environment open at a time.
    """

    def __init__(
        self, task: NavTask, size: int, seed: int, worlds: Sequence[World] = (), device: str = "cpu"
    ) -> None:
        self._is_closed = True  # For the base's __del__, should this constructor fail.
        robot, sight = task.robot, task.selection.reach
        if robot.asset:
            _log.warning("Isaac Lab trains on the robot file's shapes, not on %s", robot.asset.usd)
        self.mdp = mdp = NavMdp(task, robot, size, seed, worlds)
        self._folder = tempfile.TemporaryDirectory(prefix="alight-isaac-lab-")
        robot_usd, terrain_usd = (Path(self._folder.name, x) for x in ("robot.usd", "terrain.usd"))
        write_robot(robot, robot_usd)
        solid = [world.up_to(robot.height) for world in mdp.worlds]
        self._origins = write_terrain(solid, sight, terrain_usd)
        inputs, privileged = (each.shape[1] for each in mdp.current[:2])
        cfg = DirectRLEnvCfg(
            sim=simulation_cfg(mdp.ticks, device),
            scene=scene_cfg(robot, size, robot_usd, terrain_usd, mdp.beams, sight),
            decimation=mdp.ticks,
            episode_length_s=mdp.longest_episode / task.control_rate,
            observation_space=inputs,
            state_space=inputs + privileged,
            action_space=len(task.outputs),
            seed=seed % (1 << 31),
        )
        super().__init__(cfg)
        self._name, self._radius = robot.name, robot.drive.wheel_radius
        self._rotor = rotor_inertia(robot)
        self._robots, self._lidar = self.scene["robot"], self.scene["lidar"]
        self._sides = np.array([name.startswith("right") for name in self._robots.joint_names], int)
        self._is_followed = True

    def put(self, chosen: Array) -> None:
        """Stands the robots of these indices where the MDP has them."""
        x, y, yaw = self.mdp.poses[chosen].T
        x, y = (np.column_stack([x, y]) + self._origins[self.mdp.arenas[chosen]]).T
        poses = np.column_stack([x, y, 0 * x, 0 * x, 0 * x, np.sin(yaw / 2), np.cos(yaw / 2)])
        robots, ids = self._robots, torch.as_tensor(chosen, dtype=torch.int32, device=self.device)
        still = self._tensor(np.zeros((len(chosen), robots.num_joints)))
        robots.write_root_link_pose_to_sim_index(root_pose=self._tensor(poses), env_ids=ids)
        resting = self._tensor(np.zeros((len(chosen), 6)))
        robots.write_root_com_velocity_to_sim_index(root_velocity=resting, env_ids=ids)
        robots.write_joint_position_to_sim_index(position=still, env_ids=ids)
        robots.write_joint_velocity_to_sim_index(velocity=still, env_ids=ids)

    def close(self) -> None:
        if not self._is_closed:
            super().close()
            self._folder.cleanup()

    def _reset_idx(self, env_ids: Tensor) -> None:
        super()._reset_idx(env_ids)
        chosen = env_ids.cpu().numpy()
        self.mdp.reset(chosen)
        self.put(chosen)

    def _pre_physics_step(self, actions: Tensor) -> None:
        self.mdp.send(actions.detach().cpu().numpy())

    def _apply_action(self) -> None:
        self._follow()
        spins = self.mdp.drive()[:, self._sides] / self._radius
        # The steady torque that takes each rotor there in one tick. The contact solver ignores a
        # velocity drive's damping, and with one the body would run ahead of its wheels.
        lacking = self._tensor(spins) - self._robots.data.joint_vel.torch
        self._robots.actuators.target_command.set_effort_index(value=self._rotor * lacking / TICK)
        self._is_followed = False

    def _follow(self) -> None:
        """Isaac Lab has no hook after a tick, so each one's result is read before what is next."""
        if self._is_followed:
            return
        self._is_followed, data = True, self._robots.data
        poses, spins = (x.torch.cpu().numpy() for x in (data.root_link_pose_w, data.joint_vel))
        if not (np.isfinite(poses).all() and np.isfinite(spins).all()):
            raise AlightError(
                f"Isaac Lab's simulation of robot {self._name} diverged. Check its mass and sizes"
            )
        x, y, z, w = poses[:, 3:].astype(np.float64).T
        yaws = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        places = poses[:, :2] - self._origins[self.mdp.arenas]
        rims = [self._radius * spins[:, self._sides == side].mean(axis=1) for side in (0, 1)]
        self.mdp.follow(np.column_stack([places, yaws]), np.column_stack(rims))

    def _get_dones(self) -> tuple[Tensor, Tensor]:
        self._follow()
        self.mdp.score()
        step = self.mdp.current
        return self._tensor(step.terminated).bool(), self._tensor(step.truncated).bool()

    def _get_rewards(self) -> Tensor:
        return self._tensor(self.mdp.current.reward)

    def _get_observations(self) -> dict[str, Tensor]:
        starts, bearings = map(self._tensor, self.mdp.rays())
        self._lidar.ray_starts.torch[..., :2] = starts[:, None]
        self._lidar.ray_directions.torch[..., :2] = torch.stack([bearings.cos(), bearings.sin()], 2)
        self.mdp.observe(self._lidar.data.ray_distances.torch.cpu().numpy())
        seen, privileged = map(self._tensor, self.mdp.current[:2])
        return {"policy": seen, "critic": torch.cat([seen, privileged], 1)}

    def _tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)
