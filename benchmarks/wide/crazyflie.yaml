# Ranges for a policy that is to adapt. They were chosen knowing the gaps: they take in `distant`,
# and the wind of `caged`. A robot file has no range for its size or its tilt.
extends: crazyflie
name: wide-crazyflie
radio: {delay: 0.1}
randomise: {radio_delay: [0.2, 6.0], wind: 1.3}
