# A slow link, and a worn tyre.
extends: jackal
dynamics: {delay: 0.3, wheel_scale: [0.9, 1.0]}
