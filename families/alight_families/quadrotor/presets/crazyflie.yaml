# Bitcraze Crazyflie 2.x. Its published models disagree, so this one lies among them and its ranges
# span them: 27 to 48 g, thrust of 1.48 to 2.25 times the weight, motor lags of 18 to 138 ms.
# Today's firmware gives a stock one 0.12 N a motor: 1.69 times its weight bare, and 1.48 at 33 g.
format: 1
name: crazyflie
family: quadrotor
mass: 0.033
arm: 0.046
radius: 0.046
inertia: [1.65e-5, 1.65e-5, 3.0e-5]
motors: {thrust: 0.146, torque_to_thrust: 0.007, lag: 0.06}
randomise:
  mass: [0.81, 1.46]
  arm: [0.86, 1.09]
  inertia: [0.9, 1.4]
  thrust_to_weight: [0.82, 1.25]
  torque_to_thrust: [0.85, 3.6]
  motor_lag: [0.3, 2.3]
  drag: [0.0, 1.55]
