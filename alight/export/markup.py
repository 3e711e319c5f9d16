"""What the XML formats share."""

from collections.abc import Iterable, Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement


def numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.9g}" for value in values)


def document(root: Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def nested(element: Element, path: str) -> Element:
    for tag in path.split("/"):
        element = SubElement(element, tag)
    return element


def fill(element: Element, children: Mapping[str, object] = {}, **more: object) -> Element:
    for tag, value in {**children, **more}.items():
        SubElement(element, tag).text = str(value)
    return element
