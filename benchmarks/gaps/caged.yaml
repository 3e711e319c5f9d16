# A cage that weighs a third of the drone, must be carried nearly level and weakens the radio; in a
# gusty breeze.
extends: crazyflie
radius: 0.16
air: {wind: [1.0, 0]}
radio: {delay: 0.14}
limits: {tilt: 0.09}
randomise: {mass: [1.3, 1.35], thrust_to_weight: [0.85, 0.9], drag: [1.0, 1.2], wind: 0.3}
