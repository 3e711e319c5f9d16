format: 1
x: [-2, 3]
y: [-1.5, 2.5]
height: 2.4
speed_limit: 0.8
obstacles:
  - {x: 1, y: 0.5, radius: 0.2}
  - {x: -1, y: 1.2, length: 0.9, width: 0.6, yaw: 0.3, bottom: 0.7, top: 0.75}
