"""Drive a Jackal around a wall with the shipped policy, without ROS."""

import numpy as np

from alight.geometry import Pose
from alight.loop import drive
from alight.plant import PlantSetup, make_simulator
from alight.robots import load_robot
from alight.worlds import Box, World
from alight_policies.runtime.pilot import NavPilot
from alight_policies.runtime.policy import load_policy

robot = load_robot("jackal")
wall = Box(x=2.0, y=0.0, yaw=0.0, length=0.2, width=4.0)
simulator = make_simulator("pybullet", PlantSetup(robot, World("yard", (-5, -5, 5, 5), (wall,))))
simulator.reset([Pose(0.0, 0.0, 0.0)], seed=0)

pilot = NavPilot(load_policy("nav-jackal"), robot)
pilot.go_to(np.array([4.0, 0.0]), "odom")
pilot.start()
for moment in drive(simulator, pilot):
    if moment.decision.event or moment.time > 60:
        print(f"{moment.decision.event or 'timed out'} after {moment.time:.1f} s")
        break
simulator.close()
