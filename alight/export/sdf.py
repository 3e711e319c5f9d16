"""Robots and worlds as SDF, with the systems that Gazebo needs to run them."""

from xml.etree.ElementTree import Element, SubElement

from alight.export.markup import fill, nested, numbers
from alight.export.parts import Links, Part, Shape
from alight.export.solids import scenery_of, walker_parts
from alight.geometry import Pose
from alight.worlds.world import World

VERSION = "1.9"
ROBOT_MODEL = "alight_robot"
STEP = 0.005
_SYSTEMS = ("Physics", "UserCommands", "SceneBroadcaster", "Contact", "Sensors")
_FLOOR_FRICTION = 100  # Gazebo takes the lesser of two, so the tyres decide.


def sdf_of(content: Element) -> Element:
    root = Element("sdf", version=VERSION)
    root.append(content)
    return root


def world_element(world: World) -> Element:
    element = Element("world", name="alight")
    fill(SubElement(element, "physics", name="physics", type="dart"), max_step_size=STEP)
    add_systems(element)
    sun = SubElement(element, "light", name="sun", type="directional")
    fill(sun, direction="-0.5 0.3 -1", diffuse="0.9 0.9 0.9 1")
    element.append(floor_model())
    for part in (scenery_of(world), *walker_parts(world.walkers)):
        model = fill(SubElement(element, "model", name=part.name), static="true")
        fill(model, pose=numbers((*part.at, *part.rpy)))
        _add_link(model, part)
    return element


def add_systems(world: Element) -> None:
    """Those that it lacks."""
    present = {plugin.get("name", "").rpartition("::")[2] for plugin in world.findall("plugin")}
    for system in _SYSTEMS:
        if system not in present:
            add_system(world, system)


def floor_model() -> Element:
    model = fill(Element("model", name="alight_floor"), static="true")
    link = SubElement(model, "link", name="floor")
    for role in ("collision", "visual"):
        element = SubElement(link, role, name=role)
        fill(nested(element, "geometry/plane"), normal="0 0 1", size="2000 2000")
        if role == "collision":
            _add_friction(element, _FLOOR_FRICTION)
        else:
            fill(SubElement(element, "material"), diffuse="0.8 0.8 0.8 1")
    return model


def robot_model(links: Links, at: Pose = Pose()) -> Element:
    model = Element("model", name=ROBOT_MODEL)
    fill(model, pose=numbers((at.x, at.y, links.rest_height, 0, 0, at.yaw)))
    base, *others = links.parts
    _add_link(model, base)
    for part in others:
        fill(_add_link(model, part), pose=numbers((*part.at, *part.rpy)))
        kind = "revolute" if part.side else "fixed"
        joint = SubElement(model, "joint", name=joint_of(part), type=kind)
        fill(joint, parent=base.name, child=part.name)
        if part.side:
            axis = fill(SubElement(joint, "axis"), xyz="0 1 0")
            fill(SubElement(axis, "limit"), lower=-1e16, upper=1e16, effort=part.torque)
    links.extend_sdf(model)
    return model


def joint_of(part: Part) -> str:
    return f"{part.name}_joint"


def add_system(parent: Element, system: str) -> Element:
    words = "".join(f"-{x.lower()}" if x.isupper() else x for x in system)
    names = {"filename": f"gz-sim{words}-system", "name": f"gz::sim::systems::{system}"}
    return SubElement(parent, "plugin", names)


def _add_link(model: Element, part: Part) -> Element:
    link = SubElement(model, "link", name=part.name)
    inertial = SubElement(link, "inertial")
    fill(inertial, pose=numbers((*part.centre_of_mass, 0, 0, 0)), mass=part.mass)
    ixx, iyy, izz = part.inertia
    fill(SubElement(inertial, "inertia"), ixx=ixx, iyy=iyy, izz=izz)
    for number, shape in enumerate(part.collisions):
        _add_friction(_add_shape(link, "collision", number, shape), part.friction)
    paint = numbers((*part.colour, 1))
    for number, shape in enumerate(part.visuals):
        material = SubElement(_add_shape(link, "visual", number, shape), "material")
        fill(material, ambient=paint, diffuse=paint)
    return link


def _add_shape(link: Element, role: str, number: int, shape: Shape) -> Element:
    element = SubElement(link, role, name=f"{role}_{number}")
    fill(element, pose=numbers((*shape.at, *shape.rpy)))
    fill(nested(element, f"geometry/{shape.kind}"), shape.dimensions())
    return element


def _add_friction(collision: Element, friction: float) -> None:
    fill(nested(collision, "surface/friction/ode"), mu=friction, mu2=friction)
