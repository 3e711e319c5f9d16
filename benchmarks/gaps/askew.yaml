# The lidar is knocked askew by 14 degrees.
extends: jackal
lidar: {yaw: 0.25}
