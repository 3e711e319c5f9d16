"""Mesh files, as Gazebo reads them: only their triangles, in named parts.

trimesh fills in the concave faces of an OBJ file, merges its objects, and finds nothing in one that
has tabs. It also refuses a binary STL file with bytes after its last triangle.
"""

import logging
import re
from pathlib import Path

import numpy as np

from alight.geometry import Array
from alight.util.files import MEBIBYTE, read_bytes, read_text
from alight.util.xml_text import parse_xml
from alight.worlds.meshes.collada import Collada, Parts
from alight.worlds.meshes.mesh import MOST_TRIANGLES, Mesh, MeshError, check_count, from_polygons

_LARGEST_FILE = 256 * MEBIBYTE
_STL_HEAD = 84
_STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def read_mesh_file(path: Path, most: int = MOST_TRIANGLES) -> Parts:
    """Its submeshes and their names, in metres. Whatever the file says is up, its axes stay as they
    are, as in Gazebo and RViz. `most` limits the triangles."""
    readers = {".dae": _collada, ".obj": _obj} | dict.fromkeys((".stl", ".stla", ".stlb"), _stl)
    readers |= dict.fromkeys((".glb", ".gltf", ".ply", ".off"), _by_trimesh)
    if (reader := readers.get(path.suffix.lower())) is None:
        raise MeshError("is of a kind that cannot be read. Save it as COLLADA, STL or OBJ", True)
    try:
        with np.errstate(all="ignore"):
            parts = [(name, mesh) for name, mesh in reader(path, most) if len(mesh.triangles)]
    except (ValueError, IndexError, OverflowError) as error:
        raise MeshError(f"is damaged ({str(error)[:80]}). Export it again") from error
    if not parts:
        raise MeshError("holds no faces. Export it again, as triangles")
    if not all(np.isfinite(mesh.points).all() for _, mesh in parts):
        raise MeshError("has points that are not finite. Export it again")
    check_count(sum(len(mesh.triangles) for _, mesh in parts), most)
    return parts


def _collada(path: Path, most: int) -> Parts:
    root = parse_xml(read_text(path, "mesh", _LARGEST_FILE), f"mesh {path}", {})
    return Collada(root, most).parts()


def _stl(path: Path, most: int) -> Parts:
    content = read_bytes(path, "mesh", _LARGEST_FILE)
    count = int.from_bytes(content[_STL_HEAD - 4 : _STL_HEAD], "little")
    # A binary file may begin with "solid" too, so its length tells.
    if 0 < count * _STL_FACET.itemsize <= len(content) - _STL_HEAD:
        check_count(count, most)
        points = np.frombuffer(content, _STL_FACET, count, _STL_HEAD)["corners"].reshape(-1, 3)
    else:
        if b"endsolid" not in content.replace(b"\0", b"").lower():  # It may be in UTF-16.
            raise ValueError("it ends early")
        text = read_text(path, "mesh", _LARGEST_FILE).lower()
        points = _rows(re.findall(r"vertex\s+(\S+\s+\S+\s+\S+)", text))
    return [("", Mesh(points.astype(float), np.arange(len(points)).reshape(-1, 3)))]


def _obj(path: Path, most: int) -> Parts:
    text = read_text(path, "mesh", _LARGEST_FILE).replace("\r\n", "\n").replace("\r", "\n")
    text = re.sub(r"\\\n|#.*", " ", text)
    check_count(text.count("\nf"), most)
    vertices: list[str] = []
    faces: dict[str, tuple[list[int], list[int]]] = {}
    name = ""
    for kind, rest in re.findall(r"^[ \t]*([vfog])[ \t]+(.*)", text, re.M):
        if kind == "v":
            vertices.append(" ".join(rest.split()[:3]))  # A colour may follow.
        elif kind == "f":
            counts, indices = faces.setdefault(name, ([], []))
            corners = [int(word.partition("/")[0]) for word in rest.split()]
            counts.append(len(corners))
            indices += [each - 1 if each >= 0 else each + len(vertices) for each in corners]
        else:
            name = rest.strip()
    points = _rows(vertices)
    return [(x, from_polygons(points, np.array(y), np.array(z))) for x, (y, z) in faces.items()]


def _rows(lines: list[str]) -> Array:
    return np.array(" ".join(lines).split(), float).reshape(len(lines), 3)


def _by_trimesh(path: Path, most: int) -> Parts:
    import trimesh

    logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # It reports textures that it lacks.
    read_bytes(path, "mesh", _LARGEST_FILE)
    try:
        scene = trimesh.load_scene(path, skip_materials=True, process=False)
    except Exception as error:  # It fails in many ways.
        raise ValueError(error) from error
    nodes = [(name, *scene.graph[name]) for name in scene.graph.nodes_geometry]
    found = [(x, y, scene.geometry[z]) for x, y, z in nodes if hasattr(scene.geometry[z], "faces")]
    check_count(sum(len(mesh.faces) for *_, mesh in found), most)
    return [
        (name, Mesh(np.asarray(mesh.vertices), np.asarray(mesh.faces)).moved(placement))
        for name, placement, mesh in found
    ]
