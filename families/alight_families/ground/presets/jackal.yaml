# Clearpath Jackal with the 270-degree lidar of the BARN challenge. Sizes and top speeds are the
# challenge's; accelerations and dynamics are estimates.
format: 1
name: jackal
mass: 17.0
height: 0.33
footprint: {length: 0.508, width: 0.432}
drive: {kind: skid_steer, wheel_radius: 0.098, track: 0.376, wheelbase: 0.262, track_factor: 1.5}
limits: {speed: 2.0, reverse_speed: 0.5, turn_rate: 4.0, acceleration: 3.0, turn_acceleration: 8.0}
lidar: {x: 0.055, z: 0.3, beams: 720, field_of_view: 4.712389, rate: 40, range_min: 0.1, range_max: 30, noise: 0.01}
gyro: true
dynamics: {delay: 0.04, lag: 0.06, skid: 0.035}
randomise: {track: 0.2, skid: 0.035}
