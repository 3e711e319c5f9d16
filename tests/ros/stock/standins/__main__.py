"""Runs the robot that is named, until its input ends. Each line of input is a JSON object of
orders, which may be empty, and is answered by a line of the truth.

    {"close_loop": true}                              SLAM closes a loop
    {"value_at": [x, y]}                              the answer has that cell of the map
    {"volts": 10.52}                                  a TurtleBot3's battery
    {"gamepad": {"buttons": ["l1"], "left": 1.0}}     what is held on a TurtleBot 4's gamepad
"""

import json
import queue
import sys
import threading

import rclpy

from .ros2_control import DiffDrive
from .turtlebot3 import TurtleBot3
from .turtlebot4 import TurtleBot4

ROBOTS = {"turtlebot3": TurtleBot3, "turtlebot4": TurtleBot4, "ros2_control": DiffDrive}


def answer(robot, close_loop=False, value_at=None, volts=None, gamepad=None):
    if close_loop:
        robot.slam.close_loop()
    if volts is not None:
        robot.set_volts(volts)
    if gamepad is not None:
        robot.gamepad.hold(**gamepad)
    value = {"value": robot.slam.value_at(*value_at)} if value_at else {}
    return robot.truth() | robot.slam.truth() | value


def main(name):
    rclpy.init()
    robot, lines = ROBOTS[name](), queue.SimpleQueue()
    reader = threading.Thread(target=lambda: list(map(lines.put, sys.stdin)), daemon=True)
    reader.start()

    def serve():
        while not lines.empty():
            print(json.dumps(answer(robot, **json.loads(lines.get()))), flush=True)
        return reader.is_alive()

    robot.computer.run(serve)
    rclpy.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
