format: 1
extends: ground.yaml
footprint: {radius: 0.2}
asset: {usd: rover.usd, left_wheels: [front_left, rear_left], right_wheels: right, lidar: laser}
