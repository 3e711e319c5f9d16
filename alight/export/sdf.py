"""Robots and worlds as SDF, with the systems that Gazebo needs to drive and to scan."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement

from alight.export.markup import numbers
from alight.export.parts import Part, Shape, parts_of, wheel_torque
from alight.export.solids import scenery_of, walker_parts
from alight.geometry import Pose
from alight.readings import BASE_FRAME, LIDAR_FRAME, ODOM_FRAME
from alight.robots import AnyRobot, Robot
from alight.robots.quadrotor import GRAVITY
from alight.worlds import World
from alight.worlds.room import Room

VERSION = "1.9"
ROBOT_MODEL = "alight_robot"
STEP = 0.005
_SYSTEMS = ("Physics", "UserCommands", "SceneBroadcaster", "Contact", "Sensors")
_OWN_BODY = 0b10
"""A visibility flag, by which the lidar sees through the robot that carries it."""
_FLOOR_FRICTION = 100  # Gazebo takes the lesser of two, so the tyres decide.


def sdf_of(content: Element) -> Element:
    root = Element("sdf", version=VERSION)
    root.append(content)
    return root


def world_element(world: World | Room) -> Element:
    element = Element("world", name="alight")
    _fill(SubElement(element, "physics", name="physics", type="dart"), max_step_size=STEP)
    add_systems(element)
    sun = SubElement(element, "light", name="sun", type="directional")
    _fill(sun, direction="-0.5 0.3 -1", diffuse="0.9 0.9 0.9 1")
    element.append(floor_model())
    walkers = walker_parts(world.walkers) if isinstance(world, World) else []
    for part in (scenery_of(world), *walkers):
        model = _fill(SubElement(element, "model", name=part.name), static="true")
        _fill(model, pose=numbers((*part.at, *part.rpy)))
        _add_link(model, part)
    return element


def add_systems(world: Element) -> None:
    """Those that it lacks."""
    present = {plugin.get("name", "").rpartition("::")[2] for plugin in world.findall("plugin")}
    for system in _SYSTEMS:
        if system not in present:
            _add_system(world, system)


def floor_model() -> Element:
    model = _fill(Element("model", name="alight_floor"), static="true")
    link = SubElement(model, "link", name="floor")
    for role in ("collision", "visual"):
        element = SubElement(link, role, name=role)
        _fill(_nested(element, "geometry/plane"), normal="0 0 1", size="2000 2000")
        if role == "collision":
            _add_friction(element, _FLOOR_FRICTION)
        else:
            _fill(SubElement(element, "material"), diffuse="0.8 0.8 0.8 1")
    return model


def robot_model(robot: AnyRobot, at: Pose = Pose()) -> Element:
    """A ground robot takes Gazebo's topic `cmd_vel`, and gives `odom`, `scan` and `contact`."""
    model, parts = Element("model", name=ROBOT_MODEL), parts_of(robot)
    height = 0.0 if isinstance(robot, Robot) else robot.radius
    _fill(model, pose=numbers((at.x, at.y, height, 0, 0, at.yaw)))
    links = {part.name: _add_link(model, part) for part in parts}
    for visual in model.iter("visual"):
        _fill(visual, visibility_flags=_OWN_BODY)
    for part in parts[1:]:
        _fill(links[part.name], pose=numbers((*part.at, *part.rpy)))
        kind = "revolute" if part.side else "fixed"
        joint = SubElement(model, "joint", name=joint_of(part), type=kind)
        _fill(joint, parent=BASE_FRAME, child=part.name)
        if part.side and isinstance(robot, Robot):
            axis = _fill(SubElement(joint, "axis"), xyz="0 1 0")
            _fill(SubElement(axis, "limit"), lower=-1e16, upper=1e16, effort=wheel_torque(robot))
            for friction in links[part.name].iter("ode"):
                _fill(friction, _tyre(robot, part.friction))
    if isinstance(robot, Robot):
        _add_drive(model, robot, parts)
        _add_lidar(links[LIDAR_FRAME], robot)
        bumper = SubElement(links[BASE_FRAME], "sensor", name="contact", type="contact")
        _fill(SubElement(bumper, "contact"), collision="collision_0", topic="contact")
    return model


def joint_of(part: Part) -> str:
    return f"{part.name}_joint"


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


def _add_drive(model: Element, robot: Robot, parts: Sequence[Part]) -> None:
    drive = _add_system(model, "DiffDrive")
    for part in parts:
        if part.side:
            SubElement(drive, f"{part.side}_joint").text = joint_of(part)
    _fill(
        drive, wheel_separation=robot.drive.effective_track, wheel_radius=robot.drive.wheel_radius
    )
    _fill(drive, topic="cmd_vel", odom_topic="odom", frame_id=ODOM_FRAME, child_frame_id=BASE_FRAME)


def _add_lidar(link: Element, robot: Robot) -> None:
    lidar = robot.lidar
    sensor = SubElement(link, "sensor", name="lidar", type="gpu_lidar")
    _fill(sensor, topic="scan", update_rate=lidar.rate, always_on="true")
    ray = _fill(SubElement(sensor, "lidar"), visibility_mask=0xFFFFFFFF ^ _OWN_BODY)
    first, increment = lidar.beam_pattern(lidar.beams)
    last = first + increment * (lidar.beams - 1)
    _fill(_nested(ray, "scan/horizontal"), samples=lidar.beams, min_angle=first, max_angle=last)
    # Its minimum is a camera's near plane, which must not be zero.
    _fill(SubElement(ray, "range"), min=max(lidar.range_min, 0.01), max=lidar.range_max)


def _add_system(parent: Element, system: str) -> Element:
    words = "".join(f"-{x.lower()}" if x.isupper() else x for x in system)
    names = {"filename": f"gz-sim{words}-system", "name": f"gz::sim::systems::{system}"}
    return SubElement(parent, "plugin", names)


def _add_link(model: Element, part: Part) -> Element:
    link = SubElement(model, "link", name=part.name)
    inertial = SubElement(link, "inertial")
    _fill(inertial, pose=numbers((*part.centre_of_mass, 0, 0, 0)), mass=part.mass)
    _fill(
        SubElement(inertial, "inertia"), dict(zip(("ixx", "iyy", "izz"), part.inertia, strict=True))
    )
    for number, shape in enumerate(part.collisions):
        _add_friction(_add_shape(link, "collision", number, shape), part.friction)
    paint = numbers((*part.colour, 1))
    for number, shape in enumerate(part.visuals):
        material = SubElement(_add_shape(link, "visual", number, shape), "material")
        _fill(material, ambient=paint, diffuse=paint)
    return link


def _add_shape(link: Element, role: str, number: int, shape: Shape) -> Element:
    element = SubElement(link, role, name=f"{role}_{number}")
    _fill(element, pose=numbers((*shape.at, *shape.rpy)))
    _fill(_nested(element, f"geometry/{shape.kind}"), shape.dimensions())
    return element


def _add_friction(collision: Element, friction: float) -> None:
    _fill(_nested(collision, "surface/friction/ode"), mu=friction, mu2=friction)


def _nested(element: Element, path: str) -> Element:
    for tag in path.split("/"):
        element = SubElement(element, tag)
    return element


def _fill(element: Element, children: Mapping[str, object] = {}, **more: object) -> Element:
    for tag, value in {**children, **more}.items():
        SubElement(element, tag).text = str(value)
    return element
