# The Jackal as the BARN rules give it: one robot, and odometry from its wheels alone.
extends: jackal
gyro: false
randomise: {delay: 0, lag: 0, acceleration: 0, wheel_size: 0, wheel_mismatch: 0, track: 0, slip: 0, skid: 0,
  odometry_drift: 0, lidar_noise: 0, lidar_dropout: 0, lidar_rate: 0, lidar_beams: 0, lidar_yaw: 0}
