"""What Gazebo needs, beyond its links, to drive a ground robot and to scan."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement

from alight.export.markup import fill, nested
from alight.export.parts import Part
from alight.export.sdf import add_system, joint_of
from alight.geometry import GRAVITY
from alight.readings import BASE_FRAME, LIDAR_FRAME, ODOM_FRAME
from alight.robots.ground import Robot

_OWN_BODY = 0b10
"""A visibility flag, by which the lidar sees through the robot that carries it."""


def extend_model(robot: Robot, parts: Sequence[Part], model: Element) -> None:
    """It then takes Gazebo's topic `cmd_vel`, and gives `odom`, `scan` and `contact`."""
    links = {link.get("name"): link for link in model.iter("link")}
    for visual in model.iter("visual"):
        fill(visual, visibility_flags=_OWN_BODY)
    drive = add_system(model, "DiffDrive")
    for wheel in (part for part in parts if part.side):
        fill(drive, {f"{wheel.side}_joint": joint_of(wheel)})
        for friction in links[wheel.name].iter("ode"):
            fill(friction, _tyre(robot, wheel.friction))
    fill(drive, wheel_separation=robot.drive.effective_track, wheel_radius=robot.drive.wheel_radius)
    fill(drive, topic="cmd_vel", odom_topic="odom", frame_id=ODOM_FRAME, child_frame_id=BASE_FRAME)
    _add_lidar(links[LIDAR_FRAME], robot)
    bumper = SubElement(links[BASE_FRAME], "sensor", name="contact", type="contact")
    fill(SubElement(bumper, "contact"), collision="collision_0", topic="contact")


def _tyre(robot: Robot, friction: float) -> dict[str, object]:
    """Gazebo's friction acts along two axes, by default the world's, so that a robot would skid
    differently at each heading. These are the axle and the tread. Skidding tyres also creep, in
    m/s a newton: sideways so that they hold up to the top turn rate, and along the tread so that
    the robot turns as its `track_factor` says."""
    drive, axle = robot.drive, {"fdir1": "0 0 1"}
    if drive.kind != "skid_steer" or not drive.wheelbase:
        return dict(axle)
    sideways = robot.limits.turn_rate * drive.wheelbase / 2 / (friction * robot.mass * GRAVITY / 4)
    along = sideways * max(drive.track_factor - 1, 0) * (drive.track / drive.wheelbase) ** 2
    return {**axle, "slip1": sideways, "slip2": along}


def _add_lidar(link: Element, robot: Robot) -> None:
    lidar = robot.lidar
    sensor = SubElement(link, "sensor", name="lidar", type="gpu_lidar")
    fill(sensor, topic="scan", update_rate=lidar.rate, always_on="true")
    ray = fill(SubElement(sensor, "lidar"), visibility_mask=0xFFFFFFFF ^ _OWN_BODY)
    first, increment = lidar.beam_pattern(lidar.beams)
    last = first + increment * (lidar.beams - 1)
    fill(nested(ray, "scan/horizontal"), samples=lidar.beams, min_angle=first, max_angle=last)
    # Its minimum is a camera's near plane, which must not be zero.
    fill(SubElement(ray, "range"), min=max(lidar.range_min, 0.01), max=lidar.range_max)
