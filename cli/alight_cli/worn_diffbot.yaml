# The demo's "real" robot. Its pilot believes that it drives a plain diffbot.
extends: diffbot
footprint: {radius: 0.19}                            # a load overhangs it
lidar: {yaw: 0.3}                                    # knocked askew
dynamics: {delay: 0.16, wheel_scale: [0.94, 1.0]}    # a slow link, and a worn tyre
