format: 1
name: rover
family: ground
mass: 4.2
height: 0.25
footprint: {length: 0.36, width: 0.3, offset: 0.02}
drive: {kind: skid_steer, wheel_radius: 0.05, track: 0.26, wheelbase: 0.2, track_factor: 1.4}
limits: {speed: 0.6, reverse_speed: 0.25, turn_rate: 2.2, acceleration: 1.5, turn_acceleration: 5.0}
lidar:
  x: 0.04
  y: -0.01
  z: 0.22
  yaw: 0.1
  upside_down: true
  beams: 240
  field_of_view: 5.5
  rate: 12
  range_min: 0.12
  range_max: 8
  noise: 0.015
  dropout: 0.02
  masked: [[2.5, 2.6]]
camera: {x: 0.1, y: 0.01, z: 0.24, yaw: 0.05, pitch: 0.3, width: 160, height: 120, field_of_view: 1.2, rate: 5}
gyro: true
bumper: true
dynamics: {delay: 0.05, lag: 0.08, wheel_scale: [0.99, 1.01], track_scale: 1.05, slip: 0.02, skid: 0.01}
randomise:
  delay: 0.03
  lag: 0.04
  acceleration: 0.2
  wheel_size: 0.01
  wheel_mismatch: 0.004
  track: 0.05
  slip: 0.015
  skid: 0.005
  odometry_drift: 0.003
  lidar_noise: 0.5
  lidar_dropout: 0.025
  lidar_rate: 0.1
  lidar_beams: 0.25
  lidar_yaw: 0.02
drivers:
  base: arduino
  base_port: /dev/ttyACM1
  base_baud: 57600
  lidar: ld19
  lidar_port: /dev/ttyUSB1
  lidar_baud: 230400
  counts_per_turn: 1440
  swap_wheels: true
  reverse_left: true
  reverse_right: true
