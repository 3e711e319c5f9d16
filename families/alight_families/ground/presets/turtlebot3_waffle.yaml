# ROBOTIS TurtleBot3 Waffle or Waffle Pi with the LDS-01 lidar. Sizes and speeds are the vendor's;
# accelerations and dynamics are estimates.
format: 1
name: turtlebot3_waffle
mass: 1.8
height: 0.141
footprint: {length: 0.281, width: 0.306, offset: -0.057}
drive: {kind: two_wheel, wheel_radius: 0.033, track: 0.287}
limits: {speed: 0.26, reverse_speed: 0.26, turn_rate: 1.82, acceleration: 1.0, turn_acceleration: 6.0}
lidar: {x: -0.064, z: 0.132, beams: 360, rate: 5, range_min: 0.12, range_max: 3.5, noise: 0.01}
gyro: true
dynamics: {delay: 0.06, lag: 0.06}
randomise: {delay: 0.06}
drivers: {base: opencr, base_port: /dev/ttyACM0, lidar: lds01, lidar_port: /dev/ttyUSB0}
