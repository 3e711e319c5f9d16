# ROBOTIS TurtleBot3 Burger with the LDS-01 lidar. Sizes and speeds are the vendor's;
# accelerations and dynamics are estimates.
format: 1
name: turtlebot3
mass: 1.0
height: 0.192
footprint: {radius: 0.105}
drive: {kind: two_wheel, wheel_radius: 0.033, track: 0.160}
limits: {speed: 0.22, reverse_speed: 0.22, turn_rate: 2.84, acceleration: 1.0, turn_acceleration: 6.0}
lidar: {x: -0.032, z: 0.182, beams: 360, rate: 5, range_min: 0.12, range_max: 3.5, noise: 0.01}
gyro: true
dynamics: {delay: 0.06, lag: 0.06}
randomise: {delay: 0.06}
drivers: {base: opencr, base_port: /dev/ttyACM0, lidar: lds01, lidar_port: /dev/ttyUSB0}
