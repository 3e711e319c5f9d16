"""The triangles of a COLLADA file.

Worlds are laid out by eye in Gazebo, so this follows its loader where that departs from the
standard, as libraries do not: in a node's transform, in the up axis and in the names of submeshes.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from alight.geometry import Array
from alight.worlds.meshes.mesh import Mesh, MeshError, check_count, from_polygons, joined

_DEEPEST = 200
Parts = list[tuple[str, Mesh]]


class Collada:
    def __init__(self, root: Element, most_triangles: int) -> None:
        self._root, self._most = root, most_triangles
        self._named = {(x.tag, f"#{x.get('id')}"): x for x in reversed(list(root.iter()))}
        self._meshes: dict[Element, list[Mesh]] = {}
        self._instanced: dict[Element, Parts] = {}

    def parts(self) -> Parts:
        """In metres, each under the name of its node."""
        unit = self._root.find("asset/unit")
        metres = float(("1" if unit is None else unit.get("meter", "1")).replace(",", "."))
        if not metres > 0:
            raise ValueError(f"its unit is {metres:g} m")
        shown = self._root.find("scene/instance_visual_scene")
        if shown is None:
            raise ValueError("it has no <scene>")
        scene = self._target("visual_scene", shown.get("url"))
        in_metres = np.diag([metres, metres, metres, 1])
        return [(name, mesh.moved(in_metres)) for name, mesh in self._node(scene, 0)]

    def _target(self, tag: str, url: str | None) -> Element:
        if (found := self._named.get((tag, f"#{(url or '').removeprefix('#')}"))) is None:
            raise ValueError(f"it has no <{tag}> {url}")
        return found

    def _node(self, node: Element, depth: int) -> Parts:
        """All that it holds, in its parent's frame."""
        if depth > _DEEPEST:
            raise MeshError("has nodes that hold themselves. Export it again")
        own = node.get("name", "") if node.tag == "node" else ""
        by_name: dict[str, list[Mesh]] = {}
        triangles = 0
        for name, mesh in self._children(node, depth):
            check_count(triangles := triangles + len(mesh.triangles), self._most)
            by_name.setdefault(name or own, []).append(mesh)
        transform = _transform_of(node)
        return [(name, joined(meshes).moved(transform)) for name, meshes in by_name.items()]

    def _children(self, node: Element, depth: int) -> Iterator[tuple[str, Mesh]]:
        for child in node:
            if child.tag == "node":
                yield from self._node(child, depth + 1)
            elif child.tag == "instance_node":
                if (inner := self._target("node", child.get("url"))) not in self._instanced:
                    self._instanced[inner] = self._node(inner, depth + 1)
                yield from self._instanced[inner]
            elif child.tag == "instance_geometry":
                yield from (("", each) for each in self._geometry(child.get("url")))
            elif child.tag == "instance_controller":  # A skin, in the pose that it was bound in.
                for skin in self._target("controller", child.get("url")).findall("skin"):
                    bound = _matrix(skin.find("bind_shape_matrix"))
                    yield from (("", x.moved(bound)) for x in self._geometry(skin.get("source")))

    def _geometry(self, url: str | None) -> list[Mesh]:
        if (geometry := self._target("geometry", url)) not in self._meshes:
            kinds = ("triangles", "polylist", "polygons")
            faces = [x for x in geometry.iterfind("mesh/*") if x.tag in kinds]
            check_count(sum(int(each.get("count", "0")) for each in faces), self._most)
            self._meshes[geometry] = [
                self._mesh(each, geometry) for each in faces if each.findtext("p", "").strip()
            ]
        return self._meshes[geometry]

    def _mesh(self, faces: Element, geometry: Element) -> Mesh:
        offsets = {x.get("semantic"): int(x.get("offset", "0")) for x in faces.findall("input")}
        position = geometry.find("mesh/vertices/input[@semantic='POSITION']")
        if position is None or "VERTEX" not in offsets:
            raise ValueError("some faces have no positions")
        stride = max(int(each.get("offset", "0")) for each in faces.findall("input")) + 1
        lists = [_numbers(each, np.int64)[offsets["VERTEX"] :: stride] for each in faces.iter("p")]
        indices = np.concatenate(lists)
        if faces.tag == "polylist":
            counts = _numbers(faces.find("vcount"), np.int64)
        elif faces.tag == "polygons":
            counts = np.array([len(each) for each in lists])
        else:
            counts = np.full(len(indices) // 3, 3)
        own = (x for x in geometry.iter("source") if f"#{x.get('id')}" == position.get("source"))
        source = next(own, None)
        source = self._target("source", position.get("source")) if source is None else source
        return from_polygons(_numbers(source.find("float_array")).reshape(-1, 3), counts, indices)


def _numbers(element: Element | None, kind: type = float) -> Array:
    text = "" if element is None else (element.text or "").strip()
    return np.fromstring(text.replace(",", "."), kind, sep=" ")  # Some exporters follow the locale.


def _matrix(element: Element | None) -> Array:
    return np.eye(4) if element is None else _numbers(element).reshape(4, 4)


def _transform_of(node: Element) -> Array:
    """Its first matrix, or else its first translation, its rotations and its first scale."""
    transform = _matrix(matrix := node.find("matrix"))
    if matrix is not None:
        return transform
    if (translation := node.find("translate")) is not None:
        transform[:3, 3] = _numbers(translation)
    for rotation in node.findall("rotate"):
        *axis, degrees = _numbers(rotation)
        if degrees and any(axis):
            turn = np.radians(degrees) * np.array(axis) / np.linalg.norm(axis)
            transform[:3, :3] = transform[:3, :3] @ Rotation.from_rotvec(turn).as_matrix()
    if (scale := node.find("scale")) is not None:
        transform[:3, :3] *= _numbers(scale)
    return transform
