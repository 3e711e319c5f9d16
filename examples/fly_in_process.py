"""Four Crazyflies take off and swap corners around a pillar, without ROS."""

import numpy as np

from alight.flight.piloting import fly
from alight.flight.plant import SwarmSetup, make_swarm_simulator
from alight.robots import load_robot
from alight.worlds import Cylinder
from alight.worlds.room import Room
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.swarm.pilot import SwarmPilot

robot = load_robot("crazyflie")
room = Room("lab", (-2, -2, 2, 2), height=2.0, obstacles=(Cylinder(0, 0, radius=0.3),))
corners = np.array([(1.5, 1.5), (-1.5, 1.5), (-1.5, -1.5), (1.5, -1.5)])
simulator = make_swarm_simulator("pybullet", SwarmSetup(robot, room, drones=4))
simulator.reset(np.array([(x, y, robot.radius, 0.0) for x, y in corners]), seed=0)

pilot = SwarmPilot(load_policy("swarm-velocity"), robot, room, simulator.names)
goals = np.array([(-x, -y, 1.0) for x, y in corners])
pilot.go_to(goals)
pilot.start()
for moment in fly(simulator, pilot):
    arrived = np.linalg.norm(moment.truth.states.positions - goals, axis=1).max() < 0.2
    if arrived or moment.time > 30:
        print(f"{'all four swapped corners' if arrived else 'timed out'} after {moment.time:.1f} s")
        break
simulator.close()
