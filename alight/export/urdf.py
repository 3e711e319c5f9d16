"""Robots and worlds as URDF."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement

from alight.export.markup import document, numbers
from alight.export.parts import Part, Shape


def to_urdf(name: str, parts: Sequence[Part]) -> str:
    """Each joint has the name of its child."""
    root = Element("robot", name=name)
    for part in parts:
        _add_link(root, part)
    for part in parts[1:]:
        kind = "continuous" if part.side else "fixed"
        joint = SubElement(root, "joint", name=part.name, type=kind)
        SubElement(joint, "parent", link=parts[0].name)
        SubElement(joint, "child", link=part.name)
        SubElement(joint, "origin", xyz=numbers(part.at), rpy=numbers(part.rpy))
        if part.side:
            SubElement(joint, "axis", xyz="0 1 0")
    return document(root)


def _add_link(root: Element, part: Part) -> None:
    link = SubElement(root, "link", name=part.name)
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "origin", xyz=numbers(part.centre_of_mass))
    SubElement(inertial, "mass", value=numbers([part.mass]))
    ixx, iyy, izz = numbers(part.inertia).split()
    SubElement(inertial, "inertia", ixx=ixx, iyy=iyy, izz=izz, ixy="0", ixz="0", iyz="0")
    for shape in part.collisions:
        _add_shape(SubElement(link, "collision"), shape)
    for shape in part.visuals:
        _add_shape(visual := SubElement(link, "visual"), shape)
        material = SubElement(visual, "material", name=f"{part.name}_paint")
        SubElement(material, "color", rgba=numbers((*part.colour, 1)))


def _add_shape(element: Element, shape: Shape) -> None:
    SubElement(element, "origin", xyz=numbers(shape.at), rpy=numbers(shape.rpy))
    SubElement(SubElement(element, "geometry"), shape.kind, shape.dimensions())
