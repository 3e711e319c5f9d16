# Clearpath TurtleBot 4: an iRobot Create 3 with an RPLIDAR A1, as the vendors' nodes run them.
# Sizes, limits and the lidar's mount are the vendors'; dynamics are estimates.
format: 1
name: turtlebot4
mass: 3.945
height: 0.351
footprint: {radius: 0.171}
drive: {kind: two_wheel, wheel_radius: 0.03575, track: 0.233}
# A Create 3 backs up only over floor that it has just crossed. Beyond that it drops every command
# to reverse, together with its turn, so nothing may count on reversing.
limits: {speed: 0.306, reverse_speed: 0, turn_rate: 1.9, acceleration: 0.9, turn_acceleration: 7.725}
lidar:
  x: -0.04
  z: 0.193
  yaw: 1.570796
  beams: 720
  rate: 7.7
  range_min: 0.15
  range_max: 12
  noise: 0.01
  # The four posts of its tower are nearer than range_min, so their shadows would look like open floor.
  masked: [[-2.65, -2.53], [-0.61, -0.49], [0.3, 0.46], [2.68, 2.84]]
gyro: true
dynamics: {delay: 0.08, lag: 0.06}
randomise: {delay: 0.08}
drivers: {times_out: true}  # After 0.5 s. alight has no driver for a Create 3.
