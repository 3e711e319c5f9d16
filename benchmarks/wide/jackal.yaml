# Ranges for a policy that is to adapt. They were chosen knowing the gaps: they take in `late` and
# `askew`, and a robot file has no range for the size of `loaded`, or for so slow a robot.
extends: jackal
name: wide-jackal
dynamics: {delay: 0.2}
randomise: {delay: 0.2, wheel_size: 0.06, wheel_mismatch: 0.12, acceleration: 0.5, lidar_yaw: 0.3}
