# A typical home-built base: an Arduino, two geared motors with 65 mm wheels, and an RPLIDAR A1.
# No two are alike: extend this file with your own measurements.
format: 1
name: diffbot
mass: 2.5
height: 0.2
footprint: {radius: 0.17}
drive: {kind: two_wheel, wheel_radius: 0.0325, track: 0.28}
limits: {speed: 0.5, reverse_speed: 0.3, turn_rate: 2.5, acceleration: 1.2, turn_acceleration: 6.0}
lidar: {z: 0.17, beams: 360, rate: 8, range_min: 0.15, range_max: 12, noise: 0.01}
dynamics: {delay: 0.06, lag: 0.1}
randomise: {delay: 0.06, lag: 0.06, odometry_drift: 0.01}
drivers: {base: arduino, base_port: /dev/ttyACM0, lidar: rplidar, lidar_port: /dev/ttyUSB0}
