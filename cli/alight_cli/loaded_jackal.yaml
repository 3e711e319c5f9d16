# The demo's "real" robot. Its pilot believes that it drives a plain Jackal.
# A load overhangs the body, and makes it slow to brake and to turn.
extends: jackal
mass: 37
footprint: {length: 0.62, width: 0.62}
limits: {acceleration: 0.6, turn_acceleration: 2.0}
