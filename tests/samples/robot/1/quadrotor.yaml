format: 1
name: hornet
family: quadrotor
mass: 0.04
arm: 0.05
radius: 0.06
inertia: [2.0e-5, 2.1e-5, 3.6e-5]
motors: {thrust: 0.19, torque_to_thrust: 0.008, lag: 0.05, noise: 0.04}
air: {drag_per_mass: 0.25, vertical_drag_per_mass: 0.3, ground_effect_height: 0.02, ground_effect_limit: 0.2, wind: [0.1, -0.2]}
downwash: {strength: 0.12, limit: 0.3, spread: 0.09, neck: 0.25, waist: 0.08}
battery: {minutes: 9, sag: 0.06}
sensors: {position_noise: 0.004, velocity_noise: 0.012, attitude_noise: 0.003, rate_noise: 0.02, delay: 0.015}
camera: {x: 0.02, pitch: 1.5}
radio: {rate: 30, delay: 0.02}
limits: {speed: 1.8, climb_speed: 0.9, turn_rate: 1.5, tilt: 0.45}
randomise:
  mass: [0.9, 1.1]
  arm: [0.98, 1.03]
  inertia: [0.85, 1.15]
  thrust_to_weight: [0.92, 1.08]
  single_motor: [0.97, 1.04]
  torque_to_thrust: [0.75, 1.3]
  motor_lag: [0.6, 1.5]
  drag: [0.4, 1.6]
  downwash: [0.6, 1.1]
  charge: [0.5, 0.9]
  sensor_delay: [0.1, 1.9]
  radio_rate: [0.5, 1.8]
  radio_delay: [0.4, 1.7]
  wind: 0.3
drivers: {uris: "radio://0/80/2M/E7E7E7E701", mocap: true}
