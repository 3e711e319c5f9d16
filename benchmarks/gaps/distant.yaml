# Commands, and news of the other drones, are 0.42 s late.
extends: crazyflie
radio: {delay: 0.42}
