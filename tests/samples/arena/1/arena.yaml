format: 1
camera: /dev/video2
width: 1920
height: 1080
field_of_view: 1.3
calibration: lens.yaml
floor: {1: [0, 0], 2: [2.4, 0], 3: [2.4, 1.6], 4: [0, 1.6]}
robot: {marker: 7, height: 0.2, x: 0.03, y: -0.01, yaw: 0.5}
