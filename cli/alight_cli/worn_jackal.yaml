# The demo's "real" robot. Its pilot believes that it drives a plain Jackal.
extends: jackal
dynamics: {delay: 0.3, wheel_scale: [0.9, 1.0]}    # a slow link, and a worn tyre
