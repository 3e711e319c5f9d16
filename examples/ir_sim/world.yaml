# ir-sim's own description: a TurtleBot3-sized robot in a walled square. train.py moves the
# obstacles, the robot and its goal before each episode.
world: {height: 5, width: 5, step_time: 0.2, collision_mode: stop}

robot:
  - kinematics: {name: diff}
    shape: {name: circle, radius: 0.15}  # A Burger's is 0.105 m. The rest is a margin.
    vel_min: [0, -1]
    vel_max: [0.22, 1]
    state: [1, 1, 0]
    goal: [4, 4, 0]
    goal_threshold: 0.3
    sensors:
      - {name: lidar2d, range_max: 3.5, angle_range: 3.1416, number: 60, noise: true, std: 0.01}

obstacle:
  - shape: {name: linestring, vertices: [[0, 0], [5, 0], [5, 5], [0, 5], [0, 0]]}
    state: [0, 0, 0]
  - number: 10
    distribution: {name: random}
    shape:
      - {name: circle, radius: 0.1}
      - {name: circle, radius: 0.15}
      - {name: circle, radius: 0.2}
      - {name: circle, radius: 0.25}
      - {name: circle, radius: 0.3}
      - {name: circle, radius: 0.4}
      - {name: rectangle, length: 0.3, width: 0.3}
      - {name: rectangle, length: 0.5, width: 0.4}
      - {name: rectangle, length: 0.7, width: 0.2}
      - {name: rectangle, length: 0.9, width: 0.3}
