# A payload of half the drone's weight, in a gusty wind of 4 m/s.
# Gusts exhaust its motors, so no policy repairs it: it marks a limit, and is run only on request.
extends: crazyflie
air: {wind: [4, 0]}
randomise: {mass: [1.45, 1.5], thrust_to_weight: [0.71, 0.73], drag: [1.3, 1.5], wind: 1.0}
